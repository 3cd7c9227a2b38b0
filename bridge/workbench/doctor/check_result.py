"""The result of one of the doctor's checks."""

import enum
from dataclasses import dataclass


class Status(enum.StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: str
    status: Status
    message: str
    """For a warning or a failure, the cause and then the fix."""
    details: tuple[str, ...] = ()
