"""Imports the toolset that `--toolset` names."""

import importlib
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from bridge.errors import UsageError
from bridge.toolset.declaration import Toolset

T = TypeVar("T")


def load_toolset(name_or_path: str) -> Toolset:
    """The one `Toolset` of a module, file or package. Raises `UsageError`."""
    return only_toolset(load_module(name_or_path), name_or_path)


def load_module(name_or_path: str) -> ModuleType:
    """Raises `UsageError`."""
    is_name = all(part.isidentifier() for part in name_or_path.split(".")) and not name_or_path.endswith(".py")
    try:
        with redirect_stdout(sys.stderr):  # stdout may be the MCP connection
            return _by_name(name_or_path) if is_name else _by_path(Path(name_or_path).resolve())
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"the toolset {name_or_path} cannot be loaded: {_describe_error(error)}") from error


def defined_in(module: ModuleType, kind: type[T]) -> list[T]:
    """Its distinct values of that type."""
    return list({id(value): value for value in vars(module).values() if isinstance(value, kind)}.values())


def only_toolset(module: ModuleType, name_or_path: str) -> Toolset:
    found = defined_in(module, Toolset)
    if len(found) != 1:
        raise UsageError(f"{name_or_path} must define one Toolset at its top level, and defines {len(found)}")
    return found[0]


def _by_name(name: str) -> ModuleType:
    """An installed module or, failing that, one in the working folder."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    local = Path(*name.split(".")).resolve()
    for path in (local, local.with_suffix(".py")):
        if path.exists():
            return _by_path(path)
    raise UsageError(f"there is no toolset module {name}: install it, or give --toolset the path of its file or folder")


def _by_path(path: Path) -> ModuleType:
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file() or file.suffix != ".py":
        raise UsageError(f"there is no toolset at {path}: give a .py file, or a folder with an __init__.py")
    root, names = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").is_file():
        root, names = root.parent, [root.name, *names]
    sys.path.insert(0, str(root))
    module = importlib.import_module(".".join(names))
    if Path(module.__file__ or "").resolve() != file:
        raise UsageError(f"the name {names[0]} is taken by another module: rename {root / names[0]}")
    return module


def _describe_error(error: Exception) -> str:
    """The error on one line, with the innermost place in the toolset's own code."""
    bridge_folder = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((bridge_folder, "<", str(Path(importlib.__file__).parent)))
    ]
    where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    return " ".join(f"{type(error).__name__}{where}: {error}".split())
