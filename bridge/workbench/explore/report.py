"""The file `findings.json`."""

import dataclasses
import json
from pathlib import Path

from bridge.errors import Json
from bridge.store.atomic_file import write_atomically
from bridge.workbench.explore.findings import Exploration, Place
from bridge.workbench.recording.call import RecordedCall

FORMAT_VERSION = 1
_ROWS_CITED = 25


def write_findings(folder: Path, exploration: Exploration) -> Path:
    found = exploration.discoveries
    content = {
        "version": FORMAT_VERSION,
        "findings": [{"kind": each.kind, **_plain(each)} for each in found.findings],
        "questions": _plain(found.questions),
        "left_behind": list(exploration.left_behind),
    }
    file = folder / "findings.json"
    write_atomically(file, json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n", private=True)
    return file


def _plain(value: object) -> Json:
    if isinstance(value, Place):
        return str(value)
    if isinstance(value, RecordedCall):
        return _shortened(value.to_json())
    if dataclasses.is_dataclass(value):
        return {
            each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value) if each.name != "probe"
        }
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _shortened(value: Json) -> Json:
    """A long list is cut, and ends in three dots."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_shortened, value[:_ROWS_CITED]), *(["..."] if len(value) > _ROWS_CITED else [])]
    return value
