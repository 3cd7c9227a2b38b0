"""Running a write in a task that no request owns, once it may run, and answering in time either way."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from bridge.errors import Json, ToolError
from bridge.guard.gate import Purpose
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall
from bridge.toolset.call_context import CallContext, Question
from bridge.toolset.write_plans import Plan
from bridge.writes import responses
from bridge.writes.admission import Admission, WriteJob, WriteOptions
from bridge.writes.approval import decide, preview
from bridge.writes.attempt import WriteAttempt, WriteContext
from bridge.writes.background_tasks import Tasks
from bridge.writes.journal import Row
from bridge.writes.lease import LeaseLost
from bridge.writes.recovery import POLL, Recovery
from bridge.writes.state_machine import Event, Phase, Write

_APPROVAL_POLL = 1.0


@dataclass(frozen=True, slots=True)
class Approvals:
    tools: Collection[str] = ()
    """The writes that need one."""
    within: float = 0.0
    in_client: bool = False
    """Whether the person at the client may give it, or only someone with the journal."""


class WriteRunner:
    def __init__(
        self, means: WriteContext, toolset: str, plans: Mapping[str, Plan], approvals: Approvals, random: Random
    ) -> None:
        self._means = means
        self._plans = plans
        self._approvals = approvals
        self._tasks = Tasks()
        self._attempts: set[WriteAttempt] = set()
        self._vigils: dict[str, asyncio.Task[None]] = {}
        self._draining = False
        self.recovery = Recovery(means, toolset, plans, self._tasks)
        self._admission = Admission(means, toolset, self.recovery, random)

    async def write(self, job: WriteJob, options: WriteOptions, request: CallContext) -> dict[str, Json]:
        """The result if the write was applied; otherwise a `ToolError` with the outcome."""
        by = self._means.clock() + request.patience
        within = self._approvals.within if job.tool in self._approvals.tools else None
        try:
            row = await self._admission.admit(job, options, request.caller, by, within)
        except StoreError as error:
            raise responses.no_journal_no_write(error, unchecked=True) from error
        if isinstance(row, Write):
            return {**responses.answer(row), "replayed": True}
        if row.write.is_unstarted:
            row = await self._seek_approval(row, job, request, by)
            if row.write.phase is not Phase.APPROVED:
                with suppress(StoreError):  # it may have been approved and started elsewhere
                    return responses.answer(await self.recovery.await_outcome(row, by))
                return responses.answer(row.write)
        return responses.answer(await self._follow(*self._start(row, job, request.calls), request, by))

    async def status(self, request: CallContext, write_id: str | None, key: str | None) -> dict[str, Json]:
        journal = self._means.journal
        try:
            row = await journal.get(write_id) if write_id else await journal.by_key(request.caller, key or "")
            if row and row.write.caller == request.caller:
                return responses.status((await self.recovery.look(row, self._means.clock() + request.patience)).write)
        except StoreError as error:
            raise responses.journal_unavailable(error) from error
        raise ToolError(
            "write_not_found",
            "The journal has no such write of yours. Closed writes are kept for 7 days.",
            "Check the spelling. If it is right and recent, no write has started under it, and you may make the call.",
            "after_fix",
        )

    async def drain(self, seconds: float) -> None:
        """Let writes finish for half of the time, have the rest delete their drafts, then leave them to recovery."""
        self._draining = True
        for vigil in self._vigils.values():
            vigil.cancel()
        await self._tasks.wait(seconds / 2)
        for attempt in self._attempts:
            attempt.told_to_stop = True
        await self._tasks.wait(seconds / 2)
        await self._tasks.cancel()

    async def _seek_approval(self, row: Row, job: WriteJob, request: CallContext, by: float) -> Row:
        journal, write = self._means.journal, row.write
        if write.id not in self._vigils:
            self._vigils[write.id] = vigil = asyncio.create_task(self._start_once_approved(write.id, job))
            vigil.add_done_callback(lambda _: self._vigils.pop(write.id))
        if write.phase is Phase.APPROVED or not (request.confirm and self._approvals.in_client):
            return row
        with suppress(TimeoutError, StoreError):  # it then goes on waiting for the command line
            async with asyncio.timeout(by - self._means.clock()):
                approved = await request.confirm(Question(write.id, preview(write)))
            if approved is not None:
                await decide(journal, row, approved, f"the person at the client of {write.caller}", self._means.clock)
        with suppress(StoreError):
            return await journal.get(write.id) or row
        return row

    async def _start_once_approved(self, write_id: str, job: WriteJob) -> None:
        while True:
            await asyncio.sleep(_APPROVAL_POLL)
            with suppress(StoreError):
                row = await self._means.journal.get(write_id)
                if not row or not row.write.is_unstarted or row.write.is_due(self._means.clock()):
                    return
                if row.write.phase is Phase.APPROVED:
                    await asyncio.wait([self._start(row, job, [])[1]])

    def _start(self, row: Row, job: WriteJob, calls: list[BackendCall]) -> tuple[WriteAttempt, asyncio.Task[bool]]:
        attempt = WriteAttempt(self._means, row, self._plans.get(job.tool), Purpose.ORDINARY, calls)
        attempt.told_to_stop = self._draining
        return attempt, self._tasks.start(self._run(attempt, job))

    async def _run(self, attempt: WriteAttempt, job: WriteJob) -> bool:
        """False if the write is another process's to finish."""
        self._attempts.add(attempt)
        lease = attempt.lease
        try:
            if lease.write.phase is Phase.APPROVED and not await attempt.use_approval():
                return False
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
        if not attempt.attended:
            attempt.report()
        return True

    async def _follow(self, attempt: WriteAttempt, task: asyncio.Task[bool], request: CallContext, by: float) -> Write:
        """The write when it ends or at `by`. Cancelling this leaves the write running."""
        reported, attempt.attended = 0, True
        try:
            while not task.done() and (left := by - self._means.clock()) > 0:
                await asyncio.wait([task], timeout=min(left, POLL) if request.progress else left)
                if request.progress and not task.done() and attempt.calls_made > reported:
                    reported = attempt.calls_made
                    await request.progress(reported, attempt.calls_expected, f"{reported} calls to the backend made")
        finally:
            attempt.attended = False
        write = attempt.lease.write
        if task.done() and not task.cancelled() and not task.result():
            with suppress(StoreError):
                if row := await self._means.journal.get(write.id):
                    return await self.recovery.await_outcome(row, by)
        return write
