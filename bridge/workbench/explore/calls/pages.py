"""Try each free input of a list as the one that moves it on, and follow the pages."""

from bridge.errors import Json
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.findings import PagingFinding, Place
from bridge.workbench.explore.observed.observations import Observation, comparable, is_token
from bridge.workbench.explore.observed.survey import Table

_INPUTS_TRIED = 10
_TOKENS_TRIED = _KEYS_TRIED = 2


async def try_paging(site: Site) -> None:
    """Look for the paging input of each list that has none yet, starting from its longest reply."""
    site.caller.stage = "paging"
    known = site.known
    taken = {*known.links.entity_of, *known.filters}
    for table in filter(None, map(known.survey.main_list, site.reads)):
        operation = table.place.operation
        page = _longest(known.survey.answered(operation), table.place)
        if (operation in known.paging and known.paging[operation].page_size) or len(page.values_in(table.place)) < 2:
            continue
        inputs = [each for each in site.requests[operation].inputs if each.is_number or each.is_text]
        for place in [each.place for each in inputs if each.place not in taken][:_INPUTS_TRIED]:
            await _try_input(site, table, page, place)
    site.learn()


async def tell_key_from_offset(site: Site) -> None:
    """Try both on a late page and on a filtered list: they look alike while keys count from 1 without a gap."""
    known = site.known
    for operation, paging in known.paging.items():
        if operation not in site.reads or paging.style not in ("key", "offset"):
            continue
        cursor = paging.places[0]
        pages = [each for each in known.survey.answered(operation) if len(each.values_in(paging.rows)) >= 3]
        filtered = [each for each in pages if _is_first(each, paging) and known.filters.keys() & each.filled_inputs]
        late = [each for each in pages if isinstance(each.given.get(cursor), int)]
        late.sort(key=lambda each: each.given[cursor])
        for page in (*filtered[:1], *late[-1:]):
            row, position = page.values_in(paging.rows)[-2], page.given.get(cursor, 0)
            keys = [site.spelt(key, row[key]) for key in _keys(site, known.survey.tables[paging.rows]) if key in row]
            for value in (max(int(position), paging.first) + 2, *keys[:1]):
                await site.read(operation, {**site.arguments_of(page), cursor: value})
    site.learn()


async def follow_pages(site: Site, most: int) -> None:
    """Read up to so many pages of each list, a page of each in turn."""
    site.caller.stage = "further pages"
    pages = []
    for operation, paging in site.known.paging.items():
        firsts = [each for each in site.known.survey.answered(operation) if _is_first(each, paging)]
        if firsts and operation in site.reads:
            pages.append(_longest(firsts, paging.rows))
    for _ in range(most - 1):
        pages = [following for page in pages if (following := await next_page(site, page)) and following is not page]
    site.learn()


async def next_page(site: Site, page: Observation) -> Observation | None:
    """The next page, or None after the last. A flag for "more" is ignored, so that one page past the end is seen."""
    paging = site.known.paging.get(page.operation)
    if not paging or not paging.page_size:
        return None
    cursor, rows = paging.places[0], page.values_in(paging.rows)
    size_asked = page.given.get(paging.size_input) if paging.size_input else None
    if len(rows) < paging.page_size and len(rows) != size_asked:
        return None
    if paging.source:
        source = (rows[-1] if paging.style == "key" else page.top.values).get(paging.source)
        if not source or (paging.more.by == "token" and source == comparable(paging.more.value)):
            return None
        value = site.spelt(paging.source, source)
    else:
        position = page.given.get(cursor)
        position = max(position if isinstance(position, int) else 0, paging.first)
        value = position + (1 if paging.style == "page" else len(rows))
    return await site.finds(page.operation, {**site.arguments_of(page), cursor: value})


def _is_first(page: Observation, paging: PagingFinding) -> bool:
    return page.given.get(paging.places[0], 0) in (0, paging.first)


def _longest(pages: list[Observation], rows: Place) -> Observation:
    return max(pages, key=lambda page: (len(page.values_in(rows)), -len(page.filled_inputs)))


async def _try_input(site: Site, table: Table, page: Observation, place: Place) -> None:
    """As a token, as a key, and as a position or a size. Whatever moves the list is tried again, to be sure of it."""
    rows = page.values_in(table.place)

    async def read(value: Json) -> Observation | None:
        return await site.finds(page.operation, {**site.arguments_of(page), place: value})

    async def moves(value: Json) -> bool:
        answer = await read(value)
        return answer is not None and answer.values_in(table.place) != rows

    for token in _tokens(page):
        following = await read(site.spelt(token, page.top.values[token]))
        if following and following.top.values.get(token):
            await read(site.spelt(token, following.top.values[token]))
    for key in (key for key in _keys(site, table) if all(key in row for row in rows)):
        if any([await moves(site.spelt(key, rows[-1][key])), await moves(site.spelt(key, rows[0][key]))]):
            await read(site.spelt(key, rows[1][key]))
    if await moves(2) or (len(rows) == 2 and await moves(1)):
        for value in (1, 3, len(rows), len(rows) + 1):
            await read(value)


def _tokens(page: Observation) -> list[Place]:
    """The fields beside the rows that could be a token, unlike a flag of one letter."""
    values = page.top.values
    places = [place for place, value in values.items() if value and is_token(value) and not str(value).isalpha()]
    places += [place for place, value in values.items() if len(str(value)) > 3 and str(value).isalpha()]
    return sorted(places, key=lambda place: -len(str(values[place])))[:_TOKENS_TRIED]


def _keys(site: Site, table: Table) -> list[Place]:
    """The fields by which the list could be continued."""
    keys = filter(site.known.links.is_key, table.counts)
    return list(dict.fromkeys([*table.ordered_by[:_KEYS_TRIED], *keys]))[:_KEYS_TRIED]
