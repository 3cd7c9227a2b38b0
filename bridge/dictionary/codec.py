"""Convert business values to a procedure's wire fields, and back."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from bridge.dictionary.entries import Field, Procedure
from bridge.errors import InvalidArguments, Json

Record: TypeAlias = dict[str, Any]
"""Business values by field name."""


def encode(procedure: Procedure, values: Mapping[str, Any]) -> dict[str, Json]:
    """The arguments for a procedure. A value of None is left out. Raises `InvalidArguments`."""
    places = {field.name: (place, field) for place, field in procedure.takes.items()}
    if unknown := values.keys() - places.keys():
        raise TypeError(f"{procedure.operation} takes {sorted(places)}, not {sorted(unknown)}")
    arguments: dict[str, Json] = {}
    problems = []
    for name, value in values.items():
        if value is None:
            continue
        place, field = places[name]
        *parents, last = place.split("/")
        parent = arguments
        for step in parents:
            parent = parent.setdefault(step, {})
        try:
            parent[last] = field.kind.to_wire(value)
        except ValueError as error:
            problems.append(f"{name} {error}")
    if problems:
        raise InvalidArguments(problems)
    return arguments


def decode(fields: Mapping[str, Field], wire: Json, warnings: list[str]) -> Record:
    """The business values in a reply, None where absent.

    One that does not fit its kind is kept as text, with a warning.
    """
    record: Record = {}
    for place, field in fields.items():
        raw = find(wire, place)
        try:
            record[field.name] = None if raw is None else field.kind.from_wire(raw)
        except ValueError as error:
            record[field.name] = field.kind.misfit(raw)
            warnings.append(f"{field.name}: the backend sent {raw!r}, which {error}.")
    return record


def find(wire: Json, place: str) -> Json:
    """The value at a path such as `order/total`, or None."""
    for step in filter(None, place.split("/")):
        wire = wire.get(step) if isinstance(wire, dict) else None
    return wire
