"""Writes that the first release left behind carry on, and a replica of that release can share the journal."""

import asyncio
import json

import pytest

from bridge.settings import Settings
from bridge.testing.loop import now, set_clock_forward
from bridge.wiring import backend_name
from bridge.writes.approval.decision import decide
from bridge.writes.approval.question import question
from harness.virtual.backend import Fate, Mishap
from tests.promises.dumps import HERE, journal_at, restore
from tests.virtual_desk import CANCEL, FINALIZE, HEADER, LINE, SET_STATUS, SETTLE, Desk, standing, virtual

KILLED_AT = 1_798_539_981.0


def order_of(quantity):
    return "place_order", {
        "customer_id": 1,
        "lines": [{"item_id": "A", "quantity": quantity}, {"item_id": "B", "quantity": 3}],
    }


CALLS = {
    "placed": order_of(2),
    "waiting": order_of(21),  # for approval
    "approved": order_of(22),  # and not started
    "opened": order_of(11),  # killed once the header had landed
    "filled": order_of(12),  # killed once the last line had landed
    "committed": order_of(13),  # killed once the commit had landed
    "commit-lost": order_of(14),  # killed with the commit sent, which never landed
    "cancelled": ("cancel_order", {"order_id": 1}),  # killed once the call had landed
    "cancel-lost": ("cancel_order", {"order_id": 2}),  # killed with the call sent, which never landed
}
"""The calls that made the dump's writes, by idempotency key."""

RELEASED_PHASES = {
    *("awaiting_approval", "approved", "started", "sending", "in_doubt", "opening", "drafting", "adding", "committing"),
    *("commit_in_doubt", "changed", "searching", "watching", "discarding", "applied", "not_applied", "discarded"),
}


@pytest.fixture(scope="module")
def released_journal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    restore("journal-1-killed.sql", folder / "journal.db")
    return asyncio.run(journal_at(folder))


@pytest.fixture
def upgraded(released_journal):
    """Starts a bridge on the released journal and its orders, just after the old ones were killed."""

    def start(**options):
        set_clock_forward(KILLED_AT - now())
        desk = Desk(**options)
        desk.stores[0].entries.update(released_journal)
        desk.system.db.executescript((HERE / "orders-1-killed.sql").read_text("utf-8"))
        return desk

    return start


def statuses(desk):
    return dict(desk.system.query("SELECT O_ID, O_STS FROM T_ORD_H"))


def rows_in(entries):
    return [json.loads(value) for key, value in entries.items() if key.startswith("write/") and value]


def test_an_endpoint_names_the_same_journal_whatever_the_login(tmp_path):
    (space,) = {space for space, _, _ in restore("journal-1-killed.sql", tmp_path / "journal.db")["entry"]}
    settings = Settings.model_validate({"auth": {"headers": {"X-Tenant": "north"}}})
    assert backend_name(settings, "http://127.0.0.1:41133") == space


@virtual
async def test_killed_writes_are_settled_unasked_and_no_draft_is_left(upgraded):
    desk = upgraded()
    assert statuses(desk) == {1: "X", 2: "O", 3: "O", 4: "I", 5: "I", 6: "O", 7: "I"}
    await asyncio.sleep(2 * SETTLE)
    assert statuses(desk) == {1: "X", 2: "O", 3: "O", 6: "O"}
    writes = [row.write for row in await desk.journal.latest(20) if row.write.toolset]
    assert {write.key: (write.outcome, write.cleanup, write.evidence) for write in writes} == {
        "placed": ("applied", "none", "assumed"),  # the release did not record what an outcome rests on
        "waiting": ("pending", "none", None),
        "approved": ("pending", "none", None),
        "opened": ("not_applied", "done", "read_back"),
        "filled": ("not_applied", "done", "read_back"),
        "committed": ("applied", "none", "read_back"),
        "commit-lost": ("not_applied", "done", "read_back"),
        "cancelled": ("applied", "none", "assumed"),  # nor how many calls a tool was to make
        "cancel-lost": ("not_applied", "none", "read_back"),
    }


@pytest.mark.parametrize("login", [{}, {"headers": {"X-Tenant": "north"}}])
@virtual
async def test_a_retry_under_its_key_repeats_only_what_had_not_taken_effect(upgraded, login):
    desk = upgraded(auth=login)
    await asyncio.sleep(SETTLE)
    keys = [key for key in CALLS if key not in ("waiting", "approved")]
    answers = {key: await desk.call(*CALLS[key], idempotency_key=key) for key in keys}
    assert {answer["outcome"] for answer in answers.values()} == {"applied"}
    assert [key for key in keys if answers[key].get("replayed")] == ["placed", "committed", "cancelled"]
    assert (desk.count(HEADER), desk.count(CANCEL)) == (3, 1)
    assert (await desk.call(*order_of(3), idempotency_key="placed"))["error"] == "key_reused"


