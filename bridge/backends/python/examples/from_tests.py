"""Calls with plain data in a repository's doctests and tests, and what each is said to give."""

import ast
import doctest
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bridge.backends.python.examples.literal_eval import NOT_DATA, Known, Literals, NotData
from bridge.backends.python.repository import Comparison
from bridge.backends.python.source.modules import (
    Def,
    Module,
    arguments_of,
    bound_by,
    dotted,
    last_name,
    parse,
    unpacked,
)
from bridge.backends.python.source.name_index import NameIndex, Outside
from bridge.backends.python.source.project_layout import read_text

_EQUALS = ("assertEqual", "assertEquals", "assertListEqual", "assertDictEqual", "assertTupleEqual", "assertIs")
_Table = ast.List | ast.Tuple | ast.Set
_ROWS = 12
_PRINTED_NAMES = {"Decimal": "decimal.Decimal", "Fraction": "fractions.Fraction"}


@dataclass(frozen=True, slots=True)
class Sighting:
    function: ast.AST
    positional: list[object]
    named: dict[str, object]
    origin: str
    compare: Comparison = "nothing"
    expected: object = None


def sightings(index: NameIndex) -> Iterator[Sighting]:
    for module in index.own_modules():
        for line, text in _docstrings(module.tree):
            yield from _doctests(index, module, text, module.shown, line)
    for file in index.layout.documents:
        with suppress(OSError):
            shown = file.relative_to(index.layout.source).as_posix()
            yield from _doctests(index, None, read_text(file), shown, 1)
    for file in index.layout.tests:
        if tests := index.parsed(_test_name(index, file), file):
            yield from _TestReader(index, [tests], f"the test at {tests.shown}").block(tests.tree.body, {})


def _test_name(index: NameIndex, file: Path) -> str:
    root = next((root for root in reversed(index.layout.roots) if file.is_relative_to(root)), index.layout.source)
    return ".".join(file.relative_to(root).with_suffix("").parts)


def _docstrings(holder: ast.Module | ast.ClassDef | Def) -> Iterator[tuple[int, str]]:
    if ">>>" in (text := ast.get_docstring(holder, clean=False) or ""):
        yield holder.body[0].lineno, text
    for inner in () if isinstance(holder, Def) else holder.body:
        if isinstance(inner, Def | ast.ClassDef):
            yield from _docstrings(inner)


def _doctests(index: NameIndex, home: Module | None, text: str, shown: str, first_line: int) -> Iterator[Sighting]:
    steps = list(_steps(text)) if ">>>" in text else []
    if not steps:
        return
    imports = [node for _, node in steps if isinstance(node, ast.Import | ast.ImportFrom)]
    scope = Module("", Path(), shown, True, ast.Module(list(imports), []))
    reader = _TestReader(index, [scope, *filter(None, [home])], f"the doctest at {shown}")
    known: dict[str, object] = {}
    for example, node in steps:
        if isinstance(node, ast.Expr) and example.want.strip():
            if not example.exc_msg and not example.options.get(doctest.SKIP):
                yield from reader.printed(node.value, example.want, known, first_line + example.lineno)
            _forget_what_may_change(node, known)
            continue
        if isinstance(node, ast.Assign):
            yield from reader.call(node.value, known, first_line + example.lineno)
        if not reader.takes_in(node, known):
            return


def _steps(text: str) -> Iterator[tuple[doctest.Example, ast.stmt]]:
    with suppress(ValueError):
        # In Markdown, the fence that ends a block would be read as expected output.
        unfenced = "\n".join("" if line.lstrip().startswith("```") else line for line in text.split("\n"))
        for example in doctest.DocTestParser().get_examples(unfenced):
            with suppress(SyntaxError):
                yield from ((example, node) for node in parse(example.source).body)


