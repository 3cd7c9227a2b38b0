"""Make the mock slow, busy or unreliable on request."""

import enum
import threading
from collections import deque


class Handling(enum.Enum):
    ANSWERED = enum.auto()
    BUSY = enum.auto()
    DROPPED = enum.auto()


class FaultInjector:
    """Decides whether each call is answered, refused as busy, or dropped. Refused calls count towards the ceiling."""

    def __init__(self, latency: float = 0.0, ceiling: int = 0, drop: int = 0) -> None:
        """`ceiling` is the most calls in any sliding second, and every `drop`th one loses its reply; 0 for neither."""
        self.latency = latency
        self._ceiling = ceiling
        self._drop = drop
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=ceiling)
        self._accepted = 0

    def handling(self, now: float) -> Handling:
        with self._lock:
            is_busy = 0 < self._ceiling == len(self._arrivals) and now - self._arrivals[0] < 1
            self._arrivals.append(now)
            if is_busy:
                return Handling.BUSY
            self._accepted += 1
            is_dropped = self._drop and self._accepted % self._drop == 0
            return Handling.DROPPED if is_dropped else Handling.ANSWERED
