"""A script that knows nothing but the tools' descriptions, and calls them through a real MCP client."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from bridge.workbench.rehearsal.mcp_client import Agent
from experiments.capability.desk import Explanation


@dataclass(frozen=True)
class ToolOperator:
    agent: Agent

    async def place(self, customer: int, lines: Mapping[str, int]) -> bool:
        wanted = [{"item_id": item, "quantity": quantity} for item, quantity in lines.items()]
        return not (await self.agent.call("place_order", {"customer_id": customer, "lines": wanted})).is_error

    async def explain(self, customer: int) -> Explanation:
        credit = (await self.agent.call("get_customer_credit", {"customer_id": customer})).data
        reasons = {reason["code"] for reason in credit["reasons"]}
        return Explanation("on_hold" in reasons, "over_limit" in reasons, credit["release_would_help"])

    async def cancel(self, order: int) -> dict[str, int]:
        answer = await self.agent.call("cancel_order", {"order_id": order})
        return {} if answer.is_error else {item["item_id"]: item["stock_after"] for item in answer.data["restocked"]}

    async def remove_stuck(self) -> None:
        drafts = (await self.agent.call("cleanup_incomplete_orders")).data["incomplete_orders"]
        removable = [draft["order_id"] for draft in drafts if draft["removable"]]
        await self.agent.call("cleanup_incomplete_orders", {"order_ids": removable})

    async def headroom(self, customer: int) -> Decimal:
        return Decimal((await self.agent.call("get_customer_credit", {"customer_id": customer})).data["headroom"])
