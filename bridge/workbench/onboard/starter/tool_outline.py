"""An operation as a starter tool would see it: flat parameters going in, named fields coming out."""

import keyword
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from bridge.contract import keys
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.json_schema import shortened
from bridge.contract.model import Contract, ContractField, ListOf, MapOf, Message, Operation, RecordType, Scalar
from bridge.contract.outline import outline
from bridge.contract.search import words
from bridge.errors import Json
from bridge.workbench.onboard.starter.field_hints import suspect
from bridge.workbench.onboard.starter.python_source import quoted
from bridge.workbench.onboard.validation.replies import leaves

_MOST_PARAMETERS, _MOST_FIELDS, _MOST_WRAPPERS, _MOST_SUSPICIONS = 20, 60, 3, 8
_LONGEST_NAME = 40
_PLAIN_TYPES = {"boolean": "bool", "integer": "int", "float": "float"}
_USED_BY_TOOLS = ("desk", "change", "semantics", "idempotency_key", "allow_duplicate", "bool", "float", "int", "list")
_USED_BY_RESULTS = ("warnings", "next_cursor", "page", "outcome", "cleanup", "write_id", "replayed", "error")


@dataclass(frozen=True, slots=True)
class OutlineField:
    place: str
    name: str
    meaning: str
    suspicions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ToolParameter:
    entry: OutlineField
    annotation: str
    example: Json
    """None for one that may be left out."""


@dataclass(frozen=True, slots=True)
class Sketch:
    operation: Operation
    takes: Sequence[ToolParameter]
    gives: Sequence[OutlineField]
    rows: str | None
    """The place of the list, where the reply is nothing else. `gives` is then one row."""


class Names:
    """Hands out distinct snake_case names that Python, ruff and MCP clients all take."""

    def __init__(self, *taken: str) -> None:
        self._taken = {*taken, *keyword.kwlist, "l", "str"}

    def new(self, text: str, filler: str) -> str:
        parts = [word for word in words(text) if word.isascii()]
        stem = "".join(parts) if len(parts) == 2 and len(parts[0]) == 1 and parts[1].isdigit() else "_".join(parts)
        stem = stem if stem[:1].isalpha() else f"{filler}_{stem}"
        name, number = stem[:_LONGEST_NAME].rstrip("_"), 1
        while name in self._taken:
            number += 1
            name = f"{stem[: _LONGEST_NAME - 1 - len(str(number))].rstrip('_')}_{number}"
        self._taken.add(name)
        return name


def sketch(contract: Contract, operation: Operation, result: Json, *, paged: bool) -> Sketch:
    """`result` is a real reply, if there has been one. Only a read can be `paged`. Raises `Unsatisfiable`."""
    seen = defaultdict(list)
    for path, value in leaves(result):
        seen[path].append(value)
    gives, rows = _gives(contract, operation.output, seen, paged)
    return Sketch(operation, _takes(contract, operation.input), gives, rows)


def _takes(contract: Contract, message: Message) -> list[ToolParameter]:
    record, values, steps = contract.record(message.type), example(contract, message), list[str]()
    while (inner := _wrapped(contract, record)) and len(steps) < _MOST_WRAPPERS:
        key = keys.published(record.by_key)[record.fields[0].key]
        within = example(contract, Message(record.fields[0].type)) if key not in values else values[key]
        if not within and key in values:
            break  # with no parameter given, the wrapper that it needs would be missing
        record, values, steps = inner, within, [*steps, key]
    if any("/" in key or value is None for key, value in values.items()):
        raise Unsatisfiable("a required argument has no form as a parameter")
    members = {key: record.by_key[own] for own, key in keys.published(record.by_key).items()}
    names, parameters = Names(*_USED_BY_TOOLS), []
    for key in islice(dict.fromkeys([*values, *members]), max(len(values), _MOST_PARAMETERS)):
        member = members.get(key)
        entry = _entry(contract, "/".join([*steps, key]), names.new(key, "value"), member, "", {})
        parameters.append(ToolParameter(entry, _annotation(contract, member, values.get(key)), values.get(key)))
    if message.headers:
        entry = OutlineField(keys.HEADERS, names.new("headers", ""), "The SOAP headers, by element name.")
        parameters.append(ToolParameter(entry, "Record", None))
    return parameters


