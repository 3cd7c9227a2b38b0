"""The pieces from which messages about contracts and arguments are put together."""

import json
from collections.abc import Mapping

from bridge.errors import Json

_NAMES_SHOWN = 30


def listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def join(path: str, key: str) -> str:
    return f"{path}.{key[:100]}" if path else key[:100]


def shown(value: Json) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "an object" if isinstance(value, Mapping) else "a list"
    return quoted(value)


def quoted(value: Json) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return "a very long number"
    text = json.dumps(value, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
