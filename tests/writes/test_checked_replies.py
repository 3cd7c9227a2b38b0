"""Replies that mislead, and drafts that others commit: the plan's own reads have the last word."""

import asyncio
from dataclasses import replace

import pytest

from bridge import DraftState, Field
from bridge.writes.state_machine import Outcome
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import (
    CANCEL,
    DELETE,
    FINALIZE,
    GET_ORDER,
    HEADER,
    LINE,
    LIST_ORDERS,
    SETTLE,
    Desk,
    standing,
    virtual,
)
from tests.writes.cases import GARBLED, IGNORED, LOST, REJECTED_BUT_DONE, UNHEARD, desk_with, verdict
from tools.ordering import order_state
from tools.semantics import DELETE_DRAFT


def clerk_commits(desk):
    desk.system.run(FINALIZE, {"P1": 2})


@virtual
async def test_a_commit_that_says_ok_and_leaves_a_draft_is_not_applied():
    desk = Desk()
    desk.script(FINALIZE, IGNORED)
    answer = await desk.order()
    assert (verdict(answer), answer["cleanup"], desk.orders()) == (("not_applied", "read_back"), "done", [])
    assert "does not show its effect" in answer["meaning"]
    assert desk.count(FINALIZE) == 1


@pytest.mark.parametrize(("lands", "outcome", "left"), [(True, "applied", ["O"]), (False, "not_applied", [])])
@virtual
async def test_without_a_guarded_discard_a_contradicted_commit_is_unknown_while_it_may_land(lands, outcome, left):
    desk = desk_with(discard_is_guarded=False)
    desk.script(FINALIZE, IGNORED)
    answer = await desk.order()
    await asyncio.sleep(SETTLE / 2)
    assert (answer["outcome"], (await desk.status(answer))["outcome"], desk.count(DELETE)) == ("unknown", "unknown", 0)
    if lands:
        clerk_commits(desk)
    await asyncio.sleep(SETTLE)
    assert (verdict(await desk.status(answer)), desk.orders()) == ((outcome, "read_back"), left)


@virtual
async def test_a_single_call_that_says_ok_and_did_nothing_is_unknown_and_then_not_applied():
    desk = Desk()
    desk.script(CANCEL, IGNORED)
    answer = await desk.call("cancel_order", order_id=1)
    assert verdict(answer) == ("unknown", None)
    await asyncio.sleep(SETTLE + 10)
    assert (verdict(await desk.status(answer)), desk.count(CANCEL)) == (("not_applied", "read_back"), 1)


@pytest.mark.parametrize("lacking", [{}, {"state": None}])
@virtual
async def test_a_discard_that_says_ok_and_leaves_the_draft_is_not_reported_as_done(lacking):
    desk = desk_with(**lacking)
    desk.script(DELETE, IGNORED)
    answer = await desk.order(customer_id=2)
    assert (standing(answer), desk.orders()) == (("not_applied", "pending"), ["I"])
    await asyncio.sleep(5)
    assert (standing(await desk.status(answer)), desk.orders()) == (("not_applied", "done"), [])


@pytest.mark.parametrize("mishap", [Mishap.FAULT_AFTER_EFFECT, Mishap.ABEND_AFTER_EFFECT])
@pytest.mark.parametrize(
    ("operation", "tool", "arguments"),
    [
        (FINALIZE, "place_order", {"customer_id": 1, "lines": [{"item_id": "A", "quantity": 1}]}),
        (CANCEL, "cancel_order", {"order_id": 1}),
    ],
)
@virtual
async def test_a_fault_after_the_effect_is_overruled_by_a_read(operation, tool, arguments, mishap):
    desk = Desk()
    desk.script(operation, Fate(mishap))
    assert (verdict(await desk.call(tool, arguments)), desk.count(operation)) == (("applied", "read_back"), 1)


@pytest.mark.parametrize("operation", [HEADER, LINE])
@virtual
async def test_a_fault_after_a_draft_was_made_or_filled_leaves_no_draft(operation):
    desk = Desk()
    desk.script(operation, REJECTED_BUT_DONE)
    answer = await desk.order()
    assert (verdict(answer), answer["cleanup"], desk.orders()) == (("not_applied", "read_back"), "done", [])


@virtual
async def test_a_commit_that_is_delivered_twice_is_applied_though_the_second_is_refused():
    desk = Desk()
    desk.script(FINALIZE, lambda: clerk_commits(desk) or Fate())
    assert verdict(await desk.order(idempotency_key="k")) == ("applied", "read_back")
    assert ((await desk.order(idempotency_key="k"))["replayed"], desk.orders()) == (True, ["O"])


@virtual
async def test_a_draft_that_a_clerk_commits_after_the_bridge_died_is_applied_with_a_warning():
    desk = Desk()
    await desk.die_during(LINE)
    clerk_commits(desk)
    await asyncio.sleep(15)
    replayed = await desk.order(idempotency_key="k")
    assert (verdict(replayed), replayed["replayed"], replayed["total"]) == (("applied", "read_back"), True, "2.00")
    assert "may lack lines" in replayed["warnings"][0]
    assert (desk.orders(), desk.count(DELETE)) == (["O"], 0)


