"""Cancelling an order, and reading back that its stock returned."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import cast

from bridge import Change, Evidence, Legacy, OpenChange, Record, ToolError
from tools.desk import Blocker, OrderId, blockers, toolset
from tools.orders import customer_name
from tools.results import CancelledOrder
from tools.semantics import CANCEL_ORDER, GET_ITEM, GET_ORDER, LIST_LINES, WRONG_STATUS

_ITEMS_READ_BACK = 20

_WHY_NOT = {
    "cancelled": "Nothing needs doing: its stock went back when it was cancelled.",
    "incomplete": "It is a draft that took no stock. Remove it with cleanup_incomplete_orders.",
    "shipped": "The goods have left, so a person must arrange a return.",
    "closed": "It is delivered and paid, so a person must arrange a return.",
}


async def was_cancelled(desk: Legacy, sent: Record) -> Evidence:
    """Nothing brings a cancelled order back, so any other known status proves that the call did not land."""
    status = (await desk.call(GET_ORDER, **sent))["status"]
    if status == "cancelled":
        return Evidence.APPLIED
    return Evidence.NOT_APPLIED if status in ("open", "shipped", "closed") else Evidence.INCONCLUSIVE


async def cancelled(desk: Legacy, sent: list[Record]) -> CancelledOrder:
    order_id = sent[0]["order_id"]
    return await _read_back(desk, order_id, await _ordered(desk, order_id), before={})


@dataclass(frozen=True)
class Cancellation:
    order_id: int
    customer_id: int
    name: str | None
    status: str
    date: date
    total: Decimal
    back_to_stock: list[Record]
    blockers: list[Blocker]


async def preview_cancel(desk: Legacy, order_id: int) -> Cancellation:
    order = await desk.call(GET_ORDER, order_id=order_id)
    refusal = _why_not(order)
    ordered = Counter[str]() if refusal else await _ordered(desk, order_id)
    return Cancellation(
        order_id=order_id,
        customer_id=order["customer_id"],
        name=await customer_name(desk, order["customer_id"]),
        status=order["status"],
        date=order["date"],
        total=order["total"],
        back_to_stock=[{"item_id": item, "quantity": quantity} for item, quantity in ordered.items()],
        blockers=blockers(refusal),
    )


@toolset.write(Change(CANCEL_ORDER, lookup=was_cancelled, report=cancelled), idempotent=True, preview=preview_cancel)
async def cancel_order(change: OpenChange, order_id: OrderId) -> CancelledOrder:
    """Cancel an open order for good, and put its stock back. The result has each item's stock before and after,
    as read from the order system."""
    if refusal := _why_not(await change.call(GET_ORDER, order_id=order_id)):
        raise refusal
    ordered = await _ordered(change, order_id)
    before = await _stock(change, ordered)
    change.expect(1)
    await change.send(order_id=order_id)
    return await _read_back(change, order_id, ordered, before)


def _why_not(order: Record) -> ToolError | None:
    status = order["status"]
    if status == "open":
        return None
    meaning = f"Order {order['order_id']} is {status}, and only an open order can be cancelled."
    advice = _WHY_NOT.get(status, "Ask whoever runs the order system what this status means.")
    return ToolError(WRONG_STATUS.error, meaning, advice, status=status)


async def _ordered(desk: Legacy, order_id: int) -> Counter[str]:
    ordered: Counter[str] = Counter()
    for line in await desk.rows(LIST_LINES, order_id=order_id):
        ordered[line["item_id"]] += line["quantity"]
    return ordered


async def _stock(desk: Legacy, ordered: Counter[str]) -> dict[str, int]:
    return {item: (await desk.call(GET_ITEM, item_id=item))["stock"] for item in islice(ordered, _ITEMS_READ_BACK)}


def _rose_by(quantity: int, before: object, after: object) -> bool:
    return isinstance(before, int) and after == before + quantity


async def _read_back(desk: Legacy, order_id: int, ordered: Counter[str], before: dict[str, int]) -> CancelledOrder:
    order, after = await desk.call(GET_ORDER, order_id=order_id), await _stock(desk, ordered)
    if len(after) < len(ordered):
        desk.warnings.append(f"Stock was read back for the first {len(after)} of {len(ordered)} items only.")
    if moved := [item for item in before if not _rose_by(ordered[item], before[item], after[item])]:
        desk.warnings.append(
            f"The stock of {', '.join(moved)} did not rise by just the quantity: others may be ordering."
        )
    restocked = [
        {"item_id": item, "quantity": quantity, "stock_before": before.get(item), "stock_after": after.get(item)}
        for item, quantity in ordered.items()
    ]
    return cast(CancelledOrder, {**order, "restocked": restocked})
