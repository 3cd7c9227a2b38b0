"""The ways in which the mock misbehaves on request."""

import enum
import threading
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Trouble:
    latency: float = 0.0
    """Seconds before each reply."""
    ceiling: int = 0
    """Calls in any sliding second above which it is busy; 0 for no limit."""
    drop: int = 0
    """Every nth call that is let in loses its reply; 0 for none."""


class Fate(enum.Enum):
    ANSWERED = enum.auto()
    BUSY = enum.auto()
    DROPPED = enum.auto()


class Door:
    """Decides what becomes of each call. Those that are turned away count against the ceiling too."""

    def __init__(self, trouble: Trouble) -> None:
        self._trouble = trouble
        self._lock = threading.Lock()
        self._latest: deque[float] = deque(maxlen=trouble.ceiling)
        self._let_in = 0

    def fate(self, now: float) -> Fate:
        with self._lock:
            crowded = 0 < self._trouble.ceiling == len(self._latest) and now - self._latest[0] < 1
            self._latest.append(now)
            if crowded:
                return Fate.BUSY
            self._let_in += 1
            return Fate.DROPPED if self._trouble.drop and self._let_in % self._trouble.drop == 0 else Fate.ANSWERED
