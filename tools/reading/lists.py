"""Reading the order system's lists, which have few filters and come ten rows at a time, within a budget of calls."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from bridge import Legacy, Procedure, Record, ToolError

Cursor = Annotated[str, Field(max_length=200, description="The `next_cursor` of the last call, with the same filters.")]
Limit = Annotated[int, Field(ge=1, le=100, description="Rows to return, up to 100. The default is 20.")]

Keep = Callable[[Record], Awaitable[Record | None]]
"""Gives what to show of a row, or None to pass it over."""

_MAX_PAGES = 100_000
"""Ends a list that never does, where every row is wanted whatever the budget."""
_STOPPED_EARLY = (
    "This is not the whole answer: the search has used its budget of calls to the order system. "
    "To go on, repeat it with `next_cursor` as `cursor`. Narrower filters make it shorter."
)


class Entry(NamedTuple):
    row: Record
    cursor: str | None
    """Leads to the rows after this one. None if it is the last."""


class Reader:
    """Reads for one tool call, and knows when that has cost enough.

    Clients wait about 50 s, and the backend call that is under way when the time is up may take 20.
    """

    def __init__(self, desk: Legacy, max_calls: int = 100, max_seconds: float = 25) -> None:
        self.desk = desk
        self.calls = 0
        self._max_calls = max_calls
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + max_seconds

    @property
    def is_spent(self) -> bool:
        return self.calls >= self._max_calls or self._clock() >= self._deadline

    async def call(self, procedure: Procedure, **values: Any) -> Record:
        self.calls += 1
        return await self.desk.call(procedure, **values)

    async def page(self, procedure: Procedure, after: Any, **filters: Any) -> tuple[list[Record], bool]:
        """The rows of one call, whose keys are above `after`, and whether more follow."""
        self.calls += 1
        rows, more = await self.desk.page(procedure, 1, after=after, **filters)
        if rows and after is not None and _key(rows[0]) <= after:
            raise _broken_list("does not move on")
        if more and self.calls >= _MAX_PAGES:
            raise _broken_list(f"still promises more rows after {_MAX_PAGES:,} calls")
        return rows, more

    async def entries(self, procedure: Procedure, after: object = None, **filters: Any) -> AsyncIterator[Entry]:
        """The rows in the order of their keys. A page is read only when it is needed."""
        more = True
        while more:
            rows, more = await self.page(procedure, after, **filters)
            for row in rows:
                after = _key(row)
                yield Entry(row, str(after) if more or row is not rows[-1] else None)

    async def rows(self, procedure: Procedure, **filters: Any) -> list[Record]:
        """Every row, whatever it costs."""
        return [entry.row async for entry in self.entries(procedure, **filters)]


@dataclass(frozen=True)
class Found:
    rows: list[Record]
    next_cursor: str | None = None
    stopped_early: str | None = None

    @property
    def continuation(self) -> Record:
        """The keys that tell an agent that there is more. A whole list has none."""
        keys = {"next_cursor": self.next_cursor, "stopped_early": self.stopped_early}
        return {key: value for key, value in keys.items() if value}


async def collect(reader: Reader, entries: AsyncIterator[Entry], limit: int | None, keep: Keep | None = None) -> Found:
    """Take what `keep` makes of each row, up to `limit` rows or the end of the budget.

    The budget is checked between rows, so that every call gets at least one row further.
    """
    rows = []
    async for row, cursor in entries:
        kept = await keep(row) if keep else row
        if kept:
            rows.append(kept)
        if cursor is None or len(rows) == limit:
            return Found(rows, cursor)
        if reader.is_spent:
            return Found(rows, cursor, _STOPPED_EARLY)
    return Found(rows)


def number_in(cursor: str, prefix: str = "") -> int | None:
    """The id in a cursor, or None at the start of a list."""
    if not cursor:
        return None
    if not re.fullmatch(prefix + r"-?[0-9]{1,18}", cursor):
        advice = "Pass `next_cursor` exactly as given, with the same other arguments, or leave it out to start again."
        raise ToolError("invalid_arguments", "cursor: is not one that this search gave", advice, "after_fix")
    return int(cursor.removeprefix(prefix))


def _broken_list(problem: str) -> ToolError:
    meaning = f"A list of the order system {problem}, so it cannot be trusted to be whole."
    return ToolError("bad_reply", meaning, "Tell whoever runs the order system.")


def _key(row: Record) -> Any:
    """Each list's key is its first field."""
    return next(iter(row.values()))
