"""An agent that wants one order placed, and does what each error tells it to."""

import asyncio
import time
from dataclasses import dataclass, field

from bridge.errors import Json
from harness.mcp_process import HUNG_UP, Server
from harness.orders import Header, Order

_POLL = 0.5


@dataclass(frozen=True)
class ReceivedAnswer:
    answer: dict[str, Json]
    headers: list[Header]
    """The backend's tables just after the answer."""


@dataclass(frozen=True)
class Agent:
    order: Order
    key: str | None = None
    told: list[ReceivedAnswer] = field(default_factory=list)

    async def place(self, server: Server) -> dict[str, Json]:
        return await self._call(server, "place_order", self.order.arguments(self.key))

    async def persist(self, server: Server, timeout: float = 60.0) -> None:
        """Go on from the last answer, until the order is applied or an error says that trying again is no use."""
        give_up = time.monotonic() + timeout
        answer = self.told[-1].answer if self.told else await self.place(server)
        while answer.get("outcome") != "applied" and time.monotonic() < give_up:
            if answer.get("retry") == "check_status":
                await asyncio.sleep(_POLL)
                answer = await self._call(server, "get_write_status", {"write_id": answer["write_id"]})
            elif answer.get("retry") == "later" or answer.get("error") == HUNG_UP:
                await asyncio.sleep(answer.get("retry_after_s", 0.01))
                answer = await self.place(server)
            else:
                return

    async def _call(self, server: Server, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        answer = await server.call(tool, arguments)
        self.told.append(ReceivedAnswer(answer, self.order.headers()))
        return answer
