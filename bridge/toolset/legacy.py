"""The backend as a curated tool sees it: procedures that take and give business values."""

import math
from collections.abc import Awaitable, Callable
from datetime import date
from typing import Any, Literal, TypeAlias

from bridge.backends.interface import Reply
from bridge.clock import Clock
from bridge.dictionary.codec import Record, decode, encode
from bridge.dictionary.entries import Procedure
from bridge.errors import Json
from bridge.toolset.pager import Pager

Authorship: TypeAlias = Literal["live", "ended", "foreign"]

_PAGING_SECONDS = 20
"""After this, `rows_from` starts no further page: clients wait about 50 s, and one call may take 20."""


class Legacy:
    """Reads for one tool call. Every failure is a `ToolError`, with the dictionary's `error` for a known fault."""

    def __init__(
        self,
        read: Callable[[str, dict[str, Json]], Awaitable[Reply]],
        authorship: Callable[[str, Json], Awaitable[Authorship]],
        clock: Clock,
    ) -> None:
        self._read_operation = read
        self._authorship = authorship
        self._clock = clock
        self._cache_age: float | None = None
        self.warnings: list[str] = []
        """These are added to the tool's result."""

    async def call(self, procedure: Procedure, /, **values: Any) -> Record:
        return decode(procedure.gives, await self._read(procedure, values), self.warnings)

    async def rows(self, procedure: Procedure, /, **values: Any) -> list[Record]:
        """Every row, through however many pages."""
        return (await self.page(procedure, None, **values))[0]

    async def page(self, procedure: Procedure, at_least: int | None, /, **values: Any) -> tuple[list[Record], bool]:
        """Read whole pages until there are `at_least` rows. Returns the rows, and whether more follow."""
        pager = Pager(procedure, values)
        return await self._follow(pager, at_least, math.inf), pager.has_more

    async def rows_from(
        self, procedure: Procedure, cursor: str | None, at_least: int, /, **values: Any
    ) -> tuple[list[Record], str | None]:
        """Read whole pages from `cursor`, or from the start, until there are `at_least` rows or time runs short.

        Returns the rows, and the cursor for the rest if there is any. A cursor holds only for the same `values`.
        """
        pager = Pager(procedure, values, cursor)
        rows = await self._follow(pager, at_least, self._clock() + _PAGING_SECONDS)
        return rows, pager.cursor() if pager.has_more else None

    async def authorship(self, reference: str, draft_id: object = None) -> Authorship:
        """Who made the draft with this reference: `live` for a write that the bridge is still handling, `ended` for
        one that it is done with, and `foreign` if the journal has no such write.

        With `draft_id`, a draft that only carries a write's reference, as a copy does, is `foreign` too.
        """
        return await self._authorship(reference, draft_id)

    def today(self) -> date:
        return date.fromtimestamp(self._clock())

    async def _follow(self, pager: Pager, at_least: int | None, deadline: float) -> list[Record]:
        rows: list[Record] = []
        while True:
            rows += pager.take(await self._read(pager.procedure, pager.values()), self.warnings)
            if not pager.has_more or (at_least is not None and len(rows) >= at_least) or self._clock() >= deadline:
                return rows

    async def _read(self, procedure: Procedure, values: Record) -> Json:
        if procedure.writes:
            raise TypeError(f"{procedure.operation} writes: send it through a Draft, a Change or Steps")
        reply = await self._read_operation(procedure.operation, encode(procedure, values))
        self.warnings += reply.warnings
        if reply.age is not None:
            self._cache_age = max(self._cache_age or 0.0, reply.age)
        return reply.result


def cache_age(legacy: Legacy) -> float | None:
    """The age of the oldest cached reply used. Not a method, because every attribute of `Legacy` is public."""
    return legacy._cache_age
