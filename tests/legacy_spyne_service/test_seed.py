from datetime import date, datetime

from harness.stand_in import StandIn
from legacy_spyne_service.database import restore_seed
from tests.legacy_spyne_service.wire import tables

EXPOSURE = "(SELECT COALESCE(SUM(O_TOT), 0) FROM T_ORD_H H WHERE H.C_ID = T_CST.C_ID AND O_STS IN ('O', 'S'))"


def test_seed_is_a_wholesalers_worth_of_data_and_the_same_in_every_process(service, tmp_path):
    assert [len(rows) for rows in tables(service)[:3]] == [48, 60, 402]
    with StandIn(tmp_path) as other:
        restore_seed(service.db)
        assert tables(other) == tables(service)


def test_totals_match_lines_and_every_reference_resolves(service):
    lines = "(SELECT SUM(L_QTY * L_PRC) FROM T_ORD_L L WHERE L.O_ID = T_ORD_H.O_ID)"
    assert service.query(f"SELECT O_STS, O_TOT FROM T_ORD_H WHERE O_TOT IS NOT {lines}") == [("I", 0)]
    joined = service.query("SELECT 1 FROM T_ORD_L JOIN T_ITM USING (I_ID) NATURAL JOIN T_ORD_H NATURAL JOIN T_CST")
    assert len(joined) == len(tables(service)[3])


def test_only_the_four_known_customers_cannot_order(service):
    odd = f"SELECT C_ID, C_STS, C_CR_BLK, {EXPOSURE} > C_CR_LIM FROM T_CST"
    assert [row for row in service.query(odd) if row[1:] != ("A", "N", 0)] == [
        (1004, "H", "Y", 1),
        (1007, "H", "N", 0),
        (1009, "X", "N", 0),
        (1012, "A", "Y", 0),
    ]
    harbor = service.query(f"SELECT C_NM, C_CR_LIM, {EXPOSURE} FROM T_CST WHERE C_ID = 1004")
    assert harbor == [("Harbor Supply", 5000_00, 5412_50)]


def test_first_customer_has_headroom_and_exposure_that_spans_pages(service):
    ((limit, exposure),) = service.query(f"SELECT C_CR_LIM, {EXPOSURE} FROM T_CST WHERE C_ID = 1001")
    counts = dict(service.query("SELECT O_STS, COUNT(*) FROM T_ORD_H WHERE C_ID = 1001 GROUP BY 1"))
    assert (limit, counts["S"], counts["O"]) == (50_000_00, 13, 2)
    assert limit - exposure > 40_000_00


def test_known_items(service):
    items = service.query("SELECT I_ID, I_PRC, I_QOH FROM T_ITM")
    assert {("BOLT-M8", 35, 50_000), ("ROPE-12", 42_50, 800), ("PUMP-200", 189_00, 3)} <= set(items)


def test_one_old_draft_is_stranded(service):
    ((order, day),) = service.query("SELECT O_ID, O_DT FROM T_ORD_H WHERE O_STS = 'I'")
    assert (date.today() - datetime.strptime(str(day), "%Y%m%d").date()).days in (200, 201)
    assert service.query("SELECT L_NO FROM T_ORD_L WHERE O_ID = ?", order) == [(1,), (2,)]
