"""The one way to the backend: pass the breaker, wait for a token, check the breaker again, call, report back."""

import asyncio
import enum
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

import tenacity

from bridge.backends.fault_rules import FaultRules
from bridge.backends.held_back import HeldBack, OutOfTime, Unpaced
from bridge.backends.interface import (
    Backend,
    BadReply,
    CallError,
    CutOff,
    Deadline,
    Fault,
    LoginRefused,
    NotSent,
    Reply,
    SentTooLate,
    TimedOut,
)
from bridge.clock import Clock
from bridge.errors import Json
from bridge.guard.breaker import Breaker
from bridge.guard.bucket import Bucket
from bridge.guard.circuit import Circuit
from bridge.guard.write_epochs import Epochs
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, EventListener

T = TypeVar("T")

log = logging.getLogger(__name__)

_ENDINGS = {Fault: "fault", TimedOut: "timeout", CutOff: "cut_off", BadReply: "bad_reply", NotSent: "not_sent"}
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
    calls: list[BackendCall] = field(default_factory=list)
    """Where each call that is made gets noted."""


Permit = Callable[[str, Mapping[str, Json], float | None], Awaitable[Reply]]
"""The right to make one call now. It takes the operation, its checked arguments and, for a write, the send-by time."""


@dataclass(slots=True)
class _Passage:
    """What one call holds on its way through."""

    claim: Claim
    ticket: str | None = None
    admitted: Circuit | None = None
    waited: float = 0.0
    used: bool = False


class Gate:
    def __init__(
        self,
        backend: Backend,
        bucket: Bucket,
        breaker: Breaker,
        epochs: Epochs,
        faults: FaultRules,
        watcher: EventListener,
        timeout: float,
        clock: Clock,
        skew: Callable[[], float],
        random: Random,
    ) -> None:
        self.check = backend.check
        self.faults = faults
        self.timeout = timeout
        self._backend = backend
        self._bucket = bucket
        self._breaker = breaker
        self._epochs = epochs
        self._watcher = watcher
        self._clock = clock
        self._skew = skew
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

        try:
            return await once()  # setting tenacity up costs a tenth of a small call, and few calls need it
        except CallError as error:
            unjudged = [error]

        async def again() -> T:
            if unjudged:
                raise unjudged.pop()
            return await once()

        retry = tenacity.retry_if_exception(harmless)
        return await tenacity.AsyncRetrying(asyncio.sleep, enough, pause, retry, reraise=True)(again)

    @asynccontextmanager
    async def permit(self, claim: Claim) -> AsyncIterator[Permit]:
        """Raises `HeldBack`. A permit that is not used costs nothing."""
        passage = _Passage(claim)

        def call(operation: str, arguments: Mapping[str, Json], send_by: float | None) -> Awaitable[Reply]:
            passage.used = True
            deadline = Deadline(self.timeout, None if send_by is None else send_by - self._skew())
            # Cancelling a caller does not stop the backend's work, so it must not stop our account of it either.
            task = asyncio.create_task(self._call(operation, arguments, deadline, passage))
            self._calls.add(task)
            task.add_done_callback(self._forget)
            return asyncio.shield(task)

        try:
            await self._admit(passage)
            yield call
        finally:
            if passage.ticket and not passage.used:
                await _report(self._bucket.refund(passage.ticket))
            if passage.admitted and not passage.used:
                await _report(self._breaker.release(passage.admitted))

    async def close(self) -> None:
        """Stop waiting for calls whose callers have gone. Their tokens return as those of a dead process do."""
        for task in self._calls:
            task.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await _report(self._bucket.leave())

    async def _admit(self, passage: _Passage) -> None:
        claim, began = passage.claim, self._clock()
        for_recovery, for_write = claim.purpose is Purpose.RECOVERY, claim.purpose is Purpose.WRITE_UNDER_WAY
        if began > claim.by:
            raise OutOfTime("This needs more calls to the backend than fit into the time for one answer.", 0.0)
        with _needing_the_store():
            await self._breaker.check(for_recovery=for_recovery)
            passage.ticket = await self._bucket.take(claim.caller, claim.by, for_write=for_write)
            passage.admitted = await self._breaker.admit(for_recovery=for_recovery)
        passage.waited = self._clock() - began

    async def _call(
        self, operation: str, arguments: Mapping[str, Json], deadline: Deadline, passage: _Passage
    ) -> Reply:
        began, write, failure = self._clock(), None, None
        try:
            if deadline.send_by is not None:
                with _needing_the_store():
                    write = await self._epochs.write_begins()
            reply = await self._backend.call(operation, arguments, deadline)
        except Exception as error:
            failure = error
        call = BackendCall(operation, self._ending(failure), passage.waited, self._clock() - began)
        passage.claim.calls.append(call)
        self._watcher.backend_call(call)
        await self._account(failure, passage)
        if write and (not failure or isinstance(failure, NotSent | Fault)):  # any other may be landing still
            await _report(self._epochs.write_ended(write))
        if failure:
            raise failure
        return reply

    async def _account(self, error: Exception | None, passage: _Passage) -> None:
        our_own = isinstance(error, SentTooLate | HeldBack) or not isinstance(error, CallError | None)
        if passage.admitted and our_own:
            await _report(self._breaker.release(passage.admitted))
        elif passage.admitted:
            failed = self.faults.is_infrastructure(error)
            await _report(self._breaker.record(passage.admitted, failed=failed, ending=self._ending(error)))
        if passage.ticket and isinstance(error, TimedOut):
            await _report(self._bucket.abandon(passage.ticket))
        elif passage.ticket:
            await _report(self._bucket.complete(passage.ticket, busy=self.faults.is_busy(error)))

    def _ending(self, error: Exception | None) -> str:
        if error is None:
            return "ok"
        if self.faults.is_busy(error):
            return "busy"
        return next((name for kind, name in _ENDINGS.items() if isinstance(error, kind)), "error")

    def _forget(self, task: asyncio.Task[Reply]) -> None:
        self._calls.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and asyncio would log the error as never retrieved


@contextmanager
def _needing_the_store() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise Unpaced(f"Calls cannot be paced because {error}.", 5.0) from error


async def _report(update: Awaitable[None]) -> None:
    """A store that fails now must not cost the caller its reply: tokens and probes also come back by time."""
    try:
        await update
    except StoreError as error:
        log.warning("The end of a call went unrecorded: %s", error)
