"""A process's time-limited ownership of one journal row."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from bridge.clock import Clock
from bridge.store import StoreError
from bridge.writes.journal import HistoryEntry, Journal, Row
from bridge.writes.state_machine import Event

LEASE = 10.0  # seconds
RETENTION = 7 * 24 * 3600.0  # seconds for which a closed write is kept


class LeaseLost(Exception):
    """Another process has taken the row over. Whatever this one was about to send, it must not."""


class Lease:
    """`write` is what this process knows, which may be ahead of the journal until `save` is called."""

    def __init__(self, journal: Journal, row: Row, owner: str, clock: Clock) -> None:
        self.write = row.write
        self._journal = journal
        self._row = row
        self._owner = owner
        self._clock = clock
        self._unsaved: list[HistoryEntry] = []
        self._saving = asyncio.Lock()

    def advance(self, event: Event, **fields: Any) -> None:
        self.write = self.write.after(event, **fields)

    def update(self, **fields: Any) -> None:
        self.write = replace(self.write, **fields)

    def log(self, what: str, operation: str | None = None, detail: str | None = None) -> None:
        """Add a line to the write's history, with the next save."""
        self._unsaved.append(HistoryEntry(self._clock(), what, operation, detail and detail[:500]))

    async def save(self) -> None:
        """Durably compare and swap, renewing the lease. Raises `LeaseLost` or `StoreError`."""
        async with self._saving:
            self.update(owner=self._owner, due=self._clock() + LEASE)
            await self._swap()

    async def release(self, due: float | None) -> None:
        """Save and give up the row, for any process to take at `due`. A closed row is kept for `RETENTION`."""
        async with self._saving:
            now = self._clock()
            if self.write.closed:
                self.update(owner=None, due=now + RETENTION, ended=now)
            else:
                self.update(owner=None, due=due)
            await self._swap()

    async def reclaim(self, event: Event, **fields: Any) -> None:
        """Take a lost row back to record a reply that its new owner cannot know of, if that still matters."""
        async with self._saving:
            while True:
                row = await self._journal.get(self.write.id)
                if not row or not row.write.allows(event):
                    raise LeaseLost
                self._row = row
                self.write = row.write.after(event, owner=self._owner, due=self._clock() + LEASE, **fields)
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
        old, history = self._row.write, list(self._unsaved)
        new = replace(self.write, revision=old.revision + 1, entries=old.entries + len(history))
        row = await self._journal.replace(self._row, new, history)
        if not row:
            raise LeaseLost
        self._row = row
        del self._unsaved[: len(history)]
