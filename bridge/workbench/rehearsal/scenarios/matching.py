"""Compare a tool's answer with what a scenario expects."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from bridge.errors import Json

_LIST_OPERATORS = {"contains", "length"}
_NULL = {"is_null": True}


def differences(expected: dict[str, Json], answer: dict[str, Json]) -> list[str]:
    """The mismatches, in words. Keys that `expected` omits are ignored; lists are compared whole by default."""
    page = answer.get("page")
    is_paged = isinstance(page, list) and any(isinstance(each, dict) and "total" in each for each in page)
    return list(_Comparison(is_paged).compare(expected, answer, ""))


class _Comparison:
    """`is_paged` means that the answer is only the first page, so its lists may be incomplete."""

    def __init__(self, is_paged: bool) -> None:
        self._is_paged = is_paged

    def compare(self, expected: Json, actual: Json, path: str) -> Iterator[str]:
        if isinstance(expected, dict) and isinstance(actual, dict):
            yield from self._compare_table(expected, actual, path)
        elif isinstance(expected, list) and isinstance(actual, list):
            yield from self._compare_length(len(expected), actual, path)
            for number, pair in enumerate(zip(expected, actual, strict=False)):
                yield from self.compare(*pair, f"{path}[{number}]")
        elif (
            isinstance(actual, list) and isinstance(expected, dict) and expected and expected.keys() <= _LIST_OPERATORS
        ):
            if "length" in expected:
                yield from self._compare_length(expected["length"], actual, path)
            yield from self._check_contains(expected.get("contains", []), actual, path)
        elif not _is_equal(expected, actual):
            yield f"{path}: expected {_shown(expected)}, got {_shown(actual)}"

    def _compare_table(self, expected: dict[str, Json], actual: dict[str, Json], path: str) -> Iterator[str]:
        for key, expected_value in expected.items():
            inner = f"{path}.{key}" if path else key
            if key in actual:
                yield from self.compare(expected_value, actual[key], inner)
            else:
                yield f"{inner}: missing; {path or 'the answer'} has {', '.join(list(actual)[:15]) or 'no keys'}"

    def _compare_length(self, expected_value: Json, actual: list[Json], path: str) -> Iterator[str]:
        if self._is_paged:
            yield f"{path}: the answer came in pages, so its lists may be cut short; use contains, or ask for less"
        elif not _is_equal(expected_value, len(actual)):
            yield f"{path}: expected {_shown(expected_value)} items, got {len(actual)}"

    def _check_contains(self, expected_value: Json, actual: list[Json], path: str) -> Iterator[str]:
        for each in expected_value if isinstance(expected_value, list) else [expected_value]:
            if all(any(self.compare(each, item, path)) for item in actual):
                where = " on the first page" if self._is_paged else ""
                yield f"{path}: none of its {len(actual)} items{where} matches {_shown(each)}"


def _is_equal(expected: Json, actual: Json) -> bool:
    """Text must match exactly. A number also matches the same number as text, which is how decimals come."""
    if actual is None:
        return bool(expected == _NULL)
    if isinstance(expected, bool) or not isinstance(expected, int | float):
        return type(expected) is type(actual) and expected == actual
    is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,3})?", str(actual))
    return is_number is not None and Decimal(str(actual)) == Decimal(str(expected))


def _shown(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."
