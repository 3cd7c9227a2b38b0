"""Follow each record through time: what it held before a write, and what had changed when it was next read."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.new_ids import NewIds
from bridge.workbench.explore.observed.observations import Observation, Value

_REFUSALS_REMEMBERED = 20


class RecordId(NamedTuple):
    entity: Entity
    key: Value


class Reading(NamedTuple):
    value: Value | None
    place: Place
    read: Observation
    writes_before: int


@dataclass(frozen=True)
class Change:
    record: RecordId
    field: Place
    """The column."""
    before: Reading
    after: Reading


@dataclass(eq=False)
class WriteEvent:
    write: Observation
    named: dict[Place, RecordId]
    arguments: list[tuple[Place, Value]]
    """Its own, and those of the writes that built the draft that it names."""
    records: dict[RecordId, dict[Place, Reading]]
    """What those arguments name, and what that refers to, as far as it was read since its last write."""
    missing: set[RecordId]
    """The records among them that a read had not found."""
    new_records: set[RecordId]
    """Those among them that an earlier write made."""
    is_bare_draft: bool
    """Whether it names a new record on which no other write has taken effect."""
    changes: list[Change] = field(default_factory=list)
    removed: dict[RecordId, Observation] = field(default_factory=dict)
    """The records that were gone after it, each with the read that did not find it."""
    was_checked: bool = False
    """Whether a record was read both before and after it."""


class History:
    """A change is put down to a write only if no other took effect between the two reads."""

    def __init__(self, known: Structure, new_ids: list[NewIds]) -> None:
        self._known = known
        self._life_of = {write: life for each in new_ids for life in each.lives.values() for write in life}
        self._draft_inputs = {place: each for each in new_ids for place in each.inputs}
        self.events: dict[Observation, WriteEvent] = {}
        self.volatile_fields: set[Place] = set()
        """The fields that changed with no write between."""
        self.first: dict[RecordId, dict[Place, Reading]] = {}
        self.last: dict[RecordId, dict[Place, Reading]] = {}
        self.gone: set[RecordId] = set()
        """These three are about the last timeline, which holds the explorer's own calls if it made any."""
        writes = set(known.survey.writes)
        for timeline in known.survey.corpus.timelines:
            self.first, self.last, self.gone = {}, {}, set()
            self._applied: list[WriteEvent] = []
            self._refused = deque[WriteEvent](maxlen=_REFUSALS_REMEMBERED)
            self._last_write: dict[RecordId, int] = {}
            for observation in timeline if any(each.operation in writes for each in timeline) else ():
                if observation.operation in writes:
                    self._write(observation)
                else:
                    self._read(observation)

    def is_new(self, place: Place, value: Value) -> bool:
        """Whether the value in this input is an id that an earlier write gave out."""
        return place in self._draft_inputs and value in self._draft_inputs[place].lives

    def _write(self, write: Observation) -> None:
        life = self._life_of.get(write, [])
        earlier = [each for each in life[: life.index(write)] if not each.failure] if life else []
        arguments = [item for each in (write, *earlier) for item in each.given.items()]
        ids = references(self._known, arguments)
        for record in list(ids):
            ids += references(self._known, ((place, each.value) for place, each in self.last.get(record, {}).items()))
        named = {
            place: each for place, value in write.given.items() for each in references(self._known, [(place, value)])
        }
        event = WriteEvent(
            write,
            named,
            arguments,
            records={record: self._fresh(record) for record in ids},
            missing=self.gone & set(ids),
            new_records={record for place, record in named.items() if self.is_new(place, record.key)},
            is_bare_draft=len(earlier) == 1,
        )
        self.events[write] = event
        if write.failure:
            self._refused.append(event)
            return
        self._applied.append(event)
        self._refused.clear()
        # Making a draft, or adding to one, is taken to leave the records that it refers to as they were.
        subjects = [record for place, record in event.named.items() if not life or place in self._draft_inputs]
        self._last_write |= dict.fromkeys(subjects, len(self._applied))

    def _fresh(self, record: RecordId) -> dict[Place, Reading]:
        since = self._last_write.get(record, 0)
        return {place: each for place, each in self.last.get(record, {}).items() if each.writes_before >= since}

    def _read(self, read: Observation) -> None:
        known = self._known
        for place, value in read.given.items():
            entity = known.links.entity_of.get(place)
            if entity and place in entity.lookups and not read.has_data and len(read.filled_inputs) == 1:
                self._not_found(RecordId(entity, value), read)
        for record, values in records_in(known, read):
            self.gone.discard(record)
            for place, held in values.items():
                self._note(record, Reading(held, place, read, len(self._applied)))

    def _not_found(self, record: RecordId, read: Observation) -> None:
        readings = self.last.pop(record, {})
        if readings and self._last_write.get(record) == len(self._applied):
            self._applied[-1].removed[record] = read
        self.gone.add(record)

    def _note(self, record: RecordId, now: Reading) -> None:
        place = self._known.column(now.place)
        before = self.last.setdefault(record, {}).get(place)
        self.last[record][place] = now
        self.first.setdefault(record, {}).setdefault(place, now)
        if not before:
            return
        between = now.writes_before - before.writes_before
        suspects: list[WriteEvent] = []
        if between == 1:
            suspects = self._applied[-1:]
        elif between == 0:
            suspects = list(self._refused)
        for event in suspects:
            event.was_checked |= record in event.records
        if before.value != now.value and len(suspects) == 1:
            suspects[0].changes.append(Change(record, place, before, now))
        elif before.value != now.value and not between:
            self.volatile_fields.add(place)


def references(known: Structure, values: Iterable[tuple[Place, Value | None]]) -> list[RecordId]:
    """The records that these values name."""
    entity_of = known.links.entity_of
    return [RecordId(entity_of[place], value) for place, value in values if value and place in entity_of]


def records_in(known: Structure, read: Observation) -> Iterator[tuple[RecordId, dict[Place, Value | None]]]:
    """The records that a reply shows, each with all the fields of its table."""
    survey, entity_of = known.survey, known.links.entity_of
    looked_up = [place for place in read.given if place in entity_of and place in entity_of[place].lookups]
    for row in read.rows() if read.has_data else ():
        keys = list(filter(known.links.is_key, row.values)) or ([] if row.parent else looked_up)
        table = survey.tables.get(row.table)
        if keys and table:
            record = RecordId(entity_of[keys[0]], (read.given | row.values)[keys[0]])
            yield record, {place: row.values.get(place) for place in survey.data_fields(table)}
