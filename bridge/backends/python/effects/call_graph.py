"""One step through a repository's code: what a definition leads to, and what it does by itself.

Arguments are plain data, so a function can do only what the names in its reach let it do. A class in reach brings its
special methods, and any other method whose name is used anywhere in reach, whatever the receiver.
"""

import ast
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from bridge.backends.python.effects.name_uses import ANY_ATTRIBUTE, MOVES, Mention, mentions, only_reads
from bridge.backends.python.effects.stdlib_table import BACK_DOORS, FILE_METHODS, nature_of
from bridge.backends.python.repository import Effect
from bridge.backends.python.source.modules import (
    Def,
    Imported,
    Module,
    bound_by,
    dotted,
    heading,
    last_name,
    statements,
)
from bridge.backends.python.source.mutations import Mutations
from bridge.backends.python.source.name_index import ABSENT, Defined, NameIndex, Outside, Symbol, Whole

_PLAIN_DECORATORS = {
    "abstractmethod", "cached_property", "classmethod", "deleter", "overload", "property", "setter", "staticmethod",
}  # fmt: skip
_IMPORTERS = ("builtins.__import__", "importlib.import_module")
_BY_NAME = ("builtins.getattr", "operator.attrgetter", "operator.methodcaller")
_PATH_MAKERS = ("pathlib.", "importlib.resources", "zipfile.", "tarfile.")
_QUIET_BASES = ("builtins", "abc", "enum", "typing")


@dataclass(frozen=True, slots=True)
class CodeBlock:
    module: Module
    node: ast.stmt
    whole: bool = True
    """False for a statement such as `for`, taken without the statements inside it."""
    class_names: frozenset[str] = frozenset()
    """For a method, what its class binds, which its decorators and defaults may use."""

    def __str__(self) -> str:
        return getattr(self.node, "name", "") or self.module.place(self.node.lineno)


@dataclass(frozen=True, slots=True)
class Paths:
    """File paths as objects, whose methods are in reach as those of a class are."""


@dataclass(frozen=True, slots=True)
class EffectFinding:
    effect: Effect
    what: str
    place: str = ""

    def __str__(self) -> str:
        return f"{self.what} at {self.place}" if self.place else self.what


Thing: TypeAlias = Defined | Whole | CodeBlock | Paths | EffectFinding


@dataclass(slots=True)
class GraphStep:
    leads_to: list[Thing] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    members: dict[str, list[Thing]] = field(default_factory=dict)
    """What is in reach only once its name is used as an attribute."""
    reads_files: bool = False


