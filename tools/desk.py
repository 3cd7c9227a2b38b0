"""The toolset to which the order desk's tools add themselves, and what they share."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import Field

from bridge import FaultCode, ToolError, Toolset
from tools.semantics import DICTIONARY

toolset = Toolset(
    "order-desk",
    DICTIONARY,
    instructions="The order desk of a wholesaler. Money is a decimal string in the house currency, and dates are ISO. "
    "Find ids with find_customers, find_items and list_orders; never guess one. Let these tools filter and add up for "
    "you: find_customers lists who is blocked or near their limit, and list_orders gives the newest orders, a range "
    "of dates, the orders of an item, or totals. A result with `stopped_early` is not the whole answer. "
    "For a quote, call place_order with dry_run: it gives prices, the total and all `blockers`, and reserves nothing. "
    "When a customer cannot order, get_customer_credit says why, and whether release_hold would help. "
    "An order cannot be edited: cancel_order, then place a new one. No tool ships an order, records a payment or "
    "changes a limit. Release a hold or cancel an order only when the user asks for it, not to get past an error.",
    output_schemas=True,
)

_LARGEST_ID = 2**53

CustomerId = Annotated[int, Field(ge=0, le=_LARGEST_ID, description="As find_customers gives it.")]
ItemId = Annotated[str, Field(min_length=1, max_length=100, description="Exactly as find_items gives it.")]
OrderId = Annotated[int, Field(ge=0, le=_LARGEST_ID, description="As list_orders or place_order gives it.")]

T = TypeVar("T")


@dataclass(frozen=True)
class Blocker:
    """In a preview: an error that the real call would meet."""

    error: str
    meaning: str
    remediation: str


def blockers(*refusals: ToolError | None) -> list[Blocker]:
    return [Blocker(refusal.error, refusal.meaning, refusal.remediation) for refusal in refusals if refusal]


async def unless_missing(missing: FaultCode, read: Awaitable[T]) -> T | None:
    """What the read gives, or None if it fails with the fault for a `missing` record."""
    try:
        return await read
    except ToolError as error:
        if error.error == missing.error:
            return None
        raise
