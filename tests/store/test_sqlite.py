import asyncio
import sqlite3
import stat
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


def at_next_opening(monkeypatch, before=lambda: None, after=lambda: None):
    connect = sqlite3.connect

    def interrupted(*arguments, **options):
        monkeypatch.setattr(sqlite3, "connect", connect)
        before()
        db = connect(*arguments, **options)
        after()
        return db

    monkeypatch.setattr(sqlite3, "connect", interrupted)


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


@pytest.mark.parametrize("has_a_file", [False, True], ids=["to an empty folder", "to another journal"])
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_link_that_is_changed_while_the_file_is_opened_is_followed(tmp_path, monkeypatch, moment, has_a_file):
    link, old, new = tmp_path / "link", tmp_path / "old", tmp_path / "new"
    old.mkdir()
    new.mkdir()
    link.symlink_to(old)
    if has_a_file:
        with_store(new / "store.db", lambda store: store.get("k"))

    def change_link():
        link.unlink()
        link.symlink_to(new)

    async def steps(store):
        at_next_opening(monkeypatch, **{moment: change_link})
        await store.get("k")
        await put(store)

    with_store(link / "store.db", steps)
    assert with_store(new / "store.db", lambda store: store.get("k")) == b"v"
    assert stat.S_IMODE((new / "store.db").stat().st_mode) == 0o600


def test_a_file_that_is_replaced_while_it_is_opened_is_given_up(tmp_path, monkeypatch):
    path, backup = tmp_path / "store.db", tmp_path / "backup.db"
    with_store(path, lambda store: store.swap({}, {"k": b"replaced"}))
    with_store(backup, lambda store: store.swap({}, {"k": b"restored"}))

    async def steps(store):
        at_next_opening(monkeypatch, after=lambda: backup.replace(path))
        await store.get("k")
        return await store.get("k")

    assert with_store(path, steps) == b"restored"
