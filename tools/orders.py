"""Listing orders, and reading one."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, cast

from pydantic import Field

from bridge import Legacy, Record, ToolError
from tools.credit import amount
from tools.desk import CustomerId, ItemId, OrderId, toolset, unless_missing
from tools.reading.history import History
from tools.reading.lists import Cursor, Limit, Reader, collect, number_in
from tools.reading.totals import Grouping, totals
from tools.results import Orders, OrderWithLines
from tools.semantics import GET_CUSTOMER, GET_ITEM, GET_ORDER, LIST_LINES, NO_CUSTOMER, NO_ORDER

_LINES_AT_ONCE = 100


@toolset.read
async def list_orders(
    desk: Legacy,
    customer_id: CustomerId | None = None,
    status: Literal["incomplete", "open", "shipped", "closed", "cancelled"] | None = None,
    reference: Annotated[str, Field(max_length=20, description="The whole reference, exactly.")] = "",
    date_from: Annotated[date, Field(description="The first day to include.")] | None = None,
    date_to: Annotated[date, Field(description="The last day to include.")] | None = None,
    item_id: ItemId | None = None,
    newest_first: Annotated[bool, Field(description="Start with the order that was entered last.")] = False,
    totals_by: Annotated[Grouping, Field(description="Give counts and totals instead of rows.")] | None = None,
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Orders:
    """List orders, oldest or newest first, or count and total them. `incomplete` is a draft that was never placed,
    `open` can still be cancelled, `shipped` is unpaid and `closed` is paid. `item_id` adds that item's quantity and
    amount; it has to open each order, so narrow it by customer, status or dates. `totals` covers every match, with
    cancelled orders and drafts apart under `left_out`. A long search says `stopped_early`, and then gives
    `partial_totals`, to be added up over all its calls."""
    if date_from and date_to and date_from > date_to:
        raise ToolError("invalid_arguments", "date_from: is after date_to", "Swap the two dates.", "after_fix")
    reader = Reader(desk)
    if item_id:
        await reader.call(GET_ITEM, item_id=item_id)  # a wrong id must not pass for "no orders"

    async def if_wanted(order: Record) -> Record | None:
        if (date_from or date_to) and not _is_within(desk, order, date_from or date.min, date_to or date.max):
            return None
        return await _with_item(reader, order, item_id) if item_id else order

    history = History(reader, {"customer_id": customer_id, "status": status, "reference": reference or None})
    entries = history.entries(cursor, newest_first and not totals_by, date_from, date_to)
    found = await collect(reader, entries, None if totals_by else limit, if_wanted)
    if not found.rows and customer_id is not None:
        await desk.call(GET_CUSTOMER, customer_id=customer_id)  # nor must this one
    if not totals_by:
        return cast(Orders, {"orders": found.rows, **found.continuation})
    key = "partial_totals" if cursor or found.next_cursor else "totals"
    return cast(Orders, {key: totals(found.rows, totals_by, status, with_item=bool(item_id)), **found.continuation})


@toolset.read
async def get_order(desk: Legacy, order_id: OrderId, cursor: Cursor = "") -> OrderWithLines:
    """One order with its lines. Past 100 lines, `next_cursor` leads to the rest."""
    after, reader = number_in(cursor), Reader(desk)
    order = await reader.call(GET_ORDER, order_id=order_id)
    lines = await collect(reader, reader.entries(LIST_LINES, after, order_id=order_id), _LINES_AT_ONCE)
    for line in lines.rows:
        is_exact = isinstance(line["unit_price"], Decimal) and isinstance(line["quantity"], int)
        line["amount"] = line["unit_price"] * line["quantity"] if is_exact else None
    return cast(OrderWithLines, {**order, "lines": lines.rows, **lines.continuation})


async def order_if_any(desk: Legacy, order_id: int) -> Record | None:
    return await unless_missing(NO_ORDER, desk.call(GET_ORDER, order_id=order_id))


async def customer_name(desk: Legacy, customer_id: int) -> str | None:
    """Nothing stops an order from outliving its customer."""
    customer = await unless_missing(NO_CUSTOMER, desk.call(GET_CUSTOMER, customer_id=customer_id))
    return customer["name"] if customer else None


def _is_within(desk: Legacy, order: Record, first: date, last: date) -> bool:
    if not isinstance(order["date"], date):
        desk.warnings.append(f"Order {order['order_id']} is left out, because its date cannot be read.")
        return False
    return first <= order["date"] <= last


async def _with_item(reader: Reader, order: Record, item_id: str) -> Record | None:
    # A draft may have been deleted since it was listed.
    every_line = await unless_missing(NO_ORDER, reader.rows(LIST_LINES, order_id=order["order_id"]))
    lines = [line for line in every_line or [] if line["item_id"] == item_id]
    if not lines:
        return None
    return order | {
        "item_quantity": sum(line["quantity"] for line in lines),
        "item_amount": sum(amount(line["unit_price"]) * line["quantity"] for line in lines),
    }
