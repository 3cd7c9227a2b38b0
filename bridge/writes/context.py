"""What all the writes of one process share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from bridge.clock import WatchedClock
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
    """Its name, or empty for generated tools. A process recovers only the writes of its own toolset and login."""
    login: str | None
    """A digest of the login's values that are not secret. None where the settings name the backend."""
    plans: Mapping[str, Plan]
    closed_writes: Mapping[str, str]
    """The operations that must not be sent because of a mistake in the settings, each with the mistake."""
    settle_seconds: float
    """How long after it was sent a call may still take effect, or fail to show in a read."""
    process_id: str
    listeners: Sequence[EventListener]
    clock: WatchedClock
    random: Random
