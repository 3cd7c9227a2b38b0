"""Resolve names through imports and re-exports, without running any code."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from bridge.backends.python.source.modules import FuncDef, Imported, Module, dotted_name, parse
from bridge.backends.python.source.project_layout import ProjectLayout

_IMPLICIT_NAMES = frozenset(
    {"basestring", "cmp", "long", "unichr", "unicode", "xrange", "WindowsError", "__file__", "__path__", "__class__"}
)
"""Harmless names that need no import, though `builtins` lacks them here: mostly those of Python 2."""
_JUDGED_BY_NAME = {*sys.stdlib_module_names, "importlib_metadata", "importlib_resources", "six", "typing_extensions"}
"""The standard library and its backports, whose source is not followed."""


@dataclass(frozen=True, slots=True)
class Defined:
    """A name that the top level of a parsed module defines."""

    module: Module
    name: str

    @property
    def statements(self) -> list[ast.stmt]:
        return self.module.definitions.get(self.name, [])


@dataclass(frozen=True, slots=True)
class ModuleValue:
    """A module as a value."""

    name: str


@dataclass(frozen=True, slots=True)
class External:
    """Something whose source is not available, such as the standard library, by its dotted name."""

    name: str


Symbol: TypeAlias = Defined | ModuleValue | External

ABSENT = External("builtins.None")
"""What an optional import gives when its package is not installed."""


class NameIndex:
    """Parses the modules of a repository and of its dependencies on demand, and resolves names in them."""

    def __init__(self, layout: ProjectLayout) -> None:
        self.layout = layout
        self.unreadable: dict[str, str] = {}
        self._libraries: Sequence[Path] = ()
        self._parsed: dict[Path, Module | None] = {}
        self._files: dict[str, Path | None] = {}
        self._members: dict[tuple[str, str], list[Symbol]] = {}
        self.imported_with = cache(self._imported_with)

    def use_libraries(self, folders: Sequence[Path]) -> None:
        """Also look in these folders of installed packages. A package that is in none counts as not installed."""
        self._libraries = folders
        self._files.clear()
        self._members.clear()

    def own_modules(self) -> list[Module]:
        return list(filter(None, map(self.module, self.layout.modules)))

    def module(self, name: str) -> Module | None:
        file = self._file(name)
        if not (file and file.suffix == ".py" and file.is_file()):
            return None
        if file not in self._parsed:
            self._parsed[file] = self.parse_module(name, file)
        return self._parsed[file]

    def parse_module(self, name: str, file: Path) -> Module | None:
        """Parse a file without caching it. None, and an entry in `unreadable`, if that fails."""
        own = file.is_relative_to(self.layout.source) and not any(map(file.is_relative_to, self._libraries))
        shown = file.relative_to(self.layout.source).as_posix() if own else name
        try:
            return Module(name, file, shown, own, parse(file.read_bytes()))
        except (SyntaxError, OSError, RecursionError) as error:
            self.unreadable[shown] = str(error).replace("<unknown>, ", "")
            return None

    def is_module(self, name: str) -> bool:
        return self._file(name) is not None

    def modules_in(self, package: str) -> list[str]:
        """The names of the modules in a package, at any depth."""
        file = self._file(package)
        if not (file and self._is_package(package)):
            return []
        folder = file if file.is_dir() else file.parent
        inner = (each.relative_to(folder).with_suffix("").parts for each in sorted(folder.rglob("*.py")))
        return [".".join((package, *parts)).removesuffix(".__init__") for parts in inner]

    def _imported_with(self, module: Module) -> list[Module]:
        """The repository's modules that are imported when this one is."""
        names = [module.name.rpartition(".")[0]]
        for statement, _ in module.statements:
            if isinstance(statement, ast.Import):
                names += [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom):
                origin = module.origin(statement)
                names += [origin, *(f"{origin}.{alias.name}" for alias in statement.names if self._is_package(origin))]
        return [found for found in map(self.module, names) if found and found.own]

    def resolve(self, module: Module, names: Sequence[str]) -> list[Symbol]:
        """Everything that `a.b.c` may refer to in a module. A definition stands for its attributes too."""
        found = self._bindings(module, names[0])
        if not found and (hasattr(builtins, names[0]) or names[0] in _IMPLICIT_NAMES):
            found = [External(f"builtins.{names[0]}")]
            found += self._from_external_stars(module, "open") if names[0] == "open" else []
        elif not found:
            found = self._from_external_stars(module, names[0]) or [External(names[0])]
        return self._descend(found, names[1:])

    def imported(self, imported: Imported) -> list[Symbol]:
        top = imported.module.partition(".")[0]
        if self.is_module(imported.module):
            return self.member(imported.module, imported.name) if imported.name else [ModuleValue(imported.module)]
        if imported.optional and self._is_absent(top):
            return []
        return [External(".".join(filter(None, (imported.module, imported.name))))]

    def resolve_local(self, imports: Iterable[Imported], names: Sequence[str]) -> list[Symbol]:
        """Everything that `a.b.c` may refer to, where `imports` inside a function bind `a`."""
        return self._descend([symbol for each in imports for symbol in self.imported(each)], names[1:])

    def _descend(self, found: list[Symbol], names: Sequence[str]) -> list[Symbol]:
        """Follow attribute names from each symbol."""
        for name in names:
            found = [inner for symbol in found for inner in self._attribute(symbol, name)]
        return found

    def member(self, module_name: str, name: str) -> list[Symbol]:
        """Everything that a module's attribute may refer to, a submodule included."""
        key = module_name, name
        if key not in self._members:
            inner = f"{module_name}.{name}"
            is_submodule = self._is_package(module_name) and self.is_module(inner)
            submodule: list[Symbol] = [ModuleValue(inner)] if is_submodule else []
            self._members[key] = submodule  # the answer that a circular import gets meanwhile
            module = self.module(module_name)
            found = self._bindings(module, name) if module else []
            if not found and not submodule and module and not module.binds(name):
                found = self._from_external_stars(module, name) or [External(inner)]
            self._members[key] = found or submodule or ([] if module else [External(inner)])
        return self._members[key]

    def public_names(self, module: Module, seen: frozenset[str] = frozenset()) -> list[str]:
        """What `from module import *` gives."""
        if module.exported is not None:
            return module.exported
        names = [*module.definitions, *module.imports]
        for star in module.star_imports:
            origin = self.module(star.module)
            if origin and star.module not in seen:
                names += self.public_names(origin, seen | {module.name})
        return [name for name in dict.fromkeys(names) if not name.startswith("_")]

    def find_definition(self, symbols: list[Symbol]) -> tuple[Module, FuncDef | ast.ClassDef] | None:
        """The `def` or `class` behind a name, through plain aliases."""
        pending, seen = list(symbols), set(symbols)
        for symbol in pending:
            if not isinstance(symbol, Defined):
                continue
            for statement in reversed(symbol.statements):
                if isinstance(statement, FuncDef | ast.ClassDef):
                    return symbol.module, statement
                names = dotted_name(statement.value) if isinstance(statement, ast.Assign) else []
                if names:
                    meant = [each for each in self.resolve_exactly(symbol.module, names) if each not in seen]
                    pending += meant
                    seen.update(meant)
        return None

    def resolve_exactly(self, module: Module, names: Sequence[str]) -> list[Symbol]:
        """Like `resolve`, but a definition does not stand for its attributes."""
        if len(names) == 1:
            return self.resolve(module, names)
        holders: list[Symbol] = [each for each in self.resolve(module, names[:-1]) if not isinstance(each, Defined)]
        return self._descend(holders, names[-1:])

    def _attribute(self, symbol: Symbol, name: str) -> list[Symbol]:
        if isinstance(symbol, ModuleValue):
            return self.member(symbol.name, name)
        return [External(f"{symbol.name}.{name}") if isinstance(symbol, External) and symbol != ABSENT else symbol]

    def _bindings(self, module: Module, name: str) -> list[Symbol]:
        found: list[Symbol] = [Defined(module, name)] if name in module.definitions else []
        for imported in module.imports.get(name, ()):
            found += self.imported(imported) or [ABSENT]
        for origin in self._star_origins(module):
            if self._star_exports(origin, name, {module.name}):
                found += self.member(origin.name, name)
        return found

    def _is_package(self, name: str) -> bool:
        file = self._file(name)
        return file is not None and (file.stem == "__init__" or file.suffix != ".py")

    def _star_exports(self, module: Module, name: str, seen: set[str]) -> bool:
        if module.exported is not None:
            return name in module.exported
        if name.startswith("_") or module.name in seen:
            return False
        seen.add(module.name)
        return module.binds(name) or any(self._star_exports(each, name, seen) for each in self._star_origins(module))

    def _star_origins(self, module: Module) -> Iterator[Module]:
        return filter(None, (self.module(star.module) for star in module.star_imports))

    def _from_external_stars(self, module: Module, name: str) -> list[Symbol]:
        return [External(f"{star.module}.{name}") for star in module.star_imports if not self.module(star.module)]

    def _is_absent(self, top: str) -> bool:
        if top in _JUDGED_BY_NAME or self.is_module(top):
            return False
        return not any(any(folder.glob(f"{top}.*")) for folder in self._libraries)

    def _file(self, name: str) -> Path | None:
        """A module's source, or the folder of a namespace package."""
        if name not in self._files:
            parts = name.split(".")
            folders = [*self.layout.roots, *self._libraries]
            if not all(parts) or parts[0] in _JUDGED_BY_NAME:
                folders = []
            places = [folder.joinpath(*parts) for folder in folders]
            files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
            found = chain(filter(_exists_with_exact_case, files), filter(Path.is_dir, places))
            self._files[name] = self.layout.modules.get(name) or next(found, None)
        return self._files[name]


def _exists_with_exact_case(file: Path) -> bool:
    """On macOS and Windows, `is_file` alone finds `version.py` when asked for `Version.py`."""
    return file.is_file() and any(each.name == file.name for each in file.parent.iterdir())
