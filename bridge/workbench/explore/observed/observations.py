"""Exchanges as rows of comparable values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from bridge.errors import Json
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.fault_codes import fault_code
from bridge.workbench.recording.call import RecordedCall

Value: TypeAlias = int | str
"""A value without its padding, so that `"0042"` in one place is the `42` of another."""

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_LONGEST_VALUE = 200


def comparable(raw: Json) -> Value | None:
    """None for a blank."""
    if type(raw) is int or raw is None:
        return raw
    text = str(raw).lower() if isinstance(raw, bool) else str(raw).strip()[:_LONGEST_VALUE]
    return int(text) if _INTEGER.fullmatch(text) else text or None


def is_token(value: Value) -> bool:
    """Whether it could be an identifier or a code, unlike a sentence or a decimal."""
    return isinstance(value, int) or (len(value) <= _LONGEST_VALUE and not re.search(r"\s|^-?[0-9]*\.[0-9]+$", value))


@dataclass(slots=True, eq=False)
class Row:
    """An item of a list in a reply, or all of a reply that is outside its lists. Blank fields are left out."""

    table: Place
    observation: "Observation"
    parent: "Row | None" = None
    values: dict[Place, Value] = field(default_factory=dict)

    @property
    def signature(self) -> tuple[tuple[Place, Value], ...]:
        return tuple(self.values.items())


@dataclass(slots=True, eq=False)
class Observation:
    call: RecordedCall
    given: dict[Place, Value] = field(default_factory=dict)
    """The arguments that are not blank. Of a list, the first item counts."""
    tables: dict[Place, list[Row]] = field(default_factory=dict)
    """The top of the reply, then each list that has rows."""
    failure: str | None = None
    """The code of a fault, or of a failure that a normal reply reports."""
    is_empty: bool = False
    """Whether it was answered without a failure and without data."""

    @property
    def operation(self) -> str:
        return self.call.operation

    @property
    def top(self) -> Row:
        return next(iter(self.tables.values()))[0]

    @property
    def has_data(self) -> bool:
        return not self.failure and not self.is_empty

    @property
    def filled_inputs(self) -> dict[Place, Value]:
        """The arguments that are neither blank nor 0, which old systems take for "any"."""
        return {place: value for place, value in self.given.items() if value}

    def values_in(self, table: Place) -> list[dict[Place, Value]]:
        return [row.values for row in self.tables.get(table, ())]

    def rows(self) -> Iterator[Row]:
        for rows in self.tables.values():
            yield from rows


@dataclass(slots=True)
class Column:
    """What is known of a place from its raw values."""

    place: Place
    spellings: dict[Value | None, Json] = field(default_factory=dict)
    """How each value was first spelt."""
    children: dict[str, "Column"] = field(default_factory=dict)


class Flattener:
    """Turns calls into observations, and remembers how their values were spelt."""

    def __init__(self, max_spellings: int) -> None:
        self.columns: dict[Place, Column] = {}
        self._max_spellings = max_spellings

    def observe(self, call: RecordedCall) -> Observation:
        observation = Observation(call)
        request = Observation(call)
        self._add_row(call.arguments, self._column(Place(call.operation, "in")), request, None)
        for row in reversed(list(request.rows())):
            observation.given |= row.values
        self._add_row(call.result, self._column(Place(call.operation, "out")), observation, None)
        if call.fault:
            observation.failure = fault_code(call.fault, observation.given.values())
        return observation

    def spelling(self, place: Place, value: Value | None) -> Json:
        """The value as it is written in that place."""
        return self._column(place).spellings.get(value, value)

    def _column(self, place: Place) -> Column:
        return self.columns.get(place) or self.columns.setdefault(place, Column(place))

    def _add_row(self, content: Json, column: Column, observation: Observation, parent: Row | None) -> None:
        row = Row(column.place, observation, parent)
        observation.tables.setdefault(column.place, []).append(row)
        self._fill(row, content, column)

    def _fill(self, row: Row, content: Json, column: Column) -> None:
        if isinstance(content, dict):
            for key, item in content.items():
                child = column.children.get(key)
                if not child:
                    child = column.children[key] = self._column(column.place._replace(path=(*column.place.path, key)))
                self._fill(row, item, child)
        elif isinstance(content, list):
            # A reply that is a list has no key for it, and its rows must not be taken for the top.
            items = column if column.place.path else self._column(column.place._replace(path=("",)))
            for item in content:
                self._add_row(item, items, row.observation, row)
        elif content is not None:
            value = comparable(content)
            if value is not None:
                row.values[column.place] = value
            if len(column.spellings) < self._max_spellings:
                column.spellings.setdefault(value, content)
