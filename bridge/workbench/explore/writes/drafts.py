"""The records that the explorer makes, and the writes that take one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.observed.observations import Observation, Value
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe, Source, Watch

_LABELS_TRIED = 3


@dataclass
class Draft:
    record: RecordId
    choice: Choice
    path: list[str] = field(default_factory=list)
    """The writes that have taken effect on it."""


async def made_by(bench: Bench, write: Observation) -> tuple[RecordId, Place] | None:
    """The new record whose key the reply gives, and where it gives it."""
    for record, place in _unknown_keys(bench, write):
        if await bench.records.exists(record):
            shown = bench.records.fields[record].values()
            if not write.given or any(value in shown for value in write.given.values()):
                return record, place
    return None


def _unknown_keys(bench: Bench, write: Observation) -> Iterator[tuple[RecordId, Place]]:
    """Each value of the reply as a key of each entity, those whose last key it follows most closely first."""
    found = []
    for place, value in write.top.values.items():
        for entity in bench.records.entities if value and value not in write.given.values() else ():
            if value not in entity.values and isinstance(value, int) == bool(entity.numbers):
                gap = value - entity.numbers[-1] if isinstance(value, int) else 1
                found.append((gap, RecordId(entity, value), place))
    for gap, record, place in sorted(found, key=lambda each: (each[0] < 0, abs(each[0]))):
        if gap > 0 or record.entity.is_complete:
            yield record, place


class Drafts:
    """The drafts that the explorer has made of one entity. `source` is the field in which `creator` gives their key."""

    def __init__(self, bench: Bench, creator: Recipe, entity: Entity, source: Place) -> None:
        self._bench, self.creator, self.entity, self._source = bench, creator, entity, source
        self.followers: dict[str, Recipe] = {}
        self.all: list[Draft] = []
        self.keys: set[Value] = set()
        self._adder: str | None = None
        """A follower that adds a line, and so leaves the record a draft."""

    async def adopt_first(self, write: Observation) -> None:
        """Take over the record that showed the creator to be one."""
        draft = self._adopt(write, self._bench.usual_choice())
        self.creator = await self._corrected(self.creator, write, draft)

    async def add_follower(self, recipe: Recipe, write: Observation) -> None:
        self.followers[recipe.operation] = recipe
        for draft in self.all:
            if not write.failure and draft.record.key in map(write.given.get, recipe.keys):
                draft.path.append(recipe.operation)
                self.followers[recipe.operation] = await self._corrected(recipe, write, draft)
                codes, before = self._bench.records.codes(draft.record), self._bench.before[draft.record]
                if len(recipe.inputs) > 1 and codes and codes.items() <= before.items():
                    self._adder = self._adder or recipe.operation

    async def open(self, choice: Choice) -> Draft | None:
        write = await self._bench.send(self.creator, choice, Watch.NEVER)
        has_key = write and not write.failure and self._source in write.top.values
        return self._adopt(write, choice) if write and has_key else None

    async def untouched(self) -> Draft | None:
        return next((each for each in self.all if not each.path), None) or await self.open(self._bench.usual_choice())

    async def spare(self) -> Draft | None:
        """A draft that most writes would take: with a line, once it is known how to add one."""
        if not self._adder:
            return await self.untouched()
        draft = next((each for each in self.all if set(each.path) == {self._adder}), None) or await self.untouched()
        if draft and not draft.path:
            await self.apply(draft, self._adder)
        return draft

    async def apply(
        self, draft: Draft, operation: str, watch: Watch = Watch.NEVER, choice: Choice | None = None
    ) -> bool:
        """Whether the write took effect."""
        write = await self._bench.send(self.followers[operation], choice or draft.choice, watch)
        if not write or write.failure:
            return False
        draft.path.append(operation)
        return True

    async def apply_all(self, draft: Draft, operations: list[str]) -> bool:
        for operation in operations:
            if not await self.apply(draft, operation):
                return False
        return True

    async def find_label(self) -> None:
        """Put a text in a free input of the creator. If the record keeps it, look for the record by it."""
        bench, site, unlabelled = self._bench, self._bench.site, self.creator
        inputs = site.requests[unlabelled.operation].inputs
        free_texts = [each.place for each in inputs if each.is_text and not unlabelled.inputs.get(each.place)]
        for place in free_texts[:_LABELS_TRIED]:
            self.creator = replace(unlabelled, label=place)
            text = bench.values(self.creator, Choice())[place]
            draft = await self.open(bench.usual_choice())
            kept_in = (await self._fields_by_value(draft)).get(text) if draft else None
            if kept_in:
                for each in bench.known.groups.of(kept_in[0]):
                    if each.side == "in" and each.operation in site.reads:
                        await site.read(each.operation, {each: text})
                return
        self.creator = unlabelled

    def _adopt(self, write: Observation, choice: Choice) -> Draft:
        record = RecordId(self.entity, write.top.values[self._source])
        self.keys.add(record.key)
        self.all.append(Draft(record, choice.but({self.entity: record.key})))
        return self.all[-1]

    async def _corrected(self, recipe: Recipe, write: Observation, draft: Draft) -> Recipe:
        """A backend may take any number for a date, or one table's key for another's. The field that keeps it tells."""
        known, shown = self._bench.known, await self._fields_by_value(draft)
        before, sent, inputs = self._bench.before.get(draft.record, {}), list(write.given.values()), dict(recipe.inputs)
        for place, value in write.given.items():
            fields = [
                each for each in known.survey.fields_in(shown.get(value, ())) if before.get(known.column(each)) != value
            ]
            sources = {self._source_for(each) for each in fields if not known.survey.table_of[each].is_counter(each)}
            if place in inputs and value != draft.record.key and sent.count(value) == len(sources) == 1:
                inputs[place] = sources.pop()
        return replace(recipe, inputs=inputs)

    def _source_for(self, place: Place) -> Source | None:
        known = self._bench.known
        if known.links.entity_of.get(place) in self._bench.records.entities:
            return known.links.entity_of[place]
        return known.column(place) if place in known.codes or place in known.dates else None

    async def _fields_by_value(self, draft: Draft) -> dict[Value, list[Place]]:
        fields: dict[Value, list[Place]] = {}
        for row in await self._bench.records.read(draft.record):
            for place, value in row.values.items():
                fields.setdefault(value, []).append(place)
        return fields
