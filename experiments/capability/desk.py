"""What every operator can be asked to do, and the form of its answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol


@dataclass(frozen=True)
class Explanation:
    on_hold: bool
    over_limit: bool
    release_would_help: bool


class Operator(Protocol):
    async def place(self, customer: int, lines: Mapping[str, int]) -> bool:
        """Whether it believes that the order was placed."""

    async def explain(self, customer: int) -> Explanation: ...

    async def cancel(self, order: int) -> dict[str, int]:
        """The stock of each of the order's items afterwards. Empty if it could not cancel."""

    async def remove_stuck(self) -> None:
        """Remove the orders whose entry was abandoned, but none of today or yesterday."""

    async def headroom(self, customer: int) -> Decimal: ...
