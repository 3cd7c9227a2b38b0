"""Finding customers, items and orders."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from bridge import Legacy, Procedure, Record, ToolError
from tools.desk import CustomerId, OrderId, toolset
from tools.semantics import GET_CUSTOMER, GET_ORDER, LIST_CUSTOMERS, LIST_ITEMS, LIST_LINES, LIST_ORDERS, NO_ORDER

Cursor = Annotated[str, Field(max_length=200, description="The `next_cursor` of the last call, with the same filters.")]
Limit = Annotated[int, Field(ge=1, le=100, description="Rows to return, up to 100.")]
Text = Annotated[str, Field(max_length=200, description="Any part, in any case. Accents must match.")]

_LINES_AT_ONCE = 100


@toolset.read
async def find_customers(
    desk: Legacy,
    name: Text = "",
    status: Literal["active", "on_hold", "closed"] | None = None,
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Record:
    """Find customers by part of their name, by status, or both; without filters, list them all.
    Whether one can order is a question for get_customer_credit."""
    rows, more = await _page(desk, LIST_CUSTOMERS, limit, after=_number(cursor), text=name or None, status=status)
    return {"customers": rows, **more}


@toolset.read
async def find_items(desk: Legacy, query: Text = "", limit: Limit = 20, cursor: Cursor = "") -> Record:
    """Find items, with their price and stock, by part of their id or description; without a query, list them all."""
    rows, more = await _page(desk, LIST_ITEMS, limit, after=cursor or None, text=query or None)
    return {"items": rows, **more}


@toolset.read
async def list_orders(
    desk: Legacy,
    customer_id: CustomerId | None = None,
    status: Literal["incomplete", "open", "shipped", "closed", "cancelled"] | None = None,
    reference: Annotated[str, Field(max_length=20, description="The whole reference, exactly.")] = "",
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Record:
    """List orders, oldest first, by any of customer, status and reference. `incomplete` is a draft that was never
    placed, `open` can still be cancelled, `shipped` is unpaid and `closed` is paid."""
    filters = {"customer_id": customer_id, "status": status, "reference": reference or None}
    rows, more = await _page(desk, LIST_ORDERS, limit, after=_number(cursor), **filters)
    if not rows and customer_id is not None:
        await desk.call(GET_CUSTOMER, customer_id=customer_id)  # a wrong id must not pass for "no orders"
    return {"orders": rows, **more}


@toolset.read
async def get_order(desk: Legacy, order_id: OrderId, cursor: Cursor = "") -> Record:
    """One order with its lines. Past 100 lines, `next_cursor` leads to the rest."""
    after = _number(cursor)
    order = await desk.call(GET_ORDER, order_id=order_id)
    lines, more = await _page(desk, LIST_LINES, _LINES_AT_ONCE, order_id=order_id, after=after)
    for line in lines:
        is_exact = isinstance(line["unit_price"], Decimal) and isinstance(line["quantity"], int)
        line["amount"] = line["unit_price"] * line["quantity"] if is_exact else None
    return {**order, "lines": lines, **more}


async def order_if_any(desk: Legacy, order_id: int) -> Record | None:
    try:
        return await desk.call(GET_ORDER, order_id=order_id)
    except ToolError as error:
        if error.error == NO_ORDER.error:
            return None
        raise


async def _page(desk: Legacy, procedure: Procedure, limit: int, **filters: Any) -> tuple[list[Record], Record]:
    """The rows, and a `next_cursor` if there are more. Each list's key is its first field."""
    rows, more = await desk.page(procedure, limit, **filters)
    key = next(iter(procedure.gives.values())).name
    return rows[:limit], {"next_cursor": str(rows[limit - 1][key])} if more or len(rows) > limit else {}


def _number(cursor: str) -> int | None:
    if cursor and not re.fullmatch(r"-?[0-9]{1,18}", cursor):
        advice = "Pass `next_cursor` exactly as given, or leave it out to start again."
        raise ToolError("invalid_arguments", "cursor: is not one that this tool gave", advice, "after_fix")
    return int(cursor) if cursor else None
