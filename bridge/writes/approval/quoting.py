"""Values from agents and backends as text for a person, in which none can hide or pose as the bridge's own words."""

import json
import re
import unicodedata
from collections.abc import Iterator

from bridge.errors import Json

_INVISIBLE = {"Cc", "Cf", "Co", "Cn", "Cs", "Zl", "Zp"}
_MARGIN = " " * 4  # sets the lines apart from the bridge's, and makes a code block where a client renders Markdown
_LONG_BLANK = re.compile(r"\s{8,}")  # could push the rest of a text to the start of the next line on the screen
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def visible(text: str) -> str:
    """With JSON's escape for each character that does not show, or that breaks the line."""
    return "".join(_escaped(each) if unicodedata.category(each) in _INVISIBLE else each for each in text)


def as_json(value: Json) -> str:
    return "\n".join(map(visible, json.dumps(value, indent=2, ensure_ascii=False).split("\n")))


def as_outline(value: Json) -> str:
    """One indented `name: value` a line, with every text in quotes."""
    return "\n".join(f"{_MARGIN}{line}" for line in _lines(value))


def _lines(value: Json) -> Iterator[str]:
    if not _has_members(value):
        yield _quoted(value)
    elif isinstance(value, list):
        for item in value:
            first, *rest = _lines(item)
            yield f"- {first}"
            yield from (f"  {line}" for line in rest)
    else:
        for key, item in value.items():
            name = key if _PLAIN_KEY.fullmatch(key) else _quoted(key)
            if _has_members(item):
                yield f"{name}:"
                yield from (f"  {line}" for line in _lines(item))
            else:
                yield f"{name}: {_quoted(item)}"


def _has_members(value: Json) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _quoted(value: Json) -> str:
    return _LONG_BLANK.sub(lambda blank: _escaped(blank[0]), visible(json.dumps(value, ensure_ascii=False)))


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1].replace(" ", "\\u0020").replace("\x7f", "\\u007f")
