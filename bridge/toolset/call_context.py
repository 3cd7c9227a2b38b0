"""One call of a tool, as seen from inside: who asks, and how to reach them while it runs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bridge.telemetry.events import BackendCall

TIME_LIMIT = 45.0
"""Seconds within which a tool answers; clients give up at 50 or later."""

_A_DAY = 86_400.0


@dataclass(frozen=True, slots=True)
class Question:
    """For the person behind the client, never for the model."""

    write_id: str
    preview: str


class AskFirst(Exception):
    """The client takes questions only as a call's answer, and will then repeat the call with the person's reply."""

    def __init__(self, question: Question) -> None:
        super().__init__(question.write_id)
        self.question = question


@dataclass(frozen=True, slots=True)
class CallContext:
    caller: str
    progress: Callable[[float, float | None, str], Awaitable[None]] | None = None
    confirm: Callable[[Question], Awaitable[bool | None]] | None = None
    """Gives None where the person says neither yes nor no. May raise `AskFirst`."""
    may_write: bool = True
    in_person: bool = False
    """From the command line, where the process ends with the answer: so it is given whole, and only when final."""
    calls: list[BackendCall] = field(default_factory=list)
    """The backend calls made for it so far."""

    @property
    def patience(self) -> float:
        return _A_DAY if self.in_person else TIME_LIMIT
