"""Find the code that changes a module's variable, class or function after its definition, as registries do."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.backends.python.effects.name_uses import local_names
from bridge.backends.python.effects.stdlib_table import MUTATORS
from bridge.backends.python.source.modules import (
    FuncDef,
    Module,
    deep_statements,
    dotted_name,
    statements,
    targets,
    unpacked,
)
from bridge.backends.python.source.name_index import Defined, NameIndex, Symbol


@dataclass(frozen=True, slots=True)
class Mutation:
    """A statement that changes the object with this dotted name."""

    names: tuple[str, ...]
    statement: ast.stmt
    accumulates: bool
    """True for `+=`, `append` and the like. False for setting a key or a name, which may only fill a cache."""


class Mutations:
    """An index from each top-level definition to the statements that change it."""

    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._scanned: set[Module] = set()
        self._mutated_by: dict[Defined, list[tuple[Module, ast.stmt]]] = {}
        self._called_by: dict[Defined, list[tuple[Module, ast.stmt]]] = {}
        for module in index.own_modules():
            self._scan(module)

    def of(self, symbol: Defined) -> Iterator[tuple[Module, ast.stmt]]:
        """The statements that change a definition.

        If one is a function, those that call it or decorate with it follow.
        """
        self._scan(symbol.module)
        for module, statement in self._mutated_by.get(symbol, ()):
            yield module, statement
            if isinstance(statement, FuncDef):
                yield from self._called_by.get(Defined(module, statement.name), ())

    def _scan(self, module: Module) -> None:
        if module in self._scanned:
            return
        self._scanned.add(module)
        for statement, _ in module.statements:
            for names in _mutated_at_import(statement):
                self._add(self._mutated_by, module, self._index.resolve(module, names), statement)
            self._record_calls(module, statement, statement)
            for function in _functions(statement):
                for mutation in mutations_in(module, function):
                    self._add(self._mutated_by, module, self._index.resolve(module, mutation.names), function)
                for inner in deep_statements(function):
                    self._record_calls(module, inner, function)

    def _record_calls(self, module: Module, statement: ast.stmt, holder: ast.stmt) -> None:
        callees = list(getattr(statement, "decorator_list", ()))
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(call, ast.Call) and (call.args or call.keywords):
            callees.append(call)
        for names in filter(None, map(_leading_name, callees)):
            self._add(self._called_by, module, self._index.resolve(module, names), holder)

    def _add(
        self, table: dict[Defined, list[tuple[Module, ast.stmt]]], module: Module, found: list[Symbol], node: ast.stmt
    ) -> None:
        for symbol in found:
            if isinstance(symbol, Defined):
                table.setdefault(symbol, []).append((module, node))


def mutations_in(module: Module, function: FuncDef) -> list[Mutation]:
    """The changes that a function makes to objects outside itself."""
    inner = list(deep_statements(function))
    global_names = {name for statement in inner if isinstance(statement, ast.Global) for name in statement.names}
    found = [mutation for statement in inner for mutation in _statement_mutations(statement, global_names)]
    found = [
        mutation
        for mutation in found
        if mutation.names and (mutation.names[0] in global_names or _is_bound(module, mutation.names))
    ]
    if not found:
        return []
    scopes = [local_names(module, each) for each in (function, *inner) if isinstance(each, FuncDef)]
    return [
        mutation
        for mutation in found
        if mutation.names[0] in global_names or not any(mutation.names[0] in each for each in scopes)
    ]


def _is_bound(module: Module, names: tuple[str, ...]) -> bool:
    return names[0] in module.definitions or names[0] in module.imports


def _statement_mutations(statement: ast.stmt, global_names: set[str]) -> Iterator[Mutation]:
    accumulates = isinstance(statement, ast.AugAssign | ast.Delete)
    written = statement.targets if isinstance(statement, ast.Delete) else targets(statement)
    for target in (each for whole in written for each in unpacked(whole)):
        if not isinstance(target, ast.Name) or target.id in global_names:
            yield Mutation(tuple(_leading_name(target)), statement, accumulates)
    call = getattr(statement, "value", None)
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in MUTATORS:
        yield Mutation(tuple(_leading_name(call.func.value)), statement, call.func.attr not in ("setdefault", "update"))
    elif isinstance(call, ast.Call) and dotted_name(call.func) == ["setattr"] and call.args:
        yield Mutation(tuple(_leading_name(call.args[0])), statement, False)


def _mutated_at_import(statement: ast.stmt) -> Iterator[list[str]]:
    """The dotted names that a top-level statement may change: targets, receivers and a first argument."""
    yield from (list(mutation.names) for mutation in _statement_mutations(statement, set()) if mutation.names)
    callees = list(getattr(statement, "decorator_list", ()))
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call):
        callees.append(call)
    yield from (names[:-1] for names in map(_leading_name, callees) if len(names) > 1)
    if isinstance(call, ast.Call):
        yield from filter(None, map(dotted_name, call.args[:1]))


def _leading_name(node: ast.expr) -> list[str]:
    """The dotted name that `a.b[c](d).e` starts with."""
    while not dotted_name(node) and isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return dotted_name(node)


def _functions(statement: ast.stmt) -> Iterator[FuncDef]:
    if isinstance(statement, FuncDef):
        yield statement
    elif isinstance(statement, ast.ClassDef):
        for inner, _ in statements(statement.body):
            yield from _functions(inner)
