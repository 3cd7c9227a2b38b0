"""Placing an order: header, lines and finalize, as one write."""

from decimal import Decimal
from typing import Annotated, cast

from pydantic import Field

from bridge import Draft, DraftState, Legacy, OpenDraft, Record, ToolError
from tools.credit import amount, get_customer_credit
from tools.desk import CustomerId, toolset
from tools.orders import order_if_any
from tools.quotes import Line, credit_refusal, quantities, quote, stock_refusal, unknown_item
from tools.results import Order
from tools.semantics import (
    ADD_HEADER,
    ADD_LINE,
    DELETE_DRAFT,
    FINALIZE,
    GET_ITEM,
    GET_ORDER,
    LIST_LINES,
    LIST_ORDERS,
    NO_CREDIT,
    NO_ITEM,
    NO_STOCK,
)

_SHORTAGES_NAMED = 10


async def by_reference(desk: Legacy, reference: str) -> list[int]:
    return [order["order_id"] for order in await desk.rows(LIST_ORDERS, reference=reference)]


async def order_state(desk: Legacy, order_id: int) -> DraftState:
    if not (order := await order_if_any(desk, order_id)):
        return DraftState.GONE
    if order["status"] == "incomplete":
        return DraftState.DRAFT
    if order["status"] in ("open", "shipped", "closed", "cancelled"):
        return DraftState.COMMITTED
    raise ToolError("bad_reply", f"The status of order {order_id} is {order['status']}.", "Ask what this code means.")


async def placed(desk: Legacy, order_id: int) -> Order:
    return cast(Order, await desk.call(GET_ORDER, order_id=order_id))


async def is_not_cancelled(desk: Legacy, placed_order: Record) -> bool:
    order = await desk.call(GET_ORDER, order_id=placed_order["order_id"])
    return bool(order["status"] != "cancelled")


ORDER = Draft(
    open=ADD_HEADER,
    commit=FINALIZE,
    discard=DELETE_DRAFT,
    discard_is_guarded=True,
    find=by_reference,
    state=order_state,
    report=placed,
)


@toolset.write(
    ORDER,
    destructive=False,
    identity=lambda customer_id, lines: [customer_id, quantities(lines)],  # a retry may list the lines in another order
    still_holds=is_not_cancelled,
    preview=quote,
)
async def place_order(
    draft: OpenDraft[Order],
    customer_id: CustomerId,
    lines: Annotated[list[Line], Field(min_length=1, max_length=1000, description="From 1 to 1000 lines.")],
) -> Order:
    """Place an order at today's prices, and take its stock. It is placed whole or not at all: if anything fails,
    nothing is left behind and the error says why. With dry_run it is a quote: names, prices, the total, and all that
    would block it. The customer's own order number cannot be stored: the order system has one reference of 20
    characters, and the `write_id` fills it. Give the customer the `order_id` instead."""
    draft.expect(len(lines) + 2)
    order_id = await draft.open(customer_id=customer_id)
    for number, line in enumerate(lines, 1):
        try:
            added = await draft.add(ADD_LINE, order_id=order_id, item_id=line.item_id, quantity=line.quantity)
        except ToolError as refusal:
            if refusal.error == NO_ITEM.error:
                refusal.meaning = unknown_item(line.item_id).meaning
            raise
        if added["line"] != number:  # a line was not stored, or somebody else has added one
            meaning = f"The order system gave line {number} of the draft the number {added['line']}."
            raise ToolError("bad_reply", meaning, "Call again.", "later")
    try:
        return await draft.commit()
    except ToolError as refusal:
        try:
            if refusal.error == NO_CREDIT.error:
                await _explain_credit(draft, refusal, customer_id, order_id)
            elif refusal.error == NO_STOCK.error:
                await _explain_stock(draft, refusal, lines)
        except ToolError as error:  # the refusal stands, in the dictionary's general words
            refusal.meaning += f" The details could not be read: {error.meaning}"
        raise


async def _explain_credit(desk: Legacy, refusal: ToolError, customer_id: int, order_id: int) -> None:
    credit = await get_customer_credit(desk, customer_id)
    lines = await desk.rows(LIST_LINES, order_id=order_id)
    total = sum((amount(line["unit_price"]) * line["quantity"] for line in lines), Decimal("0.00"))
    refusal.details |= {"order_total": total, "credit": credit}
    if cause := credit_refusal(credit, total):
        _reword(refusal, cause)
    else:
        refusal.meaning = f"Credit was refused, but has changed since: {credit.standing}"
        refusal.remediation, refusal.retry = "Call again.", "later"


async def _explain_stock(desk: Legacy, refusal: ToolError, lines: list[Line]) -> None:
    short = []
    for item_id, quantity in quantities(lines).items():
        item = await desk.call(GET_ITEM, item_id=item_id)
        if isinstance(item["stock"], int) and item["stock"] < quantity:
            short.append({"item_id": item_id, "quantity": quantity, "stock": item["stock"]})
        if len(short) == _SHORTAGES_NAMED:
            break
    if cause := stock_refusal(short):
        _reword(refusal, cause)
        refusal.details["short"] = short


def _reword(refusal: ToolError, cause: ToolError) -> None:
    """In place, so that it keeps the backend's own words."""
    refusal.error, refusal.meaning = cause.error, cause.meaning
    refusal.remediation, refusal.retry = cause.remediation, cause.retry
