"""Cache invalidation. An epoch is a period with no write by any process, and a reply is reused only within its own."""

import json
from collections.abc import Callable
from random import Random

from bridge.clock import WatchedClock
from bridge.store import Store, update

_KEY = "epoch/1"


class WriteEpochs:
    """`max_landing_time` is how long a write may still take effect when nobody reports that it has ended."""

    def __init__(self, store: Store, max_landing_time: float, clock: WatchedClock, random: Random) -> None:
        self._store = store
        self._max_landing_time = max_landing_time
        self._clock = clock
        self._random = random

    async def current(self) -> str | None:
        """The current epoch's name, or None while a write may still take effect."""
        name, writes = self._load(await self._store.get(_KEY))
        return None if writes else name

    async def write_begins(self) -> str:
        """End the epoch. Returns the ticket to pass to `write_ended`."""
        ticket = self._new_name()
        await self._start_new_epoch(lambda writes: writes.update({ticket: self._clock() + self._max_landing_time}))
        return ticket

    async def write_ended(self, ticket: str) -> None:
        await self._start_new_epoch(lambda writes: writes.pop(ticket, None))

    async def _start_new_epoch(self, change: Callable[[dict[str, float]], object]) -> None:
        def apply(stored: bytes | None) -> tuple[bytes, None]:
            _, writes = self._load(stored)
            change(writes)
            return json.dumps([self._new_name(), writes]).encode(), None

        await update(self._store, _KEY, apply)

    def _load(self, stored: bytes | None) -> tuple[str, dict[str, float]]:
        name, writes = json.loads(stored) if stored else ("first", {})
        time_left = self._clock.time_left
        return name, {ticket: end for ticket, end in writes.items() if time_left(end, self._max_landing_time) > 0}

    def _new_name(self) -> str:
        return f"{self._random.getrandbits(64):x}"  # not a count, which would repeat if the store were lost
