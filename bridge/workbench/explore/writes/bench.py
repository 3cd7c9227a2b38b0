"""Make a write with reads of its records before and after, and choose the records and values for it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from bridge.errors import Json
from bridge.workbench.explore.analysis.links import Entity
from bridge.workbench.explore.analysis.observations import Observation, Value, comparable
from bridge.workbench.explore.calls.site import Site, in_order
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId, records_in

Fields: TypeAlias = dict[Place, Value | None]
"""A record's values, each under the first place of its group."""

SMALL_NUMBERS = (2, 3, 5)
_RECORDS_LOOKED_AT = 6


@dataclass(frozen=True)
class Recipe:
    """What to put in each input of a write."""

    operation: str
    records: Mapping[Place, Entity] = field(default_factory=dict)
    like: Mapping[Place, Place] = field(default_factory=dict)
    """The inputs that take a code or a date, each with a field that holds such."""
    plain: tuple[Place, ...] = ()
    """The inputs that take a small number."""
    texts: tuple[Place, ...] = ()
    """The inputs that take a text by which the explorer's records can be known."""


@dataclass
class Choice:
    """The values for one run of some recipes. Whatever it leaves open is chosen as usual."""

    keys: dict[Entity, Value] = field(default_factory=dict)
    values: dict[Place, Json] = field(default_factory=dict)
    number: int = SMALL_NUMBERS[0]


