"""Where a repository keeps its modules, its tests and its documents."""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

_TEST_FOLDERS = {"test", "tests", "testing", "unittests"}
_SIDE_FOLDERS = {
    "bench", "benchmark", "benchmarks", "bin", "ci", "demo", "demos", "doc", "docs", "example", "examples", "scripts",
    "tools",
}  # fmt: skip
_CHORES = {"setup", "conftest", "noxfile", "fabfile", "manage", "versioneer", "ez_setup", "pavement", "__main__"}
_TEST_FILE = re.compile(r"(tests?|test_.*|.*_tests?)\.py")
_DOCUMENTS = (".rst", ".md", ".txt", ".doctest")


@dataclass(frozen=True, slots=True)
class ProjectLayout:
    source: Path
    project: Path
    """The folder with the package metadata, if there is any."""
    roots: tuple[Path, ...]
    modules: dict[str, Path]
    tests: tuple[Path, ...]
    documents: tuple[Path, ...]
    notes: tuple[str, ...]


def find_layout(source: Path) -> ProjectLayout:
    files = list(files_in(source))
    code = [file for file in files if file.suffix == ".py"]
    tests = [file for file in code if _is_test(file.relative_to(source))]
    project = _project(source, files)
    candidates = sorted(set(code) - set(tests))
    main = [file for file in candidates if not _is_aside(file, source, project)]
    if any((project / name).is_file() for name in PROJECT_FILES):
        # Beside a packaged project, a folder of loose files holds its maintainers' scripts.
        main = [file for file in main if _is_packaged(file, project)] or main
    roots = _roots(main or candidates, source)
    modules, notes = _modules(main or candidates, roots, source)
    documents = [file for file in files if file.suffix in _DOCUMENTS]
    return ProjectLayout(source, project, roots, modules, tuple(tests), tuple(documents), tuple(notes))


def files_in(source: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(source):
        inner[:] = sorted(name for name in inner if not is_litter(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def read_text(file: Path) -> str:
    """A text file in UTF-8, or in the UTF-16 that PowerShell writes. Bytes that fit neither become U+FFFD."""
    return file.read_text(json.detect_encoding(file.read_bytes()), errors="replace")


def is_litter(folder: Path) -> bool:
    """Version control, an environment, a cache or build output."""
    name = folder.name
    if name.startswith(".") or name.endswith((".egg-info", ".dist-info")):
        return True
    if name in ("__pycache__", "__pypackages__", "node_modules", "site-packages", "CVS", "_darcs"):
        return True
    if (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir():
        return True
    in_package = (folder / "__init__.py").is_file() or (folder.parent / "__init__.py").is_file()
    return name in ("build", "_build", "dist", "htmlcov", "venv") and not in_package


def _project(source: Path, files: list[Path]) -> Path:
    """The top, unless the one project is in a folder further down."""
    folders = {
        file.parent
        for file in files
        if file.name in PROJECT_FILES
        and not (file.parent / "__init__.py").is_file()
        and not {*file.relative_to(source).parts} & (_TEST_FOLDERS | _SIDE_FOLDERS)
    }
    return folders.pop() if len(folders) == 1 else source


def _is_test(path: Path) -> bool:
    return bool(_TEST_FILE.fullmatch(path.name) or _TEST_FOLDERS.intersection(path.parts[:-1]))


def _is_aside(file: Path, source: Path, project: Path) -> bool:
    first = file.relative_to(project if file.is_relative_to(project) else source).parts[0]
    return first in _SIDE_FOLDERS


def _is_packaged(file: Path, project: Path) -> bool:
    in_package = any((folder / "__init__.py").is_file() for folder in file.parents if folder.is_relative_to(project))
    return in_package or (file.stem not in _CHORES and (file.parent == project or file.is_relative_to(project / "src")))


def _roots(code: list[Path], source: Path) -> tuple[Path, ...]:
    """The folder above each outermost package or loose module."""
    roots: set[Path] = set()
    for file in code:
        packages = [folder for folder in file.parents if folder != source and folder.is_relative_to(source)]
        packages = [folder for folder in packages if (folder / "__init__.py").is_file()]
        if packages or file.stem not in _CHORES:
            roots.add((packages[-1] if packages else file).parent)
    roots |= {top for top in (source, source / "src") if any(top in root.parents for root in roots)}
    return tuple(sorted(roots, key=lambda root: (len(root.parts), root)))


def _modules(code: list[Path], roots: tuple[Path, ...], source: Path) -> tuple[dict[str, Path], list[str]]:
    modules: dict[str, Path] = {}
    notes = []
    for file in sorted(code, key=lambda each: (len(each.parts) - (each.stem == "__init__"), each.stem != "__init__")):
        parts = _name_parts(file, roots)
        if not parts or (len(parts) == 1 and parts[0] in _CHORES):
            continue
        name, shown = ".".join(parts), file.relative_to(source).as_posix()
        if parts[0] in sys.stdlib_module_names:
            notes += [f"{shown} is left out: the standard library has a module {name}."] * (len(parts) == 1)
        elif name in modules:
            notes.append(f"{shown} is left out: another file is imported as {name}.")
        else:
            modules[name] = file
    return modules, notes


def _name_parts(file: Path, roots: tuple[Path, ...]) -> tuple[str, ...]:
    """Its name from the outermost root that can import it. A folder without `__init__.py` is a namespace."""
    for root in roots:
        if file.is_relative_to(root):
            parts = file.relative_to(root).with_suffix("").parts
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            if parts and all(part.isidentifier() for part in parts) and not _is_container(root, parts, roots):
                return parts
    return ()


def _is_container(root: Path, parts: tuple[str, ...], roots: tuple[Path, ...]) -> bool:
    """Whether the first folder only holds code, as `src` does, and is no part of its name."""
    folder = root / parts[0]
    if not folder.is_dir() or (folder / "__init__.py").is_file():
        return False
    holds_project = any((folder / name).is_file() for name in PROJECT_FILES)
    return (
        parts[0] in ("src", "lib", "python", "source") or holds_project or folder not in roots or _has_package(folder)
    )


def _has_package(folder: Path) -> bool:
    return any(folder.glob("*/__init__.py"))
