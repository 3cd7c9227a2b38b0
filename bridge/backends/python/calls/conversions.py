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

SCALAR_TYPES: dict[Kind, Scalar] = {
    "str": Scalar("string"),
    "path": Scalar("string"),
    "int": Scalar("integer"),
    "float": Scalar("float"),
    "bool": Scalar("boolean"),
    "bytes": Scalar("base64Binary"),
    "Decimal": Scalar("decimal"),
    "Fraction": Scalar("string", documentation="A fraction, like 1/3."),
    "complex": Scalar("string", documentation="A complex number, like 1+2j."),
    "UUID": Scalar("string", documentation="A UUID."),
    "date": Scalar("date"),
    "time": Scalar("time"),
    "datetime": Scalar("dateTime"),
    "timedelta": Scalar("duration", documentation="In days, hours, minutes and seconds."),
}


def form(kind: Kind) -> str:
    """What a value must look like, as words that follow "must be"."""
    return _OWN_FORMS.get(kind) or scalars.form(SCALAR_TYPES[kind], {}) + _FORM_SUFFIXES.get(kind, "")


def read(kind: Kind, value: Json) -> tuple[Json, object]:
    """The normal form, and the Python value. Raises `InvalidValue`."""
    if kind == "float" and type(value) is int:
        return value, value  # Python takes an int for a float, and some functions tell them apart
    if kind == "float" and is_non_finite(value):
        value = NON_FINITE[repr(value)]
    normal = parse_scalar(SCALAR_TYPES[kind].kind, value)
    try:
        return normal, _BUILDERS[kind](normal)
    except (ValueError, ArithmeticError):
        raise InvalidValue from None


def _float(normal: float | str) -> float:
    if isinstance(normal, str) and normal not in NON_FINITE.values():
        raise InvalidValue  # it has more digits than a float holds
    return float(normal)


def _check_microseconds(text: str) -> str:
    if re.search(r"\.\d{6}0*[1-9]", text):
        raise InvalidValue
    return text


def _timedelta(text: str) -> timedelta:
    parts = lexical_matcher("duration")(_check_microseconds(text))
    if not parts or int(parts[2] or 0) or int(parts[3] or 0):
        raise InvalidValue
    days, hours, minutes = (int(part or 0) for part in parts.group(4, 5, 6))
    span = timedelta(days, hours=hours, minutes=minutes, microseconds=int(Decimal(parts[7] or 0) * 1_000_000))
    return -span if parts[1] else span


def _fraction(text: str) -> Fraction:
    if "e" in text.lower():  # 1e999999999 would be worked out in full
        raise InvalidValue
    return Fraction(text)


_OWN_FORMS = {"Fraction": "a fraction, like 1/3", "complex": "a complex number, like 1+2j", "UUID": "a UUID"}
_FORM_SUFFIXES: dict[Kind, str] = {
    "float": " that a float holds exactly, or NaN, INF or -INF",
    "time": ", to the microsecond at most",
    "datetime": ", to the microsecond at most",
    "timedelta": ", without years or months",
}
_BUILDERS: dict[Kind, Callable[[Any], object]] = {
    "str": str,
    "path": str,
    "int": int,
    "float": _float,
    "bool": bool,
    "bytes": base64.b64decode,
    "Decimal": Decimal,
    "Fraction": _fraction,
    "complex": complex,
    "UUID": UUID,
    "date": date.fromisoformat,
    "time": lambda text: time.fromisoformat(_check_microseconds(text)),
    "datetime": lambda text: datetime.fromisoformat(_check_microseconds(text)),
    "timedelta": _timedelta,
}
