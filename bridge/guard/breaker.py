"""The circuit breaker. pybreaker counts the failures and changes the state; this module adds what it lacks.

pybreaker would hold a lock during each call, and let every process probe at once. So a call is admitted here, runs
outside any lock, and has its outcome replayed through pybreaker afterwards.
"""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

from bridge.backends.interface import CircuitOpen, Paused
from bridge.clock import WatchedClock
from bridge.guard.circuit import Circuit
from bridge.guard.pacing_state import BREAKER, PacingState

if TYPE_CHECKING:
    from pybreaker import CircuitBreaker

_RECOVERY_DELAY = 5.0  # seconds for which recovery leaves a due probe to agents' calls
_PAUSED = "paused"  # in place of an ending, while the circuit is open at the backend's own request
_PROBE_POLL = 0.25
# Only the kind of failure is reported, since its text may be about another caller's request.
_CAUSES = {
    "not_sent": " The last could not be sent.",
    "timeout": " The last timed out.",
    "cut_off": " The last was cut off.",
    "bad_reply": " The last got a reply that could not be read.",
    "fault": " The last got a fault that means trouble in the backend.",
}


class Breaker:
    """Opens after `failures` failures in a row. After `reset` seconds, one call among all processes is the probe.

    While the circuit is closed, `check`, `admit` and `record` go by the pacing state as last seen. Taking or returning
    a token brings that up to date, so a healthy backend costs the breaker no store operation of its own.
    """

    def __init__(
        self, pacing: PacingState, failures: int, reset: float, probe_lease: float, clock: WatchedClock
    ) -> None:
        self._pacing = pacing
        self._fail_max = failures
        self._reset = reset
        self._probe_lease = probe_lease
        self._clock = clock
        self._storage_module: ModuleType | None = None

    async def circuit(self) -> Circuit:
        circuit = Circuit.load(await self._pacing.read(BREAKER))
        if self._was_clock_set_back(circuit):
            return await self._update(self._restart_wait, 0.0)
        return circuit

    async def check(self, *, for_recovery: bool) -> Circuit:
        """The circuit, if it would admit a call now. Raises `CircuitOpen` otherwise."""
        circuit = self._last_seen()
        if circuit.state != "closed":
            circuit = await self.circuit()
            self._raise_if_open(circuit, for_recovery)
        return circuit

    async def admit(self, *, for_recovery: bool) -> Circuit:
        """Admit one call, as the only probe unless the circuit is closed. Pass the result to `record`."""

        def start_probe(circuit: Circuit, breaker: "CircuitBreaker") -> None:
            self._raise_if_open(circuit, for_recovery)  # another process may have just become the probe
            if circuit.state != "closed":
                breaker.half_open()

        circuit = await self.check(for_recovery=for_recovery)
        if circuit.state == "closed":
            return circuit
        return await self._update(start_probe, self._probe_lease)

    async def confirm(self, admitted: Circuit) -> None:
        """Raise `HeldBack` if the circuit has opened since this call was admitted."""
        circuit = await self.circuit()
        if circuit.generation != admitted.generation:
            self._raise_if_open(circuit, for_recovery=False)

    async def pause(self, seconds: float) -> None:
        """Open the circuit for as long as the backend has asked, unless it is already open for longer."""

        def open_for_pause(circuit: Circuit, breaker: "CircuitBreaker") -> None:
            if circuit.state != "open" or self._time_left(circuit) < seconds:
                breaker.open()
                circuit.last_ending = _PAUSED

        await self._update(open_for_pause, seconds)

    async def record(self, admitted: Circuit, *, failed: bool, ending: str) -> None:
        """Count the outcome of a call, unless the state has changed since it was admitted."""

        def outcome() -> None:
            if failed:
                raise ConnectionError

        def replay(circuit: Circuit, breaker: "CircuitBreaker") -> None:
            if circuit.generation == admitted.generation:
                circuit.last_ending = ending
                with suppress(ConnectionError):
                    breaker.call(outcome)

        # In the usual case nothing would change, and pybreaker stays unloaded.
        if failed or admitted.state != "closed" or self._last_seen().failures:
            await self._update(replay, self._reset)

    async def release(self, admitted: Circuit) -> None:
        """End a call that says nothing of the backend's health. If it was the probe, the next call probes instead."""

        def reopen(circuit: Circuit, breaker: "CircuitBreaker") -> None:
            if circuit.generation == admitted.generation:
                breaker.open()

        if admitted.state != "closed":
            await self._update(reopen, 0.0)

    def _last_seen(self) -> Circuit:
        return Circuit.load(self._pacing.last_seen(BREAKER))

    def _raise_if_open(self, circuit: Circuit, for_recovery: bool) -> None:
        if circuit.state == "closed":
            return
        wait = self._time_left(circuit)
        if circuit.last_ending == _PAUSED:
            if wait > 0:
                retry_after = wait if circuit.state == "open" else _PROBE_POLL
                raise Paused("The backend has asked for a pause, so the call was not sent.", retry_after)
            return
        if for_recovery:
            wait += min(_RECOVERY_DELAY, self._reset)
        elif circuit.state == "half-open":
            wait = min(wait, 2.0)  # the probe may succeed long before its lease runs out
        if wait > 0:
            raise CircuitOpen(f"{circuit.failures} calls in a row failed.{_CAUSES.get(circuit.last_ending, '')}", wait)

    def _was_clock_set_back(self, circuit: Circuit) -> bool:
        return circuit.state != "closed" and self._clock() < circuit.since - self._reset

    def _restart_wait(self, circuit: Circuit, breaker: "CircuitBreaker") -> None:
        """Nobody knows how much of the wait had passed, and its stored end is now far too late."""
        if self._was_clock_set_back(circuit):
            now = self._clock()
            circuit.since, circuit.until = now, now + circuit.until - circuit.since

    def _time_left(self, circuit: Circuit) -> float:
        return self._clock.time_left(circuit.until, circuit.until - circuit.since)

    async def _update(self, change: Callable[[Circuit, "CircuitBreaker"], None], duration: float) -> Circuit:
        """Let pybreaker change the stored circuit atomically. A state that it enters lasts `duration` seconds."""
        if not self._storage_module:  # on a thread, because the import can take half a second
            self._storage_module = await asyncio.to_thread(importlib.import_module, "bridge.guard.pybreaker_storage")
        breaker_for = self._storage_module.breaker_for

        def apply(stored: bytes | None) -> tuple[bytes, Circuit]:
            circuit = Circuit.load(stored)
            change(circuit, breaker_for(circuit, self._fail_max, self._clock(), duration))
            return circuit.dump(), circuit

        return await self._pacing.update(BREAKER, apply)
