"""Edit the text of a client's settings, in JSON or TOML, keeping its comments and layout."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any, TypeAlias

import tomlkit
from tomlkit.items import InlineTable

from bridge.errors import Json
from bridge.workbench.connect import jsonc
from bridge.workbench.connect.known_clients import Syntax

Format: TypeAlias = "_Json | _Toml"
"""Both have `load`, which raises `ValueError`; `put`, which sets a key in an existing table; and `remove`."""


def format_of(syntax: Syntax) -> Format:
    return _Toml() if syntax is Syntax.TOML else _Json(trailing_commas=syntax is Syntax.JSONC)


class _Json:
    def __init__(self, trailing_commas: bool) -> None:
        self._trailing_commas = trailing_commas

    def load(self, text: str) -> Json:
        return {} if jsonc.is_blank(text) else jsonc.load(text, trailing_commas=self._trailing_commas)

    def put(self, text: str, path: Sequence[str], value: Json) -> str:
        if jsonc.is_blank(text):
            text = f"{text.rstrip()}\n{{}}\n".lstrip("\n")
        return jsonc.put(text, path, value)

    def remove(self, text: str, path: Sequence[str]) -> str:
        return jsonc.remove(text, path)


class _Toml:
    def load(self, text: str) -> Json:
        return tomllib.loads(text)

    def put(self, text: str, path: Sequence[str], value: Json) -> str:
        document = tomlkit.parse(text)
        table = _parent_table(document, path)
        if isinstance(value, dict) and not isinstance(table, InlineTable):
            # A new table goes at the end, where it cannot come between another table and its keys or comments.
            for key in reversed(path):
                value = {key: value}
            return _with_line_ends_of(text, _ending_in_blank_line(text) + tomlkit.dumps(value))
        table[path[-1]] = value
        return _with_line_ends_of(text, tomlkit.dumps(document))

    def remove(self, text: str, path: Sequence[str]) -> str:
        document = tomlkit.parse(text)
        del _parent_table(document, path)[path[-1]]
        return tomlkit.dumps(document)


def _parent_table(document: Any, path: Sequence[str]) -> Any:
    for key in path[:-1]:
        document = document[key]
    return document


def _ending_in_blank_line(text: str) -> str:
    if not text.strip() or text.endswith(("\n\n", "\n\r\n")):
        return text
    return text.removesuffix("\n") + "\n\n"


def _with_line_ends_of(old: str, new: str) -> str:
    return re.sub(r"\r?\n", "\r\n", new) if 0 < old.count("\r\n") == old.count("\n") else new
