"""The stages of exploring with reads, the most telling first, since the budget may end at any point."""

from bridge.workbench.explore.calls import opening
from bridge.workbench.explore.calls.free_inputs import try_absent_values, try_filters
from bridge.workbench.explore.calls.pages import follow_pages, tell_key_from_offset, try_paging
from bridge.workbench.explore.calls.samples import sample_records
from bridge.workbench.explore.calls.site import Site

FIRST_PAGES, MOST_PAGES = 6, 60
_ROUNDS = 5


async def explore_reads(site: Site) -> None:
    """What one read gives may open another, so the stages are repeated. No call is made twice."""
    await opening.with_blanks(site)
    has_guessed, tried_with = False, -1
    for _ in range(_ROUNDS):
        if _opened(site) == tried_with:
            if has_guessed or _opened(site) == len(site.reads):
                break
            has_guessed = True
            await opening.with_guesses(site)
        tried_with = _opened(site)
        await try_paging(site)
        await follow_pages(site, FIRST_PAGES)
        await opening.with_seen_values(site)
        await sample_records(site)
    await try_paging(site)
    await try_filters(site)
    await try_absent_values(site)
    await tell_key_from_offset(site)


async def deepen_reads(site: Site) -> None:
    """Read further pages and records, since a rare code may be on the last page."""
    await follow_pages(site, MOST_PAGES)
    await sample_records(site, thoroughly=True)
    await try_paging(site)


def _opened(site: Site) -> int:
    return sum(bool(site.known.survey.answered(operation)) for operation in site.reads)
