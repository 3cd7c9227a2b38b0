"""Finding customers and items by words, and customers by their credit."""

from decimal import Decimal

import pytest
from anyascii import anyascii
from hypothesis import given, settings
from hypothesis import strategies as st

from legacy_spyne_service.seed import CUSTOMERS
from tests.tools.seeded import add_rows, every_answer, ids, seeded_desk
from tests.virtual_desk import virtual
from tools.reading.words import has_words, longest_number


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("ostrom grunwald", [2000]),
        ("GRÜNWALD, Öström", [2000]),
        ("gru\u0308nwald o\u0308stro\u0308m", [2000]),
        ("mueller and soehne", [1003]),
        ("stocznia labedz", [1014]),
        ("grossweiler", [1029]),
        ("odowds pumps", [1013]),
        ("granite ferry", [1020]),
        ("harbor supplies", [1004]),
        ("nautica", [1023, 1010]),
        ("harbor grunwald", []),
        ("%_", []),
    ],
)
@virtual
async def test_a_customer_is_found_however_its_name_is_typed(typed, found):
    desk = seeded_desk()
    add_rows(desk, "T_CST", [(2000, "Öström Grünwald", "A", 100, "N")])
    answer = await desk.call("find_customers", name=typed)
    assert (ids(answer), list(answer)) == (found, ["customers"])


@pytest.mark.parametrize(
    ("typed", "found", "calls"),
    [
        ("12mm ropes", ["ROPE-12"], 2),
        ("rope12", ["ROPE-12"], 2),
        ("rope-12", ["ROPE-12"], 1),
        ("stainless M8 bolts", ["BOLT-M8"], 2),
        ("m8", ["BOLT-M8", "NUT-M8", "WASHER-M8"], 2),
        ("6 kg anchors", ["ANCHOR-06"], 3),
        ("valves dn 15", ["VALVE-15"], 2),
        ("25mm ropes", [], 3),
        ("crepe tapes", ["TAPE-19", "TAPE-25", "TAPE-50"], 7),
    ],
)
@virtual
async def test_an_item_is_found_by_its_words_and_a_number_spares_calls(typed, found, calls):
    desk = seeded_desk()
    assert (ids(await desk.call("find_items", query=typed)), len(desk.sent)) == (found, calls)


@pytest.mark.parametrize("name", CUSTOMERS)
def test_every_name_has_its_own_words_backwards_in_plain_capitals(name):
    typed = " ".join(reversed(anyascii(name).upper().split()))
    assert [other for other in CUSTOMERS if has_words(other, typed)] == [name]


@settings(max_examples=200)
@given(*[st.text("0012 -mésÖ'", max_size=size) for size in (12, 4)])
def test_narrowing_by_a_number_loses_no_match(name, typed):
    assert not has_words(name, typed) or (longest_number(typed) or "") in name


@virtual
async def test_an_exact_search_is_the_order_systems_own():
    desk = seeded_desk()
    assert (ids(await desk.call("find_customers", name="nautica", exact=True)), len(desk.sent)) == ([1023], 1)


@pytest.mark.parametrize("limit", [1, 2, 3])
@pytest.mark.parametrize(
    ("tool", "filters"),
    [
        ("find_customers", {"name": "re"}),
        ("find_items", {"query": "hose 2"}),
        ("find_items", {"query": "mm 25"}),
        ("find_customers", {"name": "ser"}),
    ],
)
@virtual
async def test_cursors_lead_through_both_kinds_of_match_once(tool, filters, limit):
    desk = seeded_desk()
    add_rows(desk, "T_CST", [(7, "Ré", "A", 1, "N"), (8, "Sérac", "A", 1, "N"), (2000, "Ré Sérac", "A", 1, "N")])
    add_rows(desk, "T_ITM", [("Z-1", "Hose 2", 1, 1), ("A-1", "2 hoses", 1, 1), ("Z-2", "2 hoses", 1, 1)])
    whole = ids(await desk.call(tool, filters, limit=100))
    assert len(set(whole)) == len(whole) >= 3
    assert ids(*await every_answer(desk, tool, **filters, limit=limit)) == whole


@virtual
async def test_in_a_long_list_the_text_as_typed_is_found_at_once_and_the_rest_by_going_on():
    desk = seeded_desk()
    add_rows(desk, "T_CST", [(2000 + n, "Other", "A", 1, "N") for n in range(300)])
    add_rows(desk, "T_CST", [(3000, "Öström", "A", 1, "N"), (3001, "Ostrom", "A", 1, "N")])
    first, second = await every_answer(desk, "find_customers", name="ostrom")
    assert (ids(first), ids(second)) == ([3001], [3000])
    assert "not the whole answer" in first["stopped_early"] and "stopped_early" not in second


@virtual
async def test_the_blocked_are_listed_with_figures_from_three_lists():
    desk = seeded_desk()
    desk.system.query("UPDATE T_CST SET C_CR_LIM = 100 WHERE C_ID = 1001")  # over its limit, with no flag to show it
    blocked = (await desk.call("find_customers", credit="blocked"))["customers"]
    counts = desk.system.query("SELECT COUNT(*) FROM T_ORD_H WHERE O_STS IN ('O', 'S') GROUP BY O_STS")
    assert len(desk.sent) == sum((rows + 9) // 10 for (rows,) in [*counts, (len(CUSTOMERS),)])
    assert [customer["customer_id"] for customer in blocked] == [1001, 1004, 1007, 1009, 1012]
    for customer in blocked:
        credit = await desk.call("get_customer_credit", customer_id=customer["customer_id"])
        assert all(customer[key] == credit[key] for key in ("exposure", "headroom", "can_order", "reasons"))


@pytest.mark.parametrize(
    ("limit", "percent", "found"),
    [(189000, {}, [1004, 1007]), (189001, {}, [1004]), (189001, {"near_percent": 79}, [1004, 1007])],
)
@virtual
async def test_near_the_limit_starts_at_exactly_the_percentage(limit, percent, found):
    desk = seeded_desk()
    desk.system.query("UPDATE T_CST SET C_CR_LIM = ? WHERE C_ID = 1007", limit)  # it owes 151200
    assert ids(await desk.call("find_customers", percent, credit="near_limit")) == found


@virtual
async def test_a_few_customers_are_asked_about_one_by_one():
    desk = seeded_desk()
    answer = await desk.call("find_customers", status="on_hold", credit="blocked")
    assert ([customer["headroom"] for customer in answer["customers"]], len(desk.sent)) == (["-412.50", "18488.00"], 5)


@virtual
async def test_too_many_unpaid_orders_never_give_too_small_an_exposure():
    desk = seeded_desk()
    add_rows(desk, "T_ORD_H", [(60000 + n, 1002 + n % 40, "S", 20300615, 0, "") for n in range(520)])
    add_rows(desk, "T_ORD_H", [(70000, 1048, "S", 20300615, 10**8, "")])
    answers = await every_answer(desk, "find_customers", credit="near_limit")
    assert "stopped_early" in answers[0] and ids(*answers) == [1004, 1048]
    assert Decimal(answers[-1]["customers"][-1]["exposure"]) >= 10**6
