"""A result as JSON bytes. A huge one is written in pieces, so that other calls are answered meanwhile."""

import asyncio
import io
from collections.abc import Iterator
from itertools import islice

from pydantic_core import to_json

from bridge.errors import Json

_MAX_VALUES_AT_ONCE = 2000
"""Values that take about a millisecond."""
_BATCH = 200


async def encode(value: Json) -> bytes:
    """Yields to the event loop between pieces. A thread would not help: the encoder holds the GIL throughout."""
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
    is_object = isinstance(value, dict)
    separator, closing = (b"{", b"}") if is_object else (b"[", b"]")
    members = iter(value.items() if is_object else value)
    if len(value) > _BATCH:  # many members: encode them in batches, without each batch's brackets
        while batch := type(value)(islice(members, _BATCH)):
            yield separator + to_json(batch)[1:-1]
            separator = b","
    for member in members:  # few members, of which some are large
        yield separator
        if is_object:
            key, member = member
            yield to_json({key: 0})[1:-2]  # `"key":`
        yield from _pieces(member)
        separator = b","
    yield closing


def _is_large(value: Json) -> bool:
    count, pending = 0, [value]
    while pending:
        item = pending.pop()
        if type(item) in (dict, list):
            count += len(item)
            if count > _MAX_VALUES_AT_ONCE:
                return True
            pending += item.values() if isinstance(item, dict) else item
    return False
