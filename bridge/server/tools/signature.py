"""The arguments of a tool that is written in Python: a schema that every client accepts, and a strict check."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, get_type_hints

import pydantic

from bridge.contract.values import coercion
from bridge.contract.values.lexical import InvalidValue
from bridge.contract.values.problems import Problems
from bridge.errors import InvalidArguments, Json
from bridge.json_values import MAX_DIGITS, format_path, walk

_KEPT_KEYWORDS = ("description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "format")
_FORMAT_NOTES = {
    "date": "A date as YYYY-MM-DD.",
    "date-time": "A date and time in ISO 8601.",
    "time": "A time as HH:MM:SS.",
    "decimal": "A decimal number as a string, like 12.50.",
}
_ANY_VALUE = pydantic.TypeAdapter[Any](Any)
"""Turns the dataclasses and models in a value into dicts."""


class Signature:
    """The schema and the argument check for the parameters of `function` after the first `skip`."""

    def __init__(self, function: Callable[..., Any], skip: int = 1) -> None:
        if inspect.ismethod(function):
            function, skip = function.__func__, skip + 1
        self._names, self._model, self._schema_with_formats = _compile(function, skip)
        self.schema = _without_formats(self._schema_with_formats)

    def check(self, arguments: Mapping[str, Json]) -> dict[str, Any]:
        """The arguments as Python values, defaults included. Raises `InvalidArguments`."""
        problems = Problems()
        try:
            coerced = _coerce(self._schema_with_formats, dict(arguments), "", problems)
            checked = self._model.model_validate_json(json.dumps(coerced), strict=True)
        except RecursionError:
            problems.add("", "nested too deeply")
        except pydantic.ValidationError as error:
            for detail in error.errors():
                problems.add(format_path(detail["loc"]), detail["msg"][0].lower() + detail["msg"][1:])
        problems.raise_if_any()
        values = {name: value for name, (_, value) in zip(self._names, checked, strict=True)}
        _refuse_huge_numbers(values)
        return values


@lru_cache(maxsize=256)
def _compile(function: Callable[..., Any], skip: int) -> tuple[list[str], type[pydantic.BaseModel], dict[str, Json]]:
    """The parameters' names, a pydantic model of them, and its simplified schema."""
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    untyped = [parameter.name for parameter in parameters if parameter.name not in hints]
    if untyped:
        raise TypeError(f"{function.__name__} needs a type for {', '.join(untyped)}")
    # The real names are aliases, because a parameter may be named like one of pydantic's own attributes.
    fields: dict[str, Any] = {
        f"field{number}": (hints[p.name], pydantic.Field(... if p.default is p.empty else p.default, alias=p.name))
        for number, p in enumerate(parameters)
    }
    model = pydantic.create_model(function.__name__, **fields)
    full = model.model_json_schema()
    return [parameter.name for parameter in parameters], model, _simplify(full, full.get("$defs", {}), ())


def _simplify(node: dict[str, Json], definitions: dict[str, Json], within: tuple[str, ...]) -> dict[str, Json]:
    """Pydantic's schema without references, unions or the other keywords that some client rejects, except `format`."""
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        if name in within:
            raise TypeError(f"clients cannot take a recursive argument like {name}")
        rest = {key: value for key, value in node.items() if key != "$ref"}
        return _simplify({**definitions[name], **rest}, definitions, (*within, name))
    options = [option for option in node.get("anyOf", ()) if option.get("type") != "null"]
    if [option.get("type") for option in options] == ["number", "string"]:  # pydantic's schema for a Decimal
        node = {"type": "string", "format": "decimal", "description": node.get("description")}
    elif len(options) == 1:
        rest = {key: value for key, value in node.items() if key != "anyOf"}
        return _simplify({**options[0], **rest}, definitions, within)
    kind = node.get("type")
    if not isinstance(kind, str):
        raise TypeError(f"clients need one plain type for the argument {node.get('title', '')}, with or without None")
    schema = {"type": kind, **{key: node[key] for key in _KEPT_KEYWORDS if key in node}}
    notes = [node.get("description"), _FORMAT_NOTES.get(node.get("format", ""))]
    choices = node.get("enum", [node["const"]] if "const" in node else None)
    if choices and kind == "string":
        schema["enum"] = choices
    elif choices:
        notes.append(f"One of {', '.join(map(json.dumps, choices))}.")
    if node.get("default") not in (None, ""):
        notes.append(f"Default: {json.dumps(node['default'])}.")
    if any(notes):
        schema["description"] = " ".join(filter(None, notes))
    if kind == "array":
        schema["items"] = _simplify(node.get("items", {}), definitions, within)
    if "properties" in node:
        schema["properties"] = {name: _simplify(part, definitions, within) for name, part in node["properties"].items()}
    if node.get("required"):
        schema["required"] = node["required"]
    return schema


