"""Open any file that holds recorded calls."""

from collections.abc import Iterator
from pathlib import Path

from bridge.settings import Settings
from bridge.workbench.recording.file import RecordedCall, read_recording


def open_recording(path: Path, settings: Settings) -> Iterator[RecordedCall]:
    """The calls in the file, in their order. Raises `UsageError`."""
    return read_recording(path)
