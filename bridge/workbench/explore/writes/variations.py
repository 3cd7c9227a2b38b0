"""Run writes that work again with one thing changed: an unusual record, a number past a limit, an absent value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.errors import Json
from bridge.workbench.explore.analysis.links import Entity
from bridge.workbench.explore.analysis.observations import Value
from bridge.workbench.explore.calls.site import absent_like, in_order
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe

_UNUSUAL_RECORDS = 8
_LIMITS_TRIED = 4


def with_unusual_records(bench: Bench, recipes: Sequence[Recipe], own: Entity | None = None) -> Iterator[Choice]:
    """For each value of each code, a record that has it and is otherwise as usual as any."""
    for entity in _entities(recipes, own):
        base = bench.usual_choice()
        usual = bench.traits_of(RecordId(entity, base.keys[entity])) if entity in base.keys else {}
        differences = {record: bench.traits_of(record).items() - usual.items() for record in bench.records_of(entity)}
        chosen: dict[tuple[Place, Value | None], RecordId] = {}
        for record in sorted(differences, key=lambda record: len(differences[record])):
            for item in sorted(differences[record], key=str):
                chosen.setdefault(item, record)
        for record in list(dict.fromkeys(chosen.values()))[:_UNUSUAL_RECORDS]:
            yield replace(base, keys={**base.keys, entity: record.key})


def with_numbers_past_limits(bench: Bench, recipes: Sequence[Recipe], own: Entity | None = None) -> Iterator[Choice]:
    """For each number that a record holds, a plain input just above it, by itself or times a price."""
    entities, money = _entities(recipes, own), bench.known.amounts.places
    base = bench.usual_choice()
    measures = {entity: _measures(bench, entity, base) for entity in entities if entity in base.keys}
    tries: list[tuple[dict[Entity, Value], int]] = []
    for entity, fields in measures.items():
        for place, by_key in fields.items():
            prices = [
                (other, each)
                for other in measures
                if other is not entity
                for each in measures[other]
                if each in bench.known.amounts.prices
            ]
            key = min(by_key, key=by_key.__getitem__)
            if place in bench.known.amounts.prices:
                continue
            if place not in money or not prices:
                tries.append(({entity: key}, by_key[key] + 1))
            for other, price in prices if place in money else ():
                dearest = max(measures[other][price], key=measures[other][price].__getitem__)
                if by_key[key] > measures[other][price][dearest]:
                    tries.append(({entity: key, other: dearest}, by_key[key] // measures[other][price][dearest] + 1))
    for place in (place for recipe in recipes for place in recipe.plain):
        for keys, number in sorted(tries, key=lambda each: each[1])[:_LIMITS_TRIED]:
            yield replace(base, keys=base.keys | keys, values={place: number})


def wrong_values(bench: Bench, recipe: Recipe, choice: Choice) -> Iterator[dict[Place, Json]]:
    """One input at a time: a key that names nothing, a code that is none, and 0."""
    usual = bench.values(recipe, choice)
    for place, entity in recipe.records.items():
        yield {place: absent_like(usual[place], entity.values)}
    for place, source in recipe.like.items():
        if source in bench.known.codes:
            yield {place: absent_like(usual[place], bench.known.codes[source])}
    for place in recipe.plain:
        yield {place: 0}


def other_codes(bench: Bench, recipe: Recipe, choice: Choice) -> Iterator[dict[Place, Json]]:
    usual = bench.values(recipe, choice)
    for place, source in recipe.like.items():
        others = [bench.site.spelt(source, value) for value in in_order(bench.known.codes.get(source, set()))]
        yield from [{place: each} for each in others if each != usual[place]][:1]


def _entities(recipes: Sequence[Recipe], own: Entity | None) -> list[Entity]:
    return [each for each in dict.fromkeys(e for recipe in recipes for e in recipe.records.values()) if each is not own]


def _measures(bench: Bench, entity: Entity, base: Choice) -> dict[Place, dict[Value, int]]:
    """The positive numbers of the records whose codes are as usual, by field and key."""
    usual = bench.traits_of(RecordId(entity, base.keys[entity]))
    found: dict[Place, dict[Value, int]] = {}
    for record in bench.records_of(entity):
        for place, value in bench.fields[record].items() if bench.traits_of(record) == usual else ():
            if isinstance(value, int) and value > 0 and bench.known.is_measure(place):
                found.setdefault(place, {})[record.key] = value
    return found
