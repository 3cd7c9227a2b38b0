"""The writing calls that a tool asks for. Each is sent, checked with the plan's own reads, and journalled."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bridge.backends.interface import Reply
from bridge.errors import Json, ToolError
from bridge.toolset.evidence import Evidence
from bridge.toolset.write_plans import Change, Draft, DraftState
from bridge.writes.context import WriteContext
from bridge.writes.execution.plan_reads import PlanReads
from bridge.writes.execution.sender import Sender, UnprovenRefusal
from bridge.writes.execution.settler import Settler
from bridge.writes.lease import Lease
from bridge.writes.responses import INTERRUPTED
from bridge.writes.state_machine import Basis, Event, Phase

T = TypeVar("T")


@dataclass
class WriteCalls:
    context: WriteContext
    lease: Lease
    sender: Sender
    reads: PlanReads
    settler: Settler
    made: int = 0
    expected: int | None = None
    """How many the tool has said that it will make."""
    last_failed: bool = False
    stop_requested: bool = False
    waits_for_job: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while the tool waits for a job that is too slow for the agent to wait for."""
    _first_session: str | None = None

    async def open(
        self, plan: Draft[Any], arguments: Mapping[str, Json], draft_id_of: Callable[[Reply], Json]
    ) -> Reply:
        """Send the call that creates the draft, and journal the id that `draft_id_of` finds in its reply."""
        try:
            reply = await self.send(Event.OPEN, plan.open.operation, arguments)
        except UnprovenRefusal as refusal:
            found = await self.look_once(lambda: self.reads.find(plan)) if plan.find else None
            if not found:
                raise await self.assume_no_effect(refusal) from None
            self.lease.advance(Event.DOUBT, failure=refusal.error.to_json())
            raise refusal.error from None
        draft_id = draft_id_of(reply)
        if draft_id is None:
            meaning = f"{plan.open.operation} did not give the draft's id."
            failure = ToolError("bad_reply", meaning, "Try again later.", "later")
            self.lease.advance(Event.DOUBT, failure=failure.to_json())
            raise failure
        self._first_session = reply.session
        if not plan.state:  # nothing could show that the draft has outlived its session
            self.sender.required_session = reply.session
        await self._save_effect(draft_id=draft_id)
        return reply

    async def add(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        reply = await self._send_unchecked(Event.ADD, operation, arguments)
        self.lease.advance(Event.TOOK_EFFECT)  # saved with the next call; a crash only loses the draft
        return reply

    async def commit(self, plan: Draft[Any], arguments: Mapping[str, Json]) -> None:
        async def is_committed() -> bool:
            return await self.reads.state(plan) is DraftState.COMMITTED

        async def send_and_check() -> None:
            try:
                reply = await self.send(Event.COMMIT, plan.commit.operation, arguments)
            except UnprovenRefusal as refusal:
                if plan.state is None or not await self.look_once(is_committed):
                    raise await self.assume_no_effect(refusal) from None
                await self._save_effect(basis=Basis.READ_BACK)
                return
            agrees = await self.reads.confirm(is_committed) if plan.state else None
            if agrees is False or (agrees is None and reply.session != self._first_session):
                raise await self.contradicted(plan.commit.operation)
            basis = Basis.READ_BACK if agrees else self.sender.basis_of(plan.commit.operation, reply)
            await self._save_effect(basis=basis)

        await self._settling_doubt(Event.COMMIT, send_and_check)

    async def change(self, plan: Change, arguments: Mapping[str, Json]) -> Reply | None:
        """Send one call of a `Change`. Returns None if it got no good reply, but a lookup proved its effect."""
        operation, done = plan.send.operation, [*self.lease.write.done, dict(arguments)]

        async def shows_effect() -> bool | None:
            evidence = await self.reads.lookup(plan)
            return None if evidence is Evidence.INCONCLUSIVE else evidence is Evidence.APPLIED

        async def send_and_check() -> Reply | None:
            wanted = None if self.expected is None else max(self.expected, len(done))
            try:
                reply = await self.send(Event.SEND, operation, arguments, sent=done[-1], calls_wanted=wanted)
            except UnprovenRefusal as refusal:
                if plan.lookup is None or not await self.look_once(shows_effect):
                    raise await self.assume_no_effect(refusal) from None
                await self._save_effect(done=done, basis=self.lease.write.weakest(Basis.READ_BACK))
                return None
            agrees = await self.reads.confirm(shows_effect) if plan.lookup else None
            if agrees is False:
                raise await self.contradicted(operation)
            basis = Basis.READ_BACK if agrees else self.sender.basis_of(operation, reply)
            await self._save_effect(done=done, basis=self.lease.write.weakest(basis))
            return reply

        self.last_failed = True
        reply = await self._settling_doubt(Event.SEND, send_and_check)
        self.last_failed = False
        return reply

    async def send_only_call(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Send a write's only call. Its effect is saved later with the result, which spares one disk sync."""
        self.last_failed = True
        reply = await self._send_unchecked(Event.SEND, operation, arguments)
        self.last_failed = False
        self.lease.advance(Event.TOOK_EFFECT, basis=self.sender.basis_of(operation, reply))
        return reply

    async def send(self, event: Event, operation: str, arguments: Mapping[str, Json], **fields: Any) -> Reply:
        write = self.lease.write
        if not write.allows(event) and write.failure:  # the tool swallowed a failure that ended the write
            raise ToolError(**write.failure)
        if self.stop_requested and event is not Event.COMMIT:
            raise ToolError(**INTERRUPTED.to_json())
        self.reads.forget()
        try:
            return await self.sender.send(event, operation, arguments, **fields)
        finally:
            self.made += 1

    async def _send_unchecked(self, event: Event, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Send a call whose refusal no read can check."""
        try:
            return await self.send(event, operation, arguments)
        except UnprovenRefusal as refusal:
            raise await self.assume_no_effect(refusal) from None

    async def _settling_doubt(self, event: Event, send: Callable[[], Awaitable[Reply | None]]) -> Reply | None:
        """Run `send`, and settle any doubt at once. Returns None if the call then turns out to have taken effect."""
        before = self.lease.write
        try:
            return await send()
        except ToolError:
            if not before.allows(event) or self.lease.write.phase not in (Phase.IN_DOUBT, Phase.COMMIT_IN_DOUBT):
                raise
            await self.settler.settle()
            after = self.lease.write
            if after.phase is not Phase.CHANGED or (event is Event.SEND and after.done == before.done):
                raise
            return None

    async def look_once(self, look: Callable[[], Awaitable[T]]) -> T | None:
        """The answer of one of the plan's reads, or None if it fails."""
        try:
            return await look()
        except Exception as error:
            self.reads.log_error(error)
            return None

    async def assume_no_effect(self, refusal: UnprovenRefusal) -> ToolError:
        """A read that shows no effect adds no proof here, since it may lag."""
        self.lease.advance(Event.NO_EFFECT, basis=Basis.ASSUMED)
        await self.lease.try_to_save()
        return refusal.error

    async def contradicted(self, operation: str) -> ToolError:
        meaning = f"The backend answered {operation} without a fault, but reading back does not show its effect."
        failure = ToolError("bad_reply", meaning, "Tell whoever runs the backend if it happens again.", "later")
        self.lease.advance(Event.CONTRADICTED, failure=failure.to_json())
        await self.context.gate.expect_late_effect()
        return failure

    async def _save_effect(self, **fields: Any) -> None:
        self.lease.advance(Event.TOOK_EFFECT, **fields)
        await self.lease.try_to_save()
