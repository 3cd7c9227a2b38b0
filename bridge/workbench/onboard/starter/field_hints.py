"""Spot fields that may hold codes, cents or packed dates. The hints only become comments; no value is converted."""

import re
from collections.abc import Sequence
from contextlib import suppress

from bridge.contract.model import Scalar
from bridge.contract.search import words
from bridge.dictionary.kinds import PackedDate
from bridge.errors import Json

_CODE_WORDS = frozenset({"status", "sts", "stat", "flag", "flg", "ind", "indicator", "cd"})
_MONEY_WORDS = frozenset({"amount", "amt", "balance", "bal", "cents", "cost", "fee", "price", "prc", "total", "tot"})
_COUNT_WORDS = frozenset({"count", "id", "items", "number", "pages", "records", "results", "rows", "type"})
_DATE_WORDS = frozenset({"date", "dt", "dob", "yyyymmdd"})
_ROUND_CENTS = (0, 50, 95, 99)


def field_hint(name: str, scalar: Scalar, documentation: str, seen: Sequence[Json]) -> str | None:
    """A hint with the evidence and the kind to declare, or None. `seen` are the field's values in real replies."""
    name_words = words(name)
    description = f"{documentation} {scalar.documentation}".lower()
    if reason := _date_evidence(name_words, scalar, description, seen):
        return f"may be a date as YYYYMMDD, as {reason}. If so, its kind is PackedDate()"
    if reason := _cents_evidence(name_words, scalar, description, seen):
        return f"may be money in cents, as {reason}. If so, its kind is Money()"
    if reason := _code_evidence(name_words, scalar, seen):
        return f"may be a status code, as {reason}. If so, give each code its word with the kind Codes"
    return None


def _date_evidence(name_words: list[str], scalar: Scalar, description: str, seen: Sequence[Json]) -> str | None:
    if scalar.kind not in ("string", "integer") or scalar.choices:
        return None
    if seen:
        return "every value seen reads as one" if all(map(_is_packed_date, seen)) else None
    if "yyyymmdd" in description:
        return "its documentation says so"
    if name_words and name_words[-1] in _DATE_WORDS:
        return f"it is named like a date but typed as {scalar.kind}"
    return None


def _is_packed_date(value: Json) -> bool:
    with suppress(ValueError):
        day = PackedDate().from_wire(value)
        return day is not None and 1900 <= day.year <= 2100
    return False


def _cents_evidence(name_words: list[str], scalar: Scalar, description: str, seen: Sequence[Json]) -> str | None:
    if scalar.kind != "integer":
        return None
    if re.search(r"\b(cents|pence|minor units?)\b", description):
        return "its documentation speaks of minor units"
    if _MONEY_WORDS.intersection(name_words) and not _COUNT_WORDS.intersection(name_words):
        return "it is named like money but typed as integer"
    amounts = {value for value in seen if isinstance(value, int) and value}
    if len(amounts) >= 3 and 2 * sum(abs(n) >= 100 and abs(n) % 100 in _ROUND_CENTS for n in amounts) >= len(amounts):
        return "half or more of the values seen end in 00, 50, 95 or 99"
    return None


def _code_evidence(name_words: list[str], scalar: Scalar, seen: Sequence[Json]) -> str | None:
    if scalar.kind not in ("string", "integer"):
        return None
    if scalar.choices:
        return "its choices are not words" if all(len(choice) <= 2 for choice in scalar.choices) else None
    if seen and all(isinstance(value, str) and re.fullmatch("[A-Z]", value) for value in seen):
        return f"it was seen as {', '.join(sorted(set(seen)))}"
    if scalar.max_length == 1:
        return "it holds one character"
    if _CODE_WORDS.intersection(name_words[-2:]) and (name_words[-1] in _CODE_WORDS or name_words[-1] == "code"):
        return "it is named like one and the contract lists no values"
    return None
