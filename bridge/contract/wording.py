"""Small pieces of the messages about contracts and arguments."""

import json
from collections.abc import Mapping, Sequence

from bridge.errors import Json


def listed(names: Sequence[str], limit: int = 30, conjunction: str = "and") -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} {conjunction} {len(names) - limit} more" if len(names) > limit else shown


def join(path: str, key: str) -> str:
    return f"{path}.{key[:100]}" if path else key[:100]


def brief(value: Json) -> str:
    """A value for an error message: a scalar as JSON, and a list or an object by its kind alone."""
    if isinstance(value, Mapping | list | tuple):
        return "an object" if isinstance(value, Mapping) else "a list"
    return quoted(value)


def quoted(value: Json) -> str:
    """A value as JSON, cut to 60 characters."""
    if isinstance(value, int) and value.bit_length() > 200:
        return "a very long number"
    text = json.dumps(value, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def shortened(text: str, length: int) -> str:
    """The text cut at a word to at most `length` characters, ending in three dots if it was cut."""
    if len(text) <= length:
        return text
    cut = text[: max(length - 3, 0)]
    return f"{cut.rpartition(' ')[0] or cut}..." if cut else ""


def clipped(text: str, length: int) -> str:
    """The first `length` characters, and three dots if there are more."""
    return text if len(text) <= length else f"{text[:length]}..."
