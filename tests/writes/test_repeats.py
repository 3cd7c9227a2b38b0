"""Idempotency keys, and the hold on duplicates that come without one."""

import asyncio

import pytest

from bridge.toolset.call_context import CallContext
from bridge.writes.admission import DUPLICATE_HOLD
from bridge.writes.lease import RETENTION
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import CANCEL, GET_ORDER, HEADER, LINE, ORDER, SETTLE, Desk, virtual


@virtual
async def test_the_same_key_replays_the_result_in_any_process_without_a_call():
    desk = Desk()
    first, calls = await desk.order(idempotency_key="k"), len(desk.sent)
    await asyncio.sleep(2 * DUPLICATE_HOLD)
    assert await desk.order(idempotency_key="k", allow_duplicate=True, on=desk.start()) == {**first, "replayed": True}
    assert len(desk.sent) == calls


@virtual
async def test_the_same_key_waits_for_a_write_that_is_running():
    desk = Desk()
    answers = await asyncio.gather(*(desk.order(idempotency_key="k", on=desk.start()) for _ in range(4)))
    assert {(answer["outcome"], answer["order_id"]) for answer in answers} == {("applied", 2)}
    assert desk.count(HEADER) == 1


@virtual
async def test_the_same_key_reports_an_unknown_write_and_does_not_send_it_again():
    desk = Desk()
    desk.script(CANCEL, Fate(Mishap.REQUEST_LOST))
    first, second = [await desk.call("cancel_order", order_id=1, idempotency_key="k") for _ in range(2)]
    assert (second["error"], second["write_id"], desk.count(CANCEL)) == ("write_unknown", first["write_id"], 1)
    await asyncio.sleep(SETTLE)
    assert (await desk.call("cancel_order", order_id=1, idempotency_key="k"))["outcome"] == "applied"


@virtual
async def test_a_key_is_free_again_after_not_applied_and_only_then():
    desk = Desk()
    failed = await desk.order(customer_id=2, idempotency_key="k")
    placed = await desk.order(idempotency_key="k")
    assert (failed["outcome"], placed["outcome"]) == ("not_applied", "applied")
    assert failed["write_id"] != placed["write_id"] == placed["reference"]
    for tool, arguments in [("place_order", {**ORDER, "customer_id": 2}), ("cancel_order", {"order_id": 1})]:
        assert (await desk.call(tool, arguments, idempotency_key="k"))["error"] == "key_reused"
    assert desk.count(HEADER) == 2


@pytest.mark.parametrize(
    "again",
    [
        {},
        {"idempotency_key": "another"},
        {"idempotency_key": " "},
        {"customer_id": "1", "lines": '[{"quantity": "3", "item_id": "B"}, {"item_id": "A", "quantity": 2.0}]'},
    ],
)
@virtual
async def test_a_retry_with_a_forgotten_or_new_key_is_held_with_the_first_outcome(again):
    desk = Desk()
    first = await desk.order(idempotency_key="k")
    held = await desk.order(**again)
    assert (held["error"], held["outcome"], held["write_id"]) == ("possible_duplicate", "applied", first["write_id"])
    assert (held["result"]["order_id"], desk.orders()) == (2, ["O"])


@virtual
async def test_racing_keyless_calls_make_one_order():
    desk = Desk()
    answers = await asyncio.gather(*(desk.order(on=desk.start()) for _ in range(4)))
    assert sorted(answer["outcome"] for answer in answers) == ["applied", "pending", "pending", "pending"]
    assert desk.orders() == ["O"]


@virtual
async def test_a_second_order_is_made_on_request_for_another_caller_or_after_ten_minutes():
    desk = Desk()
    await desk.order()
    await desk.order(allow_duplicate=True)
    await desk.order(request=CallContext("someone else"))
    await asyncio.sleep(DUPLICATE_HOLD - 5)
    assert (await desk.order())["error"] == "possible_duplicate"
    await asyncio.sleep(5)
    await desk.order()
    assert desk.orders() == ["O"] * 4


@virtual
async def test_a_failed_deliberate_duplicate_does_not_lift_the_hold():
    desk = Desk()
    await desk.order()
    desk.script(LINE, Fate(Mishap.REQUEST_LOST))
    assert (await desk.order(allow_duplicate=True))["outcome"] == "not_applied"
    assert (await desk.order())["error"] == "possible_duplicate"


