"""What each outcome rests on, and how an assumed one is worded."""

import asyncio

import pytest

from bridge.errors import UsageError
from bridge.writes.execution.settler import FINAL_SEARCH_DELAY
from bridge.writes.state_machine import Outcome
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import (
    CANCEL,
    DELETE,
    FINALIZE,
    GET_CUSTOMER,
    GET_ORDER,
    HEADER,
    LINE,
    SET_STATUS,
    SETTLE,
    Desk,
    virtual,
)
from tests.writes.cases import GARBLED, LOST, REJECTED, REJECTED_BUT_DONE, desk_with, verdict

SUCCESS_IS_ZERO = {CANCEL: {"success_when": {"path": "F1", "values": [0]}}}


def assert_assumed_not_applied(answer):
    assert verdict(answer) == ("not_applied", "assumed")
    assert "assumes" in answer["meaning"]
    assert "Nothing was changed" not in answer["meaning"]


def assert_assumed_applied(answer):
    assert verdict(answer) == ("applied", "assumed")
    assert "assumes" in answer["assumption"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("place_order", {"customer_id": 1, "lines": [{"item_id": "A", "quantity": 1}]}),
        ("cancel_order", {"order_id": 1}),
        ("release_hold", {"customer_id": 2}),
        ("cleanup_incomplete_orders", {"order_ids": [2]}),
    ],
)
@virtual
async def test_every_write_of_the_order_desk_is_read_back(tool, arguments):
    desk = Desk()
    desk.add_draft()
    answer = await desk.call(tool, arguments)
    assert verdict(answer) == verdict(await desk.status(answer)) == ("applied", "read_back")
    assert "assumption" not in answer


@virtual
async def test_a_deleted_draft_is_read_back():
    answer = await Desk().order(customer_id=2)
    assert verdict(answer) == ("not_applied", "read_back")
    assert answer["meaning"].endswith("Nothing was changed, and the draft was deleted.")


@virtual
async def test_a_declared_fault_is_a_reply():
    desk = Desk()
    for answer in (await desk.order(customer_id=9), await desk.write_operation(CANCEL, {"P1": 9})):
        assert verdict(answer) == ("not_applied", "reply")
        assert answer["meaning"].endswith("Nothing was changed.")


@virtual
async def test_a_write_that_sent_nothing_rests_on_that():
    desk = Desk()
    malformed, needless = await desk.order(lines=[]), await desk.call("release_hold", customer_id=1)
    desk.weather = Fate(Mishap.UNREACHABLE)
    assert {verdict(answer) for answer in (malformed, needless, await desk.order())} == {("not_applied", "reply")}


@virtual
async def test_a_declared_success_is_a_reply_and_an_empty_answer_is_none():
    desk = Desk(operations=SUCCESS_IS_ZERO)
    answer = await desk.write_operation(CANCEL, {"P1": 1})
    assert (verdict(answer), "assumption" in answer) == (("applied", "reply"), False)
    desk.script(CANCEL, Fate(Mishap.EMPTY_REPLY))
    assert verdict(await desk.write_operation(CANCEL, {"P1": 2})) == ("unknown", None)


@pytest.mark.parametrize("mishap", [Mishap.NONE, Mishap.EMPTY_REPLY, Mishap.OK_WITHOUT_EFFECT])
@virtual
async def test_a_generated_write_without_a_fault_is_assumed_wherever_it_is_reported(mishap):
    desk = Desk()
    desk.script(CANCEL, Fate(mishap))
    answer = await desk.write_operation(CANCEL, {"P1": 1}, idempotency_key="k")
    assert_assumed_applied(answer)
    assert_assumed_applied(await desk.status(answer, on=desk.start()))
    assert_assumed_applied(await desk.write_operation(CANCEL, {"P1": 1}, idempotency_key="k"))
    assert_assumed_applied(await desk.write_operation(CANCEL, {"P1": 1}))


@virtual
async def test_a_commit_that_the_plan_cannot_check_is_assumed():
    assert_assumed_applied(await desk_with(state=None).order())


@virtual
async def test_when_the_check_fails_the_reply_stands_as_an_assumption():
    desk = Desk()
    desk.script(GET_ORDER, GARBLED)
    assert_assumed_applied(await desk.order())
    desk.script(GET_CUSTOMER, Fate(), GARBLED)
    assert_assumed_applied(await desk.call("release_hold", customer_id=2))


@pytest.mark.parametrize("fate", [REJECTED, REJECTED_BUT_DONE])
@virtual
async def test_an_undeclared_client_fault_is_only_assumed_to_have_changed_nothing(fate):
    desk = Desk()
    desk.script(CANCEL, fate)
    answer = await desk.write_operation(CANCEL, {"P1": 1})
    assert_assumed_not_applied(answer)
    assert_assumed_not_applied(await desk.status(answer, on=desk.start()))


