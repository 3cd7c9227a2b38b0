"""Decides whether a request is a new write, a repeat of an earlier one, or a likely duplicate."""

import asyncio
import enum
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from bridge.errors import Json, ToolError
from bridge.store import StoreError, abridged, digest
from bridge.writes import responses
from bridge.writes.approval.question import read_preview
from bridge.writes.context import WriteContext
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.journal import EarlierWrites, Row
from bridge.writes.lease import LEASE
from bridge.writes.recovery import Recovery
from bridge.writes.state_machine import DRAFT_MAY_REMAIN, Outcome, Phase
from bridge.writes.write import Write

log = logging.getLogger(__name__)

DUPLICATE_HOLD = 600.0
"""Seconds after an applied write for which an identical one is refused as a likely duplicate."""

_ID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # upper case only, which old systems handle best


@dataclass(frozen=True, slots=True)
class WriteOptions:
    idempotency_key: str | None = None
    allow_duplicate: bool = False
    dry_run: bool = False


class Forecast(enum.Enum):
    """What would become of a request."""

    RUN = "would_run"
    APPROVAL = "would_need_approval"
    REPLAY = "would_replay"
    DUPLICATE = "would_be_held_as_duplicate"
    KEY_REUSED = "would_be_refused"


@dataclass(frozen=True, slots=True)
class Sameness:
    """The forms in which a write's arguments are compared with those of earlier ones."""

    values: Json
    """All of them, in canonical form."""
    identity: Json
    """The part of them that makes two calls the same write, in canonical form."""
    as_spelt: Json
    """That part as rows without an identity have it."""


@dataclass(frozen=True, slots=True)
class WriteJob:
    """A write that an agent has asked for."""

    tool: str
    arguments: dict[str, Json]
    sameness: Sameness
    operations: Sequence[str]
    """Those that it is known to need."""
    run: Callable[[WriteAttempt], Awaitable[dict[str, Json]]]
    repeatable: bool = False
    still_holds: Callable[[dict[str, Json]], Awaitable[bool]] | None = None
    """Given the result of an earlier write, reads whether its effect still stands."""
    preview: Callable[[], Awaitable[dict[str, Json]]] | None = None
    """Reads what the write would do, in business terms."""
    is_operation: bool = False
    """Whether `tool` names an operation, whose request `arguments` is."""


@dataclass(frozen=True, slots=True)
class _Verdict:
    forecast: Forecast
    earlier: Row | None = None
    """The write that decides it. With `RUN` or `APPROVAL`, one that waits on an approval which covers this request."""
    refusal: ToolError | None = None
    """Why it may not be sent, though no earlier write stands in its way."""


