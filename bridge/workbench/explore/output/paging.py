"""Declare how a list comes in pages."""

from collections.abc import Mapping
from typing import Any

from bridge.contract.model import Scalar
from bridge.dictionary.codec import find
from bridge.dictionary.entries import Field, Pages, Probe
from bridge.dictionary.kinds import Kind
from bridge.errors import Json
from bridge.workbench.explore.findings import PagingFinding, Place
from bridge.workbench.explore.output.fields import Fields
from bridge.workbench.explore.output.layout import Slot

_MOVING_INPUTS = {
    "key": ("after", "The key of the last row seen."),
    "offset": ("offset", "The position of the first row to give."),
    "page": ("page_number", "The number of the page to give."),
    "token": ("page_token", "What the last page gave for the next one."),
}


def wire_place(slots: Mapping[str, Slot], place: Place | None) -> str | None:
    return next((wire for wire, slot in slots.items() if slot.place == place), None)


def is_declarable(paging: PagingFinding, takes: Mapping[str, Slot], gives: Mapping[str, Slot]) -> bool:
    """Whether `Pages` can reach all its places: none may be inside another list."""
    rows = wire_place(gives, paging.rows)
    if rows is None or any(
        wire_place(takes, place) is None for place in filter(None, (paging.places[0], paging.size_input))
    ):
        return False
    has_source = wire_place(row_slots(gives[rows]) if paging.style == "key" else gives, paging.source) is not None
    has_sign = paging.more.by == "full_page" or wire_place(gives, paging.more.place) is not None
    return has_sign and (has_source or paging.style in ("offset", "page"))


def row_slots(rows: Slot) -> Mapping[str, Slot]:
    """The fields of one row. A row that is passed on whole has one."""
    return rows.rows or {"": Slot(rows.place, rows.member, rows.type, False, True)}


def paging_inputs(paging: PagingFinding, fields: Fields, probe: Probe | None) -> dict[Place, Field]:
    key = fields.shared(paging.source) if paging.style == "key" and paging.source else None
    inputs = {paging.places[0]: Field(*_MOVING_INPUTS[paging.style], key.kind if key else Kind(), probe=probe)}
    if paging.size_input and paging.page_size:
        inputs[paging.size_input] = Field("page_size", "The rows of one page.")
    return inputs


def first_position(slot: Slot) -> Json:
    """What a required key or token is sent for the first page, where no example shows it."""
    return 0 if isinstance(slot.type, Scalar) and slot.type.kind in ("integer", "decimal") else ""


def pages_of(paging: PagingFinding, gives: Mapping[str, Slot], names: Mapping[Place, str]) -> Pages:
    """`names` has the name of each field that the procedure takes, and of each that a row has."""
    argument, sign = names[paging.places[0]], wire_place(gives, paging.more.place)
    parts: dict[str, Any] = {}
    if paging.style == "key" and paging.source:
        parts |= {"after": (argument, names[paging.source]), "repeats_key": paging.repeats_key}
    elif paging.style == "token":
        parts["token"] = (argument, wire_place(gives, paging.source))
    else:
        parts["offset" if paging.style == "offset" else "number"] = (argument, paging.first)
    if paging.size_input and paging.page_size:
        parts |= {"size": paging.page_size, "size_argument": names[paging.size_input]}
    if paging.more.by == "full_page":
        parts["size"] = paging.page_size or 1
    elif paging.more.by == "total":
        parts["total"] = sign
    elif paging.more.by == "token":
        parts["until"] = (sign, paging.more.value)
    elif gives[sign or ""].required or not _lacks_flag(paging):
        parts["more"] = (sign, paging.more.value)
    else:
        parts["until"] = (sign, _last_page_flag(paging))
    return Pages(wire_place(gives, paging.rows) or "", **parts)


def _flags(paging: PagingFinding) -> list[Json]:
    """What the flag held in each page of the evidence."""
    flags = []
    for call in paging.evidence:
        if call.operation == paging.rows.operation and not call.fault and paging.more.place:
            flags.append(find(call.result, "/".join(paging.more.place.path)))
    return flags


def _lacks_flag(paging: PagingFinding) -> bool:
    return None in _flags(paging)


def _last_page_flag(paging: PagingFinding) -> Json:
    return next((flag for flag in _flags(paging) if flag not in (None, paging.more.value)), None)
