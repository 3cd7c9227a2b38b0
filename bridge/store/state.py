"""Where the bridge keeps what it knows, as the setting `state.location` names it."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bridge.clock import Clock
from bridge.errors import UsageError
from bridge.limits import MIB
from bridge.store import Shelf, Store
from bridge.store.memory import MemoryShelf
from bridge.store.sqlite import SqliteStore

_SHELF_BYTES = 256 * MIB


@dataclass(frozen=True, slots=True)
class State:
    """One backend's share."""

    journal: Store
    pacing: Store
    """Apart from the journal, so that reads go on when that is full or damaged, and never wait for its disk."""
    shelf: Shelf
    clock: Clock


def state_folder(location: str | None) -> Path:
    folder = Path(location) if location else platformdirs.user_state_path("legacy-bridge", appauthor=False)
    if location and "://" in location:
        raise UsageError("the state location must be a folder: change --state")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot use {folder} as the state folder ({error.strerror}): change --state") from error
    return folder


@asynccontextmanager
async def open_state(location: str | None, backend: str, clock: Clock) -> AsyncIterator[State]:
    pacing = SqliteStore(state_folder(location) / "pacing.db", backend, durable=False)
    async with aclosing(_journal(location, backend)) as journal, aclosing(pacing):
        yield State(journal, pacing, MemoryShelf(_SHELF_BYTES, clock), clock)


async def backends_with_writes(location: str | None) -> list[str]:
    async with aclosing(_journal(location, "")) as journal:
        return await journal.spaces()


def _journal(location: str | None, backend: str) -> SqliteStore:
    return SqliteStore(state_folder(location) / "journal.db", backend, durable=True)
