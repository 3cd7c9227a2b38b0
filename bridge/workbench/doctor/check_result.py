"""The result of one of the doctor's checks."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    """For a warning or a failure, the cause and then the fix."""
    details: tuple[str, ...] = ()
