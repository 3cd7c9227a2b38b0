"""Compare a tool's result with the result that the repository's own example expects."""

import doctest
import json
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from bridge.backends.python.examples.sample_arguments import as_result
from bridge.backends.python.repository import Example
from bridge.contract import keys
from bridge.errors import Json

_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.DONT_ACCEPT_TRUE_FOR_1
_NUMBER = re.compile(r"-?\d{1,4000}(\.\d{1,4000}|/[1-9]\d{0,4000})?")
_PRINTED_UNLIKE_JSON = re.compile(
    r"\d{4}-\d\d-\d\d .*|.*\d:\d\d:\d\d.*|b['\"].*|[A-Za-z_]\w*\.[A-Za-z_]\w*|-?inf|nan|.*E[+-]\d+"
)
"""How Python prints the values that JSON spells in another way."""


def shown(example: Example) -> str:
    """The expected result as text for a report."""
    is_text = example.compare in ("printed", "shown")
    return str(example.expected) if is_text else json.dumps(as_result(example.expected), ensure_ascii=False)


def verdict(example: Example, result: Json) -> bool | None:
    """Whether the result is the expected one, or None if their forms cannot be compared."""
    if example.compare in ("printed", "shown"):
        return _text_verdict(str(example.expected), result, example.compare == "printed")
    if example.compare == "items" and isinstance(result, str | dict) and not _is_object(result):
        return _equal(example.expected, list(result)) or None  # keys and bytes have become text
    if isinstance(example.expected, str) and isinstance(result, str) and example.from_doctest:
        # The doctest may be run with NORMALIZE_WHITESPACE, and its runner is not analysed.
        return example.expected == result or (None if example.expected.split() == result.split() else False)
    return _equal(example.expected, result)


def _text_verdict(expected: str, result: Json, printed: bool) -> bool | None:
    texts = [result.get(keys.VALUE, "")] if _is_object(result) else [str(result)]
    wanted = [expected]
    if not printed:
        wanted.append(expected.rpartition("\n")[2])  # what the function itself prints comes before its result
        if not _is_object(result):
            texts.append(repr(result))
    if any(doctest.OutputChecker().check_output(each, str(text), _FLAGS) for each in wanted for text in texts):
        return True
    is_plain = isinstance(result, str | int | float) and not _PRINTED_UNLIKE_JSON.fullmatch(expected)
    return False if printed and is_plain else None


def _equal(expected: object, result: Json) -> bool | None:
    as_json = as_result(expected)
    if as_json == result:
        return True
    if _is_object(result):  # its class may define what it equals
        return result.get(keys.VALUE) == str(expected) or None
    if isinstance(expected, int | float | Decimal | Fraction) and _NUMBER.fullmatch(str(result)):
        is_equal = Fraction(str(result)) == expected
        # Text that spells the number may stand for a Decimal, or be text.
        return None if is_equal and isinstance(expected, int | float) and isinstance(result, str) else is_equal
    if isinstance(expected, tuple) and isinstance(result, dict):  # a named tuple equals a plain one
        result = list(result.values())
    if isinstance(expected, list | tuple) and isinstance(result, list) and len(expected) == len(result):
        return _combine(map(_equal, expected, result))
    if isinstance(expected, dict) and isinstance(as_json, type(result)):
        if isinstance(as_json, list):
            return sorted(map(json.dumps, as_json)) == sorted(map(json.dumps, result))
        if as_json.keys() == result.keys():
            return _combine(map(_equal, expected.values(), (result[key] for key in as_json)))
    return False


def _combine(verdicts: Iterable[bool | None]) -> bool | None:
    found = set(verdicts)
    if False in found:
        return False
    return None if None in found else True


def _is_object(result: Json) -> bool:
    return isinstance(result, dict) and keys.TYPE in result