@pytest.mark.parametrize(
    ("operation", "tool", "arguments"),
    [
        (HEADER, "place_order", {"customer_id": 1, "lines": [{"item_id": "A", "quantity": 1}]}),
        (CANCEL, "cancel_order", {"order_id": 1}),
    ],
)
@virtual
async def test_one_read_that_shows_no_effect_does_not_prove_an_undeclared_fault_harmless(operation, tool, arguments):
    desk = Desk()
    desk.script(operation, REJECTED)
    assert_assumed_not_applied(await desk.call(tool, arguments))


@virtual
async def test_a_client_fault_that_the_settings_declare_is_a_reply():
    desk = Desk(faults={"refused": ["Request not valid"], "undeclared": "unknown"})
    desk.script(CANCEL, REJECTED)
    assert verdict(await desk.write_operation(CANCEL, {"P1": 1})) == ("not_applied", "reply")


@virtual
async def test_with_undeclared_unknown_a_client_fault_blocks_every_retry():
    desk = Desk(faults={"undeclared": "unknown"})
    desk.script(HEADER, REJECTED_BUT_DONE)
    answers = [await desk.write_operation(HEADER, {"P1": 1}, idempotency_key=key) for key in ("k", "k", None)]
    assert [answer["error"] for answer in answers] == ["write_unknown", "write_unknown", "possible_duplicate"]
    assert ({verdict(answer) for answer in answers}, desk.orders()) == ({("unknown", None)}, ["I"])


@virtual
async def test_with_undeclared_unknown_a_lookup_settles_a_client_fault():
    desk = Desk(faults={"undeclared": "unknown"})
    desk.script(CANCEL, REJECTED)
    answer = await desk.call("cancel_order", order_id=1)
    await asyncio.sleep(SETTLE + 5)
    assert (answer["outcome"], verdict(await desk.status(answer))) == ("unknown", ("not_applied", "read_back"))


@virtual
async def test_a_discard_that_the_plan_cannot_check_is_assumed():
    answer = await desk_with(state=None, find=None).order(customer_id=2)
    assert_assumed_not_applied(answer)
    assert (answer["cleanup"], "was deleted" in answer["meaning"]) == ("done", False)


@pytest.mark.parametrize(("lacking", "cleanup"), [({}, "pending"), ({"discard": None}, "needs_person")])
@virtual
async def test_not_applied_is_assumed_while_a_draft_is_left_that_someone_could_commit(lacking, cleanup):
    desk = desk_with(**lacking)
    desk.script(LINE, LOST)
    desk.script(DELETE, LOST)
    answer = await desk.order()
    assert_assumed_not_applied(answer)
    assert answer["cleanup"] == cleanup


@virtual
async def test_a_draft_that_turns_up_late_turns_what_was_read_back_into_an_assumption():
    desk = desk_with(discard=None)
    desk.script(HEADER, Fate(travel=5 * SETTLE))
    answer = await desk.order()
    await asyncio.sleep(2 * SETTLE)
    assert verdict(await desk.status(answer)) == ("not_applied", "read_back")
    await asyncio.sleep(FINAL_SEARCH_DELAY)
    assert_assumed_not_applied(await desk.status(answer))


@virtual
async def test_a_write_without_an_outcome_has_no_evidence():
    desk = Desk(approve={"cancel_order"})
    desk.script(SET_STATUS, LOST)
    assert verdict(await desk.call("cancel_order", order_id=1)) == ("pending", None)
    assert verdict(await desk.call("release_hold", customer_id=2)) == ("unknown", None)


@virtual
async def test_a_ruling_rests_on_the_person_and_gives_the_result_that_they_recorded():
    desk = desk_with(state=None)
    desk.script(FINALIZE, GARBLED)
    answer = await desk.order(idempotency_key="k")
    await desk.resolve(answer, Outcome.APPLIED, {"order_id": 2})
    replayed = await desk.order(idempotency_key="k")
    assert (verdict(replayed), replayed["order_id"]) == (("applied", "person"), 2)
    assert "ops checked the backend" in replayed["warnings"][0]


@virtual
async def test_a_ruling_of_not_applied_takes_no_result():
    desk = Desk()
    desk.script(CANCEL, LOST)
    answer = await desk.write_operation(CANCEL, {"P1": 1})
    await asyncio.sleep(SETTLE + 5)
    with pytest.raises(UsageError, match="has no result"):
        await desk.resolve(answer, Outcome.NOT_APPLIED, {"order_id": 1})
    await desk.resolve(answer, Outcome.NOT_APPLIED)
    assert verdict(await desk.status(answer)) == ("not_applied", "person")
