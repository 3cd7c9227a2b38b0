"""The inputs of an operation, and valid requests with chosen values in some of them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bridge.backends.interface import Backend
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.field_paths import item_type
from bridge.contract.model import Contract, ContractField, ListOf, Message, RecordType, Scalar
from bridge.contract.values import scalars
from bridge.contract.values.lexical import InvalidValue
from bridge.contract.values.scalars import NUMERIC_KINDS
from bridge.errors import InvalidArguments, Json
from bridge.workbench.explore.findings import Path, Place
from bridge.workbench.explore.observed.observations import comparable

MAX_INPUTS = 40
_MAX_DEPTH = 5
_WIDEST_PERIOD = ("1990-01-01", "2099-12-31")


@dataclass(frozen=True)
class Input:
    place: Place
    scalar: Scalar
    required: bool

    @property
    def is_number(self) -> bool:
        return self.scalar.kind in NUMERIC_KINDS

    @property
    def is_text(self) -> bool:
        return self.scalar.kind in ("string", "NMTOKEN", "NCName", "Name", "ID")

    def spelt(self, raw: Json) -> Json:
        """A value from elsewhere as this input takes it, or None if it cannot."""
        if self.is_number:
            return value if isinstance(value := comparable(raw), int) else None
        if self.scalar.kind == "boolean":
            return raw if isinstance(raw, bool) else None
        return None if isinstance(raw, bool) else str(raw)


class Requests:
    """A required field that is given no value gets a blank or 0, or else an example that its type allows."""

    def __init__(self, contract: Contract, operation: str, backend: Backend) -> None:
        self.operation = operation
        self._contract, self._backend = contract, backend
        self._root = contract.operations[operation].input.type
        self.inputs = list(islice(self._inputs(self._root, (), True), MAX_INPUTS))

    def build(self, values: Mapping[Place, Json]) -> dict[str, Json] | None:
        """The checked arguments, or None if the contract does not allow them."""
        by_place = {each.place: each for each in self.inputs}
        spelt = {place.path: by_place[place].spelt(raw) for place, raw in values.items() if place in by_place}
        if len(spelt) < len(values) or None in spelt.values():
            return None
        with suppress(Unsatisfiable):
            return self.checked(self._record(self._root, (), spelt))
        return None

    def checked(self, arguments: Mapping[str, Json]) -> dict[str, Json] | None:
        with suppress(InvalidArguments):
            return self._backend.check(self.operation, arguments)
        return None

    def _inputs(self, key: str, path: Path, required: bool) -> Iterator[Input]:
        for member in self._contract.record(key).fields:
            inner_key = item_type(self._contract, member.type)
            inner, is_needed = self._contract.types[inner_key], required and member.min > 0
            if isinstance(inner, Scalar) and member.fixed is None and "Binary" not in inner.kind:
                yield Input(Place(self.operation, "in", (*path, member.key)), inner, is_needed)
            elif isinstance(inner, RecordType) and len(path) < _MAX_DEPTH:
                yield from self._inputs(inner_key, (*path, member.key), is_needed)

    def _record(self, key: str, path: Path, values: Mapping[Path, Json]) -> dict[str, Json]:
        record: dict[str, Json] = {}
        dates = 0
        for member in self._contract.record(key).fields:
            place = (*path, member.key)
            if member.min or any(each[: len(place)] == place for each in values):
                value = self._value(member, place, values, dates)
                is_list = member.repeats or isinstance(self._contract.types[member.type], ListOf)
                record[member.key] = [value] if is_list else value
                dates += getattr(self._contract.types[member.type], "kind", "") in ("date", "dateTime")
        return record

    def _value(self, member: ContractField, path: Path, values: Mapping[Path, Json], dates_before: int) -> Json:
        key = item_type(self._contract, member.type)
        type_ = self._contract.types[key]
        if path in values:
            return values[path]
        if member.fixed is not None or member.default is not None:
            return member.fixed or member.default
        if isinstance(type_, RecordType) and not type_.abstract and len(path) <= _MAX_DEPTH:
            return self._record(key, path, values)
        if isinstance(type_, Scalar):
            period = _WIDEST_PERIOD[dates_before % 2]  # two dates are most likely "from" and "to"
            for blank in ("", "0", period, f"{period}T00:00:00Z"):
                with suppress(InvalidValue):
                    scalars.accept(type_, scalars.reader(type_, self._contract.types), blank)
                    return blank
        return example(self._contract, Message(key))
