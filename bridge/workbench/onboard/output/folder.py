"""The output folder. It remembers what it wrote, so that it can tell the user's edits and never overwrite one."""

import hashlib
import json
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from bridge.errors import Json, UsageError
from bridge.store.atomic_file import write_atomically

LEDGER = ".onboard.json"

_VERSION = 1


class Folder:
    def __init__(self, path: Path) -> None:
        """Raises `UsageError`. Nothing is made until something is written."""
        self.path = path.resolve()
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{path} is a file: give --out a folder")
        ledger = _read_ledger(self.path / LEDGER)
        self._digests: dict[str, str] = ledger["files"]
        self._memory: dict[str, Json] = ledger["memory"]
        self.kept: dict[str, str] = {}
        """The edited files and folders that this run left alone, each with the name of its fresh version."""

    def recall(self, key: str) -> Json:
        return self._memory.get(key)

    def remember(self, **values: Json) -> None:
        self._memory |= values
        self._save()

    def is_edited(self, name: str) -> bool:
        """A file that someone else made counts as edited."""
        file = self.path / name
        return file.exists() and (not file.is_file() or _digest(file.read_bytes()) != self._digests.get(name))

    def write(self, name: str, content: str | bytes) -> None:
        """If the file is edited it stays, and the content goes to `name.new`."""
        if not self._clashes(name, _bytes(content)):
            self._put(name, _bytes(content))
        else:
            self.kept[name] = f"{name}.new"
            if not self.is_edited(f"{name}.new"):
                self._put(f"{name}.new", _bytes(content))
        self._save()

    def write_tree(self, name: str, files: Mapping[str, str | bytes]) -> None:
        """Files that belong together, by their paths within `name`. If one is edited all stay, as with `write`."""
        if self._tree_clashes(name, files):
            self.kept[name] = name = f"{name}.new"
            if self._tree_clashes(name, files):
                return
        for stale in [each for each in self._within(name) if each.removeprefix(f"{name}/") not in files]:
            (self.path / stale).unlink(missing_ok=True)
            del self._digests[stale]
        for inner, content in files.items():
            self._put(f"{name}/{inner}", _bytes(content))
        self._save()

    def replace(self, name: str, content: str) -> None:
        """For a file that must be current, such as a report. An edited one is moved aside first."""
        if self.is_edited(name):
            aside = next(path for n in count(1) if not (path := self.path / f"{name}.edited-{n}").exists())
            (self.path / name).rename(aside)
        self._put(name, _bytes(content))
        self._save()

    def amend(self, name: str, content: str) -> None:
        """Store an edited file with changes merged into it. It still counts as edited."""
        _write_file(self.path / name, content.encode())

    def _clashes(self, name: str, content: bytes) -> bool:
        file = self.path / name
        return self.is_edited(name) and not (file.is_file() and file.read_bytes() == content)

    def _tree_clashes(self, name: str, files: Mapping[str, str | bytes]) -> bool:
        wanted = dict.fromkeys(self._within(name), b"") | {f"{name}/{each}": _bytes(files[each]) for each in files}
        return (self.path / name).is_file() or any(self._clashes(*pair) for pair in wanted.items())

    def _within(self, name: str) -> list[str]:
        return [each for each in self._digests if each.startswith(f"{name}/")]

    def _put(self, name: str, content: bytes) -> None:
        if not _stays_inside(name):
            raise ValueError(f"{name!r} is not a path within the folder")
        _write_file(self.path / name, content)
        self._digests[name] = _digest(content)

    def _save(self) -> None:
        ledger = {"version": _VERSION, "memory": self._memory, "files": self._digests}
        _write_file(self.path / LEDGER, json.dumps(ledger, indent=1).encode())


def _read_ledger(path: Path) -> dict[str, Json]:
    if not path.exists():
        return {"files": {}, "memory": {}}
    try:
        ledger = dict(json.loads(path.read_bytes()))
        if ledger["version"] > _VERSION:
            raise UsageError(f"{path.parent} was made by a newer legacy-bridge: upgrade, or give another --out")
        files = {name: digest for name, digest in dict(ledger["files"]).items() if _stays_inside(name)}
        return {"files": files, "memory": dict(ledger["memory"])}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{path} is damaged: delete it, and every file in the folder will count as yours") from error


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in re.split(r"[/\\]", name)


def _write_file(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; give --out a folder that you can write to") from error


def _bytes(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _digest(content: bytes) -> str:
    # Git on Windows changes line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
