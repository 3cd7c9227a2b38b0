"""Reads an encoded result through its index, so that only the bytes that are asked for are fetched and parsed."""

import asyncio
import json
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence, Set
from itertools import accumulate

from bridge.errors import Json
from bridge.server.paging.json_encoding import EncodedResult
from bridge.server.paging.result_index import HEADER_BYTES, Node, Part, root_range
from bridge.server.paging.values import Container, Text

ReadRange = Callable[[int, int], Awaitable[bytes]]
"""The bytes from a start up to an end, or as many of them as there are."""

_INDEX_BYTES_AT_ONCE = 4000
_BRACKETS = {"list": b"[%b]", "object": b"{%b}", "text": b'"%b"'}


class ResultGone(Exception):
    """The result or its index has expired, or has been evicted."""


async def open_result(read_json: ReadRange, read_index: ReadRange) -> Json:
    """The whole result, as a `Container`. This and every read of it may raise `ResultGone`."""
    source = _Source(read_json, read_index)
    return _value(source, await source.node(*root_range(await source.index_bytes(0, HEADER_BYTES))))


async def open_encoded(encoded: EncodedResult) -> Json:
    """As `open_result`, for one that is at hand."""

    def reader(whole: bytes) -> ReadRange:
        async def read(start: int, end: int) -> bytes:
            return whole[start:end]

        return read

    return await open_result(reader(encoded.json), reader(encoded.json_index))


class _Source:
    def __init__(self, read_json: ReadRange, read_index: ReadRange) -> None:
        self._read_json = read_json
        self._read_index = read_index
        self._window_start, self._window = 0, b""

    async def run(self, node: Node, part: Part) -> Json:
        await asyncio.sleep(0)  # a search may parse many runs, and the memory cache never waits
        stored = await self._read_json(part.start, part.end)
        if len(stored) != part.end - part.start:
            raise ResultGone
        return json.loads((_BRACKETS[node.kind] % stored).decode())

    async def node(self, start: int, end: int) -> Node:
        return Node.parse(await self.index_bytes(start, end))

    async def index_bytes(self, start: int, end: int) -> bytes:
        """Also fetches what lies just before them, where a node's children are."""
        if start < self._window_start or end > self._window_start + len(self._window):
            self._window_start = max(0, min(start, end - _INDEX_BYTES_AT_ONCE))
            self._window = await self._read_index(self._window_start, max(end, _INDEX_BYTES_AT_ONCE))
        stored = self._window[start - self._window_start : end - self._window_start]
        if len(stored) != end - start:
            raise ResultGone
        return stored


class _Parts:
    """A node's parts, of which the one that was read last is kept."""

    def __init__(self, source: _Source, node: Node) -> None:
        self._source = source
        self._node = node
        self._firsts = [0, *accumulate(part.length for part in node.parts)]
        self._last: tuple[int, Json] = (-1, None)

    def __len__(self) -> int:
        return self._firsts[-1]

    async def _content_at(self, number: int) -> tuple[Json, int]:
        """The content of the part that has a member or character, and its position there. Raises `IndexError`."""
        if not 0 <= number < len(self):
            raise IndexError(number)
        which = bisect_right(self._firsts, number) - 1
        if self._last[0] != which:
            self._last = (which, await self._read(self._node.parts[which]))
        return self._last[1], number - self._firsts[which]

    async def _read(self, part: Part) -> Json:
        """A group as a value of its own, characters as a string, and members as a list of keys and values."""
        if part.role != "run":
            value = _value(self._source, await self._source.node(part.start, part.end))
            return value if part.role == "group" else [(part.key, value)]
        run = await self._source.run(self._node, part)
        if isinstance(run, str):
            return run
        return list(run.items() if isinstance(run, dict) else enumerate(run))


class _StoredText(_Parts, Text):
    async def characters(self, first: int, count: int) -> str:
        text, end = "", min(first + count, len(self))
        while first + len(text) < end:
            content, start = await self._content_at(first + len(text))
            wanted = end - first - len(text)
            text += await content.characters(start, wanted) if isinstance(content, Text) else content[start:][:wanted]
        return text


class _StoredContainer(_Parts, Container):
    def __init__(self, source: _Source, node: Node) -> None:
        super().__init__(source, node)
        self.is_object = node.kind == "object"

    async def member(self, number: int) -> tuple[str | int, Json]:
        content, position = await self._content_at(number)
        key, value = content[position] if isinstance(content, list) else await content.member(position)
        return key if self.is_object else number, value

    async def find(self, keys: Set[str]) -> dict[str, int]:
        """An object that is too wide to be sorted has its keys only in its runs, which are then all read."""
        if self._node.keys is not None or not self.is_object:
            return {key: number for number, key in enumerate(self._node.keys or ()) if key in keys}
        found: dict[str, int] = {}
        for first in self._firsts[:-1]:
            content, _ = await self._content_at(first)
            if isinstance(content, list):
                found |= {key: number for number, (key, _) in enumerate(content, first) if key in keys}
            else:
                found |= {key: first + number for key, number in (await content.find(keys)).items()}
            if len(found) == len(keys):
                break
        return found

    def paging_order(self) -> Sequence[int]:
        if self._node.keys is None:
            return range(len(self))
        is_small = [part.is_small for part in self._node.parts for _ in range(part.length)]
        return sorted(range(len(self)), key=lambda number: not is_small[number])


def _value(source: _Source, node: Node) -> Json:
    return _StoredText(source, node) if node.kind == "text" else _StoredContainer(source, node)
