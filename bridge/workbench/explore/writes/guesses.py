"""Guesses at what each input of a write takes: how likely each is at first, and how well it explains a trial."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, combinations, islice, product
from typing import TypeAlias

from bridge.dictionary.date_forms import DATE_FORMS
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.names import are_alike
from bridge.workbench.explore.observed.observations import Observation, Value
from bridge.workbench.explore.writes.bench import Bench, Source

Guess: TypeAlias = tuple[Source | None, ...]
"""A source for each input in turn. None is a plain number."""

_MOST_GUESSES = 5000
_MOST_SOURCES = 4
_LARGE = 100
"""A quantity from this size on may be refused."""
UNEXPLAINED = 0.01


class Guesses:
    """`own` has, for each entity that the explorer can make, the keys of the records that it has made."""

    def __init__(self, bench: Bench, inputs: Sequence[Input], own: Mapping[Entity, Collection[Value]]) -> None:
        self._bench, self._known, self._inputs, self._own = bench, bench.known, inputs, own
        self._shown_with = cache(self._find_shown_with)
        self._missing = {entity: _codes_for_missing(bench, entity) for entity in bench.records.entities}

    def at_first(self, entities: Sequence[Entity]) -> dict[Guess, float]:
        """Each guess with its prior. Those with keys alone come first, so that the limit cuts off the others."""
        fields = [group[0] for group in self._known.groups if group[0] in {*self._known.codes, *self._known.dates}]
        guesses = chain(self._with(entities), self._with([*entities, *fields]))
        return {guess: self._prior(guess) for guess in islice(guesses, _MOST_GUESSES)}

    def likelihood(self, guess: Guess, trial: Observation, checks_values_first: bool) -> float:
        """Roughly, the chance of the trial's fault if the guess is right.

        A backend names one of several mistakes: any of them, or a bad value before it looks for a record.
        """
        values = [trial.given.get(each.place) for each in self._inputs]
        pairs = list(zip(guess, values, strict=True))
        missing = [source for source, value in pairs if isinstance(source, Entity) and not self._exists(source, value)]
        other_mistakes = sum(self._chance_of_refusal(source, value) for source, value in pairs)
        says_missing = any(trial.failure in codes for codes in self._missing.values())
        if says_missing:
            named: float = sum(
                trial.failure in self._missing[entity] or not self._missing[entity] for entity in missing
            )
        else:  # where reads answer for a missing record without a fault, any fault may stand for one
            named = other_mistakes + sum(0.8 for entity in missing if not self._missing[entity])
        if not checks_values_first:
            chance = named / max(len(missing) + other_mistakes, 1)
        elif says_missing:
            chance = (1 - other_mistakes) * named / max(len(missing), 1)
        else:
            chance = min(named, 1)
        return max(chance, UNEXPLAINED)

    def _exists(self, entity: Entity, key: Value | None) -> bool:
        return key in entity.values or key in self._own.get(entity, ())

    def _chance_of_refusal(self, source: Source | None, value: Value | None) -> float:
        """The chance that the backend refuses this value, for any reason but a missing record."""
        if isinstance(source, Entity) and source.numbers and isinstance(value, str):
            return 0.8  # letters for a number may be refused before the record is looked for
        if isinstance(source, Entity):  # it may be in the wrong state
            if value in self._own.get(source, ()):
                return 0.15
            if value not in source.values:
                return 0.0
            return 0.7 if source in self._own else 0.05
        if source in self._known.codes:
            return 0.0 if value in self._known.codes[source] else 0.9
        if source in self._known.dates:
            rule = DATE_FORMS.get(self._known.dates[source].form or "")
            day = rule.parse(str(value)) if rule else None
            return 0.0 if day and abs(day.year - self._known.today.year) <= 1 else 0.7
        return 0.0 if isinstance(value, int) and value < _LARGE else 0.3

    def _with(self, sources: Sequence[Source]) -> Iterator[Guess]:
        site = self._bench.site
        options = [
            [one for one in sources if each.spelt(site.example_of(_field(one))) is not None] for each in self._inputs
        ]
        for size in range(_MOST_SOURCES + 1):
            for chosen in combinations(range(len(options)), size):
                yield from product(*(each if nth in chosen else [None] for nth, each in enumerate(options)))

    def _prior(self, guess: Guess) -> float:
        """A write most likely takes a record, best a new one, and what such a record shows."""
        entities = [each for each in guess if isinstance(each, Entity)]
        shown = {place for entity in entities for place in self._shown_with(entity)}
        sources = [each for each in guess if each is not None]
        weight = (1.0 if entities else 0.001) * 0.1 ** (len(sources) - len(set(sources)))
        for target, source in zip(self._inputs, guess, strict=True):
            if source is not None:
                weight *= self._weight(source, shown) * self._fit(target, _field(source))
        return weight

    def _weight(self, source: Source, shown: Collection[Place]) -> float:
        if isinstance(source, Entity):
            if source in self._own:
                return 3.0
            if any(place in shown for place in source.places if place not in source.keys):
                return 1.5
            # A high key is refused for a smaller table, where a low one would pass for any.
            return 0.3 - 0.1 / source.width
        return 0.5 if any(place in shown for place in self._known.groups.of(source)) else 0.1

    def _fit(self, target: Input, field: Place) -> float:
        is_same_type = isinstance(self._bench.site.example_of(field), int) == target.is_number
        return (20 if are_alike(target.place, field) else 1) * (1 if is_same_type else 0.1)

    def _find_shown_with(self, entity: Entity) -> set[Place]:
        """The fields that a write on such a record may fill: its codes and dates, and its rows or what refers to it."""
        known, records = self._known, self._bench.records
        operations = {place.operation for place, _ in records.inputs_for(entity)}
        rows = [
            table for name in operations for table in known.survey.tables_of(name)[1:] if table not in entity.tables
        ]
        unmade = [each for each in records.entities if each.refers_to(entity) and each not in self._own]
        tables = [*(rows if entity in self._own else ()), *(table for each in unmade for table in each.tables)]
        own_fields = (place for table in entity.tables for place in table.counts if place not in known.links.entity_of)
        return {*own_fields, *(place for table in tables for place in table.counts if place not in entity.places)}


def _field(source: Source) -> Place:
    return source.keys[0] if isinstance(source, Entity) else source


def _codes_for_missing(bench: Bench, entity: Entity) -> set[str]:
    """The faults that reads gave for a key of this entity that does not exist.

    The last such call of each read is the one that was made to find that out, with its other arguments right.
    """
    codes = set()
    for place in entity.places:
        calls = bench.known.survey.by_operation[place.operation]
        absent = [each for each in calls if each.given.get(place) and each.given[place] not in entity.values]
        codes |= {each.failure for each in absent[-1:] if each.failure}
    return codes
