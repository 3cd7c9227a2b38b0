"""A curated tool's output schema, from its return type, and the means by which no result can fail on it.

A client that finds a result at odds with the schema reports an error, even for a write that has been applied.
"""

import dataclasses
import enum
import json
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from bridge.contract.json_schema import MAX_BYTES, MAX_DESCRIPTION
from bridge.contract.values.coercion import is_non_finite
from bridge.contract.wording import shortened
from bridge.errors import Json
from bridge.json_values import format_path, to_json_value

OFF_SCHEMA = "_off_schema"

_MAX_DEPTH = 6
_MAX_SET_ASIDE = 10
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_TEXT_FORMS = {Decimal: "A decimal number.", datetime: "ISO 8601.", date: "YYYY-MM-DD.", time: "HH:MM:SS."}

_ADDED_TO_ANY: dict[str, Json] = {
    "warnings": {"type": "array", "items": {"type": "string"}},
    "page": {"type": "array", "items": {"type": "object"}, "description": "Only on one page of a large result."},
    "next_cursor": {"type": "string"},
    OFF_SCHEMA: {"type": "object", "description": "Values that do not have their declared type, by path."},
}
_ADDED_TO_READS = _ADDED_TO_ANY | {"cache_age_s": {"type": "number"}}
_ADDED_TO_WRITES = _ADDED_TO_ANY | {
    "outcome": {"type": "string", "description": "`applied`, or `dry_run` if nothing was written."},
    **{key: {"type": "string"} for key in ("write_id", "cleanup", "evidence", "meaning", "real_call")},
    "preview": {"type": "object", "description": "Only from a dry run."},
    "replayed": {"type": "boolean"},
}


def result_schema(tool: Callable[..., object], *, writes: bool) -> dict[str, Json] | None:
    """None if the return type names no field. No field is required, since a page or a dry run lacks most of them."""
    added = _ADDED_TO_WRITES if writes else _ADDED_TO_READS
    returned = get_type_hints(tool, include_extras=True).get("return")
    for depth in range(_MAX_DEPTH, 0, -1):
        for has_notes in (True, False):
            schema = _Builder(has_notes).schema(returned, depth)
            if schema.get("type", "object") != "object":
                schema = {"type": "object", "properties": {"result": schema}}
            if "properties" not in schema:
                return None
            schema = _with_added(schema, added, _fields(_unwrapped(returned)[0]))
            if len(json.dumps(schema)) <= MAX_BYTES:
                return schema
    return None


def conforming(result: dict[str, Json], schema: dict[str, Json]) -> dict[str, Json]:
    """The result, with any value of another type than the schema's moved to `_off_schema`. None is lost or changed."""
    set_aside: dict[str, Json] = {}
    kept: dict[str, Json] = {}
    for key, value in result.items():
        misfits: dict[str, Json] = {}
        member = _without_misfits({key: value}, schema, [], misfits)
        if len(misfits) > _MAX_SET_ASIDE:  # a path for each row would make the result too large
            member, misfits = {}, {key: value}
        kept |= member
        set_aside |= misfits
    return kept | {OFF_SCHEMA: set_aside} if set_aside else result


def _without_misfits(value: Json, schema: dict[str, Json], path: list[str | int], misfits: dict[str, Json]) -> Json:
    if isinstance(value, list):
        return [_without_misfits(item, schema["items"], [*path, n], misfits) for n, item in enumerate(value)]
    if "properties" not in schema:
        return value
    kept = {}
    for key, item in value.items():
        part = schema["properties"].get(key)
        if part and not _has_type(item, part):
            misfits[format_path([*path, key])] = item
        else:
            kept[key] = _without_misfits(item, part, [*path, key], misfits) if part else item
    return kept


def _has_type(value: Json, schema: dict[str, Json]) -> bool:
    """A list has it only if all its items do, since taking one out would renumber the rest."""
    if is_non_finite(value):  # it is sent as null
        return False
    found = next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), None)
    if found == schema["type"] == "array":
        return all(_has_type(item, schema["items"]) for item in value)
    return found == schema["type"] or (found, schema["type"]) == ("integer", "number")


