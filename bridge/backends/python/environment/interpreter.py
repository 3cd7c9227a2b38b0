"""Find a Python interpreter, and ask it for its version and its package folders."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.backends.python.environment.processes import CommandFailed, filtered_env, run
from bridge.errors import Json, UsageError

_OLDEST_VERSION = (3, 8)

_TIMEOUT_SECONDS = 30
_DESCRIBE_SCRIPT = """
import json, sys
folders = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
print(json.dumps([sys.version_info[:2], folders]))
"""
_FIND_MISSING_SCRIPT = """
import importlib.util, json, sys
print(json.dumps([name for name in sys.argv[1:] if not importlib.util.find_spec(name)]))
"""


@dataclass(frozen=True, slots=True)
class Interpreter:
    command: tuple[str, ...]
    version: tuple[int, int]
    libraries: tuple[Path, ...]

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    def missing(self, modules: Sequence[str]) -> list[str]:
        """Those of these top-level modules that it cannot find. Raises `CommandFailed`."""
        return list(_run_for_json([*self.command, "-I", "-c", _FIND_MISSING_SCRIPT, *modules])) if modules else []


def bare_interpreter() -> Interpreter:
    """The bridge's own interpreter, with the standard library alone."""
    return Interpreter((sys.executable, "-S"), sys.version_info[:2], ())


def find_interpreter(name: str) -> Interpreter:
    """Find an interpreter by its path, its command, or a version such as 3.8. Raises `UsageError`."""
    # Links are not resolved: a virtual environment's python is a link, and its target is outside the environment.
    found = shutil.which(str(Path(name).expanduser())) or shutil.which(f"python{name}")
    if not found:
        raise UsageError(f"there is no Python at {name}: give the path of an interpreter, or onboard again to make one")
    path = str(Path(found).absolute())
    try:
        version, folders = _run_for_json([path, "-E", "-s", "-c", _DESCRIBE_SCRIPT])
    except (CommandFailed, ValueError, TypeError) as error:
        raise UsageError(f"{name} does not run as Python ({str(error).splitlines()[0]}): name another") from None
    interpreter = Interpreter((path,), tuple(version), tuple(map(Path, folders)))
    if interpreter.version < _OLDEST_VERSION:
        raise UsageError(f"{name} is Python {interpreter.release}, and the worker needs 3.8 or later: name another")
    return interpreter


def _run_for_json(command: list[str]) -> Json:
    printed = run(command, filtered_env(["PYENV_*"]), _TIMEOUT_SECONDS, Path(__file__).parents[1] / "worker")
    return json.loads(printed.strip().rpartition("\n")[2])
