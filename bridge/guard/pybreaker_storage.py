"""pybreaker on the circuit that all processes share. Slow to import, since pybreaker imports redis if it can."""

from datetime import UTC, datetime

import pybreaker

from bridge.guard.circuit import Circuit


class CircuitStorage(pybreaker.CircuitBreakerStorage):
    """pybreaker's view of the stored circuit during one atomic update. A state that it enters lasts `duration`."""

    def __init__(self, circuit: Circuit, now: float, duration: float) -> None:
        super().__init__("store")
        self._circuit = circuit
        self._now = now
        self._duration = duration
        self._successes = 0  # not stored: one success closes the circuit

    @property
    def state(self) -> str:
        return self._circuit.state

    @state.setter
    def state(self, state: str) -> None:
        self._circuit.state = state
        self._circuit.generation += 1
        self._circuit.since = self._now
        self._circuit.until = self._now + self._duration

    @property
    def counter(self) -> int:
        return self._circuit.failures

    def increment_counter(self) -> None:
        self._circuit.failures += 1

    def reset_counter(self) -> None:
        self._circuit.failures = 0

    @property
    def success_counter(self) -> int:
        return self._successes

    def increment_success_counter(self) -> None:
        self._successes += 1

    @property
    def opened_at(self) -> datetime | None:
        return datetime.fromtimestamp(self._circuit.since, UTC)

    @opened_at.setter
    def opened_at(self, local_time: datetime) -> None:
        """Ignored: pybreaker passes this machine's time, and `state` records the time that all replicas go by."""


def breaker_for(circuit: Circuit, fail_max: int, now: float, duration: float) -> pybreaker.CircuitBreaker:
    storage = CircuitStorage(circuit, now, duration)
    return pybreaker.CircuitBreaker(fail_max, state_storage=storage, throw_new_error_on_trip=False)
