"""Jobs that a person can pick from the client's menu."""

from typing import Annotated

from pydantic import Field

from tools.desk import toolset

Customer = Annotated[str, Field(max_length=200, description="The customer's name, or part of it.")]


@toolset.prompt
def quote_order(
    customer: Customer, items: Annotated[str, Field(max_length=5000, description="Such as: ten 12mm ropes.")]
) -> str:
    """Price an order and check that it can be placed, without placing it."""
    return (
        f"Quote this for the customer {customer!r}: {items!r}. Get the ids from find_customers and find_items, and ask "
        "me if more than one fits. Then call place_order with dry_run, and show me the lines, the total and any "
        "blockers. Do not place the order until I say so."
    )


@toolset.prompt
def explain_block(customer: Customer) -> str:
    """Find out why a customer cannot order, and what would help."""
    return (
        f"Why can the customer {customer!r} not order? Get its id from find_customers, then call get_customer_credit. "
        "Tell me each reason with its figures, and whether release_hold would help. Change nothing."
    )


@toolset.prompt
def morning_review() -> str:
    """See what needs attention: new orders, credit, stuck drafts and unresolved writes."""
    return (
        "Give me a short review of the order desk, and change nothing. Use list_orders with newest_first for the last "
        "ten orders, find_customers with credit for who is blocked and who is near their limit, list_orders with the "
        "status incomplete for stuck drafts, and list_writes for any write of yours that is unresolved."
    )
