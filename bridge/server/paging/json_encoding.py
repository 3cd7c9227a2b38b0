"""A large result as JSON bytes, with their index. It is written in pieces, so that other calls are answered meanwhile,
and it is never held twice.
"""

import asyncio
import io
from itertools import islice
from typing import NamedTuple

from pydantic_core import to_json

from bridge.errors import Json
from bridge.server.paging.result_index import MAX_KEYS_SORTED, SMALL_MEMBER_BYTES, IndexWriter, Node, Part

_RUN_BYTES = 16_000
_MIN_NODE_BYTES = 30_000  # more than a page, so a value with a node of its own is never sent whole
_BYTES_PER_TURN = 250_000  # about a millisecond
_MAX_BATCH = 1000
_MAX_MEMBERS_MEASURED = 200
_MAX_VALUES_AT_ONCE = 1000
_CHARACTERS_PER_VALUE = 32
_CONTAINERS = (dict, list)


class EncodedResult(NamedTuple):
    json: bytes
    json_index: bytes


async def encode(result: dict[str, Json]) -> EncodedResult:
    """Yields to the event loop between pieces. A thread would not help: the encoder holds the GIL throughout."""
    encoder = _Encoder()
    root = await encoder.write_container(result)
    encoder.out.truncate()
    return EncodedResult(encoder.out.getvalue(), encoder.index.finish(root))


def is_large(value: Json) -> bool:
    """Whether it is too much to encode in one piece. This is an estimate, whose cost is bounded."""
    count, pending = 0, [value]
    while pending:
        item = pending.pop()
        if type(item) is str:
            count += len(item) // _CHARACTERS_PER_VALUE
        elif type(item) in _CONTAINERS:
            count += len(item)
            if type(item) is list and item and len(item) * _member_count(item[0]) > _MAX_VALUES_AT_ONCE:
                return True  # rows are alike, as a rule, and a wrong guess costs only a little time
            if count <= _MAX_VALUES_AT_ONCE:
                pending += item.values() if isinstance(item, dict) else item
        if count > _MAX_VALUES_AT_ONCE:
            return True
    return False


def _member_count(value: Json) -> int:
    return len(value) if type(value) in _CONTAINERS else 0


class _Encoder:
    def __init__(self) -> None:
        self.out = io.BytesIO()
        self.index = IndexWriter()
        self._turn_ends = _BYTES_PER_TURN

    async def write_container(self, value: dict[str, Json] | list[Json], *, on_trial: bool = False) -> Node:
        """Members go in batches of about a run. Those of a batch that is much larger go one by one.

        `is_large` takes longer than encoding, so batches inside a long container are encoded `on_trial`, unmeasured.
        """
        on_trial = on_trial or len(value) > _MAX_MEMBERS_MEASURED
        node, members = _empty_node(value), iter(value.items() if isinstance(value, dict) else value)
        opening, closing, batch_of = (b"{", b"}", dict) if isinstance(value, dict) else (b"[", b"]", list)
        self.out.write(opening)
        count, one_by_one = 1, True
        while batch := batch_of(islice(members, count)):
            start = self.out.tell()
            if node.keys or one_by_one or (not on_trial and is_large(batch)) or not self._write_batch(node, batch):
                for key, member in batch.items() if isinstance(batch, dict) else enumerate(batch):
                    await self._write_member(node, key, member, on_trial=on_trial)
            size = self.out.tell() - start
            one_by_one = size > count * _MIN_NODE_BYTES
            count = max(1, min(count * _RUN_BYTES // size, count * 4, _MAX_BATCH))
            await self._let_others_run()
        if value:
            self.out.seek(-1, io.SEEK_CUR)  # over the last comma
        self.out.write(closing)
        return node

    def _write_batch(self, node: Node, batch: Json) -> bool:
        encoded = to_json(batch)
        if len(encoded) > 2 * _RUN_BYTES:
            return False
        start = self.out.tell()
        self.out.write(encoded[1:-1])
        _add_run(node, Part("run", len(batch), start, self.out.tell()))
        self.out.write(b",")
        return True

    async def _write_member(self, node: Node, key: str | int, member: Json, *, on_trial: bool) -> None:
        name = str(key) if node.kind == "object" else None
        start = self.out.tell()
        if name is not None:
            self.out.write(to_json(name) + b":")
        value_start, child = self.out.tell(), None
        if not is_large(member):
            self.out.write(to_json(member))
        elif isinstance(member, str):
            child = await self._write_text(member)
        else:
            child = await self.write_container(member, on_trial=on_trial)
        size = self.out.tell() - value_start
        if child and size >= _MIN_NODE_BYTES:
            node.parts.append(Part("member", 1, *self.index.add(child), key=name))
        else:
            _add_run(node, Part("run", 1, start, self.out.tell(), bool(node.keys) and size <= SMALL_MEMBER_BYTES))
        self.out.write(b",")
        await self._let_others_run()

    async def _write_text(self, text: str) -> Node:
        node = Node("text", [])
        self._reserve(len(text) + _MIN_NODE_BYTES)
        self.out.write(b'"')
        for first in range(0, len(text), _RUN_BYTES):
            piece, start = text[first : first + _RUN_BYTES], self.out.tell()
            self.out.write(to_json(piece)[1:-1])
            node.parts.append(Part("run", len(piece), start, self.out.tell()))
            await self._let_others_run()
        self.out.write(b'"')
        return node

    def _reserve(self, size: int) -> None:
        """Make room for a file at once, since the allocator keeps the blocks that a growing buffer leaves behind."""
        position = self.out.tell()
        self.out.seek(position + size)
        self.out.write(b" ")
        self.out.seek(position)

    async def _let_others_run(self) -> None:
        if self.out.tell() >= self._turn_ends:
            self._turn_ends = self.out.tell() + _BYTES_PER_TURN
            await asyncio.sleep(0)


def _empty_node(value: dict[str, Json] | list[Json]) -> Node:
    if isinstance(value, list):
        return Node("list", [])
    return Node("object", [], [str(key) for key in value] if len(value) <= MAX_KEYS_SORTED else None)


def _add_run(node: Node, run: Part) -> None:
    """Extend the node's last run, if that stays short."""
    last = node.parts[-1] if node.parts else None
    if last and last.role == "run" and last.is_small == run.is_small and run.end - last.start <= _RUN_BYTES:
        node.parts[-1] = Part("run", last.length + run.length, last.start, run.end, run.is_small)
    else:
        node.parts.append(run)