@virtual
async def test_a_clerk_who_commits_just_before_the_discard_lands_makes_the_write_applied():
    desk = Desk()
    desk.script(LINE, Fate(), LOST)
    desk.script(DELETE, lambda: clerk_commits(desk) or Fate())
    assert (verdict(await desk.order()), desk.orders()) == (("applied", "read_back"), ["O"])


@pytest.mark.parametrize(("key", "error"), [("k", None), (None, "possible_duplicate")])
@virtual
async def test_a_retry_first_looks_whether_a_left_over_draft_has_been_committed(key, error):
    desk = desk_with(discard=None)
    desk.script(LINE, Fate(), LOST)
    first = await desk.order(idempotency_key="k")
    assert verdict(first) == ("not_applied", "assumed")
    clerk_commits(desk)
    again = await desk.order(idempotency_key=key)
    assert (again.get("error"), again["outcome"], again["write_id"]) == (error, "applied", first["write_id"])
    assert desk.orders() == ["O"]


@virtual
async def test_an_empty_reply_to_a_check_is_not_taken_for_a_missing_draft():
    desk = Desk()
    desk.script(GET_ORDER, Fate(Mishap.EMPTY_REPLY))
    desk.script(LINE, LOST)
    answer = await desk.order()
    assert (standing(answer), desk.orders()) == (("not_applied", "pending"), ["I"])
    assert any("is empty" in entry.detail for entry in await desk.history(answer) if entry.what == "error")


@pytest.mark.parametrize("ruling", [Outcome.APPLIED, Outcome.NOT_APPLIED])
@virtual
async def test_a_deleted_draft_that_the_plan_calls_committed_is_left_to_a_person(ruling):
    async def committed_unless_a_draft(desk, order_id):
        return DraftState.DRAFT if await order_state(desk, order_id) is DraftState.DRAFT else DraftState.COMMITTED

    desk = desk_with(state=committed_unless_a_draft)
    answer = await desk.order(customer_id=2, idempotency_key="k")
    assert (standing(answer), "evidence" in answer) == (("unknown", "needs_person"), False)
    assert "answered OK to deleting draft 2" in answer["meaning"]
    assert (await desk.journal.get(answer["write_id"])).write.phase == "disputed"
    await asyncio.sleep(2 * SETTLE)
    assert (await desk.order(customer_id=2, idempotency_key="k"))["error"] == "write_unknown"
    assert (desk.count(HEADER), desk.count(DELETE)) == (1, 1)
    await desk.resolve(answer, ruling)
    assert verdict(await desk.status(answer)) == (ruling, "person")


@virtual
async def test_why_a_discard_cannot_be_built_is_in_the_history():
    desk = desk_with(discard=replace(DELETE_DRAFT, takes={"P1": Field("number", "The draft.")}))
    answer = await desk.order(customer_id=2)
    errors = [entry.detail for entry in await desk.history(answer) if entry.what == "error"]
    assert errors == ["TypeError: PROC_DEL_45 takes ['number'], not ['order_id']"]
    assert (standing(answer), desk.orders()) == (("not_applied", "pending"), ["I"])


@virtual
async def test_why_a_discard_failed_during_recovery_is_in_the_history():
    desk = Desk()
    await desk.die_during(LINE)
    desk.script(DELETE, Fate(Mishap.FAULT_WITHOUT_EFFECT))
    await asyncio.sleep(20)
    status = await desk.call("get_write_status", idempotency_key="k")
    (error,) = (entry for entry in await desk.history(status) if entry.what == "error")
    assert (error.operation, "Request not valid" in error.detail, status["cleanup"]) == (DELETE, True, "done")


@virtual
async def test_a_bug_in_a_plans_read_is_in_the_history_and_not_in_the_answer():
    async def broken(desk, reference):
        raise KeyError("canary")

    desk = desk_with(find=broken)
    desk.script(HEADER, GARBLED)
    answer = await desk.order()
    assert "KeyError: 'canary'" in [entry.detail for entry in await desk.history(answer)]
    assert "canary" not in str(await desk.status(answer))


@virtual
async def test_an_empty_read_back_leaves_the_id_in_the_result():
    desk = Desk()
    desk.script(GET_ORDER, Fate(Mishap.EMPTY_REPLY))
    answer = await desk.order()
    assert (verdict(answer), answer["order_id"]) == (("applied", "assumed"), 2)


@pytest.mark.parametrize("fate", [IGNORED, Fate(Mishap.EMPTY_REPLY)])
@virtual
async def test_an_order_whose_line_is_not_acknowledged_is_not_placed(fate):
    desk = Desk()
    desk.script(LINE, fate)
    assert (standing(await desk.order()), desk.orders()) == (("not_applied", "done"), [])


@virtual
async def test_a_copy_is_not_deleted_once_it_is_the_only_record_with_the_reference():
    def copy_the_draft():
        desk.system.query("INSERT INTO T_ORD_H SELECT 3, C_ID, 'I', O_DT, 0, O_REF FROM T_ORD_H WHERE O_ID = 2")
        return Fate()

    desk = Desk()
    desk.script(HEADER, UNHEARD)
    desk.script(LIST_ORDERS, copy_the_draft)
    answer = await desk.order()
    desk.system.query("DELETE FROM T_ORD_H WHERE O_ID = 2")
    assert (standing(await desk.status(answer)), desk.orders()) == (("not_applied", "needs_person"), ["I"])
