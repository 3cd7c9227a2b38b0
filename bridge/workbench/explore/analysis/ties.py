"""Arithmetic that ties fields together: products and sums within a row, and totals over a record's lines."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Literal, TypeAlias

from bridge.workbench.explore.analysis.links import Links
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Observation, Row, Value
from bridge.workbench.explore.observed.survey import Survey, Table

Operator: TypeAlias = Literal["product", "sum", "copy", "total", "total of products", "count"]
_Numbers: TypeAlias = dict[Place, int]
_Term: TypeAlias = tuple[Operator, tuple[Place, ...]]

_CASES_READ = 150
_MAX_FIELDS = 30


@dataclass(frozen=True)
class Tie:
    result: Place
    operator: Operator
    operands: tuple[Place, ...]
    cases: int
    evidence: list[Observation]

    @property
    def places(self) -> tuple[Place, ...]:
        return self.result, *self.operands

    def __str__(self) -> str:
        first, second = (*self.operands, "", "")[:2]
        formula = {
            "product": f"{first} times {second}",
            "sum": f"{first} plus {second}",
            "copy": f"the same as {first}",
            "total": f"the total of {first}",
            "total of products": f"the total of {first} times {second}",
            "count": "a number of rows",
        }[self.operator]
        return f"{self.result} is {formula} in {self.cases} cases."


@dataclass(frozen=True)
class _Case:
    results: _Numbers
    terms: dict[_Term, int]
    evidence: list[Observation]

    def is_times_one(self, term: _Term) -> bool:
        """Whether a product is just one of its factors, and so says nothing of the other."""
        operator, factors = term
        if operator == "total of products":
            totals = {self.terms.get(("total", (each,))) for each in factors}
            return self.terms[term] in totals or self.terms["count", ()] in totals
        values = (self.results.get(each) or self.terms.get(("copy", (each,))) for each in factors)
        return operator == "product" and self.terms[term] in values


class Ties:
    """`excluded` are fields that are no amounts, such as dates and identifiers."""

    def __init__(self, survey: Survey, links: Links, excluded: Collection[Place]) -> None:
        self._survey, self._links, self._excluded = survey, links, excluded

    def __iter__(self) -> Iterator[Tie]:
        for table in self._survey.tables.values():
            yield from _ties(map(self._case_of_row, table.rows))
            for families in self._families(table) if table.is_list else ():
                yield from _ties(self._case_of_family(parents, lines) for parents, lines in families)

    def _numbers(self, rows: Iterable[Row]) -> _Numbers:
        found = (item for row in rows for item in row.values.items())
        numbers = {place: value for place, value in found if isinstance(value, int) and self._is_wanted(place)}
        return dict(islice(numbers.items(), _MAX_FIELDS))

    def _is_wanted(self, place: Place) -> bool:
        return place in self._survey.table_of and place not in self._excluded

    def _referenced(self, row: Row) -> list[Row]:
        """The other records that a row names."""
        found = []
        for place, value in row.values.items():
            entity = self._links.entity_of.get(place)
            if entity and place not in entity.keys:
                found += _fullest(entity.records.get(value, ()))
        return found

    def _case_of_row(self, row: Row) -> _Case:
        referenced = self._referenced(row)
        own, theirs = self._numbers([row]), self._numbers(referenced)
        terms: dict[_Term, int] = {("copy", (place,)): value for place, value in theirs.items()}
        for (first, a), (second, b) in combinations(own.items(), 2):
            terms["sum", (first, second)] = a + b
        terms |= {("product", pair): value for pair, value in _products(own, theirs).items()}
        return _Case(own, terms, [each.observation for each in (row, *referenced)])

    def _case_of_family(self, parents: Sequence[Row], lines: Sequence[Row]) -> _Case:
        terms = defaultdict[_Term, int](int, {("count", ()): len(lines)})
        for line in lines:
            own = self._numbers([line])
            for place, value in own.items():
                terms["total", (place,)] += value
            for pair, value in _products(own, self._numbers(self._referenced(line))).items():
                terms["total of products", pair] += value
        return _Case(self._numbers(parents), terms, [each.observation for each in (*parents, lines[0])])

    def _families(self, table: Table) -> Iterator[list[tuple[list[Row], list[Row]]]]:
        """Each way of sorting the rows under parents: by the row around them, or by a record that they belong to."""
        yield [([rows[0].parent], rows) for rows in table.replies[:_CASES_READ] if rows[0].parent]
        for place in (*self._survey.inputs(table.place.operation), *table.counts):
            entity = self._links.entity_of.get(place)
            if not entity or place in entity.keys:
                continue
            lines = defaultdict[Value, dict[object, Row]](dict)
            for row in (row for rows in table.replies for row in rows):
                key = row.observation.given.get(place) if place.side == "in" else row.values.get(place)
                if key is not None and key in entity.records:
                    lines[key].setdefault(row.signature, row)
            families = [(_fullest(entity.records[key]), list(rows.values())) for key, rows in lines.items()]
            yield families
            for code, value in _few_values(table):  # a balance may count only the rows that are still open
                some = ((parents, [row for row in rows if row.values.get(code) == value]) for parents, rows in families)
                yield [(parents, rows) for parents, rows in some if rows]


def _few_values(table: Table) -> list[tuple[Place, Value]]:
    fields = [place for place, counts in table.counts.items() if 2 <= len(counts) <= 6 and not table.is_counter(place)]
    return [(place, value) for place in fields[:3] for value in table.counts[place]]


def _fullest(rows: Iterable[Row]) -> list[Row]:
    """A record's first row in each table, the lists first, since they show the most records."""
    first = {row.table: row for row in reversed(list(rows))}
    return sorted(first.values(), key=lambda row: (not row.table.path, row.table))


def _products(own: _Numbers, theirs: _Numbers) -> dict[tuple[Place, ...], int]:
    pairs = [*combinations(own.items(), 2), *((ours, other) for ours in own.items() for other in theirs.items())]
    return {(first, second): a * b for (first, a), (second, b) in pairs}


def _ties(cases: Iterable[_Case]) -> Iterator[Tie]:
    """The terms that equal a field in most cases. A zero proves nothing: a draft's total is one."""
    matches = defaultdict[tuple[Place, _Term], list[_Case]](list)
    read = list(islice(cases, _CASES_READ))
    for case in read:
        by_value = defaultdict[int, list[Place]](list)
        for place, value in case.results.items():
            by_value[value].append(place)
        for term, value in case.terms.items():
            for place in by_value.get(value, ()) if value else ():
                if place not in term[1]:
                    matches[place, term].append(case)
    for (place, term), found in matches.items():
        if len({case.results[place] for case in found if not case.is_times_one(term)}) < 3:
            continue
        possible = sum(bool(case.results.get(place)) and term in case.terms for case in read)
        # Small counts often agree by chance.
        if len(found) >= (max(8, 0.9 * possible) if term[0] == "count" else 0.7 * possible):
            yield Tie(place, *term, len(found), [each for case in found[:2] for each in case.evidence])
