"""Which places hold the same value: two tables show one record if, joined on a field, other fields agree too."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from bridge.workbench.explore.analysis.filters import Filter
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Row, Value
from bridge.workbench.explore.observed.survey import Survey, Table

Group: TypeAlias = tuple[Place, ...]
"""Places that hold the same value."""

_ROWS_JOINED = 80
_ROWS_TRIED_FIRST = 6


class Groups:
    """Disjoint sets of places, each in the order in which its places were joined."""

    def __init__(self) -> None:
        self._groups: dict[Place, Group] = {}

    def __iter__(self) -> Iterator[Group]:
        return iter(dict.fromkeys(self._groups.values()))

    def of(self, place: Place) -> Group:
        return self._groups.setdefault(place, (place,))

    def join(self, first: Place, second: Place) -> None:
        joined = tuple(dict.fromkeys(self.of(first) + self.of(second)))
        self._groups |= dict.fromkeys(joined, joined)


@dataclass(frozen=True)
class Join:
    """`place` names a row of another table by `key`, as further fields that agree show."""

    place: Place
    key: Place
    agreeing: list[tuple[Place, Place]]
    is_one_to_one: bool


def find_joins(survey: Survey, filters: Mapping[Place, Filter], ignored: Collection[Place]) -> list[Join]:
    """`ignored` are places that are about paging."""
    tables = [_Joinable(survey, table, filters, ignored) for table in survey.tables.values()]
    holders = defaultdict[Value, list[tuple[_Joinable, Place]]](list)
    for table in tables:
        for key in table.unique:
            for value in table.index[key]:
                holders[value].append((table, key))
    joins = []
    for table in tables:
        for place, rows in table.index.items():
            shared = Counter(holder for value in islice(rows, 2000) for holder in holders.get(value, ()))
            for (other, key), count in shared.items():
                if other is not table and count >= 2 and (join := _join(table, place, other, key)):
                    joins.append(join)
    return joins


def same_columns(survey: Survey, filters: Mapping[Place, Filter], joins: Collection[Join]) -> Groups:
    groups = Groups()
    for place in survey.table_of:
        groups.of(place)
    for join in joins:
        for first, second in [(join.key, join.place), *join.agreeing] if join.is_one_to_one else ():
            groups.join(first, second)
    for each in filters.values():
        if not each.is_search:
            groups.join(each.field, each.input)
    return groups


class _Joinable:
    """A table's rows by each of their values. A record that was read by an input that it does not repeat gets it."""

    def __init__(
        self, survey: Survey, table: Table, filters: Mapping[Place, Filter], ignored: Collection[Place]
    ) -> None:
        self.rows = [row for row in table.rows if survey.made.isdisjoint(row.observation.given.values())]
        self.index = defaultdict[Place, dict[Value, Row]](dict)
        self._fields = {place for place in table.counts if place in survey.table_of and place not in ignored}
        self.unique = [place for place in table.counts if place in self._fields and table.is_unique(place)]
        inputs = [] if table.is_list else survey.inputs(table.place.operation)
        self._inputs = {place for place in inputs if place not in filters and place not in ignored}
        for row in self.rows:
            for place, value in self.values(row).items():
                self.index[place].setdefault(value, row)
        self.unique += [place for place in inputs if len(self.index.get(place, ())) >= 0.7 * len(self.rows)]

    def values(self, row: Row) -> dict[Place, Value]:
        given = {place: value for place, value in row.observation.given.items() if place in self._inputs}
        return given | {place: value for place, value in row.values.items() if place in self._fields}


def _join(table: _Joinable, place: Place, other: _Joinable, key: Place) -> Join | None:
    theirs = other.index[key]
    named = ((row, table.values(row).get(place)) for row in table.rows)
    pairs = list(islice(((row, theirs[value]) for row, value in named if value in theirs), _ROWS_JOINED))
    agreed = defaultdict[tuple[Place, Place], list[Value]](list)
    filled = Counter[Place]()
    for number, (row, their_row) in enumerate(pairs):
        if number == _ROWS_TRIED_FIRST and not any(len(values) > 1 for values in agreed.values()):
            return None
        ours, by_value = table.values(row), defaultdict[Value, list[Place]](list)
        for field, value in other.values(their_row).items():
            by_value[value].append(field)
            filled[field] += 1
        for field, value in ours.items():
            filled[field] += 1
            for their_field in by_value[value] if field != place else ():
                agreed[field, their_field] += [value] if their_field != key else []
    steady = {
        pair: values for pair, values in agreed.items() if len(values) >= 0.85 * max(map(filled.__getitem__, pair))
    }
    joined_on = {table.values(row)[place] for row, _ in pairs}
    if not any(_is_no_coincidence(set(values) - joined_on) for values in steady.values()):
        return None
    # An order's total equals its line's amount wherever it has one line, but that covers few of either.
    shared = sum(value in theirs for value in table.index[place])
    is_one_to_one = place in table.unique and shared >= 0.6 * min(len(theirs), len(table.index[place]))
    return Join(place, key, _matched(steady, filled), is_one_to_one)


def _is_no_coincidence(values: set[Value]) -> bool:
    long_ones = [value for value in values if len(str(value)) >= 4]
    return len(values) >= 4 or len(long_ones) >= 2


def _matched(agreed: Mapping[tuple[Place, Place], list[Value]], filled: Counter[Place]) -> list[tuple[Place, Place]]:
    """Pair each field with the one that agrees with it most. A field that did not vary needs a single candidate."""
    candidates = Counter(place for pair in agreed for place in pair)
    matched: list[tuple[Place, Place]] = []
    taken: set[Place] = set()
    for pair in sorted(agreed, key=lambda pair: (-len(agreed[pair]), pair[0].path[-1:] != pair[1].path[-1:])):
        values = agreed[pair]
        is_sole = candidates[pair[0]] == candidates[pair[1]] == 1 and len(values) == filled[pair[0]]
        if not taken & set(pair) and (len(set(values)) > 1 or is_sole):
            matched.append(pair)
            taken |= set(pair)
    return matched
