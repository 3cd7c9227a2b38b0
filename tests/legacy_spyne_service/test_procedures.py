from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from tests.legacy_spyne_service.wire import ORDSYS, SoapFault, tables, texts

LARGEST = 2**63 - 1


def order_in(service, status):
    return service.query("SELECT MIN(O_ID) FROM T_ORD_H WHERE O_STS = ?", status)[0][0]


def stock(call, item):
    return int(call("PROC_QRY_21", item)[3])


def assert_refused(service, call, text, operation, *arguments):
    before = tables(service)
    with pytest.raises(SoapFault) as caught:
        call(operation, *arguments)
    fault = caught.value
    assert (fault.code, str(fault)) == ("Server", text)
    assert [element.tag for element in fault.detail.iter()] == [f"{{{ORDSYS}}}{tag}" for tag in ("ERR", "CD", "TXT")]
    assert texts(fault.detail) == text.split(" ", 1)
    assert tables(service) == before


def test_order_is_header_lines_finalize_and_only_finalize_takes_stock(call):
    days = {f"{date.today():%Y%m%d}"}
    (order,) = call("PROC_INS_41", 1001, "<é&'\"> twenty chars")
    days.add(f"{date.today():%Y%m%d}")
    assert call("PROC_INS_42", order, "ROPE-12", 2) == ["1"]
    assert call("PROC_INS_42", order, "ROPE-12", 3) == ["2"]
    assert call("PROC_QRY_31", order) in [[order, "1001", "I", day, "0", "<é&'\"> twenty chars"] for day in days]
    assert call("PROC_QRY_33", order) == [["1", "ROPE-12", "2", "4250"], ["2", "ROPE-12", "3", "4250"], "N"]
    assert stock(call, "ROPE-12") == 800
    assert call("PROC_UPD_43", order) == ["21250"]
    assert call("PROC_QRY_31", order)[2::2] == ["O", "21250"]
    assert stock(call, "ROPE-12") == 795


def test_line_keeps_the_price_of_the_moment_it_was_added(service, call):
    order = call.draft(1001, ("BOLT-M8", 10))
    service.query("UPDATE T_ITM SET I_PRC = 99")
    assert call("PROC_UPD_43", order) == ["350"]


def test_same_header_twice_is_two_headers(call):
    orders = call("PROC_INS_41", 1001, "TWICE") + call("PROC_INS_41", 1001, "TWICE")
    assert len(set(orders)) == 2
    assert [row[0] for row in call.rows("PROC_QRY_32", None, None, "TWICE")] == orders
    assert call.rows("PROC_QRY_32", None, None, "twice") == call.rows("PROC_QRY_32", None, None, "TWI") == []


def test_delete_removes_the_lines_and_the_id_is_never_used_again(service, call):
    before = tables(service)
    order = call.draft(1001, ("BOLT-M8", 1))
    assert call("PROC_DEL_45", order) == ["0"]
    assert tables(service) == before
    assert call.draft(1001) == order + 1


@pytest.mark.parametrize(
    ("customer", "quantity"),
    [(1007, 1), (1009, 1), (1012, 1), (1004, 1), (1001, 999_999)],
    ids=["hold", "closed", "stale flag", "hold and over limit", "over limit and out of stock"],
)
def test_every_credit_problem_looks_the_same_and_shows_only_at_finalize(service, call, customer, quantity):
    order = call.draft(customer, ("BOLT-M8", quantity))
    assert_refused(service, call, "ERR-3007 CONSTRAINT VIOLATION SEGMENT 4", "PROC_UPD_43", order)


def test_limit_can_be_reached_but_not_passed_and_counts_open_and_shipped_orders(service, call):
    service.query("INSERT INTO T_CST (C_ID, C_NM, C_STS, C_CR_LIM, C_CR_BLK) VALUES (7, 'New', 'A', 234, 'N')")
    for status in "IOSCX":
        service.query("INSERT INTO T_ORD_H (C_ID, O_STS, O_DT, O_TOT) VALUES (7, ?, 20200101, 100)", status)
    order = call.draft(7, ("BOLT-M8", 1))
    assert call.ending("PROC_UPD_43", order) == "ERR-3007"
    service.query("UPDATE T_CST SET C_CR_LIM = 235 WHERE C_ID = 7")
    assert call("PROC_UPD_43", order) == ["35"]
    call("PROC_UPD_47", 7, "A")
    assert call("PROC_QRY_11", 7)[4] == "N"


