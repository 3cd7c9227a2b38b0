"""Releasing a hold, with a procedure that does more than it says."""

from bridge import Change, Evidence, Legacy, OpenChange, Record, ToolError
from tools.credit import Credit, get_customer_credit
from tools.desk import CustomerId, toolset
from tools.semantics import SET_CUSTOMER_STATUS


def needs_release(credit: Credit) -> bool:
    return credit.has("on_hold") or (credit.status == "active" and credit.has("stale_block"))


async def was_released(desk: Legacy, sent: Record) -> Evidence:
    """A hold proves nothing: someone may have put it back after our call landed."""
    credit = await get_customer_credit(desk, sent["customer_id"])
    return Evidence.APPLIED if credit.status == "active" and not needs_release(credit) else Evidence.INCONCLUSIVE


async def released(desk: Legacy, sent: list[Record]) -> Credit:
    return await get_customer_credit(desk, sent[0]["customer_id"])


@toolset.write(Change(SET_CUSTOMER_STATUS, lookup=was_released, report=released), repeatable=True)
async def release_hold(change: OpenChange, customer_id: CustomerId) -> Credit:
    """Take a customer off hold, or clear a stale credit block. One that is over its limit stays blocked, so read
    `can_order` and `reasons` in the result. It never reopens a closed customer."""
    credit = await get_customer_credit(change, customer_id)
    if not needs_release(credit):
        error = {"closed": "customer_closed", "active": "not_on_hold"}.get(credit.status, "unknown_status")
        meaning = f"There is no hold to release: {credit.standing}"
        raise ToolError(error, meaning, credit.advice, can_order=credit.can_order)
    change.expect(1)
    await change.send(customer_id=customer_id, status="active")
    return await get_customer_credit(change, customer_id)
