"""Paging: a result too large for one answer is cached for its caller, who reads on with `read_result`."""

import base64
import json
import re
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from bridge.errors import InvalidArguments, Json, ToolError
from bridge.json_values import find_invalid_json, format_path
from bridge.server.paging.fields import check_fields, first_keys, key_prefixes, select
from bridge.server.paging.json_encoding import EncodedResult, encode, is_large
from bridge.server.paging.result_cache import PAGE_LIFETIME, ResultCache, new_result_name
from bridge.server.paging.result_index import MAX_KEYS_SORTED
from bridge.server.paging.splitter import PAGE_BYTES, Path, Position, Splitter
from bridge.server.paging.stored_result import ResultGone, open_encoded
from bridge.server.paging.values import Text, as_container
from bridge.server.tools.tool import Tool, function_tool
from bridge.store import Cache, StoreError
from bridge.toolset.call_context import CallContext

_MAX_UNPAGED_BYTES = 29_000
_MAX_SPELT_PATH = 300
_AFTER_EXPIRY = "If it came from a read, make that call again. If it came from a write, call get_write_status."
_DESCRIPTION = (
    "Read on in a large result, without calling the backend again. Give the `next_cursor` of a result that has a "
    "`page` key. Each page has the shape of the whole, and `page` says which part of each long list or text it holds. "
    "To save room, name only the `fields` that you need, or jump with `path` and `offset`."
)


@dataclass(frozen=True, slots=True)
class _Cursor:
    result: str
    path: Path = ()
    fields: tuple[str, ...] = ()
    position: tuple[Annotated[int, Field(ge=0)], ...] = ()

    def __str__(self) -> str:
        text = json.dumps([self.result, self.path, self.fields, self.position], separators=(",", ":"))
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "_Cursor":
        try:
            parts = json.loads(base64.urlsafe_b64decode(text.strip() + "=="))
            if find_invalid_json(parts):
                raise ValueError("not a cursor of ours")
            return TypeAdapter(cls).validate_python(dict(zip(cls.__slots__, parts, strict=True)))
        except (ValueError, TypeError, RecursionError) as error:
            problem = (
                "cursor: needs the `next_cursor` of a result that has a `page` key, exactly as given; any other "
                "cursor goes back to the tool that gave it"
            )
            raise InvalidArguments([problem]) from error


@dataclass(frozen=True, slots=True)
class _Place:
    """A value of the result, and the way to it."""

    value: Json
    path: Path = ()
    cursor_path: Path = ()
    """The path with a member's number for any key that would make a cursor long, or take a search to find."""

    async def member(self, step: str | int) -> "_Place":
        """The member with this key or number. Raises `LookupError`."""
        container = as_container(self.value)
        if container is None:
            raise LookupError(step)
        number = step if isinstance(step, int) else (await container.find({step}))[step]
        key, value = await container.member(number)
        path = (*self.path, key)
        keeps_key = len(container) <= MAX_KEYS_SORTED and len(json.dumps(path)) <= _MAX_SPELT_PATH
        return _Place(value, path, (*self.cursor_path, key if keeps_key else number))


class ResultPages:
    def __init__(self, cache: Cache, *, has_writes: bool = True) -> None:
        self._has_writes = has_writes
        self._results = ResultCache(cache)

    async def fit(self, result: dict[str, Json], request: CallContext) -> tuple[dict[str, Json], bytes]:
        """The result or, if it is too large for one answer, its first page; and the same as JSON."""
        if not is_large(result):
            whole = to_json(result)
            if len(whole) <= _MAX_UNPAGED_BYTES:
                return result, whole
        encoded = await encode(result)
        if len(encoded.json) <= _MAX_UNPAGED_BYTES or request.from_command_line:
            return result, encoded.json
        page = await self._first_page(encoded, request.caller)
        return page, to_json(page)

    def tool(self) -> Tool:
        return function_tool("read_result", _DESCRIPTION, self._read)

    async def _first_page(self, encoded: EncodedResult, caller: str) -> dict[str, Json]:
        cursor = _Cursor(new_result_name())
        page = await _page(_Place(await open_encoded(encoded)), cursor)
        try:
            kept = await self._results.keep(cursor.result, caller, encoded)
        except StoreError:
            kept = False
        if not kept:
            page.pop("next_cursor", None)
            page["warnings"] = [*page.get("warnings", ()), "The rest of this result could not be kept: ask for less."]
        return page

    async def _read(
        self,
        request: CallContext,
        cursor: Annotated[str, Field(max_length=4000, description="Any `next_cursor` of the result.")],
        path: Annotated[str, Field(max_length=500, description="Read only this part, like result.Rows[3].Notes.")] = "",
        offset: Annotated[int | None, Field(ge=0, description="The item or character to start at, from 0.")] = None,
        fields: Annotated[
            list[str] | None,
            Field(max_length=50, description="Keep only these keys of each row, like Id or Owner.Name."),
        ] = None,
    ) -> dict[str, Json]:
        target = _Cursor.parse(cursor)
        if sum(map(len, fields or ())) > 1000:
            raise InvalidArguments(["fields: needs at most 1000 characters in all"])
        try:
            whole = await self._results.open(target.result, request.caller)
            return await _page(*await _chosen(_Place(whole), target, path, offset, fields))
        except LookupError as error:
            raise InvalidArguments(["cursor: does not point into this result"]) from error
        except StoreError as error:
            meaning = f"The result is out of reach: {error}."
            raise ToolError("state_unavailable", meaning, "Try again.", "later") from error
        except ResultGone:
            raise ToolError(
                "result_expired",
                f"This result is not kept for you any more. Results stay for up to {PAGE_LIFETIME / 60:.0f} minutes.",
                _AFTER_EXPIRY if self._has_writes else "Make the call that gave it again.",
                "after_fix",
            ) from None