class _TestReader:
    """Reads statements in order, up to the first that may change what later calls give.

    `known` holds the data that names are bound to, and under `=name` the call or table that a name was given.
    """

    def __init__(self, index: NameIndex, scopes: list[Module], origin: str) -> None:
        self._index = index
        self._scopes = scopes
        self._origin = origin
        self._literals = Literals(self._standard_name)

    def printed(self, node: ast.expr, want: str, known: Known, line: int) -> Iterator[Sighting]:
        text = want.removesuffix("\n")
        if isinstance(node, ast.Call) and dotted(node.func) == ["print"] and len(node.args) == 1 and not node.keywords:
            yield from self.call(node.args[0], known, line, "printed", text.replace("<BLANKLINE>", ""))
            return
        try:
            (shown,) = parse(text.strip()).body
            expected = Literals(_printed_name).value(getattr(shown, "value", ast.Starred(node)), {})
        except (SyntaxError, ValueError, NotData):
            yield from self.call(node, known, line, "shown", text)
        else:
            abridged = isinstance(expected, str | int | float) and "..." in text
            yield from self.call(node, known, line, "shown" if abridged else "value", text if abridged else expected)

    def takes_in(self, node: ast.stmt, known: dict[str, object]) -> bool:
        """Whether what follows the statement can still be trusted."""
        for name in bound_by(node):
            known.pop(name, None)
            known.pop(f"={name}", None)
        match node:
            case ast.Assign(targets=[target]) if all(isinstance(each, ast.Name) for each in unpacked(target)):
                try:
                    known |= _bindings(target, self._literals.value(node.value, known))
                except NotData:
                    if isinstance(target, ast.Name) and isinstance(node.value, ast.Call | _Table):
                        known[f"={target.id}"] = node.value
                return True
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                return True
        return isinstance(node, Def | ast.ClassDef)

    def block(self, body: list[ast.stmt], given: Known, *, top: bool = True) -> Iterator[Sighting]:
        known = dict(given)
        for node in body:
            if claim := _claim(node):
                yield from self._claimed(*claim, known, node.lineno)
                _forget_what_may_change(node, known)
            elif isinstance(node, ast.For):
                for row in self._rows(node.target, node.iter, known):
                    yield from self.block(node.body, known | row, top=False)
            elif isinstance(node, ast.If) and (holds := _holds(node.test, known)) is not None:
                yield from self.block(node.body if holds else node.orelse, known, top=False)
            elif isinstance(node, ast.With) and all(last_name(each.context_expr) == "subTest" for each in node.items):
                yield from self.block(node.body, known, top=False)
            elif isinstance(node, Def) and node.name.startswith("test"):
                for row in self._cases(node, known):
                    yield from self.block(node.body, known | row, top=False)
            elif isinstance(node, ast.ClassDef) and not node.decorator_list and not _sets_up(node):
                yield from self.block(node.body, known)
            elif not _only_checks(node) and not self.takes_in(node, known) and not top:
                return

    def _cases(self, test: Def, known: Known) -> Iterator[dict[str, object]]:
        """None for a test with a fixture or a patch, which may be what its answers depend on."""
        tables = []
        for decorator in test.decorator_list:
            if not (isinstance(decorator, ast.Call) and last_name(decorator) == "parametrize" and decorator.args[1:]):
                return
            tables.append(list(self._rows(_parameter_names(decorator.args[0]), decorator.args[1], known)))
        for rows in itertools.islice(itertools.product(*tables), _ROWS):
            case = {name: value for row in rows for name, value in row.items()}
            if {each.arg for each in arguments_of(test)} <= {"self", *case}:
                yield case

    def _rows(self, target: ast.expr, table: ast.expr, known: Known) -> Iterator[dict[str, object]]:
        """Row by row where the table is spelt out, so that a cell which is not data does not cost the others."""
        if isinstance(table, ast.Name) and isinstance(spelt := known.get(f"={table.id}"), ast.expr):
            table = spelt
        if isinstance(table, _Table):
            yield from (self._cells(target, row, known) for row in table.elts[:_ROWS])
        else:
            with suppress(NotData, TypeError):
                yield from [_bindings(target, row) for row in list(self._literals.value(table, known))[:_ROWS]]

    def _cells(self, target: ast.expr, row: ast.expr, known: Known) -> dict[str, object]:
        with suppress(NotData):
            return _bindings(target, self._literals.value(row, known))
        if (
            isinstance(target, ast.Tuple)
            and isinstance(row, ast.Tuple | ast.List)
            and len(target.elts) == len(row.elts)
        ):
            cells = [self._cells(*pair, known) for pair in zip(target.elts, row.elts, strict=True)]
            return {name: value for cell in cells for name, value in cell.items()}
        return {each.id: NOT_DATA for each in unpacked(target) if isinstance(each, ast.Name)}

    def _claimed(self, left: ast.expr, right: ast.expr | None, known: Known, line: int) -> Iterator[Sighting]:
        for call, expected in ((left, right), (right, left)):
            with suppress(NotData):
                if call and expected:
                    yield from self.call(call, known, line, "value", self._literals.value(expected, known))
                    return
        yield from self.call(left, known, line)

    def call(
        self, node: ast.expr, known: Known, line: int, compare: Comparison = "nothing", expected: object = None
    ) -> Iterator[Sighting]:
        if isinstance(node, ast.Name) and isinstance(earlier := known.get(f"={node.id}"), ast.Call):
            node = earlier
        if isinstance(node, ast.Call) and dotted(node.func) in (["list"], ["tuple"]) and len(node.args) == 1:
            node, compare = node.args[0], "items" if compare == "value" else "nothing"
        if not isinstance(node, ast.Call) or not (function := self._function(node.func, known)):
            # Only a part of the result is checked, but the arguments are still good ones.
            data = {name: value for name, value in known.items() if name[0] != "="}
            for inner in ast.iter_child_nodes(node):
                if isinstance(inner, ast.Call | ast.Attribute | ast.Subscript):
                    yield from self.call(inner, data, line)
            return
        with suppress(NotData):
            positional = [self._literals.value(each, known) for each in node.args]
            named = self._literals.keywords(node, known)
            yield Sighting(function, positional, named, f"{self._origin}:{line}", compare, expected)

    def _function(self, callee: ast.expr, known: Known) -> ast.AST | None:
        if isinstance(callee, ast.Attribute):
            maker = known.get(f"={callee.value.id}") if isinstance(callee.value, ast.Name) else callee.value
            if isinstance(maker, ast.Call) and not maker.args and not maker.keywords:
                owner = self._function(maker.func, {})
                methods = owner.body if isinstance(owner, ast.ClassDef) else []
                return next((each for each in methods if getattr(each, "name", "") == callee.attr), None)
        names = dotted(callee)
        for scope in self._scopes if names else ():
            found = self._index.original(self._index.exactly(scope, names))
            if found or names[0] in scope.imports:
                return found[1] if found else None
        return None

    def _standard_name(self, names: list[str]) -> str:
        found = [symbol for scope in self._scopes if names for symbol in self._index.resolve(scope, names)]
        spelt = [symbol.name for symbol in found if isinstance(symbol, Outside) and "." in symbol.name]
        return spelt[0] if spelt and all(isinstance(symbol, Outside) for symbol in found) else ""


