"""The toolset to which the order desk's tools add themselves, and the arguments that they share."""

from typing import Annotated

from pydantic import Field

from bridge import Toolset
from tools.semantics import DICTIONARY

toolset = Toolset(
    "order-desk",
    DICTIONARY,
    instructions="The order desk of a wholesaler. Money is a decimal string in the house currency, and dates are ISO. "
    "Find ids with find_customers, find_items and list_orders; never guess one. Give each write an idempotency_key, "
    "and send the same one if you retry. Every error says what it means and what to do next.",
)

_LARGEST_ID = 2**53

CustomerId = Annotated[int, Field(ge=0, le=_LARGEST_ID, description="As find_customers gives it.")]
ItemId = Annotated[str, Field(min_length=1, max_length=100, description="Exactly as find_items gives it.")]
OrderId = Annotated[int, Field(ge=0, le=_LARGEST_ID, description="As list_orders or place_order gives it.")]
