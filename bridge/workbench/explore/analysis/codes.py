"""Codes: fields whose few short values come again and again."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bridge.contract.wording import listed
from bridge.workbench.explore.analysis.columns import Group
from bridge.workbench.explore.findings import CodeFinding, Place, Question
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Value
from bridge.workbench.explore.observed.survey import Survey

_MAX_VALUES = 16
_FEWEST_ROWS, _ENOUGH_ROWS = 6, 20
_FIELDS_BESIDE_A_LIST = 3
_CODE = re.compile(r"[^\s.]{1,3}|[A-Z0-9_/-]*[A-Z][A-Z0-9_/-]*|[a-z_]+")
_WORDS = re.compile(r"\D{1,20}")
_FLAGS = ("X", "Y", "J", "*")
_PLAUSIBLE, _NO_CODE = 0.4, 0.0


def find_codes(survey: Survey, group: Group) -> Iterator[CodeFinding | Question]:
    """A finding for each place of the group, if it holds a code."""
    fields = survey.fields_in(group)
    values = sorted(survey.values(fields), key=lambda value: (isinstance(value, str), value))
    if not 1 <= len(values) <= _MAX_VALUES or any(_is_something_else(survey, place) for place in fields):
        return
    fullest = max(fields, key=lambda place: len(survey.table_of[place].rows))
    table = survey.table_of[fullest]
    is_flag = values[0] in _FLAGS and table.counts[fullest].total() < len(table.rows)  # set, or else blank
    if (len(values) == 1 and not is_flag) or not _is_closed(table.counts[fullest], len(table.rows)):
        return

    spelt = [survey.spelling_among([fullest, *fields], value) for value in values]
    texts = [str(each).strip() for each in spelt]
    filters = [place for place in group if place.side == "in" and place.operation in survey.reads]
    is_checked = any(_refuses_others(survey, place, values) for place in filters)
    has_support = bool(filters) or survey.names.suggests("code", fields)
    confidence = 0.95 if is_checked else _confidence(values, texts, has_support)
    may_be_a_count = isinstance(values[-1], int) and (len(values) > 3 or min(table.counts[fullest].values()) == 1)
    if may_be_a_count and len(table.rows) < _ENOUGH_ROWS and not has_support:
        confidence = min(confidence, _PLAUSIBLE)
    if confidence == _PLAUSIBLE:
        yield Question(group, f"Is this a code? It held only {listed(texts)}.")
    if confidence <= _PLAUSIBLE:
        return

    examples = list({row.values[fullest]: row for row in table.rows[::-1] if fullest in row.values}.values())
    first = next(row for row in table.rows if fullest in row.values)
    summary = f"A code: {len(table.rows)} rows held only {listed(texts)}."
    for place in group:
        own = survey.table_of[place].rows[:1] if place in fields else []
        yield CodeFinding(
            places=(place,),
            confidence=confidence,
            summary=f"{summary} A read refuses other values." if is_checked else summary,
            evidence=cited((row.observation for row in (*own, *examples)), 4),
            # A record's code may change, so the probe only reads it: its kind then refuses a value that is new.
            probe=(expecting(first.observation, first, [fullest], {fullest: "<code>"}),),
            values=tuple(spelt),
        )
    yield Question(group, f"What do the codes {listed(texts)} stand for, and are there others?")


def _is_something_else(survey: Survey, place: Place) -> bool:
    """A line number, a flag or a count beside a list, or what the contract calls a quantity or gives another type."""
    table, scalar = survey.table_of[place], survey.names.scalar(place)
    is_beside_list = not table.is_list and survey.main_list(place.operation) is not None
    return (
        table.is_counter(place)
        or (is_beside_list and len(survey.data_fields(table)) <= _FIELDS_BESIDE_A_LIST)
        or (scalar is not None and scalar.kind in ("boolean", "decimal", "float", "date", "dateTime"))
        or survey.names.suggests("quantity", [place])
    )


def _is_closed(counts: Counter[Value], rows: int) -> bool:
    """The share of values that came only once estimates the chance that the next row holds a new one."""
    once = sum(count == 1 for count in counts.values())
    return rows >= max(_FEWEST_ROWS, 2 * len(counts)) and once <= max(2, 0.15 * rows)


def _refuses_others(survey: Survey, place: Place, values: Sequence[Value]) -> bool:
    others = [each for each in survey.by_operation[place.operation] if each.given.get(place) not in (None, 0, *values)]
    return bool(others) and all(each.failure for each in others)


def _confidence(values: Sequence[Value], texts: Sequence[str], has_support: bool) -> float:
    """`has_support` says that a read filters by the field, or that its name suggests a code."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) == len(values):
        return _confidence_of_numbers(numbers, texts, has_support)
    if all(_CODE.fullmatch(text) and len(text) <= 20 for text in texts):
        return 0.9
    if all(map(_WORDS.fullmatch, texts)):  # statuses in words, or a few towns
        return 0.75 if has_support and len(values) <= 8 else _PLAUSIBLE
    return _NO_CODE


def _confidence_of_numbers(numbers: Sequence[int], texts: Sequence[str], has_support: bool) -> float:
    """A short run from 0 or 1 is a code, as are a few numbers with gaps. A longer run may be a quantity."""
    if numbers[0] < -1 or numbers[-1] > 9999:
        return _NO_CODE
    is_padded = all(len(text) == 2 for text in texts) and texts[0].startswith("0") and len(numbers) <= 6
    if has_support or is_padded:
        return 0.85
    if numbers[-1] - numbers[0] <= len(numbers):
        return 0.7 if len(numbers) <= 4 and numbers[0] <= 1 else _PLAUSIBLE
    return 0.75 if len(numbers) <= 7 and numbers[-1] <= 999 else _PLAUSIBLE
