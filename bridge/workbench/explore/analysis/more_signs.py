"""How a page says that more rows follow."""

from collections.abc import Sequence

from bridge.workbench.explore.analysis.observations import Observation, Value, comparable
from bridge.workbench.explore.analysis.survey import Survey, Table
from bridge.workbench.explore.findings import MoreSign, PagingFinding, Place


def more_sign(
    survey: Survey,
    table: Table,
    with_more: Sequence[Observation],
    last: Sequence[Observation],
    token: Place | None,
    others: Sequence[PagingFinding],
) -> MoreSign:
    """Compare the pages that had more after them with those that had not. `others` are the service's other lists."""

    def size(page: Observation) -> int:
        return len(page.tables.get(table.place, ()))

    pages = [*with_more, *last]
    places = dict.fromkeys(place for page in pages for place in page.top.values)
    signs: list[MoreSign] = []
    for place in places:
        counts_rows = all(page.top.values.get(place, 0) == size(page) for page in pages)
        repeats_request = all(page.top.values.get(place) in page.given.values() for page in pages if page.given)
        if place in survey.statuses.about_the_call or (with_more and counts_rows):
            continue
        going_on = {page.top.values.get(place) for page in with_more}
        at_the_end = {page.top.values.get(place) for page in last}
        is_telling = bool(with_more and last) and not going_on & at_the_end and not repeats_request
        if not with_more:
            signs += _like_others(survey, place, at_the_end, counts_rows, others)
        elif place == token:
            end = next(iter(at_the_end - {None}), None) if len(at_the_end) <= 2 and is_telling else None
            signs.append(MoreSign(by="token", place=place, value=end if end is None else survey.spelling(place, end)))
        elif _is_total(place, with_more, last, table.place):
            signs.append(MoreSign(by="total", place=place))
        elif is_telling and len(going_on) == 1 and len(at_the_end) <= 2:
            value = survey.spelling(place, going_on.pop())
            signs.append(MoreSign(by="flag", place=place, value=value))
        elif is_telling and at_the_end <= {None, 0}:
            signs.append(
                MoreSign(by="token", place=place, value=survey.spelling(place, 0) if 0 in at_the_end else None)
            )
    order = ("flag", "token", "total")
    signs = [sign for sign in signs if sign.by != "flag" or sign.value is not None]
    return min(signs, key=lambda sign: order.index(sign.by), default=MoreSign(by="full_page"))


def _is_total(place: Place, with_more: Sequence[Observation], last: Sequence[Observation], rows: Place) -> bool:
    """A total is above the rows of a page that has more, and no page of the same list has another."""

    def excess(page: Observation) -> int:
        total = page.top.values.get(place, 0)
        return total - len(page.tables.get(rows, ())) if isinstance(total, int) else -1

    totals = {page.top.values.get(place) for page in with_more}
    is_steady = len(totals) < len(with_more) or len(with_more) == 1
    is_kept_to_the_end = not last or any(page.top.values.get(place) in totals or not excess(page) for page in last)
    counts_down = all(not page.top.values.get(place) for page in last if rows in page.tables) and bool(last)
    fits = all(excess(page) > 0 for page in with_more) and all(excess(page) >= 0 for page in last)
    return fits and is_steady and is_kept_to_the_end and not counts_down


def _like_others(
    survey: Survey, place: Place, values: set[Value | None], counts_rows: bool, others: Sequence[PagingFinding]
) -> list[MoreSign]:
    """For a list that never had more: a field that always holds what another list's flag or total does at the end."""
    signs = []
    for sign in (other.more for other in others):
        if sign.by == "total" and counts_rows:
            signs.append(MoreSign(by="total", place=place))
        elif sign.by == "flag" and sign.place and values <= survey.values([sign.place]) - {comparable(sign.value)}:
            signs.append(MoreSign(by="flag", place=place, value=sign.value))
    return signs
