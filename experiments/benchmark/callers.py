"""One way to make a timed call, through an MCP server or through bare zeep. A wrong answer never counts as a time."""

import asyncio
import json
import re
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import mcp
from mcp.types import TextContent

from experiments.benchmark.contract import order_number
from experiments.benchmark.subjects import Setup, Subject
from harness.mcp_process import start


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Caller:
    pid: int
    exchange: Callable[[str, dict[str, int]], Awaitable[tuple[float, str]]]
    """The seconds that a call took, and the text of its answer."""
    client: mcp.Client | None = None

    async def timed(self, operation: str, arguments: dict[str, int], expected: str) -> float:
        seconds, text = await self.exchange(operation, arguments)
        if expected not in text:
            raise WrongAnswer(f"the answer lacks {expected}: {text[:300]}")
        return seconds

    async def get_order(self, identity: int, delay_ms: int = 0) -> float:
        return await self.timed("GetOrder", {"Id": identity, "DelayMs": delay_ms}, order_number(identity))

    async def list_orders(self, count: int) -> float:
        return await self.timed("ListOrders", {"Count": count}, order_number(0))


@asynccontextmanager
async def through_mcp(subject: Subject, setup: Setup) -> AsyncIterator[Caller]:
    command = subject.command(setup)
    with (setup.folder / "stderr").open("ab") as errors:
        async with start(command, errors=errors, validating=False) as server:
            names = [tool.name for tool in (await server.client.list_tools()).tools]
            tools = {_bare(name): name for name in names}

            async def exchange(operation: str, arguments: dict[str, int]) -> tuple[float, str]:
                began = time.perf_counter()
                result = await server.client.call_tool(tools.get(_bare(operation), operation), arguments)
                seconds = time.perf_counter() - began
                return seconds, "".join(part.text[:2000] for part in result.content if isinstance(part, TextContent))

            yield Caller(server.process.pid, exchange, server.client)


@asynccontextmanager
async def through_zeep(wsdl: Path) -> AsyncIterator[Caller]:
    program, pipe = Path(__file__).with_name("bare_zeep.py"), asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", program, wsdl, stdin=pipe, stdout=pipe)

    async def exchange(operation: str, arguments: dict[str, int]) -> tuple[float, str]:
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps([operation, arguments]).encode() + b"\n")
        seconds, text = json.loads(await process.stdout.readline())
        return seconds, text

    try:
        yield Caller(process.pid, exchange)
    finally:
        await process.communicate(b"")


def _bare(name: str) -> str:
    """Each server spells an operation's tool in its own way."""
    return re.sub("^soap|_", "", name).lower()
