"""A function's parameters, from its signature and its docstring."""

import ast
from collections.abc import Iterator

from bridge.backends.python.analysis.annotations import Annotations, union
from bridge.backends.python.analysis.docstrings import Docstring
from bridge.backends.python.repository import ANY, NONE, Parameter, Passing, ValueShape
from bridge.backends.python.source.modules import FuncDef, dotted_name, last_name, statements
from bridge.backends.python.source.public_functions import PublicFunction
from bridge.contract import keys

_MAX_DEFAULT_LENGTH = 60


class UnsupportedSignature(Exception):
    """The function cannot be called with JSON values. The message is a clause that says why."""


def declared_parameters(public: PublicFunction) -> Iterator[tuple[ast.arg, Passing, ast.expr | None]]:
    """Each parameter but `self`, with how it is passed and its default."""
    given = public.node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + [*given.defaults]
    for argument, default in list(zip(positional, defaults, strict=True))[public.takes_self :]:
        yield argument, "position" if argument in given.posonlyargs else "either", default
    if given.vararg:
        yield given.vararg, "rest", None
    for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield argument, "name", default
    if given.kwarg:
        yield given.kwarg, "extra", None


def parameters_of(public: PublicFunction, annotations: Annotations, docstring: Docstring) -> tuple[Parameter, ...]:
    """The function's parameters, with their types and documentation. Raises `UnsupportedSignature`."""
    found: list[Parameter] = []
    names = [argument.arg for argument, _, _ in declared_parameters(public)]
    called = _always_called(public.node)
    for argument, passing, default in declared_parameters(public):
        name, required = argument.arg, default is None and passing not in ("rest", "extra")
        shape = None if required and name in called else annotations.shape(public.module, argument.annotation)
        if required and not shape:
            wanted = ast.unparse(argument.annotation) if argument.annotation else "a function"
            raise UnsupportedSignature(f"its parameter {name} takes {wanted}, which JSON cannot give")
        key = keys.free_key(name, "_field", [each for each in names if each != name])
        note = docstring.notes.get(name, "")
        found.append(
            Parameter(
                name, key, passing, _effective_shape(shape, passing, default), required, _default_text(default), note
            )
        )
    return tuple(found)


def returns_something(function: FuncDef) -> bool:
    """Whether the function may return a value. One that ends by raising counts too: a trial call will tell."""
    own = [each for each, _ in statements(function.body) if not isinstance(each, FuncDef | ast.ClassDef)]
    if isinstance(function.body[-1], ast.Raise) or any(
        isinstance(each, ast.Return) and each.value and ast.unparse(each.value) != "None" for each in own
    ):
        return True
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)) or any(
        last_name(each) not in ("staticmethod", "classmethod") for each in function.decorator_list
    )


def _always_called(function: FuncDef) -> set[str]:
    """Names that are called, and never tested or replaced first."""
    nodes = list(ast.walk(function))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = {call.func.id for call in calls if isinstance(call.func, ast.Name)}
    replaced = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    tests = [call for call in calls if last_name(call) in ("callable", "isinstance") and call.args]
    tested = {name for call in tests for name in dotted_name(call.args[0])}
    return called - replaced - tested


def _effective_shape(shape: ValueShape | None, passing: Passing, default: ast.expr | None) -> ValueShape | None:
    """The shape as a caller sees it: a list for `*args`, a dict for `**kwargs`, nullable for a None default."""
    if shape and passing == "rest":
        return ValueShape("list", (shape,))
    if shape and passing == "extra":
        return ValueShape("dict", (ValueShape("str"), shape))
    implicitly_optional = shape and shape != ANY and isinstance(default, ast.Constant) and default.value is None
    return union([shape, NONE]) if implicitly_optional else shape


def _default_text(default: ast.expr | None) -> str:
    if default is None:
        return ""
    text = ast.unparse(default)
    return {"None": "null", "True": "true", "False": "false"}.get(
        text, text if len(text) <= _MAX_DEFAULT_LENGTH else ""
    )
