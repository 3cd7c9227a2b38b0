"""Putting a customer on hold and releasing it, with a procedure that does more than it says."""

from dataclasses import dataclass
from decimal import Decimal

from bridge import Change, Evidence, Legacy, OpenChange, Record, ToolError
from tools.credit import Credit, get_customer_credit
from tools.desk import Blocker, CustomerId, blockers, toolset
from tools.semantics import GET_CUSTOMER, SET_CUSTOMER_STATUS


@dataclass(frozen=True)
class StatusChange:
    """The preview of a hold or a release."""

    customer_id: int
    name: str
    status: str
    status_after: str
    credit_limit: Decimal
    exposure: Decimal
    can_order_after: bool | None
    blockers: list[Blocker]


async def preview_release(desk: Legacy, customer_id: int) -> StatusChange:
    credit = await get_customer_credit(desk, customer_id)
    return _status_change(credit, "active", _why_no_release(credit))


async def preview_hold(desk: Legacy, customer_id: int) -> StatusChange:
    credit = await get_customer_credit(desk, customer_id)
    return _status_change(credit, "on_hold", _why_no_hold(vars(credit)))


def _status_change(credit: Credit, status: str, refusal: ToolError | None) -> StatusChange:
    return StatusChange(
        customer_id=credit.customer_id,
        name=credit.name,
        status=credit.status,
        status_after=credit.status if refusal else status,
        credit_limit=credit.credit_limit,
        exposure=credit.exposure,
        can_order_after=credit.can_order if refusal else status == "active" and credit.headroom > 0,
        blockers=blockers(refusal),
    )


def needs_release(credit: Credit) -> bool:
    return credit.has("on_hold") or (credit.status == "active" and credit.has("stale_block"))


async def was_released(desk: Legacy, sent: Record) -> Evidence:
    """A hold proves nothing: someone may have put it back after our call landed."""
    credit = await get_customer_credit(desk, sent["customer_id"])
    return Evidence.APPLIED if credit.status == "active" and not needs_release(credit) else Evidence.INCONCLUSIVE


async def credit_now(desk: Legacy, sent: list[Record]) -> Credit:
    return await get_customer_credit(desk, sent[0]["customer_id"])


@toolset.write(
    Change(SET_CUSTOMER_STATUS, lookup=was_released, report=credit_now), repeatable=True, preview=preview_release
)
async def release_hold(change: OpenChange, customer_id: CustomerId) -> Credit:
    """Take a customer off hold, or clear a stale credit block. One that is over its limit stays blocked, so read
    `can_order` and `reasons` in the result. It never reopens a closed customer."""
    if refusal := _why_no_release(await get_customer_credit(change, customer_id)):
        raise refusal
    change.expect(1)
    await change.send(customer_id=customer_id, status="active")
    return await get_customer_credit(change, customer_id)


def _why_no_release(credit: Credit) -> ToolError | None:
    if needs_release(credit):
        return None
    error = {"closed": "customer_closed", "active": "not_on_hold"}.get(credit.status, "unknown_status")
    meaning = f"There is no hold to release: {credit.standing}"
    return ToolError(error, meaning, credit.advice, can_order=credit.can_order)


async def was_held(desk: Legacy, sent: Record) -> Evidence:
    """An active customer proves nothing: someone may have released the hold after our call landed."""
    customer = await desk.call(GET_CUSTOMER, customer_id=sent["customer_id"])
    return Evidence.APPLIED if customer["status"] == "on_hold" else Evidence.INCONCLUSIVE


@toolset.write(Change(SET_CUSTOMER_STATUS, lookup=was_held, report=credit_now), repeatable=True, preview=preview_hold)
async def hold_customer(change: OpenChange, customer_id: CustomerId) -> Credit:
    """Put an active customer on hold, so that it can place no order until release_hold. Its open orders stay as they
    are. It never touches a closed customer."""
    customer = await change.call(GET_CUSTOMER, customer_id=customer_id)
    if refusal := _why_no_hold(customer):
        raise refusal
    change.expect(1)
    await change.send(customer_id=customer_id, status="on_hold")
    credit = await get_customer_credit(change, customer_id)
    if not credit.has("on_hold"):
        change.warnings.append("The customer is not on hold now: the hold did not take, or someone has released it.")
    return credit


def _why_no_hold(customer: Record) -> ToolError | None:
    """The order system would turn a closed account into a held one, which a release would then reopen."""
    status = customer["status"]
    who = f"{customer['name']} ({customer['customer_id']})"
    if status == "active":
        return None
    if status == "on_hold":
        return ToolError("already_on_hold", f"{who} is already on hold.", "Nothing needs doing.")
    if status == "closed":
        return ToolError("customer_closed", f"{who} is closed.", "Nothing needs doing: a closed customer cannot order.")
    return ToolError(
        "unknown_status", f"The status of {who} is {status}.", "Ask whoever runs the order system what it means."
    )
