"""A toolset with typed results, a preview and prompts, on the order desk's dictionary."""

import enum
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import BaseModel, Field

from bridge import Change, Legacy, OpenChange, ToolError, Toolset
from tools.semantics import CANCEL_ORDER, DICTIONARY, GET_ORDER

toolset = Toolset("shop", DICTIONARY, instructions="A small shop.", output_schemas=True)


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


class Line(BaseModel):
    item: str = Field(description="Its code.")
    size: Size = Size.SMALL
    cost: Decimal = Field(Decimal(0), exclude=True)


class Note(TypedDict):
    text: str
    day: NotRequired[date]


@dataclass
class Order:
    order_id: int
    total: Annotated[Decimal, Field(description="With tax.")] = Decimal("1.50")
    status: Literal["open", "cancelled"] = "open"
    weight: float = 0.5
    shipped: date | None = None
    lines: list[Line] = field(default_factory=list)
    notes: tuple[Note, ...] = ()


ODD = {
    "plain": Order(1, lines=[Line(item="A")], notes=({"text": "Fragile", "day": date(2031, 1, 2)},)),
    "paged": Order(1, lines=[Line(item=f"{number:0100}") for number in range(600)]),
    "unknown code": Order(1, status="unknown (Q)"),
    "null": Order(1, total=None),
    "huge id": Order(2**60),
    "not a number": Order(1, weight=float("nan")),
    "bad rows": Order(1, notes=tuple({"text": number} for number in range(900))),
    "own warnings": {"warnings": [{"code": 7}]},
    "another shape": [1, 2],
}


async def preview(desk: Legacy, order_id: int, case: str) -> dict:
    return {"refund": (await desk.call(GET_ORDER, order_id=order_id))["total"]}


@toolset.read
async def look(desk: Legacy, order_id: int, case: str = "plain") -> Order:
    """Reads an order."""
    await desk.call(GET_ORDER, order_id=order_id)
    desk.warnings.append("A warning.")
    return ODD[case]


@toolset.write(Change(CANCEL_ORDER), preview=preview)
async def cancel(change: OpenChange, order_id: int, case: str = "plain") -> Order:
    """Cancels an order."""
    await change.send(order_id=order_id)
    return ODD[case]


@toolset.prompt
def chase(
    customer: Annotated[str, Field(description="A name.")], days: int = 30, tone: Literal["kind", "firm"] = "kind"
) -> str:
    """Chase a customer's
    late orders."""
    return f"Write a {tone} letter to {customer} about orders older than {days + 1} days."


@toolset.prompt
async def fail(how: str = "") -> str:
    """Fails."""
    raise ToolError("refused", "Not today.", "Wait.") if how == "politely" else KeyError("a secret")
