"""The folder's legacy-bridge.toml, which the user and each run both change. Where they differ, the user wins."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from bridge.errors import Json, UsageError
from bridge.settings import Settings
from bridge.settings.file import FILE_NAME, load_settings, read_toml
from bridge.workbench.onboard.output.folder import Folder
from bridge.workbench.onboard.output.new_settings import toml_item

Keys: TypeAlias = tuple[str, ...]
Flat: TypeAlias = dict[Keys, Json]

READ, WRITE = ("tools", "read"), ("tools", "write")


class SettingsFile:
    """A three-way merge of what the last run wrote, what the file held when this run began, and what this one wants."""

    def __init__(self, folder: Folder) -> None:
        """Raises `UsageError` if the user's edits have broken the file."""
        self.path = folder.path / FILE_NAME
        self._folder = folder
        self._written = flatten(folder.recall("settings") or {})
        self._text = self._edited_text() if folder.is_edited(FILE_NAME) else None
        self._found = self._written if self._text is None else stored_values(self.path)
        self.edits: Flat = {
            keys: self._found.get(keys)
            for keys in self._found | self._written
            if self._found.get(keys) != self._written.get(keys) and keys not in (READ, WRITE)
        }
        """The user's own values; None for a key that they removed."""

    def last_backend(self) -> Flat:
        """What the last run wrote to name the backend, without which the user's keys beside it may not stand."""
        return {keys: value for keys, value in self._written.items() if keys[0] == "python" or keys[-1] == "live_wsdl"}

    def added(self, keys: Keys) -> list[str]:
        """The globs that the user put into the list of reads or of writes."""
        return [each for each in _listed(self._found, keys) if each not in _listed(self._written, keys)]

    def removed(self, keys: Keys) -> list[str]:
        return [each for each in _listed(self._written, keys) if each not in _listed(self._found, keys)]

    def preview(self, wanted: Flat) -> Settings:
        """The settings that saving would give. Raises `UsageError`."""
        try:
            return Settings.model_validate(nest(self._merged(wanted)), context={"folder": self._folder.path})
        except ValidationError as error:
            first = error.errors()[0]
            what = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
            raise UsageError(f"your edits of {self.path} do not go with this run's settings ({what})") from error

    def save(self, wanted: Flat, fresh_text: str) -> Settings:
        """`fresh_text` says what `wanted` does, and is used unless the file is edited."""
        if self._text is None:
            self._folder.replace(FILE_NAME, fresh_text)
        else:
            self._folder.amend(FILE_NAME, self._amended(self._text, self._merged(wanted)))
        ours = {keys: value for keys, value in wanted.items() if keys not in self.edits}
        ours |= {keys: self._written[keys] for keys in self.edits if keys in self._written}
        for keys in (READ, WRITE):
            mine = [each for each in _listed(wanted, keys) if each not in self.added(keys)]
            ours[keys] = list(dict.fromkeys([*mine, *self.removed(keys)]))
        self._folder.remember(settings=nest(ours))
        return load_settings(self.path, {})

    def _merged(self, wanted: Flat) -> Flat:
        merged = {keys: value for keys, value in (wanted | self.edits).items() if value is not None}
        for keys in (READ, WRITE):
            ours = [each for each in _listed(wanted, keys) if each not in self.removed(keys)]
            staying = [each for each in _listed(self._found, keys) if each in ours or each in self.added(keys)]
            merged[keys] = list(dict.fromkeys([*staying, *ours]))
        return merged

    def _amended(self, text: str, merged: Flat) -> str:
        changes = {
            keys: merged.get(keys)
            for keys in merged | self._found
            if merged.get(keys) != (_listed(self._found, keys) if keys in (READ, WRITE) else self._found.get(keys))
        }
        if not changes:
            return text
        try:
            document = tomlkit.parse(text)
            for keys, value in changes.items():
                _change(document, keys, value)
            amended = document.as_string()
            if all(flatten(tomllib.loads(amended)).get(keys) == value for keys, value in changes.items()):
                return amended
        except (TOMLKitError, ValueError):
            pass
        names = ", ".join(".".join(keys) for keys in changes)
        raise UsageError(f"cannot change {names} in {self.path} without harm to your edits: change it by hand")

    def _edited_text(self) -> str:
        """With its own line ends, since it is written back."""
        load_settings(self.path, {})
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{self.path} is not UTF-8 text: save it as UTF-8") from error


def stored_values(path: Path) -> Flat:
    """As the file has them: with no defaults, and with its paths still relative."""
    return flatten(read_toml(path, "settings file")[1])


def flatten(values: Mapping[str, Json]) -> Flat:
    return dict(_leaves(values, ()))


def nest(flat: Flat) -> dict[str, Json]:
    nested: dict[str, Json] = {}
    for (*parents, key), value in flat.items():
        table = nested
        for parent in parents:
            table = table.setdefault(parent, {})
        table[key] = value
    return nested


def _leaves(values: Mapping[str, Json], within: Keys) -> Iterator[tuple[Keys, Json]]:
    for key, value in values.items():
        # A secret is one value: half of the user's and half of ours would name two sources.
        if isinstance(value, Mapping) and value and list(value) not in (["env"], ["file"]):
            yield from _leaves(value, (*within, key))
        elif value is not None and value != {}:
            yield (*within, key), value


def _listed(flat: Flat, keys: Keys) -> list[str]:
    value = flat.get(keys, [])
    return [value] if isinstance(value, str) else list(value)


def _change(table: Json, keys: Keys, value: Json) -> None:
    *parents, key = keys
    for parent in parents:
        if parent not in table:
            table[parent] = {}
        table = table[parent]
    if value is None:
        del table[key]
    elif keys in (READ, WRITE) and isinstance(items := table.get(key), list):
        for position in reversed([number for number, item in enumerate(items) if item not in value]):
            del items[position]
        held = set(items)
        for item in value:
            if item not in held:
                items.append(toml_item(item))
    else:
        table[key] = toml_item(value)
