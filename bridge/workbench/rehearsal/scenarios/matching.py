"""How an answer differs from what a scenario expects."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from bridge.errors import Json

_OF_LISTS = {"contains", "length"}
_NULL = {"is_null": True}


def differences(expected: dict[str, Json], answer: dict[str, Json]) -> list[str]:
    """An expected table need not name every key. A list is matched whole, unless by `contains` or `length`."""
    spans = answer.get("page")
    partial = isinstance(spans, list) and any(isinstance(each, dict) and "total" in each for each in spans)
    return list(_Comparison(partial).of(expected, answer, ""))


class _Comparison:
    def __init__(self, partial: bool) -> None:
        self._partial = partial

    def of(self, expected: Json, actual: Json, path: str) -> Iterator[str]:
        if isinstance(expected, dict) and isinstance(actual, dict):
            yield from self._table(expected, actual, path)
        elif isinstance(expected, list) and isinstance(actual, list):
            yield from self._length(len(expected), actual, path)
            for number, pair in enumerate(zip(expected, actual, strict=False)):
                yield from self.of(*pair, f"{path}[{number}]")
        elif isinstance(actual, list) and isinstance(expected, dict) and expected and expected.keys() <= _OF_LISTS:
            yield from self._length(expected["length"], actual, path) if "length" in expected else ()
            yield from self._contains(expected.get("contains", []), actual, path)
        elif not _is_equal(expected, actual):
            yield f"{path}: expected {_shown(expected)}, got {_shown(actual)}"

    def _table(self, expected: dict[str, Json], actual: dict[str, Json], path: str) -> Iterator[str]:
        for key, wanted in expected.items():
            inner = f"{path}.{key}" if path else key
            if key in actual:
                yield from self.of(wanted, actual[key], inner)
            else:
                yield f"{inner}: missing; {path or 'the answer'} has {', '.join(list(actual)[:15]) or 'no keys'}"

    def _length(self, wanted: Json, actual: list[Json], path: str) -> Iterator[str]:
        if self._partial:
            yield f"{path}: the answer came in pages, so its lists may be cut short; use contains, or ask for less"
        elif not _is_equal(wanted, len(actual)):
            yield f"{path}: expected {_shown(wanted)} items, got {len(actual)}"

    def _contains(self, wanted: Json, actual: list[Json], path: str) -> Iterator[str]:
        for each in wanted if isinstance(wanted, list) else [wanted]:
            if all(any(self.of(each, item, path)) for item in actual):
                where = " on the first page" * self._partial
                yield f"{path}: none of its {len(actual)} items{where} matches {_shown(each)}"


def _is_equal(expected: Json, actual: Json) -> bool:
    """Text must match exactly. A number matches that number, and the decimal that the bridge spells as text."""
    if actual is None:
        return bool(expected == _NULL)
    if isinstance(expected, bool) or not isinstance(expected, int | float):
        return type(expected) is type(actual) and expected == actual
    is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,3})?", str(actual))
    return is_number is not None and Decimal(str(actual)) == Decimal(str(expected))


def _shown(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."
