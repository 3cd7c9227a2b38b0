"""A result as JSON bytes. A huge one is written in pieces, so that other calls are answered meanwhile."""

import asyncio
import io
from collections.abc import Iterator
from itertools import islice

from pydantic_core import to_json

from bridge.errors import Json

_AT_ONCE = 2000
"""Values that take about a millisecond."""
_BATCH = 200


async def encode(value: Json) -> bytes:
    """A thread would not do: the encoder holds the interpreter's lock from start to end."""
    if not _is_large(value):
        return to_json(value)
    whole = io.BytesIO()
    for piece in _pieces(value):
        whole.write(piece)
        await asyncio.sleep(0)
    return whole.getvalue()


def _pieces(value: Json) -> Iterator[bytes]:
    if not _is_large(value):
        yield to_json(value)
        return
    keyed = isinstance(value, dict)
    members, before = iter(value.items() if keyed else value), b"{" if keyed else b"["
    if len(value) > _BATCH:
        while batch := type(value)(islice(members, _BATCH)):
            yield before + to_json(batch)[1:-1]
            before = b","
    for member in members:
        yield before + (to_json({member[0]: 0})[1:-2] if keyed else b"")
        yield from _pieces(member[1] if keyed else member)
        before = b","
    yield b"}" if keyed else b"]"


def _is_large(value: Json) -> bool:
    count, left = 0, [value]
    while left:
        if type(item := left.pop()) in (dict, list):
            if (count := count + len(item)) > _AT_ONCE:
                return True
            left += item.values() if isinstance(item, dict) else item
    return False