@pytest.mark.parametrize("key", ["placed", "committed"])
@virtual
async def test_a_duplicate_of_a_released_write_is_held(upgraded, key):
    desk = upgraded()
    held = await desk.call(*CALLS[key])
    first = await desk.call("get_write_status", idempotency_key=key)
    assert (held["error"], held["write_id"], desk.count(HEADER)) == ("possible_duplicate", first["write_id"], 0)


@virtual
async def test_the_writes_of_generated_tools_keep_their_keys_and_hold_duplicates(upgraded):
    desk, released = upgraded(), {"P1": 2, "P2": "A"}
    assert (await desk.write_operation(SET_STATUS, released, idempotency_key="generated"))["replayed"]
    assert (await desk.write_operation(SET_STATUS, released))["error"] == "possible_duplicate"
    assert (await desk.write_operation(HEADER, {"P1": 1}))["error"] == "possible_duplicate"
    assert desk.sent == []


@virtual
async def test_an_approval_from_the_release_is_used_once_for_exactly_its_arguments(upgraded):
    desk = upgraded(approve={"place_order"})
    tool, arguments = CALLS["approved"]
    reordered = await desk.call(tool, arguments, lines=arguments["lines"][::-1])
    assert (reordered["outcome"], desk.count(HEADER)) == ("pending", 0)
    placed = await desk.call(tool, arguments)
    assert (placed["outcome"], placed["approved_by"]) == ("applied", "agent")
    again = await desk.call(tool, arguments, allow_duplicate=True)
    assert (again["reason"], desk.count(HEADER)) == ("awaiting_approval", 1)


@virtual
async def test_a_write_that_waited_for_approval_in_the_release_can_be_approved(upgraded):
    desk = upgraded(approve={"place_order"})
    row = await desk.journal.by_key("agent", "waiting", None)
    assert (await desk.call(*CALLS["waiting"]))["write_id"] == row.write.id
    assert json.loads((await question(desk.journal, row.write)).partition("\n")[2]) == CALLS["waiting"][1]
    await decide(desk.journal, row, True, "ops", now)
    await asyncio.sleep(2)
    assert standing(await desk.call("get_write_status", idempotency_key="waiting")) == ("applied", "none")


@virtual
async def test_every_version_of_an_ordinary_row_is_one_that_the_release_reads(released_journal):
    """The release refuses a row with a field, a phase or a format that it does not know."""
    desk, stored = Desk(approve={"release_hold"}), []
    swap = desk.stores[0].swap
    desk.stores[0].swap = lambda expected, changes: stored.extend(rows_in(changes)) or swap(expected, changes)
    for quantity, operation in enumerate((HEADER, LINE, FINALIZE), 1):
        desk.script(operation, Fate(Mishap.REQUEST_LOST))
        await desk.call(*order_of(quantity))
    await desk.order()
    desk.script(CANCEL, Fate(Mishap.REQUEST_LOST))
    await desk.call("cancel_order", order_id=1)
    waiting = await desk.call("release_hold", customer_id=2)
    await decide(desk.journal, await desk.journal.get(waiting["write_id"]), True, "ops", now)
    await asyncio.sleep(2 * SETTLE)
    assert {row["phase"] for row in stored} == RELEASED_PHASES
    assert {(row["format"], *sorted(row)) for row in stored} == {(1, *sorted(rows_in(released_journal)[0]))}


@virtual
async def test_the_release_finds_a_new_write_by_its_key_and_by_its_arguments(released_journal):
    desk = Desk()
    (old,) = (row for row in rows_in(released_journal) if row["key"] == "placed")
    placed = await desk.call(*CALLS["placed"], idempotency_key="placed")
    pointers = [key for key, value in released_journal.items() if value == old["id"].encode()]
    assert [key.partition("/")[0] for key in pointers] == ["key", "twins"]
    assert {desk.stores[0].entries[key] for key in pointers} == {placed["write_id"].encode()}
    (new,) = rows_in(desk.stores[0].entries)
    assert (new["fingerprint"], new["arguments"]) == (old["fingerprint"], old["arguments"])
