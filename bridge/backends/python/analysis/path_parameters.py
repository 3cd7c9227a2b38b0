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
from bridge.backends.python.source.classes import OwnClass
from bridge.backends.python.source.modules import (
    FuncDef,
    Module,
    arguments_of,
    dotted_name,
    header_nodes,
    last_name,
    statements,
    targets,
)
from bridge.backends.python.source.name_index import External, NameIndex, Symbol
from bridge.backends.python.source.public_functions import PublicFunction
from bridge.contract.graphs import reachable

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
        self._methods_by_name = cache(_methods_by_name)
        self._stored_paths = cache(self._find_stored_paths)

    def marked(
        self, public: PublicFunction, parameters: tuple[Parameter, ...], reads_files: bool
    ) -> tuple[Parameter, ...]:
        """The parameters, with `is_path` set on those that may be text and are used or named as a path.

        If the call reads no file, only those count that the new object stores for a method or property to open.
        """
        of_constructor: set[str] = set()
        if public.owner and public.constructor:
            of_constructor = self._stored_paths(public.owner)
            if reads_files:
                of_constructor = of_constructor | self.path_parameters(*public.constructor)
        own = of_constructor
        if isinstance(public.node, FuncDef):
            own = self.path_parameters(public.module, public.node) if reads_files else set()
        return tuple(
            replace(each, is_path=each.name in (of_constructor if each.for_constructor else own) and _may_be_text(each))
            for each in parameters
        )

    def path_parameters(self, module: Module, function: FuncDef) -> set[str]:
        """The names of the parameters that are used or named as a path."""
        names = [each.arg for each in arguments_of(function)]
        return self._path_variables(module, function, 0).intersection(names) | set(filter(_is_named_like_a_path, names))

    def _find_stored_paths(self, owner: OwnClass) -> set[str]:
        """The constructor's variables that end up in an attribute which some method uses as a path."""
        assert owner.constructor
        used = [name for member in owner.members.values() for name in self._path_variables(*member, 0)]
        return _source_variables(owner.constructor[1], {name for name in used if name.startswith("self.")})

    def _path_variables(self, module: Module, function: FuncDef, depth: int) -> set[str]:
        """The function's variables, `self.name` among them, from which a path is made."""
        if function not in self._results and depth < _MAX_DEPTH:
            self._results[function] = set()
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            paths = [path for call in calls for path in self._path_arguments(module, function, call, depth)]
            self._results[function] = _source_variables(function, _names(paths))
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
        elif dotted_name(call.func)[:-1] == ["self"]:
            for method in self._methods_by_name(module).get(last_name(call), ()):
                yield from self._paths_passed_to(module, method, call, depth, skipped=1)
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
        self, module: Module, callee: FuncDef | ast.ClassDef, call: ast.Call, depth: int, skipped: int = 0
    ) -> Iterator[ast.expr]:
        if isinstance(callee, ast.ClassDef):
            constructors = [each for each in callee.body if isinstance(each, FuncDef) and each.name == "__init__"]
            if not constructors:
                return
            callee, skipped = constructors[0], 1
        names = [each.arg for each in arguments_of(callee)][skipped:]
        paths = self._path_variables(module, callee, depth + 1)
        paths = paths | set(filter(_is_named_like_a_path, names)) if skipped else paths
        yield from (given for name, given in zip(names, call.args, strict=False) if name in paths)
        yield from (each.value for each in call.keywords if each.arg in paths)


def _may_be_text(parameter: Parameter) -> bool:
    return any(shape.kind in ("any", "str", "bytes") for shape in (parameter.shape or NONE).walk())


def _source_variables(function: FuncDef, variables: set[str]) -> set[str]:
    """These variables, and those that they are computed from, directly or not."""
    if not variables:
        return set()
    assignments = [pair for each, _ in statements(function.body) if targets(each) for pair in _assignments(each)]
    assignments += [([node.target], [node.iter]) for node in ast.walk(function) if isinstance(node, ast.comprehension)]
    sources: dict[str, set[str]] = defaultdict(set)
    for bound, used in assignments:
        for name in _names(bound):
            sources[name] |= _names(used)
    return set(reachable(variables, lambda name: sources[name]))


def _assignments(statement: ast.stmt) -> list[tuple[Sequence[ast.AST], Sequence[ast.AST]]]:
    """The targets of a statement, with what they are computed from. `a, b = c, d` is two assignments."""
    match statement:
        case ast.Assign([ast.Tuple(bound)], ast.Tuple(used)) if len(bound) == len(used):
            return [([target], [value]) for target, value in zip(bound, used, strict=True)]
    return [(targets(statement), header_nodes(statement))]


def _names(nodes: Sequence[ast.AST]) -> set[str]:
    """The variables in some syntax trees. Each attribute of `self` is a variable of its own."""
    names = [
        dotted_name(each) for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)
    ]
    return {".".join(each) for each in names if len(each) == (2 if each[:1] == ["self"] else 1)}


def _methods_by_name(module: Module) -> dict[str, list[FuncDef]]:
    found: dict[str, list[FuncDef]] = defaultdict(list)
    for owner, _ in module.statements:
        for each in owner.body if isinstance(owner, ast.ClassDef) else ():
            if isinstance(each, FuncDef):
                found[each.name].append(each)
    return found
