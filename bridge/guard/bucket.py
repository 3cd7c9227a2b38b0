"""The token bucket: it waits rather than sheds, and lives in the store so that all processes share it."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from bridge.backends.interface import QueueTooLong
from bridge.clock import Clock
from bridge.guard.token_ledger import MEMBERSHIP, Ledger
from bridge.guard.wait_queue import Waiter, WaitQueue
from bridge.settings.rate import Rate
from bridge.store import Store, StoreError, update

T = TypeVar("T")

_KEY = "bucket/1"


class Bucket:
    """`hold` is how long the token of a call stays out when nobody reports the call's completion.

    `travel` is the user's word on how soon a request reaches the backend. Without it, only the reply proves that.
    """

    def __init__(
        self, store: Store, rate: Rate | None, hold: float, member: str, clock: Clock, travel: float | None = None
    ) -> None:
        self._store = store
        self._rate = rate
        self._hold = hold
        self._member = member
        self._clock = clock
        self._line = WaitQueue()
        self._travel = travel or math.inf
        self._warm = False
        self._tickets: dict[str, float] = {}
        """For each call: the time by which it has arrived, even if it has not ended."""

    async def take(self, caller: str, by: float, *, for_write: bool) -> str | None:
        """Wait for a token and return its ticket: None if no live process has a rate."""
        if not self._rate and not (await self._read()).rate:
            return None
        waiter = self._line.join(caller, for_write=for_write)
        ticket = f"{self._member}.{waiter.number}"
        self._tickets[ticket] = math.inf
        try:
            await self._wait(waiter, ticket, by)
        except BaseException:
            del self._tickets[ticket]
            raise
        finally:
            self._line.leave(waiter)
        return ticket

    async def complete(self, ticket: str, *, busy: bool) -> None:
        arrived = min(self._clock(), self._tickets[ticket])
        self._warm = True

        def change(ledger: Ledger) -> None:
            ledger.complete(ticket, arrived)
            if busy:
                ledger.slow_down()

        await self._hand_in(ticket, change)

    async def abandon(self, ticket: str) -> None:
        await self._change(lambda ledger: ledger.abandon(ticket))
        del self._tickets[ticket]  # not if that failed: it would then pass for completed, and come back early

    async def refund(self, ticket: str) -> None:
        await self._hand_in(ticket, lambda ledger: ledger.refund(ticket))
        self._line.wake()

    async def stay_a_member(self) -> None:
        """Keep this process's rate in force while it is idle. Runs until cancelled."""
        while self._rate:
            with suppress(StoreError):
                await self._change(lambda ledger: None)
            await asyncio.sleep(MEMBERSHIP / 3)

    async def leave(self) -> None:
        if self._rate:
            await self._change(lambda ledger: ledger.members.pop(self._member))

    async def _hand_in(self, ticket: str, change: Callable[[Ledger], None]) -> None:
        try:
            await self._change(change)
        finally:
            del self._tickets[ticket]

    async def _wait(self, waiter: Waiter, ticket: str, by: float) -> None:
        while True:
            waiter.woken.clear()
            if self._line.head is waiter:
                wait = await self._try(ticket, for_write=waiter.for_write)
                if not wait:
                    return
                nap = wait
            else:
                wait = (await self._read()).wait(self._line.ahead_of(waiter))
                nap = by - self._clock()
            if self._clock() + wait >= by:
                raise QueueTooLong("The backend's call rate is used up for longer than this call can wait.", wait)
            if self._line.head is not waiter:
                self._line.wake()  # the head may have changed with the write streak that we have just read
            with suppress(TimeoutError):
                async with asyncio.timeout(max(nap, 0.001)):
                    await waiter.woken.wait()

    async def _try(self, ticket: str, *, for_write: bool) -> float:
        travel = self._travel if self._warm else math.inf  # a process's first calls also load code and log in

        def change(ledger: Ledger) -> float:
            self._tickets[ticket] = ledger.now + travel
            return ledger.take(ticket, min(self._hold, travel), for_write=for_write)

        return await self._change(change)

    async def _read(self) -> Ledger:
        ledger = Ledger.load(await self._store.get(_KEY), self._clock())
        ledger.join(self._member, self._rate)
        return ledger

    async def _change(self, change: Callable[[Ledger], T]) -> T:
        def apply(stored: bytes | None) -> tuple[bytes, T]:
            ledger = Ledger.load(stored, self._clock())
            ledger.join(self._member, self._rate)
            for ticket in [each for each in ledger.flying if each.startswith(self._member)]:
                if ticket not in self._tickets:  # its end went unrecorded while the store was away
                    ledger.complete(ticket, ledger.now)
            answer = change(ledger)
            self._line.writes_go_first = ledger.writes_go_first
            return ledger.dump(), answer

        return await update(self._store, _KEY, apply)
