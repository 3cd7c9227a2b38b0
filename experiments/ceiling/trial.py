"""The arms. Each asks for the same 25 items at once, and is judged by the stand-in's log."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from tempfile import TemporaryDirectory

from bridge.workbench.rehearsal.mcp_client import connect
from experiments.capability.wire import SoapFault, Wire
from harness.stand_in import Arrival, Ending, StandIn
from tools.semantics import LIST_ITEMS

CEILING = 5
READS = 25

_DRAIN_S = 1.2  # a little over the window, so that the warm-up has left both the bucket and the backend's count

Read = Callable[[str], Awaitable[bool]]
"""Look one item up, with one backend call. True if it came back."""


@dataclass(frozen=True)
class Arm:
    name: str
    reader: Callable[[StandIn], AbstractAsyncContextManager[Read]]


@dataclass(frozen=True)
class Result:
    arm: Arm
    answered: int
    seconds: float
    arrivals: list[Arrival]

    @property
    def faults(self) -> int:
        return sum(arrival.ending != Ending.OK for arrival in self.arrivals)

    @property
    def crowds(self) -> list[int]:
        """For each arrival, how many came in the second up to it, itself included."""
        times = [arrival.time for arrival in self.arrivals]
        return [sum(now - then < 1 for then in times[: place + 1]) for place, now in enumerate(times)]


class TextbookBucket:
    """Starts full, and refills steadily. So its first second holds the burst and most of a second's refill too."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst = burst
        self._per_second = per_second
        self._tokens = float(burst)
        self._counted = time.monotonic()

    async def take(self) -> None:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted) * self._per_second) - 1
        self._counted = now
        await asyncio.sleep(max(0, -self._tokens / self._per_second))


@asynccontextmanager
async def _unthrottled(stand_in: StandIn) -> AsyncIterator[Read]:
    """Raw SOAP, because even a bridge with `--rate off` would back off and retry."""
    wire, loop = Wire.read(stand_in.wsdl), asyncio.get_running_loop()

    def read(item: str) -> bool:
        try:
            return any(row["F1"] == item for row in wire.call(LIST_ITEMS.operation, {"P1": item})["R"])
        except SoapFault:
            return False

    with ThreadPoolExecutor(READS) as threads:
        yield lambda item: loop.run_in_executor(threads, read, item)


@asynccontextmanager
async def _textbook(stand_in: StandIn) -> AsyncIterator[Read]:
    bucket = TextbookBucket(burst=4, per_second=4)
    async with _unthrottled(stand_in) as send:

        async def read(item: str) -> bool:
            await bucket.take()
            return await send(item)

        yield read


@asynccontextmanager
async def _bridges(count: int, stand_in: StandIn) -> AsyncIterator[Read]:
    async with AsyncExitStack() as stack:
        state = stack.enter_context(TemporaryDirectory(dir=stand_in.db.parent))
        flags = "--wsdl", stand_in.wsdl, "--toolset", "tools", "--rate", f"{CEILING}/s", "--state", state
        agents = [await stack.enter_async_context(connect(*flags)) for _ in range(count)]
        # A bridge loads zeep on its first call, which is no part of the pacing.
        await asyncio.gather(*(agent.call("find_items", {"query": "no such item", "exact": True}) for agent in agents))
        await asyncio.sleep(_DRAIN_S)
        turns = cycle(agents)

        async def read(item: str) -> bool:
            answer = await next(turns).call("find_items", {"query": item})
            return not answer.is_error and any(row["item_id"] == item for row in answer.data["items"])

        yield read


UNTHROTTLED = Arm("Unthrottled", _unthrottled)
TEXTBOOK = Arm("Burst 4 plus 4/s", _textbook)
ONE_BRIDGE = Arm("The bridge", partial(_bridges, 1))
THREE_BRIDGES = Arm("Three bridges, one state folder", partial(_bridges, 3))

ARMS = (UNTHROTTLED, TEXTBOOK, ONE_BRIDGE, THREE_BRIDGES)


async def run(arm: Arm, stand_in: StandIn) -> Result:
    stand_in.reset()
    items = [item for (item,) in stand_in.query("SELECT I_ID FROM T_ITM ORDER BY I_ID LIMIT ?", READS)]
    async with arm.reader(stand_in) as read:
        stand_in.clear_arrivals()
        started = time.perf_counter()
        answers = await asyncio.gather(*map(read, items))
        seconds = time.perf_counter() - started
    return Result(arm, sum(answers), seconds, stand_in.wait_until_idle())
