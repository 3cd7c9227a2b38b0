"""The entries of a data dictionary. One with a probe can be checked on the wire; one without is unconfirmed."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from bridge.dictionary.kinds import Kind
from bridge.errors import Json, Retry


@dataclass(frozen=True)
class Exchange:
    """One raw call and what comes back: part of the reply, or a fault's code.

    A string like `<order>` is a placeholder: the first reply that holds it sets its value, and later uses must agree.
    In an answer, a list that ends in `"..."` has these first rows and any number of others.
    """

    operation: str
    arguments: Mapping[str, Json]
    answer: Mapping[str, Json] | str


@dataclass(frozen=True)
class Probe:
    """Calls that demonstrate an entry's claim, so that anyone can check it again."""

    name: str
    shows: str
    exchanges: Sequence[Exchange]
    needs: str = field(default="", kw_only=True)  # what `check` cannot set up, and so skips it for: "a damaged record"


@dataclass(frozen=True)
class Field:
    """One value of the backend, with the name that tools use for it."""

    name: str
    meaning: str
    kind: Kind = field(default_factory=Kind)
    _: KW_ONLY
    probe: Probe | None = None


@dataclass(frozen=True)
class Table:
    """A table of the backend, with its columns under the backend's own names."""

    name: str
    meaning: str
    columns: Mapping[str, Field]


@dataclass(frozen=True)
class FaultCode:
    """A fault whose code or text holds `code`, and the `error` that an agent gets for it."""

    code: str
    error: str
    meaning: str
    remediation: str
    _: KW_ONLY
    effect: Literal["refused", "busy", "infrastructure", "unknown"]
    """`refused` and `busy` promise that the call changed nothing."""
    retry: Retry = "after_fix"
    probe: Probe | None = None


@dataclass(frozen=True)
class Pages:
    """How a procedure returns a list: at most one way to move on, and one sign that more rows follow.

    It moves on by `after`, `offset`, `number` or `token`. The sign is `more`, `until` or `total`; without those, a
    token that is not blank, or else a page of `size` rows. With no sign there is only one page.
    """

    rows: str
    """Where the rows are in the reply."""
    more: tuple[str, Json] | None = None
    """Where the reply says that more rows follow, and the value that says so."""
    after: tuple[str, str] | None = None
    """The argument that continues the list, and the field of the last row that goes into it."""
    _: KW_ONLY
    repeats_key: bool = False
    """Whether a page starts with the row whose key went into `after`."""
    offset: tuple[str, int] | None = None
    """The argument that takes the position of a page's first row, and the position at which the list starts."""
    number: tuple[str, int] | None = None
    """The argument that takes a page's number, and the number of the first page."""
    token: tuple[str, str] | None = None
    """The argument that continues the list, and where the reply has the value for it."""
    until: tuple[str, Json] | None = None
    """A place that is absent, blank or holds this value on the last page, and on no other."""
    total: str | None = None
    """Where the reply counts the rows of the whole list."""
    size: int | None = None
    """The rows of a full page."""
    size_argument: str | None = None
    """The argument that is sent `size`."""

    def __post_init__(self) -> None:
        signs = list(filter(None, (self.more, self.until, self.total)))
        if len(list(filter(None, (self.after, self.offset, self.number, self.token)))) > 1:
            raise ValueError("Pages moves on by one of after, offset, number and token: keep one")
        if len(signs) > 1:
            raise ValueError("Pages tells that more rows follow by one of more, until and total: keep one")
        if (self.offset or self.number or self.repeats_key) and not (signs or self.size):
            raise ValueError("Pages cannot tell when more rows follow: give more, until, total or size")
        if self.repeats_key and not self.after:
            raise ValueError("repeats_key is for Pages that move on by after")
        if (self.size is not None or self.size_argument) and (self.size or 0) < 1:
            raise ValueError("Pages needs a size of at least 1")


@dataclass(frozen=True)
class Procedure:
    """One backend operation. `takes` and `gives` are keyed by place on the wire, with `/` between nested names."""

    operation: str
    meaning: str
    _: KW_ONLY
    writes: bool
    takes: Mapping[str, Field] = field(default_factory=dict)
    gives: Mapping[str, Field] = field(default_factory=dict)
    """The fields of the reply or, with `pages`, of each row."""
    pages: Pages | None = None
    faults: Sequence[FaultCode] = ()
    probe: Probe | None = None
    fixed: Mapping[str, Json] = field(default_factory=dict)
    """Wire values that every call is sent with, by place."""
    defaults: Mapping[str, Json] = field(default_factory=dict)
    """Wire values by place, sent where a call gives none: the blank of a required filter, or `{}` for its parent."""

    def __post_init__(self) -> None:
        require_distinct_places(self.operation, self.takes, self.fixed)
        for place in self.defaults:
            if not any(f"{taken}/".startswith(f"{place}/") for taken in self.takes):
                raise ValueError(f"{self.operation} has a default at {place!r}, where it takes nothing")


@dataclass(frozen=True)
class Landmine:
    """Dangerous behaviour of the backend that its contract does not mention, and the defence against it."""

    title: str
    danger: str
    defence: str
    _: KW_ONLY
    probe: Probe | None = None


@dataclass(frozen=True)
class Dictionary:
    title: str
    introduction: str = ""
    _: KW_ONLY
    tables: Sequence[Table] = ()
    procedures: Sequence[Procedure] = ()
    faults: Sequence[FaultCode] = ()
    landmines: Sequence[Landmine] = ()


def require_distinct_places(owner: str, fields: Mapping[str, Field], fixed: Mapping[str, Json]) -> None:
    """Refuse a fixed value that would overwrite another value, or be overwritten."""
    for place in fixed:
        for other in (*fields, *(each for each in fixed if each != place)):
            if not (place and other) or f"{place}/".startswith(f"{other}/") or other.startswith(f"{place}/"):
                raise ValueError(f"{owner} has a fixed value at {place!r} and another value at {other!r}: keep one")
