"""Guess the type of a parameter without an annotation, from its examples, docstring, default, usage and name."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

from bridge.backends.python.calls.binder import SHAPES_BY_TYPE_NAME
from bridge.backends.python.repository import ANY, Kind, ValueShape
from bridge.backends.python.source.modules import FuncDef, dotted_name, last_name

_TEXT, _INTEGER, _NUMBER = ValueShape("str"), ValueShape("int"), ValueShape("float")
_LIST, _NUMBERS, _OBJECT = SHAPES_BY_TYPE_NAME["list"], ValueShape("list", (_NUMBER,)), SHAPES_BY_TYPE_NAME["dict"]
_TYPE_WORDS = {
    r"list|iterable|sequence|seq|tuple|array": _LIST,
    r"dict|dictionary|mapping": _OBJECT,
    r"str|string|text|unicode": _TEXT,
    r"bool|boolean": ValueShape("bool"),
    r"int|integer": _INTEGER,
    r"float|real": _NUMBER,
    r"datetime": ValueShape("datetime"),
    r"date": ValueShape("date"),
    r"decimal": ValueShape("Decimal"),
    r"bytes": ValueShape("bytes"),
}
_TEXT_METHODS = {name for name in dir(str) if name[0] != "_"} - {"count", "index", "replace"}
_TYPE_BY_ATTRIBUTE = (
    dict.fromkeys(_TEXT_METHODS, _TEXT)
    | dict.fromkeys(("items", "keys", "values", "get"), _OBJECT)
    | dict.fromkeys(("append", "extend", "sort"), _LIST)
    | dict.fromkeys(("year", "month", "weekday", "isocalendar", "toordinal"), ValueShape("date"))
    | dict.fromkeys(("hour", "tzinfo", "timestamp", "astimezone"), ValueShape("datetime"))
    | {"total_seconds": ValueShape("timedelta"), "quantize": ValueShape("Decimal"), "decode": ValueShape("bytes")}
)
_TYPE_BY_CALL = {"range": _INTEGER, "chr": _INTEGER, "abs": _NUMBER, "round": _NUMBER, "sum": _NUMBERS, "sorted": _LIST}


def guess_type(function: FuncDef, name: str, examples: list[object], documented: str, default: object) -> ValueShape:
    """The first guess that any source gives, or `ANY`. `default` is None unless it is a constant."""
    for found in (_from_values(examples), _from_words(documented), _from_values([default])):
        if found != ANY:
            return found
    return next(_from_usage(function, name), None) or _from_words(name.replace("_", " "))


def _from_values(values: Sequence[object]) -> ValueShape:
    kinds = Counter(_kind(value) for value in values if value is not None)
    kinds["float"] += kinds.pop("int", 0) if kinds["float"] else 0
    kind, count = kinds.most_common(1)[0]
    if not count or kind not in SHAPES_BY_TYPE_NAME:
        return ANY
    if kind == "list":
        items = [item for value in values if isinstance(value, list | tuple | set | range) for item in value]
        item = _from_values(items)
        return ValueShape("list", (item if item.kind in ("str", "int", "float", "bool", "list", "dict") else ANY,))
    return SHAPES_BY_TYPE_NAME[kind]


def _kind(value: object) -> Kind:
    return "list" if isinstance(value, tuple | set | frozenset | range) else cast(Kind, type(value).__name__)


def _from_words(text: str) -> ValueShape:
    """The type that the first type word in the text names."""
    for word in re.findall(r"\w+", text.lower()):
        for words, shape in _TYPE_WORDS.items():
            if word in words.split("|"):
                return shape
    return ANY


def _from_usage(function: FuncDef, name: str) -> Iterator[ValueShape]:
    """The types that the parameter's uses suggest, strong signs first. `+` is a weak one, as it joins text too."""
    weak = []
    for node in ast.walk(function):
        match node:
            case ast.Attribute(value=ast.Name(id=used), attr=method) if used == name and method in _TYPE_BY_ATTRIBUTE:
                yield _TYPE_BY_ATTRIBUTE[method]
            case ast.Call(args=[ast.Name(id=used), *_]) if used == name:
                if last_name(node) in _TYPE_BY_CALL:
                    yield _TYPE_BY_CALL[last_name(node)]
                elif dotted_name(node.func)[:1] == ["math"]:
                    yield _NUMBER
            case ast.BinOp() if [name] in (dotted_name(node.left), dotted_name(node.right)):
                texts = [each for each in (node.left, node.right) if isinstance(getattr(each, "value", 0), str)]
                if not texts and isinstance(node.op, ast.Sub | ast.Div | ast.FloorDiv | ast.Pow):
                    yield _NUMBER
                elif not texts:
                    weak.append(_NUMBER)
                elif not isinstance(node.op, ast.Mod):
                    weak.append(_TEXT if isinstance(node.op, ast.Add) else _INTEGER)
            case ast.Compare(left=ast.Name(id=used), comparators=[ast.Constant(value=value)]) if used == name:
                weak.append(_NUMBER if type(value) is int else _from_values([value]))
            case ast.For(iter=ast.Name(id=used)) | ast.comprehension(iter=ast.Name(id=used)) if used == name:
                weak.append(_LIST)
    yield from (shape for shape in weak if shape != ANY)