@dataclass(frozen=True)
class Admission:
    context: WriteContext
    recovery: Recovery
    _turns: WeakValueDictionary[tuple[str, str | None], asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def admit(
        self, job: WriteJob, options: WriteOptions, caller: str, deadline: float, approve_within: float | None
    ) -> Row | Write:
        """The journal row to run, or the earlier write with the same key to replay. Raises `ToolError` to refuse."""
        rechecked: set[str] = set()
        preview: dict[str, Json] | None = None
        while True:
            write = replace(self._new_write(job, options.idempotency_key, caller, approve_within), preview=preview)
            # The preview goes in with the row, so that nobody can approve the write without having been shown it.
            lacks_preview = approve_within and job.preview and preview is None
            async with self._turn(write, options):
                earlier = await self._earlier_writes(job, write)
                verdict = await self._judge(job, options, write, earlier)
                alike = earlier.same_arguments if _holds_duplicates(job, options) else []
                unsettled = self._worth_rechecking([earlier.same_key, *alike], rechecked)
                if not (verdict.earlier or unsettled or verdict.refusal or lacks_preview):
                    if row := await self._insert(job, write, earlier):
                        return row  # if the request was cancelled meanwhile, it has sent nothing: recovery closes it
                    continue
            first = verdict.earlier
            if first and verdict.forecast in (Forecast.RUN, Forecast.APPROVAL):
                return first
            if first and verdict.forecast in (Forecast.REPLAY, Forecast.KEY_REUSED):
                if known := await self._outcome_for_key(first, write, deadline):
                    return known
            elif unsettled:
                rechecked.add(unsettled.write.id)
                await self.recovery.recheck(unsettled, deadline)
            elif first:
                if write.key:
                    await self.context.journal.record_answer(write, first.write)
                raise responses.possible_duplicate(first.write)
            elif verdict.refusal:
                raise verdict.refusal
            elif job.preview:
                preview = await read_preview(job.preview)

    async def forecast(
        self, job: WriteJob, options: WriteOptions, caller: str, approve_within: float | None
    ) -> tuple[Forecast, Write | None]:
        """What `admit` would do with the journal as it stands, and the earlier write that decides it. Only reads."""
        write = self._new_write(job, options.idempotency_key, caller, approve_within)
        verdict = await self._judge(job, options, write, await self._earlier_writes(job, write))
        if verdict.refusal:
            raise verdict.refusal
        return verdict.forecast, verdict.earlier.write if verdict.earlier else None

    async def _judge(self, job: WriteJob, options: WriteOptions, write: Write, earlier: EarlierWrites) -> _Verdict:
        """Every check on a request, in order. It changes nothing."""
        same_key = earlier.same_key
        if waiting := _awaiting_same_approval(write, earlier):
            return _Verdict(Forecast.RUN if waiting.write.approved_by else Forecast.APPROVAL, waiting)
        if same_key and same_key.write.outcome is not Outcome.NOT_APPLIED:
            return _Verdict(Forecast.REPLAY if write.is_same_as(same_key.write) else Forecast.KEY_REUSED, same_key)
        if _holds_duplicates(job, options):
            original = await self._original_of(job, write, earlier.same_arguments)
            if original:
                return _Verdict(Forecast.DUPLICATE, original)
        return _Verdict(Forecast.APPROVAL if write.is_unstarted else Forecast.RUN, refusal=self._refusal_if_closed(job))

    def _turn(self, write: Write, options: WriteOptions) -> AbstractAsyncContextManager[None]:
        """Identical writes that are all wanted swap one index entry. They take turns, since a race is quadratic."""
        if not options.allow_duplicate:
            return nullcontext()
        return self._turns.setdefault((write.caller, write.identity), asyncio.Lock())

    async def _earlier_writes(self, job: WriteJob, write: Write) -> EarlierWrites:
        return await self.context.journal.earlier_writes(write, duplicates=not job.repeatable or write.is_unstarted)

    def _worth_rechecking(self, rows: Sequence[Row | None], rechecked: set[str]) -> Row | None:
        """The first earlier write whose outcome may have changed, such as a draft that someone committed."""
        for row in filter(None, rows):
            write = row.write
            may_change = write.outcome is not Outcome.NOT_APPLIED or write.phase in DRAFT_MAY_REMAIN
            if may_change and write.id not in rechecked and self.recovery.can_take_over(write):
                return row
        return None

    async def _original_of(self, job: WriteJob, write: Write, alike: Sequence[Row]) -> Row | None:
        """The earlier write of which this one would be held as a duplicate."""
        journal = self.context.journal
        candidates = [row for row in reversed(alike) if self._blocks_duplicates(row.write)]
        answered = await journal.answered_with(write.caller, write.key, write.login) if write.key else None
        if answered and answered.write.outcome is not Outcome.NOT_APPLIED and write.is_same_as(answered.write):
            candidates.append(answered)
        for first in candidates:
            if await _still_holds(job, first.write):
                return first
        return None

    def _blocks_duplicates(self, write: Write) -> bool:
        if write.took_effect and write.ended:
            return self.context.clock.time_left(write.ended + DUPLICATE_HOLD, DUPLICATE_HOLD) > 0
        return write.outcome is not Outcome.NOT_APPLIED

    def _refusal_if_closed(self, job: WriteJob) -> ToolError | None:
        for operation in job.operations:
            if mistake := self.context.closed_writes.get(operation):
                return responses.closed_by_settings(operation, mistake, **responses.NOTHING_SENT)
        return None

    def _needless(self, job: WriteJob, alike: Sequence[Row]) -> list[Row]:
        """The earlier writes with which no later one has to be compared."""
        closed = [row.write for row in alike if row.write.closed]
        blocking = sorted(filter(self._blocks_duplicates, closed), key=lambda write: write.ended or math.inf)
        if not job.still_holds:  # then the one that ended last holds every duplicate that its equals would
            blocking = list({(write.login, write.fingerprint, write.identity): write for write in blocking}.values())
        # The latest write that took effect stays listed, so that the preview of a repeat can name it.
        latest = [row.write for row in alike if row.write.took_effect][-1:]
        kept = {write.id for write in (*blocking, *latest)}
        return [row for row in alike if row.write.closed and row.write.id not in kept]

    async def _insert(self, job: WriteJob, write: Write, earlier: EarlierWrites) -> Row | None:
        try:
            return await self.context.journal.insert(write, earlier, forget=self._needless(job, earlier.same_arguments))
        except StoreError as error:
            raise responses.refused_without_journal(error) from error

    async def _outcome_for_key(self, first: Row, write: Write, deadline: float) -> Write | None:
        """The earlier write with this key, or None if it was not applied, which frees the key."""
        same = write.is_same_as(first.write)
        if same:
            known = await self.recovery.await_outcome(first, deadline)
        else:
            known = (await self.recovery.recheck(first, deadline)).write
        if known.outcome is Outcome.NOT_APPLIED:
            return None
        if not same:
            raise responses.key_reused(known)
        return known

    def _new_write(self, job: WriteJob, key: str | None, caller: str, approve_within: float | None) -> Write:
        now = self.context.clock()
        number = int(now * 1000) << 50 | self.context.random.getrandbits(50)
        digits = "".join(_ID_DIGITS[number >> shift & 31] for shift in range(90, -1, -5))
        write = Write(
            id=f"W{digits}",  # 20 characters, and sorts by time
            caller=caller,
            toolset=self.context.toolset,
            tool=job.tool,
            arguments=job.arguments if approve_within else abridged(job.arguments),  # an approver is shown all
            fingerprint=digest([job.tool, job.sameness.as_spelt]),
            key=key,
            started=now,
            login=self.context.login,
            identity=digest([job.tool, job.sameness.identity]),
        )
        if approve_within:
            values = digest([job.tool, job.sameness.values])
            return replace(write, phase=Phase.AWAITING_APPROVAL, due=now + approve_within, values=values)
        return replace(write, owner=self.context.process_id, due=now + LEASE)


def _holds_duplicates(job: WriteJob, options: WriteOptions) -> bool:
    return not options.allow_duplicate and not job.repeatable


async def _still_holds(job: WriteJob, first: Write) -> bool:
    """True unless the toolset can show that an applied write has been undone."""
    if not job.still_holds or first.outcome is not Outcome.APPLIED:
        return True
    try:
        return await job.still_holds(first.result or {}) is not False
    except Exception as error:
        log.warning("The duplicate of write %s is held, because still_holds failed: %r", first.id, error)
        return True


def _awaiting_same_approval(write: Write, earlier: EarlierWrites) -> Row | None:
    rows = filter(None, [earlier.same_key, *earlier.same_arguments])
    return next((row for row in rows if _awaits_same_approval(write, row.write)), None)


def _awaits_same_approval(write: Write, earlier: Write) -> bool:
    """Whether `earlier` waits on an approval that covers exactly `write`."""
    if earlier.values and write.values:
        same = earlier.values == write.values
    else:
        same = (earlier.tool, earlier.arguments) == (write.tool, write.arguments)
    return same and write.key in (None, earlier.key) and earlier.is_unstarted and not earlier.is_due(write.started)