def _with_added(schema: dict[str, Json], added: dict[str, Json], own_fields: Mapping[str, Any]) -> dict[str, Json]:
    """With the keys that the bridge adds. One that the tool has too, with another type, may hold either."""
    properties = dict(schema["properties"])
    for key, part in added.items():
        if key not in own_fields:
            properties[key] = part
        elif key in properties and properties[key]["type"] != part["type"]:
            del properties[key]
    return schema | {"properties": properties}


@dataclasses.dataclass(frozen=True)
class _Builder:
    """Describes what `to_json_value` makes of a type, in the keywords that every client takes."""

    has_notes: bool

    def schema(self, hint: Any, depth: int) -> dict[str, Json]:
        """It has no `type` if the value may be null or of several types, which those keywords cannot say."""
        hint, note = _unwrapped(hint)
        schema = self._bare(hint, depth)
        description = " ".join(filter(None, [note, schema.pop("description", None)]))
        if description and self.has_notes:
            schema["description"] = shortened(description, MAX_DESCRIPTION)
        return schema

    def _bare(self, hint: Any, depth: int) -> dict[str, Json]:
        kind, arguments = get_origin(hint) or hint, get_args(hint)
        if kind in (Union, UnionType):
            options = [self.schema(each, 0) for each in arguments if each is not NoneType]
            return {"description": options[0].get("description") if len(options) == 1 else None}
        if kind is Literal:
            return _choice(arguments)
        if not isinstance(kind, type):
            return {}
        if issubclass(kind, enum.Enum):
            return _choice(list(kind))
        if kind in _TEXT_FORMS:
            return {"type": "string", "description": _TEXT_FORMS[kind]}
        if kind in (bool, int, float, str):
            return {"type": _JSON_TYPES[kind]}
        if kind in (list, Sequence) or (kind is tuple and arguments[1:] == (...,)):
            items = self.schema(arguments[0], depth) if arguments else {}
            return {"type": "array", "items": items} if "type" in items else {}
        fields = _fields(kind)
        if fields and depth:
            return self._record(fields, depth)
        return {"type": "object"} if fields or issubclass(kind, Mapping) else {}

    def _record(self, fields: Mapping[str, Any], depth: int) -> dict[str, Json]:
        parts = {name: self.schema(hint, depth - 1) for name, hint in fields.items()}
        typed = {
            name: part for name, part in parts.items() if "type" in part and name.isascii() and name.isidentifier()
        }
        others = [
            f"{name} ({part['description']})" if "description" in part else name
            for name, part in parts.items()
            if name not in typed
        ]
        description = f"Also, null or of no single type: {', '.join(others)}" if others else None
        return {"type": "object", "properties": typed, "description": description}


def _unwrapped(hint: Any) -> tuple[Any, str | None]:
    """The type itself, and the description that a `pydantic.Field` gives it."""
    note = None
    while get_origin(hint) in (Annotated, Required, NotRequired):
        hint, *extras = get_args(hint)
        note = next((each.description for each in extras if isinstance(each, FieldInfo) and each.description), note)
    return hint, note


def _fields(kind: Any) -> dict[str, Any]:
    """The types of the fields of a dataclass, a pydantic model or a `TypedDict`. Empty for any other type."""
    kind = get_origin(kind) or kind
    if not isinstance(kind, type):
        return {}
    if issubclass(kind, BaseModel):
        return {name: Annotated[each.annotation, each] for name, each in kind.model_fields.items() if not each.exclude}
    if dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind, include_extras=True)
        return {field.name: hints[field.name] for field in dataclasses.fields(kind)}
    return get_type_hints(kind, include_extras=True) if hasattr(kind, "__required_keys__") else {}


def _choice(choices: Sequence[object]) -> dict[str, Json]:
    """Not an `enum`: a code that the dictionary does not know arrives as another text."""
    values = to_json_value(list(choices))
    kinds = {_JSON_TYPES.get(type(value)) for value in values}
    schema = {"description": f"One of {', '.join(json.dumps(each, ensure_ascii=False) for each in values)}."}
    return schema | {"type": kinds.pop()} if len(kinds) == 1 and kinds.isdisjoint([None, "array"]) else schema
