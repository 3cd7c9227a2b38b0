"""Lay out a request or a reply as the places of a `Procedure`, down to each value about which something was found."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bridge.contract import keys
from bridge.contract.model import UNTYPED, Anything, Contract, ContractField, ListOf, RecordType, Scalar, Type
from bridge.json_values import walk
from bridge.workbench.explore.findings import Discoveries, PagingFinding, Place, SequenceFinding

_MAX_DEPTH = 12
_MAX_PLAIN_DEPTH = 4
_MAX_PLAIN_SLOTS = {"in": 20, "out": 80}
"""In a message with more, a record in which nothing was found is passed on whole, unless it is only a wrapper."""


@dataclass(frozen=True, slots=True)
class Slot:
    """One entry of `takes` or `gives`: a value that is passed on whole, or a list of rows."""

    place: Place
    member: ContractField
    type: Type
    is_list: bool
    required: bool
    """Whether the contract wants it in every message, or in every row."""
    rows: "Mapping[str, Slot] | None" = None


@dataclass(frozen=True, slots=True)
class Layout:
    slots: Mapping[str, Slot]
    """By place on the wire."""
    required_parents: tuple[str, ...]
    """The records that must be there even if none of their fields is."""
    is_partial: bool
    """Whether the message may hold fields beside these."""


def all_slots(slots: Mapping[str, Slot]) -> Iterator[Slot]:
    for slot in slots.values():
        yield slot
        yield from all_slots(slot.rows or {})


class Layouts:
    def __init__(self, contract: Contract, discoveries: Discoveries) -> None:
        self._contract = contract
        found = [place for finding in discoveries.findings for place in finding.places]
        for finding in discoveries.findings:
            found += further_places(finding)
        self._found = {above for place in found for above in _down_to(place)}
        self._seen_keys: dict[Place, dict[str, None]] = defaultdict(dict)
        for place in (*(place for column in discoveries.columns for place in column), *found):
            for above, key in zip(_down_to(place), place.path, strict=False):
                self._seen_keys[above][key] = None
        self._seen_lists = set(_lists_in(discoveries))
        # Of the message that is being laid out:
        self._room, self._parents, self._is_partial = 0, list[str](), False

    def of(self, message: Place) -> Layout:
        """`message` is an operation and a side."""
        operation = self._contract.operations[message.operation]
        declared = operation.input if message.side == "in" else operation.output
        if not declared:
            return Layout({}, (), False)
        for room in (_MAX_PLAIN_SLOTS[message.side], -1):
            self._room, self._parents, self._is_partial = room, [], False
            slots = self._slots(message, ContractField("", declared.type), "", True, ())
            if self._room >= 0:
                break
        if message.side == "in" and declared.headers:
            place, member = message._replace(path=(keys.HEADERS,)), ContractField(keys.HEADERS, declared.headers, min=0)
            slots = {key: slot for key, slot in slots.items() if key.partition("/")[0] != keys.HEADERS}
            slots[keys.HEADERS] = Slot(place, member, self._contract.types[member.type], False, False)
        return Layout(slots, tuple(self._parents), self._is_partial)

    def _slots(
        self, place: Place, member: ContractField, wire: str, required: bool, within: tuple[str, ...]
    ) -> dict[str, Slot]:
        """The entries for one field. `within` has the types around it."""
        type_ = self._contract.types[member.type]
        is_list = member.repeats or (isinstance(type_, Anything) and place in self._seen_lists)
        if isinstance(type_, ListOf) and not is_list:
            member, type_, is_list = replace(member, type=type_.item), self._contract.types[type_.item], True
        whole = Slot(place, member, type_, is_list, required)
        members = self._members(place, member.type, within)
        if members is None:
            self._room -= 1
            is_converted = is_list and place in self._found and isinstance(type_, Scalar)
            return {wire: replace(whole, rows={"": Slot(place, member, type_, False, True)}) if is_converted else whole}
        parents, slots = len(self._parents), dict[str, Slot]()
        for key, inner in members.items():
            inner_place = place._replace(path=(*place.path, key))
            inner_wire = key if is_list or not wire else f"{wire}/{key}"
            is_required = (required or is_list) and inner.min > 0
            slots |= self._slots(inner_place, inner, inner_wire, is_required, (*within, member.type))
        if is_list:
            del self._parents[parents:]
            return {wire: replace(whole, rows=slots)}
        if wire and required and not any(slot.required for slot in slots.values()):
            self._parents.append(wire)
        return slots

    def _members(self, place: Place, type_key: str, within: tuple[str, ...]) -> dict[str, ContractField] | None:
        """The fields of a record by the key that calls use, or None for a value that is passed on whole."""
        types, seen = self._contract.types, self._seen_keys.get(place, {})
        type_ = types[type_key]
        if not isinstance(type_, RecordType | Anything) or len(within) > _MAX_DEPTH:
            return None
        record = type_ if isinstance(type_, RecordType) else RecordType()
        is_open = isinstance(type_, Anything) or bool(record.wildcard or record.subtypes or record.abstract)
        spelling = keys.published(record.by_key) if place.side == "in" else {}
        members = {key if key in seen else spelling.get(key, key): each for key, each in record.by_key.items()}
        if is_open:
            inherited = {key: each for name in record.subtypes for key, each in self._fields_of(name).items()}
            for key in seen:
                members.setdefault(key, replace(inherited.get(key) or ContractField(key, UNTYPED), min=0))
        if place.side == "in" and not within:
            return {key: each for key, each in members.items() if "/" not in key}
        is_wrapped = all(isinstance(each, RecordType) and len(each.fields) == 1 for each in map(types.get, within))
        has_room = len(within) < _MAX_PLAIN_DEPTH and type_key not in within and (self._room >= 0 or is_wrapped)
        is_wanted = (place in self._found and bool(seen)) or (has_room and not is_open)
        if not is_wanted or (within and not members) or any("/" in key for key in members):
            return None
        self._is_partial |= is_open
        return members

    def _fields_of(self, type_key: str) -> Mapping[str, ContractField]:
        return self._contract.record(type_key).by_key


def _down_to(place: Place) -> list[Place]:
    """The message, and each place on the way to this one."""
    return [place._replace(path=place.path[:length]) for length in range(len(place.path) + 1)]


def further_places(finding: object) -> list[Place]:
    """What a finding names beside its `places`."""
    places: list[Place | None] = []
    if isinstance(finding, PagingFinding):
        places = [finding.rows, finding.source, finding.more.place, finding.size_input]
    elif isinstance(finding, SequenceFinding):
        places = [finding.open, *finding.lines, finding.commit, finding.discard, finding.cancel]
        places += [finding.reference, finding.find_by_reference]
        places += [finding.status.id_input, finding.status.place] if finding.status else []
    return [place for place in places if place]


def _lists_in(discoveries: Discoveries) -> Iterator[Place]:
    """Where a list was seen, which is all that tells one in a part that has no type."""
    yield from (finding.rows for finding in discoveries.findings if isinstance(finding, PagingFinding))
    evidence = (call for finding in discoveries.findings for call in finding.evidence)
    for call in {id(call): call for call in (*discoveries.examples.values(), *evidence)}.values():
        for message, value in (
            (Place(call.operation, "in"), call.arguments),
            (Place(call.operation, "out"), call.result),
        ):
            for path, part in walk(value):
                if isinstance(part, list):
                    yield message._replace(path=tuple(step for step in path if isinstance(step, str)))
