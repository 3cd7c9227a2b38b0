"""Everything that a piece of code names from outside itself. To name a thing counts as calling it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bridge.backends.python.source.modules import (
    Def,
    Imported,
    Module,
    arguments_of,
    bound_by,
    dotted,
    last_name,
    statements,
)

ANY_ATTRIBUTE = "*"
MOVES = "<moves>"
"""Stands among the attributes for a call that would change files if its receiver were a path."""

_BY_NAME = {"getattr": 1, "attrgetter": 0, "methodcaller": 0, "__getattribute__": -1}
_Scope = dict[str, list[Imported]]
"""Each local name, with the imports that bind it."""


@dataclass(frozen=True, slots=True)
class Mention:
    names: tuple[str, ...]
    line: int
    call: ast.Call | None
    imports: tuple[Imported, ...] = ()
    """What binds the first name, if that is imported inside the function."""
    probed: bool = False
    """Whether it is only asked if it has an attribute."""


@dataclass(slots=True)
class Mentions:
    things: list[Mention] = field(default_factory=list)
    attributes: dict[str, int] = field(default_factory=dict)
    """Each with a line that it is on."""


def mentions(module: Module, nodes: Iterable[ast.AST]) -> Mentions:
    reader = _NameUseVisitor(module)
    for node in nodes:
        reader.read(node)
    return reader.found


def local_names(module: Module, function: Def | ast.Lambda) -> _Scope:
    scope: _Scope = {argument.arg: [] for argument in arguments_of(function)}
    shared: list[str] = []
    for statement, optional in statements(function.body) if isinstance(function.body, list) else ():
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name, imported in module.imported_by(statement, optional):
                scope.setdefault(name, []).append(imported)
        elif isinstance(statement, ast.Global):
            shared += statement.names
        else:
            scope |= {name: [] for name in bound_by(statement) if name not in scope}
    return {name: imports for name, imports in scope.items() if imports or name not in shared}


def only_reads(call: ast.Call | None, position: int) -> bool:
    """Whether a call that opens a file has no mode, or plainly one for reading."""
    if call is None or any(isinstance(each, ast.Starred) for each in call.args):
        return False
    modes = [*call.args[position : position + 1], *(each.value for each in call.keywords if each.arg in ("mode", None))]
    return all(map(_is_reading_mode, modes))


def _is_reading_mode(mode: ast.expr) -> bool:
    if isinstance(mode, ast.IfExp):
        return _is_reading_mode(mode.body) and _is_reading_mode(mode.orelse)
    return isinstance(mode, ast.Constant) and isinstance(mode.value, str) and set(mode.value) <= set("rbtU")


class _NameUseVisitor:
    """Keeps its own stack: generated code nests deeper than Python recurses."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.found = Mentions()

    def read(self, root: ast.AST) -> None:
        pending: list[tuple[ast.AST, _Scope]] = [(root, {})]
        while pending:
            node, scope = pending.pop()
            if not isinstance(node, ast.Constant):
                pending += reversed(list(self._inside(node, scope)))

    def _inside(self, node: ast.AST, scope: _Scope) -> Iterator[tuple[ast.AST, _Scope]]:
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        match node:
            case ast.Name() | ast.Attribute() if self._note(node, None, scope):
                return
            case ast.Call(ast.Name("getattr" | "hasattr" as how), [holder, ast.Constant(str(name)), *rest]) if (
                dotted(holder) and how not in scope and how not in self._module.definitions
            ):
                spelt = ast.copy_location(ast.Attribute(holder, name, ast.Load()), holder)
                self._note(spelt, None, scope, probed=how == "hasattr")
                children = rest
            case ast.Call(ast.Name("__import__"), [first, *rest]):
                self._note(node.func, node, scope)
                # Its `globals()` argument only says which package it is called from.
                children = [first, *(each for each in rest if ast.unparse(each) != "globals()"), *node.keywords]
            case ast.Call():
                self._note_call(node)
                is_name = self._note(node.func, node, scope)
                callee = node.func.value if isinstance(node.func, ast.Attribute) else node.func
                children = [*[callee] * (not is_name), *node.args, *node.keywords]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                outer = [*getattr(node, "decorator_list", ()), *node.args.defaults, *node.args.kw_defaults]
                yield from ((each, scope) for each in outer if each)
                scope = scope | local_names(self._module, node)
                children = node.body if isinstance(node.body, list) else [node.body]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                yield node.generators[0].iter, scope
                names = (name for each in node.generators for name in ast.walk(each) if isinstance(name, ast.Name))
                scope = scope | {name.id: [] for name in names if isinstance(name.ctx, ast.Store)}
            case ast.NamedExpr(target=ast.Name(id=name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                if not self._module.definitions.get(name) and name not in self._module.imports:
                    scope.setdefault(name, [])
            case ast.AnnAssign():
                children = [node.target, node.value] if node.value else []
        yield from ((child, scope) for child in children)

    def _note(self, node: ast.expr, call: ast.Call | None, scope: _Scope, *, probed: bool = False) -> bool:
        """Whether it was a dotted name, with nothing more inside."""
        names = dotted(node)
        if isinstance(node, ast.Attribute):
            for name in names[1:] or [node.attr]:
                self._attribute(name, node)
            if node.attr == "__dict__":
                self._attribute(ANY_ATTRIBUTE, node)
            if call is None and node.attr == "open":
                self._attribute(MOVES, node)
        is_binding = isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
        if names and not is_binding and scope.get(names[0], True):
            self.found.things.append(Mention(tuple(names), node.lineno, call, tuple(scope.get(names[0], ())), probed))
        return bool(names)

    def _note_call(self, call: ast.Call) -> None:
        name = call.func.attr if isinstance(call.func, ast.Attribute) else last_name(call.func)
        if name in _BY_NAME and call.args:
            for given in call.args if name == "attrgetter" else call.args[_BY_NAME[name] :][:1]:
                text = given.value if isinstance(given, ast.Constant) else None
                for part in text.split(".") if isinstance(text, str) else [ANY_ATTRIBUTE]:
                    self._attribute(part, call)
        elif name in ("vars", "getmembers"):
            self._attribute(ANY_ATTRIBUTE, call)
        elif isinstance(call.func, ast.Attribute) and _would_move(name, call):
            self._attribute(MOVES, call)

    def _attribute(self, name: str, node: ast.expr) -> None:
        self.found.attributes.setdefault(name, node.lineno)


def _would_move(method: str, call: ast.Call) -> bool:
    if method == "open":
        takes_name = dotted(call.func)[:-1] in (["io"], ["codecs"], ["gzip"], ["bz2"], ["lzma"], ["tarfile"])
        return not only_reads(call, int(takes_name))
    if method == "replace":  # text takes two arguments, and a date takes keywords of its own
        return len(call.args) == 1 or any(each.arg == "target" for each in call.keywords)
    return method in ("rename", "lchmod", "link_to", "extract", "move", "move_into", "copy_into")
