import asyncio
import sqlite3
from contextlib import aclosing, closing

import pytest

from bridge.store import StoreError
from bridge.store.sqlite import SqliteStore


def with_store(path, steps, *, durable=True):
    async def run():
        async with aclosing(SqliteStore(path, "one", durable=durable, lock_wait=0.05)) as store:
            return await steps(store)

    return asyncio.run(run())


def put(store):
    return store.swap({}, {"k": b"v"})


def test_a_damaged_pacing_file_is_replaced_and_a_damaged_journal_is_left_alone(tmp_path):
    path, noise = tmp_path / "store.db", b"not a database" * 100
    path.write_bytes(noise)
    with pytest.raises(StoreError, match="is corrupt: restore it"):
        with_store(path, put)
    assert path.read_bytes() == noise
    assert with_store(path, put, durable=False)


def test_a_journal_that_was_emptied_is_not_taken_for_a_new_one_until_it_is_moved_aside(tmp_path):
    path = tmp_path / "store.db"
    with_store(path, put)
    path.write_bytes(b"")
    with pytest.raises(StoreError, match="is corrupt"):
        with_store(path, put)
    path.rename(tmp_path / "aside")
    assert with_store(path, put)


def test_another_programs_database_is_not_touched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = (tmp_path / "store.db").read_bytes()
    with pytest.raises(StoreError, match="belongs to another program"):
        with_store(tmp_path / "store.db", put)
    assert (tmp_path / "store.db").read_bytes() == before


@pytest.mark.parametrize(
    ("meddling", "complaint"), [("BEGIN IMMEDIATE", "is locked"), ("PRAGMA user_version = 2", "newer version")]
)
def test_an_open_store_notices_what_others_do_to_its_file(tmp_path, meddling, complaint):
    async def steps(store):
        await put(store)
        with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as other:
            other.execute(meddling)
            with pytest.raises(StoreError, match=complaint):
                await put(store)
            other.execute("PRAGMA user_version = 1")
        assert await put(store)

    with_store(tmp_path / "store.db", steps)


def test_changes_go_to_the_new_file_once_the_old_one_is_removed(tmp_path):
    async def steps(store):
        await store.swap({}, {"old": b"1"})
        for file in tmp_path.iterdir():
            file.unlink()
        await put(store)

    with_store(tmp_path / "store.db", steps)
    assert with_store(tmp_path / "store.db", lambda store: store.scan("", 9)) == [("k", b"v")]
