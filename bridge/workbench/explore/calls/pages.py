"""Try each free input of a list as the one that moves it on, and follow the pages."""

from collections.abc import Iterator

from bridge.errors import Json
from bridge.workbench.explore.analysis.links import is_token
from bridge.workbench.explore.analysis.observations import Observation, Row, comparable
from bridge.workbench.explore.analysis.paging import main_list
from bridge.workbench.explore.analysis.survey import Table
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.findings import PagingFinding, Place

_INPUTS_TRIED = 10


async def try_paging(site: Site) -> None:
    site.caller.stage = "paging"
    for operation in site.reads:
        table, paging = main_list(site.known.survey, operation), site.known.paging.get(operation)
        if not table or (paging and paging.page_size):
            continue
        page = max(site.known.survey.answered(operation), key=lambda each: _worth(each, table))
        inputs = [each for each in site.requests[operation].inputs if each.is_number or each.is_text]
        taken = {*site.known.links.entity_of, *site.known.filters}
        for target in [each for each in inputs if each.place not in taken][:_INPUTS_TRIED]:
            if len(page.tables.get(table.place, ())) > 1:
                await _try_input(site, table, page, target)
    site.learn()


async def tell_key_from_offset(site: Site) -> None:
    """They are alike while keys count from 1 without a gap, but not in a list that a filter has thinned."""
    for operation, paging in site.known.paging.items():
        table = main_list(site.known.survey, operation)
        if operation not in site.reads or not table or paging.style not in ("key", "offset"):
            continue
        cursor, filters = paging.places[0], site.known.filters.keys()
        for page in site.known.survey.answered(operation):
            rows = page.tables.get(table.place, [])
            if len(rows) >= 3 and not page.given.get(cursor) and any(map(page.given.get, filters)):
                for value in (2, *_keys(site, table, rows[1])[:1]):
                    await site.read(operation, {**site.arguments_of(page), cursor: value})
                break
    site.learn()


async def follow_pages(site: Site, most: int) -> None:
    """Read up to so many pages of each list, a page of each in turn."""
    site.caller.stage = "further pages"
    pages = {}
    for operation, paging in site.known.paging.items():
        if operation in site.reads and paging.page_size:
            firsts = [each for each in site.known.survey.answered(operation) if _is_first(each, paging)]
            if firsts:
                pages[operation] = max(
                    firsts, key=lambda each: (len(each.tables.get(paging.rows, ())), -len(each.given))
                )
    for _ in range(most - 1):
        for operation, page in list(pages.items()):
            following = await next_page(site, page)
            if following and following is not page:
                pages[operation] = following
            else:
                del pages[operation]
    site.learn()


async def next_page(site: Site, page: Observation) -> Observation | None:
    """None after the last. Whatever says "more" is not believed, so that the page after the last is seen once."""
    paging = site.known.paging[page.operation]
    cursor, rows = paging.places[0], page.tables.get(paging.rows, [])
    if len(rows) < min(paging.page_size or 2, _size_asked(page, paging)) or not rows:
        return None
    position = page.given.get(cursor)
    position = max(position if isinstance(position, int) else 0, paging.first)
    value: Json = position + (1 if paging.style == "page" else len(rows))
    if paging.source:
        source = (rows[-1] if paging.style == "key" else page.top).values.get(paging.source)
        if not source or (source == comparable(paging.more.value) and paging.more.by == "token"):
            return None
        value = site.spelt(paging.source, source)
    return await site.finds(page.operation, {**site.arguments_of(page), cursor: value})


def _size_asked(page: Observation, paging: PagingFinding) -> int:
    size = page.given.get(paging.size_input) if paging.size_input else None
    return size if isinstance(size, int) and size else paging.page_size or 2


def _is_first(page: Observation, paging: PagingFinding) -> bool:
    return page.given.get(paging.places[0], 0) in (0, paging.first)


def _worth(page: Observation, table: Table) -> tuple[int, int]:
    return len(page.tables.get(table.place, ())), -sum(map(bool, page.given.values()))


async def _try_input(site: Site, table: Table, page: Observation, target: Input) -> None:
    operation, base, rows = page.operation, site.arguments_of(page), page.tables[table.place]

    async def moves(value: Json) -> bool:
        answer = await site.finds(operation, {**base, target.place: value})
        others = answer.tables.get(table.place, []) if answer else rows
        return [row.values for row in others] != [row.values for row in rows]

    for place in _tokens(page):
        following = await site.finds(operation, {**base, target.place: site.spelt(place, page.top.values[place])})
        if following and following.top.values.get(place) not in (None, 0, page.top.values[place]):
            await site.read(operation, {**base, target.place: site.spelt(place, following.top.values[place])})
    for early, last in zip(_keys(site, table, rows[0]), _keys(site, table, rows[-1]), strict=False):
        if await moves(last) | await moves(early):
            await site.read(
                operation, {**base, target.place: _keys(site, table, rows[1])[_keys(site, table, rows[0]).index(early)]}
            )
    if await moves(2):
        for value in (1, 3, len(rows), len(rows) + 1):
            await site.read(operation, {**base, target.place: value})


def _tokens(page: Observation) -> Iterator[Place]:
    """The fields beside the rows that could be a token, unlike a flag."""
    places = [place for place, value in page.top.values.items() if is_token(value) and len(str(value)) > 1]
    yield from sorted(places, key=lambda place: -len(str(page.top.values[place])))[:2]


def _keys(site: Site, table: Table, row: Row) -> list[Json]:
    """The row's values in the fields by which the list could be continued."""
    keys = [place for entity in site.known.links.entities for place in entity.keys if place in table.counts]
    places = dict.fromkeys([*table.ordered_by[:2], *keys])
    return [site.spelt(place, row.values[place]) for place in list(places)[:2] if place in row.values]
