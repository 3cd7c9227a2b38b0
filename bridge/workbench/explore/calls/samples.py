"""Read many records through each input that names one: to learn whose key it takes, and to have rows to compare."""

from collections.abc import Iterator

from bridge.errors import Json
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.pages import next_page
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.calls.values import Pool, in_order, spread
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Observation, Value

_POOLS_TRIED = 8
_FEW, _SOME, _MANY = 6, 12, 24
_PAGES_OF_ONE_PARENT = 3
_LONGEST_STRIDE = 2**20
_AFTER_A_GUESS: dict[Value, list[Value]] = {1: [2, 3, 4, 5, 9], "A": [*"BCEO"]}
"""Where a guess opened a read, its neighbours may too: they are further codes, or find other names."""


async def sample_records(site: Site, *, thoroughly: bool = False) -> None:
    """`thoroughly` reads twice as many, and looks past the end of a list that was not read whole."""
    site.caller.stage = "records"
    selectors = list(_selectors(site, thoroughly))
    for selector in selectors:
        await selector.try_pools()
    site.learn()
    for selector in selectors:
        await selector.sample()
    site.learn()


def _selectors(site: Site, thoroughly: bool) -> Iterator["_Selector"]:
    for simplest in filter(None, map(site.known.survey.simplest, site.reads)):
        for place in site.arguments_of(simplest):
            if place not in site.paging_inputs(simplest.operation):
                yield _Selector(site, simplest, place, thoroughly)


class _Selector:
    """An input without which a read has given no data."""

    def __init__(self, site: Site, example: Observation, place: Place, is_thorough: bool) -> None:
        self._site, self._example, self._place, self._is_thorough = site, example, place, is_thorough
        self._accepted: list[Pool] = []

    async def try_pools(self) -> None:
        """Where the keys of several tables overlap, only their highest ones tell them apart."""
        entity = self._site.known.links.entity_of.get(self._place)
        if entity and self._has_its_keys(entity) and self._place in entity.lookups:
            return
        known_value = self._example.given[self._place]
        for pool in [each for each in self._site.pools() if each.may_hold(known_value)][:_POOLS_TRIED]:
            highest_and_middle = spread(pool.values, 3)[:2]
            if any([await self._read(self._site.spelt(pool.place, value)) for value in highest_and_middle]):
                self._accepted.append(pool)

    async def sample(self) -> None:
        site = self._site
        entity = site.known.links.entity_of.get(self._place)
        if not entity:
            for pool in sorted(self._accepted, key=lambda pool: -len(pool.values))[:3]:
                await self._read_all(pool.place, spread(pool.values, _SOME))
            await self._read_all(self._place, _AFTER_A_GUESS.get(self._example.given[self._place], []))
        elif self._has_its_keys(entity):
            keys = [*_one_for_each_code(site, entity), *spread(in_order(entity.values), self._count(entity))]
            await self._read_all(entity.keys[0], keys)
        else:
            references = [site.pool(place) for place in (*site.known.survey.fields_in(entity.places), *entity.keys)]
            pool = max([*references, *self._accepted], key=lambda pool: len(pool.values))
            await self._read_all(pool.place, spread(pool.values, self._count(entity)))
            if entity.numbers:
                await self._find_last_key(entity)

    def _has_its_keys(self, entity: Entity) -> bool:
        return entity.is_complete if self._is_thorough else entity.is_listed

    def _count(self, entity: Entity) -> int:
        """How many records to read: a few if a list shows all that this read does, and otherwise more."""
        known = self._site.known
        top, *lists = known.survey.tables_of(self._place.operation)
        groups = [known.survey.fields_in(known.groups.of(place)) for place in known.survey.data_fields(top)]
        is_all_listed = all(any(known.survey.table_of[place].is_list for place in group) for group in groups)
        if lists or not is_all_listed:
            return (_SOME if entity.is_listed else _MANY) * (2 if self._is_thorough else 1)
        return _FEW

    async def _find_last_key(self, entity: Entity) -> None:
        """Step past the highest key in ever longer strides, then halve the gap, then read evenly up to there."""
        low, found, stride = entity.numbers[0], entity.numbers[-1], 1
        while stride < _LONGEST_STRIDE and await self._read_number(entity, found + stride):
            found, stride = found + stride, 2 * stride
        while stride > 1:
            stride //= 2
            if await self._read_number(entity, found + stride):
                found += stride
        if found > entity.numbers[-1] or len(entity.numbers) < _SOME:
            hits = 0
            for step in range(1, _MANY):
                hits += bool(await self._read_number(entity, low + (found - low) * step // _MANY))
                if step >= 4 * (hits + 1):  # the keys are too sparse to be guessed
                    return

    async def _read_number(self, entity: Entity, number: int) -> Observation | None:
        return await self._read(self._site.spelt_key(entity, number))

    async def _read_all(self, source: Place, values: list[Value]) -> None:
        site = self._site
        for value in values:
            page = await self._read(site.spelt(source, value))
            for _ in range(_PAGES_OF_ONE_PARENT - 1):
                page = page and await next_page(site, page)

    async def _read(self, raw: Json) -> Observation | None:
        site = self._site
        return await site.finds(self._place.operation, {**site.arguments_of(self._example), self._place: raw})


def _one_for_each_code(site: Site, entity: Entity) -> list[Value]:
    """Keys of records that between them hold every value of every code."""
    chosen: dict[tuple[Place, Value], Value] = {}
    for key, rows in entity.records.items():
        for place, value in (item for row in rows for item in row.values.items()):
            if place in site.known.codes:
                chosen.setdefault((site.known.column(place), value), key)
    return list(dict.fromkeys(chosen.values()))[:_SOME]
