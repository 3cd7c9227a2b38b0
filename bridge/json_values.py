"""Python values as plain JSON, with nothing rounded, and paths into JSON."""

import dataclasses
import enum
import operator
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from functools import reduce
from typing import Any

LARGEST_EXACT = 2**53
"""Past this, most JSON readers round an integer."""


def to_json_value(value: object) -> Any:
    """Decimals, and integers too large for a JSON number, become strings. Raises `TypeError` for an unknown type."""
    match value:
        case enum.Enum():
            return to_json_value(value.value)
        case None | bool() | str() | float():
            return value
        case int():
            return value if abs(value) <= LARGEST_EXACT else str(value)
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
    if hasattr(value, "model_dump"):  # a pydantic model, without importing pydantic
        return to_json_value(value.model_dump())
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def exact_number(number: str) -> float | str:
    """A JSON number as a float if that is exact, and otherwise as text, which every numeric argument takes."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def to_json_result(value: object, warnings: list[str]) -> dict[str, Any]:
    """A tool's return value as a JSON object, with `warnings` added and none repeated."""
    result = to_json_value(value)
    if not isinstance(result, dict):
        result = {"result": result}
    existing = result.get("warnings")  # may be a backend's field of that name, in any form
    if existing is None:
        existing = []
    elif not isinstance(existing, list):
        existing = [existing]
    unique = {repr(warning): warning for warning in (*existing, *warnings)}
    if unique:
        result["warnings"] = list(unique.values())
    return dict(result)


def leaves(value: Any, path: str = "", *, max_items: int = 50) -> Iterator[tuple[str, Any]]:
    """Each non-empty scalar with its path, such as `orders[].id`. Only the first `max_items` of a list count."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key, max_items=max_items)
    elif isinstance(value, list):
        for item in value[:max_items]:
            yield from leaves(item, f"{path}[]", max_items=max_items)
    elif value is not None and value != "":
        yield path, value


def value_at(value: Any, path: Iterable[str | int]) -> Any:
    return reduce(operator.getitem, path, value)


def format_path(path: Iterable[str | int]) -> str:
    """Keys and indexes as text, such as `rows[3].id`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
