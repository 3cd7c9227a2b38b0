"""Decide whether a function may be opened as a read: only if all the code that it can reach is known and harmless."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from bridge.backends.python.effects.call_graph import CallGraph, CodeBlock, EffectFinding, Links, PathObjects, Vertex
from bridge.backends.python.effects.name_uses import NameUses
from bridge.backends.python.effects.search import DEFINITE_EFFECTS, EffectSearch
from bridge.backends.python.effects.stdlib_table import behaviour_of
from bridge.backends.python.repository import Effect, EffectEvidence, Parameter
from bridge.backends.python.source.classes import Method, OwnClass
from bridge.backends.python.source.modules import FuncDef, Module, arguments_of, dotted_name, header_nodes, statements
from bridge.backends.python.source.mutations import Mutation, class_mutations_in, mutations_in
from bridge.backends.python.source.name_index import Defined, External, ModuleValue, NameIndex
from bridge.backends.python.source.public_functions import PublicFunction
from bridge.contract.graphs import reachable

_CACHE_NAME = re.compile(r"cache|memo(?!ry)|(?<![a-z])loaded")


@dataclass(frozen=True, slots=True)
class Reach:
    evidence: EffectEvidence
    classes: list[tuple[Module, ast.ClassDef]]
    """The repository's classes that the function names, directly or not. Its result may be of any of them."""


class EffectClassifier:
    """Looks for side effects: in the call graph, at import, and on the state of modules."""

    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._graph = CallGraph(index)
        self._state_change = cache(lambda code, owner: next(self._state_changes(code, owner), None))
        self._cached_top_level_effect = cache(self._top_level_effect)

    def reach(self, public: PublicFunction, parameters: Sequence[Parameter]) -> Reach:
        """What importing and calling the function may do."""
        name, *method = public.attribute.split(".")
        search = EffectSearch(self._graph, list(self._search_roots(public.home, name, parameters)), method)
        return Reach(self._evidence(public, search), search.own_classes())

    def harmless_methods(
        self, owner: OwnClass, names: Sequence[str]
    ) -> tuple[list[str], list[tuple[Module, ast.ClassDef]]]:
        """Those of a class's methods that have no effect, and the classes that they reach in turn."""

        def harmless_search(methods: Sequence[str]) -> EffectSearch | None:
            search = EffectSearch(self._graph, [CodeBlock(owner.module, owner.node)], methods)
            return None if search.run() else search

        names = [name for name in names if not self._first_state_change([owner.members[name]], owner)]
        if together := harmless_search(names):
            return names, together.own_classes()
        searches = {name: harmless_search([name]) for name in names} if harmless_search([]) else {}
        harmless = {name: search for name, search in searches.items() if search}
        return list(harmless), [each for search in harmless.values() for each in search.own_classes()]

    def _evidence(self, public: PublicFunction, search: EffectSearch) -> EffectEvidence:
        if finding := search.run():
            chain = search.call_chain(finding)
            return EffectEvidence(finding.effect, f"it {finding.effect}: {finding}{chain}", True)
        finding = self._import_effect(public.home) or self._import_effect(public.module)
        if finding:
            return EffectEvidence(finding.effect, f"importing its module {finding.effect}: {finding}", True)
        if finding := self._first_state_change(public.called_definitions, public.owner):
            return EffectEvidence(finding.effect, f"it {finding.effect}: {finding}", search.reads_files)
        count = sum(isinstance(each, CodeBlock) and isinstance(each.node, FuncDef) for each in search.seen)
        scope = "it" if count <= 1 else f"it or the {count - 1} other functions in its reach"
        account = f"nothing in {scope} writes a file, starts a process, evaluates code or uses the network"
        return EffectEvidence(None, account, search.reads_files)

    def _search_roots(self, home: Module, name: str, parameters: Sequence[Parameter]) -> Iterator[Vertex]:
        """Where the search starts: whatever the function's name may be bound to, and its arguments' classes."""
        for symbol in self._index.member(home.name, name):
            if not isinstance(symbol, External):
                yield symbol
                continue
            behaviour = behaviour_of(symbol.name)
            if isinstance(behaviour, Effect):
                yield EffectFinding(behaviour, f"its name may also stand for {symbol.name}")
        for shape in (shape for each in parameters if each.shape for shape in each.shape.walk()):
            module, _, class_name = shape.target.partition(":")
            if shape.kind == "path":
                yield PathObjects()
            elif owner := self._index.module(module):
                yield Defined(owner, class_name)

    def _first_state_change(self, starts: Sequence[Method], owner: OwnClass | None) -> EffectFinding | None:
        """The first change to a module's or a class's variables, by these functions or by those that they call."""
        methods = {name: CodeBlock(*each) for name, each in owner.members.items()} if owner else {}
        for code in self._called_functions([CodeBlock(*each) for each in starts], methods):
            is_method = methods.get(getattr(code.node, "name", "")) == code
            if finding := self._state_change(code, owner if is_method else None):
                return finding
        return None

    def _called_functions(self, starts: list[CodeBlock], methods: Mapping[str, CodeBlock]) -> Iterator[CodeBlock]:
        """These functions and all of the repository's that they name, directly or not. Of methods, only `methods`."""

        def called(code: CodeBlock) -> list[CodeBlock]:
            links = self._graph.links(code)
            return [*self._functions_in(links), *(methods[name] for name in sorted(links.attributes & methods.keys()))]

        return reachable(starts, called)

    def _functions_in(self, links: Links) -> Iterator[CodeBlock]:
        for vertex in links.edges:
            if isinstance(vertex, Defined) and vertex.module.own:
                yield from (CodeBlock(vertex.module, each) for each in vertex.statements if isinstance(each, FuncDef))

    def _state_changes(self, code: CodeBlock, owner: OwnClass | None) -> Iterator[EffectFinding]:
        assert isinstance(code.node, FuncDef)
        mutations = mutations_in(code.module, code.node) + (class_mutations_in(code.node, owner) if owner else [])
        if any(_CACHE_NAME.search(mutation.names[-1].lower()) for mutation in mutations):
            return
        for mutation in mutations:
            found = self._index.resolve(code.module, mutation.names)
            if any(isinstance(each, External | ModuleValue) for each in found) and not mutation.names[1:]:
                continue  # a module's function, such as operator.add
            if not _fills_a_cache(code.module, code.node, mutation):
                place = code.module.place(mutation.statement.lineno)
                yield EffectFinding(Effect.STATE, ".".join(mutation.names), place)

    def _import_effect(self, start: Module) -> EffectFinding | None:
        """The first definite effect of importing a module, or the modules that it imports."""
        modules = reachable([start], self._index.imported_with)
        return next(filter(None, map(self._cached_top_level_effect, modules)), None)

    def _top_level_effect(self, module: Module) -> EffectFinding | None:
        """The first definite effect of a module's top-level calls. Old scripts often lack a `__main__` guard."""
        top_level = [each for each, _ in module.statements if not isinstance(each, FuncDef | ast.ClassDef)]
        parts = [part for statement in top_level for part in header_nodes(statement)]
        links = self._graph.links_of_code(module, [_without_arguments(call) for part in parts for call in _calls(part)])
        called = self._called_functions(list(self._functions_in(links)), {})
        edges = [edge for each in (links, *map(self._graph.links, called)) for edge in each.edges]
        findings = (edge for edge in edges if isinstance(edge, EffectFinding))
        return next((finding for finding in findings if finding.effect in DEFINITE_EFFECTS), None)


