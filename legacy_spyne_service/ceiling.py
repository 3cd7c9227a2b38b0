"""The limit on arrivals in any sliding second."""

from collections import deque


class Ceiling:
    """Refused calls count too, so a caller that keeps hammering stays locked out. A limit of 0 admits all."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque()

    def admits(self, now: float, limit: int) -> bool:
        while self._recent and now - self._recent[0] >= 1:
            self._recent.popleft()
        self._recent.append(now)
        return limit == 0 or len(self._recent) <= limit
