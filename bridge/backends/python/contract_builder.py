"""Describe a repository's functions as a contract, from which tools are generated."""

import json

from bridge.backends.python.calls.binder import COLLECTIONS, form
from bridge.backends.python.calls.conversions import CONVERSIONS
from bridge.backends.python.repository import ANY, NONE, Function, Parameter, Repository, ValueShape
from bridge.contract.model import (
    UNTYPED,
    Anything,
    Contract,
    ContractField,
    ListOf,
    MapOf,
    Message,
    Operation,
    RecordType,
    Scalar,
    Type,
)

_FLOAT = ValueShape("float")
_JSON_KINDS = ("any", "str", "int", "float", "bool", "dict", *COLLECTIONS)


def contract_of(repository: Repository) -> Contract:
    types = _TypeTable()
    operations = {function.name: types.operation(function) for function in repository.functions}
    return Contract(operations, types.table, repository.name, notes=repository.notes)


class _TypeTable:
    """Collects the contract's types, giving each distinct shape one key."""

    def __init__(self) -> None:
        self.table: dict[str, Type] = {UNTYPED: Anything()}
        self._keys: dict[ValueShape, str] = {ANY: UNTYPED, NONE: UNTYPED}

    def operation(self, function: Function) -> Operation:
        key = f"arguments of {function.name}"
        fields = [self._parameter(each, each.shape) for each in function.parameters if each.shape]
        self.table[key] = RecordType(tuple(fields))
        output = Message(self._key(function.returns))
        alias = "" if function.name == function.attribute and "." not in function.name else function.attribute
        return Operation(function.name, Message(key), output, function.documentation, alias, function.module)

    def _parameter(self, parameter: Parameter, shape: ValueShape) -> ContractField:
        notes = [parameter.documentation.rstrip(".")]
        if shape == ANY and parameter.hint != ANY:
            shape, remark = _guessed_type(parameter.hint)
            notes.append(remark)
        elif len(_members(shape)) > 1:
            notes.append(f"Takes {form(shape)}")
        if parameter.is_path or any(member.kind == "path" for member in _members(shape)):
            notes.append("A path inside the declared folder")
        if parameter.default:
            notes.append(f"Default: {parameter.default}")
        documentation = " ".join(f"{note}." for note in notes if note)
        return self._field(parameter.key, shape, parameter.required, documentation)

    def _field(self, name: str, shape: ValueShape, required: bool, documentation: str = "") -> ContractField:
        nillable = shape.kind == "union" and NONE in shape.parts
        return ContractField(
            name, self._key(shape), name, min=int(required), nillable=nillable, documentation=documentation
        )

    def _key(self, shape: ValueShape) -> str:
        if shape.kind == "union":
            # Some clients reject unions, so only the first member is published. A float takes in an int.
            first = _members(shape)[0]
            return self._key(_FLOAT if first.kind == "int" and _FLOAT in shape.parts else first)
        if shape not in self._keys:
            self._keys[shape] = key = f"{shape.kind} {len(self._keys)}"
            self.table[key] = self._type(shape)
        return self._keys[shape]

    def _type(self, shape: ValueShape) -> Type:
        match shape.kind:
            case "choice":
                is_integer = all(type(value) is int for value in shape.values)
                choices = tuple(value if isinstance(value, str) else json.dumps(value) for value in shape.values)
                meanings = ", ".join(f"{value} is {name}" for value, name in zip(choices, shape.names, strict=False))
                if is_integer:
                    return Scalar("integer", documentation=meanings, choices=choices)
                return Scalar("string", choices=choices)
            case "row":
                item = shape.parts[0] if len(set(shape.parts)) == 1 else ANY
                return ListOf(self._key(item), min_length=len(shape.parts), max_length=len(shape.parts))
            case "dict":
                return MapOf(self._key(shape.parts[1]))
            case "record":
                fields = zip(shape.names, shape.parts, strict=True)
                name = shape.target.partition(":")[2]
                return RecordType(tuple(self._field(key, part, key in shape.required) for key, part in fields), name)
        return ListOf(self._key(shape.parts[0])) if shape.kind in COLLECTIONS else CONVERSIONS[shape.kind][0]


def _members(shape: ValueShape) -> list[ValueShape]:
    return [member for member in shape.parts if member != NONE] if shape.kind == "union" else [shape]


def _guessed_type(hint: ValueShape) -> tuple[ValueShape, str]:
    """The shape to publish for a guessed type, and a remark for the description."""
    if hint.kind in _JSON_KINDS:
        return hint, "The type is inferred: any JSON value is passed on as it is"
    remark = f'Seems to take {{"_type": "{hint.kind}", "value": V}}, where V is {form(hint)}'
    return ValueShape("dict", (ValueShape("str"), ANY)), remark