def _gives(
    contract: Contract, message: Message | None, seen: Mapping[str, list[Json]], paged: bool
) -> tuple[list[OutlineField], str | None]:
    if message is None:
        return [], None
    type_, steps, rows = contract.types[message.type], list[str](), None
    while _is_plain(type_) and isinstance(type_, RecordType) and len(steps) < _MOST_WRAPPERS:
        if not (inner := _wrapped(contract, type_, repeats=paged)):
            break
        only, type_ = type_.fields[0], inner
        steps.append(only.key)
        if only.repeats:
            rows = "/".join(steps)
            break
    within = "" if rows else "".join(f"{step}/" for step in steps)
    path = ".".join(steps) + "[]" * bool(rows) + "." * bool(steps)
    if not isinstance(type_, RecordType) or not _is_plain(type_) or len(type_.fields) > _MOST_FIELDS:
        return [OutlineField(within.rstrip("/"), "result", "As the backend gives it.")], rows
    names = Names(*_USED_BY_RESULTS)
    return [
        _entry(contract, within + member.key, names.new(member.key, "value"), member, path, seen)
        for member in type_.fields
    ], rows


def _is_plain(type_: object) -> bool:
    """Whether its declared fields are all that it can hold."""
    return isinstance(type_, RecordType) and not (type_.wildcard or type_.subtypes or type_.abstract)


def _wrapped(contract: Contract, record: RecordType, *, repeats: bool = False) -> RecordType | None:
    if len(record.fields) != 1 or record.wildcard or (record.fields[0].repeats and not repeats):
        return None
    inner = contract.types[record.fields[0].type]
    return inner if isinstance(inner, RecordType) and _is_plain(inner) and inner.fields else None


def _entry(
    contract: Contract, place: str, name: str, member: ContractField | None, path: str, seen: Mapping[str, list[Json]]
) -> OutlineField:
    if member is None:
        return OutlineField(place, name, "Not documented.")
    meaning = shortened(member.documentation or contract.types[member.type].documentation, 200)
    found = islice(_suspicions(contract, member, path, seen), _MOST_SUSPICIONS)
    return OutlineField(place, name, meaning or "Not documented.", tuple(found))


def _suspicions(contract: Contract, member: ContractField, path: str, seen: Mapping[str, list[Json]]) -> Iterator[str]:
    own = member.key + "[]" * member.repeats
    inside = islice(outline(contract, Message(member.type)), _MOST_FIELDS)
    for inner, field in [(own, member), *((f"{own}{'.' * (below[0] != '[')}{below}", each) for below, each in inside)]:
        scalar = contract.types[field.type]
        if isinstance(scalar, Scalar) and (
            clause := suspect(field.key, scalar, field.documentation, seen.get(path + inner, ()))
        ):
            yield f"{inner} {clause}"


def _annotation(contract: Contract, member: ContractField | None, value: Json) -> str:
    if member is None:
        return "Record" if isinstance(value, dict) else "list[str]" if isinstance(value, list) else "str"
    annotation = _type_annotation(contract, member.type, 3)
    return f"list[{annotation}]" if member.repeats else annotation


def _type_annotation(contract: Contract, key: str, depth: int) -> str:
    """Decimals and dates stay text, which the contract's own check then reads exactly."""
    type_ = contract.types[key]
    if isinstance(type_, ListOf) and depth:
        return f"list[{_type_annotation(contract, type_.item, depth - 1)}]"
    if isinstance(type_, Scalar):
        choices = ", ".join(map(quoted, dict.fromkeys(type_.choices)))
        if type_.kind == "string" and 0 < len(choices) <= 36 and choices.isascii():
            return f"Literal[{choices}]"
        return _PLAIN_TYPES.get(type_.kind, "str")
    return "Record" if isinstance(type_, RecordType | MapOf) else "str"
