"""The circuit breaker: calls are admitted here, run outside any lock, and their outcomes replayed through pybreaker."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from typing import TypeVar

from bridge.backends.held_back import CircuitOpen
from bridge.clock import Clock
from bridge.store import Store, update

T = TypeVar("T")

_KEY = "breaker/1"
_AGENTS_FIRST = 5.0  # seconds for which recovery leaves a due probe to agents' calls
# Only the kind of failure is told, since its text may be about another caller's request.
_CAUSES = {
    "not_sent": " The last could not be sent.",
    "timeout": " The last timed out.",
    "cut_off": " The last was cut off.",
    "bad_reply": " The last got a reply that could not be read.",
    "fault": " The last got a fault that means trouble in the backend.",
}


@dataclass(frozen=True, slots=True)
class Circuit:
    state: str = "closed"
    """As pybreaker spells it: closed, open or half-open."""
    failures: int = 0
    era: int = 0
    """Counts the changes of state, so that the outcome of a call from before one is ignored."""
    since: float = 0.0
    until: float = 0.0
    """When an open circuit may be probed, or when the lease of the probe runs out."""
    ending: str = ""
    """That of the last call that was counted, as the audit log spells it."""


class Breaker:
    def __init__(self, store: Store, failures: int, reset: float, probe_lease: float, clock: Clock) -> None:
        self._store = store
        self._failures = failures
        self._reset = reset
        self._probe_lease = probe_lease
        self._clock = clock

    async def circuit(self) -> Circuit:
        return _load(await self._store.get(_KEY))

    async def check(self, *, for_recovery: bool) -> None:
        """Raise `CircuitOpen` unless a call would be admitted now."""
        self._check(await self.circuit(), for_recovery)

    async def admit(self, *, for_recovery: bool) -> Circuit:
        """Let one call through, as the only probe if the circuit is not closed. The answer goes to `record`."""

        def change(circuit: Circuit) -> tuple[Circuit, Circuit]:
            self._check(circuit, for_recovery)
            if circuit.state != "closed":
                circuit = self._enter(circuit, "half-open", self._probe_lease)
            return circuit, circuit

        return await self._change(change)

    async def record(self, admitted: Circuit, *, failed: bool | None, ending: str = "") -> None:
        """`failed` is None for a call that says nothing of the backend's health; a probe then passes to the next."""

        def change(circuit: Circuit) -> tuple[Circuit, None]:
            if circuit.era != admitted.era:
                return circuit, None
            if failed is None:
                return (circuit if circuit.state == "closed" else self._enter(circuit, "open", 0.0)), None
            if not failed and circuit.state == "closed" and not circuit.failures:
                return circuit, None
            state, failures = _replay(circuit, self._failures, failed)
            circuit = replace(circuit, failures=failures, ending=ending)
            return (circuit if state == circuit.state else self._enter(circuit, state, self._reset)), None

        await self._change(change)

    def _check(self, circuit: Circuit, for_recovery: bool) -> None:
        now = self._clock()
        if circuit.state == "closed" or now < circuit.since - self._reset:  # the clock was set back
            return
        wait = circuit.until - now + (min(_AGENTS_FIRST, self._reset) if for_recovery else 0.0)
        if wait > 0:
            probing = circuit.state == "half-open" and not for_recovery
            why = f"{circuit.failures} calls in a row failed.{_CAUSES.get(circuit.ending, '')}"
            raise CircuitOpen(why, min(wait, 2.0) if probing else wait)

    def _enter(self, circuit: Circuit, state: str, seconds: float) -> Circuit:
        now = self._clock()
        return replace(circuit, state=state, era=circuit.era + 1, since=now, until=now + seconds)

    async def _change(self, change: Callable[[Circuit], tuple[Circuit, T]]) -> T:
        def apply(stored: bytes | None) -> tuple[bytes | None, T]:
            old = _load(stored)
            new, answer = change(old)
            return (stored if new is old else json.dumps(astuple(new)).encode()), answer

        return await update(self._store, _KEY, apply)


def _load(stored: bytes | None) -> Circuit:
    return Circuit(*json.loads(stored)) if stored else Circuit()


def _replay(circuit: Circuit, threshold: int, failed: bool) -> tuple[str, int]:
    """The state and failure count at which pybreaker arrives after one more outcome."""
    import pybreaker  # here, because it imports redis where that is installed, and healthy calls never need it

    class StoredCircuit(pybreaker.CircuitMemoryStorage):
        def __init__(self) -> None:
            super().__init__(circuit.state)
            self._fail_counter = circuit.failures

    def outcome() -> None:
        if failed:
            raise ConnectionError

    breaker = pybreaker.CircuitBreaker(threshold, state_storage=StoredCircuit(), throw_new_error_on_trip=False)
    with suppress(ConnectionError):
        breaker.call(outcome)
    return breaker.current_state, breaker.fail_counter
