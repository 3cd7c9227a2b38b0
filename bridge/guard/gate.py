"""The only way to the backend: pass the breaker, wait for a token, check the breaker again, call, record the end."""

import asyncio
import enum
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from random import Random

import tenacity

from bridge.backends.fault_rules import FaultRules, SendResult
from bridge.backends.interface import (
    Backend,
    BadReply,
    CallError,
    CutOff,
    Deadline,
    Fault,
    HeldBack,
    LoginRefused,
    NotBuilt,
    NotSent,
    OutOfTime,
    OwnSession,
    PacingUnavailable,
    Paused,
    Reply,
    SentTooLate,
    TimedOut,
    Withdrawn,
)
from bridge.clock import WatchedClock
from bridge.errors import Json
from bridge.guard.breaker import Breaker
from bridge.guard.bucket import Bucket
from bridge.guard.circuit import Circuit
from bridge.guard.write_epochs import WriteEpochs
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, EventListener
from bridge.telemetry.tracing import backend_span

log = logging.getLogger(__name__)

_ENDINGS = {Fault: "fault", TimedOut: "timeout", CutOff: "cut_off", BadReply: "bad_reply", NotSent: "not_sent"}
_STOP, _WAIT = tenacity.stop_after_attempt(3), tenacity.wait_exponential(multiplier=0.2, max=4)
_STOP_IF_BUSY, _WAIT_IF_BUSY = tenacity.stop_after_attempt(6), tenacity.wait_exponential(multiplier=1, max=4)

_ADMISSION_LIFETIME = 0.05
"""Seconds after which a call that has not left yet asks the breaker again."""

_CLEARED: Future[None] = Future()
_CLEARED.set_result(None)


class Purpose(enum.Enum):
    """Decides priority: a write under way gets tokens first, and recovery leaves the breaker's probe to agents."""

    ORDINARY = enum.auto()
    WRITE_UNDER_WAY = enum.auto()
    RECOVERY = enum.auto()


@dataclass(frozen=True, slots=True)
class Requester:
    """Who wants a backend call, and the latest time at which it may start. Each call made is added to `calls`."""

    caller: str
    start_by: float
    purpose: Purpose = Purpose.ORDINARY
    calls: list[BackendCall] = field(default_factory=list)
    has_withdrawn: Callable[[], bool] = lambda: False
    """Whether the call is no longer wanted. It is asked from any thread, up to the moment that the call leaves."""


@dataclass(slots=True)
class Permit:
    """The right to make one call now: a token from the bucket, and admission by the breaker."""

    requester: Requester
    token: str | None = None
    admitted: Circuit | None = None
    admitted_at: float = 0.0
    """On the monotonic clock."""
    expires_at: float = math.inf
    """On the monotonic clock, so that setting the wall clock back lets no write leave late."""
    waited: float = 0.0
    used: bool = False
    cancelled: bool = False


