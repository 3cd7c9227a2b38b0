"""Runs the analyses of fields in their order, each on what the earlier ones have not explained."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date

from bridge.contract.permissions import Access
from bridge.workbench.explore.analysis.codes import find_codes
from bridge.workbench.explore.analysis.columns import Group, find_joins, same_columns
from bridge.workbench.explore.analysis.dates import find_dates
from bridge.workbench.explore.analysis.filters import find_filters
from bridge.workbench.explore.analysis.key_match import BY_RANGE
from bridge.workbench.explore.analysis.link_findings import link_finding
from bridge.workbench.explore.analysis.links import Links
from bridge.workbench.explore.analysis.money import Amounts
from bridge.workbench.explore.analysis.paging import find_paging, places_about_paging
from bridge.workbench.explore.analysis.ties import Ties
from bridge.workbench.explore.findings import CodeFinding, DateFinding, Finding, Place, Question
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.survey import Survey


class Structure:
    """What the reads so far say about the service's records."""

    def __init__(self, corpus: Corpus, access: Mapping[str, Access], today: date) -> None:
        self.survey = survey = Survey(corpus, access)
        self.today = today

        filters = find_filters(survey)
        row_filters = [place for place, each in filters.items() if each.table.is_list or each.names_a_document]
        self.paging = {each.rows.operation: each for each in find_paging(survey, row_filters)}
        self.about_paging = places_about_paging(survey, self.paging.values())
        self.filters = {place: each for place, each in filters.items() if place not in self.about_paging}

        joins = find_joins(survey, self.filters, self.about_paging)
        self.groups = same_columns(survey, self.filters, joins)
        self._date_habits: set[str | None] = set()
        self._date_habits = {each.form for each in self._dates() if isinstance(each, DateFinding)}
        self.dates = {each.places[0]: each for each in self._dates() if isinstance(each, DateFinding)}
        taken = self.about_paging | self.dates.keys()

        # A quantity can pass for a small key, and only a key leads to the total that shows it to be a quantity.
        links = Links(survey, self.groups, self.filters, joins, taken)
        linked = (each for each in links.entities if each.is_linked)
        keys = {place for each in linked for place, confidence in each.places.items() if confidence > BY_RANGE}
        self.amounts = Amounts(survey, self.groups, list(Ties(survey, links, taken | keys)), taken | keys)
        taken |= self.amounts.places | self.amounts.quantities
        self.links = Links(survey, self.groups, self.filters, joins, taken)

        parts_of_keys = {each.field for each in self.filters.values() if each.names_one_record}
        self._not_codes = taken | self.links.entity_of.keys() | parts_of_keys
        codes = (each.places[0] for each in self._codes() if isinstance(each, CodeFinding))
        self.codes = {place: survey.values(self.groups.of(place)) for place in codes}

    def results(self) -> Iterator[Finding | Question]:
        """Places that were added to a group since, such as the inputs of writes, are included."""
        for entity in self.links.entities:
            if entity.is_linked:
                yield link_finding(self.survey, self.filters, entity)
        yield from self._codes()
        yield from self._dates()
        yield from self.amounts.findings()
        yield from self.paging.values()
        yield from (
            each for each in (*self.links.questions, *self.amounts.questions) if self.is_measure(each.places[0])
        )

    def column(self, place: Place) -> Place:
        """The one place that stands for all those of its group."""
        return self.groups.of(place)[0]

    def is_measure(self, place: Place) -> bool:
        """Whether a number there measures something, unlike an identifier, a code or a date."""
        others = (self.links.entity_of, self.codes, self.dates)
        return not any(each in places for each in self.groups.of(place) for places in others)

    def _groups_outside(self, taken: Collection[Place]) -> list[Group]:
        return [group for group in self.groups if not any(place in taken for place in group)]

    def _dates(self) -> Iterator[DateFinding | Question]:
        read_by = {each.field for each in self.filters.values() if each.names_one_record}
        for group in self._groups_outside(self.about_paging):
            is_looked_up = not read_by.isdisjoint(group)
            yield from find_dates(self.survey, group, self.today, self._date_habits, is_looked_up=is_looked_up)

    def _codes(self) -> Iterator[CodeFinding | Question]:
        for group in self._groups_outside(self._not_codes):
            yield from find_codes(self.survey, group)