async def _chosen(
    place: _Place, cursor: _Cursor, path: str, offset: int | None, fields: list[str] | None
) -> tuple[_Place, _Cursor]:
    """What the arguments of `read_result` choose from the whole result, and where its page begins."""
    if path:
        place, cursor = await _follow_path(place, path), _Cursor(cursor.result)
    else:
        for step in cursor.path:
            place = await place.member(step)
        if fields is not None or offset is not None:
            place, position = await _narrow_to_sequence(place, cursor.position)
            cursor = replace(cursor, position=tuple(position))
    if fields is not None:
        await check_fields(place.value, fields)
        cursor = replace(cursor, fields=tuple(fields))
    if offset is not None:
        await _check_offset(place.value, offset)
        cursor = replace(cursor, position=(offset,))
    return place, cursor


async def _page(place: _Place, cursor: _Cursor) -> dict[str, Json]:
    """The page at the cursor's position in the place, nested as in the whole result."""
    splitter = Splitter(PAGE_BYTES - len(json.dumps([place.path, cursor.fields])))
    part = await select(place.value, cursor.fields) if cursor.fields else place.value
    piece, rest = await splitter.cut(part, cursor.position, place.path)
    for step in reversed(place.path):
        piece = [piece] if isinstance(step, int) else {step: piece}
    spans = [
        {"path": format_path(span.path)[-300:], "from": span.start, "count": span.count, "total": span.total}
        for span in reversed(splitter.spans[:3])
    ]
    more = {}
    if rest:
        more["next_cursor"] = str(replace(cursor, path=place.cursor_path, position=tuple(rest)))
    # A tool's own cursor, for the next call to the backend, must not be mistaken for ours or lost under it.
    tool_cursor = {"tool_cursor": piece.pop("next_cursor")} if "next_cursor" in piece else {}
    return {**piece, **tool_cursor, "page": spans, **more}


async def _follow_path(place: _Place, text: str) -> _Place:
    words = re.findall(r"[^.\[\]/]+", text)
    at_top = await place.value.find({"result", *words[:1]})
    if not words or (words[0] not in at_top and "result" in at_top):
        words.insert(0, "result")
    while words:
        step = await _first_step(place.value, words)
        if not step:
            name = format_path(place.path) or "the result"
            raise InvalidArguments([f"path: {name} has no {words[0]}; {await _describe_contents(place.value)}"])
        number, words_used = step
        place, words = await place.member(number), words[words_used:]
    return place


async def _first_step(value: Json, words: list[str]) -> tuple[int, int] | None:
    """The number of the member with which a path begins, and how many of its words name that."""
    container = as_container(value)
    if container is None:
        return None
    if not container.is_object:
        is_index = re.fullmatch(r"[0-9]{1,9}", words[0]) and int(words[0]) < len(container)
        return (int(words[0]), 1) if is_index else None
    keys = key_prefixes(words)
    found = await container.find(set(keys))
    return next(((found[key], count) for count, key in enumerate(keys, 1) if key in found), None)


async def _describe_contents(value: Json) -> str:
    container = as_container(value)
    if container is None:
        return "it is a single value"
    if container.is_object:
        return "its keys are " + ", ".join(await first_keys(container, 40))
    return f"it is a list of {len(container)}, counted from 0"


async def _narrow_to_sequence(place: _Place, position: Position) -> tuple[_Place, Position]:
    """The outermost list or text that the position is in the middle of, and the position there."""
    while position:
        container = as_container(place.value)
        if container is None or not container.is_object:
            break
        place, position = await place.member(container.paging_order()[position[0]]), position[1:]
    return place, position[:1]


async def _check_offset(value: Json, offset: int) -> None:
    container = as_container(value)
    is_list = container is not None and not container.is_object
    if not is_list and not isinstance(value, str | Text):
        raise InvalidArguments([f"offset: needs a path to a list or a text; {await _describe_contents(value)}"])
    if offset >= max(len(value), 1):
        raise InvalidArguments([f"offset: needs to be less than {len(value)}"])
