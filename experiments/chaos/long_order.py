"""An order that outlasts the client's patience, at the backend's real ceiling."""

import time
from dataclasses import dataclass

from experiments.chaos.agent import Agent
from experiments.chaos.judge import Violation, violations
from experiments.chaos.subjects import fresh_backend
from harness.desk_bridge import Bridge
from harness.mcp_process import start
from harness.orders import Order
from harness.stand_in import Ending

LINES = 300
CEILING = 5
CLIENT_TIMEOUT = 50.0


@dataclass(frozen=True)
class LongOrder:
    first_outcome: str
    answered_s: float
    finished_s: float
    busy_faults: int
    violations: list[Violation]

    @property
    def passed(self) -> bool:
        in_time = self.first_outcome == "pending" and self.answered_s < CLIENT_TIMEOUT
        return in_time and not self.busy_faults and not self.violations


async def run_long_order() -> LongOrder:
    async with fresh_backend(CEILING) as (backend, folder):
        bridge, agent = Bridge(backend, folder), Agent(Order.prepare(backend, LINES))
        async with start(bridge.command(rate=f"{CEILING}/s")) as server:
            began = time.monotonic()
            first = await agent.place(server)
            answered = time.monotonic() - began
            await bridge.wait_until_settled(timeout=120)  # nobody asks, so it is the background that finishes it
            finished = time.monotonic() - began
            await agent.persist(server)
        busy = sum(call.ending == Ending.BUSY for call in backend.arrivals())
        return LongOrder(first["outcome"], answered, finished, busy, violations(agent))
