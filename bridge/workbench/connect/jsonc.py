"""Change JSON with comments in place, so that everything else in the text stays as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bridge.errors import Json

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/|[][{}:,]|[^][{}:,"/\s]+', re.DOTALL)


@dataclass
class _Node:
    """The position of a JSON value in the text."""

    start: int
    """Where its key starts or, if it has none, its value."""
    value_start: int
    end: int
    comma: int | None = None
    items: "list[_Node]" = field(default_factory=list)
    members: "dict[str, _Node]" = field(default_factory=dict)
    """An object's items by key. If a key repeats, the last one, which is the one that clients use."""


def load(text: str, *, trailing_commas: bool = True) -> Json:
    """Parse JSON with comments. Raises `ValueError`, with the line and column in the original text."""
    uncommented = _without_comments(text)
    tokens, characters = list(_TOKEN.finditer(uncommented)), list(uncommented)
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token[0] == "," and after[0] in "]}" and before[0] not in "[{":
            if not trailing_commas:
                raise json.JSONDecodeError(f"No comma may come before {after[0]}", text, token.start())
            characters[token.start()] = " "
    return json.loads("".join(characters), parse_constant=refuse_constant)


def has_comments(text: str) -> bool:
    return _without_comments(text) != text


def is_blank(text: str) -> bool:
    return not _without_comments(text).strip()


def put(text: str, path: Sequence[str], value: Json) -> str:
    """Set a key in an existing object. Like `append` and `remove`, it needs a text that `load` accepts."""
    parent = _find(text, path[:-1])
    old = parent.members.get(path[-1])
    if old is None:
        return _add(text, parent, f"{json.dumps(path[-1])}: ", value)
    indent = _indent(text, old.start) if _starts_line(text, old.start) else None
    return text[: old.value_start] + _format_value(text, value, indent) + text[old.end :]


def append(text: str, path: Sequence[str], value: Json) -> str:
    return _add(text, _find(text, path), "", value)


def remove(text: str, path: Sequence[str]) -> str:
    """Remove every occurrence of a key, with its comma, and its line if nothing else is on it."""
    parent = _find(text, path[:-1])
    while old := parent.members.get(path[-1]):
        cuts = [(old.start, old.end)]
        if old.comma is not None:
            cuts.append((old.comma, old.comma + 1))
        elif len(parent.items) > 1 and parent.items[-2].comma:
            cuts.append((parent.items[-2].comma, parent.items[-2].comma + 1))
        for start, end in sorted(cuts, reverse=True):
            line_start, rest = text.rfind("\n", 0, start) + 1, re.compile(r"[ \t\r]*\n").match(text, end)
            if rest and _starts_line(text, start):
                start, end = line_start, rest.end()
            text = text[:start] + text[end:]
        parent = _find(text, path[:-1])
    return text


def refuse_constant(constant: str) -> None:
    """For `parse_constant`: refuse NaN and Infinity, which Python's parser accepts and clients do not."""
    raise ValueError(f"{constant} is not JSON")


def _without_comments(text: str) -> str:
    """The text with its comments turned into spaces, so that every position stays the same."""
    return _TOKEN.sub(lambda token: re.sub(r"[^\r\n]", " ", token[0]) if token[0][0] == "/" else token[0], text)


def _find(text: str, path: Sequence[str]) -> _Node:
    tokens = _TOKEN.finditer(_without_comments(text))
    node = _parse_node(next(tokens), tokens, 0)
    for key in path:
        node = node.members[key]
    return node


def _parse_node(first: re.Match[str], tokens: Iterator[re.Match[str]], start: int) -> _Node:
    node = _Node(start, first.start(), first.end())
    if first[0] not in "[{":
        return node
    for token in tokens:
        if token[0] in "]}":
            break
        if token[0] == ",":
            node.items[-1].comma = token.start()
        elif first[0] == "[":
            node.items.append(_parse_node(token, tokens, token.start()))
        else:
            next(tokens)  # the colon
            node.items.append(_parse_node(next(tokens), tokens, token.start()))
            node.members[json.loads(token[0])] = node.items[-1]
    node.end = token.end()
    return node


def _add(text: str, parent: _Node, label: str, value: Json) -> str:
    """Insert a member or item after the last one, and after any comments that follow that."""
    last, closing = parent.items[-1] if parent.items else None, parent.end - 1
    position = len(text[:closing].rstrip())
    trailing = "," if last and last.comma else ""
    if last and "\n" not in text[parent.value_start : closing]:
        added, gap = f" {label}{_format_value(text, value, None)}{trailing}", text[position:closing]
    else:
        outer, newline = _indent(text, parent.value_start), _newline(text)
        indent = _indent(text, last.start) if last and _starts_line(text, last.start) else outer + _indent_unit(text)
        added = f"{newline}{indent}{label}{_format_value(text, value, indent)}{trailing}"
        gap = text[position:closing] if "\n" in text[position:closing] else newline + outer
    before = text[:position] if last is None or trailing else f"{text[: last.end]},{text[last.end : position]}"
    return before + added + gap + text[closing:]


def _format_value(text: str, value: Json, indent: str | None) -> str:
    """The value as JSON, indented like the rest of `text`, or on one line if `indent` is None."""
    if indent is None:
        return json.dumps(value)
    return json.dumps(value, indent=_indent_unit(text)).replace("\n", _newline(text) + indent)


def _starts_line(text: str, position: int) -> bool:
    return not text[text.rfind("\n", 0, position) + 1 : position].strip()


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
