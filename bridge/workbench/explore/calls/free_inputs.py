"""Learn what the remaining inputs of a read filter by, and draw faults with values that name nothing."""

from bridge.errors import Json
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.calls.values import absent_like, spread
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.names import are_alike
from bridge.workbench.explore.observed.observations import Observation, Value
from bridge.workbench.explore.observed.survey import Table

_INPUTS_TRIED = 12
_FIELDS_TRIED = 7
_FIELDS_TRIED_AS_A_KEY = 3


async def try_filters(site: Site) -> None:
    site.caller.stage = "filters"
    survey = site.known.survey
    for example in filter(None, map(survey.simplest, site.reads)):
        operation, top = example.operation, survey.tables_of(example.operation)[0]
        is_one_record = any(map(site.known.links.is_key, top.counts))
        table = top if is_one_record else survey.main_list(operation) or top
        taken = {*site.arguments_of(example), *site.paging_inputs(operation)}
        for target in [each for each in site.requests[operation].inputs if each.place not in taken][:_INPUTS_TRIED]:
            if not await _try_filter(site, example, table, target) and table is not top:
                await _try_filter(site, example, top, target)  # the list may be the lines of one record
    site.learn()


async def try_absent_values(site: Site) -> None:
    site.caller.stage = "absent values"
    for operation in site.reads:
        for place in site.known.survey.inputs(operation):
            values = _valid_values(site, place)
            calls = [each for each in site.known.survey.answered(operation) if each.given.get(place) in values]
            example = min(map(site.arguments_of, calls), key=len, default={})
            if place in example:
                await site.read(operation, {**example, place: absent_like(example[place], values)})
    site.learn()


def _valid_values(site: Site, place: Place) -> set[Value]:
    """The keys, codes or tokens that an input is known to take."""
    known, paging = site.known, site.known.paging.get(place.operation)
    if paging and paging.style == "token" and paging.source and place in paging.places:
        return known.survey.values([paging.source])
    entity = known.links.entity_of.get(place)
    return entity.values if entity else known.codes.get(place, set())


async def _try_filter(site: Site, example: Observation, table: Table, target: Input) -> bool:
    """Whether the backend took any value. One record may have several keys, so for it the input is tried alone."""
    base = site.arguments_of(example) if table.is_list else {}
    unfiltered = example.values_in(table.place) if table.is_list else []
    was_taken = False

    async def rows_for(raw: Json) -> list[dict[Place, Value]]:
        nonlocal was_taken
        answer = await site.read(example.operation, {**base, target.place: raw})
        was_taken |= answer is not None and not answer.failure
        return answer.values_in(table.place) if answer and answer.has_data else []

    for choice in target.scalar.choices[:4]:
        await rows_for(choice)
    for field in _fields_to_try(site, table, target):
        first, *others = _values_to_try(site, example, table, field)
        rows = await rows_for(site.spelt(field, first))
        all_match = all(str(first) in str(row.get(field)) for row in rows)
        if not rows or (rows == unfiltered and not all_match):
            continue
        for value in others:
            await rows_for(site.spelt(field, value))
        if isinstance(first, str) and len(first) > 3 and field not in site.known.codes:
            await rows_for(first[:-1])  # a search finds it by a part, and a key does not
        if all_match or field not in table.counts:
            break
    return was_taken


def _fields_to_try(site: Site, table: Table, target: Input) -> list[Place]:
    """The table's own fields, the likeliest first, then for a list the keys of other records."""
    known = site.known
    own = [place for place in known.survey.data_fields(table) if place not in known.amounts.places]
    referred_to = {known.links.entity_of.get(place) for place in own}
    others = [each.keys[0] for each in known.links.entities if each not in referred_to and table.is_list]

    def rank(place: Place) -> tuple[bool, ...]:
        is_reference = place in known.links.entity_of and not known.links.is_key(place)
        is_usual = (is_reference or place in known.codes) if table.is_list else table.is_unique(place)
        is_same_type = isinstance(site.example_of(place), int) == target.is_number
        return are_alike(target.place, place), is_same_type, place in own, is_usual

    fitting = [place for place in (*own, *others) if target.spelt(site.example_of(place)) is not None]
    return sorted(fitting, key=rank, reverse=True)[: _FIELDS_TRIED if table.is_list else _FIELDS_TRIED_AS_A_KEY]


def _values_to_try(site: Site, example: Observation, table: Table, field: Place) -> list[Value]:
    """Three values, one from the example's own rows first: with its other arguments, only those can match."""
    own = [row[field] for row in example.values_in(table.place) if row.get(field)]
    return list(dict.fromkeys([*own[-1:], *spread(site.pool(field).values, 4)]))[:3]
