"""The clock that is passed to everything that needs the time, and waits that survive a step of it."""

from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeAlias

Clock: TypeAlias = Callable[[], float]
"""Seconds since the epoch: the only time that processes can compare. Waiting is left to the event loop."""

_SMALLEST_STEP = 0.5  # seconds
_STEPS_KEPT = 32


class WatchedClock:
    """A `Clock` that notices when it is set forward, by comparing it with `monotonic`.

    Stored waits are times on the clock, so such a step would end them early. A step back only makes them longer.
    """

    def __init__(self, clock: Clock, monotonic: Callable[[], float]) -> None:
        self.monotonic = monotonic
        self._clock = clock
        self._offset = clock() - monotonic()
        self._steps: deque[tuple[float, float]] = deque(maxlen=_STEPS_KEPT)
        """For each step: the latest time that the clock can have shown before it, and its size."""

    def __call__(self) -> float:
        now = self._clock()
        offset = now - self.monotonic()
        step = offset - self._offset
        if step >= _SMALLEST_STEP:
            self._steps.append((now - step, step))
        elif step <= -_SMALLEST_STEP:
            self._undo_steps(-step)
        self._offset = offset
        return now

    def skipped_since(self, moment: float) -> float:
        """By how many seconds the clock was set forward after it showed `moment`.

        Steps that were noticed together count as one, so a moment may lie inside a step.
        """
        self()
        return sum(min(size, max(before + size - moment, 0.0)) for before, size in self._steps)

    def time_left(self, end: float, wait: float) -> float:
        """The seconds left of a wait of at most `wait` seconds that was to end at `end`. Not positive once over."""
        return end + self.skipped_since(end - wait) - self()

    def _undo_steps(self, seconds: float) -> None:
        """A step back cancels as much of the latest steps forward, which would otherwise lengthen waits twice over."""
        while self._steps and seconds > 0:
            before, size = self._steps.pop()
            if size > seconds:
                self._steps.append((before, size - seconds))
            seconds -= size


def timestamp(seconds: float) -> str:
    """ISO 8601 in UTC, to the millisecond."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
