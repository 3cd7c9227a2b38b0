"""The audit log: one line of JSON for each tool call."""

import fnmatch
import json
import logging
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bridge.clock import timestamp
from bridge.errors import Json, UsageError
from bridge.json_values import SURROGATE
from bridge.telemetry.appending import open_for_appending
from bridge.telemetry.events import BackendCall, EventListener, ToolCall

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
_MAX_ARGUMENT_BYTES = 32_000
_MAX_BACKEND_CALL_BYTES = 32_000
"""With four other texts of `_MAX_CHARACTERS`, at up to 12 bytes a character, a line stays under 100 kB."""
_TOO_LONG_INTEGER = 10**_MAX_CHARACTERS
_TOO_LONG = "[too long]"
_MIN_MEMBER_BYTES = 30
"""Room for `_TOO_LONG`, in an object of its own."""


class AuditLog(EventListener):
    """The file is opened for each line, so it can be rotated at any time. Processes may share it."""

    def __init__(self, path: Path, redact: Sequence[str]) -> None:
        self._path = path
        globs = "|".join(map(fnmatch.translate, (*ALWAYS_REDACTED, *redact)))
        self._is_sensitive = re.compile(globs, re.IGNORECASE).match
        self._failing = False
        self._end_of_last_line = 0
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._append(b"")
        except OSError as error:
            raise UsageError(f"cannot write the audit log {path} ({error.strerror}): change [audit] file") from error

    def tool_call(self, call: ToolCall) -> None:
        backend_calls = _first_backend_calls(call.calls)
        record = {
            "version": FORMAT_VERSION,
            "time": timestamp(call.started),
            "event": "write_settled" if call.unattended else "tool_call",
            "caller": _clipped(call.caller),
            "tool": _clipped(call.tool),
            "arguments": _fitted(self._redacted(call.arguments, 0), _MAX_ARGUMENT_BYTES),
            "backend_calls": backend_calls,
            "backend_calls_omitted": len(call.calls) - len(backend_calls) or None,
            "outcome": call.outcome,
            "error": call.error and _clipped(call.error),
            "write_id": call.write_id,
            "approved_by": call.approved_by and _clipped(call.approved_by),
            "duration_ms": _ms(call.seconds),
        }
        line = json.dumps({key: value for key, value in record.items() if value is not None}).encode() + b"\n"
        try:
            self._append(line)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.error("Calls are going unrecorded: cannot write %s (%s)", self._path, error.strerror)
            self._failing = True

    def _append(self, line: bytes) -> None:
        file = open_for_appending(self._path)
        try:
            _write_all(file, line)
            if line and self._followed_torn_line(file, len(line)):
                _write_all(file, line)  # the first copy has ended the torn line
        finally:
            os.close(file)

    def _followed_torn_line(self, file: int, written: int) -> bool:
        """Whether the bytes just written continued a line that a full disk or a crash had left unfinished.

        This cannot be asked beforehand: a line that another process is writing at that moment looks torn too.
        """
        with suppress(OSError):  # the log may be a pipe, be write-only, or have been rotated away
            previous_end, self._end_of_last_line = self._end_of_last_line, os.lseek(file, 0, os.SEEK_CUR)
            start = self._end_of_last_line - written
            if start not in (0, previous_end):
                with self._path.open("rb", buffering=0) as reader:
                    reader.seek(start - 1)
                    return reader.read(1) not in (b"\n", b"")
        return False

    def _redacted(self, value: Json, depth: int) -> Json:
        """`value` with sensitive keys masked, and cut to a size that suits a log."""
        if isinstance(value, str):
            return self._redacted_text(value, depth)
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if isinstance(value, int) and abs(value) >= _TOO_LONG_INTEGER:
            return _TOO_LONG
        if not isinstance(value, dict | list):
            return value
        if depth > _MAX_DEPTH:
            return "[too deep]"
        omitted = len(value) - _MAX_ITEMS
        if isinstance(value, list):
            items = [self._redacted(item, depth + 1) for item in value[:_MAX_ITEMS]]
            return [*items, f"[{omitted} more]"] if omitted > 0 else items
        members = {
            _clipped(key): "[redacted]" if self._is_sensitive(key) else self._redacted(item, depth + 1)
            for key, item in islice(value.items(), _MAX_ITEMS)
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
        omitted = len(text) - _MAX_CHARACTERS
        return f"{_clipped(text)}[{omitted} more]" if omitted > 0 else _clipped(text)


def _write_all(file: int, data: bytes) -> None:
    """A disk that fills up takes a part without an error, and raises one only for the rest."""
    while data:
        data = data[os.write(file, data) :]


def _clipped(text: str) -> str:
    """The start of a text, without lone surrogates, for which strict JSON readers would reject the line."""
    return SURROGATE.sub("\ufffd", text[:_MAX_CHARACTERS])


def _fitted(value: Json, room: int) -> Json:
    """`value` in at most `room` bytes of JSON. Members share the room equally, so a huge one cannot hide another."""
    if len(json.dumps(value)) <= room:
        return value
    if not isinstance(value, dict | list):
        return _TOO_LONG
    frame = dict.fromkeys(value, 0) if isinstance(value, dict) else [0] * len(value)
    share = (room - len(json.dumps(frame))) // len(value)
    if isinstance(value, list):
        return [_fitted(item, share) for item in value] if share >= _MIN_MEMBER_BYTES else [_TOO_LONG]
    if share < _MIN_MEMBER_BYTES:
        return {"...": _TOO_LONG}
    return {key: _fitted(item, share) for key, item in value.items()}


def _first_backend_calls(calls: Sequence[BackendCall]) -> list[dict[str, Json]]:
    """As many as fit `_MAX_BACKEND_CALL_BYTES`."""
    entries: list[dict[str, Json]] = []
    room = _MAX_BACKEND_CALL_BYTES
    for call in calls:
        entry = {
            "operation": call.operation,
            "ending": call.ending,
            "waited_ms": _ms(call.waited),
            "duration_ms": _ms(call.seconds),
        }
        room -= len(json.dumps([entry]))
        if room < 0:
            break
        entries.append(entry)
    return entries


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)
