"""What goes wrong in one run: with the network, the replies, the processes, the store and the clock."""

from collections import Counter
from random import Random

from harness.virtual.backend import Fate, Mishap
from harness.virtual.host import Host
from harness.virtual.loop import elapsed, set_clock_forward

TIMEOUT = 2.0
SETTLE = 20.0
_MAX_LAG = 8.0
_PAUSES = (3.0, 14.0, 45.0)  # shorter than a lease, longer, and longer than the settle time
_CLOCK_STEPS = (30.0, 120.0, 3600.0, -30.0, -120.0)
_MAX_UNNOTICED_STEP = 150.0
_FAILURES = (
    *(Mishap.UNREACHABLE, Mishap.BUSY, Mishap.REQUEST_LOST, Mishap.BAD_GATEWAY, Mishap.EMPTY_REPLY),
    *(Mishap.FAULT_WITHOUT_EFFECT, Mishap.ABEND_AFTER_EFFECT, Mishap.REPLY_LOST, Mishap.REPLY_LOST),
)
_LIES = (Mishap.OK_WITHOUT_EFFECT, Mishap.FAULT_AFTER_EFFECT)


class Hazards:
    """Each run has its own rates, so that rare faults also get runs to themselves."""

    def __init__(self, random: Random, events: Counter[str]) -> None:
        self._random, self._events = random, events
        self.loss_rate, self.kill_rate, self._stall_rate = (random.choice([0, p / 3, p]) for p in (0.3, 0.04, 0.04))
        self._lie_rate, self._lag_rate, self.outage_rate, self.step_rate = (
            random.choice([0, 0, 0, p / 3, p]) for p in (0.3, 0.9, 0.06, 0.06)
        )
        # Against a backend that lies and also forgets what it has shown, no read could prove anything.
        self._reads_go_back_in_time = not self._lie_rate
        self._newest_shown = 0.0
        self._set_forward = 0.0
        self._store_down_until = 0.0

    @property
    def reads_lag(self) -> bool:
        return self._lag_rate > 0

    @property
    def reads_can_fail(self) -> bool:
        return any((self.loss_rate, self._stall_rate, self.outage_rate, self.step_rate))

    @property
    def is_store_down(self) -> bool:
        return elapsed() < self._store_down_until

    def end(self) -> None:
        self.loss_rate = self.kill_rate = self._stall_rate = self._lie_rate = self.outage_rate = self.step_rate = 0

    def strike(self, host: Host) -> None:
        """Called before and after each journal update and backend call."""
        if host.death.done():
            return
        if self._happens(self.kill_rate, "kills"):
            host.kill()
        elif self._happens(self._stall_rate, "stalls"):
            host.stall(self._random.choice(_PAUSES))
        if self._happens(self.outage_rate, "store outages"):
            self._store_down_until = max(self._store_down_until, elapsed() + self._random.choice(_PAUSES))
        if self._happens(self.step_rate, "clock steps"):
            self._step_clock(self._random.choice(_CLOCK_STEPS))

    def fate(self, *, is_write: bool) -> Fate:
        random, mishap = self._random, Mishap.NONE
        if self._happens(0.3 * self.loss_rate, "late landings"):
            return Fate(travel=random.uniform(TIMEOUT, SETTLE - _MAX_LAG))
        if self._happens(0.7 * self.loss_rate, "failed calls"):
            mishap = random.choice(_FAILURES)
        elif is_write and self._happens(self._lie_rate, "misleading replies"):
            mishap = random.choice(_LIES)
        travel = random.uniform(0.002, 0.05)
        return Fate(mishap, travel, lag=0.0 if is_write else self._lag(elapsed() + travel))

    def _step_clock(self, seconds: float) -> None:
        """A process that starts after a step cannot notice it, so a large one would end the hold on duplicates."""
        self._set_forward += max(seconds, 0)
        if seconds < 0 or not self.kill_rate or self._set_forward <= _MAX_UNNOTICED_STEP:
            set_clock_forward(seconds)

    def _lag(self, landing: float) -> float:
        lag = self._random.uniform(0, _MAX_LAG) if self._happens(self._lag_rate, "lagging reads") else 0.0
        if not self._reads_go_back_in_time:
            lag = max(min(lag, landing - self._newest_shown), 0.0)
        self._newest_shown = max(self._newest_shown, landing - lag)
        return lag

    def _happens(self, rate: float, event: str) -> bool:
        if not rate or self._random.random() >= rate:
            return False
        self._events[event] += 1
        return True
