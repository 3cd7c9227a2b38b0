"""What every measure works with: the backend, the subjects, and turns in a shuffled order."""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from typing import TypeVar

from experiments.benchmark import contract
from experiments.benchmark.backend import Backend
from experiments.benchmark.callers import Caller, through_mcp, through_zeep
from experiments.benchmark.subjects import ZEEP, Setup, Subject

T = TypeVar("T")

CALLS_IN_A_TURN = 25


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

    def setup(self, subject: Subject, wsdl: Path | None = None) -> Setup:
        return Setup(wsdl or self._wsdl, self.folder / subject.name)

    def saved(self, name: str, document: bytes) -> Path:
        path = self.folder / f"{name}.wsdl"
        path.write_bytes(document)
        return path

    @asynccontextmanager
    async def warm_callers(
        self, *more: Subject, zeep: bool = False, wsdl: Path | None = None
    ) -> AsyncIterator[dict[str, Caller]]:
        """A new process for each subject, which has made a first call unless the WSDL is another service's."""
        async with AsyncExitStack() as stack:
            callers = {ZEEP: await stack.enter_async_context(through_zeep(wsdl or self._wsdl))} if zeep else {}
            for subject in (*self.subjects, *more):
                callers[subject.name] = await stack.enter_async_context(through_mcp(subject, self.setup(subject, wsdl)))
            for caller in () if wsdl else callers.values():
                await caller.exchange("ListOrders", {"Count": 2})
            yield callers

    @cached_property
    def _wsdl(self) -> Path:
        return self.saved("orders", contract.wsdl(self.backend.endpoint))


async def medians(
    rounds: int, players: Mapping[str, T], turn: Callable[[str, T], Awaitable[Iterable[float]]]
) -> dict[str, float]:
    """All take a turn in each round, so a slow spell of the machine falls on all alike."""
    samples, random = defaultdict[str, list[float]](list), Random(0)
    for _ in range(rounds):
        for name in random.sample(list(players), len(players)):
            samples[name] += await turn(name, players[name])
    return {name: median(samples[name]) for name in players}
