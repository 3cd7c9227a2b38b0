"""The write journal: a row and a history for each write, and their indexes, in a durable store."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TypeVar

from bridge.store import Store, StoreError, digest
from bridge.toolset.legacy import Authorship
from bridge.writes.responses import journal_unavailable
from bridge.writes.state_machine import Outcome, Phase, Write

T = TypeVar("T")

FORMAT_VERSION = 1
DUPLICATE_HOLD = 600.0
"""Seconds after an applied write for which an identical one is refused as a likely duplicate."""

_FIELDS = [field.name for field in fields(Write)]
_NO_LIMIT = 1_000_000
_MAX_RESULT_CHARACTERS = 4_000_000


@dataclass(frozen=True, slots=True)
class Row:
    write: Write
    stored: bytes
    """Exactly what the store holds, to compare before a swap."""


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """One line of a write's history."""

    at: float
    what: str
    operation: str | None = None
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class EarlierWrites:
    """The writes that a new one may repeat."""

    same_key: Row | None
    same_arguments: list[Row]
    """Those that may still make the new one a duplicate."""
    seen: dict[str, bytes | None]
    """What was read to find them. The new write goes in only if none of it has changed."""


class Journal:
    """Every lookup is by key or by the head of an index, so none slows down as the journal grows."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, write_id: str) -> Row | None:
        stored = await self._store.get(_row_key(write_id))
        return _parse(_load, stored) if stored else None

    async def by_key(self, caller: str, key: str) -> Row | None:
        write_id = await self._store.get(_idempotency_key(caller, key))
        return await self.get(write_id.decode()) if write_id else None

    async def authorship(self, reference: str) -> Authorship:
        """See `Legacy.authorship`. Raises `ToolError`."""
        try:
            row = await self.get(reference)
        except StoreError as error:
            raise journal_unavailable(error) from error
        if not row:
            return "foreign"
        return "ended" if row.write.closed or row.write.due is None else "live"

    async def earlier_writes(self, write: Write, now: float, *, duplicates: bool) -> EarlierWrites:
        seen: dict[str, bytes | None] = {}

        async def rows_at(index_key: str) -> list[Row]:
            seen[index_key] = ids = await self._store.get(index_key)
            return await self._get_all((ids or b"").decode().split())

        # In this order, a concurrent write with the same key is never mistaken for a mere duplicate.
        same_arguments = await rows_at(_duplicates_key(write)) if duplicates else []
        same_key = await rows_at(_idempotency_key(write.caller, write.key)) if write.key else []
        blocking = [row for row in same_arguments if _blocks_duplicates(row.write, now)]
        return EarlierWrites(same_key[0] if same_key else None, blocking, seen)

    async def insert(self, write: Write, earlier: EarlierWrites) -> Row | None:
        """The new row, or None if `earlier` is out of date because another write got in first."""
        row = Row(write, _dump(write))
        changes = {_row_key(write.id): row.stored, **_indexes(write)}
        if write.key:
            changes[_idempotency_key(write.caller, write.key)] = write.id.encode()
        if _duplicates_key(write) in earlier.seen:
            duplicates = [duplicate.write.id for duplicate in earlier.same_arguments]
            changes[_duplicates_key(write)] = " ".join([*duplicates, write.id]).encode()
        return row if await self._store.swap({**earlier.seen, _row_key(write.id): None}, changes) else None

    async def replace(self, old: Row, new: Write, history: Sequence[HistoryEntry]) -> Row | None:
        """Compare-and-swap a row, and append to its history. Returns None if the row is no longer `old`."""
        row = Row(new, _dump(new))
        changes = {**dict.fromkeys(_indexes(old.write)), **_indexes(new), _row_key(new.id): row.stored}
        for number, entry in enumerate(history, old.write.entries):
            line = [entry.at, entry.what, entry.operation, entry.detail]
            changes[_history_key(new.id, number)] = json.dumps(line).encode()
        return row if await self._store.swap({_row_key(new.id): old.stored}, changes) else None

    async def delete(self, row: Row) -> None:
        write = row.write
        expected: dict[str, bytes | None] = {_row_key(write.id): row.stored}
        history = (_history_key(write.id, number) for number in range(write.entries))
        changes: dict[str, bytes | None] = dict.fromkeys([*expected, *_indexes(write), *history])
        index_keys = [_duplicates_key(write)]
        if write.key:
            index_keys.append(_idempotency_key(write.caller, write.key))
        for index_key in index_keys:
            expected[index_key] = ids = await self._store.get(index_key)
            others = [other for other in (ids or b"").split() if other != write.id.encode()]
            changes[index_key] = b" ".join(others) or None
        await self._store.swap(expected, changes)

    async def history(self, write_id: str) -> list[HistoryEntry]:
        lines = await self._store.scan(f"history/{write_id}/", _NO_LIMIT)
        return [_parse(lambda stored: HistoryEntry(*json.loads(stored)), line) for _, line in lines]

    async def due(self, toolset: str, now: float, limit: int) -> list[str]:
        """The ids of rows whose time has come, longest overdue first."""
        prefix = _due_prefix(toolset)

        async def due_among_first(count: int) -> list[str]:
            heads = (key.removeprefix(prefix).split("/") for key, _ in await self._store.scan(prefix, count))
            return [write_id for due, write_id in heads if float(due) <= now]

        if not await due_among_first(1):  # the usual case, which then costs the same in a journal of any size
            return []
        return await due_among_first(limit)

    async def unresolved(self) -> list[Row]:
        return await self._get_all(key.removeprefix("open/") for key, _ in await self._store.scan("open/", _NO_LIMIT))

    async def latest(self, limit: int) -> list[Row]:
        return [_parse(_load, stored) for _, stored in await self._store.scan(_row_key(""), limit, backwards=True)]

    async def _get_all(self, write_ids: Iterable[str]) -> list[Row]:
        rows = [await self.get(write_id) for write_id in write_ids]
        return [row for row in rows if row]


def _blocks_duplicates(write: Write, now: float) -> bool:
    if write.outcome is Outcome.APPLIED:
        return now < (write.ended or now) + DUPLICATE_HOLD
    return write.outcome is not Outcome.NOT_APPLIED


def _row_key(write_id: str) -> str:
    return f"write/{write_id}"


def _history_key(write_id: str, number: int) -> str:
    return f"history/{write_id}/{number:06}"


def _idempotency_key(caller: str, key: str) -> str:
    return f"key/{digest([caller, key])}"


def _duplicates_key(write: Write) -> str:
    return f"twins/{digest([write.caller, write.fingerprint])}"


def _due_prefix(toolset: str) -> str:
    return f"due/{digest(toolset)[:12]}/"


def _indexes(write: Write) -> dict[str, bytes | None]:
    """The entries that list a write as unresolved, and by its due time."""
    keys = [] if write.closed else [f"open/{write.id}"]
    if write.due is not None:
        keys.append(f"{_due_prefix(write.toolset)}{write.due:016.3f}/{write.id}")
    return dict.fromkeys(keys, b"1")


def _dump(write: Write) -> bytes:
    values = {"format": FORMAT_VERSION, **{name: getattr(write, name) for name in _FIELDS}}
    if write.result and len(json.dumps(write.result)) > _MAX_RESULT_CHARACTERS:
        values["result"] = {"warnings": ["The result was too large to keep: only the first answer held it."]}
    return json.dumps(values, separators=(",", ":")).encode()


def _load(stored: bytes) -> Row:
    values = json.loads(stored)
    version = values.pop("format")
    if version > FORMAT_VERSION:
        raise StoreError(f"the journal holds a row from a newer version (format {version}): upgrade legacy-bridge")
    return Row(Write(**{**values, "phase": Phase(values["phase"])}), stored)


def _parse(parser: Callable[[bytes], T], stored: bytes) -> T:
    try:
        return parser(stored)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise StoreError("the journal holds a corrupt row: restore it from a backup") from error
