"""The store as an SQLite file, shared by the processes of one machine."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from bridge.store import StoreError

T = TypeVar("T")

FORMAT_VERSION = 1
_APPLICATION_ID = 0x4C425247  # "LBRG"
_HEADER_BYTES = 100
_LOCKED = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_LAST_CHARACTER = chr(0x10FFFF)


class SqliteStore:
    """A `Store` for one `space` of the file. If `durable`, it syncs each change to disk, on a thread of its own.

    Otherwise it holds only what may be lost: it never waits for the disk, so it runs on the event loop, and it
    replaces a damaged file. The file is opened at first use and after an error, so a repaired one works at once.
    """

    def __init__(self, path: Path, space: str, *, durable: bool, lock_wait: float = 5.0) -> None:
        self._path = path
        self._space = space
        self._lock_wait = lock_wait
        self._thread = ThreadPoolExecutor(1, "store") if durable else None
        self._connection: sqlite3.Connection | None = None
        self._opened_file: os.stat_result | None = None

    async def get(self, key: str) -> bytes | None:
        return await self._run(lambda db: self._values(db, [key]).get(key))

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        order = "DESC" if backwards else "ASC"
        query = f"SELECT key, value FROM entry WHERE space = ? AND key >= ? AND key < ? ORDER BY key {order} LIMIT ?"
        return await self._run(
            lambda db: db.execute(query, (self._space, prefix, prefix + _LAST_CHARACTER, limit)).fetchall()
        )

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        def transaction(db: sqlite3.Connection) -> bool:
            with db:
                db.execute("BEGIN IMMEDIATE")
                self._check_version(db)  # a newer bridge may have migrated the file since we opened it
                found = self._values(db, expected)
                if any(found.get(key) != value for key, value in expected.items()):
                    return False
                for key, value in changes.items():
                    if value is None:
                        db.execute("DELETE FROM entry WHERE space = ? AND key = ?", (self._space, key))
                    else:
                        db.execute(
                            "INSERT INTO entry VALUES (?, ?, ?) "
                            "ON CONFLICT (space, key) DO UPDATE SET value = excluded.value",
                            (self._space, key, value),
                        )
                return True

        return await self._run(transaction)

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        found = await self._run(lambda db: self._values(db, keys))
        return [found.get(key) for key in keys]

    async def tally(self, prefix: str, width: int) -> dict[bytes, int]:
        query = "SELECT substr(value, 1, ?), count(*) FROM entry WHERE space = ? AND key >= ? AND key < ? GROUP BY 1"
        return await self._run(
            lambda db: dict(db.execute(query, (width, self._space, prefix, prefix + _LAST_CHARACTER)))
        )

    async def spaces(self) -> list[str]:
        """The names of all the backends that have entries in this file."""
        return await self._run(lambda db: [name for (name,) in db.execute("SELECT DISTINCT space FROM entry")])

    async def aclose(self) -> None:
        if self._thread:
            await asyncio.wrap_future(self._thread.submit(self._disconnect))
            self._thread.shutdown()
        else:
            self._disconnect()

    def _values(self, db: sqlite3.Connection, keys: Collection[str]) -> dict[str, bytes]:
        marks = ",".join("?" * len(keys))
        return dict(
            db.execute(f"SELECT key, value FROM entry WHERE space = ? AND key IN ({marks})", (self._space, *keys))
        )

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work`, retrying for up to `lock_wait` seconds while the file is locked."""
        # SQLite's own busy handler would sleep on the event loop, or make queued calls wait out each other's turns.
        give_up, pause = time.monotonic() + self._lock_wait, 0.0005
        while True:
            try:
                if self._thread:
                    return await asyncio.wrap_future(self._thread.submit(self._run_once, work))
                return self._run_once(work)
            except (sqlite3.Error, OSError) as error:
                transient = _error_code(error) in _LOCKED or (_error_code(error) in _DAMAGED and not self._thread)
                if not transient or time.monotonic() > give_up:
                    raise StoreError(self._explain(error)) from error
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.02)

    def _run_once(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return work(self._connect())
        except (sqlite3.Error, OSError) as error:
            if _error_code(error) not in _LOCKED:
                self._disconnect()
            if _error_code(error) in _DAMAGED and not self._thread:
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            raise

    def _connect(self) -> sqlite3.Connection:
        if self._connection and _is_same_file(self._path, self._opened_file):
            return self._connection
        self._disconnect()  # the file was removed or replaced, and nobody else would see what we wrote to the old one
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._path.parent.resolve() / self._path.name  # one folder for all steps, even if a link changes
        in_use = path.with_suffix(".in-use")  # a marker: SQLite would take a truncated file for a new one
        if not path.exists():  # closing any handle on a file in use would drop this process's locks on it
            in_use.unlink(missing_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        elif in_use.exists() and path.stat().st_size < _HEADER_BYTES:
            raise StoreError(self._corruption_message())
        opened = path.stat()  # before connecting, or it could describe a file that has replaced ours
        db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(db)
            if self._thread:
                in_use.touch(0o600)
        except BaseException:
            db.close()
            raise
        self._connection, self._opened_file = db, opened
        return db

    def _prepare(self, db: sqlite3.Connection) -> None:
        """Create the table in a new file, and check that an existing file is ours and readable by this version."""
        db.execute("PRAGMA synchronous = " + ("FULL" if self._thread else "OFF"))
        db.execute("PRAGMA fullfsync = ON")
        db.execute("PRAGMA cache_size = -256")  # KiB: only the newest rows are often read again
        if _is_blank(db):
            db.execute("PRAGMA journal_mode = WAL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                if _is_blank(db):
                    db.execute("CREATE TABLE entry (space TEXT, key TEXT, value BLOB, PRIMARY KEY (space, key))")
                    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self._path} belongs to another program: choose another folder with --state")
        self._check_version(db)

    def _check_version(self, db: sqlite3.Connection) -> None:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self._path} was written by a newer version (format {version}; this one reads {FORMAT_VERSION}): "
                "upgrade legacy-bridge"
            )

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _corruption_message(self) -> str:
        return (
            f"{self._path} is corrupt: restore it from a backup, or move it aside once you have checked "
            "recent writes in the backend"
        )

    def _explain(self, error: Exception) -> str:
        if _error_code(error) in _LOCKED:
            return f"{self._path} is locked by another program: close that program"
        if _error_code(error) in _DAMAGED:
            return self._corruption_message()
        if _error_code(error) == sqlite3.SQLITE_FULL:
            return f"the disk that holds {self._path} is full: free some space"
        return f"{self._path} cannot be used ({error}): check the folder's permissions and free space"


def _error_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_blank(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]


def _is_same_file(path: Path, opened: os.stat_result | None) -> bool:
    """Whether `path` names the file that was opened, and that has not been emptied."""
    try:
        now = path.stat()
    except FileNotFoundError:
        return False
    return opened is not None and os.path.samestat(now, opened) and now.st_size >= _HEADER_BYTES
