"""Reading orders newest first, or within dates, from a procedure that only lists them upwards from an id."""

import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import date

from bridge import Record
from tools.reading.lists import Entry, Reader, number_in
from tools.semantics import LIST_ORDERS

_PAGE = 10
_SHORT_HISTORY = 600
"""A list whose ids span no more than this is read whole, so that an order with an odd date is not missed."""

_BEFORE = "before:"
"""Starts the cursor of a list that is newest first."""

_DATES_RISE = (
    "There are too many orders to read all their dates, so these were found by id, which rises with the date. "
    "An order whose date was changed outside the order system may be missing."
)


@dataclass(frozen=True)
class History:
    """The orders that pass the order system's own `filters`."""

    reader: Reader
    filters: Record

    async def entries(
        self, cursor: str, newest_first: bool, first: date | None, last: date | None
    ) -> AsyncIterator[Entry]:
        """Every order from the `first` date to the `last`, and perhaps others."""
        position = number_in(cursor, _BEFORE if newest_first else "")
        if (first or last) and await self._is_long():
            self.reader.desk.warnings.append(_DATES_RISE)
        else:
            first = last = None
        if newest_first:
            entries = _until(self._downwards(position, last), lambda day: _is_before(day, first))
        else:
            if first and position is None:
                position = await self._id_before(first)
            upwards = self.reader.entries(LIST_ORDERS, position, **self.filters)
            entries = _until(upwards, lambda day: _is_before(last, day))
        async for entry in entries:
            yield entry

    async def _is_long(self) -> bool:
        rows, more = await self._page(None)
        if not more:
            return False
        _, more_far_on = await self._page(rows[0]["order_id"] + _SHORT_HISTORY)
        return more_far_on

    async def _id_before(self, first: date) -> int | None:
        """An id from which to read upwards, a little below the orders of this day. None is the start of the list."""
        position = None
        eve = date.fromordinal(max(1, first.toordinal() - 1))
        async for order, _ in _until(self._downwards(None, eve), lambda day: _is_before(day, first)):
            if self.reader.is_spent:
                return None
            position = order["order_id"] - 1
        return position

    async def _downwards(self, before: int | None, last: date | None) -> AsyncIterator[Entry]:
        """Newest first, from below the id `before`, without reading on past the date `last`.

        A page is the oldest ten of a range of ids. The rest of the range is halved, and its upper half is read first.
        """
        # A stack of what is still to come: orders, and ranges of ids without their ends. None is an open end.
        to_come: list[Record | tuple[int | None, int | None]] = [(None, before)]
        lowest = None
        while to_come:
            top = to_come.pop()
            if isinstance(top, dict):
                yield Entry(top, f"{_BEFORE}{top['order_id']}" if to_come else None)
                continue
            low, high = top
            page, more = await self._page(low)
            to_come += [order for order in page if high is None or order["order_id"] < high]
            if not more or all(_is_before(last, order["date"]) for order in page):
                continue
            lowest = page[0]["order_id"] if lowest is None else lowest
            to_come += _halves(page[-1]["order_id"], high, lowest)

    async def _page(self, after: int | None) -> tuple[list[Record], bool]:
        return await self.reader.page(LIST_ORDERS, after, **self.filters)


async def _until(entries: AsyncIterator[Entry], is_past: Callable[[object], bool]) -> AsyncIterator[Entry]:
    """Ends after a page of dates that are all past the range, so that one odd date does not end it."""
    in_a_row = 0
    async for entry in entries:
        yield entry
        in_a_row = in_a_row + 1 if is_past(entry.row["date"]) else 0
        if in_a_row == _PAGE:
            return


def _halves(low: int, high: int | None, lowest: int) -> list[tuple[int, int | None]]:
    """The ids between `low` and `high` as ranges, the lower first. Without `high`, it strides ever further."""
    if high is None:
        middle = low + 4 * (low - lowest)
    elif high - low - 1 <= _PAGE:
        return [(low, high)] if high - low > 1 else []
    else:
        pages = math.ceil((high - low - 1) / _PAGE)
        middle = low + pages // 2 * _PAGE
    return [(low, middle + 1), (middle, high)]


def _is_before(one: object, other: object) -> bool:
    """False unless both are dates."""
    return isinstance(one, date) and isinstance(other, date) and one < other
