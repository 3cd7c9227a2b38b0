"""Format values as Python source within 120 columns. Text from a backend goes only into escaped string literals."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from bridge.errors import Json

PLAIN_TYPES = {"boolean": "bool", "integer": "int", "float": "float"}
"""The annotation for each kind of scalar that is not text in JSON."""
WIDTH = 120

_INDENT = "    "
_NON_ASCII_NOQA = "# ruff: noqa: RUF001, RUF002, RUF100 (the backend's text is not all ASCII)"


@dataclass(frozen=True, slots=True)
class RawSource:
    """Code that is written as it is. It must never hold text from a contract."""

    text: str


@dataclass(frozen=True, slots=True)
class Brackets:
    """A call, list or dict. Each item is a keyword, a key or None, and then a value."""

    opening: str
    items: "Sequence[tuple[Node | None, Node]]"
    closing: str = ")"


Node: TypeAlias = str | RawSource | Brackets


def call(function: str, *values: Node, **named: Node) -> Brackets:
    items: list[tuple[Node | None, Node]] = [(None, value) for value in values]
    return Brackets(f"{function}(", items + [(RawSource(f"{name}="), value) for name, value in named.items()])


def literal(value: Json) -> Node:
    """JSON, or a tuple of it."""
    if isinstance(value, Mapping):
        return mapping({key: literal(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        opening, closing = "()" if isinstance(value, tuple) and len(value) > 1 else "[]"
        return Brackets(opening, [(None, literal(item)) for item in value], closing)
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return RawSource(repr(value).replace("e+", "e")) if math.isfinite(value) else call("float", repr(value))
    if value is None or isinstance(value, int):
        return RawSource(repr(value))
    raise TypeError(f"a {type(value).__name__} has no literal")


def mapping(items: Mapping[Json, Node]) -> Brackets:
    """A dict whose keys are texts or whole numbers."""
    keys = (key if isinstance(key, str) else RawSource(f"{key:d}: ") for key in items)
    return Brackets("{", list(zip(keys, items.values(), strict=True)), "}")


def module(summary: str, imports: str, body: str) -> str:
    if not body.isascii():
        summary += f"\n\n{_NON_ASCII_NOQA}"
    return f"{summary}\n\n{imports}\n\n{body}\n"


def sentence(text: str) -> str:
    return text if re.search(r"[.!?]$", text) else f"{text}."


def source(node: Node, prefix: str = "", indent: str = "", end: str = "") -> str:
    """The node between `prefix` and `end`, on one line if that fits and otherwise wrapped."""
    line = f"{indent}{prefix}{_one_line(node)}{end}"
    if _width(line) <= WIDTH or isinstance(node, RawSource):
        return line
    inner = indent + _INDENT
    if isinstance(node, str):
        pieces = [f"{inner}{quoted(piece)}" for piece in _wrap(node, WIDTH - len(inner) - 2)]
        return "\n".join([f"{indent}{prefix}(", *pieces, f"{indent}){end}"])
    lines = [_item(key, value, inner) for key, value in node.items]
    return "\n".join([f"{indent}{prefix}{node.opening}", *lines, f"{indent}{node.closing}{end}"])


def quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(_escaped(letter, quote) for letter in text) + quote


def docstring(text: str) -> str:
    """The text as the docstring of a top-level function. It must not end with a quote."""
    pieces = ["".join(_escaped(letter, '"') for letter in piece).strip() for piece in _wrap(text, WIDTH - 10)]
    return f'{_INDENT}"""' + f"\n{_INDENT}".join(pieces) + '"""'


def _item(key: Node | None, value: Node, indent: str) -> str:
    if isinstance(key, str) and isinstance(value, RawSource):  # which cannot be wrapped, so the key must be
        return source(key, "", indent, f": {value.text},")
    if isinstance(key, str) and _width(indent + quoted(key)) > WIDTH - 20:
        *above, last = source(key, "", indent, ":" + " " * 20).rstrip().split("\n")
        return "\n".join([*above, source(value, f"{last.strip()} ", indent, ",")])
    return source(value, _key_prefix(key), indent, ",")


def _key_prefix(key: Node | None) -> str:
    if key is None:
        return ""
    return key.text if isinstance(key, RawSource) else f"{_one_line(key)}: "


def _one_line(node: Node) -> str:
    if isinstance(node, Brackets):
        return node.opening + ", ".join(_key_prefix(key) + _one_line(value) for key, value in node.items) + node.closing
    return quoted(node) if isinstance(node, str) else node.text


def _wrap(text: str, width: int) -> Iterator[str]:
    """Cut the text into pieces of at most `width` columns, after a space where possible."""
    start = used = 0
    for position, letter in enumerate(text):
        used += _width(_escaped(letter, '"'))
        while used > width:
            cut = text.rfind(" ", start, position) + 1 or position
            yield text[start:cut]
            start, used = cut, sum(_width(_escaped(each, '"')) for each in text[cut : position + 1])
    yield text[start:]


def _escaped(letter: str, quote: str) -> str:
    if letter in (quote, "\\"):
        return f"\\{letter}"
    return letter if letter.isprintable() else ascii(letter)[1:-1]


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
