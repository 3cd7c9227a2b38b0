"""Python names for a backend's operations and fields."""

import keyword

from bridge.contract import keys
from bridge.contract.search import words

RESULT_KEYS = ("warnings", "next_cursor", "page", "outcome", "cleanup", "write_id", "replayed", "error")
"""The bridge adds these to a tool's result, so no field may have such a name."""

_LONGEST_NAME = 40


class UniqueNames:
    """Hands out distinct snake_case names that Python, ruff and MCP clients all take."""

    def __init__(self, *taken: str) -> None:
        self._taken = {*taken, *keyword.kwlist, "l", "str"}

    def new(self, text: str, prefix: str) -> str:
        """An unused name made from `text`. `prefix` goes in front if it would not start with a letter."""
        spelling = keys.transliterated(text) if keys.needs_transliteration(text) else text
        parts = [word for word in words(spelling) if word.isascii()]
        stem = "".join(parts) if len(parts) == 2 and len(parts[0]) == 1 and parts[1].isdigit() else "_".join(parts)
        stem = stem if stem[:1].isalpha() else f"{prefix}_{stem}"
        name, number = stem[:_LONGEST_NAME].rstrip("_"), 1
        while name in self._taken:
            number += 1
            name = f"{stem[: _LONGEST_NAME - 1 - len(str(number))].rstrip('_')}_{number}"
        self._taken.add(name)
        return name
