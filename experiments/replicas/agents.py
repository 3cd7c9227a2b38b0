"""An agent that reads and orders without a pause, and does what each error tells it to."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random

from bridge.errors import Json
from experiments.chaos.agent import Agent, ReceivedAnswer
from experiments.replicas.connection import Connection
from harness.mcp_process import HUNG_UP
from harness.orders import Order
from harness.replica import Replica
from harness.stand_in import StandIn

_SHARE_OF_ORDERS = 0.25
_PAUSE_S = 1.0
_TIMEOUT_S = 180.0


@dataclass
class PlannedOrder:
    """One order that an agent wants."""

    agent: Agent
    sent_to: Replica | None = None
    """The replica that has its latest `place_order`, once that has ended; until then, see `Shopper.replica_of`."""


@dataclass(frozen=True)
class Read:
    replica: Replica | None
    seconds: float
    is_right: bool


@dataclass(eq=False)
class Shopper:
    connection: Connection
    backend: StandIn
    uses_keys: bool
    random: Random
    planned_orders: list[PlannedOrder] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)

    async def work(self, stop: asyncio.Event) -> None:
        """An order that is begun is seen through, even after `stop`."""
        items = self.backend.query("SELECT I_ID, I_PRC, I_QOH FROM T_ITM WHERE I_ID NOT LIKE 'CHAOS-%'")
        while not stop.is_set():
            if self.random.random() < _SHARE_OF_ORDERS:
                await self._order()
            else:
                await self._read(*self.random.choice(items))

    def replica_of(self, planned: PlannedOrder) -> Replica | None:
        return planned.sent_to or self.connection.balancer.last

    async def _read(self, item: str, cents: int, stock: int) -> None:
        began = time.monotonic()
        answer = await self._call("find_items", {"query": item})
        if "error" in answer:
            await _pause(answer)
            return
        found = [(Decimal(row["price"]) * 100, row["stock"]) for row in answer["items"] if row["item_id"] == item]
        is_right = found == [(Decimal(cents), stock)]
        self.reads.append(Read(self.connection.balancer.last, time.monotonic() - began, is_right))

    async def _order(self) -> None:
        order = await asyncio.to_thread(Order.prepare, self.backend, self.random.randint(1, 3))
        planned = PlannedOrder(Agent(order, f"order-{len(self.planned_orders)}" if self.uses_keys else None))
        self.planned_orders.append(planned)
        give_up, answer = time.monotonic() + _TIMEOUT_S, await self._place(planned)
        while answer.get("outcome") != "applied" and time.monotonic() < give_up:
            await _pause(answer)
            if answer.get("retry") == "check_status":
                answer = await self._ask(planned, "get_write_status", {"write_id": answer["write_id"]})
            elif answer.get("retry") == "later" or answer.get("error") == HUNG_UP:
                answer = await self._place(planned)
            else:
                return

    async def _place(self, planned: PlannedOrder) -> dict[str, Json]:
        planned.sent_to = None
        answer = await self._ask(planned, "place_order", planned.agent.order.arguments(planned.agent.key))
        planned.sent_to = self.connection.balancer.last
        return answer

    async def _ask(self, planned: PlannedOrder, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        answer = await self._call(tool, arguments)
        planned.agent.told.append(ReceivedAnswer(answer, planned.agent.order.headers()))
        return answer

    async def _call(self, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        answer = await self.connection.call(tool, arguments)
        if "error" in answer:
            self.errors[answer["error"]] += 1
        return answer


async def _pause(answer: dict[str, Json]) -> None:
    await asyncio.sleep(answer.get("retry_after_s", _PAUSE_S))
