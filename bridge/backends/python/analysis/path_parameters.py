"""Which parameters of a function end up as the name of a file."""

import ast
import re
from collections.abc import Iterator

from bridge.backends.python.effects.name_uses import local_names
from bridge.backends.python.effects.stdlib_table import FILE_METHODS, nature_of
from bridge.backends.python.repository import Effect
from bridge.backends.python.source.modules import (
    Def,
    Imported,
    Module,
    arguments_of,
    dotted,
    heading,
    statements,
    targets,
)
from bridge.backends.python.source.name_index import NameIndex, Outside, Symbol

_PATH_NAME = re.compile(
    r"(^|_)(path|file|dir|directory|folder|fn|fname)s?(_?(name|path)s?)?\d*$|^(in|out|log)(file|dir)$"
)
_PATH_METHODS = FILE_METHODS | {"exists", "glob", "iterdir", "open", "read_bytes", "read_text", "rglob"}
_JOINS = ("joinpath", "glob", "rglob", "rename", "with_name")
_TWO_PATHS = ("shutil.", "filecmp.", "pathlib.", "os.rename", "os.replace", "os.link", "os.symlink", "pkgutil.")
_DEEPEST = 6


def is_named_like_a_path(name: str) -> bool:
    return bool(_PATH_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


class PathFlow:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._known: dict[Def, set[str]] = {}
        self._scopes: dict[Def, dict[str, list[Imported]]] = {}

    def parameters(self, module: Module, function: Def, depth: int = 0) -> set[str]:
        if function not in self._known and depth < _DEEPEST:
            self._known[function] = set()
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            paths = [path for call in calls for path in self._paths(module, function, call, depth)]
            self._known[function] = _sources(function, paths) & {each.arg for each in arguments_of(function)}
        return self._known.get(function, set())

    def _paths(self, module: Module, function: Def, call: ast.Call, depth: int) -> Iterator[ast.expr]:
        symbols = self._callee(module, function, dotted(call.func))
        outside = [symbol.name for symbol in symbols if isinstance(symbol, Outside)]
        if any(nature_of(name) in ("reads", "opens", Effect.WRITES) for name in outside):
            yield from call.args if any(name.startswith(_TWO_PATHS) for name in outside) else call.args[:1]
            yield from (
                each.value for each in call.keywords if each.arg not in ("mode", "encoding", "errors", "newline")
            )
        elif isinstance(call.func, ast.Attribute) and call.func.attr in {*_PATH_METHODS, *_JOINS}:
            yield call.func.value
            yield from call.args if call.func.attr in _JOINS else ()
        elif found := self._index.original(symbols):
            yield from self._handed_on(*found, call, depth)

    def _callee(self, module: Module, function: Def, names: list[str]) -> list[Symbol]:
        if not names:
            return []
        if names[0] not in module.imports and names[0] not in module.definitions:
            imports = self._scope(module, function).get(names[0], [])
            if imports:
                return self._index.descend([each for one in imports for each in self._index.imported(one)], names[1:])
        return self._index.exactly(module, names)

    def _scope(self, module: Module, function: Def) -> dict[str, list[Imported]]:
        if function not in self._scopes:
            self._scopes[function] = local_names(module, function)
        return self._scopes[function]

    def _handed_on(self, module: Module, callee: Def | ast.ClassDef, call: ast.Call, depth: int) -> Iterator[ast.expr]:
        skipped = 0
        if isinstance(callee, ast.ClassDef):
            makers = [each for each in callee.body if isinstance(each, Def) and each.name == "__init__"]
            if not makers:
                return
            callee, skipped = makers[0], 1
        names = [each.arg for each in arguments_of(callee)][skipped:]
        paths = self.parameters(module, callee, depth + 1)
        paths = paths | set(filter(is_named_like_a_path, names)) if skipped else paths
        yield from (given for name, given in zip(names, call.args, strict=False) if name in paths)
        yield from (each.value for each in call.keywords if each.arg in paths)


def _sources(function: Def, paths: list[ast.expr]) -> set[str]:
    """The local names that the expressions are made from, however indirectly."""
    names = {name for path in paths for name in _names(path)}
    assignments = [
        (
            {name for target in targets(each) for name in _names(target)},
            {n for part in heading(each) for n in _names(part)},
        )
        for each, _ in (statements(function.body) if names else ())
        if targets(each)
    ]
    loops = [node for node in ast.walk(function) if isinstance(node, ast.comprehension)] if names else []
    assignments += [(set(_names(loop.target)), set(_names(loop.iter))) for loop in loops]
    while more := {name for bound, used in assignments if bound & names for name in used} - names:
        names |= more
    return names


def _names(node: ast.AST) -> Iterator[str]:
    return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
