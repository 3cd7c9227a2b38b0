"""python -m experiments.memory: whether a bridge's resident memory stays flat over many tool calls."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import time
import tomllib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import click

from bridge.cli.commands.serve import keep_large_buffers_off_the_heap
from bridge.errors import Json
from bridge.settings import MIB, Settings
from bridge.store.state import open_state
from bridge.toolset.call_context import CallContext
from bridge.wiring import audit_logs, build_engine, curated_toolbox
from bridge.workbench.rehearsal.mcp_client import BRIDGE
from experiments.replicas.connection import connect
from experiments.reporting import print_table
from harness.mcp_process import start
from harness.orders import PRICE_CENTS
from harness.redis_server import RedisServer
from harness.replica import Replica, issue_tokens, order_desk
from harness.stand_in import StandIn
from harness.virtual.backend import DirectBackend
from tools import toolset

FLAT_MIB = 4.0

_CLIENTS = 4
_SAMPLES, _END = 50, 5
_LARGE_ITEMS, _LARGE_TEXT = 10, 25_000
# The bucket is in use, and never the bottleneck. The cache is on, so that it is measured too.
_SETTINGS = '[limits]\nrate = "1000/s"\n[operations.PROC_QRY_11]\ncache = 60\n'

Call = Callable[[str, dict[str, Json]], Awaitable[dict[str, Json]]]


@dataclass(frozen=True)
class Subject:
    pid: int
    client: Callable[[int], AbstractAsyncContextManager[Call]]
    """The nth client. Over HTTP each is a new connection."""
    holds_the_cache: bool
    """Whether result pages and cached replies are in the process, and not in Redis."""


@dataclass(frozen=True)
class Result:
    resident: list[float]
    """MiB, at even steps."""
    seconds: float

    @property
    def ends(self) -> tuple[float, float]:
        return median(self.resident[:_END]), median(self.resident[-_END:])

    @property
    def growth(self) -> float:
        return self.ends[1] - self.ends[0]


@asynccontextmanager
async def http_on_redis(backend: StandIn, folder: Path) -> AsyncIterator[Subject]:
    secrets, tokens = issue_tokens(folder, ["agent"])
    with (
        RedisServer(folder) as redis,
        Replica(folder / "replica", _flags(backend, folder, redis.url, tokens)) as bridge,
    ):

        @asynccontextmanager
        async def client(number: int) -> AsyncIterator[Call]:
            async with connect([bridge], secrets["agent"], "auto" if number % 2 else "legacy", Random(0)) as connection:
                yield connection.call

        yield Subject(bridge.process.pid, client, holds_the_cache=False)


@asynccontextmanager
async def stdio_on_sqlite(backend: StandIn, folder: Path) -> AsyncIterator[Subject]:
    async with start([*BRIDGE, "serve", *_flags(backend, folder, str(folder / "state"))]) as server:

        @asynccontextmanager
        async def client(number: int) -> AsyncIterator[Call]:
            yield server.call

        yield Subject(server.process.pid, client, holds_the_cache=True)


@asynccontextmanager
async def engine_on_sqlite(backend: StandIn, folder: Path) -> AsyncIterator[Subject]:
    """In this process, without MCP, SOAP or the bucket, which makes it fast enough for ten times the calls."""
    changes = {"state": {"location": str(folder / "state")}, "limits": {"rate": "off"}}
    settings = Settings.model_validate(tomllib.loads(_SETTINGS) | changes)
    keep_large_buffers_off_the_heap()
    with closing(sqlite3.connect(backend.db)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -256")  # the backend's memory must not grow
        async with open_state(settings.state, "memory") as state:
            engine = build_engine(settings, DirectBackend(db), state, toolset, Random(), (), audit_logs(settings))
            toolbox = curated_toolbox(toolset, engine, state)

            async def call(tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
                return (await toolbox.call(tool, arguments, CallContext("agent"))).data

            async with engine.running():
                yield Subject(os.getpid(), lambda _: nullcontext(call), holds_the_cache=True)


ARMS = {"http": http_on_redis, "stdio": stdio_on_sqlite, "engine": engine_on_sqlite}


def _flags(backend: StandIn, folder: Path, state: str, more_settings: str = "") -> list[str]:
    config = folder / "legacy-bridge.toml"
    config.write_text(_SETTINGS + more_settings)
    return ["--config", str(config), *order_desk(backend), "--state", state]


class Mix:
    """The calls. Each answer must be of the kind that was meant, or the run stops."""

    def __init__(self, backend: StandIn) -> None:
        self._cursor = ""
        self._placed: dict[str, Json] = {}
        backend.query("INSERT INTO T_CST VALUES (9000, 'Memory', 'A', 1e15, 'N')")
        backend.query("INSERT INTO T_ITM VALUES ('PLENTY', 'Plenty', ?, 1e15)", PRICE_CENTS)
        for number in range(_LARGE_ITEMS):
            backend.query("INSERT INTO T_ITM VALUES (?, ?, 1, 1)", f"ZLARGE-{number}", "x" * _LARGE_TEXT)

    async def fill_the_cache(self, call: Call) -> None:
        """Keep large results until the first has been pushed out."""
        first = await self._large(call)
        for _ in range(270 * MIB // (_LARGE_ITEMS * _LARGE_TEXT)):
            await self._large(call)
        _expect(await call("read_result", {"cursor": first}), "result_expired")
        self._cursor = ""  # its result has gone too

    async def make(self, call: Call, number: int) -> None:
        """Of each hundred: 5 writes, 2 about earlier writes, 5 pages, 18 errors and 70 reads."""
        place = number * 37 % 100  # spreads each kind over the hundred
        if place < 4 or (place < 7 and not self._placed):
            order = {**_order(number, "PLENTY"), "idempotency_key": f"key-{number}"}
            _expect(await call("place_order", order))
            self._placed = order
        elif place == 4:
            _expect(await call("place_order", _order(number, f"NONE-{number}")), "item_not_found")
        elif place == 5:
            _expect(await call("place_order", self._placed))
        elif place == 6:
            _expect(await call("get_write_status", {"idempotency_key": self._placed["idempotency_key"]}))
        elif place == 7 or (place < 12 and not self._cursor):
            self._cursor = await self._large(call)
        elif place < 12:
            _expect(await call("read_result", {"cursor": self._cursor}))
        elif place < 20:
            _expect(await call("get_order", {"order_id": 10**8 + number}), "order_not_found")
        elif place < 27:
            _expect(await call("get_order", {f"wrong_{number}": number}), "invalid_arguments")
        elif place < 30:
            _expect(await call(f"no_tool_{number}", {}), "unknown_tool")
        elif place < 40:
            _expect(await call("get_customer_credit", {"customer_id": 1001 + number % 47}))
        elif place < 55:
            _expect(await call("get_order", {"order_id": 50001 + number % 397}))
        else:
            _expect(await call("find_customers", {"name": ("mar", f"nobody {number}")[place % 2], "exact": True}))

    async def _large(self, call: Call) -> str:
        return str(_expect(await call("find_items", {"query": "ZLARGE", "exact": True}))["next_cursor"])


def _order(number: int, item: str) -> dict[str, Json]:
    return {"customer_id": 9000, "lines": [{"item_id": item, "quantity": number + 1}]}


def _expect(answer: dict[str, Json], error: str | None = None) -> dict[str, Json]:
    if answer.get("error") != error:
        raise RuntimeError(f"expected {error or 'a success'}, and got {str(answer)[:500]}")
    return answer


async def measure(arm: str, folder: Path, calls: int, *, cache_full: bool) -> Result:
    warm_up = calls // 25
    marks = [warm_up + calls * step // _SAMPLES for step in range(_SAMPLES + 1)]
    with StandIn(folder) as backend:
        mix, resident = Mix(backend), []
        async with ARMS[arm](backend, folder) as subject:
            began = time.monotonic()
            for step, (first, last) in enumerate(pairwise([0, *marks])):
                # Before both ends: in a slow run pages expire, and a leak could hide in the room that they leave.
                if cache_full and subject.holds_the_cache and step in (0, len(marks) - _END):
                    async with subject.client(0) as call:
                        await mix.fill_the_cache(call)
                await _make(subject, mix, range(first, last))
                backend.clear_arrivals()
                resident.append(_resident(subject.pid))
                print(f"{arm}: {resident[-1]:.2f} MiB after {last - warm_up} calls", file=sys.stderr)
            return Result(resident, time.monotonic() - began)


async def _make(subject: Subject, mix: Mix, numbers: range) -> None:
    shared = iter(numbers)

    async def work(client: int) -> None:
        async with subject.client(client) as call:
            for number in shared:
                await mix.make(call, number)

    await asyncio.gather(*map(work, range(_CLIENTS)))


def _resident(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


@click.command()
@click.argument("arms", nargs=-1, type=click.Choice(list(ARMS)))
@click.option("--calls", default=50_000, show_default=True, type=click.IntRange(_SAMPLES, 500_000))
@click.option("--empty-cache", is_flag=True, help="Do not fill the store of result pages first.")
def main(arms: tuple[str, ...], calls: int, empty_cache: bool) -> None:
    """Measure a bridge over HTTP on Redis and one over stdio on SQLite, or only those named."""
    results = {}
    for arm in arms or ("http", "stdio"):
        with TemporaryDirectory(prefix="memory-") as folder:
            results[arm] = asyncio.run(measure(arm, Path(folder), calls, cache_full=not empty_cache))
    print_table(
        ["Arm", "Tool calls", "MiB at first", "MiB at last", "Growth", "Highest", "Seconds"],
        [
            (arm, calls, *(f"{mib:.1f}" for mib in (*r.ends, r.growth, max(r.resident))), f"{r.seconds:.0f}")
            for arm, r in results.items()
        ],
    )
    sys.exit(1 if any(result.growth > FLAT_MIB for result in results.values()) else 0)


if __name__ == "__main__":
    main()
