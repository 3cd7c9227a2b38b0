"""Change JSON with comments in place, so that everything else in the text stays as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bridge.errors import Json

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/|[][{}:,]|[^][{}:,"/\s]+', re.DOTALL)


@dataclass
class _Node:
    start: int
    """Of its key, if it has one."""
    key: str | None
    value_start: int
    end: int
    comma: int | None = None
    items: "list[_Node]" = field(default_factory=list)


def load(text: str, *, trailing_commas: bool = True) -> Json:
    """Raises `ValueError`, whose line and column are true of `text`."""
    bare = _without_comments(text)
    tokens, letters = list(_TOKEN.finditer(bare)), list(bare)
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token[0] == "," and after[0] in "]}" and before[0] not in "[{":
            if not trailing_commas:
                raise json.JSONDecodeError(f"No comma may come before {after[0]}", text, token.start())
            letters[token.start()] = " "
    return json.loads("".join(letters), parse_constant=refuse_constant)


def has_comments(text: str) -> bool:
    return _without_comments(text) != text


def is_blank(text: str) -> bool:
    return not _without_comments(text).strip()


def put(text: str, path: Sequence[str], value: Json) -> str:
    """Set a key, whose object exists. Like `append` and `remove`, it needs a text that loads."""
    holder = _find(text, path[:-1])
    if (old := _member(holder, path[-1])) is None:
        return _add(text, holder, f"{json.dumps(path[-1])}: ", value)
    indent = _indent(text, old.start) if _starts_line(text, old.start) else None
    return text[: old.value_start] + _written(text, value, indent) + text[old.end :]


def append(text: str, path: Sequence[str], value: Json) -> str:
    return _add(text, _find(text, path), "", value)


def remove(text: str, path: Sequence[str]) -> str:
    while old := _member(holder := _find(text, path[:-1]), path[-1]):
        cuts = [(old.start, old.end)]
        if old.comma is not None:
            cuts.append((old.comma, old.comma + 1))
        elif len(holder.items) > 1 and (comma := holder.items[-2].comma):
            cuts.append((comma, comma + 1))
        for start, end in sorted(cuts, reverse=True):
            line_start, rest = text.rfind("\n", 0, start) + 1, re.compile(r"[ \t\r]*\n").match(text, end)
            if rest and _starts_line(text, start):
                start, end = line_start, rest.end()
            text = text[:start] + text[end:]
    return text


def refuse_constant(constant: str) -> None:
    """Python alone reads NaN and Infinity."""
    raise ValueError(f"{constant} is not JSON")


def _without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: re.sub(r"[^\r\n]", " ", token[0]) if token[0][0] == "/" else token[0], text)


def _find(text: str, path: Sequence[str]) -> _Node:
    tokens = _TOKEN.finditer(_without_comments(text))
    first = next(tokens)
    node = _read(first, tokens, first.start(), None)
    for key in path:
        if (found := _member(node, key)) is None:
            raise KeyError(key)
        node = found
    return node


def _read(first: re.Match[str], tokens: Iterator[re.Match[str]], start: int, key: str | None) -> _Node:
    node = _Node(start, key, first.start(), first.end())
    if first[0] not in "[{":
        return node
    while (token := next(tokens))[0] not in "]}":
        if token[0] == ",":
            node.items[-1].comma = token.start()
        elif first[0] == "[":
            node.items.append(_read(token, tokens, token.start(), None))
        else:
            next(tokens)  # the colon
            node.items.append(_read(next(tokens), tokens, token.start(), json.loads(token[0])))
    node.end = token.end()
    return node


def _member(holder: _Node, key: str) -> _Node | None:
    """Where a key repeats, clients take the last."""
    return next((item for item in reversed(holder.items) if item.key == key), None)


def _add(text: str, holder: _Node, label: str, value: Json) -> str:
    """After the last item and any comments that follow it."""
    last, closing = holder.items[-1] if holder.items else None, holder.end - 1
    at = len(text[:closing].rstrip())
    trailing = "," if last and last.comma else ""
    if last and "\n" not in text[holder.value_start : closing]:
        added, gap = f" {label}{_written(text, value, None)}{trailing}", text[at:closing]
    else:
        outer, newline = _indent(text, holder.value_start), _newline(text)
        indent = _indent(text, last.start) if last and _starts_line(text, last.start) else outer + _step(text)
        added = f"{newline}{indent}{label}{_written(text, value, indent)}{trailing}"
        gap = text[at:closing] if "\n" in text[at:closing] else newline + outer
    before = text[:at] if last is None or trailing else f"{text[: last.end]},{text[last.end : at]}"
    return before + added + gap + text[closing:]


def _written(text: str, value: Json, indent: str | None) -> str:
    """On one line if there is no `indent`."""
    if indent is None:
        return json.dumps(value)
    return json.dumps(value, indent=_step(text)).replace("\n", _newline(text) + indent)


def _starts_line(text: str, at: int) -> bool:
    return not text[text.rfind("\n", 0, at) + 1 : at].strip()


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
