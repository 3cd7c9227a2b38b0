"""Convert business values to a procedure's wire fields, and back."""

import dataclasses
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

from bridge.dictionary.entries import Field, Procedure, require_distinct_places
from bridge.dictionary.kinds import Kind
from bridge.errors import InvalidArguments, Json

Record: TypeAlias = dict[str, Any]
"""Business values by field name."""


@dataclass(frozen=True)
class Rows(Kind):
    """A list of records, such as an order's lines. `fields` are keyed by place within one row, and may be rows too."""

    fields: Mapping[str, Field]
    _: KW_ONLY
    fixed: Mapping[str, Json] = field(default_factory=dict)
    """Wire values that every row is sent with, by place."""

    def __post_init__(self) -> None:
        require_distinct_places("Rows", self.fields, self.fixed)

    def to_wire(self, value: Any) -> list[Json]:
        problems: list[str] = []
        rows = _encode_rows(self, value, "rows", problems)
        if problems:
            raise ValueError("; ".join(problems))
        return rows

    def from_wire(self, raw: Json) -> list[Record]:
        return _decode_rows(self, raw, [])

    def describe(self) -> str:
        return "rows of " + ", ".join(each.name for each in self.fields.values())


def encode(procedure: Procedure, values: Mapping[str, Any]) -> dict[str, Json]:
    """The arguments for a procedure. A value of None is left out, or has its default. Raises `InvalidArguments`."""
    _require_known(procedure.operation, procedure.takes, values)
    problems: list[str] = []
    arguments: dict[str, Json] = _encode(procedure.takes, procedure.fixed, values, "", problems)
    if problems:
        raise InvalidArguments(problems)
    for place, value in procedure.defaults.items():
        if find(arguments, place) is None:
            arguments = _with_value(arguments, place, deepcopy(value))
    return arguments


def decode(fields: Mapping[str, Field], wire: Json, warnings: list[str]) -> Record:
    """The business values in a reply, None where absent. Rows that are absent are an empty list.

    A value that does not fit its kind is kept as text, with a warning.
    """
    record: Record = {}
    for place, each in fields.items():
        raw = find(wire, place)
        if isinstance(each.kind, Rows):
            record[each.name] = _decode_rows(each.kind, raw, warnings)
            continue
        try:
            record[each.name] = None if raw is None else each.kind.from_wire(raw)
        except ValueError as error:
            record[each.name] = each.kind.misfit(raw)
            warnings.append(f"{each.name}: the backend sent {raw!r}, which {error}.")
    return record


def find(wire: Json, place: str) -> Json:
    """The value at a path such as `order/total`, or None."""
    for step in filter(None, place.split("/")):
        wire = wire.get(step) if isinstance(wire, dict) else None
    return wire


def as_rows(raw: Json) -> list[Json]:
    """Where the contract does not say that an element repeats, a single row arrives on its own."""
    if isinstance(raw, list):
        return raw
    return [] if raw in (None, "", {}) else [raw]


def _encode(
    fields: Mapping[str, Field], fixed: Mapping[str, Json], values: Mapping[str, Any], prefix: str, problems: list[str]
) -> Json:
    places = {each.name: (place, each.kind) for place, each in fields.items()}
    wire: Json = {}
    for name, value in values.items():
        if value is None:
            continue
        place, kind = places[name]
        try:
            raw = _encode_rows(kind, value, prefix + name, problems) if isinstance(kind, Rows) else kind.to_wire(value)
            wire = _with_value(wire, place, raw)
        except ValueError as error:
            problems.append(f"{prefix}{name} {error}")
    for place, value in fixed.items():
        wire = _with_value(wire, place, deepcopy(value))
    return wire


def _encode_rows(kind: Rows, rows: Any, path: str, problems: list[str]) -> list[Json]:
    if not isinstance(rows, list | tuple):
        raise ValueError("needs a list")
    records = [_as_record(row) for row in rows]
    for record in records:
        _require_known(f"a row of {path}", kind.fields, record)
    return [_encode(kind.fields, kind.fixed, each, f"{path}[{n}].", problems) for n, each in enumerate(records)]


def _decode_rows(kind: Rows, raw: Json, warnings: list[str]) -> list[Record]:
    return [decode(kind.fields, row, warnings) for row in as_rows(raw)]


def _as_record(row: object) -> Mapping[str, Any]:
    if dataclasses.is_dataclass(row):
        return {each.name: getattr(row, each.name) for each in dataclasses.fields(row)}
    if isinstance(row, Mapping) or hasattr(row, "model_dump"):  # a pydantic model, without importing pydantic
        return dict(row)  # type: ignore[call-overload, no-any-return]
    raise ValueError("needs rows that are dictionaries, dataclasses or pydantic models")


def _require_known(taker: str, fields: Mapping[str, Field], values: Mapping[str, Any]) -> None:
    known = {each.name for each in fields.values()}
    if unknown := values.keys() - known:
        raise TypeError(f"{taker} takes {sorted(known)}, not {sorted(unknown)}")


def _with_value(wire: Json, place: str, value: Json) -> Json:
    """`wire` with `value` at `place`. The empty place is the whole, as in a list of plain values."""
    if not place:
        return value
    *parents, last = place.split("/")
    parent = wire
    for step in parents:
        parent = parent.setdefault(step, {})
    parent[last] = value
    return wire
