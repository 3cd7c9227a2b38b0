"""Find a backend's ceiling: raise the rate of one read step by step, and stop at the first sign of overload.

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

_PAUSE_SECONDS = 1.0
_SLOWDOWN_FACTOR = 2.0
_NOISE = 0.3
"""A round is slow if its median call takes over `_SLOWDOWN_FACTOR` times a single call plus this many seconds."""


@dataclass(frozen=True, slots=True)
class Distress:
    """The sign of overload that ended a calibration."""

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
        """The highest rate that the backend took without a sign of overload."""
        return max((step.rate for step in self.steps if not step.distress), default=None)

    @property
    def distress(self) -> Distress | None:
        return self.steps[-1].distress


class Ramp:
    """Calls one read at rising rates, up to `most` calls a second, for `rounds` rounds at each rate."""

    def __init__(self, read: Callable[[], Awaitable[object]], faults: FaultRules, *, most: int, rounds: int) -> None:
        """`read` makes one call, with no pacing and no retry."""
        self._read = read
        self._faults = faults
        self._max_rate = most
        self._rounds = rounds

    async def run(self, on_step: Callable[[RateStep], None] = lambda _: None) -> Calibration:
        """Run the calibration. An untimed first call warms the connection; if it fails, its `CallError` is raised."""
        await self._read()
        steps: list[RateStep] = []
        for rate in rates(self._max_rate):
            steps.append(await self._try_rate(rate, steps[0].latency if steps else None))
            on_step(steps[-1])
            if steps[-1].distress:
                break
        return Calibration(steps)

    async def _try_rate(self, rate: int, baseline: float | None) -> RateStep:
        calls, slowest, distress = 0, 0.0, None
        while calls < rate * self._rounds and distress is None:
            await asyncio.sleep(_PAUSE_SECONDS)
            outcomes = await asyncio.gather(*(self._timed_call() for _ in range(rate)))
            calls, slowest = calls + rate, max(slowest, statistics.median(seconds for seconds, _ in outcomes))
            errors = [error for _, error in outcomes if error]
            if errors:
                distress = self._classify(errors[0])
            elif baseline is not None and slowest > baseline * _SLOWDOWN_FACTOR + _NOISE:
                distress = Distress("latency", f"A call takes {slowest:.2f} s, against {baseline:.2f} s alone.")
        return RateStep(rate, calls, slowest, distress)

    async def _timed_call(self) -> tuple[float, CallError | None]:
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            await self._read()
        except CallError as error:
            return clock() - start, error
        return clock() - start, None

    def _classify(self, error: CallError) -> Distress:
        if not isinstance(error, Fault):
            return Distress("error", str(error))
        return Distress("busy" if self._faults.is_busy(error) else "fault", str(error)[:300])


def rates(most: int) -> Iterator[int]:
    """The rates to try: in steps of one up to 20, then in steps of a tenth."""
    rate = 1
    while rate < most:
        yield rate
        rate += max(1, rate // 10)
    yield most
