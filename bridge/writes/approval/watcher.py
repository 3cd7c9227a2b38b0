"""Starts each waiting write of this process once it is approved, whichever process recorded that."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bridge.clock import Clock
from bridge.store import BATCH, StoreError
from bridge.writes.journal import Journal, Row
from bridge.writes.row_format import UnreadableRow
from bridge.writes.state_machine import Phase

_INTERVAL = 1.0


@dataclass(frozen=True, slots=True)
class _Waiting:
    expires: float
    start: Callable[[Row], object]


class ApprovalWatcher:
    """While nothing is approved, it makes two calls to the store each second, however many writes wait.

    One reads the journal's mark of the latest approval, and a change of that has every write looked at. The other
    looks at the next `BATCH` of them in turn, since a denial, or an approval by the first release, leaves no mark.
    """

    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        self._waiting: OrderedDict[str, _Waiting] = OrderedDict()
        """By write id, in the order in which they are to be looked at."""
        self._last_approval: bytes | None = None
        self._task: asyncio.Task[None] | None = None

    def watch(self, row: Row, start: Callable[[Row], object]) -> None:
        """`start` is called each second for as long as the journal has the write as approved and not started."""
        self._waiting.setdefault(row.write.id, _Waiting(row.write.due or 0.0, start))
        self._waiting.move_to_end(row.write.id, last=False)  # its approval's mark may have been seen already
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._watch_until_none_waits())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._waiting.clear()

    async def _watch_until_none_waits(self) -> None:
        while self._waiting:
            await asyncio.sleep(_INTERVAL)
            try:
                await self._look()
            except StoreError:
                self._last_approval = b""  # no mark, so that the next look takes in every write

    async def _look(self) -> None:
        last_approval = await self._journal.last_approval()
        write_ids = list(islice(self._waiting, BATCH if last_approval == self._last_approval else None))
        for write_id in write_ids:
            self._waiting.move_to_end(write_id)
        undecided = await self._journal.awaiting_approval_among(write_ids)
        for write_id in write_ids:
            if self._waiting[write_id].expires <= self._clock():
                del self._waiting[write_id]
            elif write_id not in undecided:
                with suppress(UnreadableRow):
                    await self._act_on(write_id)
        self._last_approval = last_approval

    async def _act_on(self, write_id: str) -> None:
        row = await self._journal.get(write_id)
        if row and row.write.phase is Phase.APPROVED and not row.write.is_due(self._clock()):
            self._waiting[write_id].start(row)
            self._waiting.move_to_end(write_id, last=False)
        elif not row or not row.write.is_unstarted:
            del self._waiting[write_id]
