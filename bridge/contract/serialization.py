"""A contract as JSON and back. Each entry is a string that is decoded on first use, so loading is quick."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Generic, TypeVar

from bridge.contract import model
from bridge.contract.model import Contract
from bridge.errors import Json

T = TypeVar("T")

_MODEL_CLASSES = (
    model.Scalar, model.OneOf, model.ListOf, model.MapOf, model.Anything, model.Undefined, model.RecordType,
    model.ContractField, model.Slot, model.Group, model.Wildcard, model.Message, model.Operation,
)  # fmt: skip
_CLASS_KEY = "@"
_TABLES = ("operations", "types", "elements")


class LazyTable(Mapping[str, T], Generic[T]):
    """Reads what `dump_table` wrote, decoding each entry on first use. It builds only the given dataclasses."""

    def __init__(self, entries: dict[str, str], classes: tuple[type, ...]) -> None:
        self._entries = entries
        self._classes = {each.__name__: each for each in classes}
        self._decoded: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._decoded:
            self._decoded[key] = json.loads(self._entries[key], object_hook=self._decode_dataclass)
        return self._decoded[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _decode_dataclass(self, values: dict[str, Json]) -> object:
        build = self._classes[values.pop(_CLASS_KEY)]
        return build(**{name: tuple(value) if isinstance(value, list) else value for name, value in values.items()})


def dump_table(table: Mapping[str, Any]) -> dict[str, str]:
    encode = json.JSONEncoder(default=_encode_dataclass, separators=(",", ":")).encode
    return {key: encode(value) for key, value in table.items()}


def dump(contract: Contract) -> Json:
    values = {each.name: getattr(contract, each.name) for each in fields(contract)}
    return values | {name: dump_table(values[name]) for name in _TABLES} | {"broken": dict(contract.broken)}


def load(data: Json) -> Contract:
    tables: dict[str, Any] = {name: LazyTable(data[name], _MODEL_CLASSES) for name in _TABLES}
    return Contract(**{**data, **tables, "notes": tuple(data["notes"])})


def _encode_dataclass(value: object) -> Json:
    if not is_dataclass(value):
        raise TypeError(f"{value!r} is not part of a contract")
    changed = {f.name: getattr(value, f.name) for f in fields(value) if getattr(value, f.name) != f.default}
    return {_CLASS_KEY: type(value).__name__, **changed}
