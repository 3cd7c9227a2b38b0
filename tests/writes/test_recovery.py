"""Processes that die or sleep, single calls in doubt, and people's rulings."""

import asyncio

import pytest

from bridge import Toolset
from bridge.errors import UsageError
from bridge.store import StoreError
from bridge.writes.state_machine import Outcome
from harness.virtual.backend import Fate
from tests.virtual_desk import (
    CANCEL,
    DELETE,
    FINALIZE,
    GET_ORDER,
    HEADER,
    LINE,
    SET_STATUS,
    SETTLE,
    Desk,
    standing,
    virtual,
)
from tests.writes.cases import LATE, LOST, UNHEARD
from tools.semantics import DICTIONARY


@pytest.mark.parametrize(("operation", "left"), [(HEADER, []), (LINE, []), (FINALIZE, ["O"]), (GET_ORDER, ["O"])])
@virtual
async def test_another_process_settles_a_write_within_15_seconds_of_its_owners_death(operation, left):
    desk = Desk()
    await desk.die_during(operation)
    await asyncio.sleep(14)
    assert (desk.orders(), await desk.journal.unresolved()) == (left, [])
    retried = await desk.order(idempotency_key="k")
    assert (retried["total"], "replayed" in retried, desk.orders()) == ("2.15", bool(left), ["O"])


@virtual
async def test_a_retry_straight_after_a_death_waits_and_then_orders_once():
    desk = Desk()
    await desk.die_during(LINE)
    assert ((await desk.order(idempotency_key="k"))["outcome"], desk.orders()) == ("applied", ["O"])


@virtual
async def test_a_slow_owner_keeps_its_lease():
    desk = Desk(backend={"timeout": 40.0})
    desk.start()
    desk.script(LINE, Fate(travel=35))
    assert (await desk.order())["outcome"] == "applied"


@virtual
async def test_an_owner_that_slept_past_its_lease_sends_nothing_more():
    desk = Desk()
    desk.start()
    desk.script(LINE, lambda: desk.host.stall(20) or Fate())
    assert (standing(await desk.order()), desk.orders()) == (("not_applied", "done"), [])
    assert (desk.count(LINE), desk.count(FINALIZE)) == (1, 0)


@virtual
async def test_a_process_that_slept_between_the_journal_and_the_wire_holds_the_call_back():
    desk = Desk()
    desk.start()
    swap = desk.stores[0].swap

    async def then_sleep(expected, changes):
        if any(b'"sending"' in (value or b"") for value in changes.values()):
            desk.host.stall(3 * SETTLE)
        return await swap(expected, changes)

    desk.stores[0].swap = then_sleep
    answer = await desk.call("cancel_order", order_id=1)
    await asyncio.sleep(3 * SETTLE)
    assert ((await desk.status(answer))["outcome"], desk.count(CANCEL)) == ("not_applied", 0)


@virtual
async def test_a_reply_that_reaches_a_sleeper_still_counts():
    desk = Desk()
    desk.start()
    desk.script(SET_STATUS, lambda: desk.host.stall(40) or Fate())
    request = asyncio.create_task(desk.call("release_hold", customer_id=2))
    await asyncio.sleep(1)
    desk.system.query("UPDATE T_CST SET C_STS = 'H'")  # so that no lookup can prove it
    await asyncio.sleep(38)
    assert [row.write.outcome for row in await desk.journal.unresolved()] == ["unknown"]
    assert ((await request)["outcome"], await desk.journal.unresolved()) == ("applied", [])


@virtual
async def test_the_reply_to_a_generated_write_that_reaches_a_sleeper_is_kept_too():
    desk = Desk()
    desk.start()
    desk.script(CANCEL, lambda: desk.host.stall(40) or Fate())
    writing = asyncio.create_task(desk.write_operation(CANCEL, {"P1": 1}))
    await asyncio.sleep(39)
    assert [row.write.cleanup for row in await desk.journal.unresolved()] == ["needs_person"]
    status = await desk.status(await writing)
    assert (standing(status), status["result"]["result"]) == (("applied", "none"), {"F1": 0})


@virtual
async def test_a_process_with_another_toolset_leaves_the_row_alone():
    desk = Desk()
    desk.toolset = Toolset("another", DICTIONARY)
    await desk.die_during(LINE)
    await asyncio.sleep(60)
    assert (desk.orders(), len(await desk.journal.unresolved())) == (["I"], 1)


