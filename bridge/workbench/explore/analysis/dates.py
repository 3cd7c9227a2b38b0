"""Packed dates: a field is one if all its values fit a form, and would hardly do so by chance."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from random import Random

from bridge.dictionary.date_forms import DATE_FORMS, Count, Pattern
from bridge.workbench.explore.analysis.columns import Group
from bridge.workbench.explore.analysis.evidence import cited, expecting
from bridge.workbench.explore.analysis.names import Names
from bridge.workbench.explore.analysis.observations import Value
from bridge.workbench.explore.analysis.survey import Survey
from bridge.workbench.explore.findings import DateFinding, Question

_VALUES_READ = 400
_YEAR = timedelta(days=366)
_FILLER = re.compile(r"-1|[0\W]+|[9\W]+|10101|9+1231|31129+|12319+")
_EPOCH = date(1970, 1, 1)
_ONLY_WITH_A_NAME = ("modified Julian day", "days since 1840-12-31", "Lilian day", "days since 1600-12-31")
_UNLIKELY = math.log(1e-3)


@dataclass(frozen=True)
class _Fit:
    form: str
    days: dict[Value, date]
    none: list[Value]

    @property
    def span(self) -> int:
        return (max(self.days.values()) - min(self.days.values())).days + 1


def find_dates(
    survey: Survey, group: Group, names: Names, is_key: bool, today: date
) -> Iterator[DateFinding | Question]:
    """A finding for each place of the group, if it holds dates."""
    fields = [place for place in group if place in survey.table_of]
    if not fields or any((kind := names.scalar(place)) and kind.kind in ("date", "dateTime") for place in fields):
        return
    counts = sum((survey.table_of[place].counts[place] for place in fields), Counter[Value]())
    values = sorted(survey.values(fields), key=lambda value: (len(str(value)), str(value)))
    sample = list(dict.fromkeys([*values[:: 1 + len(values) // _VALUES_READ], *values[:3], *values[-3:]]))
    is_named = names.suggests("date", fields)
    fits = [fit for form in DATE_FORMS if (fit := _fit(form, sample, counts, today))]
    convincing = [fit for fit in fits if _is_convincing(fit, is_key, is_named, today)]
    if not convincing or names.suggests("quantity", fields):
        if likely := [
            fit.form for fit in fits if len(str(next(iter(fit.days)))) >= 7 and not is_key and _is_recent(fit, today)
        ]:
            yield Question(group, f"Is this a date? Its values fit {' or '.join(likely)}, which may be chance.")
        return
    best, *rivals = _likeliest(convincing)
    if rivals:
        forms = " or ".join(fit.form for fit in (best, *rivals))
        yield Question(group, f"Is this date written as {forms}? All values seen fit each, so it is not converted.")
    shown = max(fields, key=lambda place: (not survey.table_of[place].is_list, len(survey.table_of[place].rows)))
    rows = [
        row for place in (shown, *fields) for row in survey.table_of[place].rows if row.values.get(place) in best.days
    ]
    summary = "A date in one of several forms" if rivals else f"A date as {best.form}"
    summary += (
        f": {len(best.days)} different values lie between {min(best.days.values())} and {max(best.days.values())}."
    )
    for place in group:
        none = tuple(survey.spelling_among([place, *fields], value) for value in best.none)
        yield DateFinding(
            places=(place,),
            confidence=0.95 if isinstance(DATE_FORMS[best.form], Pattern) and len(best.days) >= 10 else 0.8,
            summary=summary + (f" {' or '.join(map(str, none))} stands for none." if none else ""),
            evidence=cited((row.observation for row in sorted(rows[:50], key=lambda row: place not in row.values)), 2),
            probe=(expecting(rows[0].observation, rows[0], fields),),
            form=None if rivals else best.form,
            none=none,
        )


def _fit(form: str, values: Sequence[Value], counts: Counter[Value], today: date) -> _Fit | None:
    days, none = {}, []
    for value in values:
        day = _day(form, value)
        if (
            day
            and today - 110 * _YEAR < day < today + 50 * _YEAR
            and day != _EPOCH
            and not _FILLER.fullmatch(str(value))
        ):
            days[value] = day
        elif (
            _FILLER.fullmatch(str(value))
            or (day and _is_end_of_time(day))
            or counts[value] >= max(3, 0.05 * counts.total())
        ):
            none.append(value)
        else:
            return None
        if len(none) > 2:
            return None
    return _Fit(form, days, none) if len(days) >= 2 and len(days) > len(none) else None


def _is_end_of_time(day: date) -> bool:
    return (day.month, day.day) in ((1, 1), (12, 30), (12, 31))


def _day(form: str, value: Value) -> date | None:
    rule = DATE_FORMS[form]
    if isinstance(rule, Pattern) and len(str(value)) < len(rule.pattern) - 1:
        return None  # a number loses one leading zero, but more would let any small number pass
    parsed = rule.parse(str(value))
    return parsed.date() if isinstance(parsed, datetime) else parsed


def _is_convincing(fit: _Fit, is_key: bool, is_named: bool, today: date) -> bool:
    rule, count = DATE_FORMS[fit.form], len(fit.days)
    earliest, latest = min(fit.days.values()), max(fit.days.values())
    is_recent = _is_recent(fit, today)
    if isinstance(rule, Count):
        is_long = len(str(next(iter(fit.days)))) >= 7
        if is_long:
            # Any number of ten digits that starts with a 1 is a moment in these decades.
            on_the_hour = all(isinstance(value, int) and value % 1800 == 0 for value in fit.days)
            is_near = not rule.has_time or on_the_hour or is_named or fit.span < 12 * _YEAR.days
            return not is_key and is_recent and is_near and (is_named or (count >= 5 and fit.span >= 7))
        is_close = today - 12 * _YEAR < earliest and today - 4 * _YEAR < latest < today + 2 * _YEAR
        is_allowed = is_named or (fit.form not in _ONLY_WITH_A_NAME and count >= 15 and fit.span >= 90)
        return not is_key and is_close and is_allowed and count < 0.95 * fit.span
    if not rule.pattern.isalpha():
        return True
    if is_key and "MM" not in rule.pattern:  # a year and a serial number look just like it
        return False
    if _log_chance(fit) < _UNLIKELY - (4 if len(rule.pattern) <= 6 else 0):
        return True
    return not is_key and is_recent and (is_named or (len(rule.pattern) >= 7 and count >= 3 and fit.span <= 400))


def _is_recent(fit: _Fit, today: date) -> bool:
    return today - 15 * _YEAR < max(fit.days.values()) < today + 15 * _YEAR


def _log_chance(fit: _Fit) -> float:
    """The logarithm of the chance that so many other numbers from the same range all fit."""
    numbers = [value for value in fit.days if isinstance(value, int)]
    if len(numbers) <= 2:
        return 0.0
    random, low, high = Random(0), min(numbers), max(numbers)
    tries = 300
    fitting = sum(_day(fit.form, random.randint(low, high)) is not None for _ in range(tries))
    return (len(numbers) - 2) * math.log((fitting + 1) / (tries + 1))


def _likeliest(fits: list[_Fit]) -> list[_Fit]:
    """Drop forms that give the same dates as another, or that scatter them over far more days."""
    most = max(len(fit.days) for fit in fits)
    fits = [fit for fit in fits if len(fit.days) == most]
    tightest = min(fit.span for fit in fits)
    close = [fit for fit in fits if most * math.log(tightest / fit.span) > 2 * _UNLIKELY]
    return list({tuple(fit.days.values()): fit for fit in reversed(close)}.values())[::-1]
