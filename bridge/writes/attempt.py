"""One process's work on one write: the calls that its tool asks for, and closing the write afterwards."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from bridge.backends.explain import explain
from bridge.backends.interface import Reply
from bridge.errors import Json, ToolError
from bridge.guard.gate import Purpose, Requester
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, ToolCall
from bridge.toolset.call_context import TIME_LIMIT
from bridge.toolset.legacy import Legacy
from bridge.writes.approval import expiry_error
from bridge.writes.context import WriteContext
from bridge.writes.journal import Row
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.responses import INTERRUPTED, journal_unavailable
from bridge.writes.sender import Sender
from bridge.writes.settler import Settler
from bridge.writes.state_machine import Event, Outcome, Phase


class WriteAttempt:
    """Runs a write's tool, or recovers an abandoned write, while holding the lease on its row."""

    def __init__(self, context: WriteContext, row: Row, purpose: Purpose, calls: list[BackendCall]) -> None:
        self.context = context
        self.lease = Lease(context.journal, row, context.process_id, context.clock)
        self.calls_made = 0
        self.calls_expected: int | None = None
        self.stop_requested = False
        self.has_waiter = False
        """Whether a request is waiting to report the outcome."""
        self._calls = calls
        self._effect_unsaved = False
        self._purpose = purpose
        self._sender = Sender(context, self.lease, self._requester)
        legacy = Legacy(self.read, context.journal.authorship, context.clock)
        self._settler = Settler(self.lease, context.plans.get(row.write.tool), legacy, self._sender, context.clock)

    async def read(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Read for this write: never from the cache, since the reply may decide its outcome."""
        return await self.context.reads.read(operation, arguments, self._requester(), fresh=True)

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
        write, error = self.lease.write, None
        if write.failure and write.outcome is not Outcome.APPLIED:
            error = write.failure["error"]
        call = ToolCall(
            started=write.started,
            seconds=self.context.clock() - write.started,
            caller=write.caller,
            tool=write.tool,
            arguments=write.arguments,
            calls=self._calls,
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
        lease = self.lease
        with lease.renewing():
            try:
                result = await tool(self)
                if lease.write.phase is Phase.CHANGED or not self.calls_made:
                    lease.update(result=result)
                elif lease.write.phase is Phase.DRAFTING:
                    raise RuntimeError(f"{lease.write.tool} returned without committing its draft")
            except LeaseLost:
                raise
            except Exception as error:
                self._record_failure(error)
            try:
                await self._settler.conclude()
            except LeaseLost:
                if not self._effect_unsaved:
                    raise
                await lease.reclaim(Event.LATE_EFFECT, result=lease.write.result)
                await self._settler.conclude()

    async def recover(self, *, scheduled: bool) -> None:
        """Take over a row whose lease has run out. Raises `LeaseLost` or `StoreError`."""
        lease = self.lease
        before = lease.write
        if before.is_unstarted:
            lease.log("expired")
            lease.advance(Event.EXPIRE, failure=expiry_error(before).to_json())
        if lease.write.allows(Event.DOUBT) or lease.write.allows(Event.STOP):
            lease.log("taken_over", detail="the process that ran it has stopped")
            lease.update(failure=INTERRUPTED.to_json())
        if lease.write.allows(Event.DOUBT):
            lease.advance(Event.DOUBT)
        await lease.save()
        with lease.renewing():
            await self._settler.conclude(scheduled=scheduled)
        if (lease.write.outcome, lease.write.cleanup) != (before.outcome, before.cleanup):
            self.report_outcome()

    async def open(self, operation: str, arguments: Mapping[str, Json], draft_id_of: Callable[[Reply], Json]) -> Reply:
        """Send the call that creates the draft, and journal the id that `draft_id_of` finds in its reply."""
        reply = await self._send(Event.OPEN, operation, arguments)
        draft_id = draft_id_of(reply)
        if draft_id is None:
            failure = ToolError("bad_reply", f"{operation} did not give the draft's id.", "Try again later.", "later")
            self.lease.advance(Event.DOUBT, failure=failure.to_json())
            raise failure
        await self._save_effect(Event.LATE_DRAFT, draft_id=draft_id)
        return reply

    async def add(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        reply = await self._send(Event.ADD, operation, arguments)
        self.lease.advance(Event.TOOK_EFFECT)  # saved with the next call; a crash only loses the draft
        return reply

    async def commit(self, operation: str, arguments: Mapping[str, Json]) -> None:
        if await self._send_and_settle(Event.COMMIT, operation, arguments):
            await self._save_effect(Event.LATE_EFFECT)

    async def change(self, operation: str, arguments: Mapping[str, Json]) -> Reply | None:
        """Send one call of a `Change`. Returns None if the reply was lost but a lookup proved that it took effect."""
        done = [*self.lease.write.done, dict(arguments)]
        reply = await self._send_and_settle(Event.SEND, operation, arguments, sent=done[-1])
        if reply:
            await self._save_effect(Event.LATE_EFFECT, done=done)
        return reply

    async def send_only_call(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Send a write's only call. Its effect is saved later with the result, which spares one disk sync."""
        reply = await self._send(Event.SEND, operation, arguments)
        self.lease.advance(Event.TOOK_EFFECT)
        self._effect_unsaved = True
        return reply

    async def _send(self, event: Event, operation: str, arguments: Mapping[str, Json], **fields: Any) -> Reply:
        write = self.lease.write
        if not write.allows(event) and write.failure:  # the tool swallowed a failure that ended the write
            raise ToolError(**write.failure)
        if self.stop_requested and event is not Event.COMMIT:
            raise ToolError(**INTERRUPTED.to_json())
        try:
            return await self._sender.send(event, operation, arguments, **fields)
        finally:
            self.calls_made += 1
            self._purpose = Purpose.WRITE_UNDER_WAY

    async def _send_and_settle(
        self, event: Event, operation: str, arguments: Mapping[str, Json], **fields: Any
    ) -> Reply | None:
        """As `_send`, but settle any doubt at once. Returns None if the call took effect but its reply was lost."""
        before = self.lease.write
        try:
            return await self._send(event, operation, arguments, **fields)
        except ToolError:
            if not before.allows(event) or self.lease.write.phase not in (Phase.IN_DOUBT, Phase.COMMIT_IN_DOUBT):
                raise
            await self._settler.settle()
            after = self.lease.write
            if after.phase is not Phase.CHANGED or (event is Event.SEND and after.done == before.done):
                raise
            return None

    async def _save_effect(self, event_if_late: Event, **fields: Any) -> None:
        """Journal that a call took effect. That stays true even if the journal is down or the lease was lost."""
        self.lease.advance(Event.TOOK_EFFECT, **fields)
        with suppress(StoreError):
            try:
                await self.lease.save()
            except LeaseLost:
                await self.lease.reclaim(event_if_late, **fields)

    def _record_failure(self, error: Exception) -> None:
        lease = self.lease
        if isinstance(error, StoreError):
            failure = journal_unavailable(error)
        else:
            failure = explain(error, self.context.gate.faults)
        if lease.write.phase is Phase.CHANGED:
            lease.update(result=self._settler.fallback_result(failure.meaning))
        else:
            lease.update(failure=failure.to_json())
        if lease.write.allows(Event.DOUBT):  # it failed between a reply and our record of it
            lease.advance(Event.DOUBT)

    def _requester(self) -> Requester:
        return Requester(self.lease.write.caller, self.context.clock() + TIME_LIMIT, self._purpose, self._calls)
