"""Whether a function can be opened as a read: only if all that it can reach was read, and is harmless."""

import ast
import re
from collections import deque
from collections.abc import Iterator, Sequence

from bridge.backends.python.effects.call_graph import CodeBlock, EffectFinding, GraphStep, Reach, Thing
from bridge.backends.python.effects.name_uses import ANY_ATTRIBUTE, mentions
from bridge.backends.python.repository import Effect, EffectEvidence
from bridge.backends.python.source.modules import Def, Module, arguments_of, dotted, heading, statements
from bridge.backends.python.source.mutations import Mutation, stores
from bridge.backends.python.source.name_index import Defined, NameIndex, Outside, Whole

_USED_BY_THE_LIBRARY = ("close", "flush", "get", "items", "keys", "read", "readline", "tolist", "write", "_asdict")
_DEEDS = (Effect.WRITES, Effect.PROCESS, Effect.NETWORK)
_SEARCH_AFTER_DOUBT = 200
"""How much further to look for something definite, once it is known that a function stays closed."""
_LINKS_SHOWN = 4
_CACHE = re.compile(r"cache|memo(?!ry)|(?<![a-z])loaded")


class Judge:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._reach = Reach(index)
        self._changes: dict[CodeBlock, EffectFinding | None] = {}
        self._at_import: dict[Module, EffectFinding | None] = {}

    def evidence(
        self, code: CodeBlock, home: Module, roots: Sequence[Thing], attributes: Sequence[str] = ()
    ) -> EffectEvidence:
        """`home` is the module that it is called through, and `roots` are what a call starts from."""
        search = _Search(self._reach, roots, attributes)
        if finding := search.run():
            way = search.way_to(finding)
            return EffectEvidence(finding.effect, f"it {finding.effect}: {finding}{way}", True)
        if finding := self._import_deed(home) or self._import_deed(code.module):
            return EffectEvidence(finding.effect, f"importing its module {finding.effect}: {finding}", True)
        if finding := next(filter(None, map(self._change, self._called(code))), None):
            return EffectEvidence(finding.effect, f"it {finding.effect}: {finding}", search.reads_files)
        count = sum(isinstance(each, CodeBlock) and isinstance(each.node, Def) for each in search.seen)
        scope = "it" if count <= 1 else f"it or the {count - 1} other functions in its reach"
        account = f"nothing in {scope} writes a file, starts a process, evaluates code or uses the network"
        return EffectEvidence(None, account, search.reads_files)

    def _called(self, start: CodeBlock) -> list[CodeBlock]:
        """It, and the repository's functions that it names, and so on. No methods."""
        found = {start: None}
        pending = [start]
        for code in pending:
            for inner in self._functions_in(self._reach.step(code)):
                if inner not in found:
                    found[inner] = None
                    pending.append(inner)
        return pending

    def _functions_in(self, step: GraphStep) -> Iterator[CodeBlock]:
        for thing in step.leads_to:
            if isinstance(thing, Defined) and thing.module.own:
                yield from (CodeBlock(thing.module, each) for each in thing.statements if isinstance(each, Def))

    def _change(self, code: CodeBlock) -> EffectFinding | None:
        if code not in self._changes:
            self._changes[code] = next(self._changes_in(code), None)
        return self._changes[code]

    def _changes_in(self, code: CodeBlock) -> Iterator[EffectFinding]:
        assert isinstance(code.node, Def)
        kept = stores(code.module, code.node)
        if any(_CACHE.search(store.names[-1].lower()) for store in kept):
            return
        for store in kept:
            found = self._index.resolve(code.module, store.names)
            if any(isinstance(each, Outside | Whole) for each in found) and not store.names[1:]:
                continue  # a module's function, such as operator.add
            if not _fills_a_cache(code.module, code.node, store):
                yield EffectFinding(Effect.STATE, ".".join(store.names), code.module.place(store.statement.lineno))

    def _import_deed(self, start: Module) -> EffectFinding | None:
        pending, seen = [start], {start}
        for module in pending:
            if module not in self._at_import:
                self._at_import[module] = self._deed_at_top(module)
            if finding := self._at_import[module]:
                return finding
            imported = [each for each in self._index.imported_with(module) if each not in seen]
            seen.update(imported)
            pending += imported
        return None

    def _deed_at_top(self, module: Module) -> EffectFinding | None:
        """What the calls at its top level plainly do. A script has no `__main__` guard more often than not."""
        parts = [
            part for each, _ in module.statements if not isinstance(each, Def | ast.ClassDef) for part in heading(each)
        ]
        step = self._reach.through(module, [_without_arguments(call) for part in parts for call in _calls(part)])
        steps = [step, *(self._reach.step(each) for code in self._functions_in(step) for each in self._called(code))]
        findings = (thing for each in steps for thing in each.leads_to if isinstance(thing, EffectFinding))
        return next((finding for finding in findings if finding.effect in _DEEDS), None)


