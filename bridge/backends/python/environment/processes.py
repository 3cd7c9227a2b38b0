"""Run child processes with a filtered environment, and kill them together with their own children."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

_SAFE_VARIABLES = (
    "PATH", "HOME", "LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR", "LD_LIBRARY_PATH",
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA",
    "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES*",
)  # fmt: skip


class CommandFailed(Exception):
    """A command could not be run, or did not succeed. The message is its error output, if it gave any."""


def filtered_env(also: Iterable[str] = ()) -> dict[str, str]:
    """The safe environment variables and those matching `also`. An allow-list, as a secret can have any name."""
    globs = (*_SAFE_VARIABLES, *also)
    return {name: value for name, value in os.environ.items() if any(fnmatchcase(name, glob) for glob in globs)}


def run(command: Sequence[str], variables: Mapping[str, str], timeout: float, folder: Path | None = None) -> str:
    """Run a command and return its standard output. Raises `CommandFailed`."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables,
            cwd=folder,
            start_new_session=True,
        )
    except OSError as error:
        raise CommandFailed(f"{command[0]} cannot be run: {error.strerror}") from None
    with process:
        try:
            printed, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise CommandFailed(f"it did not finish in {timeout:g} s") from None
        finally:
            if process.returncode is None:
                kill_process_group(process)
    if process.returncode:
        raise CommandFailed((errors or printed).decode(errors="replace").strip() or f"exit code {process.returncode}")
    return printed.decode(errors="replace")


def kill_process_group(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process that was started in a session of its own, and what it started in turn."""
    if sys.platform != "win32" and process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
