"""The observations by operation, by table and by field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.workbench.explore.analysis.corpus import Corpus
from bridge.workbench.explore.analysis.observations import Observation, Row, Value
from bridge.workbench.explore.analysis.reply_status import ReplyStatuses
from bridge.workbench.explore.findings import Place

_FIELDS_OF_A_RECORD = 3


@dataclass(eq=False)
class Table:
    """The rows that one list of one read gave, or the tops of that read's replies."""

    place: Place
    replies: list[list[Row]] = field(default_factory=list)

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
                counts[place][value] += 1
        return dict(counts)

    @cached_property
    def ordered_by(self) -> list[Place]:
        """The fields whose values only rise, or only fall, down the rows of every reply."""
        lists = [rows for rows in self.replies if len(rows) > 1][:200]
        found = [place for place in self.counts if is_ordered(lists, place)] if lists else []
        return sorted(found, key=lambda place: -len(self.counts[place]))

    def is_counter(self, place: Place) -> bool:
        """Whether it numbers the rows under each parent afresh, as a line number does."""
        starts = Counter(rows[0].values.get(place) for rows in self.replies)
        restarts = len(self.counts[place]) < len(self.rows) and len(starts) <= 1 + len(self.replies) // 2
        return restarts and place in self.ordered_by and all(isinstance(value, int) for value in self.counts[place])

    def is_unique(self, place: Place) -> bool:
        """Whether it tells the rows apart. A record that changed has several rows, so a few repeats are allowed."""
        filled = self.counts[place].total() >= 0.95 * len(self.rows)
        repeats_in_reply = any(len({row.values.get(place) for row in rows}) < len(rows) for rows in self.replies[:200])
        return filled and not repeats_in_reply and len(self.counts[place]) >= 0.7 * len(self.rows)


def is_ordered(lists: Iterable[list[Row]], place: Place) -> bool:
    """Whether the field only rises or only falls in all the lists, by number, by text or by text in any case."""
    orders = {(way, direction) for way in range(3) for direction in (1, -1)}
    for rows in lists:
        for before, after in pairwise(row.values.get(place) for row in rows):
            if before is None or after is None:
                return False
            pairs = [(str(before), str(after)), (str(before).casefold(), str(after).casefold())]
            signs = [(first < second) - (first > second) for first, second in pairs]
            if isinstance(before, int) and isinstance(after, int):
                signs = [(before < after) - (before > after)] * 2 + signs[:1]
            orders &= set(enumerate(signs))
            if not orders:
                return False
    return True


class Survey:
    """An operation that `access` does not list is taken for a read if its replies hold records."""

    def __init__(self, corpus: Corpus, access: Mapping[str, Access]) -> None:
        self.corpus = corpus
        self.statuses = ReplyStatuses(corpus.observations, corpus.names)
        self.by_operation = defaultdict[str, list[Observation]](list)
        for observation in corpus.observations:
            self.statuses.judge(observation)
            self.by_operation[observation.operation].append(observation)
        self.reads = [name for name in self.by_operation if access.get(name, self._likely_access(name)) == "read"]
        self.writes = [name for name in self.by_operation if name not in self.reads]
        self.tables: dict[Place, Table] = {}
        for operation in self.reads:
            for observation in self.answered(operation):
                self._add_rows(observation)
        self.table_of = {
            place: table
            for table in self.tables.values()
            for place in table.counts
            if place not in self.statuses.about_the_call
        }
        """The table of each field that holds data."""

    def answered(self, operation: str) -> list[Observation]:
        """The calls that gave data."""
        return [observation for observation in self.by_operation.get(operation, ()) if observation.has_data]

    def tables_of(self, operation: str) -> list[Table]:
        return [table for place, table in self.tables.items() if place.operation == operation]

    def inputs(self, operation: str) -> list[Place]:
        calls = self.by_operation.get(operation, ())
        return list(dict.fromkeys(place for observation in calls for place in observation.given))

    def values(self, places: Iterable[Place]) -> set[Value]:
        """All that reads gave in these places."""
        found: set[Value] = set()
        for place in places:
            if place in self.table_of:
                found.update(self.table_of[place].counts[place], self.corpus.other_values.get(place, ()))
        return found

    def spelling(self, place: Place, value: Value | None) -> Json:
        return self.corpus.flattener.spelling(place, value)

    def spelling_among(self, places: Sequence[Place], value: Value) -> Json:
        """As the first of these fields that has held the value spelt it."""
        held = (place for place in places if place in self.table_of and value in self.values([place]))
        return self.spelling(next(held, places[0]), value)

    def _add_rows(self, observation: Observation) -> None:
        for place, rows in observation.tables.items():
            under_parent = defaultdict[Row | None, list[Row]](list)
            for row in rows:
                under_parent[row.parent].append(row)
            self.tables.setdefault(place, Table(place)).replies += under_parent.values()

    def _likely_access(self, operation: str) -> Access:
        about_the_call = self.statuses.about_the_call
        for observation in self.answered(operation):
            if (
                len(observation.tables) > 1
                or len(observation.top.values.keys() - about_the_call) >= _FIELDS_OF_A_RECORD
            ):
                return "read"
        return "write"
