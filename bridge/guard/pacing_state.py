"""The three entries that processes share to protect a backend, read and changed together in few store operations."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from bridge.store import Store

T = TypeVar("T")

BUCKET, BREAKER, EPOCH = _KEYS = "bucket/1", "breaker/1", "epoch/1"

_Entries: TypeAlias = dict[str, bytes | None]


@dataclass(slots=True)
class _Update:
    key: str
    change: Callable[[bytes | None], tuple[bytes, Any]]
    committed: asyncio.Future[None] | None = None
    """Set if it has to wait for its turn."""
    answer: Any = None
    error: Exception | None = None

    def apply_to(self, entries: _Entries) -> None:
        """An error is kept for later, like an answer: it only counts if the entries prove to be current."""
        if self.committed and self.committed.cancelled():
            return
        try:
            entries[self.key], self.answer = self.change(entries[self.key])
            self.error = None
        except Exception as error:
            self.error = error


class PacingState:
    """One process's view of the entries. Every read and every update brings all three up to date.

    An update starts from the entries as last seen, and its compare-and-swap proves that they still hold. Updates that
    arrive meanwhile share the next swap, so the calls of one process never race each other.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: _Entries = dict.fromkeys(_KEYS)
        self._is_committing = False
        self._waiting: list[_Update] = []
        self._batch_task: asyncio.Task[None] | None = None

    def last_seen(self, key: str) -> bytes | None:
        """The entry as of the latest read or update, of whichever entry."""
        return self._entries[key]

    async def read(self, key: str) -> bytes | None:
        return (await self._fetch())[key]

    async def update(self, key: str, change: Callable[[bytes | None], tuple[bytes, T]]) -> T:
        """Change one entry atomically. `change` returns the new value and an answer, and may run more than once."""
        update = _Update(key, change)
        if self._is_committing:
            update.committed = asyncio.get_running_loop().create_future()
            self._waiting.append(update)
            await update.committed
        else:
            self._is_committing = True
            try:
                await self._commit([update])
            finally:
                self._start_next_batch()
        if update.error:
            raise update.error
        answer: T = update.answer
        return answer

    async def _fetch(self) -> _Entries:
        before = self._entries
        entries = dict(zip(_KEYS, await self._store.get_many(_KEYS), strict=True))
        if self._entries is before:  # else a swap has ended meanwhile, and may be the newer of the two
            self._entries = entries
        return entries

    async def _commit(self, updates: list[_Update]) -> None:
        expected = self._entries
        while True:
            entries = dict(expected)
            for update in updates:
                update.apply_to(entries)
            changes = {key: value for key, value in entries.items() if value != expected[key]}
            if await self._store.swap(expected, changes):
                self._entries = entries
                return
            expected = await self._fetch()

    def _start_next_batch(self) -> None:
        """A batch has a task of its own, so that cancelling one caller leaves no doubt about the others' updates."""
        batch, self._waiting = self._waiting, []
        self._is_committing = bool(batch)
        if batch:
            self._batch_task = asyncio.create_task(self._commit(batch))
            self._batch_task.add_done_callback(lambda task: self._end_batch(batch, task))

    def _end_batch(self, batch: list[_Update], task: asyncio.Task[None]) -> None:
        failure = asyncio.CancelledError() if task.cancelled() else task.exception()
        for update in batch:
            if update.committed and not update.committed.done():
                if failure:
                    update.committed.set_exception(failure)
                else:
                    update.committed.set_result(None)
        self._start_next_batch()
