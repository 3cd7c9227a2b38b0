"""The observations by operation, by table and by field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.observations import Observation, Row, Value
from bridge.workbench.explore.observed.reply_status import ReplyStatuses

_FIELDS_OF_A_RECORD = 3
_REPLIES_READ = 200


@dataclass(eq=False)
class Table:
    """The rows that one list of one read gave, or the tops of that read's replies."""

    place: Place
    planted: set[tuple[Place, Value]]
    """Values that only the explorer's own writes put there. They say nothing of what a field holds."""
    replies: list[list[Row]] = field(default_factory=list)
    """The rows of each reply or, for a list within a list, under each parent."""
    is_complete: bool = False
    """Whether it was read to its end with no filter."""

    @property
    def is_list(self) -> bool:
        return bool(self.place.path)

    @cached_property
    def rows(self) -> list[Row]:
        """Each distinct row, once."""
        distinct: dict[object, Row] = {}
        for rows in self.replies:
            for row in rows:
                distinct.setdefault(row.signature, row)
        return list(distinct.values())

    @cached_property
    def counts(self) -> dict[Place, Counter[Value]]:
        """For each field, how many distinct rows have each value."""
        counts = defaultdict[Place, Counter[Value]](Counter)
        for row in self.rows:
            for place, value in row.values.items():
                if (place, value) not in self.planted:
                    counts[place][value] += 1
        return dict(counts)

    @cached_property
    def ordered_by(self) -> list[Place]:
        """The fields whose values only rise, or only fall, down the rows of every reply."""
        lists = [rows for rows in self.replies if len(rows) > 1][:_REPLIES_READ]
        found = [place for place in self.counts if lists and is_ordered(lists, place)]
        return sorted(found, key=lambda place: -len(self.counts[place]))

    def is_counter(self, place: Place) -> bool:
        """Whether it numbers the rows under each parent afresh and in even steps, as a line number does."""
        numbers = sorted(value for value in self.counts[place] if isinstance(value, int))
        is_even = len({after - before for before, after in pairwise(numbers)}) == 1
        first_values = {rows[0].values.get(place) for rows in self.replies}
        restarts = len(numbers) < len(self.rows) and len(first_values) <= 1 + len(self.replies) // 2
        return is_even and restarts and place in self.ordered_by

    def is_unique(self, place: Place) -> bool:
        """Whether it tells the rows apart. A record that has changed gives another row for the same request."""
        counts, replies = self.counts[place], self.replies[:_REPLIES_READ]
        if counts.total() < 0.95 * len(self.rows):
            return False
        requests = {(row.values.get(place), *row.observation.filled_inputs.items()) for row in self.rows}
        is_distinct_in_each = all(len({row.values.get(place) for row in rows}) == len(rows) for rows in replies)
        return is_distinct_in_each and len(counts) >= (0.95 if self.is_list else 0.7) * len(requests)


def is_ordered(lists: Iterable[list[Row]], place: Place) -> bool:
    """Whether the field only rises or only falls in all the lists: by number, by text, or by text in any case."""
    orders = {(way, direction) for way in range(3) for direction in (1, -1)}
    for rows in lists:
        for before, after in pairwise(row.values.get(place) for row in rows):
            if before is None or after is None:
                return False
            by_text = _direction(str(before), str(after))
            by_number = _direction(before, after) if type(before) is type(after) else by_text
            orders &= set(enumerate([by_number, by_text, _direction(str(before).casefold(), str(after).casefold())]))
            if not orders:
                return False
    return True


def _direction(before: Json, after: Json) -> int:
    return int(before < after) - int(before > after)