@dataclass
class Gate:
    """Paces, sends and retries the calls to one backend."""

    backend: Backend
    bucket: Bucket
    breaker: Breaker
    epochs: WriteEpochs
    faults: FaultRules
    listeners: Sequence[EventListener]
    timeout: float
    clock: WatchedClock
    clock_skew: Callable[[], float]
    random: Random
    _in_flight: set[asyncio.Task[Reply]] = field(default_factory=set)

    async def read(self, operation: str, arguments: Mapping[str, Json], requester: Requester) -> Reply:
        """Send a read with checked arguments, and retry it where that is safe."""

        async def send_once() -> Reply:
            async with self.permit(requester) as permit:
                return await self.send(permit, operation, arguments)

        try:
            return await send_once()  # setting up tenacity is a fifth of the guard's time, and few reads need it
        except CallError as error:
            first_error = error
        async for attempt in self.retries(requester.start_by, is_write=False):
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first_error
                reply = await send_once()
        return reply

    def retries(self, start_by: float, *, is_write: bool) -> tenacity.AsyncRetrying:
        """Attempts for one call, while they can start in time. A write gets another only if it provably did nothing."""

        def is_retryable(error: BaseException) -> bool:
            if isinstance(error, HeldBack | LoginRefused | NotBuilt):
                return isinstance(error, Paused)
            if is_write:
                return isinstance(error, NotSent) or self.faults.is_declared_busy(error)
            return isinstance(error, NotSent | CutOff) or self.faults.is_busy(error)

        was_busy = tenacity.retry_if_exception(self.faults.is_busy)
        was_paused = tenacity.retry_if_exception_type(Paused)

        # tenacity's own jitter and deadline would use the global random source and clock, not those passed in.
        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            if isinstance(error, CallError) and error.retry_after:
                return error.retry_after
            backoff = _WAIT_IF_BUSY if was_busy(state) else _WAIT
            return backoff(state) * self.random.uniform(1.0, 1.25)

        def stop(state: tenacity.RetryCallState) -> bool:
            out_of_attempts = _STOP_IF_BUSY if was_busy(state) else _STOP
            out_of_time = self.clock() + state.upcoming_sleep >= start_by
            return out_of_time or (out_of_attempts(state) and not was_paused(state))

        retry = tenacity.retry_if_exception(is_retryable)
        return tenacity.AsyncRetrying(retry=retry, wait=wait, stop=stop, reraise=True)

    @asynccontextmanager
    async def permit(self, requester: Requester) -> AsyncIterator[Permit]:
        """Wait for a permit, or raise `HeldBack`. One that is not passed to `send` is given back."""
        permit, began = Permit(requester), self.clock()
        if began > requester.start_by:
            raise OutOfTime("This needs more calls to the backend than fit into the time for one answer.", 0.0)
        for_recovery = requester.purpose is Purpose.RECOVERY
        for_write = requester.purpose is Purpose.WRITE_UNDER_WAY
        try:
            with _store_required():
                await self.breaker.check(for_recovery=for_recovery)
                permit.token = await self.bucket.take(requester.caller, requester.start_by, for_write=for_write)
                permit.admitted = await self.breaker.admit(for_recovery=for_recovery)
            permit.admitted_at, permit.waited = self.clock.monotonic(), self.clock() - began
            _require_wanted(permit)
            yield permit
        finally:
            if permit.token and not permit.used:
                await _best_effort(self.bucket.refund(permit.token))
            if permit.admitted and not permit.used:
                await _best_effort(self.breaker.release(permit.admitted))

    async def send(
        self,
        permit: Permit,
        operation: str,
        arguments: Mapping[str, Json],
        send_by: float | None = None,
        session: str | None = None,
        own_session: OwnSession | None = None,
    ) -> Reply:
        """Send checked arguments once. A write has a `send_by` time, on the clock that all processes share."""
        permit.used = True
        local_send_by = None if send_by is None else send_by - self.clock_skew()
        deadline = Deadline(self.timeout, local_send_by, session, self._final_check(permit), own_session)
        # Cancelling the caller does not stop the backend's work, so it must not stop our accounting either.
        task = asyncio.create_task(self._call_backend(permit, operation, arguments, deadline))
        self._in_flight.add(task)
        task.add_done_callback(self._on_call_done)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            permit.cancelled = True
            raise

    async def expect_late_effect(self) -> None:
        """Share no read for a while, because a write that was answered does not show in the backend yet."""
        with suppress(StoreError):  # without the store no read is shared anyway
            await self.epochs.write_begins()

    async def close(self) -> None:
        """Stop waiting for calls whose callers have gone. Their tokens return by time, as a dead process's do."""
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)
        await _best_effort(self.bucket.leave())

    def _final_check(self, permit: Permit) -> Callable[[], Future[None]]:
        """A call may still wait after its permit: for the journal, a login, a worker or a connection."""
        loop = asyncio.get_running_loop()

        def require_valid() -> None:
            _require_wanted(permit)
            if self.clock.monotonic() > permit.expires_at:
                raise SentTooLate("The time to send had passed.")

        async def check_again() -> None:
            if permit.admitted:
                with _store_required():
                    await self.breaker.confirm(permit.admitted)
            require_valid()

        def check() -> Future[None]:
            require_valid()
            if self.clock.monotonic() < permit.admitted_at + _ADMISSION_LIFETIME:
                return _CLEARED
            return asyncio.run_coroutine_threadsafe(check_again(), loop)

        return check

    async def _call_backend(
        self, permit: Permit, operation: str, arguments: Mapping[str, Json], deadline: Deadline
    ) -> Reply:
        began, is_write = self.clock(), deadline.send_by is not None
        write_ticket, failure = None, None
        try:
            if is_write:
                with _store_required():
                    write_ticket = await self.epochs.write_begins()
            with backend_span(operation, is_write=is_write):
                reply = await self.backend.call(operation, arguments, deadline)
            reply = self.faults.check_reply(operation, reply, is_write=is_write)
        except Exception as error:
            failure = error
        call = BackendCall(operation, self._ending(failure), permit.waited, self.clock() - began)
        permit.requester.calls.append(call)
        for listener in self.listeners:
            listener.backend_call(call)
        await self._record_end(permit, failure, call.ending)
        # An empty reply, such as a 202, may only mean that the call was queued.
        may_still_land = self.faults.send_result(failure) is SendResult.UNKNOWN if failure else reply.is_empty
        if write_ticket and not may_still_land:
            await _best_effort(self.epochs.write_ended(write_ticket))
        if failure:
            raise failure
        return reply

    async def _record_end(self, permit: Permit, error: Exception | None, ending: str) -> None:
        """The breaker hears of trouble first, so that no waiting call gets this token before that has been counted."""
        assert permit.admitted
        if isinstance(error, SentTooLate | HeldBack | NotBuilt) or not isinstance(error, CallError | None):
            await _best_effort(self.breaker.release(permit.admitted))  # the bridge is the cause, not the backend
        elif error and error.retry_after:
            await _best_effort(self.breaker.pause(error.retry_after))
        elif self.faults.is_infrastructure(error):
            await _best_effort(self.breaker.record(permit.admitted, failed=True, ending=ending))
        else:
            # Either step shows the breaker whether other processes have counted failures, which a success resets.
            await _best_effort(self._return_token(permit, error) if permit.token else self.breaker.circuit())
            await _best_effort(self.breaker.record(permit.admitted, failed=False, ending=ending))
            return
        await _best_effort(self._return_token(permit, error))

    async def _return_token(self, permit: Permit, error: Exception | None) -> None:
        if permit.token and isinstance(error, TimedOut):
            await self.bucket.abandon(permit.token)
        elif permit.token:
            await self.bucket.complete(permit.token, busy=self.faults.is_busy(error))

    def _ending(self, error: Exception | None) -> str:
        """How a call ended, as the audit log and the metrics spell it."""
        if error is None:
            return "ok"
        if self.faults.is_busy(error):
            return "busy"
        return next((name for kind, name in _ENDINGS.items() if isinstance(error, kind)), "error")

    def _on_call_done(self, task: asyncio.Task[Reply]) -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and asyncio would log the error as never retrieved


def _require_wanted(permit: Permit) -> None:
    if permit.cancelled or permit.requester.has_withdrawn():
        raise Withdrawn("The request was cancelled before its call had left.", 0.0)


@contextmanager
def _store_required() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise PacingUnavailable(f"Calls cannot be paced because {error}.", 5.0) from error


async def _best_effort(update: Awaitable[object]) -> None:
    """Log a store failure instead of losing the caller's reply: tokens and probes also come back by time."""
    try:
        await update
    except StoreError as error:
        log.warning("The end of a call went unrecorded: %s", error)
