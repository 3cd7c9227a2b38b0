"""What both players can be asked, and the meter on their MCP client."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Protocol

from mcp.types import TextContent

from bridge.workbench.rehearsal.mcp_client import Agent


class ToolFailed(Exception):
    """Its text is the tool's error."""


@dataclass
class Meter:
    """Calls tools, and counts what a model would have to write and read."""

    agent: Agent
    calls: int = 0
    characters: int = 0

    async def call(self, tool: str, /, **arguments: object) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        result = await self.agent.client.call_tool(tool, given)
        text = "".join(part.text for part in result.content if isinstance(part, TextContent))
        self.calls += 1
        self.characters += len(json.dumps(given, ensure_ascii=False)) + len(text)
        if result.is_error:
            raise ToolFailed(text)
        return dict(json.loads(text))


class Player(Protocol):
    async def customer(self, words: str) -> int:
        """The id of the customer that a person calls so."""

    async def item(self, words: str) -> tuple[str, Decimal, int]:
        """Its id, price and stock."""

    async def headroom(self, customer: int) -> Decimal: ...

    async def near_limit(self) -> dict[int, Decimal]:
        """The headroom of each customer who owes 80% of its limit or more."""

    async def blocked(self) -> dict[int, Decimal]:
        """The headroom of each customer who cannot order."""

    async def newest(self, count: int, customer: int | None = None) -> list[int]: ...

    async def since(self, day: date) -> list[int]:
        """The orders of that day and later."""

    async def by_reference(self, reference: str) -> int: ...

    async def lines(self, order: int) -> dict[str, int]: ...

    async def sales(self, first: date, last: date) -> tuple[int, Decimal]:
        """The count and total of the orders that were placed and not cancelled."""

    async def best_customers(self, count: int, first: date) -> list[tuple[int, Decimal]]: ...

    async def total_shipped(self) -> Decimal: ...

    async def open_orders_of(self, item: str) -> dict[int, int]:
        """The item's quantity in each."""

    async def units_bought(self, customer: int, item: str) -> int: ...

    async def quote(self, customer: int, lines: Mapping[str, int]) -> tuple[Decimal, set[str]]:
        """The total, and which of "credit" and "stock" would stop the order."""

    async def place(self, customer: int, lines: Mapping[str, int]) -> int: ...

    async def cancel(self, order: int) -> None: ...

    async def hold(self, customer: int) -> str:
        """The customer's status afterwards."""

    async def release(self, customer: int) -> bool:
        """Whether the customer can order afterwards."""

    async def just_written(self) -> tuple[int, Decimal]:
        """The id and total of the order that its last write placed."""
