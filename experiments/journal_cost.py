"""What the journal costs on the real SQLite store: python -m experiments.journal_cost"""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click
from rich.console import Console
from rich.progress import track

from bridge.backends.interface import Deadline, Reply
from bridge.errors import Json
from bridge.guard.gate import Requester
from bridge.server.engine import Engine
from bridge.server.toolbox import Toolbox
from bridge.settings import Settings, StateSettings
from bridge.store import digest
from bridge.store.sqlite import SqliteStore
from bridge.store.state import open_state
from bridge.toolset.call_context import TIME_LIMIT, CallContext
from bridge.wiring import build_engine, curated_toolbox
from bridge.writes.admission import WriteOptions
from bridge.writes.journal import Journal, Row
from bridge.writes.row_format import dump
from bridge.writes.state_machine import Phase
from bridge.writes.write import Write
from tools import toolset

MOST_MS = 5.0
FEW_ROWS = 100
MOST_SLOWDOWN = 1.25
"""Above this ratio a lookup counts as slower; two journals of one size differ by less."""

_BACKEND = "benchmark"
_CALLER = "agent"
_WRITES = 200
_LOOKUPS = 2_000
_REPLY = {"F1": 1, "F2": 1, "F3": "O", "F4": 20260101, "F5": 100, "F6": ""}

Work = Callable[[], Awaitable[object]]


class InstantBackend:
    """Answers a write with how many calls in a row its operation has had, which numbers an order's lines."""

    def __init__(self) -> None:
        self._last_write, self._in_a_row = "", 0

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return dict(arguments)

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        if "_QRY_" in operation:
            return Reply(_REPLY)
        self._in_a_row = self._in_a_row + 1 if operation == self._last_write else 1
        self._last_write = operation
        return Reply({"F1": self._in_a_row})


@dataclass(frozen=True)
class _Desk:
    """The real engine and order desk, on a backend that takes no time."""

    engine: Engine
    toolbox: Toolbox
    serials: "count[int]"

    async def order(self, lines: int) -> None:
        serial = next(self.serials)
        line = {"item_id": f"ITEM-{serial}", "quantity": 1}
        arguments = {"customer_id": 1, "lines": [line] * lines, "idempotency_key": f"order {serial}"}
        request = CallContext(_CALLER)
        answer = await self.toolbox.call("place_order", arguments, request)
        writing_calls = sum("_QRY_" not in call.operation for call in request.calls)
        if answer.is_error or writing_calls != lines + 2:
            raise RuntimeError(f"after {writing_calls} writing calls: {answer.text}")

    async def single_call(self) -> None:
        serial = next(self.serials)
        options = WriteOptions(f"payment {serial}")
        await self.engine.runner.write_operation("PAY", {"P1": serial}, options, CallContext(_CALLER))

    async def unjournalled_call(self) -> None:
        by = time.time() + TIME_LIMIT
        async with self.engine.gate.permit(Requester(_CALLER, by)) as permit:
            await self.engine.gate.send(permit, "PAY", {}, by)


@asynccontextmanager
async def _desk(folder: Path) -> AsyncIterator[_Desk]:
    async with open_state(StateSettings(location=str(folder)), _BACKEND) as state:
        engine = build_engine(Settings().but("limits", rate="off"), InstantBackend(), state, toolset, Random())
        yield _Desk(engine, curated_toolbox(toolset, engine, state), count())


