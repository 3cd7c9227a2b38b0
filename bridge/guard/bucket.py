"""The token bucket. Calls wait for a token instead of failing, and all processes share it through the store."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from bridge.backends.interface import QueueTooLong
from bridge.clock import WatchedClock
from bridge.guard.pacing_state import BUCKET, PacingState
from bridge.guard.token_ledger import MEMBER_TTL, TokenLedger
from bridge.guard.wait_queue import Waiter, WaitQueue
from bridge.settings.rate import Rate
from bridge.store import StoreError

T = TypeVar("T")


class Bucket:
    """This process's access to the shared bucket, under the name `member`.

    `hold` is how long a token stays out when nobody reports the end of its call. `travel` is the user's promise of how
    soon a request reaches the backend; without it, only the reply proves that it has.
    """

    def __init__(
        self,
        pacing: PacingState,
        rate: Rate | None,
        hold: float,
        member: str,
        clock: WatchedClock,
        travel: float | None = None,
    ) -> None:
        self._pacing = pacing
        self._rate = rate
        self._hold = hold
        self._member = member
        self._clock = clock
        self._queue = WaitQueue()
        self._travel = travel or math.inf
        self._has_completed_a_call = False
        self._arrival_times: dict[str, float] = {}
        """For each token that this process holds: when its call has surely reached the backend, in monotonic time."""

    async def take(self, caller: str, start_by: float, *, for_write: bool) -> str | None:
        """Wait for a token and return its id, or None if no live process has a rate. Raises `QueueTooLong`.

        Either way, its last step has brought the pacing state up to date.
        """
        if not self._rate and not (await self._read()).rates:
            return None
        waiter = self._queue.join(caller, for_write=for_write)
        token = f"{self._member}.{waiter.number}"
        self._arrival_times[token] = math.inf
        try:
            await self._wait_for_token(waiter, token, start_by)
        except BaseException:
            del self._arrival_times[token]
            raise
        finally:
            self._queue.leave(waiter)
        return token

    async def complete(self, token: str, *, busy: bool) -> None:
        arrived = self._clock() - max(0.0, self._clock.monotonic() - self._arrival_times[token])
        self._has_completed_a_call = True

        def change(ledger: TokenLedger) -> None:
            ledger.complete(token, arrived)
            if busy:
                ledger.slow_down()

        await self._return_token(token, change)

    async def abandon(self, token: str) -> None:
        """Give up the token of a call that timed out. It returns only after `hold`."""
        await self._update(lambda ledger: ledger.abandon(token))
        del self._arrival_times[token]  # kept if the update failed, or it would count as completed and return early

    async def refund(self, token: str) -> None:
        """Return an unused token at once."""
        await self._return_token(token, lambda ledger: ledger.refund(token))
        self._queue.wake()

    async def send_heartbeats(self) -> None:
        """Keep this process's rate in force while it is idle. Runs until cancelled."""
        while self._rate:
            with suppress(StoreError):
                await self._update(lambda ledger: None)
            await asyncio.sleep(MEMBER_TTL / 3)

    async def leave(self) -> None:
        if self._rate:
            await self._update(lambda ledger: ledger.leave(self._member))

    async def _return_token(self, token: str, change: Callable[[TokenLedger], None]) -> None:
        try:
            await self._update(change)
        finally:
            del self._arrival_times[token]

    async def _wait_for_token(self, waiter: Waiter, token: str, start_by: float) -> None:
        while True:
            waiter.woken.clear()
            if self._queue.head is waiter:
                wait = await self._try_take(token, for_write=waiter.for_write)
                if not wait:
                    return
                sleep = wait
            else:
                wait = (await self._read()).time_to_token(self._queue.ahead_of(waiter))
                sleep = start_by - self._clock()
            if self._clock() + wait >= start_by:
                raise QueueTooLong("The backend's call rate is used up for longer than this call can wait.", wait)
            if self._queue.head is not waiter:
                self._queue.wake()  # the head may have changed with the write streak that we have just read
            with suppress(TimeoutError):
                async with asyncio.timeout(max(sleep, 0.001)):
                    await waiter.woken.wait()

    async def _try_take(self, token: str, *, for_write: bool) -> float:
        """Take the token and return 0, or return the seconds to wait."""
        # A process's first calls also load code and log in, so they may take longer to arrive.
        travel = self._travel if self._has_completed_a_call else math.inf

        def change(ledger: TokenLedger) -> float:
            self._arrival_times[token] = self._clock.monotonic() + travel
            return ledger.take(token, min(self._hold, travel), for_write=for_write)

        return await self._update(change)

    async def _read(self) -> TokenLedger:
        ledger = TokenLedger.load(await self._pacing.read(BUCKET), self._clock(), self._clock.skipped_since)
        ledger.join(self._member, self._rate)
        return ledger

    async def _update(self, change: Callable[[TokenLedger], T]) -> T:
        def apply(stored: bytes | None) -> tuple[bytes, T]:
            ledger = TokenLedger.load(stored, self._clock(), self._clock.skipped_since)
            ledger.join(self._member, self._rate)
            for token in [each for each in ledger.in_flight if each.startswith(self._member)]:
                if token not in self._arrival_times:  # the store was down when this call ended
                    ledger.complete(token, ledger.now)
            answer = change(ledger)
            self._queue.writes_go_first = ledger.writes_go_first
            return ledger.dump(), answer

        return await self._pacing.update(BUCKET, apply)
