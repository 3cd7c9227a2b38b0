"""A preview changes nothing, and foretells what the real call does."""

import pytest

from tests.tools.seeded import add_rows, lines, seeded_desk
from tests.virtual_desk import Desk, virtual


async def preview(desk, tool, **arguments):
    changes = desk.system.db.total_changes
    answer = await desk.call(tool, arguments, dry_run=True)
    assert (answer["outcome"], desk.system.db.total_changes) == ("dry_run", changes)
    return answer["preview"]


def errors(foretold):
    return [blocker["error"] for blocker in foretold["blockers"]]


@virtual
async def test_a_quote_has_names_prices_and_the_total():
    wanted = lines(ROPE_12=1, BOLT_M8=3) + lines(ROPE_12=1)
    quote = await preview(seeded_desk(), "place_order", customer_id=1001, lines=wanted)
    assert [tuple(line.values()) for line in quote.pop("lines")] == [
        ("ROPE-12", "Polyester rope, 12 mm, 25 m coil", 2, "42.50", "85.00", 800),
        ("BOLT-M8", "Hex bolt M8, stainless", 3, "0.35", "1.05", 50000),
    ]
    assert quote == {
        "customer_id": 1001,
        "name": "Northgate Marine Works",
        "total": "86.05",
        "headroom": "44237.60",
        "can_place": True,
        "blockers": [],
    }


@pytest.mark.parametrize(
    "wanted",
    [lines(FREE=1), lines(BOLT_M8=1), lines(BOLT_M8=2), lines(PUMP_200=2) * 2, lines(ROPE_12=801), lines(rope=1)],
)
@pytest.mark.parametrize("customer_id", [1, 2, 1001, 1004, 1007, 1009, 1012, 9999])
@virtual
async def test_a_quote_foretells_the_order(customer_id, wanted):
    desk = seeded_desk()
    add_rows(desk, "T_CST", [(1, "No credit", "A", 0, "N"), (2, "One bolt", "A", 35, "N")])
    add_rows(desk, "T_ITM", [("FREE", "Sample", 0, 1)])
    quote = await preview(desk, "place_order", customer_id=customer_id, lines=wanted)
    real = await desk.call("place_order", customer_id=customer_id, lines=wanted)
    assert quote["can_place"] == (real["outcome"] == "applied") == (not quote["blockers"])
    if quote["can_place"]:
        assert quote["total"] == real["total"]
    else:
        assert (real["error"], real["remediation"]) in [
            (each["error"], each["remediation"]) for each in quote["blockers"]
        ]


@virtual
async def test_a_quote_names_every_blocker_at_once_and_has_no_total_without_every_price():
    quote = await preview(seeded_desk(), "place_order", customer_id=1007, lines=lines(rope=1, PUMP_200=4, ROPE_12=801))
    assert (errors(quote), quote["total"]) == (["customer_blocked", "item_not_found", "insufficient_stock"], None)
    held, _, short = (blocker["meaning"] for blocker in quote["blockers"])
    assert "on hold" in held and "more than the 18488.00" in held and "PUMP-200" in short and "ROPE-12" in short


@virtual
async def test_a_quote_that_could_not_check_everything_promises_nothing():
    desk = Desk()
    add_rows(desk, "T_ITM", [(f"I{n}", "Item", 1, 1) for n in range(150)])
    long = await preview(desk, "place_order", customer_id=1, lines=lines(**{f"I{n}": 1 for n in range(150)}))
    assert (long["can_place"], long["total"], len(long["lines"])) == (None, None, 100)
    assert "first 100 of 150" in long["warnings"][0]
    desk.system.query("UPDATE T_CST SET C_CR_BLK = 'Q'")
    odd = await preview(desk, "place_order", customer_id=1, lines=lines(A=1))
    assert (odd["can_place"], odd["total"], "'Q'" in odd["warnings"][0]) == (None, "1.00", True)


@pytest.mark.parametrize("customer_id", [1001, 1004, 1007, 1009, 1012])
@pytest.mark.parametrize("tool", ["hold_customer", "release_hold"])
@virtual
async def test_the_preview_of_a_hold_or_a_release_foretells_it(tool, customer_id):
    desk = seeded_desk()
    foretold = await preview(desk, tool, customer_id=customer_id)
    real = await desk.call(tool, customer_id=customer_id)
    after = await desk.call("get_customer_credit", customer_id=customer_id)
    assert errors(foretold) == ([real["error"]] if "error" in real else [])
    assert [foretold[key] for key in ("name", "status_after", "can_order_after")] == [
        after[key] for key in ("name", "status", "can_order")
    ]


@virtual
async def test_the_preview_of_a_cancellation_names_the_customer_and_the_goods():
    desk = seeded_desk()
    foretold = await preview(desk, "cancel_order", order_id=50399)
    assert (foretold["name"], foretold["total"], foretold["blockers"]) == ("Northgate Marine Works", "244.40", [])
    assert foretold["back_to_stock"] == lines(ROPE_12=4, SHACKLE_10=12)
    shipped = await preview(desk, "cancel_order", order_id=50397)
    assert (errors(shipped), shipped["back_to_stock"]) == (["wrong_order_status"], [])


@virtual
async def test_the_preview_of_a_clean_up_foretells_it():
    desk = Desk()
    order_ids = [desk.add_draft(), desk.add_draft(day=99990101), 1, 77]
    foretold = await preview(desk, "cleanup_incomplete_orders", order_ids=order_ids)
    real = await desk.call("cleanup_incomplete_orders", order_ids=order_ids)
    assert ([(order["order_id"], order["name"]) for order in foretold["would_remove"]], real["removed"]) == (
        [(2, "Active")],
        [2],
    )
    assert [left["order_id"] for left in foretold["would_leave"]] == [left["order_id"] for left in real["left"]]
    assert (await preview(desk, "cleanup_incomplete_orders"))["would_remove"] == []
