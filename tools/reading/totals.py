"""Counting orders and adding them up."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Literal

from bridge import Record
from tools.credit import amount

Grouping = Literal["status", "customer", "month"]

_NOT_SALES = ("cancelled", "incomplete")


def totals(orders: list[Record], by: Grouping, status: str | None, with_item: bool) -> Record:
    """Cancelled orders and drafts are kept apart under `left_out`, unless they are the `status` that was asked for."""
    counted = [order for order in orders if status or order["status"] not in _NOT_SALES]
    left_out = [order for order in orders if not status and order["status"] in _NOT_SALES]
    return {
        **_sums(counted, with_item),
        "groups": _groups(counted, by, with_item),
        "left_out": _groups(left_out, "status", with_item),
    }


def _groups(orders: list[Record], by: Grouping, with_item: bool) -> list[Record]:
    """Months come in their order, and other groups largest first."""
    key = "customer_id" if by == "customer" else by
    members = defaultdict(list)
    for order in orders:
        members[_month(order) if by == "month" else order[key]].append(order)
    groups = [{key: value, **_sums(group, with_item)} for value, group in members.items()]
    return sorted(groups, key=lambda group: group["month"] if by == "month" else -group["total"])


def _month(order: Record) -> str:
    return order["date"].isoformat()[:7] if isinstance(order["date"], date) else "unknown"


def _sums(orders: list[Record], with_item: bool) -> Record:
    sums = {"count": len(orders), "total": sum((amount(order["total"]) for order in orders), Decimal("0.00"))}
    if with_item:
        sums["item_quantity"] = sum(order["item_quantity"] for order in orders)
        sums["item_amount"] = sum((order["item_amount"] for order in orders), Decimal("0.00"))
    return sums
