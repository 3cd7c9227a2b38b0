"""Convert a JSON scalar to a Python value, exactly or not at all."""

import base64
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

from bridge.backends.python.repository import Kind
from bridge.backends.python.worker.results import NON_FINITE
from bridge.contract.model import Scalar
from bridge.contract.values import scalars
from bridge.contract.values.coercion import is_non_finite, parse_scalar
from bridge.contract.values.lexical import InvalidValue, lexical_matcher
from bridge.errors import Json
from bridge.json_values import MAX_DIGITS

_TOO_PRECISE = re.compile(r"\.\d{6}0*[1-9]")
"""A fraction of a second that is finer than Python's microseconds."""
_FORMS: dict[Kind, str] = {
    "Fraction": "a fraction, like 1/3",
    "complex": "a complex number, like 1+2j",
    "UUID": "a UUID",
    "float": "a number that a float holds exactly, or NaN, INF or -INF",
    "time": "a time, hh:mm:ss, to the microsecond at most",
    "datetime": "a date and time, like 2024-01-31T09:30:00Z, to the microsecond at most",
    "timedelta": "a duration, like P1DT2H, without years or months",
}
"""For the kinds that take less than their published type does."""


def form(kind: Kind) -> str:
    """What a value must look like, as words that follow "must be"."""
    scalar, _ = CONVERSIONS[kind]
    return _FORMS.get(kind) or scalars.form(scalar, {})


def read(kind: Kind, value: Json) -> tuple[Json, object]:
    """The normal form, and the Python value. Raises `InvalidValue`."""
    if kind == "float" and type(value) is int:
        return value, value  # Python takes an int for a float, and some functions tell them apart
    if kind == "float" and is_non_finite(value):
        value = NON_FINITE[repr(value)]
    scalar, build = CONVERSIONS[kind]
    normal = parse_scalar(scalar.kind, value)
    if kind in ("time", "datetime", "timedelta") and _TOO_PRECISE.search(normal):
        raise InvalidValue
    try:
        return normal, build(normal)
    except (ValueError, ArithmeticError):
        raise InvalidValue from None


def _float(normal: float | str) -> float:
    if isinstance(normal, str) and normal not in NON_FINITE.values():
        raise InvalidValue  # it has more digits than a float holds
    return float(normal)


def _timedelta(text: str) -> timedelta:
    parts = lexical_matcher("duration")(text)
    if not parts or int(parts[2] or 0) or int(parts[3] or 0):
        raise InvalidValue
    days, hours, minutes = (int(part or 0) for part in parts.group(4, 5, 6))
    span = timedelta(days, hours=hours, minutes=minutes, microseconds=int(Decimal(parts[7] or 0) * 1_000_000))
    return -span if parts[1] else span


def _fraction(text: str) -> Fraction:
    if "e" in text.lower() or len(text) > 2 * MAX_DIGITS:  # 1e999999999, or as many places, would be worked out in full
        raise InvalidValue
    return Fraction(text)


CONVERSIONS: dict[Kind, tuple[Scalar, Callable[[Any], object]]] = {
    "str": (Scalar("string"), str),
    "path": (Scalar("string"), str),
    "int": (Scalar("integer"), int),
    "float": (Scalar("float"), _float),
    "bool": (Scalar("boolean"), bool),
    "bytes": (Scalar("base64Binary"), base64.b64decode),
    "Decimal": (Scalar("decimal"), Decimal),
    "Fraction": (Scalar("string", documentation="A fraction, like 1/3."), _fraction),
    "complex": (Scalar("string", documentation="A complex number, like 1+2j."), complex),
    "UUID": (Scalar("string", documentation="A UUID."), UUID),
    "date": (Scalar("date"), date.fromisoformat),
    "time": (Scalar("time"), time.fromisoformat),
    "datetime": (Scalar("dateTime"), datetime.fromisoformat),
    "timedelta": (Scalar("duration", documentation="In days, hours, minutes and seconds."), _timedelta),
}
"""For each scalar kind: the type to publish, and the function that builds the Python value from its normal form."""
