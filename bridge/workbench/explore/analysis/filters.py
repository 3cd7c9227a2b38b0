"""Inputs that choose rows by a field: exactly, or by a part of its text."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Observation, Value
from bridge.workbench.explore.observed.survey import Survey, Table

_CALLS_READ = 300
_FIELDS_OF_A_DOCUMENT = 8


@dataclass(frozen=True)
class Filter:
    input: Place
    field: Place
    table: Table
    is_search: bool
    """Whether a part of the field's text matches too."""
    gives_one: bool
    """Whether each value gave one row."""
    evidence: list[Observation]

    @property
    def names_one_record(self) -> bool:
        """Whether it is the key, or a part of the key, of a read that gives no list of such records."""
        return not self.table.is_list and len(self.evidence) >= 3 and len(self.table.counts) > 2

    @property
    def names_a_document(self) -> bool:
        """Whether that record has too many fields to be the top of a page. Any list in it is then its lines."""
        return self.names_one_record and len(self.table.counts) >= _FIELDS_OF_A_DOCUMENT


def find_filters(survey: Survey) -> dict[Place, Filter]:
    """The filters by their input."""
    filters = {}
    for operation in survey.reads:
        answered = survey.answered(operation)
        for place in survey.inputs(operation):
            calls = [each for each in answered if each.given.get(place)][:_CALLS_READ]
            found = [each for table in survey.tables_of(operation) if (each := _filter(place, table, calls))]
            if found:  # the top of a list may just repeat the request, which says less than its rows do
                filters[place] = max(
                    found, key=lambda each: (not each.is_search, each.names_a_document, each.table.is_list)
                )
    return filters


def _filter(place: Place, table: Table, calls: list[Observation]) -> Filter | None:
    calls = [each for each in calls if table.place in each.tables]
    equal, partial = defaultdict[Place, list[Observation]](list), Counter[Place]()
    for observation in calls:
        value, rows = observation.given[place], observation.tables[table.place]
        forms = (value, _without_zero_fraction(value))
        for field in rows[0].values:
            if all(row.values.get(field) in forms for row in rows):
                equal[field].append(observation)
            elif all(_is_part_of(value, row.values.get(field)) for row in rows):
                partial[field] += 1
    for field in sorted({**equal, **partial}, key=lambda field: -len(equal[field])):
        if partial[field] and len(equal[field]) + partial[field] >= 0.5 * len(calls):
            return Filter(place, field, table, True, False, equal[field])
        matches = equal[field]
        sizes = [len(each.tables[table.place]) for each in matches]
        has_two_values = len({each.given[place] for each in matches}) >= 2
        thins_a_varied_field = sum(sizes) >= 3 and len(table.counts.get(field, ())) > 2
        if (has_two_values or thins_a_varied_field) and len(matches) >= 0.9 * len(calls):
            return Filter(place, field, table, False, max(sizes) == 1, matches)
    return None


def _without_zero_fraction(value: Value) -> Value:
    """A lenient backend takes 4.0 for the key 4."""
    whole = re.fullmatch(r"([0-9]+)\.0+", str(value))
    return int(whole[1]) if whole else value


def _is_part_of(part: Value, whole: Value | None) -> bool:
    return isinstance(whole, str) and len(str(part)) > 1 and str(part).casefold() in whole.casefold()
