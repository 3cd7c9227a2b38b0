import resource
import shutil
import sqlite3
import stat
from contextlib import closing, contextmanager
from functools import partial

import pytest

from harness.desk_bridge import Bridge
from harness.orders import FINALIZE, LINE, Order
from tests.processes.session import Session, assert_placed_once, writes, writes_json

needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's file size")


def point(link, folder):
    """Give a running bridge another state folder, in one step."""
    folder.mkdir(exist_ok=True)
    (new := link.with_name("new")).symlink_to(folder)
    new.replace(link)


@pytest.fixture(scope="module")
def running(portal, running_backend, tmp_path_factory):
    bridge = Bridge(running_backend, tmp_path_factory.mktemp("trouble"))
    point(bridge.state, bridge.folder / "first")
    with Session.of(portal, bridge.command()) as session:
        yield bridge, session


@pytest.fixture
def state(running, tmp_path):
    point(running[0].state, tmp_path / "state")
    return running[0].state


@pytest.fixture
def session(running, state, backend):
    assert running[1].call("place_order", Order.prepare(backend).arguments("earlier"))["outcome"] == "applied"
    backend.clear_arrivals()
    return running[1]


@contextmanager
def locked(state, session):
    with closing(sqlite3.connect(state / "journal.db")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def corrupt(state, session, content=b"not a database\n" * 1000):
    sound = state.resolve()
    # Without the journal's log, which would cover the damage.
    damaged = shutil.copytree(sound, sound.with_name("damaged"), ignore=shutil.ignore_patterns("*.db*"))
    (damaged / "journal.db").write_bytes(content)
    point(state, damaged)
    yield
    assert (damaged / "journal.db").read_bytes() == content
    point(state, sound)


@contextmanager
def full(state, session):
    """The journal's log may not grow by a byte. The ballast leaves room under the limit for the other files."""
    pid = session.server.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    with closing(sqlite3.connect(state / "journal.db")) as other:  # while it is open, the log is never folded away
        other.execute("CREATE TABLE ballast AS SELECT zeroblob(2000000)")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, ((state / "journal.db-wal").stat().st_size, before[1]))
        try:
            yield
        finally:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def newer(state, session):
    with closing(sqlite3.connect(state / "journal.db")) as newer_bridge:
        [version] = newer_bridge.execute("PRAGMA user_version").fetchone()
        newer_bridge.execute(f"PRAGMA user_version = {version + 1}")
        yield
        newer_bridge.execute(f"PRAGMA user_version = {version}")


@pytest.mark.parametrize(
    ("trouble", "advice"),
    [
        (locked, "is locked by another program"),
        (corrupt, "is corrupt: restore it"),
        (partial(corrupt, content=b""), "is corrupt: restore it"),
        pytest.param(full, "space", marks=needs_prlimit),
        (newer, "upgrade legacy-bridge"),
    ],
    ids=["locked", "corrupt", "emptied", "full", "newer"],
)
def test_unusable_journal_refuses_writes_and_sends_nothing_while_reads_go_on(session, state, backend, trouble, advice):
    order = Order.prepare(backend)
    with trouble(state, session):
        refusal = session.call("place_order", order.arguments("key"))
        assert (refusal["error"], backend.arrivals()) == ("journal_unavailable", [])
        assert "journal.db" in refusal["meaning"]
        assert advice in refusal["meaning"]
        assert session.call("get_customer_credit", {"customer_id": order.customer})["can_order"]
    assert session.call("place_order", order.arguments("key"))["order_id"] == assert_placed_once(order).order_id


def test_retry_that_cannot_be_looked_up_is_not_told_that_its_order_failed(session, state, backend):
    order = Order.prepare(backend)
    session.call("place_order", order.arguments("key"))
    with corrupt(state, session):
        refusal = session.call("place_order", order.arguments("key"))
    assert (refusal["error"], refusal.get("outcome")) == ("journal_unavailable", None)
    assert_placed_once(order)


@pytest.mark.parametrize("trouble", [corrupt, newer])
def test_writes_command_names_what_is_wrong_with_the_journal(session, state, trouble):
    with trouble(state, session):
        refused = writes("list", "--state", state)
    assert (refused.exit_code, "journal.db" in refused.stderr) == (2, True)


@needs_prlimit
def test_journal_that_fills_in_mid_order_stops_the_sending_but_hides_no_commit(session, state, backend):
    at_a_line, at_finalize = Order.prepare(backend), Order.prepare(backend)
    answers = [session.begin_held(at_a_line, "a", LINE), session.begin_held(at_finalize, "b", FINALIZE)]
    backend.clear_arrivals()
    with full(state, session):
        backend.release()
        stopped, placed = (answer.result() for answer in answers)
    assert all("_QRY_" in call.operation for call in backend.arrivals())
    assert (stopped["error"], stopped["outcome"]) == ("journal_unavailable", "not_applied")
    assert (stopped["cleanup"], [header.is_draft for header in at_a_line.headers()]) == ("pending", [True])
    assert (placed["outcome"], placed["order_id"]) == ("applied", assert_placed_once(at_finalize).order_id)
    unresolved = writes_json("list", "--unresolved", "--state", state)["writes"]
    assert stopped["write_id"] in [write["write_id"] for write in unresolved]


def test_journal_is_for_its_owner_only(session, state):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in state.glob("journal.db*")}
    assert modes == dict.fromkeys(["journal.db", "journal.db-wal", "journal.db-shm"], 0o600)
