"""Runs the analyses of fields in their order, each on what the earlier ones have ruled out."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import pairwise
from statistics import median

from bridge.contract.permissions import Access
from bridge.workbench.explore.analysis.codes import find_codes
from bridge.workbench.explore.analysis.columns import Group, find_joins, same_columns
from bridge.workbench.explore.analysis.corpus import Corpus
from bridge.workbench.explore.analysis.dates import find_dates
from bridge.workbench.explore.analysis.filters import find_filters
from bridge.workbench.explore.analysis.links import Links
from bridge.workbench.explore.analysis.money import Amounts
from bridge.workbench.explore.analysis.observations import Value
from bridge.workbench.explore.analysis.paging import find_paging
from bridge.workbench.explore.analysis.survey import Survey, Table
from bridge.workbench.explore.analysis.ties import Ties
from bridge.workbench.explore.findings import CodeFinding, DateFinding, Finding, Place, Question


class Structure:
    """What the reads so far say about the service's records."""

    def __init__(self, corpus: Corpus, access: Mapping[str, Access], today: date) -> None:
        self.survey = survey = Survey(corpus, access)
        self._names = names = corpus.names
        self._today = today
        filters = find_filters(survey)
        chooses_rows = [
            place
            for place, each in filters.items()
            if survey.table_of.get(each.field, None) and survey.table_of[each.field].is_list
        ]
        self.paging = {each.rows.operation: each for each in find_paging(survey, chooses_rows)}
        self._about_paging = self._places_about_paging()
        self.filters = {place: each for place, each in filters.items() if place not in self._about_paging}
        joins = find_joins(survey, self.filters, self._about_paging)
        self.groups = same_columns(survey, self.filters, joins)
        self.dates = _places_of(self._dates(), DateFinding)
        taken = self._about_paging | self.dates
        # A quantity can pass for a small key, and only a key leads to the sum that shows it to be a quantity.
        self.links = Links(survey, self.groups, self.filters, joins, names, taken)
        certain = {place for each in self.links.entities for place, sure in each.places.items() if sure > 0.7}
        ties = list(Ties(survey, self.links, taken | certain))
        self.amounts = Amounts(survey, self.groups, ties, names, taken | certain)
        taken |= self.amounts.places | self.amounts.quantities
        self.links = Links(survey, self.groups, self.filters, joins, names, taken)
        self._taken = taken | self.links.entity_of.keys()
        self.codes: dict[Place, set[Value]] = {
            place: survey.values(self.groups.of(place)) for place in _places_of(self._codes(), CodeFinding)
        }

    def results(self) -> Iterator[Finding | Question]:
        """Places that were added to a group since, such as the inputs of writes, are included."""
        yield from self.links.findings()
        yield from self._codes()
        yield from self._dates()
        yield from self.amounts.findings()
        yield from self.paging.values()
        yield from (each for each in self.links.questions if each.places[0] not in self.codes)
        yield from (
            each for each in self.amounts.questions if each.places[0] not in {**self.codes, **self.links.entity_of}
        )

    def is_measure(self, place: Place) -> bool:
        """Whether a number there measures something, unlike an identifier, a code or a date."""
        return not any(
            each in self.links.entity_of or each in self.codes or each in self.dates for each in self.groups.of(place)
        )

    def _places_about_paging(self) -> set[Place]:
        """The inputs that move a list on, and the flags, counts and tokens beside its rows."""
        places: set[Place] = set()
        for table in self.survey.tables.values():
            paging = self.paging.get(table.place.operation)
            if paging and not table.is_list:
                places.update(paging.places, filter(None, [paging.size_input, paging.more.place]))
                places.update([paging.source] if paging.source and paging.style == "token" else [])
                places.update(place for place in table.counts if self._follows_paging(place))
        return places

    def _follows_paging(self, place: Place) -> bool:
        """Whether a field beside the rows counts them, or repeats the position or the size that was asked for."""
        paging = self.paging[place.operation]
        pages = self.survey.answered(place.operation)
        inputs = [*paging.places, *filter(None, [paging.size_input])]
        explained = sum(
            page.top.values.get(place)
            in (len(page.tables.get(paging.rows, ())), *(page.given.get(each) for each in inputs))
            for page in pages
        )
        return explained >= 0.5 * len(pages)

    def _free_groups(self, taken: Iterable[Place]) -> list[Group]:
        places = set(taken)
        return [group for group in self.groups if not places & set(group)]

    def _dates(self) -> Iterator[DateFinding | Question]:
        looked_up = {each.field for each in self.filters.values() if each.gives_one and len(each.evidence) >= 3}
        for group in self._free_groups(self._about_paging):
            tables = [(place, self.survey.table_of[place]) for place in group if place in self.survey.table_of]
            is_key = any(
                (place in looked_up and not table.is_list) or _is_serial(table, place) for place, table in tables
            )
            yield from find_dates(self.survey, group, self._names, is_key, self._today)

    def _codes(self) -> Iterator[CodeFinding | Question]:
        for group in self._free_groups(self._taken):
            tables = [self.survey.table_of[place] for place in group if place in self.survey.table_of]
            beside_rows = all(
                not each.is_list and len(each.counts) <= 3 and len(self.survey.tables_of(each.place.operation)) > 1
                for each in tables
            )
            if not beside_rows:
                yield from find_codes(self.survey, group, self._names)


def _is_serial(table: Table, place: Place) -> bool:
    """Whether the rows are numbered by it, with few gaps."""
    numbers = sorted(value for value in table.counts[place] if isinstance(value, int))
    return (
        len(numbers) > 1
        and table.is_unique(place)
        and median(b - a for a, b in pairwise(numbers)) <= 2
        and place in table.ordered_by
    )


def _places_of(results: Iterable[Finding | Question], kind: type[Finding]) -> set[Place]:
    return {place for each in results if isinstance(each, kind) for place in each.places}
