"""Compare a reply with what a probe expects of it, and with the kinds of the dictionary's fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from bridge.contract.wording import brief, counted, join, quoted
from bridge.dictionary.codec import Rows, as_rows, find
from bridge.dictionary.date_forms import DATE_FORMS
from bridge.dictionary.entries import Field, Procedure
from bridge.dictionary.kinds import PackedDate
from bridge.dictionary.markdown import fields_within
from bridge.errors import Json
from bridge.testing.recording import agrees, first_rows

TODAY = "<today>"


@dataclass(frozen=True, slots=True)
class Misfit:
    """A value that the kind of its field cannot read."""

    field: Field
    problem: str


def differences(expected: Json, found: Json, values: dict[str, Json], path: str = "") -> Iterator[str]:
    """Where `found` departs from the part that is `expected`. New placeholders take their values into `values`."""
    where = f"{path}: " if path else ""
    if isinstance(expected, dict) and (not expected or found is None or isinstance(found, dict)):
        for key, part in expected.items():
            yield from differences(part, (found or {}).get(key), values, join(path, key))
    elif isinstance(expected, list):
        wanted, rows = first_rows(expected), as_rows(found)
        is_open = len(wanted) < len(expected)
        if len(rows) < len(wanted) or (len(rows) > len(wanted) and not is_open):
            yield f"{where}expected {'at least ' if is_open else ''}{counted(len(wanted), 'row')}, found {len(rows):,}"
        for index, (part, row) in enumerate(zip(wanted, rows, strict=False)):
            yield from differences(part, row, values, f"{path}[{index}]")
    elif isinstance(expected, dict) or not agrees(expected, found, values):
        known = values.get(expected, expected) if isinstance(expected, str) else expected
        yield f"{where}expected {brief(known)}, found {'nothing' if found is None else brief(found)}"


def reply_fields(procedure: Procedure) -> Mapping[str, Field]:
    """Its fields by their place in the whole reply."""
    if not procedure.pages:
        return procedure.gives
    return {procedure.pages.rows: Field("rows", "", Rows(procedure.gives))}


def misfits(fields: Mapping[str, Field], wire: Json, path: str = "") -> Iterator[Misfit]:
    for place, field in fields.items():
        raw, here = find(wire, place), join(path, place.replace("/", ".")) if place else path
        if isinstance(field.kind, Rows):
            for index, row in enumerate(as_rows(raw)):
                yield from misfits(field.kind.fields, row, f"{here}[{index}]")
        elif raw is not None:
            try:
                field.kind.from_wire(raw)
            except ValueError as error:
                yield Misfit(field, f"{here}: found {quoted(raw)}, which {error}")


def with_today(value: Json, sides: Sequence[Mapping[str, Field]], today: date) -> Json:
    """`value` with `<today>` spelt as the field at its place spells a date, or else as the number YYYYMMDD."""
    kinds = {place: field.kind for side in sides for place, field in fields_within(side)}

    def filled(part: Json, place: str) -> Json:
        if isinstance(part, dict):
            return {key: filled(item, f"{place}/{key}".lstrip("/")) for key, item in part.items()}
        if isinstance(part, list):
            return [filled(item, place) for item in part]
        if part != TODAY:
            return part
        kind = kinds.get(place)
        if isinstance(kind, PackedDate) and not DATE_FORMS[kind.form].has_time:
            return kind.to_wire(today)
        return int(f"{today:%Y%m%d}")

    return filled(value, "")