def _without_formats(schema: dict[str, Json]) -> dict[str, Json]:
    """The schema to publish: the check needs `format`, but some clients reject it."""
    published = {key: value for key, value in schema.items() if key != "format"}
    if "items" in schema:
        published["items"] = _without_formats(schema["items"])
    if "properties" in schema:
        published["properties"] = {name: _without_formats(part) for name, part in schema["properties"].items()}
    return published


def _coerce(schema: dict[str, Json], value: Json, path: str, problems: Problems) -> Json:
    """Convert unambiguous forms throughout a value, and report unknown keys. All else is left for pydantic."""
    if schema["type"] not in ("array", "object"):
        return _coerce_scalar(schema, value, path, problems)
    wanted = list if schema["type"] == "array" else dict
    try:
        value = coercion.parse_json_text(value, wanted, path, refuse_inexact=_has_untyped_part(schema))
    except coercion.InexactNumber as error:
        problems.add(path, str(error))
    if "items" in schema and isinstance(value, list):
        return [_coerce(schema["items"], item, f"{path}[{index}]", problems) for index, item in enumerate(value)]
    if "properties" not in schema or not isinstance(value, dict):
        return value
    coerced, known = {}, schema["properties"]
    for key, item in value.items():
        item_path = f"{path}.{key}" if path else key
        if key not in known:
            problems.add(item_path[:200], coercion.unknown_field(key, known))
        elif item is not None or key in schema.get("required", ()):
            coerced[key] = _coerce(known[key], item, item_path, problems)
    return coerced


def _coerce_scalar(schema: dict[str, Json], value: Json, path: str, problems: Problems) -> Json:
    with suppress(InvalidValue):  # the value stays as it is, and is refused below or by pydantic
        match schema["type"], value:
            case "boolean", str():
                value = coercion.parse_scalar("boolean", value)
            case "number", str():
                value = float(coercion.parse_scalar("float", value))
            case "integer", str():  # "3.0" is read as 3.0 first
                value = int(coercion.parse_scalar("integer", coercion.parse_json_text(value.strip(), float, path)))
            case "integer", float():
                value = coercion.parse_scalar("integer", value)
            case "string", int() | float():
                value = coercion.to_lexical("decimal" if schema.get("format") == "decimal" else "string", value)
    if coercion.is_non_finite(value):
        problems.add(path, "needs a finite number")
    elif isinstance(value, str) and "\0" in value:
        problems.add(path, "holds the character U+0000, which is not allowed")
    elif schema.get("format") == "decimal" and isinstance(value, float):
        problems.add(path, "has more digits than a JSON number carries exactly; send it as a string")
    elif schema.get("format") in ("date", "date-time") and not re.match(r"[0-9]{4}-", str(value)):
        problems.add(path, "needs to start with a date as YYYY-MM-DD")  # pydantic would read a number as a Unix time
    return value


def _refuse_huge_numbers(values: dict[str, Any]) -> None:
    """pydantic reads a long integer as an infinite float, and "1e999999999" as a `Decimal` of a billion digits."""
    for path, value in walk(_ANY_VALUE.dump_python(values, warnings=False)):
        for number in value if isinstance(value, set | frozenset) else [value]:
            if coercion.is_non_finite(number):
                raise InvalidArguments([f"{format_path(path)}: needs a finite number"])
            if isinstance(number, Decimal) and _digits_written_out(number) > MAX_DIGITS:
                raise InvalidArguments([f"{format_path(path)}: is a number of more than {MAX_DIGITS:,} digits"])


def _digits_written_out(number: Decimal) -> int:
    _, digits, exponent = number.as_tuple()
    return max(len(digits) + exponent, len(digits), -exponent) if isinstance(exponent, int) else 0


def _has_untyped_part(schema: dict[str, Json]) -> bool:
    """Whether the schema holds an object that takes any keys."""
    if "properties" in schema:
        return any(map(_has_untyped_part, schema["properties"].values()))
    return _has_untyped_part(schema["items"]) if "items" in schema else schema["type"] == "object"