def _fills_a_cache(module: Module, function: FuncDef, mutation: Mutation) -> bool:
    """Whether the function looks the value up first, and computes and stores it only if it is missing."""
    parameters = [[each.arg] for each in arguments_of(function)]
    if (mutation.accumulates and parameters) or dotted_name(getattr(mutation.statement, "value", None)) in parameters:
        return False
    earlier = [each for each, _ in statements(function.body) if each.lineno < mutation.statement.lineno]
    looked_up = NameUses(module, [part for each in earlier for part in header_nodes(each)]).names
    return any(use.names[0] == mutation.names[0] for use in looked_up) and any(
        node is mutation.statement or isinstance(node, ast.Return)
        for guard in earlier
        if isinstance(guard, ast.If | ast.Try)
        for node in ast.walk(guard)
    )


def _calls(root: ast.AST) -> list[ast.Call]:
    """The calls that evaluating the node makes, so none inside a lambda."""
    nodes = reachable([root], lambda node: () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node))
    return [node for node in nodes if isinstance(node, ast.Call)]


def _without_arguments(call: ast.Call) -> ast.AST:
    """The call with only its constant arguments, which may hold a file mode.

    A function that is passed as an argument is not called yet.
    """
    blank = ast.Constant(None)
    positional = [each if isinstance(each, ast.Constant) else blank for each in call.args]
    named = [each if isinstance(each.value, ast.Constant) else ast.keyword(each.arg, blank) for each in call.keywords]
    return ast.copy_location(ast.Call(call.func, list(positional), named), call.func)