class Survey:
    """An operation that `access` does not list is taken for a read if its replies hold records."""

    def __init__(self, corpus: Corpus, access: Mapping[str, Access]) -> None:
        self.corpus, self.names = corpus, corpus.names
        self.statuses = ReplyStatuses(corpus.observations, corpus.names)
        self.by_operation = defaultdict[str, list[Observation]](list)
        self._inputs = defaultdict[str, dict[Place, Value]](dict)
        for observation in corpus.observations:
            self.statuses.judge(observation)
            self.by_operation[observation.operation].append(observation)
            self._inputs[observation.operation] |= observation.given
        self.reads = [name for name in self.by_operation if (access.get(name) or self._likely_access(name)) == "read"]
        self.writes = [name for name in self.by_operation if name not in self.reads]
        self.tables: dict[Place, Table] = {}
        self.made = self._made()
        """The keys of the explorer's own records. No list that was read before them could show them."""
        planted = self._planted()
        for observation in (each for operation in self.reads for each in self.answered(operation)):
            for place, rows in observation.tables.items():
                under_parent = defaultdict[Row | None, list[Row]](list)
                for row in rows:
                    under_parent[row.parent].append(row)
                self.tables.setdefault(place, Table(place, planted)).replies += under_parent.values()
        self.table_of = {place: table for table in self.tables.values() for place in self.data_fields(table)}
        """The table of each field that holds data."""

    def answered(self, operation: str) -> list[Observation]:
        """The calls that gave data."""
        return [each for each in self.by_operation.get(operation, ()) if each.has_data]

    def worked(self, operation: str) -> list[Observation]:
        """The calls of a read that gave data, or those of a write that did not fail."""
        if operation in self.reads:
            return self.answered(operation)
        return [each for each in self.by_operation.get(operation, ()) if not each.failure]

    def simplest(self, operation: str) -> Observation | None:
        """Of the calls that worked with the fewest arguments, the one with most rows."""
        calls = self.worked(operation)
        return min(calls, key=lambda each: (len(each.filled_inputs), -sum(1 for _ in each.rows())), default=None)

    def tables_of(self, operation: str) -> list[Table]:
        """The tops of its replies, then its lists."""
        return [table for place, table in self.tables.items() if place.operation == operation]

    def main_list(self, operation: str) -> Table | None:
        """Of the lists that are not inside another, the one with most rows."""
        lists = self.tables_of(operation)[1:]
        outer = [table for table in lists if table.rows[0].parent is table.rows[0].observation.top]
        return max(outer, key=lambda table: len(table.rows), default=None)

    def inputs(self, operation: str) -> list[Place]:
        return list(self._inputs.get(operation, ()))

    def data_fields(self, table: Table) -> list[Place]:
        return [place for place in table.counts if place not in self.statuses.about_the_call]

    def fields_in(self, places: Iterable[Place]) -> list[Place]:
        """The places that are fields of a read's reply."""
        return [place for place in places if place in self.table_of]

    def values(self, places: Iterable[Place]) -> set[Value]:
        """All that reads gave in these places."""
        found: set[Value] = set()
        for place in self.fields_in(places):
            found.update(self.table_of[place].counts[place], self.corpus.other_values.get(place, ()))
        return found

    def spelling(self, place: Place, value: Value | None) -> Json:
        return self.corpus.flattener.spelling(place, value)

    def spelling_among(self, places: Sequence[Place], value: Value) -> Json:
        """As the first of these fields that has held the value spelt it."""
        return self.spelling(next((place for place in places if value in self.values([place])), places[0]), value)

    def _made(self) -> set[Value]:
        """The values that one write gave, each of them once, and that later calls took."""
        calls = self.corpus.own_calls
        writes = [each for each in calls if each.operation in self.writes and not each.failure]
        given_out = Counter(item for each in writes for item in each.top.values.items())
        repeating = {place for (place, _), count in given_out.items() if count > 1}
        taken = {value for each in writes for value in each.given.values()}
        return {value for place, value in given_out if place not in repeating and value in taken}

    def _planted(self) -> set[tuple[Place, Value]]:
        sent: set[Value] = set()
        genuine, planted = set(), set()
        for call in self.corpus.own_calls:
            if call.operation in self.writes:
                sent.update(value for value in call.given.values() if not call.failure and value not in self.made)
                continue
            for item in (item for row in call.rows() for item in row.values.items()):
                if item[1] in sent and item not in genuine:
                    planted.add(item)
                else:
                    genuine.add(item)
        return planted

    def _likely_access(self, operation: str) -> Access:
        for observation in self.answered(operation):
            fields = observation.top.values.keys() - self.statuses.about_the_call
            if len(observation.tables) > 1 or len(fields) >= _FIELDS_OF_A_RECORD:
                return "read"
        return "write"
