"""Read many records through each input that names one: to learn whose key it takes, and to have rows to compare."""

from collections.abc import Iterator

from bridge.errors import Json
from bridge.workbench.explore.analysis.links import Entity
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.analysis.paging import main_list
from bridge.workbench.explore.calls.pages import next_page
from bridge.workbench.explore.calls.site import Pool, Site, in_order, spread
from bridge.workbench.explore.findings import Place

_POOLS_TRIED = 8
_RECORDS, _PARENTS, _UNLISTED_RECORDS = 6, 12, 30
_PAGES_OF_ONE_PARENT = 3


async def sample_records(site: Site, depth: int = 1) -> None:
    """A greater `depth` reads so many times as many."""
    site.caller.stage = "records"
    selectors = list(_selectors(site))
    for selector in selectors:
        await selector.try_pools()
    site.learn()
    for selector in selectors:
        await selector.sample(depth)
    site.learn()


def _selectors(site: Site) -> Iterator["_Selector"]:
    """The inputs without which a read has given no data."""
    for operation in site.reads:
        answered, paging = site.known.survey.answered(operation), site.known.paging.get(operation)
        if answered:
            simplest = min(answered, key=lambda each: len(site.arguments_of(each)))
            about_paging = (*paging.places, paging.size_input) if paging else ()
            for place in site.arguments_of(simplest):
                if place not in about_paging:
                    yield _Selector(site, simplest, place)


class _Selector:
    def __init__(self, site: Site, example: Observation, place: Place) -> None:
        self._site, self._place, self._example = site, place, example
        self._accepted: list[Pool] = []

    async def try_pools(self) -> None:
        """Where keys of several tables overlap, only their highest ones tell them apart."""
        if self._place in self._site.known.links.entity_of and self._is_unmistakable():
            return
        first = self._example.given[self._place]
        for pool in [pool for pool in self._site.pools() if _may_share_keys(pool, first)][:_POOLS_TRIED]:
            answers = [await self._read(self._site.spelt(pool.place, value)) for value in spread(pool.values, 3)[:2]]
            if any(answers):
                self._accepted.append(pool)

    async def sample(self, depth: int) -> None:
        site = self._site
        entity = site.known.links.entity_of.get(self._place)
        has_rows = main_list(site.known.survey, self._place.operation) is not None
        if entity and any(site.known.survey.table_of[key].is_list for key in entity.keys):
            values = [
                *_one_of_each_kind(site, entity),
                *spread(in_order(entity.values), depth * _PARENTS if has_rows else _RECORDS),
            ]
            for value in values:
                await self._read(site.spelt(entity.keys[0], value), follow=True)
            return
        count = _UNLISTED_RECORDS if entity else _PARENTS
        pools = self._accepted or [pool for pool in site.pools() if entity and entity.values & set(pool.values)]
        if entity:
            pools = pools + [
                Pool(place, in_order(site.known.survey.values([place])), False)
                for place in entity.places
                if place in site.known.survey.table_of
            ]
        for pool in sorted(pools, key=lambda pool: -len(pool.values))[: 1 if entity else 3]:
            for value in spread(pool.values, depth * count if entity else count):
                await self._read(site.spelt(pool.place, value), follow=True)
        if entity and entity.numbers:
            await self._find_last_key(entity)

    def _is_unmistakable(self) -> bool:
        entity = self._site.known.links.entity_of[self._place]
        is_listed = any(self._site.known.survey.table_of[key].is_list for key in entity.keys)
        return is_listed and self._place in entity.lookups

    async def _find_last_key(self, entity: Entity) -> None:
        """Step past the highest key in ever longer strides, then halve the gap, then read evenly up to there."""
        low, found, stride = entity.numbers[0], entity.numbers[-1], 1
        while stride < 2**16 and await self._read_number(entity, found + stride):
            found, stride = found + stride, 2 * stride
        while stride > 1:
            stride //= 2
            if await self._read_number(entity, found + stride):
                found += stride
        if found > entity.numbers[-1] or len(entity.numbers) < _PARENTS:
            for number in sorted(
                {low + (found - low) * step // _UNLISTED_RECORDS for step in range(_UNLISTED_RECORDS)}
            ):
                await self._read_number(entity, number)

    async def _read_number(self, entity: Entity, number: int) -> Observation | None:
        example = self._site.spelt(entity.keys[0], entity.numbers[0])
        return await self._read(str(number).zfill(len(example)) if isinstance(example, str) else number)

    async def _read(self, raw: Json, follow: bool = False) -> Observation | None:
        site, operation = self._site, self._place.operation
        first = page = await site.finds(operation, {**site.arguments_of(self._example), self._place: raw})
        for _ in range(_PAGES_OF_ONE_PARENT - 1):
            if page and follow and operation in site.known.paging and site.known.paging[operation].page_size:
                page = await next_page(site, page)
        return first


def _may_share_keys(pool: Pool, value: Value) -> bool:
    low, high = pool.values[0], pool.values[-1]
    if isinstance(value, int) and isinstance(low, int) and isinstance(high, int):
        return low <= 2 * value and value <= 20 * high
    return value in pool.values


def _one_of_each_kind(site: Site, entity: Entity) -> list[Value]:
    """Keys of records that between them hold every value of every code."""
    chosen: dict[tuple[Place, Value | None], Value] = {}
    for key, rows in entity.records.items():
        for place in site.known.survey.table_of[entity.keys[0]].counts if rows else ():
            for each in site.known.groups.of(place) if place in site.known.codes else ():
                for row in rows:
                    if each in row.values:
                        chosen.setdefault((place, row.values[each]), key)
    return list(dict.fromkeys(chosen.values()))[:_PARENTS]
