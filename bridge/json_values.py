"""Python values as plain JSON, with nothing rounded."""

import dataclasses
import enum
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

_EXACT_IN_A_DOUBLE = 2**53


def to_json_value(value: object) -> Any:
    match value:
        case enum.Enum():
            return to_json_value(value.value)
        case None | bool() | str() | float():
            return value
        case int():
            return value if abs(value) <= _EXACT_IN_A_DOUBLE else str(value)
        case Decimal():
            return f"{value:f}"
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {str(key): to_json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [to_json_value(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: to_json_value(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if dump := getattr(value, "model_dump", None):  # a pydantic model, without importing pydantic
        return to_json_value(dump())
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def exact_number(number: str) -> float | str:
    """A number as a user wrote it: as a float if that is exact, else as text, which every numeric argument takes."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def to_json_result(value: object, warnings: list[str]) -> dict[str, Any]:
    """A tool's return value as a JSON object, with each warning that arose on the way, once."""
    result = to_json_value(value)
    if not isinstance(result, dict):
        result = {"result": result}
    own = result.get("warnings")  # may be a backend's field of that name, in any form
    if not isinstance(own, list):
        own = [] if own is None else [own]
    if once := {repr(warning): warning for warning in (*own, *warnings)}:
        result["warnings"] = list(once.values())
    return dict(result)
