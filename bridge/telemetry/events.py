"""The events that feed the audit log and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridge.errors import Json


@dataclass(frozen=True, slots=True)
class BackendCall:
    operation: str
    ending: str
    """`ok`, `fault`, `busy`, `timeout`, `cut_off`, `bad_reply` or `not_sent`."""
    waited: float
    """Seconds spent waiting for a token."""
    seconds: float


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One answer to an agent or, if `unattended`, the outcome of a write for which no agent was waiting."""

    started: float
    seconds: float
    caller: str
    tool: str
    arguments: dict[str, Json]
    calls: Sequence[BackendCall]
    outcome: str
    """A write's outcome; otherwise `ok`, `error` or `cancelled`."""
    error: str | None = None
    write_id: str | None = None
    approved_by: str | None = None
    unattended: bool = False


class EventListener:
    """Subclass this to receive events. A listener must be quick, and must not raise."""

    def backend_call(self, call: BackendCall) -> None:
        pass

    def tool_call(self, call: ToolCall) -> None:
        pass
