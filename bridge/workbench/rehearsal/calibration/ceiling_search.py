"""Find a backend's ceiling: raise the rate of one read step by step, and stop at the first sign of distress.

Each round is the most that the token bucket would let through at that rate: all of a second's calls at once, and the
next round one second after the last of them has ended.
"""

import asyncio
import statistics
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import CallError, Fault

_REST = 1.0
_SLOWER = 2.0
_NOISE = 0.3
"""A round is slow once its median call takes `_SLOWER` times as long as a lone one, and this many seconds more."""


@dataclass(frozen=True, slots=True)
class Distress:
    sign: Literal["busy", "fault", "error", "latency"]
    detail: str


@dataclass(frozen=True, slots=True)
class RateStep:
    rate: int
    calls: int
    latency: float
    """Seconds for the median call of its slowest round."""
    distress: Distress | None = None


@dataclass(frozen=True, slots=True)
class Calibration:
    steps: list[RateStep]

    @property
    def rate(self) -> int | None:
        """The highest that the backend took without distress."""
        return max((step.rate for step in self.steps if not step.distress), default=None)

    @property
    def distress(self) -> Distress | None:
        return self.steps[-1].distress


class Ramp:
    def __init__(self, read: Callable[[], Awaitable[object]], faults: FaultRules, *, most: int, rounds: int) -> None:
        """`read` makes one call, with no pacing and no retry."""
        self._read = read
        self._faults = faults
        self._most = most
        self._rounds = rounds

    async def run(self, on_step: Callable[[RateStep], None] = lambda _: None) -> Calibration:
        """Raises the `CallError` of the first call, which also warms the connection and so is not timed."""
        await self._read()
        steps: list[RateStep] = []
        for rate in rates(self._most):
            steps.append(await self._step(rate, steps[0].latency if steps else None))
            on_step(steps[-1])
            if steps[-1].distress:
                break
        return Calibration(steps)

    async def _step(self, rate: int, alone: float | None) -> RateStep:
        calls, slowest, distress = 0, 0.0, None
        while calls < rate * self._rounds and distress is None:
            await asyncio.sleep(_REST)
            ended = await asyncio.gather(*(self._timed() for _ in range(rate)))
            calls, slowest = calls + rate, max(slowest, statistics.median(seconds for seconds, _ in ended))
            if error := next((error for _, error in ended if error), None):
                distress = self._distress(error)
            elif alone is not None and slowest > alone * _SLOWER + _NOISE:
                distress = Distress("latency", f"A call takes {slowest:.2f} s, against {alone:.2f} s alone.")
        return RateStep(rate, calls, slowest, distress)

    async def _timed(self) -> tuple[float, CallError | None]:
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            await self._read()
        except CallError as error:
            return clock() - start, error
        return clock() - start, None

    def _distress(self, error: CallError) -> Distress:
        if not isinstance(error, Fault):
            return Distress("error", str(error))
        return Distress("busy" if self._faults.is_busy(error) else "fault", str(error)[:300])


def rates(most: int) -> Iterator[int]:
    """By one up to 20, then by a tenth."""
    rate = 1
    while rate < most:
        yield rate
        rate += max(1, rate // 10)
    yield most