def _printed_name(names: list[str]) -> str:
    name = ".".join(names)
    return _PRINTED_NAMES.get(name, name if "." in name else f"builtins.{name}")


def _claim(node: ast.stmt) -> tuple[ast.expr, ast.expr | None] | None:
    """Two things that are said to be equal, or one that is merely said to be true or false."""
    match node:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right])):
            return left, right
        case ast.Assert(test=ast.UnaryOp(op=ast.Not(), operand=tested)) | ast.Assert(test=tested):
            return tested, None
        case ast.Expr(value=ast.Call(args=[left, right, *_]) as call) if last_name(call) in _EQUALS:
            return left, right
        case ast.Expr(value=ast.Call(args=[tested, *_]) as call) if last_name(call) in ("assertTrue", "assertFalse"):
            return tested, None
    return None


def _forget_what_may_change(node: ast.stmt, known: dict[str, object]) -> None:
    """A call may have changed a list that it was given."""
    changeable = {name for name, value in known.items() if isinstance(value, list | dict | set)}
    for call in ast.walk(node) if changeable else ():
        if isinstance(call, ast.Call):
            for given in (call.func, *call.args, *(each.value for each in call.keywords)):
                for name in changeable.intersection(dotted(given)[:1]):
                    known.pop(name, None)


def _holds(test: ast.expr, known: Known) -> bool | None:
    """For the tests that tell the good rows of a table from the bad."""
    known = {name: value for name, value in known.items() if value is not NOT_DATA}
    match test:
        case ast.Name(id=name) if name in known:
            return bool(known[name])
        case ast.Compare(ast.Name(id=name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]) if name in known:
            return (known[name] is None) == isinstance(op, ast.Is)
    return None


def _only_checks(node: ast.stmt) -> bool:
    calls = [each.context_expr for each in node.items] if isinstance(node, ast.With) else [getattr(node, "value", None)]
    return isinstance(node, ast.With | ast.Expr) and all(
        last_name(each).startswith(("assert", "raises")) for each in calls
    )


def _sets_up(case: ast.ClassDef) -> bool:
    return any(isinstance(each, Def) and each.name.lower().replace("_", "").startswith("setup") for each in case.body)


def _parameter_names(spelt: ast.expr) -> ast.expr:
    texts = [str(each.value) for each in unpacked(spelt) if isinstance(each, ast.Constant)]
    names: list[ast.expr] = [ast.Name(name) for text in texts for name in text.replace(",", " ").split()]
    return names[0] if len(names) == 1 and isinstance(spelt, ast.Constant) else ast.Tuple(names)


def _bindings(target: ast.expr, value: object) -> dict[str, object]:
    if isinstance(target, ast.Name):
        return {target.id: value}
    if isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple | list) and len(value) == len(target.elts):
        return {name: item for pair in zip(target.elts, value, strict=True) for name, item in _bindings(*pair).items()}
    raise NotData
