"""python -m experiments.scale: what pages, writes, scrapes and waiting cost, at the usual size and at ten times."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click

from bridge.errors import Json, ToolError
from bridge.server.engine import Engine
from bridge.server.tools.tool import Tool
from bridge.server.transports.metrics import Metrics
from bridge.settings import Settings, StateSettings
from bridge.store.state import State, open_state
from bridge.toolset.call_context import CallContext
from bridge.wiring import build_engine, generated_toolbox
from bridge.writes.admission import WriteOptions
from experiments.journal_cost import InstantBackend
from experiments.reporting import print_table
from harness.backlog import add_writes, due_for_another_login, left_to_a_person
from harness.large_results import SHAPES
from harness.metering import MeteredCache, MeteredStore
from harness.redis_server import RedisServer

_PAGES = 40
_SCRAPES = 5
_IDLE_SECONDS = 10


@dataclass
class Bench:
    """The real engine on a real store, in front of a backend that takes no time. `APPROVE` needs approval."""

    state: State
    engine: Engine
    meters: tuple[MeteredStore, MeteredStore, MeteredCache]
    redis: RedisServer | None

    async def cost_of(self, work: Awaitable[object], units: int) -> str:
        """Calls to the stores and the cache, bytes read from them, and CPU time, each divided by `units`."""
        for meter in self.meters:
            meter.reset()
        before = self._cpu_seconds()
        await work
        milliseconds = (self._cpu_seconds() - before) * 1000 / units
        calls = sum(meter.calls for meter in self.meters) / units
        kilobytes = sum(meter.bytes_read for meter in self.meters) / 1000 / units
        return f"{calls:,.1f} calls, {kilobytes:,.0f} kB, {milliseconds:,.1f} ms"

    def _cpu_seconds(self) -> float:
        info = self.redis.command("INFO") if self.redis else None
        return time.process_time() + (info["used_cpu_user"] + info["used_cpu_sys"] if isinstance(info, dict) else 0)


@asynccontextmanager
async def open_bench(folder: Path, redis: RedisServer | None) -> AsyncIterator[Bench]:
    async with open_state(StateSettings(location=redis.url if redis else str(folder)), "scale") as real:
        meters = MeteredStore(real.journal), MeteredStore(real.pacing), MeteredCache(real.cache)
        state = replace(real, journal=meters[0], pacing=meters[1], cache=meters[2])
        engine = build_engine(
            Settings().but("limits", rate="10000/s"), InstantBackend(), state, None, Random(), ["APPROVE"]
        )
        yield Bench(state, engine, meters, redis)


async def page(shape: str, bench: Bench, megabytes: int) -> str:
    async def give(arguments: dict[str, Json], request: CallContext) -> dict[str, Json]:
        return SHAPES[shape](megabytes * 10**6)

    toolbox = generated_toolbox([Tool("large", "", "", {}, give)], bench.engine, bench.state)

    async def read_on(answer: dict[str, Json]) -> None:
        for _ in range(_PAGES):
            if "next_cursor" not in answer:
                raise RuntimeError(f"the result cannot be read on: {answer.get('meaning') or answer.get('warnings')}")
            answer = (await toolbox.call("read_result", {"cursor": answer["next_cursor"]}, CallContext("agent"))).data

    return await bench.cost_of(read_on((await toolbox.call("large", {}, CallContext("agent"))).data), _PAGES)


async def writes_at_once(bench: Bench, writes: int) -> str:
    def write(number: int) -> Awaitable[object]:
        return bench.engine.runner.write_operation("PAY", {"P1": number}, WriteOptions(), CallContext("agent"))

    await write(-1)  # opens the stores
    return await bench.cost_of(asyncio.gather(*map(write, range(writes))), writes)


async def scrape(bench: Bench, writes: int, *, released: bool = False) -> str:
    await add_writes(bench.state.journal, (left_to_a_person(n, time.time()) for n in range(writes)), released=released)
    metrics, scrapes = Metrics(), 1 if released else _SCRAPES

    async def check() -> None:
        for _ in range(scrapes):
            if f'{{state="needs_person"}} {writes:.1f}'.encode() not in await metrics.scrape(bench.engine):
                raise RuntimeError("the scrape miscounted")

    return await bench.cost_of(check(), scrapes)


async def waiting_for_approvals(bench: Bench, writes: int) -> str:
    for number in range(writes):
        with suppress(ToolError):  # write_pending
            await bench.engine.runner.write_operation("APPROVE", {"P1": number}, WriteOptions(), CallContext("agent"))
    if (await bench.engine.journal.count_unresolved()).total() != writes:
        raise RuntimeError("not every write waits")
    return await _idle(bench)


async def passing_over_due_writes(bench: Bench, writes: int) -> str:
    await add_writes(bench.state.journal, (due_for_another_login(n, time.time()) for n in range(writes)))
    await bench.engine.runner.recovery.sweep()
    return await _idle(bench)


async def _idle(bench: Bench) -> str:
    async with bench.engine.running():
        return await bench.cost_of(asyncio.sleep(_IDLE_SECONDS), _IDLE_SECONDS)


@dataclass(frozen=True)
class Measure:
    group: str
    title: str
    usual_size: int
    run: Callable[[Bench, int], Awaitable[str]]
    """Gives a cell of the table."""
    stores: tuple[str, ...] = ("SQLite", "Redis")


MEASURES = [
    *(Measure("pages", f"A page of {shape}, of N MB", 5, partial(page, shape)) for shape in SHAPES),
    Measure("writes", "A write, of N at once", 60, writes_at_once),
    Measure("scrapes", "A scrape, with N unresolved writes", 10_000, scrape),
    Measure("scrapes", "The first one, if the first release wrote them", 10_000, partial(scrape, released=True)),
    Measure("idle", "An idle second, with N pending approvals", 1000, waiting_for_approvals),
    Measure("idle", "An idle second, with N writes due for another login", 1000, passing_over_due_writes),
]


def _cell(measure: Measure, store: str, size: int) -> str:
    async def run(folder: Path, redis: RedisServer | None) -> str:
        async with open_bench(folder, redis) as bench:
            return await measure.run(bench, size)

    with TemporaryDirectory(prefix="scale-") as name:
        if store == "SQLite":
            return asyncio.run(run(Path(name), None))
        with RedisServer(Path(name)) as redis:
            return asyncio.run(run(Path(name), redis))


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(dict.fromkeys(each.group for each in MEASURES))))
def main(groups: tuple[str, ...]) -> None:
    """Take every measure, or only those of the groups named."""
    rows = [
        (each.title, store, f"{each.usual_size:,}", *(_cell(each, store, each.usual_size * n) for n in (1, 10)))
        for each in MEASURES
        if not groups or each.group in groups
        for store in each.stores
    ]
    print_table(["Cost of", "Store", "N", "At N", "At ten times N"], rows)


if __name__ == "__main__":
    main()
