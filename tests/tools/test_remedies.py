"""Doing what an error's `remediation` says, with the figures in it, makes the call work."""

import re
from decimal import Decimal

import pytest

from harness.virtual.backend import Fate, Mishap
from tests.tools.seeded import ids, lines, seeded_desk
from tests.virtual_desk import LINE, Desk, virtual

BOLT = lines(BOLT_M8=1)


def order(desk, customer_id, wanted):
    """Always under one key, as an agent that retries sends it."""
    return desk.call("place_order", customer_id=customer_id, lines=wanted, idempotency_key="k")


def figure(refusal, before):
    return Decimal(re.search(before + r" ([0-9]+\.[0-9]+)", refusal["remediation"])[1])


def advises(refusal, retry, words):
    return refusal["retry"] == retry and words in refusal["remediation"]


@pytest.mark.parametrize("typed", ["rope-12", "ROPE12", "12mm rope"])
@virtual
async def test_a_wrong_item_id_leads_to_the_right_one(typed):
    desk = seeded_desk()
    assert advises(await order(desk, 1001, lines(**{typed: 1})), "after_fix", "find_items")
    (item_id,) = ids(await desk.call("find_items", query=typed))
    assert (await order(desk, 1001, lines(**{item_id: 1})))["outcome"] == "applied"


@virtual
async def test_a_wrong_customer_or_order_id_leads_to_the_tool_that_finds_it():
    desk = seeded_desk()
    assert advises(await order(desk, 1, BOLT), "after_fix", "find_customers")
    (customer_id,) = ids(await desk.call("find_customers", name="northgate"))
    assert (await order(desk, customer_id, BOLT))["outcome"] == "applied"
    assert advises(await desk.call("cancel_order", order_id=7302), "after_fix", "list_orders")
    (order_id,) = ids(await desk.call("list_orders", reference="PO-7302"))
    assert (await desk.call("cancel_order", order_id=order_id))["outcome"] == "applied"


@pytest.mark.parametrize(("customer_id", "is_blocked"), [(1007, True), (1012, True), (1010, False)])
@virtual
async def test_the_amount_that_is_advised_is_the_most_that_can_be_ordered(customer_id, is_blocked):
    desk = seeded_desk()
    desk.system.query("INSERT INTO T_ITM VALUES ('EURO', 'One', 100, 999999), ('CENT', 'A hundredth', 1, 999)")
    refusal = await order(desk, customer_id, lines(EURO=900_000))
    assert refusal["retry"] == "after_fix" and ("release_hold will let" in refusal["remediation"]) == is_blocked
    if is_blocked:
        await desk.call("release_hold", customer_id=customer_id)
    euros, cents = divmod(int(figure(refusal, "Order at most") * 100) - 1, 100)
    assert (await order(desk, customer_id, lines(EURO=euros, CENT=cents + 2)))["error"] == "credit_limit_exceeded"
    assert (await order(desk, customer_id, lines(EURO=euros, CENT=cents + 1)))["outcome"] == "applied"


@virtual
async def test_cancelling_is_advised_only_where_it_can_be_enough():
    desk = seeded_desk()
    assert advises(await order(desk, 1004, BOLT), "after_fix", "frees only 217.50, so a person must record a payment")
    desk.system.query("UPDATE T_CST SET C_CR_LIM = 530000 WHERE C_ID = 1004")
    refusal = await order(desk, 1004, BOLT)
    assert refusal["remediation"].endswith("paid or cancelled first. After that, call release_hold.")
    (order_id,) = ids(await desk.call("list_orders", customer_id=1004, status="open"))
    await desk.call("cancel_order", order_id=order_id)
    await desk.call("release_hold", customer_id=1004)
    assert (await order(desk, 1004, BOLT))["outcome"] == "applied"


@virtual
async def test_ordering_what_is_in_stock_works():
    desk = seeded_desk()
    desk.system.query("UPDATE T_ITM SET I_QOH = 0 WHERE I_ID = 'ROPE-12'")
    refusal = await order(desk, 1001, lines(PUMP_200=4, ROPE_12=1))
    assert advises(refusal, "after_fix", "leave out an item that has none")
    in_stock = {short["item_id"]: short["stock"] for short in refusal["short"] if short["stock"]}
    assert (await order(desk, 1001, lines(**in_stock)))["outcome"] == "applied"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("place_order", {"customer_id": 1009, "lines": BOLT}),
        ("release_hold", {"customer_id": 1009}),
        ("release_hold", {"customer_id": 1001}),
        ("hold_customer", {"customer_id": 1009}),
        ("hold_customer", {"customer_id": 1007}),
        ("cancel_order", {"order_id": 50397}),
        ("cancel_order", {"order_id": 50018}),
    ],
)
@virtual
async def test_what_no_tool_can_mend_is_not_to_be_retried(tool, arguments):
    assert (await seeded_desk().call(tool, arguments))["retry"] == "no"


@virtual
async def test_a_draft_that_cannot_be_cancelled_is_removed_by_the_clean_up():
    desk = seeded_desk()
    assert advises(await desk.call("cancel_order", order_id=50185), "no", "cleanup_incomplete_orders")
    assert advises(await desk.call("cleanup_incomplete_orders", order_ids=[50399]), "after_fix", "without ids")
    (draft,) = (await desk.call("cleanup_incomplete_orders"))["incomplete_orders"]
    assert (await desk.call("cleanup_incomplete_orders", order_ids=[draft["order_id"]]))["removed"] == [50185]


@pytest.mark.parametrize("mishap", [Mishap.OK_WITHOUT_EFFECT, Mishap.ABEND_AFTER_EFFECT])
@virtual
async def test_calling_again_after_a_passing_fault_places_one_order(mishap):
    desk = Desk()
    desk.script(LINE, Fate(mishap))
    assert (await desk.order(idempotency_key="k"))["retry"] == "later"
    assert ((await desk.order(idempotency_key="k"))["outcome"], desk.orders()) == ("applied", ["O"])
