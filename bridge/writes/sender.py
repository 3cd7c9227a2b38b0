"""The only code that sends a write: take a permit, journal the intent, send, and record how it ended."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bridge.backends.explain import explain
from bridge.backends.fault_rules import SendResult
from bridge.backends.interface import NotSent, Reply
from bridge.errors import Json
from bridge.guard.gate import Requester
from bridge.store import StoreError
from bridge.writes.context import WriteContext
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.state_machine import Event

SEND_WINDOW = 5.0
"""Seconds from journalling a call to the last moment at which it may leave."""


@dataclass(frozen=True)
class Sender:
    context: WriteContext
    lease: Lease
    requester: Callable[[], Requester]

    async def send(self, event: Event, operation: str, arguments: Mapping[str, Json], **fields: Any) -> Reply:
        """Journal `event` with `fields`, then send the call. Retries only a call that is known to have done nothing.

        A failure advances the write and raises `ToolError`. After a reply, advancing it is left to the caller.
        """
        gate = self.context.gate
        checked, requester = gate.backend.check(operation, arguments), self.requester()
        try:
            async for attempt in gate.retries(requester.start_by, retry_on=(NotSent,)):
                with attempt:
                    async with gate.permit(requester) as permit:
                        send_by = await self._journal_intent(event, operation, fields)
                        try:
                            reply = await gate.send(permit, operation, checked, send_by)
                        except Exception as error:
                            await self._journal_failure(event, operation, error, send_by)
                            raise
        except (LeaseLost, StoreError):
            raise
        except Exception as error:
            raise explain(error, gate.faults) from error
        self.lease.log(SendResult.APPLIED, operation)
        return reply

    async def _journal_intent(self, event: Event, operation: str, fields: dict[str, Any]) -> float:
        """Durably record that the call is about to be sent. Returns its send-by time."""
        lease, send_by = self.lease, self.context.clock() + SEND_WINDOW
        if event is not Event.DISCARD:
            fields = {**fields, "settled_at": send_by + self.context.settle_seconds}
        lease.advance(event, **fields)
        lease.log("sending", operation)
        try:
            await lease.save()
        except (LeaseLost, StoreError):
            lease.log(SendResult.NOT_SENT, operation, "the journal did not take the entry")
            if event is not Event.DISCARD:
                lease.advance(Event.NO_EFFECT)
            raise
        return send_by

    async def _journal_failure(self, event: Event, operation: str, error: Exception, send_by: float) -> None:
        lease, faults = self.lease, self.context.gate.faults
        result = faults.send_result(error)
        lease.log(result, operation, str(error))
        if event is Event.DISCARD:  # a failed discard decides nothing by itself: a read follows
            return
        if result is SendResult.UNKNOWN:
            settled_at = min(send_by, self.context.clock()) + self.context.settle_seconds
            lease.advance(Event.DOUBT, failure=explain(error, faults).to_json(), settled_at=settled_at)
        else:
            lease.advance(Event.NO_EFFECT)
        with suppress(StoreError):  # the journal still says "sending", which is safe
            await lease.save()
