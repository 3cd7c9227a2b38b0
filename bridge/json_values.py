"""Python values as plain JSON, with nothing rounded, and paths into JSON."""

import dataclasses
import enum
import json
import math
import operator
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal, InvalidOperation
from functools import reduce
from typing import Any

LARGEST_EXACT = 2**53
"""Past this, most JSON readers round an integer."""

MAX_DIGITS = 4000
"""The most digits of a number in arguments. Python refuses to print an integer that is much longer."""

SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a UTF-16 pair, or a byte that was not UTF-8 in a flag or an environment variable. UTF-8 cannot carry one."""

LONG_TEXT = 1_000_000

_TOO_LONG: int = 10**MAX_DIGITS
_SMALL_CHARACTERS = 16_000
_CHARACTERS_PER_PART = 50  # a key or value costs about as much as this many characters of text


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
    try:
        return float(number) if Decimal(repr(float(number))) == Decimal(number) else number
    except InvalidOperation:  # an exponent of 19 digits or more
        return number


def parse_integer(digits: str) -> int:
    """For `json.loads`: one that is too long becomes a value that `find_invalid_json` reports, with its path."""
    return int(digits) if len(digits.lstrip("-")) <= MAX_DIGITS else _TOO_LONG


def is_too_long(number: int) -> bool:
    return abs(number) >= _TOO_LONG


def find_invalid_json(value: Any) -> tuple[str, str] | None:
    """The path and the problem of a key or value that Python's parsers take, but that cannot be written as JSON."""
    for path, part in walk(value):
        problem = _scalar_problem(part)
        if problem:
            return escape_surrogates(format_path(path))[:200], problem
    return None


def _scalar_problem(value: object) -> str | None:
    if isinstance(value, str):
        found = SURROGATE.search(value)
        return f"holds the lone surrogate U+{ord(found[0]):04X}, which is half of a character" if found else None
    if isinstance(value, float) and not math.isfinite(value):
        return "needs a finite number, below 1.8e308; send any other as a string"
    if isinstance(value, int) and is_too_long(value):
        return f"is a number of more than {MAX_DIGITS:,} digits"
    return None


def escape_surrogates(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def walk(value: Any) -> Iterator[tuple[list[str | int], Any]]:
    """Each key and value at any depth, in order, with its path: one list, which changes as the walk goes on."""
    path: list[str | int] = []
    yield path, value
    open_containers = [_members(value)] if isinstance(value, dict | list | tuple) else []
    while open_containers:
        del path[len(open_containers) - 1 :]
        member = next(open_containers[-1], None)
        if member is None:
            open_containers.pop()
            continue
        step, item = member
        path.append(step)
        if isinstance(step, str):
            yield path, step
        yield path, item
        if isinstance(item, dict | list | tuple):
            open_containers.append(_members(item))


def _members(container: dict[str, Any] | Sequence[Any]) -> Iterator[tuple[str | int, Any]]:
    return iter(container.items()) if isinstance(container, dict) else enumerate(container)


def is_small(value: Any) -> bool:
    """Whether a pass over the value is too brief to need a thread. It looks at no more than a small value's worth."""
    characters = 0
    for _, part in walk(value):
        characters += _CHARACTERS_PER_PART + (len(part) if isinstance(part, str) else 0)
        if characters > _SMALL_CHARACTERS:
            return False
    return True


def depth_of(value: Any) -> int:
    """How many lists and objects are nested in each other, at most."""
    return max((len(path) + 1 for path, part in walk(value) if isinstance(part, dict | list)), default=0)


def to_json_result(value: object, warnings: list[str]) -> dict[str, Any]:
    """A tool's return value as a JSON object, with `warnings` added and none repeated."""
    result = to_json_value(value)
    return with_warnings(result if isinstance(result, dict) else {"result": result}, warnings)


def with_warnings(result: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    """A copy of a result that is JSON already, with `warnings` added and none repeated."""
    existing = result.get("warnings")  # may be a backend's field of that name, in any form
    if existing is None:
        existing = []
    elif not isinstance(existing, list):
        existing = [existing]
    unique = {repr(warning): warning for warning in (*existing, *warnings)}
    return {**result, "warnings": list(unique.values())} if unique else dict(result)


def map_long_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy in which `change` has replaced each text of over `LONG_TEXT` characters, such as a file in base64."""
    if isinstance(value, dict):
        return {key: map_long_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_long_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) and len(value) > LONG_TEXT else value


def json_pieces(value: Any) -> Iterator[str]:
    """What `json.dumps` gives with sorted keys, in pieces, so that no long text is copied whole."""
    marker, texts = uuid.uuid4().hex, list[str]()

    def set_aside(long_text: _LongText) -> str:
        texts.append(long_text.text)
        return marker

    first, *others = json.dumps(map_long_texts(value, _LongText), sort_keys=True, default=set_aside).split(marker)
    yield first
    for text, after in zip(texts, others, strict=True):
        for start in range(0, len(text), LONG_TEXT):
            yield json.dumps(text[start : start + LONG_TEXT])[1:-1]
        yield after


@dataclasses.dataclass(frozen=True, slots=True)
class _LongText:
    text: str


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
