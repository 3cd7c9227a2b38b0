"""Choose the values for a write, and make it with reads of its records before and after."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import TypeAlias

from bridge.dictionary.date_forms import DATE_FORMS, Count
from bridge.errors import Json
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.observed.observations import Observation, Value, comparable
from bridge.workbench.explore.writes.records import Fields, Records

Source: TypeAlias = Entity | Place
"""Where an input's value comes from: the keys of an entity, or a field that holds a code or a date."""

_SMALL_NUMBERS = (2, 3, 1, 5, 4, 6, 7, 8)
"""The first few pass for most codes too."""


class Watch(enum.Enum):
    """When the records of a write are read. After a fault that is new, they are read again unless it is `NEVER`."""

    NEVER = enum.auto()
    BEFORE = enum.auto()
    AROUND = enum.auto()


@dataclass(frozen=True)
class Recipe:
    """What to put in each input of a write. One with no source takes a small number."""

    operation: str
    inputs: Mapping[Place, Source | None]
    label: Place | None = None
    """An input that takes a text by which the explorer's records can be known."""

    @property
    def keys(self) -> dict[Place, Entity]:
        return {place: source for place, source in self.inputs.items() if isinstance(source, Entity)}

    @property
    def codes_and_dates(self) -> dict[Place, Place]:
        return {place: source for place, source in self.inputs.items() if isinstance(source, Place)}

    @property
    def numbers(self) -> list[Place]:
        return [place for place, source in self.inputs.items() if source is None and place != self.label]


@dataclass(frozen=True)
class Choice:
    """The records and values for one run of some recipes."""

    keys: Mapping[Entity, Value] = field(default_factory=dict)
    first_number: int = 0
    """A position in the small numbers."""
    values: Mapping[Place, Json] = field(default_factory=dict)
    """These win over all else."""

    def but(self, keys: Mapping[Entity, Value] = {}, values: Mapping[Place, Json] = {}) -> "Choice":
        return Choice({**self.keys, **keys}, self.first_number, {**self.values, **values})


class Bench:
    """Makes the explorer's writes, and reads the records that they name before and after."""

    def __init__(self, site: Site) -> None:
        self.site, self.known, self.records = site, site.known, Records(site)
        self.before: dict[RecordId, Fields] = {}
        """The records that the last write named, as they were before it."""
        self.touched: dict[RecordId, None] = {}
        """The records that a write may have changed."""
        self._checked_faults: set[tuple[str, str]] = set()
        self._turn = 0

    def usual_choice(self) -> Choice:
        """Other records and another number each time, so that a coincidence does not last."""
        self._turn += 1
        keys = {entity: keys[self._turn % len(keys)] for entity, keys in self.records.usual.items() if keys}
        return Choice(keys, self._turn % 2)

    def values(self, recipe: Recipe, choice: Choice) -> dict[Place, Json]:
        """A value for each input. No two numbers are alike, so that a read can show where each went."""
        values: dict[Place, Json] = dict(zip(recipe.numbers, _SMALL_NUMBERS[choice.first_number :], strict=False))
        if recipe.label:
            values[recipe.label] = f"EXPLORE{self.site.caller.writes + 1:013}"
        named: list[RecordId] = []
        for place, entity in recipe.keys.items():
            named.append(self._next_record(entity, choice, named))
            values[place] = self.site.spelt_key(entity, named[-1].key)
        for place, source in recipe.codes_and_dates.items():
            values[place] = self._value_like(source, named)
        return values | {place: value for place, value in choice.values.items() if place.operation == recipe.operation}

    async def send(self, recipe: Recipe, choice: Choice, watch: Watch = Watch.AROUND) -> Observation | None:
        """Make the write. None if the contract does not allow the values."""
        values = self.values(recipe, choice)
        arguments = self.site.requests[recipe.operation].build(values)
        if arguments is None:
            return None
        named = [RecordId(entity, comparable(values[place]) or 0) for place, entity in recipe.keys.items()]
        related = named if watch is Watch.NEVER else await self.records.look_at(named)
        self.before = {record: dict(self.records.fields.get(record, {})) for record in named}
        write = await self.site.caller.write(recipe.operation, arguments)
        self.known.survey.statuses.judge(write)
        if not write.failure:
            self.touched |= dict.fromkeys(related)
        if watch is Watch.AROUND and not write.failure:
            await self.records.look_at(related)
        elif watch is not Watch.NEVER and write.failure:
            await self._check_once((recipe.operation, write.failure), related)
        return write

    async def _check_once(self, fault: tuple[str, str], related: list[RecordId]) -> None:
        """See whether a fault that is new has changed a record after all."""
        existing = [record for record in related if record in self.records.fields]
        if existing and fault not in self._checked_faults:
            self._checked_faults.add(fault)
            for record in existing:
                await self.records.read(record, with_rows=record == existing[0], again=True)

    def _next_record(self, entity: Entity, choice: Choice, named: list[RecordId]) -> RecordId:
        """A record that is not yet `named`, as a transfer needs. One that the explorer made is never swapped."""
        first = RecordId(entity, choice.keys.get(entity, max(entity.values, key=str)))
        others = [RecordId(entity, key) for key in self.records.usual[entity] if first.key in entity.values]
        return next((record for record in (first, *others) if record not in named), first)

    def _value_like(self, source: Place, named: list[RecordId]) -> Json:
        """What the record already holds, so that the write need change nothing. Otherwise today, or a usual value."""
        held = [self.records.fields.get(record, {}).get(self.known.column(source)) for record in named]
        dated = self.known.dates.get(source)
        by_frequency = self.known.survey.table_of[source].counts[source].most_common()
        today = _today_in(dated.form, self.known.today) if dated else None
        usual = by_frequency[-1 if dated else 0][0]  # a date that comes often may stand for none
        value = next((each for each in held if each is not None), None)
        return today if value is None and today else self.site.spelt(source, usual if value is None else value)


def _today_in(form: str | None, today: date) -> str | None:
    rule = DATE_FORMS.get(form or "")
    if not rule:
        return None
    zone = UTC if isinstance(rule, Count) else None
    return rule.format(datetime.combine(today, time(12), zone) if rule.has_time else today)
