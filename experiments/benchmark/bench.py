"""What every measure works with: the backend, the subjects, and turns in a shuffled order."""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median
from typing import TypeVar

from experiments.benchmark import contract
from experiments.benchmark.backend import Backend
from experiments.benchmark.callers import Caller, through_mcp, through_zeep
from experiments.benchmark.subjects import ZEEP, Setup, Subject

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    measure: str
    figures: Mapping[str, float]
    """By subject. The first is the yardstick if `relative`."""
    unit: str
    relative: bool = False
    notes: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Bench:
    backend: Backend
    subjects: Sequence[Subject]
    folder: Path
    large_contract: bytes
    effort: float = 1.0
    """Scales the number of rounds."""

    def rounds(self, full: int) -> int:
        return max(1, round(full * self.effort))

    def setup(self, subject: Subject, *, large: bool = False) -> Setup:
        return Setup(self._wsdl(large), self.folder / subject.name)

    @asynccontextmanager
    async def warm_callers(self, *more: Subject, zeep: bool = False) -> AsyncIterator[dict[str, Caller]]:
        """A new process for each subject, which has made its first call."""
        async with AsyncExitStack() as stack:
            callers = {ZEEP: await stack.enter_async_context(through_zeep(self._wsdl(False)))} if zeep else {}
            for subject in (*self.subjects, *more):
                callers[subject.name] = await stack.enter_async_context(through_mcp(subject, self.setup(subject)))
            for caller in callers.values():
                await caller.exchange("ListOrders", {"Count": 2})
            yield callers

    def _wsdl(self, large: bool) -> Path:
        path = self.folder / ("large.wsdl" if large else "orders.wsdl")
        if not path.exists():
            path.write_bytes(self.large_contract if large else contract.wsdl(self.backend.endpoint))
        return path


async def medians(
    rounds: int, players: Mapping[str, T], turn: Callable[[str, T], Awaitable[Iterable[float]]]
) -> dict[str, float]:
    """All take a turn in each round, so a slow spell of the machine falls on all alike."""
    samples, random = defaultdict[str, list[float]](list), Random(0)
    for _ in range(rounds):
        for name in random.sample(list(players), len(players)):
            samples[name] += await turn(name, players[name])
    return {name: median(samples[name]) for name in players}
