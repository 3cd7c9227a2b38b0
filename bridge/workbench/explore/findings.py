"""What exploring a service yields: findings of eight kinds, and questions for a person.

A `summary`, a `text` and a question may quote business data. Generated code holds such values only in probes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from bridge.dictionary.entries import Exchange
from bridge.errors import Json
from bridge.workbench.recording.call import RecordedCall

Path: TypeAlias = tuple[str, ...]
"""The keys that lead to a value. A list on the way adds no step."""
Cause: TypeAlias = Literal["not_found", "missing", "invalid", "state", "no_lines", "over_limit"]


class Place(NamedTuple):
    """A field of a request or of a reply, or an operation as a whole."""

    operation: str
    side: Literal["in", "out", ""] = ""
    path: Path = ()

    def __str__(self) -> str:
        return ".".join(filter(None, (self.operation, self.side, *self.path)))


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: ClassVar[str]
    places: tuple[Place, ...]
    confidence: float
    """A rank of the evidence from 0 to 1, not a measured probability."""
    summary: str
    evidence: tuple[RecordedCall, ...]
    probe: tuple[Exchange, ...] = ()
    """Calls that show it again. Empty where none can, as when showing it used up the state that it needs."""


@dataclass(frozen=True, kw_only=True)
class LinkFinding(Finding):
    """One identifier, in several places."""

    kind = "link"
    keys: tuple[Place, ...]
    """The places where it is a record's own key. Elsewhere it refers to that record."""


@dataclass(frozen=True, kw_only=True)
class CodeFinding(Finding):
    """A small closed set of values, in one field."""

    kind = "code"
    values: tuple[Json, ...]


@dataclass(frozen=True, kw_only=True)
class DateFinding(Finding):
    kind = "date"
    form: str | None
    """A key of `DATE_FORMS`. None if several fit, and then a question names them."""
    none: tuple[Json, ...] = ()
    """The values that stand for no date."""


@dataclass(frozen=True, kw_only=True)
class MoneyFinding(Finding):
    """Amounts in minor units."""

    kind = "money"
    decimals: int = 2


@dataclass(frozen=True, kw_only=True)
class MoreSign:
    """How a reply says that more rows follow."""

    by: Literal["flag", "token", "total", "full_page"]
    """`flag`: `place` holds `value`. `token`: `place` is not blank, nor `value`. `total`: `place` counts all rows."""
    place: Place | None = None
    value: Json = None


@dataclass(frozen=True, kw_only=True)
class PagingFinding(Finding):
    """Its place is the input that moves on."""

    kind = "paging"
    style: Literal["key", "offset", "page", "token"]
    rows: Place
    source: Place | None = None
    """What goes into the input: a field of the last row for `key`, and of the reply for `token`."""
    first: int = 0
    """The offset of the first row, or the number of the first page."""
    repeats_key: bool = False
    """Whether a page starts with the row whose key was given."""
    more: MoreSign
    page_size: int | None = None
    """The rows of a full page, if one was seen."""
    size_input: Place | None = None
    """An input that sets the size of a page."""

    @property
    def inputs(self) -> tuple[Place, ...]:
        return (*self.places, self.size_input) if self.size_input else self.places


@dataclass(frozen=True, kw_only=True)
class Condition:
    """One cause of a fault."""

    cause: Cause
    places: tuple[Place, ...]
    text: str
    """Names places and codes, and no other business data."""


@dataclass(frozen=True, kw_only=True)
class FaultFinding(Finding):
    """A code that one operation gives, and what draws it."""

    kind = "fault"
    code: str
    conditions: tuple[Condition, ...]
    in_reply: Place | None = None
    """Where a normal reply holds the code, unless it comes as a fault."""
    changes_nothing: bool = False
    """Whether the operation only reads, found no record to change, or left what reads show as it was."""


@dataclass(frozen=True, kw_only=True)
class DraftStatus:
    """The read that tells a draft from a committed record."""

    id_input: Place
    place: Place
    draft_values: tuple[Json, ...]
    gone_fault: str | None = None
    """The code that it gives for a deleted draft."""
    gone_values: tuple[Json, ...] = ()
    """What `place` holds for a discarded draft that can still be read."""


@dataclass(frozen=True, kw_only=True)
class SequenceFinding(Finding):
    """Writes that need one another. Each part is the input that takes the draft's id."""

    kind = "sequence"
    open: Place
    """The field of a reply that gives the id."""
    lines: tuple[Place, ...] = ()
    commit: Place
    discard: Place | None = None
    cancel: Place | None = None
    """It works on a committed record only."""
    discard_is_guarded: bool = False
    """Whether `discard` was seen to refuse a committed record, and `commit` a discarded one."""
    status: DraftStatus | None = None
    reference: Place | None = None
    """An input of the opening call that keeps a text of 20 characters."""
    find_by_reference: Place | None = None
    """An input of a read that finds drafts by that text."""


@dataclass(frozen=True, kw_only=True)
class SideEffectFinding(Finding):
    """A write changes something that it was not given. Its places are the operation, then where that is read."""

    kind = "side_effect"


@dataclass(frozen=True, slots=True)
class Question:
    """Something that is only plausible, or that behaviour cannot show."""

    places: tuple[Place, ...]
    text: str


@dataclass(frozen=True, slots=True)
class ReplyStatus:
    """A field of a normal reply that says whether the call worked."""

    place: Place
    success: Json


@dataclass(frozen=True, kw_only=True)
class Discoveries:
    findings: Sequence[Finding] = ()
    questions: Sequence[Question] = ()
    columns: Sequence[tuple[Place, ...]] = ()
    """Each field that was seen, grouped with the other places that hold the same value, inputs included."""
    statuses: Sequence[ReplyStatus] = ()
    examples: Mapping[str, RecordedCall] = field(default_factory=dict)
    """For each operation that worked, the call with the fewest arguments. It shows what a required filter takes."""


@dataclass(frozen=True, kw_only=True)
class Exploration:
    """One run of `explore`, with the earlier runs that it resumed."""

    discoveries: Discoveries
    calls: int
    """The calls that this run sent to the backend."""
    exchanges: int
    """All that were analysed, recorded ones included."""
    stopped: str | None = None
    """Why it ended before it ran out of things to try."""
    has_failed: bool = False
    """Whether the backend, and not the budget, ended it."""
    left_behind: Sequence[str] = ()
    """One sentence for each change that its writes made and did not undo."""
