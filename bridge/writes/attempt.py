"""One process's work on one write: the steps that its tool asks for, and winding it up afterwards."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bridge.backends.explain import explain
from bridge.backends.interface import Reply
from bridge.clock import Clock
from bridge.errors import Json, ToolError
from bridge.guard.gate import Claim, Gate, Purpose
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, EventListener, ToolCall
from bridge.toolset.call_context import PATIENCE
from bridge.toolset.legacy import Authorship, Legacy, ReadAccess
from bridge.toolset.write_plans import Plan
from bridge.writes.approval import expiry
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.responses import INTERRUPTED, journal_unavailable
from bridge.writes.sender import Sender
from bridge.writes.settler import Settler
from bridge.writes.state_machine import Event, Outcome, Phase


@dataclass(frozen=True, slots=True)
class WriteContext:
    """What every write of one process works with."""

    journal: Journal
    gate: Gate
    settle: float
    process: str
    clock: Clock
    watcher: EventListener

    async def authorship(self, reference: str) -> Authorship:
        try:
            row = await self.journal.get(reference)
        except StoreError as error:
            raise journal_unavailable(error) from error
        if not row:
            return "foreign"
        return "ended" if row.write.closed or row.write.due is None else "live"


class WriteAttempt:
    def __init__(
        self, means: WriteContext, row: Row, plan: Plan | None, purpose: Purpose, calls: list[BackendCall]
    ) -> None:
        self.lease = Lease(means.journal, row, means.process, means.clock)
        self.calls_made = 0
        self.calls_expected: int | None = None
        self.told_to_stop = False
        self.attended = False
        """Whether a request is waiting to report the outcome."""
        self._calls = calls
        self._effect_unsaved = False
        self.access = ReadAccess(means.gate, means.gate.read, self._claim, means.clock, means.authorship)
        self._means = means
        self._purpose = purpose
        self._sender = Sender(self.lease, means.gate, self._claim, means.settle, means.clock)
        self._settler = Settler(self.lease, plan, Legacy(self.access), self._sender, means.clock)

    async def use_approval(self) -> bool:
        """False if another process has used it, or the journal cannot tell."""
        approved = self.lease.write
        self.lease.advance(Event.START)
        try:
            await self.lease.save()
        except (LeaseLost, StoreError):
            self.lease.write = approved
            return False
        return True

    def report(self) -> None:
        """Tell the watchers of an outcome that no answer carries."""
        write, error = self.lease.write, None
        if write.failure and write.outcome is not Outcome.APPLIED:
            error = write.failure["error"]
        self._means.watcher.tool_call(
            ToolCall(
                started=write.started,
                seconds=self._means.clock() - write.started,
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
        )

    async def run(self, tool: Callable[["WriteAttempt"], Awaitable[dict[str, Json]]]) -> None:
        """Run the tool on a row that this process has just inserted. Raises `LeaseLost` or `StoreError`."""
        lease = self.lease
        with lease.kept():
            try:
                result = await tool(self)
                if lease.write.phase is Phase.CHANGED or not self.calls_made:
                    lease.learn(result=result)
                elif lease.write.phase is Phase.DRAFTING:
                    raise RuntimeError(f"{lease.write.tool} returned without committing its draft")
            except LeaseLost:
                raise
            except Exception as error:
                self._note_failure(error)
            try:
                await self._settler.conclude()
            except LeaseLost:
                if not self._effect_unsaved:
                    raise
                await lease.reclaim(Event.LATE_EFFECT, result=lease.write.result)
                await self._settler.conclude()

    async def recover(self, *, counts: bool) -> None:
        """Take over a row whose lease has run out. Raises `LeaseLost` or `StoreError`."""
        lease = self.lease
        before = lease.write
        if before.is_unstarted:
            lease.log("expired")
            lease.advance(Event.EXPIRE, failure=expiry(before).to_json())
        if lease.write.allows(Event.DOUBT) or lease.write.allows(Event.STOP):
            lease.log("taken_over", detail="the process that ran it has stopped")
            lease.learn(failure=INTERRUPTED.to_json())
        if lease.write.allows(Event.DOUBT):
            lease.advance(Event.DOUBT)
        await lease.save()
        with lease.kept():
            await self._settler.conclude(counts=counts)
        if (lease.write.outcome, lease.write.cleanup) != (before.outcome, before.cleanup):
            self.report()

    async def open(self, operation: str, arguments: Mapping[str, Json], id_in: Callable[[Reply], Json]) -> Reply:
        reply = await self._send(Event.OPEN, operation, arguments)
        if (draft_id := id_in(reply)) is None:
            failure = ToolError("bad_reply", f"{operation} did not give the draft's id.", "Try again later.", "later")
            self.lease.advance(Event.DOUBT, failure=failure.to_json())
            raise failure
        await self._record(Event.LATE_DRAFT, draft_id=draft_id)
        return reply

    async def add(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        reply = await self._send(Event.ADD, operation, arguments)
        self.lease.advance(Event.TOOK_EFFECT)  # saved with the next call: until then, doubt only costs the draft
        return reply

    async def commit(self, operation: str, arguments: Mapping[str, Json]) -> None:
        if await self._send_and_settle(Event.COMMIT, operation, arguments):
            await self._record(Event.LATE_EFFECT)

    async def change(self, operation: str, arguments: Mapping[str, Json]) -> Reply | None:
        """None if the reply was lost but a lookup proved that the call took effect."""
        done = [*self.lease.write.done, dict(arguments)]
        if reply := await self._send_and_settle(Event.SEND, operation, arguments, sent=done[-1]):
            await self._record(Event.LATE_EFFECT, done=done)
        return reply

    async def sole_change(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """For a write that ends with this call, so that one commit can save its effect and its result together."""
        reply = await self._send(Event.SEND, operation, arguments)
        self.lease.advance(Event.TOOK_EFFECT)
        self._effect_unsaved = True
        return reply

    async def _send(self, event: Event, operation: str, arguments: Mapping[str, Json], **facts: Any) -> Reply:
        write = self.lease.write
        if not write.allows(event) and write.failure:  # the tool swallowed a failure that ended the write
            raise ToolError(**write.failure)
        if self.told_to_stop and event is not Event.COMMIT:
            raise ToolError(**INTERRUPTED.to_json())
        try:
            return await self._sender.send(event, operation, arguments, **facts)
        finally:
            self.calls_made += 1
            self._purpose = Purpose.WRITE_UNDER_WAY

    async def _send_and_settle(
        self, event: Event, operation: str, arguments: Mapping[str, Json], **facts: Any
    ) -> Reply | None:
        before = self.lease.write
        try:
            return await self._send(event, operation, arguments, **facts)
        except ToolError:
            if not before.allows(event) or self.lease.write.phase not in (Phase.IN_DOUBT, Phase.COMMIT_IN_DOUBT):
                raise
            await self._settler.settle()
            after = self.lease.write
            if after.phase is not Phase.CHANGED or (event is Event.SEND and after.done == before.done):
                raise
            return None

    async def _record(self, if_late: Event, **facts: Any) -> None:
        """A call has taken effect. That stays true even if the journal cannot take it, or has moved on."""
        self.lease.advance(Event.TOOK_EFFECT, **facts)
        with suppress(StoreError):
            try:
                await self.lease.save()
            except LeaseLost:
                await self.lease.reclaim(if_late, **facts)

    def _note_failure(self, error: Exception) -> None:
        lease = self.lease
        failure = (
            journal_unavailable(error) if isinstance(error, StoreError) else explain(error, self._means.gate.faults)
        )
        if lease.write.phase is Phase.CHANGED:
            lease.learn(result=self._settler.bare_result(failure.meaning))
        else:
            lease.learn(failure=failure.to_json())
        if lease.write.allows(Event.DOUBT):  # it failed between a reply and our record of it
            lease.advance(Event.DOUBT)

    def _claim(self) -> Claim:
        return Claim(self.lease.write.caller, self._means.clock() + PATIENCE, self._purpose, self._calls)
