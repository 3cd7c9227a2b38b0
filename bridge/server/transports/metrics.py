"""Prometheus metrics. No label holds a caller, an argument or a name that a client made up."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from bridge.server.engine import Engine
from bridge.store import StoreError
from bridge.telemetry.events import BackendCall, EventListener, ToolCall
from bridge.writes.journal_keys import Standing

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45)
_STATES = {
    "pending": (Standing.AWAITING_APPROVAL, Standing.PENDING),
    "unknown": (Standing.UNKNOWN,),
    "cleaning_up": (Standing.CLEANING_UP,),
    "needs_person": (Standing.NEEDS_PERSON,),
}


class Metrics(EventListener):
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        counter = partial(Counter, namespace="legacy_bridge", registry=registry)
        gauge = partial(Gauge, namespace="legacy_bridge", registry=registry)
        seconds = partial(Histogram, namespace="legacy_bridge", unit="seconds", buckets=_BUCKETS, registry=registry)
        self._tool_calls = counter("tool_calls", "Tool calls answered.", ["tool", "outcome", "error"])
        self._backend_calls = counter("backend_calls", "Calls made to the backend.", ["operation", "ending"])
        self._tool_seconds = seconds("tool_call", "Time to answer a tool call.")
        self._backend_seconds = seconds("backend_call", "Time that a backend call took.")
        self._waits = seconds("token_wait", "Time that a backend call waited for its token.")
        self._breaker = gauge("breaker_state", "1 for the state that the circuit is in.", ["state"])
        self._unresolved = gauge("unresolved_writes", "Writes that are not closed, on all replicas.", ["state"])
        self._store_up = gauge("store_up", "Whether the store answered during this scrape.")

    def backend_call(self, call: BackendCall) -> None:
        self._backend_calls.labels(call.operation, call.ending).inc()
        self._backend_seconds.observe(call.seconds)
        self._waits.observe(call.waited)

    def tool_call(self, call: ToolCall) -> None:
        if not call.unattended:
            tool = "unknown" if call.error == "unknown_tool" else call.tool
            self._tool_calls.labels(tool, call.outcome, call.error or "").inc()
            self._tool_seconds.observe(call.seconds)

    async def scrape(self, engine: Engine) -> bytes:
        try:
            circuit, counts = await engine.gate.breaker.circuit(), await engine.journal.count_unresolved()
        except StoreError:
            self._store_up.set(0)
            self._breaker.clear()
            self._unresolved.clear()
        else:
            self._store_up.set(1)
            for state in ("closed", "open", "half-open"):
                self._breaker.labels(state).set(state == circuit.state)
            for state, standings in _STATES.items():
                self._unresolved.labels(state).set(sum(counts[standing] for standing in standings))
        return generate_latest(self._registry)
