"""The `fields` of `read_result`: only the named keys of each row, which may be dotted paths."""

from bridge.errors import InvalidArguments, Json, close_matches
from bridge.server.paging.splitter import PAGE_BYTES
from bridge.server.paging.values import Container, as_container, json_size

_ROWS_SAMPLED = 100
_KEYS_SAMPLED = 1000


class _SelectedRows(Container):
    def __init__(self, rows: Container, fields: tuple[str, ...]) -> None:
        self._rows = rows
        self._fields = fields

    def __len__(self) -> int:
        return len(self._rows)

    async def member(self, number: int) -> tuple[str | int, Json]:
        _, row = await self._rows.member(number)
        return number, await _loaded_if_short(await select(row, self._fields))


async def select(value: Json, fields: tuple[str, ...]) -> Json:
    """The rows of a large list are selected only as they are read."""
    if not isinstance(value, Container):
        return _select_plain(value, fields)
    if not value.is_object:
        return _SelectedRows(value, fields)
    kept = {}
    for key, number in (await value.find({key for name in fields for key in key_prefixes(name.split("."))})).items():
        _, item = await value.member(number)
        if key in fields:
            kept[key] = item
        elif as_container(item):
            chosen = await _loaded_if_short(await select(item, _fields_inside(key, fields)))
            if chosen:
                kept[key] = chosen
    return kept


async def check_fields(value: Json, fields: list[str]) -> None:
    """Raises `InvalidArguments` for a field that no row has."""
    rows = as_container(value)
    if rows is None or rows.is_object:
        rows = as_container([value])
    assert rows is not None
    for name in fields:
        if not await _any_row_has(rows, name):
            known = await _sample_keys(rows)
            near = close_matches(name, known, 3) or known[:40]
            raise InvalidArguments([f"fields: no row has {name}; there is {', '.join(near) or 'no key at all'}"])


def key_prefixes(words: list[str]) -> list[str]:
    """The keys with which a dotted path may begin, shortest first: a key may itself hold dots."""
    return [".".join(words[:count]) for count in range(1, len(words) + 1)]


async def first_keys(members: Container, count: int) -> list[str]:
    return [str((await members.member(number))[0]) for number in range(min(len(members), count))]


def _select_plain(value: Json, fields: tuple[str, ...]) -> Json:
    if isinstance(value, list):
        return [_select_plain(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key in fields:
            kept[key] = item
        elif isinstance(item, dict | list):
            inner = _fields_inside(key, fields)
            chosen = _select_plain(item, inner) if inner else None
            if chosen:
                kept[key] = chosen
    return kept


def _fields_inside(key: str, fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.removeprefix(f"{key}.") for name in fields if name.startswith(f"{key}."))


async def _loaded_if_short(selected: Json) -> Json:
    """Rows that have become short enough for one page, as a plain list, so that they are not cut."""
    if not isinstance(selected, _SelectedRows):
        return selected
    rows, size = [], 1
    for number in range(len(selected)):
        rows.append((await selected.member(number))[1])
        size += json_size(rows[-1]) + 1
        if size > PAGE_BYTES:
            return selected
    return rows


async def _any_row_has(rows: Container, name: str) -> bool:
    for number in range(len(rows)):
        _, row = await rows.member(number)
        is_object = row.is_object if isinstance(row, Container) else isinstance(row, dict)
        if is_object and await select(row, (name,)):
            return True
    return False


async def _sample_keys(rows: Container) -> list[str]:
    keys: list[str] = []
    for number in range(min(len(rows), _ROWS_SAMPLED)):
        row = as_container((await rows.member(number))[1])
        if row and row.is_object:
            keys += await first_keys(row, _KEYS_SAMPLED)
    return list(dict.fromkeys(keys))