class Bench:
    def __init__(self, site: Site) -> None:
        self.site, self.known = site, site.known
        self.entities = [each for each in self.known.links.entities if len(each.places) > len(each.keys)]
        self.fields: dict[RecordId, Fields] = {}
        """Each record as it was last read."""
        for operation in self.known.survey.reads:
            for read in self.known.survey.answered(operation):
                self._note(read)
        self.before: dict[RecordId, Fields] = {}
        """The records that the last write named, as they were before it."""
        self.touched: dict[RecordId, None] = {}
        self._usual = {entity: self._find_usual(entity) for entity in self.entities}
        self._checked_faults: set[tuple[str, str]] = set()
        self._turn = 0

    def usual_choice(self) -> Choice:
        """Other records and another number each time, so that a coincidence does not last."""
        self._turn += 1
        keys = {entity: keys[self._turn % len(keys)] for entity, keys in self._usual.items() if keys}
        return Choice(keys, number=SMALL_NUMBERS[self._turn % len(SMALL_NUMBERS)])

    def codes_of(self, record: RecordId) -> Fields:
        return {place: value for place, value in self.fields.get(record, {}).items() if place in self.known.codes}

    def traits_of(self, record: RecordId) -> Fields:
        """Its codes, and those of the records that it refers to, such as its owner's."""
        others = [
            each for each in self._references(self.fields.get(record, {}).items()) if each.entity is not record.entity
        ]
        return {place: value for each in (*others, record) for place, value in self.codes_of(each).items()}

    def records_of(self, entity: Entity) -> list[RecordId]:
        """Those from before any write. The highest keys come first, as other tables least likely share them."""
        return [
            RecordId(entity, key) for key in reversed(in_order(entity.values)) if RecordId(entity, key) in self.fields
        ]

    def values(self, recipe: Recipe, choice: Choice) -> dict[Place, Json]:
        values: dict[Place, Json] = dict.fromkeys(recipe.plain, choice.number)
        values |= dict.fromkeys(recipe.texts, f"EXPLORE{self.site.caller.writes + 1:013}")
        taken = set()
        for place, entity in recipe.records.items():
            # A transfer needs two different accounts.
            key = next(
                (key for key in [choice.keys.get(entity), *self._usual[entity]] if (entity, key) not in taken), None
            )
            taken.add((entity, key))
            values[place] = self.spelt_key(RecordId(entity, key)) if key is not None else None
        for place, source in recipe.like.items():
            values[place] = self.site.spelt(source, self._current(source, self.named(recipe, values)))
        return values | {place: value for place, value in choice.values.items() if place.operation == recipe.operation}

    def named(self, recipe: Recipe, values: Mapping[Place, Json]) -> list[RecordId]:
        keys = ((entity, comparable(values.get(place))) for place, entity in recipe.records.items())
        return [RecordId(entity, key) for entity, key in keys if key is not None]

    def spelt_key(self, record: RecordId) -> Json:
        """A new key is padded as the known ones are."""
        place = record.entity.keys[0]
        example = self.site.spelt(place, min(record.entity.values, key=lambda value: len(str(value))))
        is_padded = isinstance(example, str) and example.startswith("0") and isinstance(record.key, int)
        return str(record.key).zfill(len(example)) if is_padded else self.site.spelt(place, record.key)

    async def send(self, recipe: Recipe, choice: Choice, *, watched: bool = True) -> Observation | None:
        """None if the contract does not allow the values. If `watched`, its records are read before and after."""
        values = self.values(recipe, choice)
        arguments = self.site.requests[recipe.operation].build(values)
        if arguments is None:
            return None
        named = self.named(recipe, values)
        records = await self.look(named) if watched else named
        self.before = {record: dict(self.fields.get(record, {})) for record in named}
        write = await self.site.caller.write(recipe.operation, arguments)
        self.known.survey.statuses.judge(write)
        if not write.failure:
            self.touched |= dict.fromkeys(records)
        is_new_fault = write.failure and (recipe.operation, write.failure) not in self._checked_faults
        if write.failure and is_new_fault and watched and any(record in self.fields for record in records):
            self._checked_faults.add((recipe.operation, write.failure))
            await self.look(records[:1], again=True)
        elif watched and not write.failure:
            await self.look(records)
        return write

    async def look(self, records: Iterable[RecordId], *, again: bool = False, rows: bool = True) -> list[RecordId]:
        """Read the records, their rows, and the records that those refer to. Returns all that it looked for."""
        found = list(dict.fromkeys(records))
        asked = len(found)
        for number, record in enumerate(found):
            reads = await self._views(record, again, only_lookup=not rows or number >= asked)
            own_rows = [row for read in reads if record.key in read.given.values() for row in read.rows() if row.parent]
            values = [*self.fields.get(record, {}).items(), *(item for row in own_rows for item in row.values.items())]
            for other in self._references(values) if not again else ():
                if other not in found and other.entity is not record.entity and len(found) < _RECORDS_LOOKED_AT:
                    found.append(other)
        return found

    def _references(self, values: Iterable[tuple[Place, Value | None]]) -> list[RecordId]:
        entity_of = self.known.links.entity_of
        return [RecordId(entity_of[place], value) for place, value in values if value and place in entity_of]

    async def exists(self, record: RecordId) -> bool:
        await self._views(record, False, only_lookup=True)
        return record in self.fields

    async def _views(self, record: RecordId, again: bool, only_lookup: bool = False) -> list[Observation]:
        """Each read that needs the record's key and, for one that only a list shows, the page that it was on."""
        site, entity, survey = self.site, record.entity, self.known.survey
        reads: list[Observation | None] = []
        for place in entity.places:
            answered = [each for each in survey.answered(place.operation) if place.operation in site.reads]
            simplest = min(answered, key=lambda each: len(site.arguments_of(each)), default=None)
            is_lookup = place in entity.lookups
            has_own_keys = any(
                key.operation == place.operation for each in self.entities if each is not entity for key in each.keys
            )
            if simplest and (
                is_lookup or (place in site.arguments_of(simplest) and not only_lookup and not has_own_keys)
            ):
                others = site.arguments_of(simplest) if place in site.arguments_of(simplest) else {}
                read = await site.read(place.operation, {**others, place: self.spelt_key(record)}, again=again)
                reads.append(read)
                if read and is_lookup and not read.has_data:
                    self.fields.pop(record, None)
                    return []
        for row in entity.records.get(record.key, [])[:1] if not entity.lookups else ():
            if row.observation.operation in site.reads:
                reads.append(
                    await site.read(row.observation.operation, site.arguments_of(row.observation), again=again)
                )
        for read in filter(None, reads):
            self._note(read)
        return list(filter(None, reads))

    def _note(self, read: Observation) -> None:
        for record, values in records_in(self.known, read):
            self.fields.setdefault(record, {}).update({self.known.groups.of(p)[0]: v for p, v in values.items()})

    def _find_usual(self, entity: Entity) -> list[Value]:
        """A few records with the commonest value in each code, and no small numbers, such as a low stock."""
        records = self.records_of(entity)
        shares = Counter(item for record in records for item in self.traits_of(record).items())

        def oddness(record: RecordId) -> tuple[int, bool]:
            measures = [value for place, value in self.fields[record].items() if self.known.is_measure(place)]
            has_little = any(isinstance(value, int) and 0 < value < 50 for value in measures)
            return -sum(shares[item] for item in self.traits_of(record).items()), has_little

        records.sort(key=oddness)
        return [record.key for record in records[:3] if oddness(record)[0] == oddness(records[0])[0]]

    def _current(self, source: Place, named: list[RecordId]) -> Value | None:
        """What the record already holds, so that the write need change nothing. Otherwise a usual value."""
        place = self.known.groups.of(source)[0]
        for record in named:
            if self.fields.get(record, {}).get(place) is not None:
                return self.fields[record][place]
        counts = self.known.survey.table_of[source].counts[source]
        if source in self.known.dates:
            return max((value for value in counts if counts[value] <= 3), key=str, default=next(iter(counts)))
        return counts.most_common(1)[0][0]
