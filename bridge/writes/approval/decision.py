"""Records that a waiting write was approved, was denied or has expired."""

from bridge.clock import Clock
from bridge.errors import ToolError
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.state_machine import Event, Phase
from bridge.writes.write import Write


async def decide(journal: Journal, row: Row, approved: bool, person: str, clock: Clock) -> Write | None:
    """Record an approval or denial. Returns None if the write no longer waits for it.

    An approval lasts until the request would have expired.
    """
    write, event = row.write, Event.APPROVE if approved else Event.DENY
    if not write.allows(event) or write.is_due(clock()):
        return None
    lease = Lease(journal, row, person, clock)
    lease.log("approved" if approved else "denied", detail=f"by {person}")
    if approved:
        lease.advance(event, approved_by=person)
    else:
        refusal = ToolError("approval_denied", f"{person} denied this write.", "Do not try again unless asked to.")
        lease.advance(event, failure=refusal.to_json())
    try:
        await lease.release(write.due)
    except LeaseLost:
        newer = await journal.get(write.id)
        return await decide(journal, newer, approved, person, clock) if newer else None
    return lease.write


def expiry_error(write: Write) -> ToolError:
    what = "The approval was not used" if write.phase is Phase.APPROVED else "Nobody approved this write"
    return ToolError("approval_expired", f"{what} in time.", "If it is still wanted, call again to ask anew.", "later")
