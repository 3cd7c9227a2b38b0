"""The records of the test system as they were last read, and the reads that show one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeAlias

from bridge.errors import Json
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.calls.values import in_order
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId, records_in, references
from bridge.workbench.explore.observed.observations import Observation, Row, Value

Fields: TypeAlias = dict[Place, Value | None]
"""A record's values by column."""

_RECORDS_LOOKED_AT = 6
_USUAL_RECORDS = 3
_LITTLE = 50


class Records:
    def __init__(self, site: Site) -> None:
        self._site, self._known = site, site.known
        self.entities = [each for each in site.known.links.entities if each.is_linked]
        self.fields: dict[RecordId, Fields] = {}
        for operation in site.known.survey.reads:
            for read in site.known.survey.answered(operation):
                self._note(read)
        self.usual = {entity: self._find_usual(entity) for entity in self.entities}
        """The keys of a few ordinary records of each entity."""
        self.inputs_for = cache(self._find_inputs)

    def of(self, entity: Entity) -> list[RecordId]:
        """Those from before any write. The highest keys come first, as other tables least likely share them."""
        records = (RecordId(entity, key) for key in reversed(in_order(entity.values)))
        return [record for record in records if record in self.fields]

    def codes(self, record: RecordId) -> Fields:
        return {place: value for place, value in self.fields.get(record, {}).items() if place in self._known.codes}

    def traits(self, record: RecordId) -> Fields:
        """Its codes, and those of the records that it refers to, such as its owner's."""
        related = [*self._referred_to(record), record]
        return {place: value for each in related for place, value in self.codes(each).items()}

    def measures(self, record: RecordId) -> dict[Place, int]:
        """Its positive numbers that are no keys, codes or dates."""
        numbers = {place: value for place, value in self.fields[record].items() if isinstance(value, int)}
        return {place: value for place, value in numbers.items() if value > 0 and self._known.is_measure(place)}

    async def exists(self, record: RecordId) -> bool:
        await self.read(record, with_rows=False)
        return record in self.fields

    async def look_at(self, records: Iterable[RecordId]) -> list[RecordId]:
        """Read the records, their rows, and the records that those refer to. Returns all that it looked for."""
        named = list(dict.fromkeys(records))
        found = list(named)
        for record in found:
            rows = await self.read(record, with_rows=record in named)
            in_rows = references(self._known, (item for row in rows if row.parent for item in row.values.items()))
            for other in (*self._referred_to(record), *in_rows):
                if other not in found and other.entity is not record.entity and len(found) < _RECORDS_LOOKED_AT:
                    found.append(other)
        return found

    async def read(self, record: RecordId, *, with_rows: bool = True, again: bool = False) -> list[Row]:
        """The rows of the reads that take its key. One that only a list shows is read with the page that it was on."""
        site, entity, rows = self._site, record.entity, list[Row]()
        for place, others in self.inputs_for(entity):
            if with_rows or place in entity.lookups:
                arguments = {**others, place: site.spelt_key(entity, record.key)}
                read = await site.read(place.operation, arguments, again=again)
                if read and not read.has_data and place in entity.lookups:
                    self.fields.pop(record, None)
                    return []
                rows += self._note(read)
        pages = [row.observation for row in entity.records.get(record.key, ()) if not entity.lookups]
        if pages and pages[0].operation in site.reads:
            self._note(await site.read(pages[0].operation, site.arguments_of(pages[0]), again=again))
        return rows

    def _find_inputs(self, entity: Entity) -> list[tuple[Place, dict[Place, Json]]]:
        """The inputs that read one such record or its rows, each with the other arguments that its read needs."""
        site, found = self._site, []
        # A customer's orders are records of their own, and too many to read with it.
        referring = [each for each in self.entities if each.refers_to(entity)]
        of_other_records = {key.operation for each in referring for key in each.keys}
        for place in entity.places:
            simplest = site.known.survey.simplest(place.operation) if place.operation in site.reads else None
            needed = site.arguments_of(simplest) if simplest else {}
            if simplest and (place in entity.lookups or (place in needed and place.operation not in of_other_records)):
                found.append((place, needed if place in needed else {}))
        return found

    def _note(self, read: Observation | None) -> Iterator[Row]:
        if not read or not read.has_data:
            return iter(())
        for record, values in records_in(self._known, read):
            by_column = {self._known.column(place): value for place, value in values.items()}
            self.fields.setdefault(record, {}).update(by_column)
        return read.rows()

    def _referred_to(self, record: RecordId) -> list[RecordId]:
        others = references(self._known, self.fields.get(record, {}).items())
        return [each for each in others if each.entity is not record.entity]

    def _find_usual(self, entity: Entity) -> list[Value]:
        """Records with the commonest value in each code and, if there are such, no small number like a low stock."""
        traits = {record: self.traits(record).items() for record in self.of(entity)}
        shares = Counter(item for items in traits.values() for item in items)
        commonness = {record: sum(shares[item] for item in items) for record, items in traits.items()}
        highest = max(commonness.values(), default=0)
        usual = [record for record in traits if commonness[record] == highest]
        usual.sort(key=lambda record: min(self.measures(record).values(), default=_LITTLE) < _LITTLE)
        return [record.key for record in usual[:_USUAL_RECORDS]]
