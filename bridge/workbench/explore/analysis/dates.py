"""Packed dates: a field is one if all its values fit a form, and would hardly do so by chance."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from random import Random
from statistics import median

from bridge.dictionary.date_forms import DATE_FORMS, Count, Pattern
from bridge.workbench.explore.analysis.columns import Group
from bridge.workbench.explore.findings import DateFinding, Place, Question
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Value
from bridge.workbench.explore.observed.survey import Survey, Table

_VALUES_READ = 400
_YEAR = timedelta(days=366)
_FILLER = re.compile(r"-1|[0\W]+|[9\W]+|10101|9+1231|31129+|12319+")
_EPOCH = date(1970, 1, 1)
_LONG = 7
"""From so many digits, few other numbers fall where a date's do."""
_UNLIKELY = math.log(1e-3)


@dataclass(frozen=True)
class _Fit:
    form: str
    days: dict[Value, date]
    none: list[Value]
    today: date

    @property
    def earliest(self) -> date:
        return min(self.days.values())

    @property
    def latest(self) -> date:
        return max(self.days.values())

    @property
    def span(self) -> int:
        return (self.latest - self.earliest).days + 1

    @property
    def is_long(self) -> bool:
        return max(len(str(value)) for value in self.days) >= _LONG

    @property
    def is_recent(self) -> bool:
        return abs(self.latest - self.today) < 15 * _YEAR

    @property
    def is_current(self) -> bool:
        return abs(self.latest - self.today) < 2 * _YEAR

    @property
    def is_in_clumps(self) -> bool:
        """Whether two gaps make up most of its span, as between the postcodes of three towns."""
        gaps = sorted((after - before).days for before, after in pairwise(sorted(self.days.values())))
        return len(gaps) >= 8 and sum(gaps[-2:]) > 0.7 * self.span


