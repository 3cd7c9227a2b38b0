"""How a list goes on: each style predicts which call continues a page, and where. The best prediction wins."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from bridge.workbench.explore.analysis.more_signs import MoreSigns
from bridge.workbench.explore.findings import MoreSign, PagingFinding, Place
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Observation, Row, Value
from bridge.workbench.explore.observed.survey import Survey, Table, is_ordered

Style: TypeAlias = Literal["key", "offset", "page", "token"]
_Pages: TypeAlias = dict[Value, Observation]
"""The pages of one list, by the value of the input. A blank counts as 0."""

_CALLS_READ = 1000
_PREFERENCE: Sequence[Style] = ("page", "offset", "key", "token")
"""Where styles predict equally well, the later one wins."""


@dataclass
class _Hypothesis:
    input: Place
    style: Style
    source: Place | None = None
    first: int = 0
    repeats_key: bool = False
    right: list[tuple[Observation, Observation]] = field(default_factory=list)
    wrong: int = 0
    starts_within: bool = False
    """Whether a page began inside another, just where it should. Rows that merely follow prove less."""
    continued: list[tuple[Observation, Observation]] = field(default_factory=list)
    """The pairs in which the second page has rows past the end of the first."""
    ended: list[Observation] = field(default_factory=list)
    """The pages after which nothing came."""

    def stands_still(self, page: Observation, value: Value | None) -> bool:
        """Whether the page gives the token that it was asked with, as a count of pages would."""
        return self.style == "token" and self.source is not None and page.top.values.get(self.source) == value

    def predictions(self, value: Value, page: Observation, rows: list[Row]) -> Iterator[tuple[Value | None, int]]:
        """Values of the input, each with the position in `rows` at which its page should start."""
        if self.style == "token" and self.source:
            yield page.top.values.get(self.source), len(rows)
        elif self.style == "key" and self.source:
            for number, row in enumerate(rows, 1):
                yield row.values.get(self.source), number - self.repeats_key
        elif isinstance(value, int):
            start = max(value, self.first)
            if value < self.first:
                yield self.first, 0
            if self.style == "page":
                yield start + 1, len(rows)
            else:
                yield from ((start + number, number) for number in range(1, len(rows) + 1))


def find_paging(survey: Survey, filters: Collection[Place]) -> list[PagingFinding]:
    """At most one finding for each read. `filters` are inputs that are known to do something else."""
    lists = [_List(survey, table, filters) for table in filter(None, map(survey.main_list, survey.reads))]
    fitting = {each: each.fitting() for each in lists}
    going_on = [each for each in lists if any(one.continued for one in fitting[each])]
    habits = {max(fitting[each], key=_rank).style for each in going_on}
    findings: list[PagingFinding] = []
    for each in dict.fromkeys([*going_on, *lists]):
        # A list that never filled a page may just have a "from" filter, unless the service is known to page.
        short = [one for one in fitting[each] if len(one.right) >= 2 and (habits or one.style == "offset")]
        found = [one for one in fitting[each] if one.continued] or short
        if found:
            best = max(found, key=lambda one: (one.starts_within, len(one.right), one.style in habits, _rank(one)))
            findings.append(each.finding(best, findings))
        each.note_if_complete(best if found else None)
    return findings


def places_about_paging(survey: Survey, findings: Iterable[PagingFinding]) -> set[Place]:
    """The inputs that move a list on, and the flags, tokens, counts and repeated inputs beside its rows."""
    places: set[Place] = set()
    for paging in findings:
        places.update(
            paging.inputs, filter(None, [paging.more.place, paging.source if paging.style == "token" else None])
        )
        pages = survey.answered(paging.rows.operation)
        for place in survey.tables_of(paging.rows.operation)[0].counts:
            echoes = (
                page.top.values.get(place) in (len(page.values_in(paging.rows)), *map(page.given.get, paging.inputs))
                for page in pages
            )
            if sum(echoes) >= 0.5 * len(pages):
                places.add(place)
    return places


def _rank(hypothesis: _Hypothesis) -> tuple[int, ...]:
    shows_more = bool(hypothesis.continued)
    first = hypothesis.first if hypothesis.style == "page" else -hypothesis.first
    return shows_more, len(hypothesis.right), _PREFERENCE.index(hypothesis.style), first


class _List:
    def __init__(self, survey: Survey, table: Table, filters: Collection[Place]) -> None:
        self._survey, self._table = survey, table
        operation = table.place.operation
        self._tries = survey.by_operation[operation][:_CALLS_READ]
        self._calls = [each for each in self._tries if not each.failure]
        inputs = [place for place in survey.inputs(operation) if place not in filters]
        self._size_input = next(filter(self._sets_size, inputs), None)
        self._inputs = [place for place in inputs if place != self._size_input]
        self._order = [*table.ordered_by[:1], *filter(table.is_counter, table.ordered_by)]
        """The fields that must run on from page to page. Line numbers that start again are those of another order."""
        self._full = defaultdict[Value, int](int)
        """The most rows in a page, by the size that was asked for."""
        for page in self._calls:
            self._full[self._size_asked(page)] = max(self._full[self._size_asked(page)], len(self._rows(page)))

    def fitting(self) -> list[_Hypothesis]:
        found = []
        for place in self._inputs:
            lists = [pages for pages in self._lists(place) if len(pages) > 1]
            for hypothesis in self._hypotheses(place) if lists else ():
                for pages in lists:
                    self._test(hypothesis, pages)
                if self._is_convincing(hypothesis):
                    found.append(hypothesis)
        return found

    def finding(self, best: _Hypothesis, others: Sequence[PagingFinding]) -> PagingFinding:
        short = [page for page in self._calls if not self._is_full(page)]
        last = short + best.ended if best.continued else self._calls
        token = best.source if best.style == "token" else None
        with_more = [page for page, _ in best.continued]
        more = MoreSigns(self._survey, self._table, with_more, last).best(token, others)
        page, following = (best.continued or best.right)[0]
        flag = [more.place] if more.by == "flag" and more.place and with_more else []
        first_field = [*self._table.ordered_by, *self._table.counts][:1]
        confidence = {0: 0.75, 1: 0.85}.get(len(best.continued), 0.95)
        return PagingFinding(
            places=(best.input,),
            confidence=confidence,
            summary=f"{_how(best)} {_until(more)}",
            evidence=cited([page, following, *last[:1]]),
            probe=(expecting(page, page.top, flag), expecting(following, self._rows(following)[0], first_field)),
            style=best.style,
            rows=self._table.place,
            source=best.source,
            first=best.first,
            repeats_key=best.repeats_key,
            more=more,
            page_size=self._full.get(0, len(self._rows(page))) if best.continued else None,
            size_input=self._size_input,
        )

    def note_if_complete(self, paging: _Hypothesis | None) -> None:
        """Set `is_complete` if the pages without a filter lead from the first to the last."""
        about_paging = {paging.input if paging else None, self._size_input}
        pages = [each for each in self._calls if each.has_data and each.filled_inputs.keys() <= about_paging]
        if not paging or not paging.continued:
            self._table.is_complete = bool(pages)
            return
        reached = {page for page in pages if page.given.get(paging.input, 0) in (0, paging.first)}
        for page, following in paging.continued * 2:  # a trial may have come before the page that it follows
            if page in reached:
                reached.add(following)
        self._table.is_complete = any(page in paging.ended or not self._is_full(page) for page in reached)

    def _is_full(self, page: Observation) -> bool:
        return len(self._rows(page)) == self._full[self._size_asked(page)]

    def _rows(self, page: Observation) -> list[Row]:
        return page.tables.get(self._table.place, [])

    def _size_asked(self, page: Observation) -> Value:
        return page.given.get(self._size_input, 0) if self._size_input else 0

    def _sets_size(self, place: Place) -> bool:
        asked = [(page.given[place], len(self._rows(page))) for page in self._calls if page.given.get(place)]
        exact = {size for size, count in asked if size == count}
        is_never_exceeded = all(isinstance(size, int) and count <= size for size, count in asked)
        return is_never_exceeded and (len(exact) >= 2 or (len(exact) == 1 and len({size for size, _ in asked}) == 1))

    def _lists(self, place: Place) -> list[_Pages]:
        lists = defaultdict[frozenset[tuple[Place, Value]], _Pages](dict)
        refused = [each for each in self._tries if each.failure]  # the page after the last may be
        for page in (*self._calls, *refused):
            others = frozenset(item for item in page.given.items() if item[0] != place and item[1])
            lists[others].setdefault(page.given.get(place, 0), page)
        return list(lists.values())

    def _hypotheses(self, place: Place) -> Iterator[_Hypothesis]:
        for source in dict.fromkeys(each for page in self._calls for each in page.top.values):
            yield _Hypothesis(place, "token", source)
        for source in self._table.counts:
            if source in self._table.ordered_by or self._table.is_unique(source):
                yield _Hypothesis(place, "key", source)
                yield _Hypothesis(place, "key", source, repeats_key=True)
        for first in (0, 1):
            yield _Hypothesis(place, "offset", first=first)
            yield _Hypothesis(place, "page", first=first)

    def _test(self, hypothesis: _Hypothesis, pages: _Pages) -> None:
        for value, page in pages.items():
            rows = self._rows(page)
            for predicted, position in hypothesis.predictions(value, page, rows) if rows else ():
                following = pages.get(predicted) if predicted and predicted != value else None
                if not following or (following.failure and position < len(rows)):
                    continue
                if position == len(rows) and not self._rows(following):
                    hypothesis.ended.append(page)
                elif not self._continues(page, position, following) or hypothesis.stands_still(following, predicted):
                    hypothesis.wrong += 1
                elif position:
                    hypothesis.starts_within |= position < len(rows)
                    hypothesis.right.append((page, following))
                    if position + len(self._rows(following)) > len(rows):
                        hypothesis.continued.append((page, following))

    def _continues(self, page: Observation, position: int, following: Observation) -> bool:
        rows, later = self._rows(page), self._rows(following)
        if position < len(rows):
            overlap = [row.values for row in rows[position:]]
            return overlap == [row.values for row in later[: len(overlap)]]
        is_new = not {row.signature for row in rows} & {row.signature for row in later}
        keeps_order = all(is_ordered([rows + later], each) for each in self._order)
        return self._is_full(page) and is_new and keeps_order

    def _is_convincing(self, hypothesis: _Hypothesis) -> bool:
        if not hypothesis.right or hypothesis.wrong > 0.1 * len(hypothesis.right):
            return False
        page, _ = hypothesis.right[0]
        is_long_and_ordered = len(self._rows(page)) >= 4 and bool(self._table.ordered_by)
        return len(hypothesis.right) >= 2 or hypothesis.style == "token" or is_long_and_ordered


def _how(paging: _Hypothesis) -> str:
    if paging.style == "key":
        repeated = ", and that row comes again" if paging.repeats_key else ""
        return f"{paging.input} takes the last row's {paging.source}{repeated}."
    if paging.style == "token":
        return f"{paging.input} takes the token in {paging.source}."
    unit = "position of the first row" if paging.style == "offset" else "number of the page"
    return f"{paging.input} is the {unit}, counted from {paging.first}."


def _until(more: MoreSign) -> str:
    return {
        "flag": f"More rows follow while {more.place} is {more.value!r}.",
        "token": f"More rows follow while {more.place} holds a token.",
        "total": f"{more.place} counts all the rows.",
        "full_page": "Only a full page shows that more rows may follow.",
    }[more.by]
