"""From a request to a write: replay it, hold it as a duplicate, or run it; and answer in time either way."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from bridge.errors import Json, ToolError
from bridge.guard.gate import Purpose
from bridge.request import PATIENCE, Request
from bridge.store import StoreError
from bridge.writes import answers
from bridge.writes.attempt import Attempt, Means
from bridge.writes.journal import Row, digest
from bridge.writes.lease import LEASE, LeaseLost
from bridge.writes.plans import Plan
from bridge.writes.recovery import Recovery
from bridge.writes.state import Event, Outcome, Write
from bridge.writes.tasks import Tasks

_POLL = 0.25
_A_DAY = 86_400.0
_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # upper case only, as old systems like it


@dataclass(frozen=True, slots=True)
class WriteOptions:
    idempotency_key: str | None = None
    allow_duplicate: bool = False


@dataclass(frozen=True, slots=True)
class Job:
    """A write that an agent has asked for."""

    tool: str
    arguments: dict[str, Json]
    run: Callable[[Attempt], Awaitable[dict[str, Json]]]
    identity: Json = None
    """What makes two calls the same write, if not simply their arguments."""
    repeatable: bool = False


class Runner:
    def __init__(self, means: Means, toolset: str, plans: Mapping[str, Plan], random: Random) -> None:
        self._means = means
        self._toolset = toolset
        self._plans = plans
        self._random = random
        self._tasks = Tasks()
        self._attempts: set[Attempt] = set()
        self._draining = False
        self.recovery = Recovery(means, toolset, plans, self._tasks)

    async def write(self, job: Job, options: WriteOptions, request: Request) -> dict[str, Json]:
        """The result if the write was applied; otherwise a `ToolError` with the outcome."""
        by = self._means.clock() + (_A_DAY if request.in_person else PATIENCE)
        try:
            admitted = await self._admit(job, options, request.caller, by)
        except StoreError as error:
            raise answers.no_journal_no_write(error) from error
        if isinstance(admitted, Write):
            return {**answers.answer(admitted), "replayed": True}
        return answers.answer(await self._follow(*admitted, request, by))

    async def status(self, caller: str, write_id: str | None, key: str | None) -> dict[str, Json]:
        journal = self._means.journal
        try:
            row = await journal.get(write_id) if write_id else await journal.by_key(caller, key or "")
            if row and row.write.caller == caller:
                return answers.status((await self.recovery.look(row, self._means.clock() + PATIENCE)).write)
        except StoreError as error:
            raise answers.journal_unavailable(error) from error
        raise ToolError(
            "write_not_found",
            "The journal has no such write of yours. Closed writes are kept for 7 days.",
            "Check the spelling. If it is right and recent, no write has started under it, and you may make the call.",
            "after_fix",
        )

    async def drain(self, seconds: float) -> None:
        """Let writes finish for half of the time, have the rest delete their drafts, then leave them to recovery."""
        self._draining = True
        await self._tasks.wait(seconds / 2)
        for attempt in self._attempts:
            attempt.told_to_stop = True
        await self._tasks.wait(seconds / 2)
        await self._tasks.cancel()

    async def _admit(
        self, job: Job, options: WriteOptions, caller: str, by: float
    ) -> Write | tuple[Attempt, asyncio.Task[bool]]:
        """The earlier write under the same key, or a new one, started."""
        means, looked_at = self._means, set()
        fingerprint = digest([job.tool, job.arguments if job.identity is None else job.identity])
        while True:
            now = means.clock()
            write = Write(
                id=self._new_id(now),
                caller=caller,
                toolset=self._toolset,
                tool=job.tool,
                arguments=job.arguments,
                fingerprint=fingerprint,
                key=options.idempotency_key,
                started=now,
                owner=means.process,
                due=now + LEASE,
            )
            earlier = await means.journal.precedents(write, now, repeatable=job.repeatable)
            twins = [] if options.allow_duplicate else earlier.same_arguments
            if (first := earlier.same_key) and first.write.outcome is not Outcome.NOT_APPLIED:
                same = first.write.fingerprint == fingerprint
                known = await self._await_outcome(first, by) if same else (await self.recovery.look(first, by)).write
                if known.outcome is not Outcome.NOT_APPLIED:
                    if same:
                        return known
                    raise answers.key_reused(known)
            elif twins:
                twin = twins[-1]
                if twin.write.id in looked_at or not self.recovery.is_free(twin.write):
                    raise answers.possible_duplicate(twin.write)
                looked_at.add(twin.write.id)
                await self.recovery.look(twin, by)
            elif row := await means.journal.insert(write, earlier):
                # If the request is cancelled during the insert, the row has sent nothing, and recovery closes it.
                attempt = Attempt(means, row, self._plans.get(job.tool), Purpose.ORDINARY)
                return attempt, self._tasks.start(self._run(attempt, job))

    async def _run(self, attempt: Attempt, job: Job) -> bool:
        """False if another process took the write over."""
        self._attempts.add(attempt)
        attempt.told_to_stop = self._draining
        lease = attempt.lease
        try:
            await attempt.run(job.run)
        except LeaseLost:
            return False
        except StoreError:
            if lease.write.allows(Event.STOP):
                lease.advance(Event.STOP)  # for the answer alone: recovery brings the journal to the same end
        except asyncio.CancelledError:
            with suppress(LeaseLost, StoreError):
                await lease.release(self._means.clock())
            raise
        finally:
            self._attempts.discard(attempt)
        return True

    async def _follow(self, attempt: Attempt, task: asyncio.Task[bool], request: Request, by: float) -> Write:
        """The write when it ends or at `by`. Cancelling this leaves the write running."""
        reported = 0
        while not task.done() and (left := by - self._means.clock()) > 0:
            await asyncio.wait([task], timeout=min(left, _POLL) if request.progress else left)
            if request.progress and not task.done() and attempt.calls_made > reported:
                reported = attempt.calls_made
                await request.progress(reported, attempt.calls_expected, f"{reported} calls to the backend made")
        write = attempt.lease.write
        if task.done() and not task.cancelled() and not task.result():
            with suppress(StoreError):
                if row := await self._means.journal.get(write.id):
                    return await self._await_outcome(row, by)
        return write

    async def _await_outcome(self, row: Row, by: float) -> Write:
        """Wait for as long as someone is working towards an outcome, and try once ourselves if nobody is."""
        while row.write.outcome in (Outcome.PENDING, Outcome.UNKNOWN) and self._means.clock() < by:
            if self.recovery.is_free(row.write):
                row = await self.recovery.look(row, by)
                if row.write.owner is None:
                    break
            elif row.write.owner is None:
                break
            await asyncio.sleep(_POLL)
            row = await self._means.journal.get(row.write.id) or row
        return row.write

    def _new_id(self, now: float) -> str:
        """20 characters that sort by time."""
        number = int(now * 1000) << 50 | self._random.getrandbits(50)
        return "W" + "".join(_DIGITS[number >> shift & 31] for shift in range(90, -1, -5))
