"""One write as the journal holds it, and its moves through the state machine. No I/O and no clock."""

from dataclasses import dataclass, field, replace
from typing import Any

from bridge.errors import Json
from bridge.writes.state_machine import (
    CLOSED,
    DRAFT_MAY_REMAIN,
    REPORTS,
    TRANSITIONS,
    Basis,
    Cleanup,
    Event,
    IllegalStep,
    Outcome,
    Phase,
)


@dataclass(frozen=True, slots=True)
class StepCall:
    """One call of a `Steps` plan."""

    step: int
    """The position of its step in the plan. For an undo, that of the step that it undoes."""
    operation: str
    sent: dict[str, Json]
    """Its arguments, as on the wire."""
    given: dict[str, Json] | None = None
    """The wire values of its reply or lookup, by field name. None while neither has given any."""
    is_undo: bool = False
    is_staged: bool = False
    """Whether it waits in a session for a commit."""
    sends: int = 1
    was_answered: bool = False
    """Whether the backend has had its say on this call, so that sending it again would be a second one."""
    was_refused: bool = False
    """Whether its latest resend was refused."""
    was_accepted: bool = False
    """Whether its job is known to have started."""
    was_seen: bool = False
    """Whether a read has shown its effect."""
    is_mixed: bool = False
    """Whether its reply reported success for some rows and failure for others."""
    is_undone: bool = False
    undos_left: int = 3
    """How often its undo may still be sent and be found to have done nothing."""


