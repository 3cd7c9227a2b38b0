"""A backend whose reads show an older state: one read does not prove absence."""

import asyncio

import pytest

from harness.virtual.backend import Fate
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

SHORT, LONG = 2.0, SETTLE - 10
SLOW_LINE = Fate(work=1.5)
"""Lets the draft grow old enough for a read to show it, and not yet its commit."""


def lagging(desk, seconds):
    desk.weather = Fate(lag=seconds)
    return desk


@virtual
async def test_a_short_lag_only_delays_the_answer():
    desk = lagging(Desk(), SHORT)
    placed = await desk.order()
    assert (verdict(placed), placed["status"], desk.count(DELETE)) == (("applied", "read_back"), "open", 0)
    cancelled = await desk.call("cancel_order", order_id=1)
    assert (verdict(cancelled), cancelled["status"]) == (("applied", "read_back"), "cancelled")


@pytest.mark.parametrize("fate", [Fate(), UNHEARD])
@virtual
async def test_a_committed_order_that_no_read_shows_yet_is_unknown_and_then_applied(fate):
    desk = lagging(Desk(), LONG)
    desk.script(FINALIZE, fate)
    answer = await desk.order(idempotency_key="k")
    assert answer["outcome"] == (await desk.order(idempotency_key="k"))["outcome"] == "unknown"
    await asyncio.sleep(SETTLE + 5)
    assert (verdict(await desk.status(answer)), desk.orders()) == (("applied", "read_back"), ["O"])


@pytest.mark.parametrize("guarded", [True, False])
@virtual
async def test_a_committed_order_that_still_reads_as_a_draft_is_never_called_not_applied(guarded):
    desk = lagging(desk_with(discard_is_guarded=guarded), SHORT)
    desk.script(LINE, SLOW_LINE, SLOW_LINE)
    desk.script(FINALIZE, UNHEARD)
    answer = await desk.order()
    assert (answer["outcome"], desk.count(DELETE)) == ("unknown", int(guarded))
    await asyncio.sleep(5)
    assert (verdict(await desk.status(answer)), desk.orders()) == (("applied", "read_back"), ["O"])


@virtual
async def test_a_fault_after_the_commit_is_only_assumed_harmless_until_a_read_catches_up():
    desk = lagging(Desk(), LONG)
    desk.script(FINALIZE, REJECTED_BUT_DONE)
    answer = await desk.order()
    assert (verdict(answer), answer["cleanup"]) == (("not_applied", "assumed"), "pending")
    await asyncio.sleep(SETTLE + 10)
    assert verdict(await desk.status(answer)) == ("applied", "read_back")


@pytest.mark.parametrize(("operation", "fate"), [(HEADER, UNHEARD), (LINE, LOST)])
@virtual
async def test_a_draft_that_no_read_shows_yet_is_deleted_once_one_does(operation, fate):
    desk = lagging(Desk(), LONG)
    desk.script(operation, fate)
    answer = await desk.order()
    assert (standing(answer), desk.orders()) == (("not_applied", "pending"), ["I"])
    await asyncio.sleep(4 * SETTLE)
    assert (standing(await desk.status(answer)), desk.orders()) == (("not_applied", "done"), [])


@pytest.mark.parametrize("fate", [Fate(), UNHEARD])
@virtual
async def test_a_single_call_that_no_read_shows_yet_is_unknown_and_then_applied(fate):
    desk = lagging(Desk(), LONG)
    desk.script(CANCEL, fate)
    answer = await desk.call("cancel_order", order_id=1)
    assert answer["outcome"] == (await desk.status(answer))["outcome"] == "unknown"
    await asyncio.sleep(SETTLE + 5)
    assert (verdict(await desk.status(answer)), desk.count(CANCEL)) == (("applied", "read_back"), 1)


@virtual
async def test_recovery_waits_for_a_lagging_read_too():
    desk = lagging(Desk(), LONG)
    await desk.die_during(FINALIZE)
    await asyncio.sleep(15)
    assert (await desk.call("get_write_status", idempotency_key="k"))["outcome"] == "unknown"
    await asyncio.sleep(SETTLE)
    assert ((await desk.order(idempotency_key="k"))["replayed"], desk.orders()) == (True, ["O"])


@virtual
async def test_a_draft_that_one_read_shows_and_the_next_does_not_is_still_deleted():
    desk = Desk()
    desk.script(LINE, LOST)
    desk.script(GET_ORDER, Fate(), Fate(lag=5))
    desk.script(LIST_ORDERS, Fate(lag=5))
    assert standing(await desk.order()) == ("not_applied", "pending")
    await asyncio.sleep(SETTLE)
    assert desk.orders() == []


@virtual
async def test_a_draft_behind_an_undeclared_fault_is_searched_for_again():
    desk = lagging(Desk(), SHORT)
    desk.script(HEADER, REJECTED_BUT_DONE)
    answer = await desk.order()
    assert (verdict(answer), desk.orders()) == (("not_applied", "assumed"), ["I"])
    await asyncio.sleep(2 * SETTLE)
    assert (verdict(await desk.status(answer)), desk.orders()) == (("not_applied", "read_back"), [])


@virtual
async def test_a_discard_that_cannot_be_checked_does_not_end_the_doubt_about_a_commit():
    desk = Desk()
    desk.script(LINE, SLOW_LINE, SLOW_LINE)
    desk.script(FINALIZE, UNHEARD)
    desk.script(GET_ORDER, Fate(lag=SHORT), GARBLED)
    desk.script(DELETE, IGNORED)
    answer = await desk.order()
    assert (answer["outcome"], (await desk.status(answer))["outcome"]) == ("unknown", "applied")
