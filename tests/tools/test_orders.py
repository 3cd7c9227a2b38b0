"""Listing and totalling orders, against SQL on the same tables."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest

from bridge.testing.loop import elapsed
from harness.virtual.backend import Fate
from legacy_spyne_service.seed import day_number
from tests.tools.seeded import add_rows, column, every_answer, ids, seeded_desk
from tests.virtual_desk import LIST_ORDERS, Desk, virtual

MARCH = {"date_from": "2030-03-01", "date_to": "2030-03-31"}
IN_MARCH = "O_DT BETWEEN 20300301 AND 20300331"
START = date(2000, 1, 1)


def desk_with(order_ids, a_day=5):
    """Orders with these ids, whose dates rise with them."""
    desk = Desk()
    desk.system.query("DELETE FROM T_ORD_H")
    days = (day_number(START + timedelta(n // a_day)) for n in range(len(order_ids)))
    add_rows(desk, "T_ORD_H", [(order, 1, "C", day, 100, "") for order, day in zip(order_ids, days, strict=True)])
    return desk


def cents(text):
    return int(Decimal(text) * 100)


@pytest.mark.parametrize(("orders", "most_calls"), [(1, 1), (11, 7), (400, 14), (50_000, 30)])
@virtual
async def test_the_newest_five_cost_few_calls_however_many_there_are(orders, most_calls):
    desk = desk_with(range(1, orders + 1))
    answer = await desk.call("list_orders", newest_first=True, limit=5)
    assert ids(answer) == list(range(orders, 0, -1))[:5]
    assert len(desk.sent) <= most_calls and ("next_cursor" in answer) == (orders > 5)


@pytest.mark.parametrize("seed", range(12))
@virtual
async def test_either_direction_and_any_dates_give_each_order_once_whatever_the_gaps_in_the_ids(seed):
    random, order_ids = Random(seed), [seed - 3]
    for _ in range(random.randrange(120)):
        order_ids.append(order_ids[-1] + random.choices([1, 7, 900, 10**9], [80, 15, 4, 1])[0])
    desk = desk_with(order_ids)
    first, last = sorted(START + timedelta(random.randrange(-2, 26)) for _ in range(2))
    dates = {"date_from": str(first), "date_to": str(last)} if seed % 3 else {}
    bounds = (day_number(first), day_number(last)) if dates else (0, 99999999)
    wanted = column(desk, "SELECT O_ID FROM T_ORD_H WHERE O_DT BETWEEN ? AND ? ORDER BY 1", *bounds)
    limit = random.choice([10, 23, 100])
    assert ids(*await every_answer(desk, "list_orders", **dates, limit=limit)) == wanted
    assert ids(*await every_answer(desk, "list_orders", **dates, limit=limit, newest_first=True)) == wanted[::-1]


@pytest.mark.parametrize("newest_first", [False, True])
@virtual
async def test_in_a_short_history_an_order_with_an_odd_date_is_found_and_one_without_is_named(newest_first):
    desk = seeded_desk()
    add_rows(desk, "T_ORD_H", [(50500, 1001, "C", 20300331, 1, ""), (50501, 1001, "C", 0, 1, "")])
    answer = await desk.call("list_orders", MARCH, limit=100, newest_first=newest_first)
    assert sorted(ids(answer)) == column(desk, f"SELECT O_ID FROM T_ORD_H WHERE {IN_MARCH} ORDER BY 1")
    assert "Order 50501 is left out" in answer["warnings"][-1]


@virtual
async def test_a_long_history_is_searched_by_id_says_so_and_is_not_misled_by_odd_dates():
    desk = desk_with(range(1, 50_001))
    desk.system.query("UPDATE T_ORD_H SET O_DT = 19990101 WHERE O_ID % 50 = 0")
    desk.system.query("UPDATE T_ORD_H SET O_DT = 20990101 WHERE O_ID % 50 = 10")
    answer = await desk.call("list_orders", date_from="2015-03-01", date_to="2015-03-31", totals_by="month")
    (count,) = column(desk, "SELECT COUNT(*) FROM T_ORD_H WHERE O_DT / 100 = 201503")
    assert answer["totals"]["groups"] == [{"month": "2015-03", "count": count, "total": f"{count}.00"}]
    assert "found by id" in answer["warnings"][0] and len(desk.sent) < 60


@pytest.mark.parametrize(("by", "key", "sql"), [("customer", "customer_id", "C_ID"), ("month", "month", "'2030-03'")])
@virtual
async def test_totals_keep_cancelled_orders_apart(by, key, sql):
    desk = seeded_desk()
    add_rows(desk, "T_ORD_H", [(50500, 1001, "X", 20300331, 1, "")])
    totals = (await desk.call("list_orders", MARCH, totals_by=by, limit=1))["totals"]
    sums = f"COUNT(*), SUM(O_TOT) FROM T_ORD_H WHERE {IN_MARCH} AND O_STS"
    groups = desk.system.query(f"SELECT {sql}, {sums} IN ('O', 'S', 'C') GROUP BY 1 ORDER BY 3 DESC")
    assert [(group[key], group["count"], cents(group["total"])) for group in totals["groups"]] == groups
    assert [(totals["count"], cents(totals["total"]))] == desk.system.query(f"SELECT {sums} IN ('O', 'S', 'C')")
    cancelled = (await desk.call("list_orders", MARCH, totals_by="status", status="cancelled"))["totals"]
    assert (totals["left_out"], cancelled["left_out"]) == (cancelled["groups"], [])
    assert [(cancelled["count"], cents(cancelled["total"]))] == desk.system.query(f"SELECT {sums} = 'X'")


@virtual
async def test_an_item_is_added_up_over_all_the_lines_of_each_order():
    desk = seeded_desk()
    add_rows(desk, "T_ORD_L", [(50399, n, "ROPE-12", 1, 100) for n in range(3, 15)])
    answer = await desk.call("list_orders", item_id="ROPE-12", status="open")
    assert [
        (o["order_id"], o["item_quantity"], cents(o["item_amount"])) for o in answer["orders"]
    ] == desk.system.query(
        "SELECT O_ID, SUM(L_QTY), SUM(L_QTY * L_PRC) FROM T_ORD_H NATURAL JOIN T_ORD_L "
        "WHERE O_STS = 'O' AND I_ID = 'ROPE-12' GROUP BY 1"
    )


@virtual
async def test_a_count_that_stops_at_the_budget_is_never_called_totals_and_its_parts_add_up():
    desk = seeded_desk()
    answers = await every_answer(desk, "list_orders", item_id="ROPE-12", totals_by="status", newest_first=True)
    assert ["stopped_early" in answer for answer in answers] == [True, True, True, True, False]
    assert not any("totals" in answer for answer in answers)
    assert [sum(answer["partial_totals"]["item_quantity"] for answer in answers)] == column(
        desk, "SELECT SUM(L_QTY) FROM T_ORD_H NATURAL JOIN T_ORD_L WHERE I_ID = 'ROPE-12' AND O_STS IN ('O', 'S', 'C')"
    )


@virtual
async def test_on_a_slow_backend_a_search_stops_before_the_client_does_with_the_truly_newest():
    desk = seeded_desk()
    desk.weather = Fate(work=1.0)
    started = elapsed()
    answer = await desk.call("list_orders", item_id="ROPE-12", newest_first=True)
    newest = column(desk, "SELECT O_ID FROM T_ORD_L WHERE I_ID = 'ROPE-12' ORDER BY 1 DESC")
    assert elapsed() - started < 30 and "stopped_early" in answer
    assert ids(answer) == newest[: len(ids(answer))] != []


@virtual
async def test_a_draft_that_is_deleted_during_a_search_is_passed_over():
    desk = Desk()
    draft = desk.add_draft()
    desk.script("PROC_QRY_33", lambda: desk.system.query("DELETE FROM T_ORD_H WHERE O_ID = ?", draft) or Fate())
    assert ids(await desk.call("list_orders", item_id="A")) == [1]


@pytest.mark.parametrize("arguments", [{"newest_first": True}, {"totals_by": "status"}])
@virtual
async def test_a_list_that_does_not_move_on_is_an_error(arguments, monkeypatch):
    desk = seeded_desk()
    run = desk.system.run
    monkeypatch.setattr(desk.system, "run", lambda name, _, lag: run(name, {}, lag))
    assert ((await desk.call("list_orders", arguments))["error"], desk.count(LIST_ORDERS)) == ("bad_reply", 2)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"item_id": "a"}, "item_not_found"),
        ({"customer_id": 9, "totals_by": "status"}, "customer_not_found"),
        ({"date_from": "2030-02-01", "date_to": "2030-01-01"}, "invalid_arguments"),
        ({"date_from": "March"}, "invalid_arguments"),
        ({"cursor": "5", "newest_first": True}, "invalid_arguments"),
        ({"cursor": "before:5"}, "invalid_arguments"),
    ],
)
@virtual
async def test_a_mistake_is_an_error_and_not_an_empty_list(arguments, error):
    assert (await Desk().call("list_orders", arguments))["error"] == error


@virtual
async def test_a_list_that_never_ends_is_an_error(monkeypatch):
    monkeypatch.setattr("tools.reading.lists._MAX_PAGES", 2)
    desk = seeded_desk()
    answer = await desk.call("list_orders", totals_by="status")
    assert (answer["error"], desk.count(LIST_ORDERS)) == ("bad_reply", 2)
    assert "still promises more rows" in answer["meaning"]