@dataclass(frozen=True, slots=True)
class Write:
    """One write, as the journal stores it under these field names. Its id is also the reference on its draft."""

    id: str
    caller: str
    toolset: str
    tool: str
    arguments: dict[str, Json]
    fingerprint: str
    """A digest of the arguments as they were spelt. It tells the same write where a row has no `identity`."""
    key: str | None
    started: float
    phase: Phase = Phase.STARTED
    owner: str | None = None
    due: float | None = None
    """When the owner's lease runs out; without an owner, when to look again, to let an approval expire or, once
    closed, to forget the row. None when only a person can take it further."""
    revision: int = 0
    entries: int = 0
    """The length of its history."""
    approved_by: str | None = None
    draft_id: Json = None
    sent: dict[str, Json] | None = None
    """The arguments of the last single call, for its lookup."""
    done: list[dict[str, Json]] = field(default_factory=list)
    """The arguments of the single calls that took effect."""
    settled_at: float = 0.0
    """After this time, a read that finds no trace of the doubtful call proves that it never landed."""
    looks: int = 0
    """How many scheduled checks in a row have failed to settle it."""
    ended: float | None = None
    result: dict[str, Json] | None = None
    failure: dict[str, Json] | None = None
    note: str | None = None
    """Why it is not closed yet, or what a person said on closing it."""

    # The first release has none of the fields below, so its rows have None in each.
    login: str | None = None
    """A digest of the login that it was made under. None if it belongs to every login."""
    identity: str | None = None
    """A digest of the canonical values that make two calls the same write."""
    values: str | None = None
    """A digest of the canonical values of all its arguments, which is what an approval covers."""
    basis: Basis | None = None
    """The weakest of the facts that its outcome rests on so far."""
    calls_wanted: int | None = None
    """How many single calls the tool wants to take effect, once that is known."""
    clock_offset: float | None = None
    """The clock less the machine's monotonic time when `settled_at` was set, to tell a later step of the clock."""
    has_copies: bool | None = None
    """Whether a search has found several records with its reference, before its draft's id was known."""
    steps: tuple[StepCall, ...] | None = None
    """The calls of a `Steps` plan that took effect, those since undone included. None until it sends its first."""
    call: StepCall | None = None
    """The step or undo that was sent last, while it is not known how that ended."""
    has_stray: bool | None = None
    """Whether a call was sent again while its first request could still land."""
    sent_by: str | None = None
    """Tells which attempt sent `call`, and so whether one that has lost its lease still knows better."""
    preview: dict[str, Json] | None = None
    """For whoever approves it: under `result` what the toolset's preview gave, or under `failure` why it gave none."""

    @property
    def preview_result(self) -> Json:
        return (self.preview or {}).get("result")

    @property
    def preview_failure(self) -> Json:
        return (self.preview or {}).get("failure")

    @property
    def step_calls(self) -> tuple[StepCall, ...]:
        return self.steps or ()

    @property
    def standing(self) -> list[StepCall]:
        """The steps that took effect and are not undone. Undoing goes last first, so they are a start of `steps`."""
        return [call for call in self.step_calls if not call.is_undone]

    def with_last_standing(self, **fields: Any) -> tuple[StepCall, ...]:
        """`steps`, with some fields of the last one that stands changed."""
        *earlier, last = self.standing
        return (*earlier, replace(last, **fields), *self.step_calls[len(earlier) + 1 :])

    @property
    def outcome(self) -> Outcome:
        return REPORTS[self.phase][0]

    @property
    def cleanup(self) -> Cleanup:
        return Cleanup.NEEDS_PERSON if self.due is None else REPORTS[self.phase][1]

    @property
    def evidence(self) -> Basis | None:
        """What the outcome rests on. None while it is pending or unknown."""
        if self.outcome in (Outcome.PENDING, Outcome.UNKNOWN):
            return None
        if self.phase in DRAFT_MAY_REMAIN or self.may_lack_calls:
            return Basis.ASSUMED
        ruled = self.closed and self.note  # a row of the first release keeps no other sign of what it rests on
        return self.basis or (Basis.PERSON if ruled else Basis.ASSUMED)

    @property
    def may_lack_calls(self) -> bool:
        """Whether it counts as applied though its tool was stopped, and had not said how many calls it would make."""
        is_open_ended = bool(self.done) and self.calls_wanted is None
        return self.phase is Phase.APPLIED and is_open_ended and self.basis not in (None, Basis.PERSON)

    @property
    def took_effect(self) -> bool:
        return self.outcome in (Outcome.APPLIED, Outcome.PARTIAL)

    @property
    def closed(self) -> bool:
        return self.phase in CLOSED

    @property
    def is_unstarted(self) -> bool:
        return self.phase in (Phase.AWAITING_APPROVAL, Phase.APPROVED)

    @property
    def closing_event(self) -> Event:
        """The event for the end of its tool."""
        lacks_calls = self.phase is Phase.CHANGED and len(self.done) < (self.calls_wanted or 0)
        return Event.CUT_SHORT if lacks_calls else Event.STOP

    def is_due(self, now: float) -> bool:
        return self.due is not None and self.due <= now

    def is_owned(self, now: float) -> bool:
        return self.owner is not None and not self.is_due(now)

    def is_visible_to(self, login: str | None) -> bool:
        return None in (self.login, login) or self.login == login

    def is_same_as(self, earlier: "Write") -> bool:
        return self.identity == earlier.identity if earlier.identity else self.fingerprint == earlier.fingerprint

    def weakest(self, basis: Basis) -> Basis:
        """The basis of an outcome that rests on one more fact."""
        return min(basis, self.basis or basis, key=list(Basis).index)

    def allows(self, event: Event) -> bool:
        return event in TRANSITIONS[self.phase]

    def after(self, event: Event, **fields: Any) -> "Write":
        """The write after `event`, with `fields` changed. Raises `IllegalStep`."""
        if not self.allows(event):
            raise IllegalStep(f"{event} cannot follow {self.phase}")
        phase = TRANSITIONS[self.phase][event]
        if phase is Phase.STARTED and self.done:  # this call had no effect, but an earlier one did
            phase = Phase.CHANGED
        if phase in (Phase.NOT_APPLIED, Phase.UNDONE):
            # With no weaker fact on record, every call was held back, declared refused or never committed.
            fields.setdefault("basis", self.basis or Basis.REPLY)
        return replace(self, phase=phase, **fields)
