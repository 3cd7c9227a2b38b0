"""The idle keep-alive connections that reads share."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridge.backends.soap.wire.http.request import Origin

if TYPE_CHECKING:
    from bridge.backends.soap.wire.http.connection import Connection

MAX_IDLE = 32
MAX_IDLE_SECONDS = 30.0
"""A firewall forgets an idle connection without a word, and a call on it would then wait out its whole time-out."""


@dataclass(frozen=True, slots=True)
class _Idle:
    origin: Origin
    connection: "Connection"
    since: float


class Pool:
    # The wall clock, because the monotonic one stands still while a laptop sleeps.
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._idle: list[_Idle] = []
        self._capacity = MAX_IDLE

    def take(self, origin: Origin) -> "Connection | None":
        while idle := self._pop_newest(origin):
            if self._clock() - idle.since < MAX_IDLE_SECONDS and idle.connection.is_quiet():
                return idle.connection
            idle.connection.close()
        return None

    def keep(self, origin: Origin, connection: "Connection") -> None:
        with self._lock:
            self._idle.append(_Idle(origin, connection, self._clock()))
            oldest = self._idle.pop(0) if len(self._idle) > self._capacity else None
        if oldest:
            oldest.connection.close()

    def close(self) -> None:
        with self._lock:
            self._capacity = 0
            closing, self._idle = self._idle, []
        for idle in closing:
            idle.connection.close()

    def _pop_newest(self, origin: Origin) -> _Idle | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index].origin == origin:
                    return self._idle.pop(index)
        return None
