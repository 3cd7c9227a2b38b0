"""The order desk against the stand-in, judged from its tables."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.in_process import calling, settings_for
from tests.tools.seeded import lines

STRANDED = 50185


@pytest.fixture
def call(order_system, tmp_path):
    with calling(settings_for(order_system, tmp_path)) as call:
        yield call


def tables(order_system):
    return [order_system.query(f"SELECT * FROM {table}") for table in ("T_CST", "T_ITM", "T_ORD_H", "T_ORD_L")]


def add_draft(order_system, day):
    order_system.query("INSERT INTO T_ORD_H (C_ID, O_STS, O_DT, O_TOT) VALUES (1002, 'I', ?, 0)", day)
    return order_system.query("SELECT MAX(O_ID) FROM T_ORD_H")[0][0]


def test_an_order_is_placed_and_reads_back_in_words_decimals_and_dates(call, order_system):
    placed = call("place_order", customer_id=1001, lines=lines(ROPE_12=2, BOLT_M8=3))
    assert (placed["outcome"], placed["status"], placed["total"]) == ("applied", "open", "86.05")
    order = call("get_order", order_id=placed["order_id"])
    assert order["date"] == date.today().isoformat()
    assert [(line["item_id"], line["unit_price"], line["amount"]) for line in order["lines"]] == [
        ("ROPE-12", "42.50", "85.00"),
        ("BOLT-M8", "0.35", "1.05"),
    ]
    assert order_system.query("SELECT I_QOH FROM T_ITM WHERE I_ID = 'ROPE-12'") == [(798,)]


def test_an_order_costs_its_writing_calls_and_one_read_that_both_verifies_and_reports_it(call, order_system):
    placed = call("place_order", customer_id=1001, lines=lines(ROPE_12=2, BOLT_M8=3))
    operations = [arrival.operation for arrival in order_system.arrivals()]
    assert operations == ["PROC_INS_41", "PROC_INS_42", "PROC_INS_42", "PROC_UPD_43", "PROC_QRY_31"]
    assert placed["evidence"] == "read_back"


@pytest.mark.parametrize(
    ("customer", "wanted", "error", "says", "cleanup"),
    [
        (1004, lines(BOLT_M8=1), "customer_blocked", "is on hold and 412.50 over its 5000.00 limit", "done"),
        (
            1007,
            lines(BOLT_M8=1),
            "customer_blocked",
            "release_hold will let this customer order up to 18488.00",
            "done",
        ),
        (1007, lines(ROPE_12=500), "customer_blocked", "is 2762.00 more than the 18488.00", "done"),
        (1009, lines(BOLT_M8=1), "customer_blocked", "is closed", "done"),
        (1012, lines(BOLT_M8=1), "customer_blocked", "still flagged as blocked", "done"),
        (1010, lines(ROPE_12=400), "credit_limit_exceeded", "The order of 17000.00 is", "done"),
        (1001, lines(PUMP_200=2) * 2, "insufficient_stock", "PUMP-200 has 3 in stock, and 4 were ordered", "done"),
        (1001, lines(BOLT_M8=1, rope=1), "item_not_found", "'rope'", "done"),
        (9999, lines(BOLT_M8=1), "customer_not_found", "find_customers", "none"),
        (1001, [{"item_id": "BOLT\x01", "quantity": 1}], "invalid_arguments", "", "done"),
        (1001, lines(BOLT_M8=0), "invalid_arguments", "lines[0].quantity", "none"),
        (1001, [], "invalid_arguments", "lines", "none"),
    ],
)
def test_a_failed_order_says_why_and_leaves_nothing(call, order_system, customer, wanted, error, says, cleanup):
    before = tables(order_system)
    refusal = call("place_order", customer_id=customer, lines=wanted)
    assert (refusal["error"], refusal["outcome"], refusal["cleanup"]) == (error, "not_applied", cleanup)
    assert says in refusal["meaning"] + refusal["remediation"]
    assert tables(order_system) == before


def test_a_refusal_keeps_the_backends_own_words(call):
    raw = call("place_order", customer_id=1004, lines=lines(BOLT_M8=1))["raw"]
    assert (raw["code"], raw["text"]) == ("ERR-3007", "CONSTRAINT VIOLATION SEGMENT 4")


def test_credit_is_added_up_over_every_page(call, order_system):
    ((cents, orders),) = order_system.query(
        "SELECT SUM(O_TOT), COUNT(*) FROM T_ORD_H WHERE C_ID = 1001 AND O_STS IN ('O', 'S')"
    )
    credit = call("get_customer_credit", customer_id=1001)
    assert orders > 10
    assert (Decimal(credit["exposure"]), Decimal(credit["headroom"])) == (
        Decimal(cents) / 100,
        50000 - Decimal(cents) / 100,
    )


@pytest.mark.parametrize(
    ("customer", "reasons", "helps"),
    [
        (1001, [], False),
        (1004, ["on_hold", "over_limit"], False),
        (1007, ["on_hold"], True),
        (1009, ["closed"], False),
        (1012, ["stale_block"], True),
    ],
)
def test_what_credit_foretells_is_what_a_release_and_an_order_bring(call, customer, reasons, helps):
    credit = call("get_customer_credit", customer_id=customer)
    assert ([reason["code"] for reason in credit["reasons"]], credit["release_would_help"]) == (reasons, helps)
    assert credit["can_order"] == (not reasons)
    call("release_hold", customer_id=customer)
    ordered = call("place_order", customer_id=customer, lines=lines(BOLT_M8=1))["outcome"] == "applied"
    assert ordered == (helps or not reasons)


def test_release_leaves_over_limit_customer_blocked(call):
    released = call("release_hold", customer_id=1004)
    assert (released["outcome"], released["status"], released["can_order"]) == ("applied", "active", False)
    assert [reason["code"] for reason in released["reasons"]] == ["over_limit"]


@pytest.mark.parametrize(("customer", "error"), [(1009, "customer_closed"), (1001, "not_on_hold")])
def test_release_touches_no_customer_who_is_not_held(call, order_system, customer, error):
    order_system.query("UPDATE T_CST SET C_CR_BLK = 'Y' WHERE C_ID = 1009")
    refusal = call("release_hold", customer_id=customer)
    assert (refusal["error"], refusal["outcome"]) == (error, "not_applied")
    assert "PROC_UPD_47" not in [arrival.operation for arrival in order_system.arrivals()]


def test_cancelling_reads_the_restock_back(call):
    cancelled = call("cancel_order", order_id=50399)
    assert (cancelled["outcome"], cancelled["status"]) == ("applied", "cancelled")
    assert cancelled["restocked"][0] == {"item_id": "ROPE-12", "quantity": 4, "stock_before": 800, "stock_after": 804}


@pytest.mark.parametrize(
    ("order", "advice"), [(50397, "return"), (50018, "Nothing needs doing"), (STRANDED, "cleanup_")]
)
def test_only_an_open_order_is_cancelled(call, order, advice):
    refusal = call("cancel_order", order_id=order)
    assert (refusal["error"], refusal["outcome"]) == ("wrong_order_status", "not_applied")
    assert advice in refusal["remediation"]


def test_clean_up_lists_first_and_then_removes_only_old_drafts(call, order_system):
    days = [(date.today() - timedelta(age)).strftime("%Y%m%d") for age in (0, 1, 2)]
    today, yesterday, older, undated = (add_draft(order_system, day) for day in (*days, 0))
    before = tables(order_system)
    listed = call("cleanup_incomplete_orders")
    assert [draft["order_id"] for draft in listed["incomplete_orders"] if draft["removable"]] == [STRANDED, older]
    assert ("outcome" in listed, tables(order_system)) == (False, before)
    done = call("cleanup_incomplete_orders", order_ids=[today, STRANDED, yesterday, older, undated, 50399, 7, older])
    assert (done["outcome"], done["removed"]) == ("applied", [STRANDED, older])
    assert [left["order_id"] for left in done["left"]] == [today, yesterday, undated, 50399, 7]
    assert order_system.query("SELECT O_ID FROM T_ORD_H WHERE O_STS = 'I'") == [(today,), (yesterday,), (undated,)]
    assert call("cleanup_incomplete_orders", order_ids=[today])["outcome"] == "not_applied"


@pytest.mark.parametrize("limit", [7, 10, 48])
@pytest.mark.parametrize(
    ("tool", "filters", "query"),
    [
        ("find_customers", {}, "SELECT C_ID FROM T_CST"),
        ("find_items", {}, "SELECT I_ID FROM T_ITM"),
        ("list_orders", {"status": "shipped"}, "SELECT O_ID FROM T_ORD_H WHERE O_STS = 'S'"),
    ],
)
def test_cursors_lead_through_every_row_once(call, order_system, tool, filters, query, limit):
    keys, cursor = [], ""
    while cursor is not None:
        page = call(tool, **filters, limit=limit, cursor=cursor)
        cursor = page.pop("next_cursor", None)
        (rows,) = page.values()
        assert 0 < len(rows) <= limit
        keys += [(next(iter(row.values())),) for row in rows]
    assert keys == order_system.query(f"{query} ORDER BY 1")


def test_a_long_order_is_read_with_a_cursor(call, order_system):
    numbers = "WITH RECURSIVE N(N) AS (SELECT 3 UNION SELECT N + 1 FROM N WHERE N < 130)"
    order_system.query(f"{numbers} INSERT INTO T_ORD_L SELECT ?, N, 'BOLT-M8', 1, 35 FROM N", STRANDED)
    first = call("get_order", order_id=STRANDED)
    rest = call("get_order", order_id=STRANDED, cursor=first["next_cursor"])
    assert [line["line"] for line in first["lines"] + rest["lines"]] == list(range(1, 131))
    assert "next_cursor" not in rest


def test_names_keep_their_accents_and_markup_stays_text(call):
    assert call("find_customers", name="müller & s")["customers"][0]["name"] == "Müller & Söhne Werftbedarf"
    assert [row["customer_id"] for row in call("find_customers", name="mu\u0308ller")["customers"]] == [1003]
    assert call("find_customers", name="</P1><P2>A</P2>") == {"customers": []}


def test_another_customers_damaged_record_does_not_hide_a_name_as_typed(call, order_system):
    order_system.query("UPDATE T_CST SET C_NM = C_NM || CHAR(7) WHERE C_ID = 1002")
    found = call("find_customers", name="harbor")
    assert found["customers"][0]["customer_id"] == 1004 and "other spellings failed" in found["stopped_early"]
    assert call("find_customers", name="supply harbor")["error"] == "backend_fault"


def test_a_wrong_id_or_cursor_is_an_error_and_not_an_empty_list(call):
    assert call("list_orders", customer_id=9999)["error"] == "customer_not_found"
    assert call("list_orders", cursor="abc")["error"] == "invalid_arguments"


def test_an_unknown_status_letter_is_reported_not_guessed(call, order_system):
    order_system.query("UPDATE T_CST SET C_STS = 'Q' WHERE C_ID = 1001")
    order_system.query("UPDATE T_ORD_H SET O_STS = 'Z', O_DT = 20260231 WHERE O_ID = 50399")
    credit, order = call("get_customer_credit", customer_id=1001), call("get_order", order_id=50399)
    assert (credit["status"], credit["can_order"], credit["release_would_help"]) == ("unknown (Q)", None, False)
    assert (order["status"], order["date"], len(order["warnings"])) == ("unknown (Z)", "20260231", 2)
    assert "'Q'" in credit["warnings"][0]
    assert call("release_hold", customer_id=1001)["error"] == "unknown_status"
    assert call("cancel_order", order_id=50399)["outcome"] == "not_applied"
