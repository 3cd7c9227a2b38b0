"""The SQLite file: its format, its creation and its transactions."""

import sqlite3
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import date
from pathlib import Path

from legacy_spyne_service.seed import seed

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ORDS")
LOCK_WAIT_S = 10.0

# No CHECK or foreign key: like the systems it stands in for, it holds whatever someone once put there.
SCHEMA = (
    """CREATE TABLE T_CST (
        C_ID INTEGER PRIMARY KEY, C_NM TEXT NOT NULL, C_STS TEXT NOT NULL,
        C_CR_LIM INTEGER NOT NULL, C_CR_BLK TEXT NOT NULL)""",
    """CREATE TABLE T_ITM (
        I_ID TEXT NOT NULL PRIMARY KEY, I_DSC TEXT NOT NULL, I_PRC INTEGER NOT NULL, I_QOH INTEGER NOT NULL)""",
    """CREATE TABLE T_ORD_H (
        O_ID INTEGER PRIMARY KEY AUTOINCREMENT, C_ID INTEGER NOT NULL, O_STS TEXT NOT NULL,
        O_DT INTEGER NOT NULL, O_TOT INTEGER NOT NULL, O_REF TEXT DEFAULT '')""",
    """CREATE TABLE T_ORD_L (
        O_ID INTEGER NOT NULL, L_NO INTEGER NOT NULL, I_ID TEXT NOT NULL,
        L_QTY INTEGER NOT NULL, L_PRC INTEGER NOT NULL, PRIMARY KEY (O_ID, L_NO))""",
    "CREATE INDEX X_ORD_H_1 ON T_ORD_H (C_ID)",
    "CREATE INDEX X_ORD_H_2 ON T_ORD_H (O_REF)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class UnusableFile(Exception):
    """The file cannot be the order system's database. The message gives cause and fix."""


class Database:
    """An order database, seeded if the file is new. Other processes may use the file at the same time."""

    def __init__(self, path: Path) -> None:
        # While one connection stays open, SQLite does not fold and delete its log after every call.
        self._anchor = _open(path)
        self._uri = f"{path.resolve().as_uri()}?mode=rw"
        # SQLite makes rival writers poll; a lock lets ours queue.
        self._writer = threading.Lock()

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        """Commit if the block ends normally, and otherwise leave nothing."""
        with (
            self._writer if writes else nullcontext(),
            closing(sqlite3.connect(self._uri, uri=True, timeout=LOCK_WAIT_S, isolation_level=None)) as db,
        ):
            db.create_function("FOLD", 1, _fold, deterministic=True)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield db
            db.execute("COMMIT")

    def close(self) -> None:
        self._anchor.close()


def restore_seed(path: Path) -> None:
    """Replace all that the file holds with a new database, even while a service runs on it."""
    with closing(sqlite3.connect(":memory:")) as fresh, closing(sqlite3.connect(path)) as target:
        _create(fresh)
        fresh.commit()
        target.execute("PRAGMA synchronous = NORMAL")
        fresh.backup(target, sleep=0.01)


def _fold(text: str) -> str:
    """SQLite's own LOWER and LIKE know only ASCII."""
    return unicodedata.normalize("NFC", text.casefold())


def _create(db: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        db.execute(statement)
    seed(db, date.today())


def _open(path: Path) -> sqlite3.Connection:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        if path.is_file() and path.stat().st_size == 1:
            raise _foreign(path)
        db = sqlite3.connect(path.resolve(), timeout=LOCK_WAIT_S, isolation_level=None)
        try:
            _create_or_check(db, path)
            _share(db)
        except BaseException:
            db.close()
            raise
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        raise UnusableFile(f"cannot use {path} ({error}). Give --db a file that you can write.") from error
    return db


def _create_or_check(db: sqlite3.Connection, path: Path) -> None:
    # Looking and seeding under one write lock lets two copies start on one new file.
    db.execute("BEGIN IMMEDIATE")
    (owner,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    (objects,) = db.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()
    if (owner, version, objects) == (0, 0, 0):
        _create(db)
    elif owner != APPLICATION_ID or version < FORMAT_VERSION:
        raise _foreign(path)
    elif version > FORMAT_VERSION:
        raise UnusableFile(
            f"{path} has format version {version}, and this service reads version {FORMAT_VERSION}. "
            "Upgrade legacy-bridge, or give --db a new file."
        )
    db.execute("COMMIT")


def _share(db: sqlite3.Connection) -> None:
    """Switch to write-ahead logging, so that outside readers never block a procedure."""
    give_up = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchone()
            db.execute("PRAGMA user_version").fetchone()  # the first read opens the log
            return
        except sqlite3.OperationalError as error:
            # This pragma can report a lock at once, whatever the connection's time-out.
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > give_up:
                raise
            time.sleep(0.01)


def _foreign(path: Path) -> UnusableFile:
    return UnusableFile(f"{path} is not a database of this service, and was left as it is. Give --db a new file.")
