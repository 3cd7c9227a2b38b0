"""A service as a table of Python functions. The seed gives it opaque names, and shuffles the order of its fields."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from string import ascii_uppercase
from typing import Any, Literal, TypeAlias, TypeVar

from bridge.errors import Json
from bridge.testing.script import SoapFault
from experiments.archaeology.key import AnswerKey, Cause, Changes, Column, Date, Signal

Record: TypeAlias = dict[str, Any]
Shape: TypeAlias = Mapping[str, "Column | Shape | list[Shape]"]
"""Fields by their real names. A shape in a list is rows. One by itself is a wrapper around more of the same record."""
Function = TypeVar("Function", bound=Callable[..., Record])


@dataclass(frozen=True)
class Failure:
    code: str
    text: str

    def unless(self, condition: object) -> None:
        if not condition:
            raise Refusal(self)

    def find(self, table: Mapping[Any, Record], key: object) -> Record:
        """The record with that key, or else this failure."""
        self.unless(key in table)
        return table[key]


class Refusal(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass(frozen=True)
class InReply:
    """The habit of reporting a failure inside a normal reply."""

    status: Signal
    success: Json
    wrapped: bool = False
    """Whether the status and its message have an element of their own."""


@dataclass(frozen=True)
class Element:
    """A field of a shape, under its name on the wire."""

    name: str
    real_name: str
    content: "Column | tuple[Element, ...]"
    repeats: bool = False


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Record]
    takes: tuple[Element, ...]
    gives: tuple[Element, ...]
    optional: Sequence[str]
    faults: Sequence[Failure]
    changes: Changes | None
    """None for a read."""
    causes: Mapping[Failure, Sequence[Cause]]
    part: str | None

    def columns(self) -> Iterator[tuple[str, Column]]:
        yield from _columns(self.takes, f"{self.name}.in")
        yield from _columns(self.gives, f"{self.name}.out")


@dataclass
class Service:
    random: Random
    failures: Callable[[Failure], SoapFault] | InReply
    invalid: Failure
    """For a number or a date that cannot be read."""
    all_text: bool = False
    """Whether every field is declared as a string."""
    draft: Column | None = None
    """The id that the parts of its sequence share."""
    operations: dict[str, Operation] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._letters = self.random.sample(ascii_uppercase, 8)
        self._numbers = self.random.sample(range(10, 100), 90)

    def operation(
        self,
        takes: Shape,
        gives: Shape,
        *faults: Failure,
        optional: Sequence[str] = (),
        changes: Changes | None = None,
        causes: Mapping[Failure, Sequence[Cause]] | None = None,
        part: Literal["open", "lines", "commit", "discard", "cancel"] | None = None,
    ) -> Callable[[Function], Function]:
        """Declare a function of the fields in `takes`, which returns a record. One with `changes` is a write."""
        if isinstance(self.failures, InReply):
            outcome = {"_status": self.failures.status, "_message": Column(str)}
            gives = {**gives, **({"_outcome": outcome} if self.failures.wrapped else outcome)}

        def declare(function: Function) -> Function:
            name = f"{''.join(self._letters[6:])}{self._numbers.pop()}"
            inputs, outputs = self._shuffled(takes, 0), self._shuffled(gives, 2)
            can_be_unreadable = any(self._is_parsed(column) for _, column in _columns(inputs, ""))
            drawn = [*faults, self.invalid] if can_be_unreadable else faults
            self.operations[name] = Operation(
                name, function, inputs, outputs, optional, drawn, changes, causes or {}, part
            )
            return function

        return declare

    def is_text(self, column: Column) -> bool:
        return self.all_text or column.holds is str or bool(column.width)

    def answer(self, name: str, arguments: Mapping[str, Json]) -> dict[str, Json] | SoapFault:
        """Carry out one call whose arguments fit the WSDL."""
        operation, failures = self.operations[name], self.failures
        try:
            record = operation.function(**self._read(operation.takes, arguments))
            if isinstance(failures, InReply):
                record = {**record, "_status": failures.success, "_message": ""}
        except Refusal as refusal:
            if not isinstance(failures, InReply):
                return failures(refusal.failure)
            record = {"_status": failures.status.from_wire(refusal.failure.code), "_message": refusal.failure.text}
        return self._write(operation.gives, record)

    @property
    def key(self) -> AnswerKey:
        operations = self.operations.values()
        return AnswerKey(
            columns={place: column for each in operations for place, column in each.columns()},
            reads=sorted(each.name for each in operations if not each.changes),
            writes=sorted(each.name for each in operations if each.changes),
            faults={each.name: {fault.code for fault in each.faults} for each in operations},
            causes={(each.name, fault.code): causes for each in operations for fault, causes in each.causes.items()},
            sequence={
                each.part: next(place for place, column in each.columns() if column is self.draft)
                for each in operations
                if each.part
            },
            changes={each.name: each.changes for each in operations if each.changes},
        )

    def _is_parsed(self, column: Column) -> bool:
        return isinstance(column, Date) or (column.holds is int and self.is_text(column))

    def _shuffled(self, shape: Shape, depth: int) -> tuple[Element, ...]:
        elements = []
        for number, (real_name, part) in enumerate(self.random.sample(list(shape.items()), len(shape)), 1):
            inner = part[0] if isinstance(part, list) else part
            content = inner if isinstance(inner, Column) else self._shuffled(inner, depth + 1)
            elements.append(Element(f"{self._letters[depth]}{number}", real_name, content, isinstance(part, list)))
        return tuple(elements)

    def _read(self, elements: Sequence[Element], wire: Mapping[str, Json]) -> Record:
        record: Record = {}
        for each in elements:
            raw = wire.get(each.name)
            if not isinstance(each.content, Column):
                record |= self._read(each.content, raw or {})
                continue
            try:
                record[each.real_name] = None if raw is None else each.content.from_wire(raw)
            except ValueError:
                raise Refusal(self.invalid) from None
        return record

    def _write(self, elements: Sequence[Element], record: Record) -> dict[str, Json]:
        """A field that the record lacks is left out, and so is a wrapper with nothing in it."""
        wire: dict[str, Json] = {}
        for each in elements:
            if isinstance(each.content, Column):
                value = each.content.to_wire(record[each.real_name]) if each.real_name in record else None
                wire[each.name] = str(value) if value is not None and self.all_text else value
            elif each.repeats:
                wire[each.name] = [self._write(each.content, row) for row in record.get(each.real_name, ())] or None
            else:
                wire[each.name] = self._write(each.content, record) or None
        return {name: value for name, value in wire.items() if value is not None}


def _columns(elements: Sequence[Element], prefix: str) -> Iterator[tuple[str, Column]]:
    for each in elements:
        if isinstance(each.content, Column):
            yield f"{prefix}.{each.name}", each.content
        else:
            yield from _columns(each.content, f"{prefix}.{each.name}")
