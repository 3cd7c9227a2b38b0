"""The figures of a long experiment on disk, so that a run at the same commit goes on where the last one stopped."""

import json
import os
import platform
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.errors import Json
from bridge.store.atomic_file import write_atomically

ROOT = Path(__file__).parent.parent
VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    file: Path
    subjects: str
    """The key under which the figures stand, by name."""
    commit: str

    def load(self) -> dict[str, dict[str, Json]]:
        stored = json.loads(self.file.read_text("utf-8")) if self.file.exists() else {}
        is_current = (stored.get("version"), stored.get("commit")) == (VERSION, self.commit)
        return stored[self.subjects] if is_current else {}

    def save(self, figures: Mapping[str, Mapping[str, Json]]) -> None:
        machine = f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}"
        head = json.dumps({"version": VERSION, "commit": self.commit, "machine": machine})[:-1]
        rows = ",\n".join(f"  {json.dumps(name)}: {json.dumps(figures[name])}" for name in sorted(figures))
        write_atomically(self.file, f'{head}, "{self.subjects}": {{\n{rows}\n}}}}\n'.encode())


def current_commit() -> str:
    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()

    commit = git("rev-parse", "--short", "HEAD")
    return f"{commit}+edits" if git("status", "--porcelain", "bridge") else commit
