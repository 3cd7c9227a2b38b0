"""Encode a function's result as JSON that keeps its meaning. Where JSON cannot, a warning says so."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import enum
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

NON_FINITE = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}
"""The text for each float that JSON lacks, by its `repr`."""

_LARGEST_EXACT = 2**53
_MAX_DEPTH = 60
_MAX_VALUES = 2_000_000
_MAX_PLAIN_EXPONENT = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


class TooLarge(Exception):
    """The result holds more values than are allowed."""


class Encoder:
    """Encodes one result, taking at most `max_items` from each iterator."""

    def __init__(self, max_items: int) -> None:
        self.warnings: list[str] = []
        self.met_unrepresentable = False
        self._max_items = max_items
        self._values_left = _MAX_VALUES
        self._ancestor_ids: list[int] = []

    def encode(self, value: Any) -> Any:
        """The value as JSON. This runs the repository's iterators and `__str__` methods, so it may raise anything."""
        self._values_left -= 1
        if self._values_left < 0:
            raise TooLarge
        if isinstance(value, enum.Enum):
            return self.encode(value.value) if isinstance(value.value, (str, int)) else value.name
        if value is None or isinstance(value, bool):
            return value
        scalar = self._scalar(value)
        if scalar is not None:
            return scalar
        if id(value) in self._ancestor_ids or len(self._ancestor_ids) >= _MAX_DEPTH:
            return self._unrepresentable(value, "that holds itself or is nested too deeply ")
        self._ancestor_ids.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._ancestor_ids.pop()

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _scalar(self, value: Any) -> Any:
        """The JSON for a scalar, or None if the value is not one."""
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if isinstance(value, int):
            # `str` refuses an integer of more than 4,300 digits.
            return int(value) if abs(value) <= _LARGEST_EXACT else format(Decimal(value), "f")
        if isinstance(value, float):
            return self._float(float(value))
        if isinstance(value, Decimal):
            return format(value, "f") if abs(value.adjusted()) < _MAX_PLAIN_EXPONENT else str(value)
        if isinstance(value, (datetime.date, datetime.time)):
            return value.isoformat()
        if isinstance(value, datetime.timedelta):
            return duration(value)
        if isinstance(value, (bytes, bytearray, memoryview)):
            self._warn("Bytes are given as base64.")
            return base64.b64encode(bytes(value)).decode()
        if isinstance(value, (Fraction, uuid.UUID)):
            return str(value)
        return self._text(os.fsdecode(value)) if isinstance(value, os.PathLike) else None

    def _text(self, text: str) -> str:
        cleaned, count = _SURROGATE.subn("\ufffd", text)
        if count:
            self._warn("Text held lone surrogates, which UTF-8 cannot carry; each is given as U+FFFD.")
        return cleaned

    def _float(self, number: float) -> float | str:
        if math.isfinite(number):
            return number
        self._warn("A float that is not finite is given as the text NaN, INF or -INF.")
        return NON_FINITE[repr(number)]

    def _compound(self, value: Any) -> Any:
        if isinstance(value, type):
            return self._unrepresentable(value)
        if isinstance(value, complex):
            return self._members({"real": value.real, "imag": value.imag})
        if dataclasses.is_dataclass(value):
            return self._members({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self._members(value._asdict())
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, (list, tuple)):
            return [self.encode(item) for item in value]
        if isinstance(value, (set, frozenset)):
            return sorted((self.encode(item) for item in value), key=_sort_key)
        if hasattr(type(value), "tolist") and type(value).__module__ in ("numpy", "array"):
            return self.encode(value.tolist())
        if hasattr(value, "__next__") or isinstance(value, (Sequence, Set)):
            return self._first_items(value)
        return self._object(value)

    def _members(self, members: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(member) for name, member in members.items()}

    def _mapping(self, mapping: Mapping[Any, Any]) -> Any:
        pairs = [[self.encode(key), self.encode(item)] for key, item in mapping.items()]
        members = {key if isinstance(key, str) else json.dumps(key): item for key, item in pairs}
        if len(members) < len(pairs) or any(isinstance(key, (list, dict)) for key, _ in pairs):
            self._warn("A mapping whose keys cannot be text is given as a list of [key, value].")
            return pairs
        if not all(isinstance(key, str) for key, _ in pairs):
            self._warn("Keys that are numbers, booleans or null are given as text.")
        return members

    def _first_items(self, iterable: Iterable[Any]) -> list[Any]:
        # Each is encoded as it comes: some generators yield one list again and again, changing it in between.
        items = [self.encode(item) for item in islice(iterable, self._max_items + 1)]
        if len(items) > self._max_items:
            self._warn(f"An iterator was cut off after {self._max_items} items; it has more.")
        return items[: self._max_items]

    def _object(self, value: Any) -> Any:
        kind: Any = type(value)
        if callable(value) and kind.__module__ in ("builtins", "functools", "operator"):
            return self._unrepresentable(value)
        if kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__:
            text = str(value)
            if " at 0x" not in text:
                self._warn(f"An object of the class {kind.__name__} is given as its text.")
                return {"_type": kind.__name__, "value": self._text(text)}
        if isinstance(value, Iterable):
            return self._first_items(value)
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
        public = {name: getattr(value, name) for name in names if not name.startswith("_") and hasattr(value, name)}
        if not public or callable(value):
            return self._unrepresentable(value)
        self._warn(f"An object of the class {kind.__name__} is given as its public attributes.")
        return {"_type": kind.__name__, **self._members(public)}

    def _unrepresentable(self, value: Any, which: str = "") -> dict[str, str]:
        name = type(value).__name__
        self._warn(f"An object of the class {name} {which}has no form in JSON.")
        self.met_unrepresentable = True
        return {"_type": name}


def duration(span: datetime.timedelta) -> str:
    """A time span in ISO 8601, such as P1DT2H."""
    sign = "-" if span.days < 0 else ""
    span = abs(span)
    hours, minutes = divmod(span.seconds // 60, 60)
    seconds = f"{span.seconds % 60}.{span.microseconds:06}".rstrip("0").rstrip(".")
    clock = "".join(f"{count}{unit}" for count, unit in ((hours, "H"), (minutes, "M"), (seconds, "S")) if float(count))
    days = f"{span.days}D" if span.days else ""
    time = f"T{clock}" if clock else ""
    return f"{sign}P{days}{time}" if span else "PT0S"


def _sort_key(item: Any) -> tuple[int, Any]:
    if isinstance(item, (int, float)):
        return 0, item
    return (1, item) if isinstance(item, str) else (2, json.dumps(item))
