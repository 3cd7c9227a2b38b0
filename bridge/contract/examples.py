"""Make up a valid example of a message, with the keys that its schema publishes."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain, islice

from bridge.contract import keys
from bridge.contract.model import (
    Anything,
    Contract,
    ContractField,
    Group,
    Kind,
    ListOf,
    MapOf,
    Message,
    OneOf,
    RecordType,
    Scalar,
    Slot,
    Undefined,
    Wildcard,
)
from bridge.contract.values import patterns, scalars
from bridge.contract.values.content_model import may_be_empty
from bridge.contract.values.lexical import InvalidValue, magnitude, to_text
from bridge.errors import Json

_SAMPLE_TEXTS: dict[Kind, str] = {
    "boolean": "true", "integer": "1", "decimal": "1.50", "float": "1.5",
    "date": "2024-01-31", "time": "09:30:00", "dateTime": "2024-01-31T09:30:00Z", "duration": "P1D",
    "gYear": "2024", "gYearMonth": "2024-01", "gMonth": "--01", "gMonthDay": "--01-31", "gDay": "---31",
    "base64Binary": "dGV4dA==", "hexBinary": "0A1B", "anyURI": "urn:example", "language": "en",
}  # fmt: skip
_WILDCARD_SAMPLE = ("extra", "text")
MAX_DEPTH = 12
_MAX_STEPS = 50_000
_MAX_TEXT_LENGTH = 100_000


class Unsatisfiable(Exception):
    """No valid value was found. The message is a clause that says where."""

    def __init__(self, reason: str, *, undefined: bool = False) -> None:
        super().__init__(reason)
        self.undefined = undefined
        """Whether the cause is a type that the contract does not define."""


class ExampleTooLarge(Exception):
    """The builder has used up its steps."""


def example(contract: Contract, message: Message, *, full: bool = False, size: int = 20_000) -> Json:
    """An example with the required fields.

    With `full`, it has optional ones too, as deep as fits in `size` characters. Raises `Unsatisfiable`.
    """
    try:
        best = ExampleBuilder(contract, 0, _MAX_STEPS).message(message)
    except (ExampleTooLarge, RecursionError):
        raise Unsatisfiable("even its required fields are too many to show") from None
    for depth in range(1, MAX_DEPTH + 1 if full else 0):
        builder = ExampleBuilder(contract, depth, size // 4)
        try:
            deeper = builder.message(message)
        except ExampleTooLarge:
            break
        if len(json.dumps(deeper)) > size:
            break
        best = deeper
        if not builder.skipped_optional:
            break
    return best


class ExampleBuilder:
    """Builds one example, with optional fields down to `optional_depth` and at most `steps` values."""

    def __init__(self, contract: Contract, optional_depth: int, steps: int) -> None:
        self._contract = contract
        self._optional_depth = optional_depth
        self._steps_left = steps
        self._ancestors: list[str] = []
        self._id_count = 0
        self._in_wildcard = False
        self.skipped_optional = False

    def message(self, message: Message) -> Json:
        value = self._value(message.type)
        if message.headers and isinstance(value, dict) and self._wants_optional():
            value[keys.HEADERS] = self._value(message.headers)
        return value

    def _wants_optional(self) -> bool:
        is_recursing = len(set(self._ancestors)) < len(self._ancestors)
        wanted = max(len(self._ancestors), 1) <= self._optional_depth and not is_recursing
        self.skipped_optional |= not wanted
        return wanted

    def _value(self, key: str, default: str | None = None) -> Json:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise ExampleTooLarge
        type_ = self._contract.types[key]
        match type_:
            case Scalar() | OneOf():
                return self._scalar(type_, default)
            case ListOf():
                return self._list(key, type_)
            case RecordType():
                return self._record_or_subtype(key, type_)
            case MapOf():
                return {"key": self._value(type_.item)}
            case Anything():
                return "text"
            case Undefined():
                raise Unsatisfiable(type_.reason, undefined=True)

    def _scalar(self, type_: Scalar | OneOf, default: str | None) -> Json:
        read = scalars.reader(type_, self._contract.types)
        for text in chain([default] if default else [], self._candidates(type_)):
            with suppress(InvalidValue):
                value = scalars.accept(type_, read, text)
                return to_text(value) if scalars.json_type(type_, self._contract.types) == "string" else value
        raise Unsatisfiable(f"no value was found that is {scalars.form(type_, self._contract.types)}")

    def _candidates(self, type_: Scalar | OneOf) -> Iterator[Json]:
        """Values to try for a simple type, the most natural first. Not all are valid."""
        yield from sorted(type_.choices, key=lambda choice: not choice)
        if isinstance(type_, OneOf):
            for member in type_.members:
                with suppress(Unsatisfiable):
                    yield self._value(member)
        elif type_.kind == "ID":
            self._id_count += 1
            yield f"id{self._id_count}"
        else:
            yield from _sample_texts(type_)
        length = (type_.min_length or 0) if isinstance(type_, Scalar) else 0
        for pattern in reversed(type_.patterns):
            yield from filter(None, patterns.samples(pattern, length))
        yield ""

    def _list(self, key: str, list_: ListOf) -> list[Json]:
        for text in chain(list_.choices, *(patterns.samples(each, 0) for each in list_.patterns)):
            with suppress(InvalidValue):
                return list(scalars.reader(list_, self._contract.types)(text))
        least = list_.min_length or 0
        if list_.max_length == 0 or (key in self._ancestors and not least):
            return []
        self._ancestors.append(key)
        try:
            return [self._value(list_.item) for _ in range(max(least, 1))]
        except Unsatisfiable:
            if least:
                raise
            return []
        finally:
            self._ancestors.pop()

    def _record_or_subtype(self, key: str, record: RecordType) -> Json:
        """The record itself or, where it is abstract, the simplest subtype that works."""
        subtypes = self._contract.concrete_subtypes(record) if record.abstract else {}
        if not subtypes:
            if record.abstract and self._ancestors:
                raise Unsatisfiable(f"the type {keys.local_name(record.name)} is abstract and has no subtypes")
            return self._record(key)
        failures = []
        for label in sorted(subtypes, key=lambda label: self._required_count(subtypes[label])):
            try:
                return {keys.TYPE: label, **self._record(subtypes[label])}
            except Unsatisfiable as error:
                failures.append(error)
        raise failures[0]

    def _record(self, key: str) -> dict[str, Json]:
        record = self._contract.record(key)
        # A second visit gives only what is required, so a third means that the type requires itself.
        if self._ancestors.count(key) > 1:
            raise Unsatisfiable(f"the type {keys.local_name(record.name) or 'of a field'} requires itself without end")
        self._ancestors.append(key)
        try:
            return self._members(record)
        finally:
            self._ancestors.pop()

    def _members(self, record: RecordType) -> dict[str, Json]:
        loose = [each for each in record.fields if not record.content or each.place != "element"]
        particles = [Slot(each.key, each.min, each.max) for each in loose]
        content = Group("sequence", (*particles, *filter(None, [record.content])))
        names = keys.published(record.by_key)
        values: dict[str, list[Json]] = {}
        for key, item in self._particle(record, content):
            values.setdefault(key, []).append(item)
        lists = {member.key for member in record.fields if member.repeats}
        return {
            names.get(key, key): items if key in lists or len(items) > 1 else items[0] for key, items in values.items()
        }

    def _particle(self, record: RecordType, particle: Slot | Group) -> list[tuple[str, Json]]:
        """The keys and values for a slot or a group, repeated as often as it must occur."""
        if particle.min:
            return [pair for _ in range(particle.min) for pair in self._one_occurrence(record, particle)]
        if (isinstance(particle, Slot) and particle.key == keys.ANY) or not self._wants_optional():
            return []
        try:
            return self._one_occurrence(record, particle)
        except Unsatisfiable:
            return []

    def _one_occurrence(self, record: RecordType, particle: Slot | Group) -> list[tuple[str, Json]]:
        if isinstance(particle, Slot):
            if particle.key == keys.ANY:
                return [self._wildcard_field(record, record.wildcard or Wildcard())]
            return [(particle.key, self._field(record.by_key[particle.key]))]
        if particle.kind == "sequence":
            return [pair for item in particle.items for pair in self._particle(record, item)]
        if particle.min and may_be_empty(particle) and not self._wants_optional():
            return []
        failures = []
        for branch in sorted(particle.items, key=lambda branch: self._is_last_resort(record, branch)):
            try:
                return self._particle(record, branch)
            except Unsatisfiable as error:
                failures.append(error)
        raise failures[0]

    def _is_last_resort(self, record: RecordType, branch: Slot | Group) -> bool:
        """Whether a branch of a choice is a wildcard, or leads back to a record that encloses it."""
        return isinstance(branch, Slot) and (
            branch.key == keys.ANY or record.by_key[branch.key].type in self._ancestors
        )

    def _field(self, member: ContractField) -> Json:
        type_ = self._contract.types[member.type]
        if member.fixed is not None and scalars.is_simple(type_):
            with suppress(InvalidValue):
                return scalars.reader(type_, self._contract.types)(member.fixed)
        try:
            value = self._value(member.type, member.default)
        except Unsatisfiable as error:
            if member.nillable and member.min and not error.undefined:
                return None
            raise
        if member.fixed is not None and isinstance(type_, RecordType) and type_.text:
            value[keys.VALUE] = member.fixed
        return member.fixed if member.fixed is not None and isinstance(type_, Anything) else value

    def _wildcard_field(self, record: RecordType, wildcard: Wildcard) -> tuple[str, Json]:
        if not wildcard.strict:
            return _WILDCARD_SAMPLE
        if self._in_wildcard:
            raise Unsatisfiable("a wildcard needs an element that holds a wildcard in turn")
        self._in_wildcard = True
        declared = self._declared_wildcard_field(record, wildcard)
        self._in_wildcard = False
        return declared or _WILDCARD_SAMPLE

    def _declared_wildcard_field(self, record: RecordType, wildcard: Wildcard) -> tuple[str, Json] | None:
        elements = self._contract.elements
        allowed = (name for name in elements if wildcard.allows(name) and keys.local_name(name) not in record.by_key)
        candidates = [elements[name] for name in islice(allowed, 200)]
        for member in sorted(candidates, key=lambda each: self._required_count(each.type)):
            with suppress(Unsatisfiable):
                bare = self._contract.extra_field(wildcard, member.key) == member
                return member.key if bare else member.name, self._field(member)
        return None

    def _required_count(self, key: str) -> int:
        type_ = self._contract.types[key]
        return sum(member.min for member in type_.fields) if isinstance(type_, RecordType) else 0


def _sample_texts(scalar: Scalar) -> Iterator[str]:
    """Texts of the scalar's kind, then some that aim at its length limits and bounds."""
    plain = _SAMPLE_TEXTS.get(scalar.kind, "text")
    yield plain
    if scalar.min_length or scalar.max_length is not None:
        usual = 1 if "Binary" in scalar.kind else 4
        length = min(scalar.min_length or min(scalar.max_length or 0, usual), _MAX_TEXT_LENGTH)
        if scalar.kind == "base64Binary":
            yield base64.b64encode(b"x" * length).decode()
        else:
            yield "0A" * length if scalar.kind == "hexBinary" else (plain * length)[:length]
    bounds = [bound for bound in (scalar.minimum, scalar.above, scalar.maximum, scalar.below) if bound is not None]
    if scalar.kind in ("integer", "decimal", "float"):
        yield from ("1", "0", "0.5")
        sizes = [magnitude(scalar.kind, bound) for bound in bounds]
        yield from _numbers_near([size for size in sizes if size is not None])
        return
    yield from bounds
    if scalar.kind in ("date", "dateTime"):
        for bound in bounds:
            with suppress(ValueError, OverflowError):
                day = datetime.fromisoformat(bound[:10])
                yield from ((day + timedelta(days)).date().isoformat() + bound[10:] for days in (1, -1))
    yield from {"dateTime": [plain[:-1]], "date": [f"{plain}Z"], "time": [f"{plain}Z"]}.get(scalar.kind, [])


def _numbers_near(bounds: list[Decimal]) -> Iterator[str]:
    bounds = [bound for bound in bounds if bound.is_finite() and abs(bound.adjusted()) < 400]
    nearby = [bound + step for step in (0, 1, -1) for bound in bounds]
    if len(bounds) > 1:
        middle = (bounds[0] + bounds[-1]) / 2
        nearby += [round(middle, places) for places in range(4) if middle.adjusted() < 20] + [middle]
    yield from (format(number, "f") for number in nearby)
