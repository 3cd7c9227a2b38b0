"""Merge each run's settings into the folder's legacy-bridge.toml. Where they conflict, the user's edits win."""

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
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.onboard.output.new_settings import toml_item

Keys: TypeAlias = tuple[str, ...]
FlatSettings: TypeAlias = dict[Keys, Json]
"""Settings without nesting, such as `{("backend", "timeout"): 30}`."""

READ, WRITE = ("tools", "read"), ("tools", "write")
ENDPOINTS = ("backend", "endpoints")


class SettingsFile:
    """A three-way merge of what the last run wrote, what the file held when this run began, and what this one wants."""

    def __init__(self, folder: OutputFolder) -> None:
        """Raises `UsageError` if the user's edits have broken the file."""
        self.path = folder.path / FILE_NAME
        self._folder = folder
        self._last_written = flatten(folder.recall("settings") or {})
        self._text = self._edited_text() if folder.is_edited(FILE_NAME) else None
        self.in_file = self._last_written if self._text is None else stored_values(self.path)
        self.edits: FlatSettings = {
            keys: self.in_file.get(keys)
            for keys in self.in_file | self._last_written
            if self.in_file.get(keys) != self._last_written.get(keys) and keys not in (READ, WRITE)
        }
        """The user's own values; None for a key that they removed."""

    def last_backend(self) -> FlatSettings:
        """The backend keys that the last run wrote. The user's own keys in those sections may be invalid alone."""
        return {
            keys: value for keys, value in self._last_written.items() if keys[0] == "python" or keys[-1] == "live_wsdl"
        }

    def added(self, keys: Keys) -> list[str]:
        """The globs that the user put into the list of reads or of writes."""
        return [each for each in _globs_at(self.in_file, keys) if each not in _globs_at(self._last_written, keys)]

    def removed(self, keys: Keys) -> list[str]:
        return [each for each in _globs_at(self._last_written, keys) if each not in _globs_at(self.in_file, keys)]

    def preview(self, wanted: FlatSettings) -> Settings:
        """The settings that saving would give. Raises `UsageError`."""
        try:
            return Settings.model_validate(nest(self._merged(wanted)), context={"folder": self._folder.path})
        except ValidationError as error:
            first = error.errors()[0]
            what = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
            raise UsageError(f"your edits of {self.path} do not go with this run's settings ({what})") from error

    def save(self, wanted: FlatSettings, fresh_text: str) -> Settings:
        """Save `wanted`: as `fresh_text` if the file is unedited, and otherwise merged into the user's text."""
        if self._text is None:
            self._folder.replace(FILE_NAME, fresh_text)
        else:
            self._folder.amend(FILE_NAME, self._amended(self._text, self._merged(wanted)))
        generated = {keys: value for keys, value in wanted.items() if keys not in self.edits}
        generated |= {keys: self._last_written[keys] for keys in self.edits if keys in self._last_written}
        for keys in (READ, WRITE):
            generated_globs = [each for each in _globs_at(wanted, keys) if each not in self.added(keys)]
            generated[keys] = list(dict.fromkeys([*generated_globs, *self.removed(keys)]))
        self._folder.remember(settings=nest(generated))
        return load_settings(self.path)

    def _merged(self, wanted: FlatSettings) -> FlatSettings:
        merged = {keys: value for keys, value in (wanted | self.edits).items() if value is not None}
        for keys in (READ, WRITE):
            generated = [each for each in _globs_at(wanted, keys) if each not in self.removed(keys)]
            staying = [each for each in _globs_at(self.in_file, keys) if each in generated or each in self.added(keys)]
            merged[keys] = list(dict.fromkeys([*staying, *generated]))
        return merged

    def _amended(self, text: str, merged: FlatSettings) -> str:
        """The user's text with only the changed values replaced. The result is parsed again to verify it."""
        changes = {
            keys: merged.get(keys)
            for keys in merged | self.in_file
            if merged.get(keys) != (_globs_at(self.in_file, keys) if keys in (READ, WRITE) else self.in_file.get(keys))
        }
        if not changes:
            return text
        try:
            document = tomlkit.parse(text)
            for keys, value in changes.items():
                _set_value(document, keys, value)
            amended = document.as_string()
            if all(flatten(tomllib.loads(amended)).get(keys) == value for keys, value in changes.items()):
                return amended
        except (TOMLKitError, ValueError):
            pass
        names = ", ".join(".".join(keys) for keys in changes)
        raise UsageError(f"cannot change {names} in {self.path} without harm to your edits: change it by hand")

    def _edited_text(self) -> str:
        """Validate the file and return its text, with its line ends unchanged since it is written back."""
        load_settings(self.path)
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{self.path} is not UTF-8 text: save it as UTF-8") from error


def stored_values(path: Path) -> FlatSettings:
    """The values in a settings file, without defaults and with paths still relative."""
    return flatten(read_toml(path, "settings file")[1])


def given_values(settings: Settings) -> FlatSettings:
    """The values that a file or a flag has set, without defaults and with absolute paths."""
    # Each by its own type: for a field that takes text or a secret, pydantic would warn of every secret.
    return flatten(settings.model_dump(mode="json", exclude_unset=True, serialize_as_any=True))


def flatten(values: Mapping[str, Json]) -> FlatSettings:
    return dict(_leaves(values, ()))


def nest(flat: FlatSettings) -> dict[str, Json]:
    nested: dict[str, Json] = {}
    for (*parents, key), value in flat.items():
        table = nested
        for parent in parents:
            table = table.setdefault(parent, {})
        table[key] = value
    return nested


def _leaves(values: Mapping[str, Json], parents: Keys) -> Iterator[tuple[Keys, Json]]:
    for key, value in values.items():
        # A secret is one value: merging the user's `file` with our `env` would give it two sources.
        if isinstance(value, Mapping) and value and list(value) not in (["env"], ["file"]):
            yield from _leaves(value, (*parents, key))
        elif value is not None and value != {}:
            yield (*parents, key), value


def _globs_at(flat: FlatSettings, keys: Keys) -> list[str]:
    value = flat.get(keys, [])
    return [value] if isinstance(value, str) else list(value)


def _set_value(table: Json, keys: Keys, value: Json) -> None:
    *parents, key = keys
    for parent in parents:
        if parent not in table:
            table[parent] = {}
        table = table[parent]
    if value is None:
        del table[key]
    elif keys in (READ, WRITE) and isinstance(table.get(key), list):
        items = table[key]
        for position in reversed([number for number, item in enumerate(items) if item not in value]):
            del items[position]
        present = set(items)
        for item in value:
            if item not in present:
                items.append(toml_item(item))
    else:
        table[key] = toml_item(value)
