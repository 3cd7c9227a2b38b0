"""Finding the toolset that a setting names."""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

from bridge.errors import UsageError
from bridge.toolset.declaration import Toolset


def load_toolset(place: str) -> Toolset:
    """`place` is the name of a module, or the path of a file or package."""
    is_name = all(part.isidentifier() for part in place.split(".")) and not place.endswith(".py")
    try:
        module = _by_name(place) if is_name else _by_path(Path(place).resolve())
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"the toolset {place} cannot be loaded: {_account(error)}") from error
    found = {id(value): value for value in vars(module).values() if isinstance(value, Toolset)}
    if len(found) != 1:
        raise UsageError(f"{place} must define one Toolset at its top level, and defines {len(found)}")
    return next(iter(found.values()))


def _by_name(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    here = Path(*name.split(".")).resolve()
    for path in (here, here.with_suffix(".py")):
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


def _account(error: Exception) -> str:
    """The error, at the deepest place in the toolset's own code."""
    ours = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<", str(Path(importlib.__file__).parent)))
    ]
    where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    return " ".join(f"{type(error).__name__}{where}: {error}".split())
