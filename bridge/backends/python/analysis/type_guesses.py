"""What a parameter without an annotation seems to take: by its examples, docstring, default, use and name."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

from bridge.backends.python.calls.binder import NAMEABLE
from bridge.backends.python.repository import ANY, Kind, ValueShape
from bridge.backends.python.source.modules import Def, dotted, last_name

_TEXT, _WHOLE, _NUMBER = ValueShape("str"), ValueShape("int"), ValueShape("float")
_LIST, _NUMBERS, _OBJECT = NAMEABLE["list"], ValueShape("list", (_NUMBER,)), NAMEABLE["dict"]
_WORDS = {
    r"list|iterable|sequence|seq|tuple|array": _LIST,
    r"dict|dictionary|mapping": _OBJECT,
    r"str|string|text|unicode": _TEXT,
    r"bool|boolean": ValueShape("bool"),
    r"int|integer": _WHOLE,
    r"float|real": _NUMBER,
    r"datetime": ValueShape("datetime"),
    r"date": ValueShape("date"),
    r"decimal": ValueShape("Decimal"),
    r"bytes": ValueShape("bytes"),
}
_TEXT_METHODS = {name for name in dir(str) if name[0] != "_"} - {"count", "index", "replace"}
_METHODS = (
    dict.fromkeys(_TEXT_METHODS, _TEXT)
    | dict.fromkeys(("items", "keys", "values", "get"), _OBJECT)
    | dict.fromkeys(("append", "extend", "sort"), _LIST)
    | dict.fromkeys(("year", "month", "weekday", "isocalendar", "toordinal"), ValueShape("date"))
    | dict.fromkeys(("hour", "tzinfo", "timestamp", "astimezone"), ValueShape("datetime"))
    | {"total_seconds": ValueShape("timedelta"), "quantize": ValueShape("Decimal"), "decode": ValueShape("bytes")}
)
_CALLS = {"range": _WHOLE, "chr": _WHOLE, "abs": _NUMBER, "round": _NUMBER, "sum": _NUMBERS, "sorted": _LIST}


def hint(
    nodes: Sequence[ast.AST], name: str, seen: Sequence[object], documented: str, default: ast.expr | None
) -> ValueShape:
    """`nodes` are from `uses_in`, and `seen` are the values that the repository's own examples give it."""
    spelt = [default.value] if isinstance(default, ast.Constant) else []
    for found in (of_values(seen), _of_words(documented), of_values(spelt)):
        if found != ANY:
            return found
    return next(_of_use(nodes, name), None) or _of_words(name.replace("_", " "))


def uses_in(function: Def) -> list[ast.AST]:
    kinds = (ast.Attribute, ast.Call, ast.BinOp, ast.Compare, ast.For, ast.comprehension)
    return [node for node in ast.walk(function) if isinstance(node, kinds)]


def of_values(values: Sequence[object]) -> ValueShape:
    kinds = Counter(_kind(value) for value in values if value is not None)
    kinds["float"] += kinds.pop("int", 0) if kinds["float"] else 0
    kind, count = kinds.most_common(1)[0]
    if not count or kind not in NAMEABLE:
        return ANY
    if kind == "list":
        items = [item for value in values if isinstance(value, list | tuple | set | range) for item in value]
        item = of_values(items)
        return ValueShape("list", (item if item.kind in ("str", "int", "float", "bool", "list", "dict") else ANY,))
    return NAMEABLE[kind]


def _kind(value: object) -> Kind:
    return "list" if isinstance(value, tuple | set | frozenset | range) else cast(Kind, type(value).__name__)


def _of_words(text: str) -> ValueShape:
    found = [
        (at.start(), shape) for words, shape in _WORDS.items() if (at := re.search(rf"\b({words})\b", text.lower()))
    ]
    return min(found, key=lambda each: each[0])[1] if found else ANY


def _of_use(nodes: Sequence[ast.AST], name: str) -> Iterator[ValueShape]:
    """Firm signs first: `+` joins text too."""
    weak = []
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name(id=used), attr=method) if used == name and method in _METHODS:
                yield _METHODS[method]
            case ast.Call(args=[ast.Name(id=used), *_]) if used == name:
                if last_name(node) in _CALLS:
                    yield _CALLS[last_name(node)]
                elif dotted(node.func)[:1] == ["math"]:
                    yield _NUMBER
            case ast.BinOp() if [name] in (dotted(node.left), dotted(node.right)):
                texts = [each for each in (node.left, node.right) if isinstance(getattr(each, "value", 0), str)]
                if not texts and isinstance(node.op, ast.Sub | ast.Div | ast.FloorDiv | ast.Pow):
                    yield _NUMBER
                elif not (texts and isinstance(node.op, ast.Mod)):
                    weak.append(_NUMBER if not texts else _TEXT if isinstance(node.op, ast.Add) else _WHOLE)
            case ast.Compare(left=ast.Name(id=used), comparators=[ast.Constant(value=value)]) if used == name:
                weak.append(_NUMBER if type(value) is int else of_values([value]))
            case ast.For(iter=ast.Name(id=used)) | ast.comprehension(iter=ast.Name(id=used)) if used == name:
                weak.append(_LIST)
    yield from (shape for shape in weak if shape != ANY)
