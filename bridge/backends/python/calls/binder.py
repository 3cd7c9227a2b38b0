"""A caller's JSON as the Python values of one call: strict where there is an annotation, unchanged where not."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from bridge.backends.python.calls import conversions
from bridge.backends.python.calls.path_guard import objection
from bridge.backends.python.repository import ANY, Kind, Parameter, ValueShape
from bridge.contract import keys
from bridge.contract.values.coercion import InexactNumber, is_non_finite, parse_json_text, unknown_field
from bridge.contract.values.lexical import InvalidValue
from bridge.contract.wording import quoted
from bridge.errors import InvalidArguments, Json

COLLECTIONS: dict[Kind, Callable[[Any], object]] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
NAMEABLE: dict[str, ValueShape] = {
    **{kind: ValueShape(kind) for kind in conversions.PUBLISHED if kind != "path"},
    **{kind: ValueShape(kind, (ANY,)) for kind in COLLECTIONS},
    "dict": ValueShape("dict", (ValueShape("str"), ANY)),
}
"""What `_type` may name where any value is taken."""

_OWN_KINDS: dict[type, tuple[Kind, ...]] = {
    str: ("path", "str"),
    bool: ("bool",),
    int: ("int", "float"),
    float: ("float",),
    list: ("list", "tuple", "row", "set", "frozenset"),
    dict: ("dict", "record"),
}

_Read: TypeAlias = tuple[Json, Any]
"""The normal form of a value, and what the function gets."""


@dataclass(frozen=True, eq=False)
class Built:
    """An object that only the worker can make. Without `positional`, it is the target itself."""

    target: str
    positional: tuple[object, ...] | None = None
    named: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class BoundCall:
    normal: dict[str, Json]
    positional: list[object]
    named: dict[str, object]


class _Refused(Exception):
    def __init__(self, *problems: str) -> None:
        self.problems = problems


class Binder:
    def __init__(self, folder: Path | None, nesting: int) -> None:
        self._folder = folder
        self._nesting = nesting

    def bind(self, parameters: tuple[Parameter, ...], arguments: Mapping[str, Json]) -> BoundCall:
        """Raises `InvalidArguments`."""
        offered = {each.key: each for each in parameters if each.shape}
        given, problems = _by_key(arguments, offered)
        read: dict[str, _Read] = {}
        for key, parameter in offered.items():
            try:
                if key in given:
                    read[key] = self._argument(parameter, given[key])
                elif parameter.required:
                    problems.append(f"{key}: is required: {form(parameter.shape or ANY)}")
            except _Refused as refusal:
                problems += refusal.problems
            except RecursionError:
                problems.append(f"{key}: nested too deeply")
        if problems:
            raise InvalidArguments(problems)
        positional, named = _arranged(parameters, {key: value for key, (_, value) in read.items()})
        return BoundCall({key: normal for key, (normal, _) in read.items()}, positional, named)

    def _argument(self, parameter: Parameter, given: Json) -> _Read:
        normal, value = self._value(parameter.shape or ANY, given, parameter.key, 0)
        if parameter.is_path:
            for text in texts_in(value):
                self._confine(text, parameter.key)
        return normal, value

    def _confine(self, text: str, path: str) -> None:
        if problem := objection(text, self._folder):
            raise _Refused(f"{path}: {problem}")

    def _value(self, shape: ValueShape, given: Json, path: str, depth: int) -> _Read:
        if depth > self._nesting:
            raise _Refused(f"{path[:100]}: nested more than {self._nesting} levels deep")
        try:
            return self._fitted(shape, given, path, depth + 1)
        except InexactNumber as error:
            raise _Refused(f"{path}: {error}") from None
        except InvalidValue:
            raise _Refused(f"{path}: must be {form(shape)}; got {quoted(given)}") from None

    def _fitted(self, shape: ValueShape, given: Json, path: str, depth: int) -> _Read:
        match shape.kind:
            case "any":
                return given, self._anything(given, path, depth)
            case "none" if given is None:
                return None, None
            case "none":
                raise InvalidValue
            case "union":
                return self._union(shape, given, path, depth)
            case "choice":
                return _choice(shape, given)
            case "dict":
                return self._dict(shape, _container(dict, given), path, depth)
            case "record":
                return self._record(shape, _container(dict, given), path, depth)
            case "list" | "tuple" | "set" | "frozenset" | "row":
                return self._collection(shape, _container(list, given), path, depth)
        normal, value = conversions.read(shape.kind, given)
        if shape.kind == "path":
            self._confine(normal, path)
            return normal, Built(shape.target, (value,))
        return normal, value

    def _anything(self, given: Json, path: str, depth: int) -> object:
        if named := _named_shape(given):
            return self._value(named, given[keys.VALUE], f"{path}.{keys.VALUE}", depth)[1]
        if isinstance(given, list | dict):
            return self._fitted(NAMEABLE["list" if isinstance(given, list) else "dict"], given, path, depth)[1]
        if is_non_finite(given):
            raise _Refused(f'{path}: is not a JSON number; write it like {{"_type": "float", "value": "NaN"}}')
        return given

    def _union(self, shape: ValueShape, given: Json, path: str, depth: int) -> _Read:
        """A member that takes the value as it is comes before one that reads it, so "5" stays text if it may."""
        members = [member for member in shape.parts if member.kind != "none" or given is None]
        if len(members) == 1:
            return self._value(members[0], given, path, depth)
        if (named := _named_shape(given)) and any(member.kind == named.kind for member in members):
            return given, self._anything(given, path, depth)
        own = _OWN_KINDS.get(type(given), ())
        for member in sorted(members, key=lambda each: own.index(each.kind) if each.kind in own else len(own)):
            if member.kind == "path" and isinstance(given, str):
                return self._value(member, given, path, depth)
            with suppress(_Refused):
                return given, self._value(member, given, path, depth)[1]
        raise InvalidValue

    def _collection(self, shape: ValueShape, given: list[Json], path: str, depth: int) -> _Read:
        shapes = shape.parts if shape.kind == "row" else shape.parts * len(given)
        if len(shapes) != len(given):
            raise InvalidValue
        read = [self._value(shapes[index], item, f"{path}[{index}]", depth) for index, item in enumerate(given)]
        try:
            return [normal for normal, _ in read], COLLECTIONS.get(shape.kind, tuple)(value for _, value in read)
        except TypeError:
            raise _Refused(f"{path}: is a set, which cannot hold lists or objects") from None

    def _dict(self, shape: ValueShape, given: dict[str, Json], path: str, depth: int) -> _Read:
        normal, value = {}, {}
        for name, item in given.items():
            here = f"{path}.{name[:100]}"
            key = self._value(shape.parts[0], name, here, depth)[1]
            if key in value:
                raise _Refused(f"{here}: is the same key as another")
            normal[name], value[key] = self._value(shape.parts[1], item, here, depth)
        return normal, value

    def _record(self, shape: ValueShape, given: dict[str, Json], path: str, depth: int) -> _Read:
        fields = dict(zip(shape.names, shape.parts, strict=True))
        given, misnamed = _by_key(given, fields)
        problems = [f"{path}.{problem}" for problem in misnamed]
        problems += [
            f"{path}.{name}: is required: {form(fields[name])}" for name in shape.required if name not in given
        ]
        if problems:
            raise _Refused(*problems)
        read = {name: self._value(fields[name], item, f"{path}.{name}", depth) for name, item in given.items()}
        members = {name: value for name, (_, value) in read.items()}
        return {name: normal for name, (normal, _) in read.items()}, Built(shape.target, (), members)


def texts_in(value: object) -> Iterator[str]:
    match value:
        case str():
            yield value
        case bytes():
            yield value.decode(errors="replace")
        case Built():
            yield from texts_in([value.positional, *value.named.values()])
        case dict():
            yield from texts_in([*value, *value.values()])
        case list() | tuple() | set() | frozenset():
            for item in value:
                yield from texts_in(item)


def form(shape: ValueShape) -> str:
    """What a value must look like, to follow "must be"."""
    match shape.kind:
        case "any":
            return "any value"
        case "none":
            return "null"
        case "union":
            return "; or ".join(dict.fromkeys(form(member) for member in shape.parts))
        case "choice":
            return f"one of {', '.join(json.dumps(value, ensure_ascii=False) for value in shape.values)}"
        case "row":
            return f"a list of exactly {len(shape.parts)} items"
        case "dict" | "record":
            return "an object"
    return "a list" if shape.kind in COLLECTIONS else conversions.form(shape.kind)


def _arranged(parameters: tuple[Parameter, ...], values: dict[str, Any]) -> tuple[list[object], dict[str, object]]:
    """By position for as long as none is left out, since a decorator may not know the names."""
    positional: list[object] = []
    named: dict[str, object] = {}
    gap = ""
    for parameter in parameters:
        key, passing = parameter.key, parameter.passing
        if key not in values or (passing == "rest" and not values[key]):
            gap = gap or key
        elif passing == "extra":
            if twice := values[key].keys() & {each.name for each in parameters if each.passing in ("either", "name")}:
                raise InvalidArguments([f"{key}: cannot hold {min(twice)}, which is a parameter of its own"])
            named |= values[key]
        elif passing == "name" or (gap and passing == "either"):
            named[parameter.name] = values[key]
        elif gap:
            raise InvalidArguments([f"{key}: is passed by position, so it can be given only together with {gap}"])
        else:
            positional += values[key] if passing == "rest" else [values[key]]
    return positional, named


def _named_shape(given: Json) -> ValueShape | None:
    if isinstance(given, dict) and given.keys() == {keys.TYPE, keys.VALUE} and isinstance(given[keys.TYPE], str):
        return NAMEABLE.get(given[keys.TYPE])
    return None


def _choice(shape: ValueShape, given: Json) -> _Read:
    spellings = [json.dumps(value) for value in shape.values]
    for options, wanted in ((spellings, json.dumps(given)), (spellings, given), (list(shape.names), given)):
        if wanted in options:
            index = options.index(wanted)
            value = shape.values[index]
            return value, Built(f"{shape.target}.{shape.names[index]}") if shape.target else value
    raise InvalidValue


def _container(kind: type, given: Json) -> Json:
    """The list or dict that was given, directly or as JSON text. Raises `InvalidValue`."""
    parsed = parse_json_text(given, kind, refuse_inexact=True)
    if not isinstance(parsed, kind):
        raise InvalidValue
    return parsed


def _by_key(given: Mapping[str, Json], known: Collection[str]) -> tuple[dict[str, Json], list[str]]:
    """The values under their own keys, however those were spelt, and what is wrong with the other names."""
    spellings = keys.spellings(known)
    found, problems = {}, []
    for name, value in given.items():
        key = spellings.get(name)
        if key is None:
            problems.append(f"{name[:100]}: {unknown_field(name, known)}")
        elif key != name and key in given:
            problems.append(f"{name}: is given twice, also as {key}")
        else:
            found[key] = value
    return found, problems
