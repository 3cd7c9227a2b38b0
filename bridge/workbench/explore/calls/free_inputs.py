"""Learn what the remaining inputs of a read filter by, and draw faults with values that name nothing."""

from collections.abc import Iterator

from bridge.errors import Json
from bridge.workbench.explore.analysis.links import is_token
from bridge.workbench.explore.analysis.names import are_alike
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.analysis.paging import main_list
from bridge.workbench.explore.analysis.survey import Table
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.calls.site import Site, absent_like, in_order, spread
from bridge.workbench.explore.findings import Place

_INPUTS_TRIED = 12
_FIELDS_TRIED = 7


async def try_filters(site: Site) -> None:
    site.caller.stage = "filters"
    for operation in site.reads:
        survey, paging = site.known.survey, site.known.paging.get(operation)
        if not survey.answered(operation):
            continue
        example = _simplest(site, operation)
        table = main_list(survey, operation) or survey.tables_of(operation)[0]
        taken = {*site.arguments_of(example), *((*paging.places, paging.size_input) if paging else ())}
        for target in [each for each in site.requests[operation].inputs if each.place not in taken][:_INPUTS_TRIED]:
            await _try_filter(site, example, table, target)
    site.learn()


async def try_absent_values(site: Site) -> None:
    site.caller.stage = "absent values"
    known = site.known
    for operation in site.reads:
        paging = known.paging.get(operation)
        for place in known.survey.inputs(operation):
            entity = known.links.entity_of.get(place)
            values = entity.values if entity else known.codes.get(place)
            if paging and paging.style == "token" and paging.source and place in paging.places:
                values = known.survey.values([paging.source])
            calls = [each for each in known.survey.answered(operation) if values and each.given.get(place) in values]
            if values and calls:
                example = site.arguments_of(min(calls, key=lambda each: len(site.arguments_of(each))))
                if place in example:
                    await site.read(operation, {**example, place: absent_like(example[place], values)})
    site.learn()


def _simplest(site: Site, operation: str) -> Observation:
    answered = site.known.survey.answered(operation)
    return min(answered, key=lambda each: (len(site.arguments_of(each)), -sum(1 for _ in each.rows())))


async def _try_filter(site: Site, example: Observation, table: Table, target: Input) -> None:
    """A read of one record may have several inputs that each name it, so there the input is tried on its own."""
    operation, base = example.operation, site.arguments_of(example) if table.is_list else {}
    usual = [row.values for row in example.tables.get(table.place, ())]

    async def rows_for(raw: Json) -> list[dict[Place, Value]]:
        answer = await site.finds(operation, {**base, target.place: raw})
        return [row.values for row in answer.tables.get(table.place, ())] if answer else []

    for choice in target.scalar.choices[:4]:
        await rows_for(choice)
    for field in list(_fields_to_try(site, table, target))[:_FIELDS_TRIED]:
        first, *others = _values_to_try(site, example, table, field)
        rows = await rows_for(site.spelt(field, first))
        is_same = rows == usual and (table.is_list or not rows)
        if not rows or (is_same and any(row.get(field) != first for row in rows)):
            continue
        for value in others:
            await rows_for(site.spelt(field, value))
        if isinstance(first, str) and len(first) > 3 and field not in site.known.codes:
            await rows_for(first[:-1])  # a search finds it by a part, and a key does not
        if field not in table.counts or all(str(first) in str(row.get(field)) for row in rows):
            return


def _fields_to_try(site: Site, table: Table, target: Input) -> Iterator[Place]:
    """The table's own fields, the likeliest filters first, then the keys of other records."""
    known = site.known
    own = [place for place in table.counts if place in known.survey.table_of and place not in known.amounts.places]
    entities = {known.links.entity_of.get(place) for place in own}
    others = [each.keys[0] for each in known.links.entities if each not in entities] if table.is_list else []

    def example(place: Place) -> Value:
        return next(iter(known.survey.table_of[place].counts[place]))

    def rank(place: Place) -> tuple[bool, ...]:
        entity = known.links.entity_of.get(place)
        is_usual = place in known.codes or bool(entity and (place not in entity.keys or not table.is_list))
        is_same_type = isinstance(site.spelt(place, example(place)), int) == target.is_number
        is_word = not is_token(example(place))
        return (
            not are_alike(target.place, place),
            not is_same_type,
            place in others,
            not is_usual,
            is_word and not table.is_list,
        )

    for place in sorted([*own, *others], key=rank):
        if target.spelt(site.spelt(place, example(place))) is not None:
            yield place


def _values_to_try(site: Site, example: Observation, table: Table, field: Place) -> list[Value]:
    """Three values, those of the example's own rows first: with its other arguments, only they can match."""
    own = [row.values[field] for row in example.tables.get(table.place, ()) if row.values.get(field)]
    values = site.known.survey.values([field])
    return list(dict.fromkeys([*own[-1:], *spread(in_order(values - {0} or values), 4)]))[:3]
