"""The audit log: one line of JSON for each tool call."""

import fnmatch
import json
import logging
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from bridge.clock import timestamp
from bridge.errors import Json, UsageError
from bridge.telemetry.events import EventListener, ToolCall

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
ALWAYS_REDACTED = (
    "*passw*",
    "*pwd*",
    "*secret*",
    "*token*",
    "*apikey*",
    "*api_key*",
    "*credential*",
    "*authorization*",
)

_MAX_CHARACTERS = 500
_MAX_ITEMS = 100
_MAX_DEPTH = 20


class AuditLog(EventListener):
    """The file is opened for each line, so it can be rotated at any time. Processes may share it."""

    def __init__(self, path: Path, redact: Sequence[str]) -> None:
        self._path = path
        globs = "|".join(map(fnmatch.translate, (*ALWAYS_REDACTED, *redact)))
        self._is_sensitive = re.compile(globs, re.IGNORECASE).match
        self._failing = False
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._append(b"")
        except OSError as error:
            raise UsageError(f"cannot write the audit log {path} ({error.strerror}): change [audit] file") from error

    def tool_call(self, call: ToolCall) -> None:
        record = {
            "version": FORMAT_VERSION,
            "time": timestamp(call.started),
            "event": "write_settled" if call.unattended else "tool_call",
            "caller": call.caller,
            "tool": call.tool[:_MAX_CHARACTERS],
            "arguments": self._redacted(call.arguments, 0),
            "backend_calls": [
                {
                    "operation": made.operation,
                    "ending": made.ending,
                    "waited_ms": _ms(made.waited),
                    "duration_ms": _ms(made.seconds),
                }
                for made in call.calls
            ],
            "outcome": call.outcome,
            "error": call.error,
            "write_id": call.write_id,
            "approved_by": call.approved_by,
            "duration_ms": _ms(call.seconds),
        }
        try:
            self._append(json.dumps({k: v for k, v in record.items() if v is not None}).encode() + b"\n")
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.error("Calls are going unrecorded: cannot write %s (%s)", self._path, error.strerror)
            self._failing = True

    def _append(self, line: bytes) -> None:
        file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(file, line)
        finally:
            os.close(file)

    def _redacted(self, value: Json, depth: int) -> Json:
        """`value` with sensitive keys masked, and cut to a size that suits a log."""
        if isinstance(value, str):
            return self._redacted_text(value, depth)
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if not isinstance(value, dict | list):
            return value
        if depth > _MAX_DEPTH:
            return "[too deep]"
        omitted = len(value) - _MAX_ITEMS
        if isinstance(value, list):
            items = [self._redacted(item, depth + 1) for item in value[:_MAX_ITEMS]]
            return [*items, f"[{omitted} more]"] if omitted > 0 else items
        members = {
            key[:_MAX_CHARACTERS]: "[redacted]" if self._is_sensitive(key) else self._redacted(item, depth + 1)
            for key, item in list(value.items())[:_MAX_ITEMS]
        }
        return members | {"...": f"[{omitted} more]"} if omitted > 0 else members

    def _redacted_text(self, text: str, depth: int) -> Json:
        """Clients send objects as JSON text, and wildcards take XML: either can hold a sensitive name."""
        if text.lstrip().startswith(("{", "[", "<")):
            try:
                return self._redacted(json.loads(text), depth + 1)
            except (ValueError, RecursionError):
                if any(map(self._is_sensitive, re.findall(r"[\w.-]+", text[:_MAX_CHARACTERS]))):
                    return "[redacted]"
        return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}[{len(text) - _MAX_CHARACTERS} more]"


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)
