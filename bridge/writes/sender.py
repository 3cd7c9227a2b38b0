"""The only code that sends a write: take a permit, journal the intention, send, and note what came of it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from bridge.backends.explain import explain
from bridge.backends.fault_rules import Ending
from bridge.backends.interface import Reply
from bridge.clock import Clock
from bridge.errors import Json
from bridge.guard.gate import Claim, Gate
from bridge.store import StoreError
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.state_machine import Event

SEND_WINDOW = 5.0
"""Seconds from journalling a call to the last moment at which it may leave."""


class Sender:
    def __init__(self, lease: Lease, gate: Gate, claim: Callable[[], Claim], settle: float, clock: Clock) -> None:
        self._lease = lease
        self._gate = gate
        self._claim = claim
        self._settle = settle
        self._clock = clock

    async def send(self, event: Event, operation: str, arguments: Mapping[str, Json], **facts: Any) -> Reply:
        """Raises `ToolError` with the row moved on by the failure. After a reply, that is left to the caller."""
        checked, claim = self._gate.check(operation, arguments), self._claim()

        async def once() -> Reply:
            async with self._gate.permit(claim) as call:
                send_by = await self._announce(event, operation, facts)
                try:
                    reply = await call(operation, checked, send_by)
                except Exception as error:
                    await self._failed(event, operation, error, send_by)
                    raise
            self._lease.log(Ending.APPLIED, operation)
            return reply

        try:
            return await self._gate.retrying(once, claim.by)
        except (LeaseLost, StoreError):
            raise
        except Exception as error:
            raise explain(error, self._gate.faults) from error

    async def _announce(self, event: Event, operation: str, facts: dict[str, Any]) -> float:
        lease, send_by = self._lease, self._clock() + SEND_WINDOW
        if event is not Event.DISCARD:
            facts = {**facts, "settled_at": send_by + self._settle}
        lease.advance(event, **facts)
        lease.log("sending", operation)
        try:
            await lease.save()
        except (LeaseLost, StoreError):
            lease.log(Ending.NOT_SENT, operation, "the journal did not take the entry")
            if event is not Event.DISCARD:
                lease.advance(Event.NO_EFFECT)
            raise
        return send_by

    async def _failed(self, event: Event, operation: str, error: Exception, send_by: float) -> None:
        lease, ending = self._lease, self._gate.faults.ending(error)
        lease.log(ending, operation, str(error))
        if event is Event.DISCARD:  # it decides nothing by itself: a read follows
            return
        if ending is Ending.UNKNOWN:
            failure = explain(error, self._gate.faults).to_json()
            lease.advance(Event.DOUBT, failure=failure, settled_at=min(send_by, self._clock()) + self._settle)
        else:
            lease.advance(Event.NO_EFFECT)
        with suppress(StoreError):  # the journal still says "sending", which is safe
            await lease.save()
