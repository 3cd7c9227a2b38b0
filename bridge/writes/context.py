"""What all the writes of one process share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from bridge.clock import Clock
from bridge.guard.gate import Gate
from bridge.guard.read_cache import SharedReads
from bridge.telemetry.events import EventListener
from bridge.toolset.write_plans import Plan
from bridge.writes.journal import Journal


@dataclass(frozen=True, slots=True)
class WriteContext:
    journal: Journal
    gate: Gate
    reads: SharedReads
    toolset: str
    """Its name, or empty for generated tools. A process recovers only the writes of its own toolset."""
    plans: Mapping[str, Plan]
    settle_seconds: float
    """How long after it was sent a call may still take effect."""
    process_id: str
    listeners: Sequence[EventListener]
    clock: Clock
    random: Random
