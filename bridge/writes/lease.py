"""A process's time-limited ownership of one journal row."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from bridge.clock import Clock
from bridge.store import StoreError
from bridge.writes.journal import HistoryEntry, Journal, Row
from bridge.writes.row_format import dump
from bridge.writes.state_machine import Event
from bridge.writes.write import Write

log = logging.getLogger(__name__)

LEASE = 10.0  # seconds
RETENTION = 7 * 24 * 3600.0  # seconds for which a closed write is kept


class LeaseLost(Exception):
    """Another process has taken the row over. Whatever this one was about to send, it must not."""


class Lease:
    """`write` is what this process knows, which may be ahead of the journal until `save` is called."""

    def __init__(self, journal: Journal, row: Row, owner: str, clock: Clock) -> None:
        self.write = row.write
        self.was_restored = False
        """Whether the row had vanished from the journal, and was put back."""
        self._journal = journal
        self._row = row
        self._owner = owner
        self._clock = clock
        self._history: list[HistoryEntry] = []
        self._saved_lines = {hash(row.stored): 0}
        """For each version of the row that this lease has tried to store: how much of `_history` went with it."""
        self._saving = asyncio.Lock()

    @property
    def journalled(self) -> Write:
        """The write as this process last knew the journal to hold it."""
        return self._row.write

    def advance(self, event: Event, **fields: Any) -> None:
        self.write = self.write.after(event, **fields)

    def update(self, **fields: Any) -> None:
        self.write = replace(self.write, **fields)

    def log(self, what: str, operation: str | None = None, detail: str | None = None) -> None:
        """Add a line to the write's history, with the next save."""
        self._history.append(HistoryEntry(self._clock(), what, operation, detail and detail[:500]))

    async def save(self) -> None:
        """Durably compare and swap, renewing the lease. Raises `LeaseLost` or `StoreError`."""
        async with self._saving:
            self.update(owner=self._owner, due=self._clock() + LEASE)
            await self._swap()

    async def try_to_save(self) -> None:
        """For what this process goes on knowing if the save fails, and records when the write ends."""
        with suppress(StoreError, LeaseLost):
            await self.save()

    async def release(self, due: float | None) -> None:
        """Save and give up the row, for any process to take at `due`. A closed row is kept for `RETENTION`."""
        async with self._saving:
            self.update(owner=None, due=due)
            await self._swap()

    async def reclaim(self, event: Event, **fields: Any) -> None:
        """Take a lost row back to record what its new owner cannot know. Raises `LeaseLost` if that comes too late."""
        async with self._saving:
            sent_by = self.write.sent_by
            while True:
                row = await self._journal.get(self.write.id)
                if not row or not row.write.allows(event) or row.write.sent_by != sent_by:
                    raise LeaseLost
                self._continue_from(row)
                self.write = row.write.after(event, owner=self._owner, due=self._clock() + LEASE, note=None, **fields)
                with suppress(LeaseLost):
                    return await self._swap()

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Renew the lease while the block runs."""

        async def renew() -> None:
            while True:
                await asyncio.sleep(LEASE / 3)
                await asyncio.shield(self._renew())  # a cancelled swap might still land, unknown to us

        renewal = asyncio.create_task(renew())
        try:
            yield
        finally:
            renewal.cancel()

    async def _renew(self) -> None:
        async with self._saving:
            if self.write.owner == self._owner:  # not released in the meantime
                self.update(due=self._clock() + LEASE)
                with suppress(LeaseLost, StoreError):  # the work finds out at its own next save
                    await self._swap()

    async def _swap(self) -> None:
        while True:
            if self.write.closed:  # even in a renewal: at the end of a lease, the row would count as expired
                now = self._clock()
                self.update(owner=None, due=now + RETENTION, ended=now)
            old = self._row
            lines = self._history[self._saved_lines[hash(old.stored)] :]
            write = replace(self.write, revision=old.write.revision + 1, entries=old.write.entries + len(lines))
            new = Row(write, dump(write))
            self._saved_lines[hash(new.stored)] = len(self._history)
            if await self._journal.swap(old, new, lines):
                self._row = new
                return
            current = await self._journal.get(write.id)
            if not current:
                await self._restore()
            elif hash(current.stored) in self._saved_lines:  # a swap that had seemed to fail went through after all
                self._row = current
            else:
                raise LeaseLost

    async def _restore(self) -> None:
        if self.write.owner != self._owner and not self._history:  # it has been deleted, and we have nothing to add
            raise LeaseLost
        if row := await self._journal.restore(replace(self.write, entries=0)):
            log.warning("The journal lost write %s while it ran, and may have lost others too.", self.write.id)
            self._row, self.was_restored = row, True
            self._saved_lines[hash(row.stored)] = 0

    def _continue_from(self, row: Row) -> None:
        self._saved_lines[hash(row.stored)] = self._saved_lines[hash(self._row.stored)]
        self._row = row
