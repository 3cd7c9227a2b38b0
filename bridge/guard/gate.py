"""The one way to the backend: pass the breaker, wait for a token, check the breaker again, call, report back."""

import asyncio
import enum
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from random import Random
from typing import TypeVar

import tenacity

from bridge.backend import Backend, CallError, CutOff, Deadline, LoginRefused, NotSent, Reply, SentTooLate, TimedOut
from bridge.clock import Clock
from bridge.errors import Json
from bridge.faults import FaultRules
from bridge.guard.breaker import Breaker, Circuit
from bridge.guard.bucket import Bucket
from bridge.guard.errors import HeldBack, Unpaced
from bridge.store import StoreError

T = TypeVar("T")

log = logging.getLogger(__name__)

_TRIES = 3
_TRIES_WHEN_BUSY = 6


class Purpose(enum.Enum):
    ORDINARY = enum.auto()
    WRITE_UNDER_WAY = enum.auto()
    RECOVERY = enum.auto()


@dataclass(frozen=True, slots=True)
class Claim:
    """Who wants a call made, and how badly."""

    caller: str
    by: float
    """The latest time at which the call may start."""
    purpose: Purpose = Purpose.ORDINARY


Permit = Callable[[str, Mapping[str, Json], float | None], Awaitable[Reply]]
"""The right to make one call now. It takes the operation, its checked arguments and, for a write, the send-by time."""


class Gate:
    def __init__(
        self,
        backend: Backend,
        bucket: Bucket,
        breaker: Breaker,
        faults: FaultRules,
        timeout: float,
        clock: Clock,
        random: Random,
    ) -> None:
        self.check = backend.check
        self.faults = faults
        self.timeout = timeout
        self._backend = backend
        self._bucket = bucket
        self._breaker = breaker
        self._clock = clock
        self._random = random
        self._calls: set[asyncio.Task[Reply]] = set()

    async def read(self, operation: str, arguments: Mapping[str, Json], claim: Claim) -> Reply:
        async def once() -> Reply:
            async with self.permit(claim) as call:
                return await call(operation, arguments, None)

        return await self.retrying(once, claim.by, also=CutOff)

    async def retrying(self, once: Callable[[], Awaitable[T]], by: float, also: type[CallError] = NotSent) -> T:
        """Repeat `once` while it fails in a way that is known to be harmless: not sent, busy, or `also`."""

        def harmless(error: BaseException) -> bool:
            return self.faults.is_busy(error) or (
                isinstance(error, NotSent | also) and not isinstance(error, HeldBack | LoginRefused)
            )

        def was_busy(state: tenacity.RetryCallState) -> bool:
            return self.faults.is_busy(state.outcome.exception() if state.outcome else None)

        def pause(state: tenacity.RetryCallState) -> float:
            first = 1.0 if was_busy(state) else 0.2
            return min(first * 2.0 ** (state.attempt_number - 1), 4.0) * self._random.uniform(1.0, 1.25)

        def enough(state: tenacity.RetryCallState) -> bool:
            tries = _TRIES_WHEN_BUSY if was_busy(state) else _TRIES
            return state.attempt_number >= tries or self._clock() + state.upcoming_sleep >= by

        retry = tenacity.retry_if_exception(harmless)
        return await tenacity.AsyncRetrying(asyncio.sleep, enough, pause, retry, reraise=True)(once)

    @asynccontextmanager
    async def permit(self, claim: Claim) -> AsyncIterator[Permit]:
        """Raises `HeldBack`. A permit that is not used costs nothing."""
        ticket, admitted, used = None, None, False

        def call(operation: str, arguments: Mapping[str, Json], send_by: float | None) -> Awaitable[Reply]:
            nonlocal used
            used = True
            # Cancelling a caller does not stop the backend's work, so it must not stop our account of it either.
            task = asyncio.create_task(
                self._call(operation, arguments, Deadline(self.timeout, send_by), ticket, admitted)
            )
            self._calls.add(task)
            task.add_done_callback(self._forget)
            return asyncio.shield(task)

        try:
            try:
                for_recovery = claim.purpose is Purpose.RECOVERY
                await self._breaker.check(for_recovery=for_recovery)
                for_write = claim.purpose is Purpose.WRITE_UNDER_WAY
                ticket = await self._bucket.take(claim.caller, claim.by, for_write=for_write)
                admitted = await self._breaker.admit(for_recovery=for_recovery)
            except StoreError as error:
                raise Unpaced(f"Calls cannot be paced because {error}.", 5.0) from error
            yield call
        finally:
            if ticket and not used:
                await _report(self._bucket.refund(ticket))
            if admitted and not used:
                await _report(self._breaker.record(admitted, failed=None))

    async def close(self) -> None:
        """Stop waiting for calls whose callers have gone. Their tokens return as those of a dead process do."""
        for task in self._calls:
            task.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await _report(self._bucket.leave())

    async def _call(
        self,
        operation: str,
        arguments: Mapping[str, Json],
        deadline: Deadline,
        ticket: str | None,
        admitted: Circuit | None,
    ) -> Reply:
        try:
            reply = await self._backend.call(operation, arguments, deadline)
        except Exception as error:
            await self._account(error, ticket, admitted)
            raise
        await self._account(None, ticket, admitted)
        return reply

    async def _account(self, error: Exception | None, ticket: str | None, admitted: Circuit | None) -> None:
        if ticket and isinstance(error, TimedOut):
            await _report(self._bucket.abandon(ticket))
        elif ticket:
            await _report(self._bucket.complete(ticket, busy=self.faults.is_busy(error)))
        our_own = isinstance(error, SentTooLate) or not isinstance(error, CallError | None)
        if admitted:
            await _report(
                self._breaker.record(admitted, failed=None if our_own else self.faults.is_infrastructure(error))
            )

    def _forget(self, task: asyncio.Task[Reply]) -> None:
        self._calls.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and asyncio would log the error as never retrieved


async def _report(update: Awaitable[None]) -> None:
    """A store that fails now must not cost the caller its reply: tokens and probes also come back by time."""
    try:
        await update
    except StoreError as error:
        log.warning("The end of a call went unrecorded: %s", error)
