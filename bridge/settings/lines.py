"""Point a person at a key of a TOML file: the line on which it is set, and how it is spelt."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class SettingsText:
    """A TOML file as it was read. Where settings came from does not make them unequal."""

    path: Path = field(compare=False)
    text: str = field(compare=False, repr=False)

    def place(self, keys: Sequence[str | int]) -> str:
        """The file, line and key that a message is about."""
        # "[key]" is pydantic's mark for a bad key.
        dotted = ".".join(key for key in keys if isinstance(key, str) and key != "[key]")
        return f"{self.path}, line {_line_of(self.text, keys)}: {dotted}"


def toml_key(name: str) -> str:
    """The name as a key in TOML, for advice that a person will paste."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def _line_of(text: str, keys: Sequence[str | int]) -> int:
    """The line that defines `keys`, or the longest start of them.

    tomllib keeps no positions, so ever longer starts of the file are parsed.
    """
    lines = text.split("\n")
    best, line, statement_starts = 0, 1, 1
    for number, last in enumerate(lines, 1):
        if number > statement_starts and not re.search(r"[]}]|\"{3}|'{3}", last):
            continue  # it cannot end the value, and a list may have thousands of lines
        try:
            value: Any = tomllib.loads("\n".join(lines[:number]))
        except tomllib.TOMLDecodeError:
            continue  # in the middle of a value of several lines
        depth = 0
        while depth < len(keys) and isinstance(value, dict) and keys[depth] in value:
            value, depth = value[keys[depth]], depth + 1
        if depth > best:
            best, line = depth, statement_starts
        statement_starts = number + 1
    return line
