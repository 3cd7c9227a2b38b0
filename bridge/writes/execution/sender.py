"""The only code that sends a write: take a permit, journal the intent, send, and record how it ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bridge.backends.explain import explain
from bridge.backends.fault_rules import SendResult, matches
from bridge.backends.interface import Fault, MixedReply, OwnSession, Reply
from bridge.errors import Json, ToolError
from bridge.guard.gate import Requester
from bridge.store import StoreError
from bridge.writes.context import WriteContext
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.responses import closed_by_settings
from bridge.writes.state_machine import Basis, Event

SEND_WINDOW = 5.0
"""Seconds from journalling a call to the last moment at which it may leave."""

_UNDECIDING = (Event.DISCARD, Event.RESEND)
"""A failure of these says nothing by itself about the draft, or about the first request."""
_CLEANING = (Event.DISCARD, Event.UNDO)

ALREADY_DONE = Reply(None, is_empty=True)
"""Stands for a fault by which the backend says that the call had been carried out before."""


class UnprovenRefusal(Exception):
    """A call was refused, and the write has not been advanced, so that it can look first.

    Either only convention says that the call did nothing, or it is an undo, which may have had nothing left to do.
    """

    def __init__(self, error: ToolError, is_assumed: bool) -> None:
        super().__init__(error.meaning)
        self.error = error
        self.is_assumed = is_assumed


@dataclass
class Sender:
    context: WriteContext
    lease: Lease
    requester: Callable[[], Requester]
    required_session: str | None = None
    """The login session that every call but a discard must go in, if there is one."""
    own_session: OwnSession | None = None
    name: str | None = None
    """What the journal has as `sent_by`, once this has sent a step or an undo."""

    async def send(
        self, event: Event, operation: str, arguments: Mapping[str, Json], *, already: Sequence[str] = (), **fields: Any
    ) -> Reply:
        """Journal `event` with `fields`, then send the call. Retries only a call that is known to have done nothing.

        A failure advances the write and raises `ToolError`. After a reply or an `UnprovenRefusal`, advancing it is
        left to the caller. A fault that matches `already` gives `ALREADY_DONE`.
        """
        gate = self.context.gate
        if mistake := self.context.closed_writes.get(operation):
            raise closed_by_settings(operation, mistake)
        checked, requester = gate.backend.check(operation, arguments), self.requester()
        session = None if event is Event.DISCARD else self.required_session
        if self.own_session:
            self.own_session.has_begun = bool(self.lease.write.standing)
        if "call" in fields:
            self.name = fields["sent_by"] = self.name or f"{self.context.random.getrandbits(48):x}"
        try:
            async for attempt in gate.retries(requester.start_by, is_write=True):
                with attempt:
                    async with gate.permit(requester) as permit:
                        permit.expires_at = self.context.clock.monotonic() + SEND_WINDOW
                        send_by = await self._journal_intent(event, operation, fields)
                        try:
                            reply = await gate.send(permit, operation, checked, send_by, session, self.own_session)
                        except Exception as error:
                            if _says_already_done(error, already):
                                self.lease.log("done already", operation, str(error))
                                return ALREADY_DONE
                            await self._journal_failure(event, operation, error, send_by)
                            raise
        except (LeaseLost, StoreError, UnprovenRefusal):
            raise
        except Exception as error:
            raise explain(error, gate.faults) from error
        self.lease.log(SendResult.APPLIED, operation)
        return reply

    def basis_of(self, operation: str, reply: Reply) -> Basis:
        """What it rests on that a call with this reply took effect."""
        return Basis.REPLY if self.context.gate.faults.states_success(operation, reply) else Basis.ASSUMED

    def settle_time(self, last_moment: float) -> dict[str, float]:
        """The fields that say until when a call may still land, if it left by `last_moment`."""
        clock = self.context.clock
        return {"settled_at": last_moment + self.context.settle_seconds, "clock_offset": clock() - clock.monotonic()}

    async def _journal_intent(self, event: Event, operation: str, fields: dict[str, Any]) -> float:
        """Durably record that the call is about to be sent. Returns its send-by time."""
        lease, send_by = self.lease, self.context.clock() + SEND_WINDOW
        if event is not Event.DISCARD:
            fields = {**fields, **self.settle_time(send_by)}
        lease.advance(event, **fields)
        lease.log("sending", operation)
        try:
            await lease.save()
            if lease.was_restored and event not in _CLEANING:  # a retry may have started in the gap
                raise StoreError("it lost this write while the write was running")
        except (LeaseLost, StoreError):
            lease.log(SendResult.NOT_SENT, operation, "the journal did not take the entry")
            if event not in _UNDECIDING:
                lease.advance(Event.NO_EFFECT)
            raise
        return send_by

    async def _journal_failure(self, event: Event, operation: str, error: Exception, send_by: float) -> None:
        lease, faults, write = self.lease, self.context.gate.faults, self.lease.write
        result = faults.send_result(error)
        lease.log(result, operation, str(error))
        if write.call and isinstance(error, MixedReply):
            lease.update(call=replace(write.call, is_mixed=True))
        if event in _UNDECIDING:
            return
        if result is SendResult.REFUSED and (
            faults.is_assumed(error) or (event is Event.UNDO and not faults.is_busy(error))
        ):
            raise UnprovenRefusal(explain(error, faults), faults.is_assumed(error)) from error
        if result in (SendResult.NOT_SENT, SendResult.REFUSED):
            lease.advance(Event.NO_EFFECT)
        elif result is SendResult.PARTLY_APPLIED and event is Event.SEND:
            basis = write.weakest(Basis.ASSUMED if faults.is_assumed(error) else Basis.REPLY)
            done, failure = [*write.done, write.sent or {}], explain(error, faults).to_json()
            lease.advance(Event.TOOK_EFFECT, done=done, calls_wanted=len(done) + 1, basis=basis, failure=failure)
        else:
            settle_time = self.settle_time(min(send_by + self._skipped_since(send_by), self.context.clock()))
            cause = write.failure if event is Event.UNDO else explain(error, faults).to_json()
            lease.advance(Event.DOUBT, failure=cause, **settle_time)
        await lease.try_to_save()

    def _skipped_since(self, send_by: float) -> float:
        return self.context.clock.skipped_since(send_by - SEND_WINDOW)


def _says_already_done(error: Exception, already: Sequence[str]) -> bool:
    return isinstance(error, Fault) and not isinstance(error, MixedReply) and matches(already, error)
