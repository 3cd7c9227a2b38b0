"""Build a data dictionary from discoveries. Outside its probes, it holds no business data."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.contract.wording import listed, shortened
from bridge.dictionary.codec import find
from bridge.dictionary.entries import Dictionary, Field, Landmine, Pages, Procedure
from bridge.dictionary.kinds import PackedDate
from bridge.errors import Json
from bridge.toolset.declaration import RESERVED
from bridge.workbench.explore.findings import (
    Discoveries,
    FaultFinding,
    LinkFinding,
    PagingFinding,
    Place,
    SequenceFinding,
    SideEffectFinding,
)
from bridge.workbench.explore.guesses import Guesses
from bridge.workbench.explore.output.faults import Faults
from bridge.workbench.explore.output.fields import Fields, guess_sentence
from bridge.workbench.explore.output.layout import Layout, Layouts, Slot, all_slots, further_places
from bridge.workbench.explore.output.paging import (
    first_position,
    is_declarable,
    pages_of,
    paging_inputs,
    row_slots,
    wire_place,
)
from bridge.workbench.explore.output.probes import Probes
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import sentence

_INTRODUCTION = (
    "Recovered from how the service behaves. Names such as `id_1` and `amount_2` say only what kind of value was "
    "found, and one name stands for one value wherever it occurs."
)
_TAKEN_NAMES = (
    "about",
    "dataclass",
    "datetime",
    "dictionary",
    "listing",
    "probes",
    "pydantic",
    "semantics",
    "toolset",
    "i",
    "o",
)
_BUILT_INS = ("bool", "float", "int", "len", "list", "object", "vars")


@dataclass(frozen=True, slots=True)
class DescribedOperation:
    name: str
    """For its tool and, in capitals, for its constant."""
    procedure: Procedure
    takes: Mapping[str, Slot]
    """Under the places of `procedure.takes`."""
    gives: Mapping[str, Slot]
    required: Collection[str]
    """The places of `takes` for which a call must give a value."""
    in_example: Collection[str]
    """Those for which the example call gives one."""


@dataclass(frozen=True, slots=True)
class Semantics:
    dictionary: Dictionary
    operations: Mapping[str, DescribedOperation]
    fields: Fields


def describe(
    contract: Contract, access: Mapping[str, Access], discoveries: Discoveries, guesses: Guesses | None
) -> Semantics:
    """Covers the operations that are opened, or that a recording shows. One that is no opened read is a write."""
    return _Builder(contract, access, discoveries, guesses or Guesses()).build()


class _Builder:
    def __init__(
        self, contract: Contract, access: Mapping[str, Access], discoveries: Discoveries, guesses: Guesses
    ) -> None:
        self._contract, self._access, self._discoveries, self._guesses = contract, access, discoveries, guesses
        shown = {*discoveries.examples, *(place.operation for each in discoveries.findings for place in each.places)}
        shown |= {place.operation for each in discoveries.findings for place in further_places(each)}
        self._operations = [name for name in contract.operations if name in access or name in shown]
        self._reads = {name for name in access if access[name] == "read"}
        self._sequences = [each for each in discoveries.findings if isinstance(each, SequenceFinding)]
        layouts = Layouts(contract, discoveries)
        self._takes = {name: layouts.of(Place(name, "in")) for name in self._operations}
        self._gives = {name: layouts.of(Place(name, "out")) for name in self._operations}
        self._paging = {
            name: each
            for each in discoveries.findings
            if isinstance(each, PagingFinding)
            and (name := each.rows.operation) in self._reads & self._takes.keys()
            and is_declarable(each, self._takes[name].slots, self._gives[name].slots)
        }
        self._probes = Probes(discoveries, access, self._reads)
        self._fields = Fields(discoveries, guesses, self._probes, self._named_slots())
        self._faults = Faults(discoveries, self._reads, self._fields, self._probes)

    def build(self) -> Semantics:
        names = UniqueNames(*RESERVED, *_TAKEN_NAMES, *_BUILT_INS)
        described = {name: self._operation(name, names) for name in self._operations}
        dictionary = Dictionary(
            f"Data dictionary of {shortened(self._contract.name, 100) or 'the service'}",
            _INTRODUCTION,
            procedures=[each.procedure for each in described.values()],
            faults=self._faults.in_force() or (),
            landmines=list(self._landmines()) or (),
        )
        return Semantics(dictionary, described, self._fields)

    def _named_slots(self) -> Iterator[Slot]:
        """The slots that have a shared field, which those of paging have not."""
        for name in self._operations:
            paging = self._paging.get(name)
            own = (paging.places[0], paging.size_input if paging.page_size else None) if paging else ()
            yield from (slot for slot in all_slots(self._takes[name].slots) if slot.place not in own)
            yield from all_slots(self._given_slots(name))

    def _rows_place(self, name: str) -> str | None:
        """Where the rows are, if the procedure is a list: one in pages, or a read that gives nothing else."""
        slots = self._gives[name].slots
        if name in self._paging:
            return wire_place(slots, self._paging[name].rows)
        is_list = name in self._reads and len(slots) == 1 and all(slot.rows for slot in slots.values())
        return next(iter(slots)) if is_list else None

    def _given_slots(self, name: str) -> Mapping[str, Slot]:
        rows, slots = self._rows_place(name), self._gives[name].slots
        return slots if rows is None else row_slots(slots[rows])

    def _operation(self, name: str, names: UniqueNames) -> DescribedOperation:
        paging, rows, guess = self._paging.get(name), self._rows_place(name), self._guesses.names.get(Place(name))
        commits = {each.commit for each in self._sequences}  # a `Draft` looks for the id first
        takes = dict(sorted(self._takes[name].slots.items(), key=lambda each: each[1].place not in commits))
        gives = self._given_slots(name)
        own_fields = paging_inputs(paging, self._fields, self._probes.of([paging])) if paging else {}
        taken, given = self._fields.of_record(takes, own_fields), self._fields.of_record(gives)
        pages = None if rows is None else Pages(rows)
        if paging:
            field_names = {takes[wire].place: taken[wire].name for wire in takes}
            field_names |= {gives[wire].place: given[wire].name for wire in gives}
            pages = pages_of(paging, self._gives[name].slots, field_names)
        required = self._required(name, takes)
        defaults = self._defaults(name, self._takes[name], taken, required)
        procedure = Procedure(
            name,
            " ".join(self._meaning(name)),
            writes=name not in self._reads,
            takes=taken,
            gives=given,
            pages=pages,
            faults=self._faults.of(name) or (),
            probe=self._probes.of_operation(name),
            defaults=defaults,
        )
        tool = names.new(guess.name if guess else name, "op")
        example = self._discoveries.examples.get(name)
        in_example = [wire for wire in takes if example and find(example.arguments, wire) is not None]
        return DescribedOperation(tool, procedure, takes, gives, required - defaults.keys(), in_example)

    def _required(self, name: str, takes: Mapping[str, Slot]) -> set[str]:
        """Many contracts mark every input optional, so a fault for a missing one counts too."""
        missed = {
            condition.places[0]
            for each in self._discoveries.findings
            if isinstance(each, FaultFinding) and each.places[0].operation == name
            for condition in each.conditions
            if condition.cause == "missing" and len(condition.places) == 1
        }
        return {wire for wire, slot in takes.items() if slot.required or slot.place in missed}

    def _defaults(
        self, name: str, layout: Layout, fields: Mapping[str, Field], required: Collection[str]
    ) -> dict[str, Json]:
        """The blanks that the example call sent. A write that changes a record has none: it could erase a value."""
        example, paging = self._discoveries.examples.get(name), self._paging.get(name)
        defaults: dict[str, Json] = {}
        if example and (name in self._reads or any(each.open.operation == name for each in self._sequences)):
            for wire, slot in layout.slots.items():
                value, (parent, _, key) = find(example.arguments, wire), wire.rpartition("/")
                is_sent = isinstance(record := find(example.arguments, parent), dict) and key in record
                is_size = paging is not None and slot.place == paging.size_input and not paging.page_size
                if is_sent and (is_size or _is_blank(value, fields[wire])):
                    defaults[wire] = value
        if paging and paging.style in ("key", "token"):
            wire = wire_place(layout.slots, paging.places[0]) or ""
            if wire in required:
                defaults.setdefault(wire, first_position(layout.slots[wire]))
        return defaults | {parent: {} for parent in layout.required_parents}

    def _meaning(self, name: str) -> Iterator[str]:
        documentation, guess = self._contract.operations[name].documentation, self._guesses.names.get(Place(name))
        if documentation:
            yield sentence(shortened(documentation, 300))
        roles = [role for each in self._sequences for role in _roles(each, name)]
        if name in self._reads:
            yield self._what_it_reads(name)
        elif roles:
            yield from roles
        else:
            yield "A write." if name in self._access else "It was not opened, so it is declared as a write."
        if guess:
            yield guess_sentence(guess)
        if name not in self._discoveries.examples:
            yield "No call of it was seen to work."
        if paging := self._paging.get(name):
            used = (paging.rows, paging.source, paging.more.place)
            if beside := [wire for wire, slot in self._gives[name].slots.items() if slot.place not in used]:
                yield f"Only the rows are passed on, and not {listed(beside, 5)}."
        elif any(
            isinstance(each, PagingFinding) and each.rows.operation == name for each in self._discoveries.findings
        ):
            yield "One call gives only one page of its list."
        if self._gives[name].is_partial:
            yield "A field that is neither in the contract nor was seen is not passed on."

    def _what_it_reads(self, name: str) -> str:
        links = (each for each in self._discoveries.findings if isinstance(each, LinkFinding))
        own_keys = {place for link in links for place in link.keys}
        keys = (self._fields.shared(slot.place) for slot in self._given_slots(name).values() if slot.place in own_keys)
        key = next(filter(None, keys), None)
        if self._rows_place(name) is not None:
            return f"Lists the records whose key is {key.name}." if key else "Gives a list."
        return f"Reads a record whose key is {key.name}." if key else "A read."

    def _landmines(self) -> Iterator[Landmine]:
        for finding in self._discoveries.findings:
            if isinstance(finding, SequenceFinding):
                steps = [place.operation for place in (finding.open, *finding.lines, finding.commit)]
                undo = (
                    f"{finding.discard.operation} deletes it." if finding.discard else "Nothing was found to delete it."
                )
                yield Landmine(
                    f"{', '.join(steps[:-1])} and {steps[-1]} are one write",
                    f"No transaction spans them. If a later call fails, the draft of {steps[0]} stays. {undo}",
                    "Declare them as one `Draft`, and test it with `legacy-bridge prove`.",
                    probe=self._probes.of([finding]),
                )
            elif isinstance(finding, SideEffectFinding):
                write, *changed = finding.places
                field = next(filter(None, map(self._fields.shared, changed)), None)
                yield Landmine(
                    f"{write.operation} also changes {field.name if field else 'what it was not given'}",
                    f"It changes {listed([str(place) for place in changed], 5)}, which it was not given.",
                    "Read that back after the write, and tell the agent.",
                    probe=self._probes.of([finding]),
                )
        if statuses := [str(each.place) for each in self._discoveries.statuses]:
            yield Landmine(
                "A failure comes as a normal reply",
                f"Whether a call worked is in {listed(statuses, 10)}. With no rule, a failed write counts as applied.",
                "Set `success_when` for these operations in the settings.",
            )


def _roles(sequence: SequenceFinding, name: str) -> Iterator[str]:
    opener = sequence.open.operation
    roles = {
        "Opens a draft, and gives its id.": [sequence.open],
        f"Adds a line to a draft of {opener}.": sequence.lines,
        f"Commits a draft of {opener}.": [sequence.commit],
        f"Deletes a draft of {opener}.": [sequence.discard],
        f"Cancels a record of {opener} once it is committed.": [sequence.cancel],
    }
    yield from (role for role, places in roles.items() if any(each and each.operation == name for each in places))


def _is_blank(value: Json, field: Field) -> bool:
    if isinstance(field.kind, PackedDate) and value in field.kind.none:
        return True
    return value is None or (type(value) in (str, int, float) and not str(value).strip(" 0."))
