"""An answer key: what each field of a service really holds, and what its operations really do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from bridge.dictionary.date_forms import DATE_FORMS
from bridge.errors import Json


@dataclass(frozen=True, eq=False)
class Column:
    """One value, wherever it appears. A plain one, such as a name or a weight, holds nothing to be found."""

    holds: type[int] | type[str] = int
    _: KW_ONLY
    width: int = 0
    """If set, the number is sent as text of this length, padded with zeros."""

    def to_wire(self, value: Any) -> Json:
        return f"{value:0{self.width}}" if self.width else value

    def from_wire(self, raw: Json) -> Any:
        """A blank number is 0. Raises `ValueError`."""
        return int(str(raw).strip() or 0) if self.holds is int else raw


@dataclass(frozen=True, eq=False, kw_only=True)
class Id(Column):
    required: bool = True
    """False for what identifies a record only loosely, as a line number or a reference does."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Code(Column):
    values: Sequence[Json]


@dataclass(frozen=True, eq=False, kw_only=True)
class Date(Column):
    form: str
    none: Json = None
    """What is sent for no date."""

    def to_wire(self, value: Any) -> Json:
        return self.none if value is None else self.holds(DATE_FORMS[self.form].format(value) or "")

    def from_wire(self, raw: Json) -> Any:
        if raw == self.none or not str(raw).strip("0 "):
            return None
        parsed = DATE_FORMS[self.form].parse(str(raw))
        if parsed is None:
            raise ValueError(f"{raw} is no date")
        return parsed


@dataclass(frozen=True, eq=False, kw_only=True)
class Money(Column):
    decimals: int = 2


@dataclass(frozen=True, eq=False)
class Signal(Column):
    """Says something of the reply itself: that more rows follow, or how the call went."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cursor(Signal):
    """The input that continues a list."""

    styles: Collection[Literal["key", "offset", "page", "token"]]
    """More than one where they behave alike on this service's data."""


@dataclass(frozen=True)
class Cause:
    """One of several causes of a fault, and the column that decides it, if one does."""

    kind: Literal["not_found", "invalid", "state", "no_lines", "over_limit"]
    column: Column | None = None


@dataclass(frozen=True)
class Changes:
    """What a write changes that it was not given."""

    elsewhere: Sequence[Column] = ()
    """Its side effects."""
    own: Sequence[Column] = ()
    """What anyone would expect of it, such as the status that a commit sets."""


@dataclass(frozen=True, kw_only=True)
class AnswerKey:
    columns: Mapping[str, Column]
    """By place."""
    reads: Sequence[str]
    writes: Sequence[str]
    faults: Mapping[str, Collection[str]]
    """The codes of each operation."""
    general_faults: Collection[str] = ()
    """Those that any operation may give, whatever it is sent."""
    causes: Mapping[tuple[str, str], Sequence[Cause]] = field(default_factory=dict)
    """By operation and code."""
    sequence: Mapping[str, str] = field(default_factory=dict)
    """The place of the draft's id in each part: `open`, `lines`, `commit`, `discard` and `cancel`."""
    changes: Mapping[str, Changes] = field(default_factory=dict)
