"""What a name stands for, through imports and re-exports, found without running anything."""

import ast
import builtins
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from bridge.backends.python.source.modules import Def, Imported, Module, dotted, parse
from bridge.backends.python.source.project_layout import ProjectLayout

_MISSING_OR_HARMLESS = frozenset(
    {"basestring", "cmp", "long", "unichr", "unicode", "xrange", "WindowsError", "__file__", "__path__", "__class__"}
)


@dataclass(frozen=True, slots=True)
class Defined:
    module: Module
    name: str

    @property
    def statements(self) -> list[ast.stmt]:
        return self.module.definitions.get(self.name, [])

    def __str__(self) -> str:
        return f"{self.module.name}.{self.name}"


@dataclass(frozen=True, slots=True)
class Whole:
    """A module as a value."""

    name: str


@dataclass(frozen=True, slots=True)
class Outside:
    """Something whose source is not at hand, by its dotted name."""

    name: str


Symbol: TypeAlias = Defined | Whole | Outside

ABSENT = Outside("builtins.None")
"""What an optional import gives when its package is not installed."""


class NameIndex:
    def __init__(self, layout: ProjectLayout) -> None:
        self.layout = layout
        self.unreadable: dict[str, str] = {}
        self._libraries: Sequence[Path] = ()
        self._parsed: dict[Path, Module | None] = {}
        self._files: dict[str, Path | None] = {}
        self._members: dict[tuple[str, str], list[Symbol]] = {}
        self._imported_with: dict[Module, list[Module]] = {}

    def use_libraries(self, folders: Sequence[Path]) -> None:
        """The folders of an environment's packages. What is not in them is then known not to be installed."""
        self._libraries = folders
        self._files.clear()
        self._members.clear()

    def would_find_more(self, libraries: Sequence[Path]) -> bool:
        """Whether these folders hold a module that was looked for in vain."""
        missed = [name.split(".") for name, file in self._files.items() if file is None]
        missed = [parts for parts in missed if all(map(str.isidentifier, parts))]
        places = [folder.joinpath(*parts) for parts in missed for folder in libraries]
        extensions = {
            file.name.partition(".")[0] for folder in libraries for file in folder.glob("*.*") if file.is_file()
        }
        return any(place.is_dir() or place.with_suffix(".py").is_file() for place in places) or any(
            parts[0] in extensions for parts in missed if not parts[1:]
        )

    def own_modules(self) -> list[Module]:
        return [module for name in self.layout.modules if (module := self.module(name))]

    def module(self, name: str) -> Module | None:
        file = self._file(name)
        return self.read(name, file) if file and file.suffix == ".py" and file.is_file() else None

    def read(self, name: str, file: Path) -> Module | None:
        if file not in self._parsed:
            self._parsed[file] = self.parsed(name, file)
        return self._parsed[file]

    def parsed(self, name: str, file: Path) -> Module | None:
        """Read afresh, and not kept."""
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
        """However far down."""
        file = self._file(package)
        if not (file and self._holds(package)):
            return []
        folder = file if file.is_dir() else file.parent
        inner = (each.relative_to(folder).with_suffix("").parts for each in sorted(folder.rglob("*.py")))
        return [".".join((package, *parts)).removesuffix(".__init__") for parts in inner]

    def imported_with(self, module: Module) -> list[Module]:
        """The repository's modules that are imported when this one is."""
        if module not in self._imported_with:
            names = [module.name.rpartition(".")[0]]
            for statement, _ in module.statements:
                if isinstance(statement, ast.Import):
                    names += [alias.name for alias in statement.names]
                elif isinstance(statement, ast.ImportFrom):
                    origin = module.origin(statement)
                    names += [origin, *(f"{origin}.{alias.name}" for alias in statement.names if self._holds(origin))]
            self._imported_with[module] = [found for name in names if (found := self.module(name)) and found.own]
        return self._imported_with[module]

    def resolve(self, module: Module, names: Sequence[str]) -> list[Symbol]:
        """All that `a.b.c` may be in a module. A definition stands for its attributes too."""
        found = self._bound(module, names[0])
        if not found and (hasattr(builtins, names[0]) or names[0] in _MISSING_OR_HARMLESS):
            found = [Outside(f"builtins.{names[0]}")]
            found += self._foreign_stars(module, "open") if names[0] == "open" else []
        elif not found:
            found = self._foreign_stars(module, names[0]) or [Outside(names[0])]
        return self.descend(found, names[1:])

    def imported(self, imported: Imported) -> list[Symbol]:
        top = imported.module.partition(".")[0]
        if self.is_module(imported.module):
            return self.member(imported.module, imported.name) if imported.name else [Whole(imported.module)]
        if imported.optional and self._is_absent(top):
            return []
        return [Outside(".".join(filter(None, (imported.module, imported.name))))]

    def descend(self, found: list[Symbol], names: Sequence[str]) -> list[Symbol]:
        for name in names:
            found = [inner for symbol in found for inner in self._attribute(symbol, name)]
        return found

    def member(self, module_name: str, name: str) -> list[Symbol]:
        key = module_name, name
        if key not in self._members:
            inner = f"{module_name}.{name}"
            submodule: list[Symbol] = [Whole(inner)] if self._holds(module_name) and self.is_module(inner) else []
            self._members[key] = submodule  # what an import that leads back here finds
            module = self.module(module_name)
            found = self._bound(module, name) if module else []
            if not found and not submodule and module and not self._binds(module, name):
                found = self._foreign_stars(module, name) or [Outside(inner)]
            self._members[key] = found or submodule or ([] if module else [Outside(inner)])
        return self._members[key]

    def public_names(self, module: Module, seen: frozenset[str] = frozenset()) -> list[str]:
        """What `from module import *` gives."""
        if module.exported is not None:
            return module.exported
        names = [*module.definitions, *module.imports]
        for star in module.stars:
            if star.module not in seen and (origin := self.module(star.module)):
                names += self.public_names(origin, seen | {module.name})
        return [name for name in dict.fromkeys(names) if not name.startswith("_")]

    def original(self, symbols: list[Symbol]) -> tuple[Module, Def | ast.ClassDef] | None:
        """The `def` or `class` behind a name, through plain aliases."""
        pending, seen = list(symbols), set(symbols)
        for symbol in pending:
            for statement in reversed(symbol.statements) if isinstance(symbol, Defined) else ():
                assert isinstance(symbol, Defined)
                if isinstance(statement, Def | ast.ClassDef):
                    return symbol.module, statement
                if isinstance(statement, ast.Assign) and (names := dotted(statement.value)):
                    meant = [each for each in self.exactly(symbol.module, names) if each not in seen]
                    pending += meant
                    seen.update(meant)
        return None

    def exactly(self, module: Module, names: Sequence[str]) -> list[Symbol]:
        """As `resolve`, but without the definitions that merely hold the attribute."""
        if len(names) == 1:
            return self.resolve(module, names)
        holders: list[Symbol] = [each for each in self.resolve(module, names[:-1]) if not isinstance(each, Defined)]
        return self.descend(holders, names[-1:])

    def _attribute(self, symbol: Symbol, name: str) -> list[Symbol]:
        if isinstance(symbol, Whole):
            return self.member(symbol.name, name)
        return [Outside(f"{symbol.name}.{name}") if isinstance(symbol, Outside) and symbol != ABSENT else symbol]

    def _bound(self, module: Module, name: str) -> list[Symbol]:
        found: list[Symbol] = [Defined(module, name)] if name in module.definitions else []
        for imported in module.imports.get(name, ()):
            found += self.imported(imported) or [ABSENT]
        for origin in self._star_origins(module):
            if self._offers(origin, name, {module.name}):
                found += self.member(origin.name, name)
        return found

    def _holds(self, name: str) -> bool:
        """Whether it is a package."""
        file = self._file(name)
        return file is not None and (file.stem == "__init__" or file.suffix != ".py")

    def _binds(self, module: Module, name: str) -> bool:
        return name in module.definitions or name in module.imports

    def _offers(self, module: Module, name: str, seen: set[str]) -> bool:
        if module.exported is not None:
            return name in module.exported
        if name.startswith("_") or module.name in seen:
            return False
        seen.add(module.name)
        return self._binds(module, name) or any(self._offers(each, name, seen) for each in self._star_origins(module))

    def _star_origins(self, module: Module) -> Iterator[Module]:
        return (origin for star in module.stars if (origin := self.module(star.module)))

    def _foreign_stars(self, module: Module, name: str) -> list[Symbol]:
        return [Outside(f"{star.module}.{name}") for star in module.stars if not self.module(star.module)]

    def _is_absent(self, top: str) -> bool:
        if top in sys.stdlib_module_names or self.is_module(top):
            return False
        return not any(any(folder.glob(f"{top}.*")) for folder in self._libraries)

    def _file(self, name: str) -> Path | None:
        """A module's source, or the folder of a namespace package."""
        if name not in self._files:
            parts = name.split(".")
            folders = [*self.layout.roots, *self._libraries]
            if not all(parts) or parts[0] in sys.stdlib_module_names or parts[0] == "typing_extensions":
                folders = []
            places = [folder.joinpath(*parts) for folder in folders]
            files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
            found = [file for file in files if _is_spelt(file)] or [place for place in places if place.is_dir()]
            self._files[name] = self.layout.modules.get(name) or next(iter(found), None)
        return self._files[name]


def _is_spelt(file: Path) -> bool:
    """On macOS and Windows, `Version.py` is a file wherever `version.py` is."""
    return file.is_file() and any(each.name == file.name for each in file.parent.iterdir())
