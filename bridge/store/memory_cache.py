"""The cache in this process's memory."""

import cachetools

from bridge.clock import Clock

_ENTRY_OVERHEAD = 450  # bytes for the key and the bookkeeping


class MemoryCache:
    """Evicts the least recently used entries to stay within `capacity` bytes."""

    def __init__(self, capacity: int, clock: Clock) -> None:
        self._entries = cachetools.TLRUCache[str, tuple[bytes, float]](
            maxsize=capacity,
            ttu=lambda key, entry, now: now + entry[1],
            timer=clock,
            getsizeof=lambda entry: len(entry[0]) + _ENTRY_OVERHEAD,
        )

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    async def get_range(self, key: str, start: int, end: int) -> bytes:
        return (await self.get(key) or b"")[start:end]

    async def set(self, key: str, value: bytes, seconds: float) -> bool:
        self._entries.pop(key, None)
        try:
            self._entries[key] = (value, seconds)
        except ValueError:  # larger than the whole cache
            return False
        return True