def test_stock_is_summed_per_item_and_a_shortage_takes_nothing(service, call):
    order = call.draft(1001, ("ROPE-12", 1), ("PUMP-200", 2), ("PUMP-200", 2))
    assert_refused(service, call, "ERR-3011 CONSTRAINT VIOLATION SEGMENT 7", "PROC_UPD_43", order)


def test_racing_orders_never_oversell(call):
    orders = [call.draft(1001, ("PUMP-200", 1)) for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        endings = Counter(pool.map(lambda order: call.ending("PROC_UPD_43", order), orders))
    assert endings == {"ok": 3, "ERR-3011": 9}
    assert stock(call, "PUMP-200") == 0


def test_cancel_restocks_but_leaves_the_block_flag(call):
    (order,) = [row[0] for row in call.rows("PROC_QRY_32", 1004, "O", None)]
    assert call("PROC_UPD_44", order) == ["0"]
    assert call("PROC_QRY_31", order)[2] == "X"
    assert (stock(call, "BOLT-M8"), stock(call, "ROPE-12")) == (50_500, 801)
    assert call("PROC_QRY_11", 1004)[4] == "Y"


@pytest.mark.parametrize(
    ("customer", "status", "flag"),
    [(1004, "A", "Y"), (1007, "A", "N"), (1009, "A", "N"), (1012, "A", "N"), (1012, "H", "N"), (1001, "X", "N")],
)
def test_setting_any_status_silently_recalculates_the_block_flag(call, customer, status, flag):
    assert call("PROC_UPD_47", customer, status) == ["0"]
    assert call("PROC_QRY_11", customer)[2::2] == [status, flag]


def test_setting_a_status_can_block_a_customer_who_was_not(service, call):
    service.query("UPDATE T_CST SET C_CR_LIM = 1 WHERE C_ID = 1007")
    call("PROC_UPD_47", 1007, "A")
    assert call("PROC_QRY_11", 1007)[4] == "Y"


@pytest.mark.parametrize(
    ("operation", "rest", "statuses"),
    [
        ("PROC_INS_42", ("BOLT-M8", 1), "OSCX"),
        ("PROC_UPD_43", (), "OSCX"),
        ("PROC_DEL_45", (), "OSCX"),
        ("PROC_UPD_44", (), "ISCX"),
    ],
)
def test_order_in_the_wrong_state_or_missing_is_refused(service, call, operation, rest, statuses):
    for status in statuses:
        assert_refused(service, call, "ERR-2005 INVALID STATE TRANSITION", operation, order_in(service, status), *rest)
    assert_refused(service, call, "ERR-1004 RECORD NOT FOUND SEGMENT 3", operation, 1, *rest)


def test_missing_records_are_told_apart_only_by_segment(service, call):
    missing = {
        "ERR-1002 RECORD NOT FOUND SEGMENT 1": [("PROC_QRY_11", LARGEST), ("PROC_INS_41", -1), ("PROC_UPD_47", 1, "A")],
        "ERR-1003 RECORD NOT FOUND SEGMENT 2": [
            ("PROC_QRY_21", "bolt-m8"),
            ("PROC_QRY_21", ""),
            ("PROC_INS_42", order_in(service, "I"), "BOLT", 1),
        ],
        "ERR-1004 RECORD NOT FOUND SEGMENT 3": [("PROC_QRY_31", 1), ("PROC_QRY_33", 1)],
    }
    for text, calls in missing.items():
        for request in calls:
            assert_refused(service, call, text, *request)


def test_invalid_parameters_are_refused(service, call):
    order = call.draft(1001)
    for request in [
        *(("PROC_INS_42", order, "BOLT-M8", quantity) for quantity in (0, -1, 1_000_000, LARGEST)),
        *(("PROC_UPD_47", 1001, status) for status in ("a", "", "AH", "O")),
        ("PROC_QRY_12", None, "Z"),
        ("PROC_QRY_32", None, "A"),
        ("PROC_INS_41", 1001, "x" * 21),
    ]:
        assert_refused(service, call, "ERR-1001 INVALID PARAMETER", *request)
    assert call.ending("PROC_INS_41", 1001, "é" * 20) == "ok"


def test_numbers_too_large_to_store_are_refused(service, call):
    placed = call.draft(1001, ("ROPE-12", 1))
    call("PROC_UPD_43", placed)
    service.query("UPDATE T_ITM SET I_PRC = ?, I_QOH = ?", LARGEST, LARGEST)
    assert_refused(service, call, "ERR-1001 INVALID PARAMETER", "PROC_UPD_43", call.draft(1001, ("ROPE-12", 2)))
    assert_refused(service, call, "ERR-1001 INVALID PARAMETER", "PROC_UPD_44", placed)


def test_finalize_needs_a_line(service, call):
    assert_refused(service, call, "ERR-2006 EMPTY SET", "PROC_UPD_43", call.draft(1001))


def test_failure_half_way_through_a_procedure_is_rolled_back(service, call):
    order = call.draft(1001, ("ROPE-12", 1))
    service.query("CREATE TRIGGER BROKEN BEFORE UPDATE ON T_ORD_H BEGIN SELECT RAISE(FAIL, 'broken'); END")
    assert_refused(service, call, "ERR-9001 ABEND", "PROC_UPD_43", order)


@pytest.mark.parametrize("damage", ["C_NM = 'Bell' || CHAR(7)", "C_CR_LIM = 'lots'", "C_CR_LIM = 1.5"])
def test_stored_value_that_the_contract_cannot_carry_is_an_abend(service, call, damage):
    service.query(f"UPDATE T_CST SET {damage} WHERE C_ID = 1001")
    assert_refused(service, call, "ERR-9001 ABEND", "PROC_QRY_11", 1001)
    assert_refused(service, call, "ERR-9001 ABEND", "PROC_QRY_12")


def test_rows_inserted_from_outside_are_served_as_they_are(service, call):
    service.query("INSERT INTO T_ORD_H VALUES (9, 1001, 'Z', 19991231, 5, NULL)")
    assert call("PROC_QRY_31", 9) == ["9", "1001", "Z", "19991231", "5", ""]
    assert call("PROC_QRY_32", 1001, None, "")[0][0] == "9"


@pytest.mark.parametrize(
    ("operation", "filters", "sql"),
    [
        ("PROC_QRY_12", (None, None), "T_CST"),
        ("PROC_QRY_12", (None, "H"), "T_CST WHERE C_STS = 'H'"),
        ("PROC_QRY_22", (None,), "T_ITM"),
        ("PROC_QRY_32", (None, None, None), "T_ORD_H"),
        ("PROC_QRY_32", (1001, "S", None), "T_ORD_H WHERE C_ID = 1001 AND O_STS = 'S'"),
    ],
)
def test_following_the_pages_gives_every_row_once_in_key_order(service, call, operation, filters, sql):
    expected = [list(map(str, row)) for row in service.query(f"SELECT * FROM {sql} ORDER BY 1")]
    assert call.rows(operation, *filters) == expected != []


def test_page_holds_ten_rows_and_says_more_only_if_there_are(call):
    order = call.draft(1001, *[("BOLT-M8", 1)] * 11)
    for after, numbers, more in [(None, range(1, 11), "Y"), (1, range(2, 12), "N"), (11, [], "N")]:
        *rows, flag = call("PROC_QRY_33", order, after)
        assert ([int(row[0]) for row in rows], flag) == (list(numbers), more)


@pytest.mark.parametrize(
    ("operation", "fragment", "keys"),
    [
        ("PROC_QRY_12", "HARBOR", ["1004"]),
        ("PROC_QRY_12", "MÜLLER & SÖ", ["1003"]),
        ("PROC_QRY_12", "éclusiers", ["1015"]),
        ("PROC_QRY_12", "e\u0301clusiers", ["1015"]),
        ("PROC_QRY_12", "o'dowd", ["1013"]),
        ("PROC_QRY_12", "%", []),
        ("PROC_QRY_12", "H_rbor", []),
        ("PROC_QRY_22", "pump-2", ["PUMP-200"]),
        ("PROC_QRY_22", "CRÊPE", ["TAPE-19", "TAPE-25", "TAPE-50"]),
        ("PROC_QRY_22", "%", ["GLOVE-08", "GLOVE-09", "GLOVE-10"]),
        ("PROC_QRY_22", "200Bilge", []),
    ],
)
def test_fragment_is_plain_text_in_any_case(call, operation, fragment, keys):
    assert [row[0] for row in call(operation, fragment)[:-1]] == keys