@virtual
async def test_a_repeatable_write_is_not_held():
    desk = Desk()
    for _ in range(2):
        desk.system.query("UPDATE T_CST SET C_STS = 'H' WHERE C_ID = 2")
        assert (await desk.call("release_hold", customer_id=2))["outcome"] == "applied"


@virtual
async def test_one_caller_cannot_see_or_replay_anothers_write():
    desk, other = Desk(), CallContext("someone else")
    first = await desk.order(idempotency_key="k")
    assert (await desk.status(first, request=other))["error"] == "write_not_found"
    assert (await desk.call("get_write_status", idempotency_key="k", request=other))["error"] == "write_not_found"
    assert (await desk.order(idempotency_key="k", request=other))["order_id"] == 3


@virtual
async def test_a_closed_write_is_forgotten_whole_after_a_week_and_an_unresolved_one_never():
    desk = Desk()
    await desk.order(idempotency_key="k")
    await desk.order(idempotency_key="answered as a duplicate")
    desk.host.stop_sweeping()
    await asyncio.sleep(RETENTION - 1)
    await desk.host.engine.runner.recovery.sweep()
    assert (await desk.call("get_write_status", idempotency_key="k"))["outcome"] == "applied"
    await asyncio.sleep(2)
    await desk.host.engine.runner.recovery.sweep()
    assert desk.stores[0].entries == {}
    desk.script("PROC_UPD_47", Fate(Mishap.REQUEST_LOST))
    doubtful = await desk.call("release_hold", customer_id=2)
    for _ in range(3):
        await asyncio.sleep(RETENTION)
        await desk.host.engine.runner.recovery.sweep()
    assert (await desk.status(doubtful))["outcome"] == "unknown"


@virtual
async def test_an_order_that_was_cancelled_can_be_placed_again_but_its_own_key_still_replays():
    desk = Desk()
    await desk.order(idempotency_key="k")
    await desk.call("cancel_order", order_id=2)
    assert (await desk.order(idempotency_key="k"))["replayed"]
    second = await desk.order(idempotency_key="another")
    assert (await desk.order())["write_id"] == second["write_id"]
    assert desk.orders() == ["X", "O"]


@virtual
async def test_a_duplicate_is_held_while_any_earlier_one_stands():
    desk = Desk()
    first = await desk.order()
    await desk.order(allow_duplicate=True)
    await desk.call("cancel_order", order_id=3)
    assert ((await desk.order())["write_id"], desk.orders()) == (first["write_id"], ["O", "X"])


@virtual
async def test_a_duplicate_is_held_if_it_cannot_be_read_whether_the_first_stands():
    desk = Desk()
    await desk.order()
    await desk.call("cancel_order", order_id=2)
    desk.script(GET_ORDER, Fate(Mishap.BAD_GATEWAY))
    assert (await desk.order())["error"] == "possible_duplicate"


@virtual
async def test_whether_the_first_stands_is_never_read_from_the_cache():
    desk = Desk(operations={GET_ORDER: {"cache": 60.0}})
    await desk.order()
    await asyncio.sleep(2 * SETTLE)
    await desk.call("get_order", order_id=2)
    assert "cache_age_s" in await desk.call("get_order", order_id=2)
    desk.system.run(CANCEL, {"P1": 2})
    assert (await desk.order())["order_id"] == 3


@virtual
async def test_a_key_that_was_answered_as_a_duplicate_keeps_that_answer():
    desk = Desk()
    first = await desk.order()
    await desk.order(idempotency_key="retry")
    await asyncio.sleep(2 * DUPLICATE_HOLD)
    desk.host = desk.start()
    for answer in (
        await desk.order(idempotency_key="retry"),
        await desk.call("get_write_status", idempotency_key="retry"),
    ):
        assert (answer["outcome"], answer["write_id"]) == ("applied", first["write_id"])
    assert (await desk.order(idempotency_key="retry", allow_duplicate=True))["order_id"] == 3
    assert (await desk.call("get_write_status", idempotency_key="retry"))["result"]["order_id"] == 3


@virtual
async def test_a_key_that_was_answered_with_a_write_that_then_failed_is_free():
    desk = Desk()
    desk.script(CANCEL, Fate(Mishap.REQUEST_LOST))
    await desk.call("cancel_order", order_id=1)
    assert (await desk.call("cancel_order", order_id=1, idempotency_key="retry"))["error"] == "possible_duplicate"
    await asyncio.sleep(SETTLE + 5)
    assert (await desk.call("cancel_order", order_id=1, idempotency_key="retry"))["outcome"] == "applied"
