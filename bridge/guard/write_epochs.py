"""Spans of time in which no bridge process has written to the backend. A reply is reusable only within its own."""

import json
from collections.abc import Callable
from random import Random

from bridge.clock import Clock
from bridge.store import Store, update

_KEY = "epoch/1"


class WriteEpochs:
    """`in_doubt` is how long a write may go on to land when nobody reports that it has ended."""

    def __init__(self, store: Store, in_doubt: float, clock: Clock, random: Random) -> None:
        self._store = store
        self._in_doubt = in_doubt
        self._clock = clock
        self._random = random

    async def current(self) -> str | None:
        """None while a write may be landing."""
        name, writes = self._load(await self._store.get(_KEY))
        return None if writes else name

    async def write_begins(self) -> str:
        ticket = self._new_name()
        await self._turn(lambda writes: writes.update({ticket: self._clock() + self._in_doubt}))
        return ticket

    async def write_ended(self, ticket: str) -> None:
        await self._turn(lambda writes: writes.pop(ticket, None))

    async def _turn(self, change: Callable[[dict[str, float]], object]) -> None:
        def apply(stored: bytes | None) -> tuple[bytes, None]:
            _, writes = self._load(stored)
            change(writes)
            return json.dumps([self._new_name(), writes]).encode(), None

        await update(self._store, _KEY, apply)

    def _load(self, stored: bytes | None) -> tuple[str, dict[str, float]]:
        name, writes = json.loads(stored) if stored else ("first", {})
        now = self._clock()
        return name, {ticket: until for ticket, until in writes.items() if until > now}

    def _new_name(self) -> str:
        return f"{self._random.getrandbits(64):x}"  # not a count, which would repeat if the store were lost
