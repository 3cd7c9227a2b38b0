"""Exchanges as they were on the wire, and the count of those that were saved and skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from bridge.workbench.recording.call import RecordedCall

Headers: TypeAlias = Sequence[tuple[str, str]]

_MAX_REASONS = 20
_OTHER = "other reasons"


@dataclass(frozen=True, slots=True, repr=False)
class HttpMessage:
    body: bytes
    headers: Headers = ()

    def header(self, name: str) -> str:
        """The first value of the header with this lower-case name, or an empty text."""
        return next((value for each, value in self.headers if each.lower() == name), "")


@dataclass(frozen=True, slots=True, repr=False)
class RawExchange:
    request: HttpMessage
    reply: HttpMessage | None
    """None for a request that its source keeps without one."""
    status: int = 200
    url: str = ""
    secrets: Sequence[str] = ()
    """Any that its source knows of, beside those in the messages."""


class Skipped(Exception):
    """An exchange that cannot be recorded. The message is a clause that says why, and quotes none of its values."""


@dataclass
class Tally:
    saved: int = 0
    unanswered: int = 0
    """Those of `saved` that have no reply."""
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason."""
    _first: dict[str, str] = field(default_factory=dict)

    def count(self, call: RecordedCall) -> None:
        self.saved += 1
        self.unanswered += not call.is_answered

    def skip(self, reason: str, where: str) -> None:
        if reason not in self.skipped and len(self.skipped) >= _MAX_REASONS:
            reason = _OTHER
        self.skipped[reason] += 1
        self._first.setdefault(reason, where)

    def reasons(self) -> Iterator[str]:
        """A sentence for each reason, the most frequent first."""
        if self.unanswered:
            yield f"No reply was kept for {self.unanswered:,} of the requests, so the mock cannot replay them."
        for reason, count in self.skipped.most_common():
            yield f"Skipped {count:,}: {reason} ({'first ' if count > 1 else ''}at {self._first[reason]})."
