"""Choices that change one thing about writes that work: an unusual record, a number past a limit, an absent value."""

from collections.abc import Iterator, Sequence

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.values import absent_like, in_order
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.observed.observations import Value
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe

_UNUSUAL_RECORDS = 8
_LIMITS_TRIED = 4


def unusual_records(bench: Bench, entities: Sequence[Entity]) -> Iterator[Choice]:
    """For each value of each code, a record that has it and is otherwise as usual as any."""
    records, base = bench.records, bench.usual_choice()
    for entity in (each for each in entities if each in base.keys):
        usual = records.traits(RecordId(entity, base.keys[entity])).items()
        differences = {record: records.traits(record).items() - usual for record in records.of(entity)}
        chosen: dict[tuple[Place, Value | None], RecordId] = {}
        for record in sorted(differences, key=lambda record: len(differences[record])):
            for trait in sorted(differences[record], key=str):
                chosen.setdefault(trait, record)
        for record in list(dict.fromkeys(chosen.values()))[:_UNUSUAL_RECORDS]:
            yield base.but({entity: record.key})


def numbers_past_limits(bench: Bench, entities: Sequence[Entity], inputs: Sequence[Place]) -> Iterator[Choice]:
    """For the lowest value in each number of a record, an input just above it, by itself or times the highest price."""
    base, amounts = bench.usual_choice(), bench.known.amounts
    measures = [each for entity in entities if entity in base.keys for each in _measures(bench, entity, base)]
    prices = [max(values) for place, values in measures if place in amounts.prices]
    tries = []
    for place, values in (each for each in measures if each[0] not in amounts.prices):
        limit, record = min(values)
        others = [(price, other) for price, other in prices if other.entity is not record.entity]
        for price, other in others if place in amounts.places else ():
            tries.append((limit // price + 1, {record.entity: record.key, other.entity: other.key}))
        if not others or place not in amounts.places:
            tries.append((limit + 1, {record.entity: record.key}))
    for number, keys in sorted(tries, key=lambda each: each[0])[:_LIMITS_TRIED]:
        yield from (base.but(keys, {place: number}) for place in inputs)


def wrong_values(bench: Bench, recipe: Recipe, choice: Choice) -> Iterator[Choice]:
    """One input at a time: a key that names nothing, a code that is none, and 0."""
    usual = bench.values(recipe, choice)
    for place, entity in recipe.keys.items():
        yield choice.but(values={place: absent_like(usual[place], entity.values)})
    for place, source in recipe.codes_and_dates.items():
        if source in bench.known.codes:
            yield choice.but(values={place: absent_like(usual[place], bench.known.codes[source])})
    for place in recipe.numbers:
        yield choice.but(values={place: 0})


def another_code(bench: Bench, recipe: Recipe) -> Choice:
    """A usual record, with a code in each input that it does not hold now."""
    choice = bench.usual_choice()
    usual = bench.values(recipe, choice)
    for place, source in recipe.codes_and_dates.items():
        codes = (bench.site.spelt(source, value) for value in in_order(bench.known.codes.get(source, set())))
        choice = choice.but(values={place: next((code for code in codes if code != usual[place]), usual[place])})
    return choice


def _measures(bench: Bench, entity: Entity, base: Choice) -> list[tuple[Place, list[tuple[int, RecordId]]]]:
    """Each number that the usual records hold, with its values. No value comes twice, so they can be sorted."""
    records = bench.records
    usual = records.traits(RecordId(entity, base.keys[entity]))
    found: dict[Place, dict[int, RecordId]] = {}
    for record in (each for each in records.of(entity) if records.traits(each) == usual):
        for place, value in records.measures(record).items():
            found.setdefault(place, {}).setdefault(value, record)
    return [(place, list(values.items())) for place, values in found.items()]
