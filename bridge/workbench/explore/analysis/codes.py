"""Codes: fields whose few short values come again and again."""

import re
from collections import Counter
from collections.abc import Iterator

from bridge.contract.wording import listed
from bridge.workbench.explore.analysis.columns import Group
from bridge.workbench.explore.analysis.evidence import cited, expecting
from bridge.workbench.explore.analysis.names import Names
from bridge.workbench.explore.analysis.observations import Value
from bridge.workbench.explore.analysis.survey import Survey
from bridge.workbench.explore.findings import CodeFinding, Place, Question

_MAX_VALUES = 16
_FEWEST_ROWS = 8
_CODE = re.compile(r"[^\s.]{1,3}|[A-Z0-9_/-]{1,20}|[a-z_]{1,20}")


def find_codes(survey: Survey, group: Group, names: Names) -> Iterator[CodeFinding | Question]:
    """A finding for each place of the group, if it holds a code."""
    fields = [place for place in group if place in survey.table_of]
    values = sorted(survey.values(fields), key=lambda value: (isinstance(value, str), value))
    if not 1 <= len(values) <= _MAX_VALUES or any(survey.table_of[place].is_counter(place) for place in fields):
        return
    if any((scalar := names.scalar(place)) and scalar.kind in ("boolean", "decimal", "float") for place in fields):
        return
    fullest = max(fields, key=lambda place: len(survey.table_of[place].rows))
    table = survey.table_of[fullest]
    has_blanks = table.counts[fullest].total() < len(table.rows)
    if len(values) + has_blanks < 2 or not _is_closed(table.counts[fullest], len(table.rows)):
        return
    spelt = [survey.spelling_among([fullest, *fields], value) for value in values]
    shown = listed([str(each).strip() for each in spelt])
    is_checked = any(
        _refuses_others(survey, place, values)
        for place in group
        if place.side == "in" and place.operation in survey.reads
    )
    is_filter = any(place.side == "in" and place.operation in survey.reads for place in group)
    confidence = 0.95 if is_checked else _confidence(values, spelt, is_filter or names.suggests("code", fields))
    if not confidence or names.suggests("quantity", fields):
        if confidence is not None and not names.suggests("quantity", fields):
            yield Question(group, f"Is this a code? It held only {shown}.")
        return
    examples = {row.values.get(fullest): row for row in reversed(table.rows) if fullest in row.values}
    first = next(row for row in table.rows if fullest in row.values)
    refusal = " A read refuses other values." if is_checked else ""
    for place in group:
        own = [row.observation for row in survey.table_of[place].rows[:1]] if place in fields else []
        yield CodeFinding(
            places=(place,),
            confidence=confidence,
            summary=f"A code: {len(table.rows)} rows held only {shown}.{refusal}",
            evidence=cited([*own, *(row.observation for row in examples.values())], 4),
            # A record's code may change, so the probe only reads it: its kind then refuses a value that is new.
            probe=(expecting(first.observation, first, [fullest], {fullest: "<code>"}),),
            values=tuple(spelt),
        )
    yield Question(group, f"What do the codes {shown} stand for, and are there others?")


def _is_closed(counts: Counter[Value], rows: int) -> bool:
    """The share of values that came only once estimates the chance that the next row holds a new one."""
    once = sum(count == 1 for count in counts.values())
    return rows >= max(_FEWEST_ROWS, 2 * len(counts)) and once <= max(1, 0.15 * rows)


def _refuses_others(survey: Survey, place: Place, values: list[Value]) -> bool:
    others = [each for each in survey.by_operation[place.operation] if each.given.get(place) not in (None, 0, *values)]
    return bool(others) and all(each.failure for each in others)


def _confidence(values: list[Value], spelt: list[object], has_support: bool) -> float | None:
    """0 if the values may be a code, and None if they are plainly none."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) < len(values):
        if all(_CODE.fullmatch(str(value)) for value in values):
            return 0.9
        is_short = all(len(str(value)) <= 20 and not re.search("[0-9]", str(value)) for value in values)
        return 0.75 if is_short and has_support and len(values) <= 8 else 0 if is_short else None
    if max(numbers) > 9999 or min(numbers) < -1:
        return None
    is_padded = any(str(each).startswith("0") and len(str(each)) > 1 for each in spelt)
    if has_support or (
        is_padded and len({len(str(each)) for each in spelt}) == 1 and len(str(spelt[0])) <= 3 and len(numbers) <= 6
    ):
        return 0.85
    is_run = max(numbers) - min(numbers) < len(numbers) + 1
    if is_run:
        return 0.7 if len(numbers) <= 4 and min(numbers) <= 1 else 0
    return 0.75 if len(numbers) <= 7 and max(numbers) <= 999 else 0
