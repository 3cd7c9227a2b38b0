"""How a page says that more rows follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bridge.workbench.explore.findings import MoreSign, PagingFinding, Place
from bridge.workbench.explore.observed.observations import Observation, Value, comparable
from bridge.workbench.explore.observed.survey import Survey, Table

_SUREST_FIRST = ("flag", "token", "total")


@dataclass(frozen=True)
class MoreSigns:
    """Compares the pages that had more rows after them with those that had not."""

    survey: Survey
    table: Table
    with_more: Sequence[Observation]
    last: Sequence[Observation]

    def best(self, token: Place | None, others: Sequence[PagingFinding]) -> MoreSign:
        """`token` is the field that continues this list, and `others` are the service's other lists."""
        places = dict.fromkeys(place for page in (*self.with_more, *self.last) for place in page.top.values)
        signs = [
            sign
            for place in places
            if place not in self.survey.statuses.about_the_call
            for sign in (self._by_contrast(place, token) if self.with_more else self._like_others(place, others))
        ]
        return min(signs, key=lambda sign: _SUREST_FIRST.index(sign.by), default=MoreSign(by="full_page"))

    def _by_contrast(self, place: Place, token: Place | None) -> Iterator[MoreSign]:
        going_on, at_the_end = _values(self.with_more, place), _values(self.last, place)
        asked = [page for page in (*self.with_more, *self.last) if page.given]
        repeats_request = all(page.top.values.get(place) in page.given.values() for page in asked)
        tells_them_apart = bool(at_the_end) and going_on.isdisjoint(at_the_end) and not repeats_request
        ends = [self.survey.spelling(place, value) for value in at_the_end - {None}]
        if place == token:
            yield MoreSign(by="token", place=place, value=ends[0] if tells_them_apart and len(ends) == 1 else None)
        elif self._counts_own_rows(place):
            return
        elif self._is_total(place):
            yield MoreSign(by="total", place=place)
        elif tells_them_apart and len(going_on) == 1 and len(ends) <= 1 and None not in going_on:
            yield MoreSign(by="flag", place=place, value=self.survey.spelling(place, going_on.pop()))
        elif tells_them_apart and len(ends) <= 1 and None not in going_on:  # the next key, or the rows that remain
            yield MoreSign(by="token", place=place, value=next(iter(ends), None))

    def _like_others(self, place: Place, others: Sequence[PagingFinding]) -> Iterator[MoreSign]:
        """For a list that never had more: a field that always holds what another's flag or total does at the end."""
        for sign in (other.more for other in others):
            if sign.by == "total" and self._counts_own_rows(place):
                yield MoreSign(by="total", place=place)
            elif sign.by == "flag" and sign.place:
                at_the_end = self.survey.values([sign.place]) - {comparable(sign.value)}
                if _values(self.last, place) <= at_the_end and not self._counts_own_rows(place):
                    yield MoreSign(by="flag", place=place, value=sign.value)

    def _size(self, page: Observation) -> int:
        return len(page.tables.get(self.table.place, ()))

    def _counts_own_rows(self, place: Place) -> bool:
        return all(page.top.values.get(place, 0) == self._size(page) for page in (*self.with_more, *self.last))

    def _is_total(self, place: Place) -> bool:
        """It must have been seen to equal the rows of a whole list: taking a count of pages for it would lose rows."""

        def excess(page: Observation) -> int:
            total = page.top.values.get(place, 0)
            return total - self._size(page) if isinstance(total, int) else -1

        is_shown = any(self._size(page) > 1 and not excess(page) for page in self.last)
        is_shown |= len(self.table.rows) in _values(self.with_more, place)
        return is_shown and min(map(excess, self.with_more)) > 0 and min(map(excess, self.last), default=0) >= 0


def _values(pages: Sequence[Observation], place: Place) -> set[Value | None]:
    return {page.top.values.get(place) for page in pages}
