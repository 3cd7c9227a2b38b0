"""Decide whether a function may be opened as a read: only if all the code that it can reach is known and harmless."""

import ast
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache

from bridge.backends.python.effects.call_graph import CallGraph, CodeBlock, EffectFinding, Links, PathObjects, Vertex
from bridge.backends.python.effects.name_uses import ANY_ATTRIBUTE, NameUses
from bridge.backends.python.effects.stdlib_table import behaviour_of
from bridge.backends.python.repository import Effect, EffectEvidence, Parameter
from bridge.backends.python.source.modules import FuncDef, Module, arguments_of, dotted_name, header_nodes, statements
from bridge.backends.python.source.mutations import Mutation, mutations_in
from bridge.backends.python.source.name_index import Defined, External, ModuleValue, NameIndex, reachable
from bridge.backends.python.source.public_functions import PublicFunction

_IMPLICITLY_USED_METHODS = ("close", "flush", "get", "items", "keys", "read", "readline", "tolist", "write", "_asdict")
_DEFINITE_EFFECTS = (Effect.WRITES, Effect.PROCESS, Effect.NETWORK)
_STEPS_AFTER_DOUBT = 200
"""How many more vertices to search for a definite effect, once a lesser finding has ruled out a read."""
_MAX_CHAIN_SHOWN = 4
_CACHE_NAME = re.compile(r"cache|memo(?!ry)|(?<![a-z])loaded")


class EffectClassifier:
    """Looks for side effects: in the call graph, at import, and on the state of modules."""

    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._graph = CallGraph(index)
        self._state_change = cache(lambda code: next(self._state_changes(code), None))
        self._cached_top_level_effect = cache(self._top_level_effect)

    def evidence(self, public: PublicFunction, parameters: Sequence[Parameter]) -> EffectEvidence:
        """What importing and calling the function may do."""
        name, *method = public.attribute.split(".")
        search = _EffectSearch(self._graph, list(self._search_roots(public.home, name, parameters)), method)
        if finding := search.run():
            chain = search.call_chain(finding)
            return EffectEvidence(finding.effect, f"it {finding.effect}: {finding}{chain}", True)
        finding = self._import_effect(public.home) or self._import_effect(public.module)
        if finding:
            return EffectEvidence(finding.effect, f"importing its module {finding.effect}: {finding}", True)
        called = self._called_functions(CodeBlock(public.module, public.node))
        finding = next(filter(None, map(self._state_change, called)), None)
        if finding:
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

    def _called_functions(self, start: CodeBlock) -> Iterator[CodeBlock]:
        """The function and all of the repository's functions that it names, directly or not. No methods."""
        return reachable([start], lambda code: self._functions_in(self._graph.links(code)))

    def _functions_in(self, links: Links) -> Iterator[CodeBlock]:
        for vertex in links.edges:
            if isinstance(vertex, Defined) and vertex.module.own:
                yield from (CodeBlock(vertex.module, each) for each in vertex.statements if isinstance(each, FuncDef))

    def _state_changes(self, code: CodeBlock) -> Iterator[EffectFinding]:
        assert isinstance(code.node, FuncDef)
        mutations = mutations_in(code.module, code.node)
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
        called = [each for code in self._functions_in(links) for each in self._called_functions(code)]
        edges = [edge for each in (links, *map(self._graph.links, called)) for edge in each.edges]
        findings = (edge for edge in edges if isinstance(edge, EffectFinding))
        return next((finding for finding in findings if finding.effect in _DEFINITE_EFFECTS), None)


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


class _EffectSearch:
    """A breadth-first search of the call graph, so that the effect reported is the nearest one."""

    def __init__(self, graph: CallGraph, roots: Sequence[Vertex], attributes: Sequence[str]) -> None:
        self._graph = graph
        self._pending = deque(roots)
        self._attributes = {*_IMPLICITLY_USED_METHODS, *attributes}
        self._unreached_members: dict[str, list[tuple[Vertex, Vertex]]] = {}
        self.seen: dict[Vertex, Vertex | None] = dict.fromkeys(roots)
        self.reads_files = False

    def run(self) -> EffectFinding | None:
        doubt, steps_left = None, _STEPS_AFTER_DOUBT
        while self._pending and steps_left:
            vertex = self._pending.popleft()
            if not isinstance(vertex, EffectFinding):
                self._follow(vertex, self._graph.links(vertex))
            elif vertex.effect in _DEFINITE_EFFECTS:
                return vertex
            elif doubt is None or (doubt.effect is Effect.UNKNOWN and vertex.effect is not Effect.UNKNOWN):
                doubt = vertex
            if doubt is not None:
                steps_left -= 1
        return doubt

    def call_chain(self, finding: EffectFinding) -> str:
        names: list[str] = []
        vertex = self.seen[finding]
        while vertex is not None:
            if isinstance(vertex, CodeBlock) and hasattr(vertex.node, "name"):
                names.append(vertex.node.name)
            vertex = self.seen[vertex]
        names = names[-2::-1]  # outermost first, and without the function itself
        if len(names) > _MAX_CHAIN_SHOWN:
            names[2:-1] = ["..."]
        return f", by way of {' > '.join(names)}" if names else ""

    def _follow(self, vertex: Vertex, links: Links) -> None:
        self.reads_files |= links.reads_files
        for inner in links.edges:
            self._add(inner, vertex)
        for name, members in links.members.items():
            self._unreached_members.setdefault(name, []).extend((member, vertex) for member in members)
        fresh = sorted(links.attributes - self._attributes)
        self._attributes |= links.attributes
        everything = ANY_ATTRIBUTE in self._attributes
        named = [*fresh, *(name for name in links.members if name in self._attributes)]
        for name in list(self._unreached_members) if everything else named:
            for member, holder in self._unreached_members.pop(name, ()):
                self._add(member, holder)

    def _add(self, vertex: Vertex, source: Vertex) -> None:
        if vertex not in self.seen:
            self.seen[vertex] = source
            self._pending.append(vertex)
