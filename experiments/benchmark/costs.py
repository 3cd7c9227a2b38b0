"""What one call, one start and one huge reply cost."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from statistics import median
from subprocess import DEVNULL

from experiments.benchmark import contract
from experiments.benchmark.bench import CALLS_IN_A_TURN, Bench, Row, medians
from experiments.benchmark.callers import Caller, through_mcp
from experiments.benchmark.subjects import EMPTY, EMPTY_SERVER, Subject
from harness.stand_in import StandIn

_STAND_IN_WSDL = Path(__file__).parents[2] / "wsdl" / "orders.wsdl"


async def small_read(bench: Bench) -> list[Row]:
    identities = count()

    async def turn(name: str, caller: Caller) -> list[float]:
        if name == EMPTY:
            return [(await caller.exchange("GetOrder", {"Id": 1}))[0] * 1000 for _ in range(CALLS_IN_A_TURN)]
        return [await caller.get_order(next(identities)) * 1000 for _ in range(CALLS_IN_A_TURN)]

    runs = []
    for _ in range(bench.rounds(5)):  # two processes of one program can differ by several per cent for life
        async with bench.warm_callers(EMPTY_SERVER, zeep=True) as callers:
            runs.append(await medians(bench.rounds(20), callers, turn))
    return [Row("Small read", {name: median(run[name] for run in runs) for name in runs[0]}, "ms", relative=True)]


async def small_read_on_spyne(bench: Bench) -> list[Row]:
    async def turn(_: str, caller: Caller) -> list[float]:
        return [await caller.timed("PROC_QRY_11", {"P1": 1004}, "Harbor") * 1000 for _ in range(CALLS_IN_A_TURN)]

    with StandIn(bench.folder) as stand_in:
        wsdl = bench.saved("stand-in", contract.on_loopback(_STAND_IN_WSDL.read_bytes(), stand_in.endpoint))
        async with bench.warm_callers(zeep=True, wsdl=wsdl) as callers:
            return [Row("Small read on the stand-in", await medians(bench.rounds(40), callers, turn), "ms", True)]


async def large_replies(bench: Bench, sizes: Sequence[int] = (5000, 50_000)) -> list[Row]:
    async def row(rows: int, nested: bool) -> Row:
        async def turn(_: str, caller: Caller) -> list[float]:
            return [await caller.list_orders(rows) * 1000]

        async with _listers(bench, nested=nested) as callers:
            bench.backend.prepare(rows, nested=nested)
            times = await medians(bench.rounds(7 if rows < 20_000 else 3), callers, turn)
        return Row(f"{rows:,} {_shape(nested)} rows, to the first page", times, "ms", relative=True)

    return [await row(rows, nested) for nested in (False, True) for rows in sizes]


async def huge_reply(bench: Bench, megabytes: float = 50) -> list[Row]:
    return [*await _huge_reply(bench, megabytes, nested=False), *await _huge_reply(bench, megabytes, nested=True)]


async def _huge_reply(bench: Bench, megabytes: float, *, nested: bool) -> list[Row]:
    thousand_rows = contract.reply("ListOrders", range(10**5, 10**5 + 1000), nested=nested)
    rows = round(megabytes * 1e6 / len(thousand_rows) * 1000)
    size = bench.backend.prepare(rows, nested=nested)
    added, longest = {}, {}
    async with _listers(bench, nested=nested) as callers:
        for name, caller in callers.items():
            before = _memory(caller.pid, "VmRSS")
            reading = asyncio.create_task(caller.list_orders(rows))
            if caller.client:
                longest[name] = await _longest_listing(caller, reading) * 1000
            await reading
            added[name] = (_memory(caller.pid, "VmHWM") - before) / size
    return [
        Row(f"Peak memory added by {size / 1e6:.0f} MB of {_shape(nested)} rows", added, "x its size"),
        Row("Slowest `tools/list` during that reply", longest, "ms"),
    ]


async def start_up(bench: Bench) -> list[Row]:
    async def row(measure: str, wsdl: Path | None) -> Row:
        async def turn(_: str, subject: Subject) -> list[float]:
            began = time.perf_counter()
            async with through_mcp(subject, bench.setup(subject, wsdl)):
                return [time.perf_counter() - began]

        subjects = {subject.name: subject for subject in (EMPTY_SERVER, *bench.subjects)}
        await medians(1, subjects, turn)  # warms the caches
        return Row(measure, await medians(bench.rounds(15), subjects, turn), "s", relative=True)

    large = bench.saved("large", bench.large_contract)
    return [await row("Spawn to `tools/list`, 2 operations", None), await row("The same, large contract", large)]


async def help_text(bench: Bench) -> list[Row]:
    async def turn(_: str, subject: Subject) -> list[float]:
        began = time.perf_counter()
        process = await asyncio.create_subprocess_exec(subject.program, "--help", stdout=DEVNULL)
        if await process.wait():
            raise RuntimeError(f"{subject.name} --help failed")
        return [time.perf_counter() - began]

    return [Row("`--help`", await medians(bench.rounds(9), {each.name: each for each in bench.subjects}, turn), "s")]


@asynccontextmanager
async def _listers(bench: Bench, *, nested: bool) -> AsyncIterator[dict[str, Caller]]:
    """Bare zeep and each subject, warmed up on rows of that shape."""
    wsdl = bench.saved("nested", contract.wsdl(bench.backend.nested_endpoint, nested=True)) if nested else None
    async with bench.warm_callers(zeep=True, wsdl=wsdl) as callers:
        for caller in callers.values():
            await caller.list_orders(2)
        yield callers


def _shape(nested: bool) -> str:
    return "nested" if nested else "flat"


async def _longest_listing(caller: Caller, reading: asyncio.Task[float]) -> float:
    assert caller.client
    longest = 0.0
    while not reading.done():
        began = time.perf_counter()
        await caller.client.session.list_tools()  # the client's own method may answer from its cache
        longest = max(longest, time.perf_counter() - began)
        await asyncio.wait([reading], timeout=0.02)
    return longest


def _memory(pid: int, kind: str) -> int:
    (kib,) = re.findall(rf"{kind}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kib) * 1024
