"""What is recorded of one run: the calls that the relay saw, the answers of the plan's reads, and the outcomes."""

import enum
from dataclasses import dataclass, field

from bridge.backends.interface import Reply
from bridge.errors import Json
from bridge.toolset.evidence import Evidence
from bridge.writes.state_machine import Outcome
from bridge.writes.write import Write


class FaultKind(enum.StrEnum):
    """The fault that the relay injects into a call."""

    LOST_REQUEST = "lost_request"
    LOST_REPLY = "lost_reply"
    LATE = "late"
    KILL = "kill"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Role(enum.StrEnum):
    """What a call is for, in its plan."""

    SEND = "send"
    OPEN = "open"
    ADD = "add"
    STEP = "step"
    COMMIT = "commit"
    DISCARD = "discard"
    RACING_DISCARD = "racing_discard"
    """A guarded discard that is sent while the commit is in doubt."""
    UNDO = "undo"
    ROLLBACK = "rollback"

    @property
    def discards(self) -> bool:
        return self in (Role.DISCARD, Role.RACING_DISCARD)

    @property
    def cleans_up(self) -> bool:
        return self.discards or self in (Role.UNDO, Role.ROLLBACK)


@dataclass(frozen=True, slots=True)
class Target:
    """One call of the write. It is the same in every run, and however often that call is sent."""

    role: Role
    operation: str
    number: int = 0
    """Its place among the write's own calls, from 1. For an undo, that of its step; 0 for other clean-up."""

    def __str__(self) -> str:
        if self.role is Role.UNDO:
            return f"{self.operation} (undo of call {self.number})"
        if self.role.cleans_up:
            return f"{self.operation} ({self.role.replace('_', ' ')})"
        return f"{self.operation} (call {self.number}, {self.role})"


@dataclass(frozen=True, slots=True)
class Injection:
    target: Target
    fault_kind: FaultKind

    def __str__(self) -> str:
        return f"{self.fault_kind.words} at {self.target}"


class Ending(enum.Enum):
    """What the backend made of a request."""

    UNSENT = enum.auto()
    OK = enum.auto()
    REFUSED = enum.auto()
    """With a fault that is declared to change nothing."""
    DONE_ALREADY = enum.auto()
    UNCLEAR = enum.auto()
    """The relay cannot tell either, as after a fault that nothing declares."""


@dataclass(eq=False, slots=True)
class SeenCall:
    """One writing request. All times in this module are the event loop's."""

    target: Target
    arguments: dict[str, Json]
    journalled: Write
    """The write as the journal held it when the request left the bridge."""
    sent: float
    ended: float
    ending: Ending = Ending.UNSENT
    fault_kind: FaultKind | None = None
    reply: Reply | None = None
    failure: Exception | None = None


class Question(enum.StrEnum):
    """One of a plan's reads."""

    FIND = "find"
    STATE = "state"
    LOOKUP = "lookup"
    POLL = "poll"


@dataclass(frozen=True, eq=False, slots=True)
class ReadAnswer:
    question: Question
    function: str
    about: Target | Json
    """The call that a `lookup` or `poll` was asked about, or the id that `state` was given."""
    asked: float
    answered: float
    value: object
    """What the function returned or raised."""

    @property
    def job_runs(self) -> bool:
        return self.question is Question.POLL and self.value is Evidence.INCONCLUSIVE


@dataclass(slots=True)
class Run:
    """The write, made once with these faults."""

    number: int
    injections: tuple[Injection, ...]
    calls: list[SeenCall] = field(default_factory=list)
    answers: list[ReadAnswer] = field(default_factory=list)
    reported: set[Outcome] = field(default_factory=set)
    """Every outcome that an agent was told, or would have been on asking."""
    write: Write | None = None
    """As the journal held it in the end."""
    failure: str | None = None
    """The error that the tool, or a set-up call, answered with."""
    set_up_writes: list[tuple[str, dict[str, Json], dict[str, Json]]] = field(default_factory=list)
    """The name, arguments and answer of each set-up call that may have left something."""
    disturbance: str | None = None
    """Trouble that was not injected, and that would make a verdict of wrong unsafe."""
    seconds: float = 0.0

    @property
    def missed(self) -> list[Injection]:
        """The faults whose call never came."""
        made = {Injection(call.target, call.fault_kind) for call in self.calls if call.fault_kind}
        return [injection for injection in self.injections if injection not in made]

    @property
    def own_calls(self) -> list[SeenCall]:
        """The requests that the tool asked for, as opposed to clean-up."""
        return [call for call in self.calls if not call.target.role.cleans_up]

    def requests(self, target: Target) -> list[SeenCall]:
        return [call for call in self.calls if call.target == target]

    def step_at(self, index: int) -> Target:
        """The call that the journal has at this index of a write's `steps`."""
        return [call for call in self.own_calls if len(call.journalled.step_calls) == index][-1].target
