"""Change a file that belongs to someone else: with a backup, all at once, and with nothing else about it altered."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from bridge.errors import UsageError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True, slots=True)
class Written:
    text: str
    changed: bool
    backup: Path | None = None


def rewrite(path: Path, change: Callable[[str], str], now: datetime) -> Written:
    """A missing file counts as empty. Raises `UsageError`; that of `change` goes on from the file's name."""
    target = Path(os.path.realpath(path))
    try:
        old = _bytes(target)
        mark = next((mark for mark in _MARKS if (old or b"").startswith(mark)), b"")
        encoding = _MARKS.get(mark, "utf-8")
        before = (old or b"").removeprefix(mark).decode(encoding)
        if (text := change(before)) == before:
            return Written(text, changed=False)
        return Written(text, True, _replace(target, old, mark + text.encode(encoding), now))
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8. It was left as it is") from error
    except OSError as error:
        raise UsageError(f"cannot change {path}: {error.strerror}; check its permissions, or give --file") from error
    except UsageError as error:
        raise UsageError(f"{path} {error}. It was left as it is") from error


def _bytes(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise UsageError("is not a file: check --file")
    return path.read_bytes()


def _replace(target: Path, old: bytes | None, new: bytes, now: datetime) -> Path | None:
    if old is not None and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise UsageError("is read-only: make it writable, or add the text by hand")
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
    draft = Path(name)
    try:
        _fill(descriptor, new)
        backup = None
        if old is not None:
            _liken(draft, target)
            _liken(backup := _back_up(target, old, now), target)
        if _bytes(target) != old:
            raise UsageError("has just been changed by another program: close the client, and run this again")
        draft.replace(target)
        return backup
    finally:
        draft.unlink(missing_ok=True)


def _back_up(target: Path, content: bytes, now: datetime) -> Path:
    """Private from the start, since these files often hold secrets."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    stem = f"{target.name}.{now:%Y%m%d-%H%M%S}"
    names = (target.with_name(f"{stem}{f'-{number}' if number > 1 else ''}.bak") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    _fill(os.open(backup, flags, 0o600), content)
    return backup


def _fill(descriptor: int, content: bytes) -> None:
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(descriptor)


def _liken(copy: Path, original: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(copy, original.stat().st_uid, original.stat().st_gid)
    shutil.copymode(original, copy)