class Reach:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._amendments = Mutations(index)
        self._steps: dict[Thing, GraphStep] = {}

    def step(self, thing: Thing) -> GraphStep:
        if thing not in self._steps:
            self._steps[thing] = self._take(thing)
        return self._steps[thing]

    def symbols(self, module: Module, mention: Mention) -> list[Symbol]:
        if not mention.imports:
            return self._index.resolve(module, mention.names)
        found = [symbol for imported in mention.imports for symbol in self._index.imported(imported)]
        return self._index.descend(found, mention.names[1:])

    def through(self, module: Module, nodes: list[ast.AST], class_names: frozenset[str] = frozenset()) -> GraphStep:
        found = mentions(module, nodes)
        step = GraphStep(attributes=set(found.attributes))
        for mention in found.things:
            for symbol in self.symbols(module, mention):
                if mention.names[0] in class_names and symbol == Outside(".".join(mention.names)):
                    continue
                if not (mention.probed and isinstance(symbol, Outside)):
                    self._lead(step, symbol, module, mention)
            if mention.names[0] in class_names:
                step.attributes.add(mention.names[0])
        for name, line in found.attributes.items():
            if name in FILE_METHODS or name in BACK_DOORS:
                effect = Effect.WRITES if name in FILE_METHODS else Effect.UNKNOWN
                step.leads_to.append(EffectFinding(effect, f".{name}", module.place(line)))
        step.leads_to = list(dict.fromkeys(step.leads_to))
        return step

    def _take(self, thing: Thing) -> GraphStep:
        match thing:
            case Defined():
                own = [CodeBlock(thing.module, each, isinstance(each, Def | ast.ClassDef)) for each in thing.statements]
                return GraphStep([*own, *(CodeBlock(module, node) for module, node in self._amendments.of(thing))])
            case Whole():
                return self._module(thing.name)
            case CodeBlock(node=ast.ClassDef() as node):
                return self._class(thing.module, node)
            case CodeBlock():
                return self.through(
                    thing.module, [thing.node] if thing.whole else heading(thing.node), thing.class_names
                )
            case Paths():
                moved = EffectFinding(Effect.WRITES, "a method that may write to a path, or move it")
                return GraphStep(members={MOVES: [moved]}, reads_files=True)
        return GraphStep()

    def _lead(self, step: GraphStep, symbol: Symbol, module: Module, mention: Mention) -> None:
        if isinstance(symbol, Outside):
            self._outside(step, symbol.name, module, mention)
        else:
            step.leads_to.append(symbol)

    def _module(self, name: str) -> GraphStep:
        module = self._index.module(name)
        origins = [self._index.module(star.module) for star in module.stars] if module else [None]
        if module is None or None in origins or "__getattr__" in module.definitions:
            return GraphStep([EffectFinding(Effect.UNKNOWN, f"the module {name}, taken as a value")])
        starred = [each for origin in origins if origin for each in self._index.public_names(origin)]
        inside = [each.rpartition(".")[2] for each in self._index.modules_in(name) if each.rpartition(".")[0] == name]
        step = GraphStep()
        for member in (*module.definitions, *module.imports, *starred, *inside):
            inner = GraphStep()
            for symbol in self._index.member(name, member):
                self._lead(inner, symbol, module, Mention((member,), 1, None))
            step.members[member] = inner.leads_to
        return step

    def _class(self, module: Module, node: ast.ClassDef) -> GraphStep:
        body = [statement for statement, _ in statements(node.body)]
        methods = [statement for statement in body if isinstance(statement, Def | ast.ClassDef)]
        rest = [part for statement in (node, *body) if statement not in methods for part in heading(statement)]
        names = frozenset(name for statement in body for name in bound_by(statement))
        step = self.through(module, rest, names)
        if imports := [each for each in body if isinstance(each, ast.Import | ast.ImportFrom)]:
            step.leads_to.append(
                EffectFinding(Effect.UNKNOWN, "an import in a class's body", module.place(imports[0].lineno))
            )
        called_from_outside = any(self._calls_back(module, base) for base in node.bases)
        for method in methods:
            code = CodeBlock(module, method, class_names=names)
            if method.name == "__init_subclass__" and _stores(method):
                step.leads_to.append(
                    EffectFinding(Effect.UNKNOWN, "a register of subclasses", module.place(method.lineno))
                )
            elif called_from_outside or _is_always_in_reach(method):
                step.leads_to.append(code)
            else:
                step.members.setdefault(method.name, []).append(code)
        return step

    def _calls_back(self, module: Module, base: ast.expr) -> bool:
        """A base class such as `json.JSONEncoder` calls methods that the repository never names."""
        names = dotted(base.value if isinstance(base, ast.Subscript) else base)
        found = self._index.resolve(module, names) if names else []
        return any(isinstance(each, Outside) and each.name.partition(".")[0] not in _QUIET_BASES for each in found)

    def _outside(self, step: GraphStep, name: str, module: Module, mention: Mention) -> None:
        shown, place = name.removeprefix("builtins."), module.place(mention.line)
        nature = nature_of(name)
        if name in _IMPORTERS and (imported := self._imported_by_name(mention.call)):
            for symbol in imported:
                self._lead(step, symbol, module, replace(mention, call=None))
        elif name == "builtins.globals":
            step.leads_to.append(Whole(module.name))
            step.attributes.add(ANY_ATTRIBUTE)
        elif name in _BY_NAME and last_name(mention.call) != name.rpartition(".")[2]:  # handed on, or renamed
            step.attributes.add(ANY_ATTRIBUTE)
        elif name == "logging.basicConfig" and mention.call:
            if any(each.arg in ("filename", None) for each in mention.call.keywords):
                step.leads_to.append(EffectFinding(Effect.WRITES, shown, place))
        elif nature == "opens" and not only_reads(mention.call, 1):
            step.leads_to.append(EffectFinding(Effect.WRITES, f"{shown}, with a mode that may write,", place))
        elif isinstance(nature, Effect):
            step.leads_to.append(EffectFinding(nature, shown, place))
        elif nature != "harmless":
            step.reads_files = True
            step.leads_to += [Paths()] * name.startswith(_PATH_MAKERS)

    def _imported_by_name(self, call: ast.Call | None) -> list[Symbol]:
        """What a computed import may give: the module that it spells out, or any in the package that it starts with."""
        text = call.args[0] if call and call.args else None
        if isinstance(text, ast.Constant) and isinstance(text.value, str):
            names = [text.value]
        else:
            start = _fixed_start(text)
            names = [name for name in self._index.modules_in(start.rpartition(".")[0]) if name.startswith(start)]
        # `__import__` gives the outermost package, and `import_module` the module itself.
        names += [name.partition(".")[0] for name in names[:1]]
        return [symbol for name in names for symbol in self._index.imported(Imported(name, optional=True)) or [ABSENT]]


def _fixed_start(text: ast.expr | None) -> str:
    match text:
        case ast.Constant(value=str(value)):
            return value.partition("%")[0].partition("{")[0]
        case ast.JoinedStr(values=[first, *_]) | ast.BinOp(left=first):
            return _fixed_start(first)
        case ast.Call(func=ast.Attribute(value=first, attr="format")):
            return _fixed_start(first)
    return ""


def _is_always_in_reach(method: Def | ast.ClassDef) -> bool:
    special = method.name.startswith("_") and method.name.endswith("_")
    return special or any(last_name(each) not in _PLAIN_DECORATORS for each in method.decorator_list)


def _stores(method: Def | ast.ClassDef) -> bool:
    return any(
        (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)) or last_name(node) in ("append", "add")
        for node in ast.walk(method)
    )
