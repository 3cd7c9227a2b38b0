"""The interfaces through which bridge processes share state: a key-value store and a cache."""

import asyncio
import hashlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from bridge.json_values import json_pieces, map_long_texts

T = TypeVar("T")

BATCH = 250

_MAX_BYTES_PARSED_AT_ONCE = 100_000  # about a millisecond


class StoreError(Exception):
    """The store cannot be used just now. The message names the cause and the fix."""


class Store(Protocol):
    """Sorted text keys with bytes as values, separate for each backend. Every method may raise `StoreError`."""

    async def get(self, key: str) -> bytes | None: ...

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        """The first entries under `prefix` in key order, at a cost that does not grow with the store."""

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        """Compare-and-swap: make all the changes if every expected key holds its value. None means no entry."""

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        """The values of up to `BATCH` keys. A real store does this and `tally` in one call."""
        return [await self.get(key) for key in keys]

    async def tally(self, prefix: str, width: int) -> dict[bytes, int]:
        """How many entries under `prefix` there are for each start, of `width` bytes, that their values have."""
        return Counter(value[:width] for _, value in await self.scan(prefix, sys.maxsize))


class Cache(Protocol):
    """Values that expire, and that may be evicted sooner to stay within a size."""

    async def get(self, key: str) -> bytes | None: ...

    async def get_range(self, key: str, start: int, end: int) -> bytes:
        """`value[start:end]`, at the cost of those bytes alone. Empty if there is no such entry. `end` is positive."""

    async def set(self, key: str, value: bytes, seconds: float) -> bool:
        """False if the value is too large to keep at all."""


def digest(value: object) -> str:
    """A short hash of any JSON value, safe to use in a key."""
    hashed = hashlib.sha256()
    for piece in json_pieces(value):
        hashed.update(piece.encode())
    return hashed.hexdigest()[:32]


def abridged(value: Any) -> Any:
    """A JSON value in which a length and a digest stand for each very long text."""
    return map_long_texts(value, lambda text: f"[{len(text):,} characters, with the digest {digest(text)}]")


async def parse_stored(stored: bytes) -> Any:
    """The value of stored JSON. A large one is parsed on a thread, so that other calls are answered meanwhile."""
    if len(stored) <= _MAX_BYTES_PARSED_AT_ONCE:
        return json.loads(stored)
    # The hook is Python code, between whose calls the parser's thread lets go of the GIL.
    return await asyncio.to_thread(json.loads, stored, object_hook=lambda members: members)


async def update(store: Store, key: str, change: Callable[[bytes | None], tuple[bytes | None, T]]) -> T:
    """Change one entry atomically. `change` returns the new value and a result, and may run more than once."""
    while True:
        old = await store.get(key)
        new, answer = change(old)
        if new == old or await store.swap({key: old}, {key: new}):
            return answer
