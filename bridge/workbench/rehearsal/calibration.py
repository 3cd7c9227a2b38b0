"""Find a backend's ceiling: raise the rate of one read step by step, and stop at the first sign of overload.

Each round is the most that the token bucket would let through at that rate: all of a second's calls at once, and the
next round one second after the last of them has ended.
"""

import asyncio
import statistics
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import CallError, ConfiguredBackend, Deadline, Fault
from bridge.contract.model import Contract
from bridge.contract.permissions import Access, nearest, open_operations
from bridge.contract.values.coercion import require_valid_json
from bridge.dictionary.entries import Dictionary
from bridge.errors import InvalidArguments, Json, UsageError
from bridge.settings import Settings
from bridge.toolset.loader import load_toolset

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


@dataclass(frozen=True, slots=True)
class Ramp:
    """Calls one read at rising rates."""

    operation: str
    read: Callable[[], Awaitable[object]]
    """Makes one call, with no retry. It bypasses the token bucket, whose rate is what is being looked for."""
    faults: FaultRules

    async def run(self, most: int, rounds: int, on_step: Callable[[RateStep], None] = lambda _: None) -> Calibration:
        """Go up to `most` calls a second, with `rounds` rounds at each rate.

        An untimed first call warms the connection; if it fails, its `CallError` is raised.
        """
        await self.read()
        steps: list[RateStep] = []
        for rate in rates(most):
            steps.append(await self._try_rate(rate, rounds, steps[0].latency if steps else None))
            on_step(steps[-1])
            if steps[-1].distress:
                break
        return Calibration(steps)

    async def _try_rate(self, rate: int, rounds: int, baseline: float | None) -> RateStep:
        calls, slowest, distress = 0, 0.0, None
        while calls < rate * rounds and distress is None:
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
            await self.read()
        except CallError as error:
            return clock() - start, error
        return clock() - start, None

    def _classify(self, error: CallError) -> Distress:
        if not isinstance(error, Fault):
            return Distress("error", str(error))
        return Distress("busy" if self.faults.is_busy(error) else "fault", str(error)[:300])


def rates(most: int) -> Iterator[int]:
    """The rates to try: in steps of one up to 20, then in steps of a tenth."""
    rate = 1
    while rate < most:
        yield rate
        rate += max(1, rate // 10)
    yield most


def choose_ramp(
    settings: Settings, backend: ConfiguredBackend, name: str | None, arguments: Mapping[str, Json]
) -> Ramp:
    """A ramp on the named read or, without a name, on the only open one. Raises `UsageError`."""
    tools = settings.tools
    dictionary = load_toolset(tools.toolset).dictionary if tools.toolset else Dictionary("")
    access = open_operations(backend.contract, tools.read, tools.write)
    for procedure in dictionary.procedures:
        access[procedure.operation] = "write" if procedure.writes else access.get(procedure.operation, "read")
    name = _require_read(name, access, backend.contract)
    try:
        require_valid_json(arguments)
        checked = backend.check(name, arguments)
    except InvalidArguments as error:
        raise UsageError(f"--args does not fit {name}: {error.meaning}") from error
    faults = FaultRules.from_settings(settings, dictionary.faults)

    async def call() -> None:
        faults.check_reply(name, await backend.call(name, checked, Deadline(settings.backend.timeout)))

    return Ramp(name, call, faults)


def _require_read(name: str | None, access: Mapping[str, Access], contract: Contract) -> str:
    reads = [each for each, kind in access.items() if kind == "read"]
    if name is None and len(reads) != 1:
        fix = f"such as {', '.join(reads[:5])}" if reads else "and open it with --read"
        raise UsageError(f"name the read to calibrate with, {fix}")
    name = reads[0] if name is None else name
    if name not in contract.operations:
        matches = nearest(name, contract)
        hint = f"did you mean {matches[0]}? " if matches else ""
        raise UsageError(f"there is no operation {name} to call; {hint}`legacy-bridge inspect` lists them")
    if access.get(name) == "write":
        raise UsageError(f"{name} is a write, and calibration repeats its call many times: name a read")
    if name not in access:
        raise UsageError(f"{name} is closed: if you are sure that it changes nothing, add --read {name}")
    return name
