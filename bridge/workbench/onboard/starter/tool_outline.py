"""Work out a starter tool's parameters and result fields from an operation's types."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from bridge.contract import keys
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.field_paths import outline
from bridge.contract.model import Contract, ContractField, ListOf, MapOf, Message, Operation, RecordType, Scalar
from bridge.contract.wording import shortened
from bridge.errors import Json
from bridge.json_values import leaves
from bridge.workbench.generation.names import RESULT_KEYS, UniqueNames
from bridge.workbench.generation.python_source import PLAIN_TYPES, quoted
from bridge.workbench.onboard.starter.field_hints import field_hint

_MAX_PARAMETERS, _MAX_FIELDS, _MAX_WRAPPERS, _MAX_HINTS = 20, 60, 3, 8
_RESERVED_PARAMETERS = (
    "desk",
    "change",
    "semantics",
    "idempotency_key",
    "allow_duplicate",
    "bool",
    "float",
    "int",
    "list",
)


@dataclass(frozen=True, slots=True)
class OutlineField:
    """One field for the dictionary: its path in the message, its Python name, and its description."""

    place: str
    name: str
    meaning: str
    hints: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ToolParameter:
    entry: OutlineField
    annotation: str
    example: Json
    """None if the parameter is optional."""


@dataclass(frozen=True, slots=True)
class ToolOutline:
    operation: Operation
    takes: Sequence[ToolParameter]
    gives: Sequence[OutlineField]
    rows: str | None
    """The path of the list, if the reply is only a list. `gives` then describes one row."""


def outline_tool(contract: Contract, operation: Operation, result: Json, *, paged: bool) -> ToolOutline:
    """`result` is a real reply, if there has been one. Only a read can be `paged`. Raises `Unsatisfiable`."""
    seen = defaultdict(list)
    for path, value in leaves(result):
        seen[path].append(value)
    gives, rows = _result_fields(contract, operation.output, seen, paged)
    return ToolOutline(operation, _parameters(contract, operation.input), gives, rows)


def _parameters(contract: Contract, message: Message) -> list[ToolParameter]:
    """The tool's parameters: the request's fields, inside any wrappers that hold nothing else."""
    record, values, steps = contract.record(message.type), example(contract, message), list[str]()
    for _ in range(_MAX_WRAPPERS):
        inner = _wrapped(contract, record)
        if not inner:
            break
        key = keys.published(record.by_key)[record.fields[0].key]
        within = example(contract, Message(record.fields[0].type)) if key not in values else values[key]
        if not within and key in values:
            break  # with no parameter given, the wrapper that it needs would be missing
        record, values, steps = inner, within, [*steps, key]
    if any("/" in key or value is None for key, value in values.items()):
        raise Unsatisfiable("a required argument has no form as a parameter")
    members = {key: record.by_key[own] for own, key in keys.published(record.by_key).items()}
    names, parameters = UniqueNames(*_RESERVED_PARAMETERS), []
    for key in islice(dict.fromkeys([*values, *members]), max(len(values), _MAX_PARAMETERS)):
        member = members.get(key)
        entry = _outline_field(contract, "/".join([*steps, key]), names.new(key, "value"), member, "", {})
        parameters.append(ToolParameter(entry, _annotation(contract, member, values.get(key)), values.get(key)))
    if message.headers:
        entry = OutlineField(keys.HEADERS, names.new("headers", ""), "The SOAP headers, by element name.")
        parameters.append(ToolParameter(entry, "Record", None))
    return parameters


def _result_fields(
    contract: Contract, message: Message | None, seen: Mapping[str, list[Json]], paged: bool
) -> tuple[list[OutlineField], str | None]:
    """The fields of the tool's result, and the path of the list if they describe its rows."""
    if message is None:
        return [], None
    type_, steps, rows = contract.types[message.type], list[str](), None
    while _is_closed_record(type_) and isinstance(type_, RecordType) and len(steps) < _MAX_WRAPPERS:
        inner = _wrapped(contract, type_, repeats=paged)
        if not inner:
            break
        only, type_ = type_.fields[0], inner
        steps.append(only.key)
        if only.repeats:
            rows = "/".join(steps)
            break
    within = "" if rows else "".join(f"{step}/" for step in steps)
    path = ".".join(steps) + "[]." if rows else "".join(f"{step}." for step in steps)
    if not isinstance(type_, RecordType) or not _is_closed_record(type_) or len(type_.fields) > _MAX_FIELDS:
        return [OutlineField(within.rstrip("/"), "result", "As the backend gives it.")], rows
    names = UniqueNames(*RESULT_KEYS)
    return [
        _outline_field(contract, within + member.key, names.new(member.key, "value"), member, path, seen)
        for member in type_.fields
    ], rows


def _is_closed_record(type_: object) -> bool:
    """Whether its declared fields are all that it can hold."""
    return isinstance(type_, RecordType) and not (type_.wildcard or type_.subtypes or type_.abstract)


def _wrapped(contract: Contract, record: RecordType, *, repeats: bool = False) -> RecordType | None:
    """The record inside, if this one only wraps another."""
    if len(record.fields) != 1 or record.wildcard or (record.fields[0].repeats and not repeats):
        return None
    inner = contract.types[record.fields[0].type]
    return inner if isinstance(inner, RecordType) and _is_closed_record(inner) and inner.fields else None


def _outline_field(
    contract: Contract, place: str, name: str, member: ContractField | None, path: str, seen: Mapping[str, list[Json]]
) -> OutlineField:
    if member is None:
        return OutlineField(place, name, "Not documented.")
    meaning = shortened(member.documentation or contract.types[member.type].documentation, 200)
    found = islice(_hints(contract, member, path, seen), _MAX_HINTS)
    return OutlineField(place, name, meaning or "Not documented.", tuple(found))


def _hints(contract: Contract, member: ContractField, path: str, seen: Mapping[str, list[Json]]) -> Iterator[str]:
    own = f"{member.key}[]" if member.repeats else member.key
    fields = [(own, member)]
    for below, field in islice(outline(contract, Message(member.type)), _MAX_FIELDS):
        fields.append((own + below if below.startswith("[") else f"{own}.{below}", field))
    for inner, field in fields:
        scalar = contract.types[field.type]
        if isinstance(scalar, Scalar):
            hint = field_hint(field.key, scalar, field.documentation, seen.get(path + inner, ()))
            if hint:
                yield f"{inner} {hint}"


def _annotation(contract: Contract, member: ContractField | None, value: Json) -> str:
    if member is None:
        if isinstance(value, dict):
            return "Record"
        return "list[str]" if isinstance(value, list) else "str"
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
        return PLAIN_TYPES.get(type_.kind, "str")
    return "Record" if isinstance(type_, RecordType | MapOf) else "str"
