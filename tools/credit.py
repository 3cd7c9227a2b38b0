"""Whether a customer can order, which no procedure tells."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from bridge import Legacy, Record, ToolError
from tools.desk import CustomerId, toolset
from tools.reading.lists import Reader, collect
from tools.semantics import GET_CUSTOMER, LIST_ORDERS

_UNPAID = ("open", "shipped")
"""Read in this order and kept by id, an order that ships between the two lists is counted exactly once."""


@dataclass(frozen=True)
class Reason:
    code: str
    meaning: str
    """Goes on from "The customer is"."""


@dataclass(frozen=True)
class Credit:
    customer_id: int
    name: str
    status: str
    credit_limit: Decimal
    exposure: Decimal
    headroom: Decimal
    can_order: bool | None
    """None where it hangs on a code that the dictionary does not know."""
    reasons: list[Reason]
    release_would_help: bool
    advice: str

    @classmethod
    def of(cls, customer: Record, unpaid: list[Record]) -> Self:
        limit = amount(customer["credit_limit"])
        exposure = sum((amount(order["total"]) for order in unpaid), Decimal("0.00"))
        cancellable = sum((order["total"] for order in unpaid if order["status"] == "open"), Decimal("0.00"))
        reasons = _reasons(customer, limit, exposure)
        codes = {reason.code for reason in reasons}
        return cls(
            customer_id=customer["customer_id"],
            name=customer["name"],
            status=customer["status"],
            credit_limit=limit,
            exposure=exposure,
            headroom=limit - exposure,
            can_order=None if codes == {"unknown_code"} else not codes,
            reasons=reasons,
            release_would_help=bool(codes) and codes <= {"on_hold", "stale_block"},
            advice=_advice(codes, customer, limit - exposure, cancellable),
        )

    def has(self, code: str) -> bool:
        return any(reason.code == code for reason in self.reasons)

    @property
    def standing(self) -> str:
        meanings = [reason.meaning for reason in self.reasons] or ["active and within its limit"]
        return f"{self.name} ({self.customer_id}) is {' and '.join(meanings)}."


@toolset.read
async def get_customer_credit(desk: Legacy, customer_id: CustomerId) -> Credit:
    """How much more this customer can order and, if nothing, every reason why and whether release_hold would help.
    Exposure is the total of open and shipped orders; headroom is the limit less that, and negative when over."""
    customer = await desk.call(GET_CUSTOMER, customer_id=customer_id)
    return Credit.of(customer, await unpaid_orders(Reader(desk), customer_id))


async def unpaid_orders(reader: Reader, customer_id: int) -> list[Record]:
    unpaid = {
        order["order_id"]: order
        for status in _UNPAID
        for order in await reader.rows(LIST_ORDERS, customer_id=customer_id, status=status)
    }
    return list(unpaid.values())


async def unpaid_by_customer(reader: Reader) -> defaultdict[int, list[Record]] | None:
    """Everybody's unpaid orders from two lists, or None if those are too long for the reader's budget."""
    unpaid: dict[int, Record] = {}
    for status in _UNPAID:
        found = await collect(reader, reader.entries(LIST_ORDERS, status=status), limit=None)
        if found.stopped_early:
            return None
        unpaid |= {order["order_id"]: order for order in found.rows}
    by_customer = defaultdict(list)
    for order in unpaid.values():
        by_customer[order["customer_id"]].append(order)
    return by_customer


def amount(value: object) -> Decimal:
    if not isinstance(value, Decimal):
        meaning = f"The order system sent {value!r} for an amount of money, so no sum can be trusted."
        raise ToolError("bad_reply", meaning, "Tell whoever runs the order system.")
    return value


def _reasons(customer: Record, limit: Decimal, exposure: Decimal) -> list[Reason]:
    status, blocked, reasons = customer["status"], customer["credit_blocked"], []
    if status in ("on_hold", "closed"):
        reasons.append(Reason(status, status.replace("_", " ")))
    elif status != "active":
        reasons.append(Reason("unknown_code", f"in a status that is {status}"))
    if exposure > limit:
        reasons.append(Reason("over_limit", f"{exposure - limit} over its {limit} limit"))
    elif exposure == limit:
        reasons.append(Reason("at_limit", f"exactly at its {limit} limit"))
    if blocked is True and exposure <= limit:
        reasons.append(Reason("stale_block", "still flagged as blocked from when it was over its limit"))
    elif not isinstance(blocked, bool):
        reasons.append(Reason("unknown_code", f"marked with a block flag that is {blocked}"))
    return reasons


def _advice(codes: set[str], customer: Record, headroom: Decimal, cancellable: Decimal) -> str:
    if "closed" in codes:
        return "The account is closed. Only a person can reopen it; release_hold will not."
    if "unknown_code" in codes:
        return "Ask whoever runs the order system what this code means."
    if codes & {"over_limit", "at_limit"}:
        owed = f"more than {-headroom}" if headroom else "some"
        needs_release = "on_hold" in codes or customer["credit_blocked"]
        advice = f"release_hold will not be enough: {owed} of open or shipped orders must be paid or cancelled first."
        if needs_release:
            advice += " After that, call release_hold."
        if cancellable <= -headroom:
            advice += f" Cancelling frees only {cancellable}, so a person must record a payment."
        return advice
    if codes:
        return f"release_hold will let this customer order up to {headroom}."
    return f"This customer can order up to {headroom}."
