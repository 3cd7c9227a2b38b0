"""Propose a `Draft` and its tool for a sequence of writes. Each part is there only as far as the finding shows it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bridge.contract.permissions import Access
from bridge.contract.wording import listed, shortened
from bridge.dictionary.codec import Rows
from bridge.dictionary.entries import Field
from bridge.dictionary.kinds import Codes, Kind
from bridge.errors import Json
from bridge.workbench.explore.findings import Discoveries, FaultFinding, LinkFinding, Place, SequenceFinding
from bridge.workbench.explore.output.faults import is_specific
from bridge.workbench.explore.output.fields import REFERENCE
from bridge.workbench.explore.output.layout import Slot
from bridge.workbench.explore.output.semantics import DescribedOperation, Semantics
from bridge.workbench.explore.output.source import SourceWriter
from bridge.workbench.generation.python_source import (
    Brackets,
    Node,
    RawSource,
    call,
    docstring,
    literal,
    quoted,
    source,
)
from bridge.workbench.onboard.explored.parameters import Types, parameter_names

_BODY, _INNER = " " * 4, " " * 8
_PROPOSED = "# PROPOSED from what exploring saw. Before an agent uses it, test it with `legacy-bridge prove`."


@dataclass(frozen=True, slots=True)
class ProposedPlan:
    name: str
    """Of its tool."""
    writes: Sequence[str]
    source: str
    obstacle: str | None
    """A clause that says why its tool is not live."""
    lacks: Sequence[str]
    """The optional parts of a `Draft` for which nothing was found."""


@dataclass(frozen=True, slots=True)
class _Lookup:
    """A read that needs only one argument, and where its records have some field."""

    operation: DescribedOperation
    argument: str
    rows: str | None
    """The field that holds the records, if they are nested in the reply."""
    fields: Mapping[Place, Field]


class PlanWriter:
    def __init__(
        self,
        semantics: Semantics,
        discoveries: Discoveries,
        access: Mapping[str, Access],
        writer: SourceWriter,
        types: Types,
    ) -> None:
        self._semantics, self._discoveries, self._access = semantics, discoveries, access
        self._writer, self._types = writer, types

    def propose(self, sequence: SequenceFinding, name: str, unjudged: Collection[str]) -> ProposedPlan | None:
        """None if the id is out of a `Draft`'s reach, as in a list.

        The `unjudged` operations may report failure in a normal reply, and the settings have no rule for that.
        """
        opening = self._semantics.operations[sequence.open.operation]
        id_field = _by_place(opening.gives, opening.procedure.gives).get(sequence.open)
        if not id_field or any(self._input(each) != id_field.name for each in (sequence.commit, *sequence.lines)):
            return None
        parts = {"open": self._constant(sequence.open), "commit": self._constant(sequence.commit)}
        places = [sequence.open, *sequence.lines, sequence.commit]
        if sequence.discard and self._only_input(sequence.discard) == id_field.name:
            parts["discard"] = self._constant(sequence.discard)
            parts |= {"discard_is_guarded": "True"} if sequence.discard_is_guarded else {}
            places.append(sequence.discard)
        functions = {
            "find": self._find(sequence, name, unjudged),
            "state": self._state(sequence, name, unjudged),
            "report": self._report(sequence, name, id_field),
        }
        parts |= {part: f"{name}_{part}" for part, function in functions.items() if function}
        writes = [place.operation for place in places]
        obstacle = None
        if closed := [each for each in writes if self._access.get(each) != "write"]:
            obstacle = f"{listed(closed, 5)} must be opened with --write"
        elif silent := [each for each in writes if each in unjudged]:
            obstacle = (
                f"{listed(silent, 5)} must get success_when, or a call that failed would pass for one that worked"
            )
        plan = source(call("Draft", **{part: RawSource(each) for part, each in parts.items()}), f"{name.upper()} = ")
        decorator = f"{'# ' if obstacle else ''}@toolset.write({name.upper()})"
        tool = self._tool(sequence, name, id_field)
        blocks = [*filter(None, functions.values()), f"{_PROPOSED}\n{plan}", f"{decorator}\n{tool}"]
        lacks = [part for part in ("discard", "find", "state") if part not in parts]
        return ProposedPlan(name, writes, "\n\n\n".join(blocks), obstacle, lacks)

    def _tool(self, sequence: SequenceFinding, name: str, id_field: Field) -> str:
        operations, names = self._semantics.operations, parameter_names()
        opening = self._types.of_operation(operations[sequence.open.operation], names, [REFERENCE])
        closing = self._types.of_operation(operations[sequence.commit.operation], names, [id_field.name])
        lists, loops = {}, []
        for place in sequence.lines:
            adding = operations[place.operation]
            members = self._types.of_operation(adding, None, [id_field.name])
            parameter = names.new("lines", "")
            lists[parameter] = self._types.row_class(adding.name, members)
            arguments = map(RawSource, (self._constant(place), f"{id_field.name}=draft_id", "**vars(each)"))
            loops += [f"    for each in {parameter}:", source(call("await draft.add", *arguments), indent=_INNER)]
        least = ", pydantic.Field(min_length=1)]" if len(lists) == 1 else ""
        declarations = [
            *(each.declaration for each in (*opening, *closing) if each.required),
            *(f"{each}: {'Annotated[' if least else ''}list[{row}]{least}" for each, row in lists.items()),
            *(each.declaration for each in (*opening, *closing) if not each.required),
        ]
        steps = [shortened(place.operation, 100) for place in (sequence.open, *sequence.lines[:3], sequence.commit)]
        signature = call(name, RawSource("draft: OpenDraft[Record]"), *map(RawSource, declarations))
        opens = Brackets("await draft.open(", [each.argument for each in opening])
        return "\n".join(
            [
                source(signature, "async def ", end=" -> Record:"),
                docstring(f"Makes one record, with its lines if it has any. Calls {', then '.join(steps)}."),
                f"    draft.expect({' + '.join([*(f'len({each})' for each in lists), '2'])})",
                source(opens, "draft_id = " if lists else "", _BODY),
                *loops,
                source(Brackets("await draft.commit(", [each.argument for each in closing]), "return ", _BODY),
            ]
        )

    def _find(self, sequence: SequenceFinding, name: str, unjudged: Collection[str]) -> str | None:
        search = sequence.find_by_reference
        if not search or not sequence.reference or self._input(sequence.reference) != REFERENCE:
            return None
        column = self._semantics.fields.column
        ids = [place for place in column(sequence.open) if place[:2] == (search.operation, "out")]
        links = (each for each in self._discoveries.findings if isinstance(each, LinkFinding))
        own_keys = [place for link in links for place in link.keys if place in ids]
        if len(own_keys or ids) != 1 or search.operation in unjudged:
            return None
        id_place = (own_keys or ids)[0]
        lookup = self._lookup(search, id_place)
        if not lookup:
            return None
        echo = next((field for place, field in lookup.fields.items() if place in column(sequence.reference)), None)
        lines = [
            f"async def {name}_find(desk: Legacy, reference: str) -> list[Any]:",
            *self._read(lookup, "reference", self._not_found(search), "[]"),
        ]
        if echo:  # the search may match a part, or ignore case
            lines.append(f"    rows = [row for row in rows if str(row[{quoted(echo.name)}]).strip() == reference]")
        key = quoted(lookup.fields[id_place].name)
        lines += [f"    ids = [row[{key}] for row in rows]", "    return [each for each in ids if each is not None]"]
        return "\n".join(lines)

    def _state(self, sequence: SequenceFinding, name: str, unjudged: Collection[str]) -> str | None:
        status = sequence.status
        lookup = self._lookup(status.id_input, status.place) if status else None
        if not status or not lookup or status.id_input.operation in unjudged:  # a failed read would pass for a status
            return None
        field = lookup.fields[status.place]
        if type(field.kind) not in (Kind, Codes):
            return None
        values = {"DRAFT": _business(field, status.draft_values), "GONE": _business(field, status.gone_values)}
        if isinstance(field.kind, Codes):
            values["COMMITTED"] = [w for w in field.kind.words.values() if w not in values["DRAFT"] + values["GONE"]]
        gone = [status.gone_fault] if status.gone_fault and is_specific(status.gone_fault) else []
        lines = [
            f"async def {name}_state(desk: Legacy, draft_id: Any) -> DraftState:",
            *self._read(lookup, "draft_id", gone, "DraftState.GONE"),
            "    if len(rows) == 1:",
            f"        status = rows[0][{quoted(field.name)}]",
        ]
        for state, words in values.items():
            if words:
                lines += [
                    _if_among("status", [literal(each) for each in words]),
                    f"{_INNER}    return DraftState.{state}",
                ]
        if "COMMITTED" not in values:
            lines += [f"{_INNER}if status is not None:", f"{_INNER}    return DraftState.COMMITTED"]
        error = call("ToolError", "bad_reply", "The record's status is none that was seen.", "Ask what it means.")
        return "\n".join([*lines, source(error, "raise ", _BODY)])

    def _report(self, sequence: SequenceFinding, name: str, id_field: Field) -> str:
        head = f"async def {name}_report(desk: Legacy, draft_id: Any) -> Record:"
        lookup = self._lookup(sequence.status.id_input, sequence.status.place) if sequence.status else None
        own_id = f"{quoted(id_field.name)}: draft_id"
        if not lookup:
            return f"{head}\n    return {{{own_id}}}"
        read = source(self._call(lookup, "draft_id"), "given = ", _BODY)
        rest = '"rows": given' if lookup.operation.procedure.pages else "**given"
        return f"{head}\n{read}\n    return {{{rest}, {own_id}}}"

    def _read(self, lookup: _Lookup, value: str, faults: Sequence[str], otherwise: str) -> list[str]:
        """Lines that set `rows` to the records, or return `otherwise` on a fault with one of these codes."""
        indent = _INNER if faults else _BODY
        if lookup.operation.procedure.pages:
            lines = [source(self._call(lookup, value), "rows = ", indent)]
        else:
            rows = f"given[{quoted(lookup.rows)}]" if lookup.rows else "[given]"
            lines = [source(self._call(lookup, value), "given = ", indent), f"{indent}rows = {rows}"]
        if not faults:
            return lines
        entries = [each for each in self._semantics.dictionary.faults if each.code in faults]
        if len(entries) == len(faults):
            test = _if_among("error.error", [RawSource(f"semantics.{self._writer.constant(f)}.error") for f in entries])
        else:  # these are errors of no entry, so only the backend's own code tells them
            test = _if_among('error.details.get("raw", {}).get("code")', faults)
        return [
            "    try:",
            *lines,
            "    except ToolError as error:",
            test,
            f"{_INNER}    return {otherwise}",
            f"{_INNER}raise",
        ]

    def _call(self, lookup: _Lookup, value: str) -> Node:
        procedure = lookup.operation.procedure
        arguments = (f"semantics.{self._writer.constant(procedure)}", f"{lookup.argument}={value}")
        return call(f"await desk.{'rows' if procedure.pages else 'call'}", *map(RawSource, arguments))

    def _lookup(self, argument: Place, wanted: Place) -> _Lookup | None:
        name = self._only_input(argument) if self._access.get(argument.operation) == "read" else None
        if not name:
            return None
        operation = self._semantics.operations[argument.operation]
        records: dict[str | None, Mapping[Place, Field]] = {None: _by_place(operation.gives, operation.procedure.gives)}
        for wire, field in operation.procedure.gives.items():
            if isinstance(field.kind, Rows) and not operation.procedure.pages:
                records[field.name] = _by_place(operation.gives[wire].rows or {}, field.kind.fields)
        return next((_Lookup(operation, name, rows, each) for rows, each in records.items() if wanted in each), None)

    def _not_found(self, search: Place) -> list[str]:
        """The codes by which the search says that nothing matches."""
        codes = {
            each.code
            for each in self._discoveries.findings
            if isinstance(each, FaultFinding)
            and is_specific(each.code)
            and any(condition.cause == "not_found" and search in condition.places for condition in each.conditions)
        }
        return sorted(codes)

    def _input(self, place: Place) -> str | None:
        operation = self._semantics.operations[place.operation]
        field = _by_place(operation.takes, operation.procedure.takes).get(place)
        return field.name if field else None

    def _only_input(self, place: Place) -> str | None:
        """The name of its field, if the operation needs no other."""
        operation = self._semantics.operations[place.operation]
        return self._input(place) if all(operation.takes[wire].place == place for wire in operation.required) else None

    def _constant(self, place: Place) -> str:
        return f"semantics.{self._writer.constant(self._semantics.operations[place.operation].procedure)}"


def _if_among(subject: str, values: Sequence[Node]) -> str:
    if len(values) > 1:
        return source(Brackets("(", [(None, each) for each in values]), f"if {subject} in ", _INNER, ":")
    is_singleton = values[0] in map(literal, (None, True, False))
    return source(values[0], f"if {subject} {'is' if is_singleton else '=='} ", _INNER, ":")


def _by_place(slots: Mapping[str, Slot], fields: Mapping[str, Field]) -> dict[Place, Field]:
    return {slots[wire].place: field for wire, field in fields.items()}


def _business(field: Field, values: Sequence[Json]) -> list[Json]:
    return [None if value is None else field.kind.from_wire(value) for value in values]
