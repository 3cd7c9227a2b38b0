"""One process's work on one write: running its tool or taking it over, and closing it afterwards."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from bridge.backends.explain import explain
from bridge.backends.interface import Reply
from bridge.errors import Json, ToolError
from bridge.guard.gate import Purpose, Requester
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, ToolCall
from bridge.toolset.call_context import TIME_LIMIT
from bridge.toolset.steps_plan import Steps
from bridge.toolset.write_plans import Change
from bridge.writes.approval.decision import expiry_error
from bridge.writes.context import WriteContext
from bridge.writes.execution.plan_reads import PlanReads
from bridge.writes.execution.sender import Sender
from bridge.writes.execution.settler import Settler
from bridge.writes.execution.step_settler import StepSettler
from bridge.writes.execution.write_calls import WriteCalls
from bridge.writes.journal import Row
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.responses import INTERRUPTED, NOTHING_TO_WRITE, journal_unavailable
from bridge.writes.state_machine import Basis, Event, IllegalStep, Outcome, Phase
from bridge.writes.write import Write

_RECORDING_INTERVAL = 1.0
_NOTHING_SENT = (Phase.AWAITING_APPROVAL, Phase.APPROVED, Phase.STARTED)


class WriteAttempt:
    """Runs a write's tool, or recovers an abandoned write, while holding the lease on its row."""

    def __init__(self, context: WriteContext, row: Row, purpose: Purpose, backend_calls: list[BackendCall]) -> None:
        self.context = context
        self.lease = lease = Lease(context.journal, row, context.process_id, context.clock)
        self.has_waiter = False
        """Whether a request is waiting to report the outcome."""
        self.was_cancelled = False
        """Whether its request was cancelled. That stops only a write of which no call has left."""
        self._backend_calls = backend_calls
        self._purpose = purpose
        self._plan = context.plans.get(row.write.tool)
        self._failed_reads: list[ToolError] = []
        self._reads = PlanReads(context, lease, self._read_fresh)
        sender = Sender(context, lease, self._requester)
        has_steps = row.write.steps is not None or (isinstance(self._plan, Steps) and row.write.phase in _NOTHING_SENT)
        self.settler = (StepSettler if has_steps else Settler)(context, lease, self._plan, self._reads, sender)
        self.calls = WriteCalls(context, lease, sender, self._reads, self.settler)

    @property
    def write(self) -> Write:
        """The write as an agent may be told of it.

        For steps, that is only what the journal holds, since a process that took them over would act on that.
        """
        return self.lease.write if self.lease.write.steps is None else self.lease.journalled

    @property
    def has_sent_steps(self) -> bool:
        """Whether it has sent a step or an undo, of whose end it may be the only one to know."""
        return self.calls.sender.name is not None

    async def read(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Read for the write's tool."""
        try:
            return await self._reads.read_or_reuse(operation, arguments)
        except ToolError as error:
            self._failed_reads.append(error)
            raise

    async def use_approval(self) -> bool:
        """Start an approved write. Returns False if another process has started it, or the journal is down."""
        approved = self.lease.write
        self.lease.advance(Event.START)
        try:
            await self.lease.save()
        except (LeaseLost, StoreError):
            self.lease.write = approved
            return False
        return True

    def report_outcome(self) -> None:
        """Tell the listeners of an outcome that no answer to an agent carries."""
        write, error = self.write, None
        if write.failure and write.outcome is not Outcome.APPLIED:
            error = write.failure["error"]
        call = ToolCall(
            started=write.started,
            seconds=self.context.clock() - write.started,
            caller=write.caller,
            tool=write.tool,
            arguments=write.arguments,
            calls=self._backend_calls,
            outcome=write.outcome.value,
            error=error,
            write_id=write.id,
            approved_by=write.approved_by,
            unattended=True,
        )
        for listener in self.context.listeners:
            listener.tool_call(call)

    async def run(self, tool: Callable[["WriteAttempt"], Awaitable[dict[str, Json]]]) -> None:
        """Run the tool on a row that this process has just inserted. Raises `LeaseLost` or `StoreError`."""
        with self.lease.renewing():
            try:
                self._record_return(await tool(self))
            except Exception as error:
                self._record_failure(error)
            await self._conclude()

    async def keep_recording(self) -> None:
        """After `run` has raised `StoreError`: go on until the journal holds all that this process knows."""
        with self.lease.renewing(), suppress(LeaseLost):
            while True:
                await asyncio.sleep(_RECORDING_INTERVAL)
                with suppress(StoreError):
                    await self._conclude(save_first=True)
                    return

    async def recover(self, *, scheduled: bool) -> None:
        """Take over a row whose lease has run out. Raises `LeaseLost` or `StoreError`."""
        lease = self.lease
        before = lease.write
        if before.is_unstarted:
            lease.log("expired")
            lease.advance(Event.EXPIRE, failure=expiry_error(before).to_json())
        if lease.write.allows(Event.DOUBT) or lease.write.allows(Event.STOP):
            lease.log("taken_over", detail="the process that ran it has stopped")
            was_cut_short = before.closing_event is Event.CUT_SHORT and before.failure
            has_cause = was_cut_short or before.phase is Phase.SENDING_UNDO
            lease.update(failure=before.failure if has_cause else INTERRUPTED.to_json())
            self._guess_calls_wanted()
        if lease.write.allows(Event.DOUBT):
            lease.advance(Event.DOUBT)
        await lease.save()
        with lease.renewing():
            try:
                await self.settler.conclude(scheduled=scheduled)
            except LeaseLost:
                await self._reclaim_and_conclude_steps()
        if (lease.write.outcome, lease.write.cleanup) != (before.outcome, before.cleanup):
            self.report_outcome()

    async def give_up(self, error: Exception) -> None:
        """Leave the write to a person, because recovering it has met a bug."""
        self.lease.update(note=self._reads.log_error(error))
        with suppress(LeaseLost, StoreError):
            await self.lease.release(None)

    async def _conclude(self, *, save_first: bool = False) -> None:
        """Close the write. If another process has taken it over, tell that one what only this one can know."""
        known = self.lease.write
        try:
            if save_first and not known.closed:  # so that the backend is left alone while the journal is down
                await self.lease.save()
            await self.settler.conclude()
        except LeaseLost:
            if known.steps is not None:
                await self._reclaim_and_conclude_steps()
                return
            facts = {"failure": known.failure, "basis": known.basis, "calls_wanted": known.calls_wanted}
            if known.phase in (Phase.CHANGED, Phase.APPLIED, Phase.PARTIAL):
                await self.lease.reclaim(Event.LATE_EFFECT, done=known.done, result=known.result, **facts)
            elif known.phase in (Phase.STARTED, Phase.NOT_APPLIED):
                await self.lease.reclaim(Event.LATE_NO_EFFECT, **facts)
            elif known.phase in (Phase.DRAFTING, Phase.DISCARDING):
                await self._reclaim_draft(known.draft_id, facts)
            else:
                raise
            await self.settler.conclude()

    async def _reclaim_and_conclude_steps(self) -> None:
        """Concluding sends undos, during any of which the lease can be lost again."""
        while True:
            await self._reclaim_steps()
            with suppress(LeaseLost):
                return await self.settler.conclude()

    async def _reclaim_steps(self) -> None:
        """The journal may doubt a call of which this process knows the end. Raises `LeaseLost` if that is not so."""
        known = self.lease.write
        if known.outcome is Outcome.UNKNOWN or not self.has_sent_steps:
            raise LeaseLost
        facts = {name: getattr(known, name) for name in ("steps", "failure", "basis", "calls_wanted", "has_stray")}
        if known.phase is Phase.ACCEPTED:
            await self.lease.reclaim(Event.ACCEPT, call=known.call, **facts)
        else:
            result = None if known.phase is Phase.STRANDED else known.result
            event = Event.LATE_STEP if known.standing else Event.LATE_NO_EFFECT
            await self.lease.reclaim(event, call=None, result=result, **facts)

    async def _reclaim_draft(self, draft_id: Json, facts: dict[str, Json]) -> None:
        """The journal may be searching for the draft, or doubting a commit that is known to have done nothing."""
        try:
            await self.lease.reclaim(Event.LATE_DRAFT, draft_id=draft_id, **facts)
        except LeaseLost:
            await self.lease.reclaim(Event.LATE_NO_EFFECT, draft_id=draft_id, **facts)

    def _record_return(self, result: dict[str, Json]) -> None:
        """A tool that returns has made every call that it wanted, whichever of them failed."""
        lease, write = self.lease, self.lease.write
        if write.phase is Phase.DRAFTING:
            raise RuntimeError(f"{write.tool} returned without committing its draft")
        lease.update(calls_wanted=len(write.done) if isinstance(self._plan, Change) else None)
        if write.phase is Phase.STEPPING and not write.standing:
            lease.update(failure=write.failure or NOTHING_TO_WRITE.to_json())
        elif write.phase in (Phase.CHANGED, Phase.STEPPING) or not self.calls.made:
            lease.update(result=result)

    def _record_failure(self, error: Exception) -> None:
        lease = self.lease
        if isinstance(error, LeaseLost):
            failure = INTERRUPTED
        elif isinstance(error, StoreError):
            failure = journal_unavailable(error)
        else:
            failure = explain(error, self.context.gate.faults)
        if lease.write.allows(Event.DOUBT):  # it failed between a reply and our record of it
            lease.advance(Event.DOUBT)
        # A failed read or a bug may well have come after the last call. The tool's own error says that it gave up.
        gave_up = isinstance(error, ToolError) and error.error != "bad_reply" and error not in self._failed_reads
        if lease.write.phase is Phase.STEPPING and (
            self.calls.last_failed or gave_up or isinstance(error, IllegalStep)
        ):
            lease.update(calls_wanted=None, result=None)
        elif lease.write.phase is Phase.IN_DOUBT:
            self._guess_calls_wanted()
        elif isinstance(self._plan, Change) and (self.calls.last_failed or gave_up):
            lease.update(calls_wanted=max(lease.write.calls_wanted or 0, len(lease.write.done) + 1))
        if lease.write.phase is Phase.CHANGED and lease.write.closing_event is Event.STOP:
            lease.update(result=self.settler.result_not_read(failure.meaning))
        else:
            lease.update(failure=failure.to_json())

    def _guess_calls_wanted(self) -> None:
        """A tool that was stopped after several calls, and had not said how many it would make, may have had more."""
        write = self.lease.write
        if not isinstance(self._plan, Change) or write.calls_wanted is not None:
            return
        is_last_done = write.phase is Phase.CHANGED and [write.sent or {}] == write.done[-1:]
        begun = len(write.done) + (not is_last_done)
        if begun > 1 and write.phase is Phase.CHANGED and not is_last_done:
            self.lease.update(calls_wanted=begun)
        elif begun > 1:
            self.lease.update(calls_wanted=begun + 1, basis=Basis.ASSUMED)

    async def _read_fresh(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Never from the cache, since the reply may decide the write's outcome."""
        return await self.context.reads.read(operation, arguments, self._requester(), fresh=True)

    def _requester(self) -> Requester:
        is_under_way = self.calls.made > 0
        return Requester(
            self.lease.write.caller,
            self.context.clock() + TIME_LIMIT,
            Purpose.WRITE_UNDER_WAY if is_under_way else self._purpose,
            self._backend_calls,
            lambda: self.was_cancelled and not is_under_way,
        )
