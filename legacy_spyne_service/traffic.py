"""What happens to calls on their way in and out: the ceiling, latency, injected faults, and the log of arrivals."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from legacy_spyne_service.ceiling import Ceiling

MAX_SECONDS = 86_400


class Fault(StrEnum):
    REQUEST_LOST = "request_lost"
    REPLY_LOST = "reply_lost"
    REPLY_CUT = "reply_cut"
    BAD_GATEWAY = "bad_gateway"
    LATE = "late"
    HOLD = "hold"


class Ending(StrEnum):
    """How a call ended, unless with a procedure's error number. The first two mean that it has not yet."""

    RUNNING = "running"
    HELD = "held"
    OK = "ok"
    BUSY = "busy"
    MALFORMED = "malformed"
    OUTAGE = "outage"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Conditions:
    ceiling: int
    latency: float
    outage: bool = False


@dataclass(eq=False)
class Trap:
    """A fault that waits for the nth next call of an operation."""

    operation: str
    fault: Fault
    nth: int = 1
    seconds: float = 0.0


@dataclass(eq=False)
class Call:
    time: float
    conditions: Conditions
    admitted: bool
    operation: str
    ending: str = Ending.RUNNING
    trap: Trap | None = None
    released: bool = False
    abandoned: bool = False


class Traffic:
    """The state that all of the server's threads share."""

    def __init__(self, conditions: Conditions, *, logged: bool) -> None:
        self._starting = self.conditions = conditions
        self._logged = logged
        self._changed = threading.Condition()
        self._ceiling = Ceiling()
        self._traps: list[Trap] = []
        self._log: list[Call] = []
        self._under_way: set[Call] = set()
        self._closed = False

    @contextmanager
    def arrival(self, operation: str) -> Iterator[Call]:
        with self._changed:
            admitted = self._ceiling.admits(time.monotonic(), self.conditions.ceiling)
            call = Call(time.time(), self.conditions, admitted, operation, abandoned=self._closed)
            self._under_way.add(call)
            if self._logged:
                self._log.append(call)
        try:
            yield call
        finally:
            with self._changed:
                self._under_way.remove(call)
                self._changed.notify_all()

    def spring(self, call: Call) -> None:
        """Count the call against each trap for its operation. Of two that are due, the later waits one more call."""
        with self._changed:
            waiting = [trap for trap in self._traps if trap.operation == call.operation]
            for trap in waiting:
                trap.nth -= 1
            call.trap = next((trap for trap in waiting if trap.nth <= 0), None)
            if call.trap:
                self._traps.remove(call.trap)

    def pause(self, call: Call, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: call.abandoned or call.released, seconds)

    def change(self, **conditions: Any) -> None:
        with self._changed:
            self.conditions = replace(self.conditions, **conditions)

    def arm(self, trap: Trap) -> None:
        with self._changed:
            self._traps.append(trap)

    def release(self) -> None:
        with self._changed:
            for call in self._under_way:
                if call.ending == Ending.HELD:
                    call.released = True
            self._changed.notify_all()

    def log(self) -> list[Call]:
        with self._changed:
            return list(self._log)

    def clear_log(self) -> None:
        with self._changed:
            self._log.clear()

    def reset(self) -> None:
        """Go back to the start. Once this returns, no earlier call can still commit."""
        with self._changed:
            earlier = self._abandon()
            self._changed.wait_for(lambda: earlier.isdisjoint(self._under_way))
            self.conditions = self._starting
            self._ceiling = Ceiling()
            self._traps.clear()
            self._log.clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._abandon()

    def _abandon(self) -> set[Call]:
        for call in self._under_way:
            call.abandoned = True
        self._changed.notify_all()
        return set(self._under_way)
