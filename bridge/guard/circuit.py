"""The circuit breaker's entry in the store."""

import json
from dataclasses import astuple, dataclass


@dataclass(slots=True)
class Circuit:
    """Stored as a JSON list that released replicas share, so the order of the fields is fixed."""

    state: str = "closed"
    """As pybreaker spells it: closed, open or half-open."""
    failures: int = 0
    generation: int = 0
    """Counts the changes of state, so that the outcome of a call admitted before a change can be ignored."""
    since: float = 0.0
    until: float = 0.0
    """When an open circuit may be probed, or when the probe's lease runs out."""
    last_ending: str = ""
    """How the last counted call ended, as the audit log spells it, or `paused` if the backend asked for a pause."""

    @classmethod
    def load(cls, stored: bytes | None) -> "Circuit":
        return cls(*json.loads(stored)) if stored else cls()

    def dump(self) -> bytes:
        return json.dumps(astuple(self)).encode()
