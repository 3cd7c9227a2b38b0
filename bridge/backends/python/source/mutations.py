"""The code that puts something into a module's variable, class or function after it is defined: registries."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.backends.python.effects.name_uses import local_names
from bridge.backends.python.effects.stdlib_table import MUTATORS
from bridge.backends.python.source.modules import Def, Module, deep_statements, dotted, statements, targets, unpacked
from bridge.backends.python.source.name_index import Defined, NameIndex, Symbol


@dataclass(frozen=True, slots=True)
class Mutation:
    names: tuple[str, ...]
    statement: ast.stmt
    lasting: bool
    """False for what may only fill a cache: setting a key or a name."""


class Mutations:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._scanned: set[Module] = set()
        self._direct: dict[Defined, list[tuple[Module, ast.stmt]]] = {}
        self._uses: dict[Defined, list[tuple[Module, ast.stmt]]] = {}
        for module in index.own_modules():
            self._scan(module)

    def of(self, symbol: Defined) -> Iterator[tuple[Module, ast.stmt]]:
        """With a function that stores into it comes whatever is handed to that function."""
        self._scan(symbol.module)
        for module, statement in self._direct.get(symbol, ()):
            yield module, statement
            if isinstance(statement, Def):
                yield from self._uses.get(Defined(module, statement.name), ())

    def _scan(self, module: Module) -> None:
        if module in self._scanned:
            return
        self._scanned.add(module)
        for statement, _ in module.statements:
            for names in _amended_at_import(statement):
                self._add(self._direct, module, self._index.resolve(module, names), statement)
            self._note_uses(module, statement, statement)
            for function in _functions(statement):
                for store in stores(module, function):
                    self._add(self._direct, module, self._index.resolve(module, store.names), function)
                for inner in deep_statements(function):
                    self._note_uses(module, inner, function)

    def _note_uses(self, module: Module, statement: ast.stmt, holder: ast.stmt) -> None:
        callees = list(getattr(statement, "decorator_list", ()))
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(call, ast.Call) and (call.args or call.keywords):
            callees.append(call)
        for names in filter(None, map(_root, callees)):
            self._add(self._uses, module, self._index.resolve(module, names), holder)

    def _add(
        self, table: dict[Defined, list[tuple[Module, ast.stmt]]], module: Module, found: list[Symbol], node: ast.stmt
    ) -> None:
        for symbol in found:
            if isinstance(symbol, Defined):
                table.setdefault(symbol, []).append((module, node))


def stores(module: Module, function: Def) -> list[Mutation]:
    """What a function keeps outside itself."""
    inner = list(deep_statements(function))
    shared = {name for statement in inner if isinstance(statement, ast.Global) for name in statement.names}
    found = [store for statement in inner for store in _stores_in(statement, shared)]
    found = [store for store in found if store.names and (store.names[0] in shared or _is_bound(module, store.names))]
    if not found:
        return []
    scopes = [local_names(module, each) for each in (function, *inner) if isinstance(each, Def)]
    return [store for store in found if store.names[0] in shared or not any(store.names[0] in each for each in scopes)]


def _is_bound(module: Module, names: tuple[str, ...]) -> bool:
    return names[0] in module.definitions or names[0] in module.imports


def _stores_in(statement: ast.stmt, shared: set[str]) -> Iterator[Mutation]:
    lasting = isinstance(statement, ast.AugAssign | ast.Delete)
    written = statement.targets if isinstance(statement, ast.Delete) else targets(statement)
    for target in (each for whole in written for each in unpacked(whole)):
        if not isinstance(target, ast.Name) or target.id in shared:
            yield Mutation(tuple(_root(target)), statement, lasting)
    call = getattr(statement, "value", None)
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in MUTATORS:
        yield Mutation(tuple(_root(call.func.value)), statement, call.func.attr not in ("setdefault", "update"))
    elif isinstance(call, ast.Call) and dotted(call.func) == ["setattr"] and call.args:
        yield Mutation(tuple(_root(call.args[0])), statement, False)


def _amended_at_import(statement: ast.stmt) -> Iterator[list[str]]:
    yield from (list(store.names) for store in _stores_in(statement, set()) if store.names)
    for decorator in getattr(statement, "decorator_list", ()):
        if len(names := _root(decorator)) > 1:
            yield names[:-1]
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if len(names := _root(call)) > 1:
            yield names[:-1]
        yield from filter(None, map(dotted, call.args[:1]))


def _root(node: ast.expr) -> list[str]:
    """The dotted name that `a.b[c](d).e` starts with."""
    while not (names := dotted(node)) and isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return names


def _functions(statement: ast.stmt) -> Iterator[Def]:
    if isinstance(statement, Def):
        yield statement
    elif isinstance(statement, ast.ClassDef):
        for inner, _ in statements(statement.body):
            yield from _functions(inner)
