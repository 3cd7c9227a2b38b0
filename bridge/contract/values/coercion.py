"""The rules for accepting a caller's value in another JSON form than the declared one, such as "3" for 3.

They are shared by the contract checker, the Python binder and the signatures of curated tools. A value is converted
only where its meaning is certain; otherwise `InvalidValue` is raised.
"""

import json
import math
from collections.abc import Collection
from decimal import Decimal

from bridge.contract.model import Kind
from bridge.contract.values.lexical import InvalidValue, parser, to_text
from bridge.contract.wording import listed
from bridge.errors import InvalidArguments, Json, did_you_mean
from bridge.json_values import LARGEST_EXACT, find_invalid_json, parse_integer

_FLOAT_DIGITS = 15
"""The significant digits that survive a round trip through a float."""
_MAX_INTEGER_BITS = 13_000
"""`str` refuses an integer that is much longer."""


class InexactNumber(InvalidValue):
    """JSON text holds a number with more digits than a float keeps. The message follows the field's name."""


def require_valid_json(arguments: Json) -> None:
    """Raise `InvalidArguments` for a lone surrogate, NaN, an infinity or a huge integer in any key or value."""
    invalid = find_invalid_json(arguments)
    if invalid:
        path, problem = invalid
        raise InvalidArguments([f"{path}: {problem}"])


def parse_json_text(value: Json, wanted: type, path: str, *, refuse_inexact: bool = False) -> Json:
    """Decode a string of JSON that holds the wanted type, as some clients send. Other values come back unchanged.

    A number in it that a float would round is kept as a string. Where no declared type could read that string as a
    number again, pass `refuse_inexact` to get `InexactNumber` instead. Raises `InvalidArguments`, naming
    `path`, for what `require_valid_json` refuses.
    """

    def parse_float(digits: str) -> Json:
        number = parser("float")(digits)
        if refuse_inexact and isinstance(number, str):
            raise InexactNumber(f"holds {digits[:60]}, which would lose digits as a JSON number: send a string")
        return number

    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(value, parse_float=parse_float, parse_int=parse_integer)
    except InexactNumber:
        raise
    except ValueError:
        return value
    if not isinstance(parsed, wanted):
        return value
    require_valid_json({path: parsed})
    return parsed


def to_lexical(kind: Kind | None, value: Json) -> str:
    """The text that a value stands for in a scalar of this kind (None for a union). Raises `InvalidValue`."""
    match value:
        case str():
            return value.lower() if kind == "boolean" else value
        case bool():
            if kind in ("boolean", None):
                return to_text(value)
        case int() if kind not in ("base64Binary", "hexBinary") and value.bit_length() < _MAX_INTEGER_BITS:
            return str(value)
        case float() if not is_non_finite(value):
            if kind == "float":
                return repr(value)
            if kind in ("integer", None) and value.is_integer() and abs(value) < LARGEST_EXACT:
                return str(int(value))
            exact = Decimal(repr(value))
            if kind in ("decimal", None) and len(exact.normalize().as_tuple().digits) <= _FLOAT_DIGITS:
                return format(exact, "f")
    raise InvalidValue


def parse_scalar(kind: Kind, value: Json) -> Json:
    """The normal form of a value for a scalar without facets. Raises `InvalidValue`."""
    return parser(kind)(to_lexical(kind, value))


def is_non_finite(value: Json) -> bool:
    """Whether it is NaN or an infinity. JSON has neither, but Python's parsers let both through."""
    return isinstance(value, float) and not math.isfinite(value)


def unknown_field(name: str, known: Collection[str], advice: str = "") -> str:
    """The problem to report for an unknown key: the closest known one, or else all of them followed by `advice`."""
    return "unknown field" + did_you_mean(name, known, f"; the fields here are {listed(list(known)) or 'none'}{advice}")