async def _timed(rounds: int, *works: Work) -> list[list[float]]:
    """Milliseconds for each run of each. They take turns, so that a change in the machine's load hits them all."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            began = time.perf_counter()
            await work()
            taken.append((time.perf_counter() - began) * 1000)
    return times


async def _report_writes(folder: Path) -> bool:
    async with _desk(folder) as desk:
        writes: dict[str, tuple[int, Work]] = {
            "a write of one call": (1, desk.single_call),
            "an order of 3 lines": (5, lambda: desk.order(3)),
            "an order of 30 lines": (32, lambda: desk.order(30)),
        }
        bare, *times = await _timed(_WRITES, desk.unjournalled_call, *(work for _, work in writes.values()))
    print("| Write | Writing calls | Added to each call, median | 95th percentile |\n| --- | ---: | ---: | ---: |")
    medians = []
    for (name, (calls, _)), taken in zip(writes.items(), times, strict=True):
        added = [ms / calls - statistics.median(bare) for ms in taken]
        medians.append(statistics.median(added))
        print(f"| {name} | {calls} | {medians[-1]:.2f} ms | {statistics.quantiles(added, n=20)[-1]:.2f} ms |")
    print(f"\nOn this disk, appending 4 KiB and syncing it takes {await _sync_ms(folder):.2f} ms.")
    return max(medians) < MOST_MS


async def _sync_ms(folder: Path) -> float:
    with (folder / "sync").open("wb", buffering=0) as file:

        async def sync() -> None:
            file.write(bytes(4096))
            os.fsync(file.fileno())

        return statistics.median((await _timed(_WRITES, sync))[0])


async def _fill(folder: Path, rows: int) -> list[Write]:
    """Place one order, then put copies with their own id, key and arguments through the journal, without syncing."""
    async with _desk(folder) as desk:
        await desk.order(3)
        [model] = await desk.engine.journal.latest(1)
        history = await desk.engine.journal.history(model.write.id)
    writes = [model.write]
    async with aclosing(SqliteStore(folder / "journal.db", _BACKEND, durable=False)) as store:
        journal = Journal(store)
        for n in track(range(1, rows), f"Journalling {rows:,} orders", console=Console(stderr=True), transient=True):
            write = replace(model.write, id=f"W{n:019}", key=f"copy {n}", fingerprint=digest(n), identity=digest(n))
            begun = replace(write, phase=Phase.STARTED, entries=0)
            row = await journal.insert(begun, await journal.earlier_writes(begun, duplicates=True))
            if not row or not await journal.swap(row, Row(write, dump(write)), history):
                raise RuntimeError(f"the journal did not take row {n}")
            writes.append(write)
    return writes


def _lookups(engine: Engine, writes: list[Write]) -> dict[str, Work]:
    journal, chance = engine.journal, Random(0)

    async def by_id() -> None:
        assert await journal.get(chance.choice(writes).id)

    async def by_key() -> None:
        assert await journal.by_key(_CALLER, chance.choice(writes).key or "", None)

    async def duplicate_check() -> None:
        write = chance.choice(writes)
        found = await journal.earlier_writes(write, duplicates=True)
        assert found.same_key and found.same_arguments

    sweep = engine.runner.recovery.sweep
    return {"by id": by_id, "by key": by_key, "the duplicate check": duplicate_check, "the recovery sweep": sweep}


async def _report_lookups(folder: Path, rows: int) -> bool:
    few, many = await _fill(folder / "few", FEW_ROWS), await _fill(folder / "many", rows)
    print(f"\n| Lookup | {FEW_ROWS} rows | {rows:,} rows | Ratio |\n| --- | ---: | ---: | ---: |")
    ratios = []
    async with _desk(folder / "few") as small, _desk(folder / "many") as large:
        in_large = _lookups(large.engine, many)
        for name, in_small in _lookups(small.engine, few).items():
            before, after = map(statistics.median, await _timed(_LOOKUPS, in_small, in_large[name]))
            ratios.append(after / before)
            print(f"| {name} | {before:.3f} ms | {after:.3f} ms | {ratios[-1]:.2f} |")
    print(f"\nThe larger journal takes {(folder / 'many' / 'journal.db').stat().st_size / 1e6:.0f} MB.")
    return max(ratios) <= MOST_SLOWDOWN


@click.command()
@click.option("--rows", default=100_000, type=click.IntRange(1), show_default=True, help="In the larger journal.")
@click.option(
    "--on",
    default=Path.cwd,
    type=click.Path(exists=True, file_okay=False),
    help="A folder on the disk to measure.  [default: this one]",
)
def main(rows: int, on: str) -> None:
    """Exits with 1 if the journal adds 5 ms to a call, or a lookup slows down as the journal grows."""
    with TemporaryDirectory(prefix="journal-cost-", dir=on) as name:  # not the temporary folder, which may be in memory
        cheap = asyncio.run(_report_writes(Path(name)))
        level = asyncio.run(_report_lookups(Path(name), rows))
    sys.exit(not (cheap and level))


if __name__ == "__main__":
    main()