def find_dates(
    survey: Survey, group: Group, today: date, habits: Collection[str | None], *, is_looked_up: bool
) -> Iterator[DateFinding | Question]:
    """A finding for each place of the group, if it holds dates.

    `habits` are the forms that other fields have shown. `is_looked_up` says that this one finds a single record.
    """
    fields, names = survey.fields_in(group), survey.names
    declared = {scalar.kind for scalar in map(names.scalar, fields) if scalar}
    if not fields or declared & {"date", "dateTime"} or names.suggests("quantity", fields):
        return
    counts = sum((survey.table_of[place].counts[place] for place in fields), Counter[Value]())
    values = sorted(survey.values(fields), key=lambda value: (len(str(value)), str(value)))
    sample = list(dict.fromkeys([*values[:: 1 + len(values) // _VALUES_READ], *values[:3], *values[-3:]]))
    fits = [fit for form in DATE_FORMS if (fit := _fit(form, sample, counts, today))]
    is_key = is_looked_up or any(_numbers_the_rows(survey.table_of[place], place) for place in fields)
    is_named = names.suggests("date", fields)
    habits = {form for form in habits if form and not DATE_FORMS[form].has_time}  # too many numbers are a moment
    convincing = [
        fit for fit in fits if _is_convincing(fit, is_key, is_named or (fit.form in habits and fit.is_current))
    ]
    if convincing:
        yield from _results(survey, group, _likeliest(convincing))
    elif not is_key and (forms := [fit.form for fit in fits if fit.is_long and fit.is_recent]):
        yield Question(group, f"Is this a date? Its values fit {' or '.join(forms)}, which may be chance.")


def _results(survey: Survey, group: Group, fits: Sequence[_Fit]) -> Iterator[DateFinding | Question]:
    best, is_clear = fits[0], len(fits) == 1
    forms = " or ".join(fit.form for fit in fits)
    if not is_clear:
        yield Question(group, f"Is this date written as {forms}? All values seen fit each, so it is not converted.")
    fields = sorted(survey.fields_in(group), key=lambda place: survey.table_of[place].is_list)
    rows = {
        place: next((row for row in survey.table_of[place].rows if row.values.get(place) in best.days), None)
        for place in fields
    }
    shown = next(filter(None, rows.values()), None)
    for place in group:
        none = tuple(survey.spelling_among([place, *fields], value) for value in best.none)
        summary = f"A date as {forms}: {len(best.days)} different values lie between {best.earliest} and {best.latest}."
        yield DateFinding(
            places=(place,),
            confidence=0.95 if isinstance(DATE_FORMS[best.form], Pattern) and len(best.days) >= 10 else 0.8,
            summary=f"{summary} {' or '.join(map(str, none))} stands for none." if none else summary,
            evidence=cited(row.observation for row in (rows.get(place), shown) if row),
            probe=(expecting(shown.observation, shown, fields),) if shown else (),
            form=best.form if is_clear else None,
            none=none,
        )


def _numbers_the_rows(table: Table, place: Place) -> bool:
    """Whether it alone orders the rows, with few gaps, as a key does."""
    numbers = sorted(value for value in table.counts[place] if isinstance(value, int))
    if table.ordered_by != [place] or len(numbers) < 2 or not table.is_unique(place):
        return False
    return median(after - before for before, after in pairwise(numbers)) <= 2


def _fit(form: str, values: Sequence[Value], counts: Counter[Value], today: date) -> _Fit | None:
    """Two values at most may stand for no date: fillers, the ends of time, and others that come often."""
    days, none = {}, list[Value]()
    for value in values:
        day, is_filler = _day(form, value), bool(_FILLER.fullmatch(str(value)))
        if is_filler and "1231" in str(value) and counts[value] < 3:  # 991231 is a day like any other, too
            is_filler = day is None
        if day and day != _EPOCH and not is_filler and today - 110 * _YEAR < day < today + 50 * _YEAR:
            days[value] = day
            continue
        is_end_of_time = day is not None and (day.month, day.day) in ((1, 1), (12, 30), (12, 31))
        if len(none) == 2 or not (is_filler or is_end_of_time or counts[value] >= max(3, 0.05 * counts.total())):
            return None
        none.append(value)
    rule = DATE_FORMS[form]
    # A number loses its leading zeros, but if most did so, any small number would pass.
    is_too_short = (
        isinstance(rule, Pattern) and sum(len(str(each)) < len(rule.pattern) - 1 for each in days) > len(days) / 2
    )
    return _Fit(form, days, none, today) if len(days) > max(1, len(none)) and not is_too_short else None


def _day(form: str, value: Value) -> date | None:
    parsed = DATE_FORMS[form].parse(str(value))
    return parsed.date() if isinstance(parsed, datetime) else parsed


def _is_convincing(fit: _Fit, is_key: bool, is_expected: bool) -> bool:
    """`is_expected` says that its name, or the form of other dates, speaks for it."""
    rule = DATE_FORMS[fit.form]
    if isinstance(rule, Count):
        return not is_key and _is_convincing_count(fit, rule, is_expected)
    if not rule.pattern.isalpha():  # it has separators
        return True
    if is_key and "MM" not in rule.pattern:  # a year and a serial number look just like it
        return False
    if _log_chance(fit) < (_UNLIKELY if fit.is_long else 1.5 * _UNLIKELY):
        return True
    # Within one month, or one year for a day of the year, every number is a date, so chance says nothing.
    is_one_period = fit.is_long and len(fit.days) >= 3 and fit.span <= 400
    return not is_key and fit.is_recent and (is_expected or is_one_period)


def _is_convincing_count(fit: _Fit, rule: Count, is_expected: bool) -> bool:
    """Every number is a count of days or seconds, so only a narrow band near today tells."""
    if not fit.is_long:
        is_close = fit.today - 12 * _YEAR < fit.earliest and -4 * _YEAR < fit.latest - fit.today < 2 * _YEAR
        is_varied = len(fit.days) >= 12 and fit.span >= 60
        is_scattered = len(fit.days) < 0.95 * fit.span and not fit.is_in_clumps
        return is_scattered and (
            (is_close and is_varied) or (is_expected and fit.is_current and fit.span < 16 * _YEAR.days)
        )
    on_the_hour = all(isinstance(value, int) and value % 1800 == 0 for value in fit.days)
    is_narrow = not rule.has_time or on_the_hour or fit.span < 12 * _YEAR.days
    return fit.is_recent and (is_expected or (is_narrow and len(fit.days) >= 4 and fit.span >= 2))


def _log_chance(fit: _Fit, tries: int = 300) -> float:
    """The logarithm of the chance that so many other numbers from the same range all fit."""
    numbers = [value for value in fit.days if isinstance(value, int)]
    if len(numbers) <= 2:
        return 0.0
    random, low, high = Random(0), min(numbers), max(numbers)
    fitting = sum(_day(fit.form, random.randint(low, high)) is not None for _ in range(tries))
    return (len(numbers) - 2) * math.log((fitting + 1) / (tries + 1))


def _likeliest(fits: Sequence[_Fit]) -> list[_Fit]:
    """Drop the forms that give old dates, explain fewer values, repeat another, or scatter the dates far more."""
    fits = [fit for fit in fits if fit.is_recent] or fits
    most = max(len(fit.days) for fit in fits)
    fits = [fit for fit in fits if len(fit.days) == most]
    tightest = min(fit.span for fit in fits)
    by_dates: dict[tuple[date, ...], _Fit] = {}
    for fit in fits:
        if most * math.log(tightest / fit.span) > 2 * _UNLIKELY:
            by_dates.setdefault(tuple(fit.days.values()), fit)
    return list(by_dates.values())
