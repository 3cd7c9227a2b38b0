"""`writes resolve`: closes a write with the outcome that a person found in the backend."""

from bridge.clock import Clock
from bridge.errors import UsageError
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.state_machine import Event, Outcome, Write


async def resolve_manually(journal: Journal, row: Row, outcome: Outcome, person: str, note: str, clock: Clock) -> Write:
    event = Event.RULED_APPLIED if outcome is Outcome.APPLIED else Event.RULED_NOT_APPLIED
    if reason := _why_not(row.write, event, clock()):
        raise UsageError(f"write {row.write.id} {reason}")
    statement = f"{person} checked the backend and ruled it {outcome}. {note}".strip()
    lease = Lease(journal, row, person, clock)
    lease.log("resolved", detail=statement)
    lease.advance(event, note=statement, result={"warnings": [statement]} if outcome is Outcome.APPLIED else None)
    try:
        await lease.release(None)
    except LeaseLost:
        raise UsageError(f"write {row.write.id} changed just now: look at it again") from None
    return lease.write


def _why_not(write: Write, event: Event, now: float) -> str | None:
    """Why the write cannot be resolved that way now, or None if it can."""
    if write.closed:
        return f"is already closed as {write.outcome}: there is nothing to resolve"
    if write.is_unstarted:
        return "has sent nothing: to drop it, run `legacy-bridge writes deny`"
    if write.is_owned(now) or write.outcome is Outcome.PENDING:
        return "is still in hand: run `legacy-bridge writes recover`, then look again"
    if not write.allows(event):
        return "never sent its commit, so it cannot have been applied"
    if event is Event.RULED_NOT_APPLIED and write.outcome is Outcome.UNKNOWN:
        if write.done:
            return "has earlier calls that took effect: resolve it as applied"
        if now < write.settled_at:
            return f"may still land: look at the backend again in {write.settled_at - now:.0f} s"
    return None
