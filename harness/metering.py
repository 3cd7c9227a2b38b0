"""A store and a cache that count what is asked of the real ones."""

from collections.abc import Mapping, Sequence

from bridge.store import Cache, Store


class _Meter:
    calls = 0
    bytes_read = 0

    def reset(self) -> None:
        self.calls = self.bytes_read = 0

    def _count(self, size: int = 0) -> None:
        self.calls += 1
        self.bytes_read += size


class MeteredCache(_Meter):
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    async def get(self, key: str) -> bytes | None:
        value = await self._cache.get(key)
        self._count(len(value or b""))
        return value

    async def get_range(self, key: str, start: int, end: int) -> bytes:
        part = await self._cache.get_range(key, start, end)
        self._count(len(part))
        return part

    async def set(self, key: str, value: bytes, seconds: float) -> bool:
        self._count()
        return await self._cache.set(key, value, seconds)


class MeteredStore(_Meter):
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, key: str) -> bytes | None:
        value = await self._store.get(key)
        self._count(len(value or b""))
        return value

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        entries = await self._store.scan(prefix, limit, backwards=backwards)
        self._count(sum(len(key) + len(value) for key, value in entries))
        return entries

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        self._count()
        return await self._store.swap(expected, changes)

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        values = await self._store.get_many(keys)
        self._count(sum(len(value or b"") for value in values))
        return values

    async def tally(self, prefix: str, width: int) -> dict[bytes, int]:
        counts = await self._store.tally(prefix, width)
        self._count(width * len(counts))
        return counts
