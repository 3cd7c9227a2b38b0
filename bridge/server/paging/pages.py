"""Paging: a result too large for one answer is cached for its caller, who reads on with `read_result`."""

import base64
import json
import re
import secrets
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, TypeAdapter

from bridge.errors import InvalidArguments, Json, ToolError, close_matches
from bridge.json_values import find_invalid_json, format_path, value_at
from bridge.server.paging.splitter import Path, Splitter, paging_order
from bridge.server.paging.stored_result import StoredText, parse_result
from bridge.server.tools.tool import Tool, function_tool
from bridge.store import Cache, StoreError, digest
from bridge.toolset.call_context import CallContext

MAX_UNPAGED_BYTES = 29_000
"""Bytes of JSON up to which a result is sent whole."""

PAGE_LIFETIME = 15 * 60.0

_PAGE_BYTES = 25_000  # leaves room for the cursor and the `page` key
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


class ResultPages:
    def __init__(self, cache: Cache, *, has_writes: bool = True) -> None:
        self._has_writes = has_writes
        self._cache = cache
        self._last_parsed: tuple[str, Json] | None = None  # parsing a huge result anew for each page would be quadratic

    async def first_page(self, whole: dict[str, Json], encoded: bytes, caller: str) -> dict[str, Json]:
        """Cache the whole result, and return its first page."""
        cursor = _Cursor(secrets.token_urlsafe(12))
        self._last_parsed = None  # its reader has most likely moved on, and it may be huge
        page = _page(whole, cursor)
        try:
            kept = await self._cache.set(_cache_key(cursor, caller), encoded, PAGE_LIFETIME)
        except StoreError:
            kept = False
        if not kept:
            page.pop("next_cursor", None)
            page["warnings"] = [*page.get("warnings", ()), "The rest of this result could not be kept: ask for less."]
        return page

    def tool(self) -> Tool:
        return function_tool("read_result", _DESCRIPTION, self._read)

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
        whole = await self._fetch(target, request.caller)
        try:
            target = replace(target, path=_with_key_names(whole, target.path))
            if path:
                target = _Cursor(target.result, _parse_path(whole, path))
            elif fields is not None or offset is not None:
                target = _narrow_to_sequence(whole, target)
            if fields is not None:
                target = replace(target, fields=tuple(fields))
                _check_fields(value_at(whole, target.path), fields)
            if offset is not None:
                target = replace(target, position=(_checked_offset(value_at(whole, target.path), offset),))
            return _page(whole, target)
        except (LookupError, TypeError) as error:
            raise InvalidArguments(["cursor: does not point into this result"]) from error

    async def _fetch(self, cursor: _Cursor, caller: str) -> Json:
        key = _cache_key(cursor, caller)
        try:
            encoded = await self._cache.get(key)
        except StoreError as error:
            meaning = f"The result is out of reach: {error}."
            raise ToolError("state_unavailable", meaning, "Try again.", "later") from error
        if encoded is None:
            raise ToolError(
                "result_expired",
                f"This result is not kept for you any more. Results stay for up to {PAGE_LIFETIME / 60:.0f} minutes.",
                _AFTER_EXPIRY if self._has_writes else "Make the call that gave it again.",
                "after_fix",
            )
        if not self._last_parsed or self._last_parsed[0] != key:
            self._last_parsed = None  # so that two huge results are never parsed in memory at once
            self._last_parsed = (key, parse_result(encoded))
        return self._last_parsed[1]


def _cache_key(cursor: _Cursor, caller: str) -> str:
    return f"result/{digest([caller, cursor.result])}"


