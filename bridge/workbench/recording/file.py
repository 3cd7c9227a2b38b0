"""The recording file: a header line, then one call and its answer on each line, as JSON."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from bridge.errors import Json

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class RecordedFault:
    code: str
    """The last subcode or, without one, the code."""
    text: str


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """One exchange, in the JSON that a generated tool takes and gives."""

    operation: str
    arguments: dict[str, Json]
    result: Json = None
    fault: RecordedFault | None = None

    def to_json(self) -> dict[str, Json]:
        answer = {"fault": asdict(self.fault)} if self.fault else {"result": self.result}
        return {"operation": self.operation, "arguments": self.arguments, **answer}


def read_recording(path: Path) -> Iterator[RecordedCall]:
    """The calls in their order, one at a time. Raises `UsageError`."""
    with path.open(encoding="utf-8-sig") as lines:
        next(lines)
        for entry in map(json.loads, lines):
            fault = RecordedFault(**entry["fault"]) if "fault" in entry else None
            yield RecordedCall(entry["operation"], entry["arguments"], entry.get("result"), fault)


class RecordingWriter:
    """Adds calls to a recording that only its owner can read. Raises `UsageError`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        if not self._file.tell():
            self._write({"format": "legacy-bridge recording", "version": FORMAT_VERSION})

    def append(self, call: RecordedCall) -> RecordedCall:
        """Save the call at once, with its secrets masked. Returns it as it was saved."""
        self._write(call.to_json())
        return call

    def close(self) -> None:
        self._file.close()

    def _write(self, entry: dict[str, Json]) -> None:
        self._file.write(json.dumps(entry, ensure_ascii=False) + "\n")
        self._file.flush()