@pytest.mark.parametrize("operation", [LINE, FINALIZE])
@virtual
async def test_a_journal_that_fails_in_mid_write_stops_it_and_the_answer_is_still_true(operation):
    desk = Desk()

    async def refuse(*_):
        raise StoreError("the disk is full")

    desk.script(operation, lambda: setattr(desk.stores[0], "swap", refuse) or Fate())
    answer = await desk.order()
    assert standing(answer) == (("applied", "none") if operation == FINALIZE else ("not_applied", "pending"))
    assert desk.count(DELETE) == 0
    del desk.stores[0].swap
    await asyncio.sleep(15)
    assert (await desk.status(answer))["outcome"] == answer["outcome"]
    assert desk.orders() == (["O"] if operation == FINALIZE else [])


@pytest.mark.parametrize(
    ("tool", "operation", "fate", "told", "in_the_end"),
    [
        ("cancel_order", CANCEL, UNHEARD, "applied", ("applied", "none")),
        ("cancel_order", CANCEL, LATE, "unknown", ("applied", "none")),
        ("cancel_order", CANCEL, LOST, "unknown", ("not_applied", "none")),
        ("release_hold", SET_STATUS, UNHEARD, "applied", ("applied", "none")),
        ("release_hold", SET_STATUS, LATE, "unknown", ("applied", "none")),
        ("release_hold", SET_STATUS, LOST, "unknown", ("unknown", "needs_person")),
        ("cleanup_incomplete_orders", DELETE, UNHEARD, "applied", ("applied", "none")),
        ("cleanup_incomplete_orders", DELETE, LATE, "unknown", ("applied", "none")),
        ("cleanup_incomplete_orders", DELETE, LOST, "unknown", ("not_applied", "none")),
    ],
)
@virtual
async def test_a_single_call_in_doubt_is_settled_by_lookup_and_never_resent(tool, operation, fate, told, in_the_end):
    desk = Desk()
    desk.system.query("INSERT INTO T_ORD_H VALUES (2, 1, 'I', 20200101, 0, '')")
    arguments = {CANCEL: {"order_id": 1}, SET_STATUS: {"customer_id": 2}, DELETE: {"order_ids": [2]}}[operation]
    desk.script(operation, fate)
    answer = await desk.call(tool, arguments)
    assert answer["outcome"] == told
    await asyncio.sleep(SETTLE + 5)
    assert (standing(await desk.status(answer)), desk.count(operation)) == (in_the_end, 1)


@virtual
async def test_a_clean_up_that_stops_halfway_says_what_it_removed():
    desk = Desk()
    for order_id in (2, 3, 4):
        desk.system.query("INSERT INTO T_ORD_H VALUES (?, 1, 'I', 20200101, 0, '')", order_id)
    desk.script(DELETE, Fate(), LOST)
    answer = await desk.call("cleanup_incomplete_orders", order_ids=[2, 3, 4])
    assert answer["outcome"] == "unknown"
    await asyncio.sleep(SETTLE + 5)
    status = await desk.status(answer)
    assert (status["outcome"], status["result"]["removed"], desk.orders()) == ("applied", [2], ["I", "I"])


@virtual
async def test_the_clean_up_leaves_a_draft_that_a_write_is_still_working_on():
    desk = Desk()
    desk.script(LINE, Fate(travel=1.5))
    order = asyncio.create_task(desk.order())
    await asyncio.sleep(0.5)
    desk.system.query("UPDATE T_ORD_H SET O_DT = 20200101")
    refusal = await desk.call("cleanup_incomplete_orders", order_ids=[2], on=desk.start())
    assert "still placing" in refusal["left"][0]["why"]
    assert (await order)["outcome"] == "applied"


@pytest.mark.parametrize("outcome", [Outcome.APPLIED, Outcome.NOT_APPLIED])
@virtual
async def test_a_person_settles_what_the_bridge_cannot(outcome):
    desk = Desk()
    desk.script(SET_STATUS, LOST)
    answer = await desk.call("release_hold", customer_id=2)
    with pytest.raises(UsageError, match="may still land"):
        await desk.resolve(answer, Outcome.NOT_APPLIED)
    await asyncio.sleep(SETTLE + 5)
    await desk.resolve(answer, outcome)
    assert standing(await desk.status(answer)) == (outcome, "none")
    with pytest.raises(UsageError, match="already closed"):
        await desk.resolve(answer, outcome)