def _page(whole: Json, cursor: _Cursor) -> dict[str, Json]:
    """The page at the cursor, nested as in the whole result."""
    part = value_at(whole, cursor.path)
    splitter = Splitter(_PAGE_BYTES - len(json.dumps([cursor.path, cursor.fields])))
    piece, rest = splitter.cut(_select(part, cursor.fields) if cursor.fields else part, cursor.position, cursor.path)
    for step in reversed(cursor.path):
        piece = [piece] if isinstance(step, int) else {step: piece}
    spans = [
        {"path": format_path(span.path)[-300:], "from": span.start, "count": span.count, "total": span.total}
        for span in reversed(splitter.spans[:3])
    ]
    more = {}
    if rest:
        more["next_cursor"] = str(replace(cursor, path=_with_key_numbers(whole, cursor.path), position=tuple(rest)))
    # A tool's own cursor, for the next call to the backend, must not be mistaken for ours or lost under it.
    tool_cursor = {"tool_cursor": piece.pop("next_cursor")} if "next_cursor" in piece else {}
    return {**piece, **tool_cursor, "page": spans, **more}


def _with_key_numbers(whole: Json, path: Path) -> Path:
    """The path with each key replaced by its index in its object, which keeps the cursor of a deep value short."""
    numbered: list[str | int] = []
    part = whole
    for step in path:
        numbered.append(list(part).index(step) if isinstance(part, dict) else step)
        part = part[step]
    return tuple(numbered)


def _with_key_names(whole: Json, path: Path) -> Path:
    """The reverse of `_with_key_numbers`."""
    named: list[str | int] = []
    part = whole
    for step in path:
        named.append(list(part)[step] if isinstance(part, dict) and isinstance(step, int) else step)
        part = part[named[-1]]
    return tuple(named)


def _parse_path(whole: Json, text: str) -> Path:
    words = re.findall(r"[^.\[\]/]+", text)
    if not words or (words[0] not in whole and "result" in whole):
        words.insert(0, "result")
    path: list[str | int] = []
    while words:
        part = value_at(whole, path)
        if isinstance(part, list) and re.fullmatch(r"[0-9]{1,9}", words[0]) and int(words[0]) < len(part):
            path.append(int(words.pop(0)))
            continue
        # A key may itself hold dots.
        lengths = [n for n in range(1, len(words) + 1) if isinstance(part, dict) and ".".join(words[:n]) in part]
        if not lengths:
            raise InvalidArguments(
                [f"path: {format_path(path) or 'the result'} has no {words[0]}; {_describe_contents(part)}"]
            )
        path.append(".".join(words[: lengths[0]]))
        del words[: lengths[0]]
    return tuple(path)


def _describe_contents(part: Json) -> str:
    if isinstance(part, dict):
        return "its keys are " + ", ".join(list(part)[:40])
    return f"it is a list of {len(part)}, counted from 0" if isinstance(part, list) else "it is a single value"


def _narrow_to_sequence(whole: Json, cursor: _Cursor) -> _Cursor:
    """The cursor narrowed to the outermost list or text that it is in the middle of."""
    path, position = cursor.path, cursor.position
    while position and isinstance(value_at(whole, path), dict):
        path, position = (*path, paging_order(value_at(whole, path))[position[0]]), position[1:]
    return replace(cursor, path=path, position=position[:1])


def _checked_offset(part: Json, offset: int) -> int:
    if not isinstance(part, list | str | StoredText):
        raise InvalidArguments([f"offset: needs a path to a list or a text; {_describe_contents(part)}"])
    if offset >= max(len(part), 1):
        raise InvalidArguments([f"offset: needs to be less than {len(part)}"])
    return offset


def _check_fields(part: Json, fields: list[str]) -> None:
    rows = [row for row in (part if isinstance(part, list) else [part]) if isinstance(row, dict)]
    for name in fields:
        if not any(_select(row, (name,)) for row in rows):
            known = list(dict.fromkeys(key for row in rows[:100] for key in row))
            near = close_matches(name, known, 3) or known[:40]
            raise InvalidArguments([f"fields: no row has {name}; there is {', '.join(near) or 'no key at all'}"])


def _select(value: Json, fields: tuple[str, ...]) -> Json:
    """`value` with only the named keys, which may be dotted paths, in each row."""
    if isinstance(value, list):
        return [_select(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key in fields:
            kept[key] = item
        elif isinstance(item, dict | list):
            inner = tuple(name.removeprefix(f"{key}.") for name in fields if name.startswith(f"{key}."))
            chosen = _select(item, inner) if inner else None
            if chosen:
                kept[key] = chosen
    return kept
