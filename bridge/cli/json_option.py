"""Reads an option whose value is a JSON object."""

import json
import sys

from bridge.errors import Json, UsageError
from bridge.json_values import exact_number, parse_integer


def read_json_object(text: str, flag: str = "--args", example: str = '{"customer_id": 1001}') -> dict[str, Json]:
    """`-` stands for standard input. That is read as bytes, since JSON is Unicode whatever the locale says."""
    try:
        source = sys.stdin.buffer.read() if text == "-" else text
        value = json.loads(source, parse_float=exact_number, parse_int=parse_integer)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{flag} is not valid JSON ({error}): write it like '{example}'") from error
    if not isinstance(value, dict):
        raise UsageError(f"{flag} must be a JSON object, like '{example}'")
    return value
