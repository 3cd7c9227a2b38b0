"""Find the parameters of a function that end up being used as a file path."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from bridge.backends.python.effects.name_uses import local_names
from bridge.backends.python.effects.stdlib_table import FILE_METHODS, behaviour_of
from bridge.backends.python.repository import NONE, Effect, Parameter
from bridge.backends.python.source.modules import (
    FuncDef,
    Module,
    arguments_of,
    dotted_name,
    header_nodes,
    statements,
    targets,
)
from bridge.backends.python.source.name_index import External, NameIndex, Symbol, reachable

_PATH_NAME = re.compile(
    r"(^|_)(path|file|dir|directory|folder|fn|fname)s?(_?(name|path)s?)?\d*$|^(in|out|log)(file|dir)$"
)
_PATH_METHODS = FILE_METHODS | {"exists", "glob", "iterdir", "open", "read_bytes", "read_text", "rglob"}
_METHODS_TAKING_PATHS = ("joinpath", "glob", "rglob", "rename", "with_name")
_TAKE_SEVERAL_PATHS = (
    "shutil.",
    "filecmp.",
    "pathlib.",
    "os.rename",
    "os.replace",
    "os.link",
    "os.symlink",
    "pkgutil.",
)
_OPEN_OPTIONS = ("mode", "encoding", "errors", "newline")
_MAX_DEPTH = 6


def _is_named_like_a_path(name: str) -> bool:
    return bool(_PATH_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


class PathFlow:
    """Traces values back from file operations to parameters, through assignments and calls."""

    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._results: dict[FuncDef, set[str]] = {}
        self._local_names = cache(local_names)

    def marked(self, module: Module, function: FuncDef, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        """The parameters, with `is_path` set on those that may be text and are used or named as a path."""
        names = [each.name for each in parameters]
        paths = self._path_parameters(module, function, 0) | set(filter(_is_named_like_a_path, names))
        return tuple(replace(each, is_path=each.name in paths and _may_be_text(each)) for each in parameters)

    def _path_parameters(self, module: Module, function: FuncDef, depth: int) -> set[str]:
        if function not in self._results and depth < _MAX_DEPTH:
            self._results[function] = set()
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            paths = [path for call in calls for path in self._path_arguments(module, function, call, depth)]
            self._results[function] = _source_variables(function, paths) & {each.arg for each in arguments_of(function)}
        return self._results.get(function, set())

    def _path_arguments(self, module: Module, function: FuncDef, call: ast.Call, depth: int) -> Iterator[ast.expr]:
        symbols = self._callee(module, function, dotted_name(call.func))
        external = [symbol.name for symbol in symbols if isinstance(symbol, External)]
        if any(behaviour_of(name) in ("reads", "opens", Effect.WRITES) for name in external):
            yield from call.args if any(name.startswith(_TAKE_SEVERAL_PATHS) for name in external) else call.args[:1]
            yield from (each.value for each in call.keywords if each.arg not in _OPEN_OPTIONS)
        elif isinstance(call.func, ast.Attribute) and call.func.attr in {*_PATH_METHODS, *_METHODS_TAKING_PATHS}:
            yield call.func.value
            yield from call.args if call.func.attr in _METHODS_TAKING_PATHS else ()
        elif found := self._index.find_definition(symbols):
            yield from self._paths_passed_to(*found, call, depth)

    def _callee(self, module: Module, function: FuncDef, names: list[str]) -> list[Symbol]:
        if not names:
            return []
        if not module.binds(names[0]):
            imports = self._local_names(module, function).get(names[0], [])
            if imports:
                return self._index.resolve_local(imports, names)
        return self._index.resolve_exactly(module, names)

    def _paths_passed_to(
        self, module: Module, callee: FuncDef | ast.ClassDef, call: ast.Call, depth: int
    ) -> Iterator[ast.expr]:
        skipped = 0
        if isinstance(callee, ast.ClassDef):
            constructors = [each for each in callee.body if isinstance(each, FuncDef) and each.name == "__init__"]
            if not constructors:
                return
            callee, skipped = constructors[0], 1
        names = [each.arg for each in arguments_of(callee)][skipped:]
        paths = self._path_parameters(module, callee, depth + 1)
        paths = paths | set(filter(_is_named_like_a_path, names)) if skipped else paths
        yield from (given for name, given in zip(names, call.args, strict=False) if name in paths)
        yield from (each.value for each in call.keywords if each.arg in paths)


def _may_be_text(parameter: Parameter) -> bool:
    return any(shape.kind in ("any", "str", "bytes") for shape in (parameter.shape or NONE).walk())


def _source_variables(function: FuncDef, paths: list[ast.expr]) -> set[str]:
    """The variables that the expressions are computed from, directly or not."""
    if not paths:
        return set()
    assignments = [(targets(each), header_nodes(each)) for each, _ in statements(function.body) if targets(each)]
    assignments += [([node.target], [node.iter]) for node in ast.walk(function) if isinstance(node, ast.comprehension)]
    sources: dict[str, set[str]] = defaultdict(set)
    for bound, used in assignments:
        for name in _names(bound):
            sources[name] |= _names(used)
    return set(reachable(_names(paths), lambda name: sources[name]))


def _names(nodes: Sequence[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}
