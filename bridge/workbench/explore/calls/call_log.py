"""The explorer's own calls on disk, from which a run that was cut short goes on."""

import json
import logging
import secrets
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bridge.errors import Json, UsageError
from bridge.store import digest
from bridge.store.atomic_file import write_atomically
from bridge.workbench.recording.call import RecordedCall
from bridge.workbench.recording.file import RecordingWriter, read_recording
from bridge.workbench.recording.masking import CallMasker

_log = logging.getLogger(__name__)


class _Run(BaseModel):
    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    backend: str
    """A digest of its name."""
    finished: bool = False
    open_writes: dict[str, str] = {}
    """The operation of each write that the journal holds as unknown, by its id."""
    left_before: list[str] = []
    """What the writes of earlier runs left behind."""
    left_behind: list[str] = []


class CallLog:
    """Reads are replayed by their arguments. From the first write on, calls are replayed in their order."""

    def __init__(self, folder: Path, backend: str, *, will_call: bool) -> None:
        """A run that has finished, or that called another backend, is set aside if this one `will_call`."""
        self._folder, self._masker = folder, CallMasker()
        self._files = folder / "reads.jsonl", folder / "writes.jsonl"
        self._run = self._load_run() or _Run(backend=digest(backend))
        if will_call and (self._run.finished or self._run.backend != digest(backend)):
            self._start_afresh(backend)
        self.reads, self.writes = ([*read_recording(file)] if file.exists() else [] for file in self._files)
        self._by_request = {self._request(call.operation, call.arguments): call for call in self.reads}
        self._in_order: deque[RecordedCall] | None = None
        self._writer: RecordingWriter | None = None
        if will_call:
            self._save_run()

    @property
    def calls(self) -> list[RecordedCall]:
        return self.reads + self.writes

    @property
    def position(self) -> tuple[str, int]:
        return self._run.id, len(self.writes)

    @property
    def open_writes(self) -> Mapping[str, str]:
        return self._run.open_writes

    @property
    def left_before(self) -> list[str]:
        return self._run.left_before

    def begin_writes(self) -> None:
        self.close()
        self._in_order, self._by_request = deque(self.writes), {}

    def replay(self, operation: str, arguments: dict[str, Json]) -> RecordedCall | None:
        request = self._request(operation, arguments)
        if not self._in_order:
            return self._by_request.get(request)
        if self._request(self._in_order[0].operation, self._in_order[0].arguments) == request:
            return self._in_order.popleft()
        _log.warning("The writes so far were chosen on other knowledge, so the writes are tried afresh from here.")
        self._in_order.clear()
        return None

    def save(self, call: RecordedCall) -> RecordedCall:
        """The call as it was saved, with its secrets masked."""
        has_written = self._in_order is not None
        self._writer = self._writer or RecordingWriter(self._files[has_written], self._masker)
        saved = self._writer.append(call)
        (self.writes if has_written else self.reads).append(saved)
        return saved

    def note_open_write(self, answer: Mapping[str, Json], operation: str) -> None:
        if answer.get("outcome") in ("unknown", "pending", "partial"):
            self._run.open_writes[answer["write_id"]] = operation
            self._save_run()

    def end(self, left_behind: list[str], *, finished: bool) -> None:
        self._run.left_behind, self._run.finished = left_behind, finished
        self._save_run()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

    def _request(self, operation: str, arguments: dict[str, Json]) -> str:
        return json.dumps([operation, self._masker.mask_fields(operation, arguments)], sort_keys=True)

    def _start_afresh(self, backend: str) -> None:
        if not self._run.finished:
            _log.warning("%s holds calls to another backend, so this run starts afresh.", self._folder)
        for file in self._files:
            if file.exists():
                file.replace(file.with_suffix(".previous.jsonl"))
        is_same = self._run.backend == digest(backend)
        left = self._run.left_before + self._run.left_behind if is_same else []
        self._run = _Run(backend=digest(backend), left_before=left)

    def _load_run(self) -> _Run | None:
        file = self._folder / "run.json"
        try:
            return _Run.model_validate_json(file.read_text("utf-8-sig", "replace")) if file.exists() else None
        except ValidationError:
            raise UsageError(
                f"{file} is damaged, or is not from this version of explore: choose another folder"
            ) from None

    def _save_run(self) -> None:
        write_atomically(self._folder / "run.json", self._run.model_dump_json(indent=2).encode(), private=True)
