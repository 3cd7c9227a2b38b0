"""Python source for values, within 120 columns. Foreign text goes only into string literals, escaped."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

WIDTH = 120

_STEP = "    "


@dataclass(frozen=True, slots=True)
class RawSource:
    """Source of our own making."""

    text: str


@dataclass(frozen=True, slots=True)
class Brackets:
    """A call, list or dict. Each item is what leads in, such as a keyword or a key, and a value."""

    opening: str
    items: "Sequence[tuple[Node | None, Node]]"
    closing: str = ")"


Node: TypeAlias = str | RawSource | Brackets


def call(function: str, *values: Node, **named: Node) -> Brackets:
    items: list[tuple[Node | None, Node]] = [(None, value) for value in values]
    return Brackets(f"{function}(", items + [(RawSource(f"{name}="), value) for name, value in named.items()])


def source(node: Node, lead: str = "", indent: str = "", end: str = "") -> str:
    """`lead`, the node and `end`: on one line if they fit."""
    line = f"{indent}{lead}{_flat(node)}{end}"
    if _width(line) <= WIDTH or isinstance(node, RawSource):
        return line
    inner = indent + _STEP
    if isinstance(node, str):
        pieces = [f"{inner}{quoted(piece)}" for piece in _pieces(node, WIDTH - len(inner) - 2)]
        return "\n".join([f"{indent}{lead}(", *pieces, f"{indent}){end}"])
    lines = [_item(key, value, inner) for key, value in node.items]
    return "\n".join([f"{indent}{lead}{node.opening}", *lines, f"{indent}{node.closing}{end}"])


def quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(_escaped(letter, quote) for letter in text) + quote


def docstring(text: str) -> str:
    """For a function at the top level. The text must not end with a quote."""
    pieces = ["".join(_escaped(letter, '"') for letter in piece).strip() for piece in _pieces(text, WIDTH - 10)]
    return f'{_STEP}"""' + f"\n{_STEP}".join(pieces) + '"""'


def _item(key: Node | None, value: Node, indent: str) -> str:
    if isinstance(key, str) and _width(indent + quoted(key)) > WIDTH - 20:
        *above, last = source(key, "", indent, ":" + " " * 20).rstrip().split("\n")
        return "\n".join([*above, source(value, f"{last.strip()} ", indent, ",")])
    return source(value, _lead(key), indent, ",")


def _lead(key: Node | None) -> str:
    return "" if key is None else key.text if isinstance(key, RawSource) else f"{_flat(key)}: "


def _flat(node: Node) -> str:
    if isinstance(node, Brackets):
        return node.opening + ", ".join(_lead(key) + _flat(value) for key, value in node.items) + node.closing
    return quoted(node) if isinstance(node, str) else node.text


def _pieces(text: str, room: int) -> Iterator[str]:
    """Cut after a space where there is one. The pieces add up to the text."""
    start = used = 0
    for position, letter in enumerate(text):
        used += _width(_escaped(letter, '"'))
        while used > room:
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
