"""The two errors that leave the bridge: one for the person running it, one for the agent."""

from typing import Any, Literal, TypeAlias

from bridge.json_values import plain

Json: TypeAlias = Any
"""Whatever `json.dumps` takes."""

Retry: TypeAlias = Literal["no", "later", "after_fix", "check_status"]


class UsageError(Exception):
    """A mistake that the person running the bridge can mend. The message is one line: the cause, then the fix."""


class ToolError(Exception):
    """A failure that an agent can act on: a stable code, what it means, and what to do about it.

    Further keyword arguments become further keys of the error object; those that are None are left out.
    """

    def __init__(self, error: str, meaning: str, remediation: str, retry: Retry = "no", **details: Json) -> None:
        super().__init__(f"{error}: {meaning}")
        self.error = error
        self.meaning = meaning
        self.remediation = remediation
        self.retry = retry
        self.details = {key: value for key, value in details.items() if value is not None}

    def to_json(self) -> dict[str, Json]:
        return {
            "error": self.error,
            "meaning": self.meaning,
            "remediation": self.remediation,
            "retry": self.retry,
            **plain(self.details),
        }


class InvalidArguments(ToolError):
    """Arguments that were refused before anything was sent. Each problem names a field and the form it needs."""

    _SHOWN = 20

    def __init__(self, problems: list[str]) -> None:
        more = f"; and {len(problems) - self._SHOWN} more" if len(problems) > self._SHOWN else ""
        meaning = "; ".join(problems[: self._SHOWN]) + more
        super().__init__("invalid_arguments", meaning, "Correct these arguments and call again.", "after_fix")
        self.problems = problems
