"""What an order would cost, and all that would stop it."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from bridge import Legacy, Record, ToolError
from tools.credit import Credit, amount, get_customer_credit
from tools.desk import Blocker, ItemId, blockers, unless_missing
from tools.reading.lists import Reader
from tools.semantics import GET_ITEM, NO_CREDIT, NO_CUSTOMER, NO_ITEM, NO_STOCK

_PRICING_SECONDS = 15
"""A preview for an approval must be ready in 20."""


@dataclass(frozen=True)
class Line:
    """One item of the order."""

    item_id: ItemId
    quantity: Annotated[int, Field(ge=1, le=999_999, description="Whole units, from 1 to 999999.")]


@dataclass(frozen=True)
class QuotedItem:
    item_id: str
    description: str
    quantity: int
    unit_price: Decimal
    amount: Decimal
    stock: int


@dataclass(frozen=True)
class Quote:
    customer_id: int
    name: str | None
    lines: list[QuotedItem]
    total: Decimal | None
    """None unless every item was priced."""
    headroom: Decimal | None
    """Before this order."""
    can_place: bool | None
    """None if nothing is known to stop it, but not all could be checked."""
    blockers: list[Blocker]


async def quote(desk: Legacy, customer_id: int, lines: list[Line]) -> Quote:
    reader, wanted = Reader(desk, max_seconds=_PRICING_SECONDS), quantities(lines)
    credit = await unless_missing(NO_CUSTOMER, get_customer_credit(desk, customer_id))
    priced, unknown = await _price(reader, wanted)
    is_whole = len(priced) == len(wanted)
    subtotal = sum((item.amount for item in priced), Decimal("0.00"))
    short = [vars(item) for item in priced if isinstance(item.stock, int) and item.stock < item.quantity]
    found = blockers(_credit_blocker(credit, subtotal, is_whole), *map(unknown_item, unknown), stock_refusal(short))
    is_certain = (
        is_whole and credit and credit.can_order is not None and all(isinstance(item.stock, int) for item in priced)
    )
    return Quote(
        customer_id=customer_id,
        name=credit.name if credit else None,
        lines=priced,
        total=subtotal if is_whole else None,
        headroom=credit.headroom if credit else None,
        can_place=False if found else (True if is_certain else None),
        blockers=found,
    )


def _credit_blocker(credit: Credit | None, subtotal: Decimal, is_whole: bool) -> ToolError | None:
    if not credit:
        return ToolError(NO_CUSTOMER.error, NO_CUSTOMER.meaning, NO_CUSTOMER.remediation)
    # Neither is sure to stop an order that fits: a free one fits even at the limit.
    if subtotal <= credit.headroom and all(reason.code in ("at_limit", "unknown_code") for reason in credit.reasons):
        return None
    return credit_refusal(credit, subtotal, is_whole=is_whole)


async def _price(reader: Reader, wanted: Counter[str]) -> tuple[list[QuotedItem], list[str]]:
    """The items that exist, and the ids of those that do not."""
    priced, unknown = [], []
    for checked, (item_id, quantity) in enumerate(wanted.items()):
        if reader.is_spent:
            reader.desk.warnings.append(
                f"Only the first {checked} of {len(wanted)} items were checked, so there is no total. "
                "Quote the others in another dry run."
            )
            break
        item = await unless_missing(NO_ITEM, reader.call(GET_ITEM, item_id=item_id))
        if item:
            price = amount(item["price"])
            priced.append(QuotedItem(item_id, item["description"], quantity, price, price * quantity, item["stock"]))
        else:
            unknown.append(item_id)
    return priced, unknown


def quantities(lines: list[Line]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for line in lines:
        totals[line.item_id] += line.quantity
    return totals


def unknown_item(item_id: str) -> ToolError:
    return ToolError(NO_ITEM.error, f"There is no item with the id {item_id!r}.", NO_ITEM.remediation, "after_fix")


def credit_refusal(credit: Credit, total: Decimal, *, is_whole: bool = True) -> ToolError | None:
    """Why this customer cannot order for `total`, which is a lower bound unless it `is_whole`."""
    too_large = total > credit.headroom > 0
    order = "The order" if is_whole else "The priced part"
    excess = f"{order} of {total} is {total - credit.headroom} more than the {credit.headroom} of credit left."
    smaller = f"Order at most {credit.headroom}, or have open or shipped orders paid or cancelled first."
    if credit.reasons:
        meaning = f"{credit.standing} {excess}" if too_large else credit.standing
        advice = f"{credit.advice} {smaller}" if too_large and credit.release_would_help else credit.advice
        return ToolError(NO_CREDIT.error, meaning, advice, "no" if credit.has("closed") else "after_fix")
    return ToolError("credit_limit_exceeded", excess, smaller, "after_fix") if too_large else None


def stock_refusal(short: list[Record]) -> ToolError | None:
    if not short:
        return None
    each = "; ".join("{item_id} has {stock} in stock, and {quantity} were ordered".format(**item) for item in short)
    advice = "Order no more than is in stock, and leave out an item that has none."
    return ToolError(NO_STOCK.error, f"Not enough stock: {each}.", advice, "after_fix")
