"""Finding and removing drafts that order entry left behind."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from bridge import Change, Evidence, Legacy, OpenChange, Record, ToolError
from tools.desk import OrderId, toolset
from tools.orders import customer_name, order_if_any
from tools.results import CleanedUp
from tools.semantics import DELETE_DRAFT, LIST_ORDERS

OrderIds = Annotated[list[OrderId], Field(max_length=100, description="Up to 100 to remove. Leave out to only list.")]


async def was_deleted(desk: Legacy, sent: Record) -> Evidence:
    """An id is never used again, so an order that is still there was never deleted."""
    return Evidence.NOT_APPLIED if await order_if_any(desk, sent["order_id"]) else Evidence.APPLIED


async def removed_so_far(desk: Legacy, sent: list[Record]) -> CleanedUp:
    desk.warnings.append("The clean-up was interrupted: any id that is not under `removed` was left alone.")
    return {"removed": [values["order_id"] for values in sent], "left": []}


@dataclass(frozen=True)
class CleanUp:
    would_remove: list[Record]
    would_leave: list[Record]


async def preview_cleanup(desk: Legacy, order_ids: list[int] | None = None) -> CleanUp:
    plan = CleanUp([], [])
    if not order_ids:
        desk.warnings.append("Without order_ids, the real call only lists the drafts.")
        return plan
    drafts = {order["order_id"]: order for order in await desk.rows(LIST_ORDERS, status="incomplete")}
    names: dict[int, str | None] = {}
    for order_id in dict.fromkeys(order_ids):
        order = drafts.get(order_id)
        why = await _why_leave(desk, order) if order else "There is no incomplete order with this id."
        if order and not why:
            customer_id = order["customer_id"]
            if customer_id not in names:
                names[customer_id] = await customer_name(desk, customer_id)
            plan.would_remove.append(order | {"name": names[customer_id]})
        else:
            plan.would_leave.append({"order_id": order_id, "why": why})
    return plan


@toolset.write(
    Change(DELETE_DRAFT, lookup=was_deleted, report=removed_so_far), repeatable=True, preview=preview_cleanup
)
async def cleanup_incomplete_orders(change: OpenChange, order_ids: OrderIds | None = None) -> CleanedUp:
    """List the incomplete orders (drafts that were never placed), or remove those named in `order_ids` for good.
    Call it without ids first. It leaves any draft that someone may still be working on, and says why."""
    if not order_ids:
        drafts = []
        for order in await change.rows(LIST_ORDERS, status="incomplete"):
            why = await _why_leave(change, order)
            drafts.append({**order, "removable": not why, **({"why": why} if why else {})})
        return {"incomplete_orders": drafts, "removed": []}
    change.expect(len(set(order_ids)))
    removed, left, failure = [], [], None
    for order_id in dict.fromkeys(order_ids):
        try:
            why = "It was not tried, after the failure before it." if failure else await _remove(change, order_id)
        except ToolError as error:
            why, failure = error.meaning, error
        if why:
            left.append({"order_id": order_id, "why": why})
        else:
            removed.append(order_id)
    if not removed:
        meaning = "None of these orders can be removed: `left` says why."
        failure = failure or ToolError(
            "nothing_removed", meaning, "Call without ids to see which are removable.", "after_fix"
        )
        failure.details |= {"removed": removed, "left": left}
        raise failure
    return {"removed": removed, "left": left}


async def _remove(change: OpenChange, order_id: int) -> str | None:
    """Why it was left, if it was."""
    if not (order := await order_if_any(change, order_id)):
        return "There is no such order."
    if not (why := await _why_leave(change, order)):
        await change.send(order_id=order_id)
    return why


async def _why_leave(desk: Legacy, order: Record) -> str | None:
    if order["status"] != "incomplete":
        return f"It is {order['status']}, not incomplete."
    authorship = await desk.authorship(order["reference"] or "", order["order_id"])
    if authorship == "live":
        return "The bridge is still placing this order, or will remove the draft itself."
    if authorship == "ended":
        return None
    if not isinstance(order["date"], date):
        return "Its date cannot be read, so someone may still be entering it."
    if order["date"] >= desk.today() - timedelta(days=1):
        return "It is from today or yesterday, so someone may still be entering it."
    return None
