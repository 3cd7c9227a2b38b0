"""A function's parameters, from its signature and its docstring."""

import ast
from collections.abc import Iterator

from bridge.backends.python.analysis.annotations import Annotations, union
from bridge.backends.python.analysis.docstrings import Docstring
from bridge.backends.python.repository import ANY, NONE, Parameter, Passing, ValueShape
from bridge.backends.python.source.modules import Def, dotted, last_name, statements
from bridge.backends.python.source.public_functions import Offer
from bridge.contract import keys

_LONGEST_DEFAULT = 60


class UnsupportedSignature(Exception):
    """JSON cannot call the function. The message is a clause that says why."""


def declared(offer: Offer) -> Iterator[tuple[ast.arg, Passing, ast.expr | None]]:
    """Each parameter with its default."""
    given = offer.node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + [*given.defaults]
    for argument, default in list(zip(positional, defaults, strict=True))[offer.takes_self :]:
        yield argument, "position" if argument in given.posonlyargs else "either", default
    if given.vararg:
        yield given.vararg, "rest", None
    for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield argument, "name", default
    if given.kwarg:
        yield given.kwarg, "extra", None


def parameters_of(offer: Offer, annotations: Annotations, docstring: Docstring) -> tuple[Parameter, ...]:
    """Raises `UnsupportedSignature`."""
    found: list[Parameter] = []
    names = [argument.arg for argument, _, _ in declared(offer)]
    called = _always_called(offer.node)
    for argument, passing, default in declared(offer):
        name, required = argument.arg, default is None and passing not in ("rest", "extra")
        shape = None if required and name in called else annotations.shape(offer.module, argument.annotation)
        if required and not shape:
            wanted = ast.unparse(argument.annotation) if argument.annotation else "a function"
            raise UnsupportedSignature(f"its parameter {name} takes {wanted}, which JSON cannot give")
        key = keys.free_key(name, "_field", [each for each in names if each != name])
        note = docstring.notes.get(name, "")
        found.append(Parameter(name, key, passing, _passed(shape, passing, default), required, _shown(default), note))
    return tuple(found)


def returns_something(function: Def) -> bool:
    """Or else never returns at all, which is for a trial to find."""
    own = [each for each, _ in statements(function.body) if not isinstance(each, Def | ast.ClassDef)]
    if isinstance(function.body[-1], ast.Raise) or any(
        isinstance(each, ast.Return) and each.value and ast.unparse(each.value) != "None" for each in own
    ):
        return True
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)) or any(
        last_name(each) not in ("staticmethod", "classmethod") for each in function.decorator_list
    )


def _always_called(function: Def) -> set[str]:
    """Names that are called, and never tested or replaced first."""
    nodes = list(ast.walk(function))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = {call.func.id for call in calls if isinstance(call.func, ast.Name)}
    replaced = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    tested = {name for call in calls if last_name(call) in ("callable", "isinstance") for name in _first(call)}
    return called - replaced - tested


def _first(call: ast.Call) -> list[str]:
    return dotted(call.args[0]) if call.args else []


def _passed(shape: ValueShape | None, passing: Passing, default: ast.expr | None) -> ValueShape | None:
    if shape and passing == "rest":
        return ValueShape("list", (shape,))
    if shape and passing == "extra":
        return ValueShape("dict", (ValueShape("str"), shape))
    implicitly_optional = shape and shape != ANY and isinstance(default, ast.Constant) and default.value is None
    return union([shape, NONE]) if implicitly_optional else shape


def _shown(default: ast.expr | None) -> str:
    if default is None:
        return ""
    text = ast.unparse(default)
    return {"None": "null", "True": "true", "False": "false"}.get(text, text if len(text) <= _LONGEST_DEFAULT else "")
