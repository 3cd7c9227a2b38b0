"""A shelf in this process's memory."""

from collections import OrderedDict

from bridge.clock import Clock

_ENTRY_OVERHEAD = 300


class MemoryCache:
    """Drops what was used least recently to stay within `capacity` bytes."""

    def __init__(self, capacity: int, clock: Clock) -> None:
        self._capacity = capacity
        self._clock = clock
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._used = 0

    async def fetch(self, key: str) -> bytes | None:
        if key not in self._entries:
            return None
        value, expires = self._entries[key]
        if expires <= self._clock():
            self._drop(key)
            return None
        self._entries.move_to_end(key)
        return value

    async def keep(self, key: str, value: bytes, seconds: float) -> bool:
        if key in self._entries:
            self._drop(key)
        size, now = len(value) + _ENTRY_OVERHEAD, self._clock()
        if size > self._capacity:
            return False
        while self._entries:
            oldest, (_, expires) = next(iter(self._entries.items()))
            if expires > now and self._used + size <= self._capacity:
                break
            self._drop(oldest)
        self._entries[key] = (value, now + seconds)
        self._used += size
        return True

    def _drop(self, key: str) -> None:
        self._used -= len(self._entries.pop(key)[0]) + _ENTRY_OVERHEAD
