"""The value of an expression that only spells out data. Nothing of the repository is run."""

import ast
import operator
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from bridge.backends.python.source.modules import dotted

Known: TypeAlias = Mapping[str, object]

_MAKERS: dict[str, Callable[..., object]] = {
    "decimal.Decimal": Decimal, "fractions.Fraction": Fraction, "datetime.date": date, "datetime.datetime": datetime,
    "datetime.time": time, "datetime.timedelta": timedelta, "builtins.dict": dict, "builtins.float": float,
    "builtins.frozenset": frozenset, "builtins.list": list, "builtins.range": range, "builtins.set": set,
    "builtins.tuple": tuple,
}  # fmt: skip
_OPERATORS: dict[type, Callable[[Any, Any], object]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}  # fmt: skip
_LARGEST = 1000

NOT_DATA = object()
"""What a name is known as when it holds something else."""


class NotData(Exception):
    pass


class Literals:
    def __init__(self, meaning: Callable[[list[str]], str]) -> None:
        """`meaning` gives the standard library's name for a dotted one."""
        self._meaning = meaning

    def value(self, node: ast.expr, known: Known) -> Any:
        """Raises `NotData`."""
        try:
            return self._value(node, known)
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            raise NotData from None

    def keywords(self, call: ast.Call, known: Known) -> dict[str, Any]:
        """Raises `NotData`."""
        named: dict[str, Any] = {}
        for each in call.keywords:
            value = self.value(each.value, known)
            if not (each.arg or isinstance(value, dict)):
                raise NotData
            named |= {each.arg: value} if each.arg else value
        return named

    def _value(self, node: ast.expr | None, known: Known) -> Any:
        match node:
            case ast.Constant() if node.value is not Ellipsis:
                return node.value
            case ast.Name() if known.get(node.id, NOT_DATA) is not NOT_DATA:
                return known[node.id]
            case ast.List() | ast.Tuple() | ast.Set():
                kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
                return kind(self._value(each, known) for each in node.elts)
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                return {self._value(key, known): self._value(item, known) for key, item in pairs}
            case ast.UnaryOp(op=ast.USub()):
                return -self._value(node.operand, known)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _worked_out(node.op, self._value(node.left, known), self._value(node.right, known))
            case ast.Attribute() if self._meaning(dotted(node)) in ("datetime.timezone.utc", "datetime.UTC"):
                return UTC
            case ast.Call() if maker := _MAKERS.get(self._meaning(dotted(node.func))):
                made = maker(*(self._value(each, known) for each in node.args), **self.keywords(node, known))
                if not isinstance(made, range) or len(made) <= _LARGEST:
                    return made
        raise NotData


def _worked_out(op: ast.operator, left: Any, right: Any) -> object:
    numbers = [each for each in (left, right) if isinstance(each, int | float)]
    repeats = isinstance(op, ast.Mult) and len(numbers) == 1
    if isinstance(op, ast.Pow) and (abs(right) > _LARGEST or abs(left) > _LARGEST):
        raise NotData
    if repeats and any(hasattr(each, "__len__") and len(each) * numbers[0] > _LARGEST for each in (left, right)):
        raise NotData
    return _OPERATORS[type(op)](left, right)
