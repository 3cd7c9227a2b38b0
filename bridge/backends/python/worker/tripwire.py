"""Stops a function that was judged harmless when it does what its source gave no sign of.

It rests on audit events, so it catches a mistake in that judgement. It does not hold code that means to get out.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_READING = ("open", "os.listdir", "os.scandir")
_DEEDS = {
    "change a file": (
        "os.chmod os.chown os.link os.mkdir os.remove os.rename os.rmdir os.symlink os.truncate os.utime "
        "sqlite3.connect"
    ),
    "start or signal a process": (
        "os.exec os.fork os.forkpty os.kill os.killpg os.posix_spawn os.spawn os.startfile os.system subprocess.Popen"
    ),
    "use the network": (
        "socket.bind socket.connect socket.getaddrinfo socket.gethostbyaddr socket.gethostbyname socket.sendmsg "
        "socket.sendto"
    ),
}
_EVENTS = {event: deed for deed, events in _DEEDS.items() for event in events.split()}


class Stopped(BaseException):
    """Not an `Exception`, so that the function's own handlers let it pass."""


class Tripwire:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._texts: list[str] | None = None
        self._deed = ""
        sys.addaudithook(self._hear)

    @contextmanager
    def armed(self, texts: list[str]) -> Iterator[None]:
        """`texts` are those among the arguments. Raises `Stopped`, even if the function swallowed it."""
        self._texts, self._deed = texts, ""
        try:
            yield
        finally:
            self._texts = None
            if self._deed:
                raise Stopped(self._deed)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if self._texts is None or (event not in _EVENTS and event not in _READING):
            return
        if sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            return
        deed = _EVENTS.get(event) or self._file_deed(event, details)
        if deed:
            self._deed = deed
            raise Stopped(deed)

    def _file_deed(self, event: str, details: tuple[Any, ...]) -> str:
        if isinstance(details[0], int):
            return "open a file by its number"
        if event == "open" and details[2] & _WRITING:
            return "change a file"
        name = os.fsdecode(details[0] or ".")
        given = any(name == text or (".." in text and text in name) for text in self._texts or ())
        if Path(name).is_absolute() and not given and self._folder not in Path(name).parents:
            return ""  # the code's own data
        place = Path(name).resolve()
        return "" if self._folder in (place, *place.parents) else "read outside the declared folder"
