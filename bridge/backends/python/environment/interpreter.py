"""What an interpreter says of itself."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.backends.python.environment.processes import Failed, inherited, run
from bridge.errors import Json, UsageError

OLDEST = (3, 8)

_SECONDS = 30
_DESCRIBE = """
import json, sys
folders = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
print(json.dumps([sys.version_info[:2], folders]))
"""
_MISSING = """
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
        """Those of these top-level modules that it cannot find. Raises `Failed`."""
        return list(_answer([*self.command, "-I", "-c", _MISSING, *modules])) if modules else []


def bare_interpreter() -> Interpreter:
    """The bridge's own, without the bridge's packages."""
    return Interpreter((sys.executable, "-S"), sys.version_info[:2], ())


def find_interpreter(name: str) -> Interpreter:
    """By its path, its command, or a version such as 3.8. Raises `UsageError`."""
    # Not resolved: an environment's python is a link, and is that environment's only under this name.
    found = shutil.which(str(Path(name).expanduser())) or shutil.which(f"python{name}")
    if not found:
        raise UsageError(f"there is no Python at {name}: give the path of an interpreter, or onboard again to make one")
    path = str(Path(found).absolute())
    try:
        version, folders = _answer([path, "-E", "-s", "-c", _DESCRIBE])
    except (Failed, ValueError, TypeError) as error:
        raise UsageError(f"{name} does not run as Python ({str(error).splitlines()[0]}): name another") from None
    interpreter = Interpreter((path,), tuple(version), tuple(map(Path, folders)))
    if interpreter.version < OLDEST:
        raise UsageError(f"{name} is Python {interpreter.release}, and the worker needs 3.8 or later: name another")
    return interpreter


def _answer(command: list[str]) -> Json:
    printed = run(command, inherited(["PYENV_*"]), _SECONDS, Path(__file__).parents[1] / "worker")
    return json.loads(printed.strip().rpartition("\n")[2])