def _fills_a_cache(module: Module, function: Def, store: Mutation) -> bool:
    """Whether the function looks for the value first, and works it out only where that fails."""
    parameters = [[each.arg] for each in arguments_of(function)]
    if (store.lasting and parameters) or dotted(getattr(store.statement, "value", None)) in parameters:
        return False
    earlier = [each for each, _ in statements(function.body) if each.lineno < store.statement.lineno]
    looked_up = mentions(module, [part for each in earlier for part in heading(each)]).things
    return any(mention.names[0] == store.names[0] for mention in looked_up) and any(
        node is store.statement or isinstance(node, ast.Return)
        for guard in earlier
        if isinstance(guard, ast.If | ast.Try)
        for node in ast.walk(guard)
    )


def _calls(root: ast.AST) -> Iterator[ast.Call]:
    pending = [root]
    for node in pending:
        if isinstance(node, ast.Call):
            yield node
        if not isinstance(node, ast.Lambda | ast.Constant):
            pending += ast.iter_child_nodes(node)


def _without_arguments(call: ast.Call) -> ast.AST:
    """A function that is only handed on is not called yet. Constants stay, since they hold a file's mode."""
    blank = ast.Constant(None)
    positional = [each if isinstance(each, ast.Constant) else blank for each in call.args]
    named = [each if isinstance(each.value, ast.Constant) else ast.keyword(each.arg, blank) for each in call.keywords]
    return ast.copy_location(ast.Call(call.func, list(positional), named), call.func)


class _Search:
    """Breadth first, so that the reason given is the nearest one."""

    def __init__(self, reach: Reach, roots: Sequence[Thing], attributes: Sequence[str]) -> None:
        self._reach = reach
        self._pending = deque(roots)
        self._attributes = {*_USED_BY_THE_LIBRARY, *attributes}
        self._waiting: dict[str, list[tuple[Thing, Thing]]] = {}
        self.seen: dict[Thing, Thing | None] = dict.fromkeys(roots)
        self.reads_files = False

    def run(self) -> EffectFinding | None:
        doubt, patience = None, _SEARCH_AFTER_DOUBT
        while self._pending and patience:
            thing = self._pending.popleft()
            if not isinstance(thing, EffectFinding):
                self._follow(thing, self._reach.step(thing))
            elif thing.effect in _DEEDS:
                return thing
            elif doubt is None or (doubt.effect is Effect.UNKNOWN and thing.effect is not Effect.UNKNOWN):
                doubt = thing
            patience -= doubt is not None
        return doubt

    def way_to(self, finding: EffectFinding) -> str:
        links: list[str] = []
        thing = self.seen[finding]
        while thing is not None:
            if isinstance(thing, CodeBlock) and hasattr(thing.node, "name"):
                links.append(str(thing))
            thing = self.seen[thing]
        links = links[-2::-1]
        if len(links) > _LINKS_SHOWN:
            links[2:-1] = ["..."]
        return f", by way of {' > '.join(links)}" if links else ""

    def _follow(self, thing: Thing, step: GraphStep) -> None:
        self.reads_files |= step.reads_files
        for inner in step.leads_to:
            self._add(inner, thing)
        for name, members in step.members.items():
            self._waiting.setdefault(name, []).extend((member, thing) for member in members)
        fresh = sorted(step.attributes - self._attributes)
        self._attributes |= step.attributes
        everything = ANY_ATTRIBUTE in self._attributes
        named = [*fresh, *(name for name in step.members if name in self._attributes)]
        for name in list(self._waiting) if everything else named:
            for member, holder in self._waiting.pop(name, ()):
                self._add(member, holder)

    def _add(self, thing: Thing, source: Thing) -> None:
        if thing not in self.seen:
            self.seen[thing] = source
            self._pending.append(thing)
