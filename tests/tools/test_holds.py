"""Putting a customer on hold."""

import asyncio

import pytest

from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import SET_STATUS, SETTLE, Desk, virtual


def status(desk):
    return desk.system.query("SELECT C_STS FROM T_CST WHERE C_ID = 1")[0][0]


@virtual
async def test_a_hold_stops_orders_until_it_is_released_and_can_be_put_back_at_once():
    desk = Desk()
    for _ in range(2):
        held = await desk.call("hold_customer", customer_id=1)
        assert (held["outcome"], held["evidence"], held["can_order"], status(desk)) == (
            "applied",
            "read_back",
            False,
            "H",
        )
        assert (await desk.order())["error"] == "customer_blocked"
        assert (await desk.call("release_hold", customer_id=1))["can_order"]


@pytest.mark.parametrize(
    ("letter", "error"), [("X", "customer_closed"), ("H", "already_on_hold"), ("Q", "unknown_status")]
)
@virtual
async def test_only_an_active_customer_is_touched(letter, error):
    desk = Desk()
    desk.system.query("UPDATE T_CST SET C_STS = ?", letter)
    refusal = await desk.call("hold_customer", customer_id=1)
    assert (refusal["error"], refusal["outcome"], desk.count(SET_STATUS)) == (error, "not_applied", 0)


@pytest.mark.parametrize(
    ("fate", "at_first", "at_last", "letter"),
    [
        (Fate(Mishap.REPLY_LOST), "applied", "applied", "H"),
        (Fate(Mishap.ABEND_AFTER_EFFECT), "applied", "applied", "H"),
        (Fate(travel=SETTLE - 1), "unknown", "applied", "H"),
        (Fate(Mishap.REQUEST_LOST), "unknown", "unknown", "A"),
    ],
)
@virtual
async def test_a_hold_in_doubt_is_sent_once_and_called_applied_only_when_it_is_seen(fate, at_first, at_last, letter):
    desk = Desk()
    desk.script(SET_STATUS, fate)
    answer = await desk.call("hold_customer", customer_id=1)
    await asyncio.sleep(3 * SETTLE)
    assert (answer["outcome"], (await desk.status(answer))["outcome"]) == (at_first, at_last)
    assert (status(desk), desk.count(SET_STATUS)) == (letter, 1)


@virtual
async def test_a_hold_whose_bridge_died_is_read_back_by_the_next():
    desk = Desk()
    await desk.die_during(SET_STATUS, "hold_customer", {"customer_id": 1})
    await asyncio.sleep(3 * SETTLE)
    answer = await desk.call("hold_customer", customer_id=1, idempotency_key="k")
    assert (answer["outcome"], answer["status"], desk.count(SET_STATUS)) == ("applied", "on_hold", 1)


@virtual
async def test_a_hold_that_is_accepted_but_does_not_show_says_so():
    desk = Desk()
    desk.script(SET_STATUS, Fate(Mishap.OK_WITHOUT_EFFECT))
    answer = await desk.call("hold_customer", customer_id=1)
    assert (answer["evidence"], answer["status"], answer["can_order"]) == ("assumed", "active", True)
    assert "is not on hold now" in answer["warnings"][0]
