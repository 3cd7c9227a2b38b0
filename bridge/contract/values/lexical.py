"""The lexical forms of each XSD scalar kind, and the exact JSON value that each stands for."""

import calendar
import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from bridge.contract.model import Kind
from bridge.errors import Json
from bridge.json_values import LARGEST_EXACT

BLANKS = " \t\r\n"


class InvalidValue(ValueError):
    """A value does not fit its type."""


_YEAR = r"-?(?!0000)(?:[1-9]\d{4,8}|\d{4})"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_DATE = rf"{_YEAR}-{_MONTH}-{_DAY}"
_DATE_IN_ANY_YEAR = rf"[1-9]\d\d\d-(?!02-(?:29|3)|(?:0[469]|11)-31){_MONTH}-{_DAY}"
_TIME = r"(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?|24:00:00(?:\.0+)?)"
_ZONE = r"(?:Z|[+-](?:(?:0\d|1[0-3]):[0-5]\d|14:00))?"
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)"
_LETTER = r"A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u3001-\ud7ff"
_NAME_PART = rf"{_LETTER}0-9.\-\xb7\u0300-\u036f"
_NCNAME = rf"[{_LETTER}][{_NAME_PART}]*"

_LEXICAL_PATTERNS: dict[Kind, str] = {
    "integer": r"[+-]?\d{1,4000}",
    "decimal": _DECIMAL,
    "float": rf"{_DECIMAL}(?:[eE][+-]?\d{{1,9}})?|-?INF|NaN",
    "date": _DATE + _ZONE,
    "time": _TIME + _ZONE,
    "dateTime": rf"{_DATE}T{_TIME}{_ZONE}",
    "duration": r"(-?)P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?",
    "gYear": _YEAR + _ZONE,
    "gYearMonth": rf"{_YEAR}-{_MONTH}{_ZONE}",
    "gMonth": rf"--{_MONTH}{_ZONE}",
    "gMonthDay": rf"--(?!02-3|(?:0[469]|11)-31){_MONTH}-{_DAY}{_ZONE}",
    "gDay": rf"---{_DAY}{_ZONE}",
    "base64Binary": r"[A-Za-z0-9+/]*+(?:(?<=[AQgw])==|(?<=[AEIMQUYcgkosw048])=)?",
    "hexBinary": r"(?:[0-9A-Fa-f]{2})*+",
    "QName": rf"(?:\{{[^{{}}\s]+\}}|{_NCNAME}:)?{_NCNAME}",
    "Name": rf"[:{_LETTER}][:{_NAME_PART}]*",
    "NCName": _NCNAME,
    "ID": _NCNAME,
    "NMTOKEN": rf"[:{_NAME_PART}]+",
    "language": r"[A-Za-z]{1,8}(?:-[A-Za-z0-9]{1,8})*",
}
_WITHOUT_BLANKS = str.maketrans("", "", BLANKS)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_SECONDS_PER_DURATION_UNIT = (31_556_952, 2_629_746, 86_400, 3_600, 60, 1)


@cache
def lexical_matcher(kind: Kind) -> Callable[[str], re.Match[str] | None]:
    return re.compile(_LEXICAL_PATTERNS[kind], re.ASCII).fullmatch


@cache
def parser(kind: Kind) -> Callable[[str], Json]:
    """A function from text to value that raises `InvalidValue`. It runs for each value of a reply, so speed counts."""
    match kind:
        case "string" | "anyURI":
            return str
        case "boolean":
            return _boolean
        case "integer":
            return _integer
        case "decimal":
            return _decimal
        case "float":
            return _float
        case "base64Binary":
            return _base64
    matches, has_date = lexical_matcher(kind), kind in ("date", "dateTime")
    matches_in_any_year = re.compile(_LEXICAL_PATTERNS[kind].replace(_DATE, _DATE_IN_ANY_YEAR), re.ASCII).fullmatch

    def parse(text: str) -> str:
        if matches_in_any_year(text):  # the usual case, which needs no calendar
            return text
        text = text.strip(BLANKS)
        if not matches(text):
            raise InvalidValue
        if has_date:
            _check_day(text)
        return text

    return parse


def to_text(value: Json) -> str:
    """The lexical form of a checked value."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return " ".join(map(to_text, value)) if isinstance(value, list) else str(value)


def magnitude(kind: Kind, text: str) -> Decimal | None:
    """A number by which values of one kind can be ordered, or None if the text has no order."""
    try:
        if kind in ("integer", "decimal", "float"):
            number = Decimal(text)
            return None if number.is_nan() else number
        parts = kind == "duration" and lexical_matcher(kind)(text)
        if parts:
            seconds = sum(
                Decimal(part or 0) * unit
                for part, unit in zip(parts.groups()[1:], _SECONDS_PER_DURATION_UNIT, strict=True)
            )
            return Decimal(-seconds if parts[1] else seconds)
        if kind in ("date", "gYear", "gYearMonth"):
            text = (re.sub(r"(Z|[+-]\d\d:\d\d)$", "", text) + "-01-01")[:10]
        moment = datetime.fromisoformat(f"2000-01-01T{text}" if kind == "time" else text)
    except (ValueError, ArithmeticError):
        return None
    utc_offset = moment.utcoffset() or timedelta()
    return Decimal(str((moment.replace(tzinfo=None) - datetime.min - utc_offset).total_seconds()))


def _boolean(text: str) -> bool:
    value = _BOOLEANS.get(text.strip(BLANKS))
    if value is None:
        raise InvalidValue
    return value


def _integer(text: str) -> int | str:
    if len(text) < 16 and text.isdigit() and text.isascii():
        return int(text)
    text = text.strip(BLANKS)
    if not lexical_matcher("integer")(text):
        raise InvalidValue
    number = int(text)
    return number if abs(number) <= LARGEST_EXACT else str(number)


def _decimal(text: str) -> str:
    if text.replace(".", "", 1).isdigit() and text.isascii():
        return text
    text = text.strip(BLANKS)
    if not lexical_matcher("decimal")(text):
        raise InvalidValue
    return text


def _float(text: str) -> float | str:
    """A float, or the text itself if a JSON number would lose digits or cannot hold the value."""
    text = text.strip(BLANKS)
    if not lexical_matcher("float")(text):
        raise InvalidValue
    number = float(text)
    if not math.isfinite(number):
        return text
    return number if (len(text) < 16 and abs(number) > 1e-300) or Decimal(repr(number)) == Decimal(text) else text


def _base64(text: str) -> str:
    if any(blank in text for blank in BLANKS):
        text = text.translate(_WITHOUT_BLANKS)  # in one pass, since each copy of a file counts
    if len(text) % 4 or not lexical_matcher("base64Binary")(text):
        raise InvalidValue
    return text


def _check_day(text: str) -> None:
    year, month, day = (int(part) for part in re.findall(r"\d+", text)[:3])
    if day > calendar.monthrange(2000 + year % 400, month)[1]:
        raise InvalidValue
