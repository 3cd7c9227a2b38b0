"""Make the mock slow, busy or unreliable on request."""

import enum
import threading
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Trouble:
    """The faults to inject."""

    latency: float = 0.0
    """Seconds before each reply."""
    ceiling: int = 0
    """The most calls in any sliding second; more get a busy fault. 0 for no limit."""
    drop: int = 0
    """Every nth call that is accepted loses its reply; 0 for none."""


class Handling(enum.Enum):
    ANSWERED = enum.auto()
    BUSY = enum.auto()
    DROPPED = enum.auto()


class FaultInjector:
    """Decides whether each call is answered, refused as busy, or dropped. Refused calls count towards the ceiling."""

    def __init__(self, trouble: Trouble) -> None:
        self._faults = trouble
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=trouble.ceiling)
        self._accepted = 0

    def handling(self, now: float) -> Handling:
        with self._lock:
            is_busy = 0 < self._faults.ceiling == len(self._arrivals) and now - self._arrivals[0] < 1
            self._arrivals.append(now)
            if is_busy:
                return Handling.BUSY
            self._accepted += 1
            is_dropped = self._faults.drop and self._accepted % self._faults.drop == 0
            return Handling.DROPPED if is_dropped else Handling.ANSWERED
