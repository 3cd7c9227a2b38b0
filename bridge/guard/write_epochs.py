"""Cache invalidation. An epoch is a period with no write by any process, and a reply is reused only within its own."""

import json
from itertools import takewhile
from random import Random

from bridge.clock import WatchedClock
from bridge.guard.pacing_state import EPOCH, PacingState


class WriteEpochs:
    """`max_landing_time` is how long a write may still take effect when nobody reports that it has ended.

    The store has one time for each process, under the name `member`: when the last of its writes has surely landed.
    """

    def __init__(
        self, pacing: PacingState, max_landing_time: float, member: str, clock: WatchedClock, random: Random
    ) -> None:
        self._pacing = pacing
        self._max_landing_time = max_landing_time
        self._member = member
        self._clock = clock
        self._random = random
        self._landed_by: dict[str, float] = {}
        """For the ticket of each of this process's writes that has not ended, oldest first."""

    async def current(self) -> str | None:
        """The current epoch's name, or None while a write may still take effect."""
        name, writers = self._load(await self._pacing.read(EPOCH))
        return None if writers else name

    async def write_begins(self) -> str:
        """End the epoch. Returns the ticket to pass to `write_ended`."""
        for old in list(takewhile(lambda each: not self._may_land(self._landed_by[each]), self._landed_by)):
            del self._landed_by[old]
        ticket = self._new_name()
        self._landed_by[ticket] = self._clock() + self._max_landing_time
        await self._start_new_epoch()
        return ticket

    async def write_ended(self, ticket: str) -> None:
        self._landed_by.pop(ticket, None)
        await self._start_new_epoch()

    async def _start_new_epoch(self) -> None:
        name = self._new_name()

        def apply(stored: bytes | None) -> tuple[bytes, None]:
            _, writers = self._load(stored)
            writers.pop(self._member, None)
            if self._landed_by:
                writers[self._member] = max(self._landed_by.values())
            return json.dumps([name, writers]).encode(), None

        await self._pacing.update(EPOCH, apply)

    def _load(self, stored: bytes | None) -> tuple[str, dict[str, float]]:
        name, writers = json.loads(stored) if stored else ("first", {})
        return name, {writer: landed_by for writer, landed_by in writers.items() if self._may_land(landed_by)}

    def _may_land(self, landed_by: float) -> bool:
        return self._clock.time_left(landed_by, self._max_landing_time) > 0

    def _new_name(self) -> str:
        return f"{self._random.getrandbits(64):x}"  # not a count, which would repeat if the store were lost
