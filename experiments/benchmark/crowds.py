"""What the backend sees, and how long it takes, when many calls come at once."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count

from experiments.benchmark.bench import Bench, Row
from experiments.benchmark.callers import Caller, WrongAnswer, through_mcp
from experiments.benchmark.subjects import Subject


@dataclass(frozen=True)
class Load:
    ceiling: int
    callers: int
    seconds: int
    delay_ms: int = 0
    travel: float | None = None

    def __str__(self) -> str:
        slow = f", {self.delay_ms / 1000:g} s a call" if self.delay_ms else ""
        return f"Share of a {self.ceiling}/s ceiling{slow}" + (f", `travel = {self.travel}`" if self.travel else "")


LOADS = (Load(5, 25, 20), Load(200, 25, 10), Load(5, 25, 21, 2000), Load(5, 25, 21, 2000, travel=0.5))


async def slow_reads(bench: Bench, delay_ms: int = 2000) -> list[Row]:
    seconds = {}
    for subject in bench.subjects:
        async with _warm(bench, subject, rate="off") as caller:
            began = time.perf_counter()
            await asyncio.gather(*(caller.get_order(identity, delay_ms) for identity in range(10)))
            seconds[subject.name] = time.perf_counter() - began
    return [Row(f"Ten {delay_ms / 1000:g} s reads at once", seconds, "s")]


async def identical_reads(bench: Bench) -> list[Row]:
    calls = {}
    for subject in bench.subjects:
        async with _warm(bench, subject, rate="5/s") as caller:
            bench.backend.begin_log()
            await asyncio.gather(*(caller.get_order(7, 200) for _ in range(25)))
            calls[subject.name] = len(bench.backend.begin_log())
    return [Row("Backend calls for 25 identical reads at once", calls, "")]


async def pacing(bench: Bench, loads: Sequence[Load] = LOADS) -> list[Row]:
    rows = []
    for load in loads:
        shares, notes = {}, {}
        for subject in bench.subjects:
            shares[subject.name], faults = await _under_load(bench, subject, load)
            notes[subject.name] = f"{faults:,} busy"
        rows.append(Row(str(load), shares, "%", notes=notes))
    return rows


async def _under_load(bench: Bench, subject: Subject, load: Load) -> tuple[float, int]:
    """The share of the ceiling that was served, in per cent, and the number of busy faults."""
    identities, travel = count(), {"travel": load.travel} if load.travel else {}

    async def keep_asking(caller: Caller) -> None:
        while True:
            with suppress(WrongAnswer):  # the backend's log is the judge
                await caller.get_order(next(identities), load.delay_ms)

    async with _warm(bench, subject, rate=f"{load.ceiling}/s", **travel) as caller:
        await asyncio.sleep(1.1)  # for the token of the first call
        bench.backend.begin_log(load.ceiling)
        with suppress(TimeoutError):
            async with asyncio.timeout(load.seconds + 3):
                await asyncio.gather(*(keep_asking(caller) for _ in range(load.callers)))
    arrivals = bench.backend.begin_log()
    served = [each.time for each in arrivals if each.served]
    faults = len(arrivals) - len(served)
    # From one call to the one that is whole bucketfuls later, so that a full bucket at the start gains nothing.
    turns = (len(served) - 1) // load.ceiling
    if faults or not turns:
        return 100 * len(served) / load.ceiling / (load.seconds + 3), faults
    return 100 * turns / (served[turns * load.ceiling] - served[0]), faults


@asynccontextmanager
async def _warm(bench: Bench, subject: Subject, **limits: object) -> AsyncIterator[Caller]:
    """With a new store: a bridge that was killed leaves its rate in force for a while."""
    setup = bench.setup(subject)
    folder = setup.folder.with_name(f"{subject.name}-{time.monotonic_ns()}")
    async with through_mcp(subject, replace(setup, folder=folder, limits=limits)) as caller:
        await caller.get_order(0)
        yield caller
