"""The arguments of a tool that is written in Python: a schema that every client takes, and a strict check."""

import difflib
import inspect
import json
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, get_type_hints

import pydantic

from bridge.errors import InvalidArguments, Json

_KEPT = ("description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_FORMS = {"date": "A date as YYYY-MM-DD.", "date-time": "A date and time in ISO 8601.", "time": "A time as HH:MM:SS."}
_DECIMAL = "A decimal number as a string, like 12.50."
_SAFE_DIGITS = 15


class Signature:
    """Reads the parameters of `function` after the first `skip`."""

    def __init__(self, function: Callable[..., Any], skip: int = 1) -> None:
        bound = inspect.ismethod(function)
        self._names, self._model, self.schema = _compile(getattr(function, "__func__", function), skip + bound)

    def check(self, arguments: Mapping[str, Json]) -> dict[str, Any]:
        """The Python values, defaults included. Raises `InvalidArguments`."""
        problems: list[str] = []
        meant = _as_meant(self.schema, dict(arguments), "", problems)
        try:
            checked = self._model.model_validate_json(json.dumps(meant), strict=True)
        except pydantic.ValidationError as error:
            named = {problem.partition(":")[0] for problem in problems}
            found = ((_place(detail["loc"]), detail["msg"]) for detail in error.errors())
            problems += [
                f"{place}: {message[0].lower()}{message[1:]}" for place, message in found if place not in named
            ]
        if problems:
            raise InvalidArguments(problems)
        return {name: value for name, (_, value) in zip(self._names, checked, strict=True)}


@lru_cache(maxsize=256)
def _compile(function: Callable[..., Any], skip: int) -> tuple[list[str], type[pydantic.BaseModel], dict[str, Json]]:
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    if untyped := [parameter.name for parameter in parameters if parameter.name not in hints]:
        raise TypeError(f"{function.__name__} needs a type for {', '.join(untyped)}")
    # Under aliases, as a parameter may be named like an attribute of pydantic's own.
    fields: dict[str, Any] = {
        f"field{number}": (hints[p.name], pydantic.Field(... if p.default is p.empty else p.default, alias=p.name))
        for number, p in enumerate(parameters)
    }
    model = pydantic.create_model(function.__name__, **fields)
    full = model.model_json_schema()
    return [parameter.name for parameter in parameters], model, _profile(full, full.get("$defs", {}), ())


def _profile(node: dict[str, Json], definitions: dict[str, Json], within: tuple[str, ...]) -> dict[str, Json]:
    """Pydantic's schema without references, unions or the other keywords that some client rejects."""
    if reference := node.get("$ref"):
        if reference in within:
            raise TypeError(f"clients cannot take a recursive argument like {reference.rpartition('/')[2]}")
        rest = {key: value for key, value in node.items() if key != "$ref"}
        return _profile({**definitions[reference.rpartition("/")[2]], **rest}, definitions, (*within, reference))
    if options := [option for option in node.get("anyOf", ()) if option.get("type") != "null"]:
        rest = {key: value for key, value in node.items() if key != "anyOf"}
        if [option.get("type") for option in options] == ["number", "string"]:  # as pydantic spells a Decimal
            return {"type": "string", "description": f"{node.get('description', '')} {_DECIMAL}".strip()}
        if len(options) == 1:
            return _profile({**options[0], **rest}, definitions, within)
    if not isinstance(kind := node.get("type"), str):
        raise TypeError(f"clients need one plain type for the argument {node.get('title', '')}, with or without None")
    schema = {"type": kind, **{key: node[key] for key in _KEPT if key in node}}
    notes = [node.get("description"), _FORMS.get(node.get("format", ""))]
    if choices := node.get("enum", [node["const"]] if "const" in node else None):
        if kind == "string":
            schema["enum"] = choices
        else:
            notes.append(f"One of {', '.join(map(json.dumps, choices))}.")
    if node.get("default") not in (None, ""):
        notes.append(f"Default: {json.dumps(node['default'])}.")
    if any(notes):
        schema["description"] = " ".join(filter(None, notes))
    if kind == "array":
        schema["items"] = _profile(node.get("items", {}), definitions, within)
    if "properties" in node:
        schema["properties"] = {name: _profile(part, definitions, within) for name, part in node["properties"].items()}
    if node.get("required"):
        schema["required"] = node["required"]
    return schema


def _as_meant(schema: dict[str, Json], value: Json, place: str, problems: list[str]) -> Json:
    """Undo the unambiguous slips of clients and models, and report unknown keys. All else is left for the check."""
    kind = schema["type"]
    if isinstance(value, str) and kind != "string":
        value = _parsed(value, kind)
    if isinstance(value, float) and not math.isfinite(value):
        problems.append(f"{place}: needs a finite number")
        return None
    if kind == "integer" and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    is_dated = any(_FORMS[form] in schema.get("description", "") for form in ("date", "date-time"))
    if is_dated and not re.match(r"[0-9]{4}-", str(value)):  # pydantic would take a number for a Unix time
        problems.append(f"{place}: needs to start with a date as YYYY-MM-DD")
    if kind == "string" and type(value) is int:
        return str(value)
    if isinstance(value, float) and _DECIMAL in schema.get("description", ""):
        if len(Decimal(repr(value)).normalize().as_tuple().digits) > _SAFE_DIGITS:
            problems.append(f"{place}: has more digits than a JSON number carries exactly; send it as a string")
        return repr(value)
    if kind == "array" and isinstance(value, list):
        return [_as_meant(schema["items"], item, f"{place}[{index}]", problems) for index, item in enumerate(value)]
    if "properties" not in schema or not isinstance(value, dict):
        return value
    meant, known = {}, schema["properties"]
    for key, item in value.items():
        inner = f"{place}.{key}" if place else key
        if key not in known:
            near = difflib.get_close_matches(key, known, 1)
            hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(known) or 'none'}"
            problems.append(f"{inner[:200]}: unknown key ({hint})")
        elif item is not None or key in schema.get("required", ()):
            meant[key] = _as_meant(known[key], item, inner, problems)
    return meant


def _parsed(text: str, kind: str) -> Json:
    if kind == "integer" and re.fullmatch(r"\s*[-+]?[0-9]{1,100}\s*", text):
        return int(text)
    try:
        value = json.loads(text.lower() if kind == "boolean" else text)
    except (ValueError, RecursionError):
        return text
    return text if value is None else value


def _place(steps: tuple[int | str, ...]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
