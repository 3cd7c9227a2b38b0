"""Runs each write in a background task, after any approval, and answers the request in time either way."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from bridge.errors import Json
from bridge.guard.gate import Purpose
from bridge.settings import ToolSettings
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall
from bridge.toolset.call_context import ApprovalQuestion, CallContext
from bridge.writes import responses
from bridge.writes.admission import Admission, Sameness, WriteJob, WriteOptions
from bridge.writes.approval.decision import decide
from bridge.writes.approval.question import MAX_DIALOG_CHARACTERS, question
from bridge.writes.approval.watcher import ApprovalWatcher
from bridge.writes.context import WriteContext
from bridge.writes.dry_run import dry_run
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.journal import Row
from bridge.writes.lease import LeaseLost
from bridge.writes.listing import list_writes
from bridge.writes.recovery import POLL_INTERVAL, Recovery
from bridge.writes.state_machine import Phase
from bridge.writes.write import Write


class _Run(NamedTuple):
    attempt: WriteAttempt
    task: asyncio.Task[bool]


class WriteRunner:
    """The entry point for writes.

    `needs_approval` names the tools whose writes wait for a person. `canonical` gives an operation's checked arguments
    in the form that all their spellings share.
    """

    def __init__(
        self,
        context: WriteContext,
        needs_approval: Collection[str],
        settings: ToolSettings,
        canonical: Callable[[str, dict[str, Json]], Json],
    ) -> None:
        self._canonical = canonical
        self.recovery = Recovery(context)
        self._admission = Admission(context, self.recovery)
        self._context = context
        self._needs_approval = needs_approval
        self._settings = settings
        self._running: dict[str, _Run] = {}
        """By write id."""
        self._approvals = ApprovalWatcher(context.journal, context.clock)
        self._draining = False

    async def write(self, job: WriteJob, options: WriteOptions, request: CallContext) -> dict[str, Json]:
        """The result of a write that was applied, or of a dry run. Raises a `ToolError` with any other outcome."""
        deadline = self._context.clock() + request.time_limit
        approve_within = self._settings.approve_within if job.tool in self._needs_approval else None
        if options.dry_run:
            return await dry_run(self._admission, job, options, request.caller, approve_within)
        try:
            row = await self._admission.admit(job, options, request.caller, deadline, approve_within)
        except StoreError as error:
            raise responses.refused_without_journal(error, unchecked=True) from error
        if isinstance(row, Write):
            return {**responses.answer(row), "replayed": True}
        if row.write.is_unstarted:
            row = await self._seek_approval(row, job, request, deadline)
            if row.write.phase is not Phase.APPROVED:
                with suppress(StoreError):  # it may have been approved and started by another process
                    return responses.answer(await self.recovery.await_outcome(row, deadline))
                return responses.answer(row.write)
        run = self._start(row, job, request.calls)
        return responses.answer(await self._wait_for(run, request, deadline))

    async def write_operation(
        self, operation: str, arguments: Mapping[str, Json], options: WriteOptions, request: CallContext
    ) -> dict[str, Json]:
        """As `write`, for a generated tool: one call of one operation."""
        checked = self._context.gate.backend.check(operation, arguments)

        async def run(attempt: WriteAttempt) -> dict[str, Json]:
            return (await attempt.calls.send_only_call(operation, checked)).to_json()

        canonical = self._canonical(operation, checked)
        job = WriteJob(operation, checked, Sameness(canonical, canonical, checked), [operation], run, is_operation=True)
        return await self.write(job, options, request)

    async def status(self, request: CallContext, write_id: str | None, key: str | None) -> dict[str, Json]:
        """The state of one of the caller's own writes. An unresolved one is first checked against the backend."""
        journal, deadline = self._context.journal, self._context.clock() + request.time_limit
        login = self._context.login
        try:
            row = await journal.get(write_id.upper()) if write_id else None
            if not row or row.write.caller != request.caller or not row.write.is_visible_to(login):
                row = await journal.by_key(request.caller, key, login) if key else None
            if row:
                return responses.status((await self.recovery.recheck(row, deadline)).write)
        except StoreError as error:
            raise responses.journal_unavailable(error) from error
        raise responses.not_found(by_key=bool(key))

    async def recent(self, request: CallContext, limit: int) -> dict[str, Json]:
        return await list_writes(self._context, request.caller, limit)

    async def drain(self, seconds: float) -> None:
        """Let writes finish for half of the time, have the rest delete their drafts, then leave them to recovery."""

        def tasks() -> list[asyncio.Task[object]]:
            return [*(run.task for run in self._running.values()), *self.recovery.running.values()]

        async def wait(timeout: float | None) -> None:
            if tasks():
                await asyncio.wait(tasks(), timeout=timeout)

        self._draining = True
        self._approvals.stop()
        for run in self._running.values():
            if run.attempt.calls.waits_for_job.is_set():  # any process can go on polling
                run.task.cancel()
        await wait(seconds / 2)
        for run in self._running.values():
            run.attempt.calls.stop_requested = True
        await wait(seconds / 2)
        for task in tasks():
            task.cancel()
        await wait(None)

    async def _seek_approval(self, row: Row, job: WriteJob, request: CallContext, deadline: float) -> Row:
        """Watch the journal for an approval, and ask the person at the client if allowed. Returns the latest row."""
        journal, clock, write = self._context.journal, self._context.clock, row.write
        self._approvals.watch(row, lambda approved: self._start(approved, job, []))
        if write.phase is Phase.APPROVED or not (request.confirm and self._settings.approve_in_client):
            return row
        with suppress(TimeoutError, StoreError):  # the write then goes on waiting for `writes approve`
            async with asyncio.timeout(deadline - clock()):
                text = await question(journal, write, MAX_DIALOG_CHARACTERS)
                approved = await request.confirm(ApprovalQuestion(write.id, text, await journal.approval_key()))
            if approved is not None:
                await decide(journal, row, approved, f"the person at the client of {write.caller}", clock)
        with suppress(StoreError):
            return await journal.get(write.id) or row
        return row

    def _start(self, row: Row, job: WriteJob, calls: list[BackendCall]) -> _Run:
        """Run the write, unless this process already does: the journal could not tell the two attempts apart."""
        write_id = row.write.id
        if write_id not in self._running:
            attempt = WriteAttempt(self._context, row, Purpose.ORDINARY, calls)
            attempt.calls.stop_requested = self._draining
            task = asyncio.create_task(self._run(attempt, job))
            self._running[write_id] = _Run(attempt, task)
            task.add_done_callback(lambda _: self._running.pop(write_id))
        return self._running[write_id]

    async def _run(self, attempt: WriteAttempt, job: WriteJob) -> bool:
        """Run the write to its end. Returns False if another process has taken it over."""
        lease = attempt.lease
        try:
            if lease.write.phase is Phase.APPROVED and not await attempt.use_approval():
                return False
            await attempt.run(job.run)
        except LeaseLost:
            return False
        except StoreError:
            if lease.write.steps is None and lease.write.allows(lease.write.closing_event):
                lease.advance(lease.write.closing_event)
            self.recovery.keep_recording(attempt)
        except asyncio.CancelledError:
            with suppress(LeaseLost, StoreError):
                await lease.release(self._context.clock())
            raise
        if not attempt.has_waiter:
            attempt.report_outcome()
        return True

    async def _wait_for(self, run: _Run, request: CallContext, deadline: float) -> Write:
        """The write when it ends or at `deadline`, with progress meanwhile.

        Cancelling this leaves the write running, unless none of its calls has left and no person has approved it.
        """
        attempt, task, clock = run.attempt, run.task, self._context.clock
        reported, attempt.has_waiter = 0, True
        long_job = asyncio.create_task(attempt.calls.waits_for_job.wait())
        try:
            while not task.done() and not long_job.done() and clock() < deadline:
                left = deadline - clock()
                timeout = min(left, POLL_INTERVAL) if request.progress else left
                await asyncio.wait([task, long_job], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if request.progress and not task.done() and attempt.calls.made > reported:
                    reported = attempt.calls.made
                    await request.progress(reported, attempt.calls.expected, f"{reported} calls to the backend made")
        except asyncio.CancelledError:
            attempt.was_cancelled = not attempt.lease.write.approved_by
            raise
        finally:
            attempt.has_waiter = False
            long_job.cancel()
        write = attempt.write
        taken_over = task.done() and not task.cancelled() and not task.result()
        if taken_over:
            with suppress(StoreError):
                if row := await self._context.journal.get(write.id):
                    return await self.recovery.await_outcome(row, deadline)
        return write
