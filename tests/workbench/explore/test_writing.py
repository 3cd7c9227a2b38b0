"""Exploring a test system: every write is journalled, none is repeated, and what is left is told."""

import re

import pytest

from bridge.testing.loop import run
from bridge.workbench.explore.calls.call_log import CallLog
from bridge.writes.journal import Journal
from harness.virtual.backend import Fate, Mishap
from tests.workbench.explore.virtual_dig import other_service, stand_in

TABLES = ("T_CST", "T_ITM", "T_ORD_H", "T_ORD_L")


def contents(dig):
    return {table: set(dig.system.query(f"SELECT * FROM {table}")) for table in TABLES}


def writes_of(dig):
    return [(each.operation, each.arguments) for each in dig.system.landings if each.operation in dig.key.writes]


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    dig = stand_in(tmp_path_factory.mktemp("explored"))
    dig.before = contents(dig)
    dig.found = dig.explore(test_system=True)
    return dig


def test_the_sequence_is_found_with_all_that_a_plan_needs(explored):
    [sequence] = explored.findings("sequence")
    assert sequence["places"] == ["PROC_INS_41", "PROC_INS_42", "PROC_UPD_43", "PROC_DEL_45"]
    assert (sequence["cancel"], sequence["discard_is_guarded"]) == ("PROC_UPD_44.in.P1", True)
    assert (sequence["reference"], sequence["find_by_reference"]) == ("PROC_INS_41.in.P2", "PROC_QRY_32.in.P3")
    status = sequence["status"]
    assert (status["place"], status["draft_values"], status["gone_fault"]) == ("PROC_QRY_31.out.F3", ["I"], "ERR-1004")
    assert explored.score(writes=True).share_right == 1


def test_one_code_is_found_with_each_of_its_causes(explored):
    [fault] = [each for each in explored.findings("fault") if each["code"] == "ERR-3007"]
    assert {each["text"] for each in fault["conditions"]} == {
        "PROC_QRY_11.out.F3 is H or X",
        "PROC_QRY_11.out.F5 is Y",
        "PROC_INS_42.in.P3 times PROC_QRY_21.out.F3 is more than PROC_QRY_11.out.F4",
    }
    assert fault["changes_nothing"]


def test_a_recalculated_flag_is_a_side_effect_and_the_status_that_was_set_is_none(explored):
    effects = [each["places"] for each in explored.findings("side_effect") if each["places"][0] == "PROC_UPD_47"]
    assert effects == [["PROC_UPD_47", "PROC_QRY_11.out.F5", "PROC_QRY_12.out.R.F5"]]


def test_what_is_left_behind_is_what_the_database_shows(explored):
    before, after, told = explored.before, contents(explored), "\n".join(explored.found.left_behind)
    assert before["T_ITM"] == after["T_ITM"] and before["T_ORD_H"] <= after["T_ORD_H"]
    new_orders = after["T_ORD_H"] - before["T_ORD_H"]
    assert {status for _, _, status, *_ in new_orders} == {"X"}
    assert set(re.findall(r"The record (\d+) of PROC_INS_41", told)) == {str(order[0]) for order in new_orders}
    assert [(row[0], row[-1]) for row in after["T_CST"] - before["T_CST"]] == [(1012, "N")]
    assert re.findall(r'record (\d+) in \S+ was "Y", and is now "N"', told) == ["1012"]


def test_every_write_is_in_the_journal_and_those_in_doubt_are_counted(explored):
    rows = run(Journal(explored.stores[0]).latest(1000))
    assert len(rows) == len(writes_of(explored))
    in_doubt = sum(row.write.outcome == "unknown" for row in rows)
    assert f"{in_doubt} writes that the journal holds as unknown" in explored.found.left_behind[-1]
    assert '"ERR-3007"' in explored.found.left_behind[-1]


def test_a_run_that_is_killed_after_a_write_goes_on_without_repeating_one(explored, tmp_path, monkeypatch):
    dig, save = stand_in(tmp_path), CallLog.save

    def die_before_saving_a_line(log, call):
        if call.operation == "PROC_INS_42" and not call.fault and len(log.writes) > 60:
            raise KeyboardInterrupt
        return save(log, call)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CallLog, "save", die_before_saving_a_line)
        dig.explore(test_system=True)
    assert 0 < len(writes_of(dig)) < len(writes_of(explored))
    found = dig.explore(test_system=True)
    assert writes_of(dig) == writes_of(explored)
    assert found.left_behind == explored.found.left_behind


def test_a_write_whose_reply_is_lost_ends_the_run_and_is_not_sent_again(tmp_path):
    dig = stand_in(tmp_path, lambda operation: Fate(Mishap.REPLY_LOST if operation == "PROC_INS_41" else Mishap.NONE))
    for _ in range(2):
        found = dig.explore(test_system=True, calls=200)
        assert found.has_failed and "PROC_INS_41 got no clear answer" in found.stopped
        assert [operation for operation, _ in dig.sent].count("PROC_INS_41") == 1
        assert "the journal holds as unknown" in found.left_behind[-1]


def test_a_fault_after_an_effect_is_not_called_harmless(tmp_path):
    dig = stand_in(tmp_path)
    run_call = dig.system.run

    def takes_stock_before_refusing(name, arguments, lag=0.0):
        answer = run_call(name, arguments, lag)
        if "ERR-3011" in str(answer):
            dig.system.query("UPDATE T_ITM SET I_QOH = I_QOH - 1 WHERE I_QOH BETWEEN 1 AND 3")
        return answer

    dig.system.run = takes_stock_before_refusing
    found = dig.explore(test_system=True)
    [fault] = [each for each in dig.findings("fault") if each["code"] == "ERR-3011"]
    assert not fault["changes_nothing"] and '"ERR-3011"' not in found.left_behind[-1]
    assert any("although it answers ERR-3011" in each.text for each in found.discoveries.questions)


def test_a_wrong_guess_that_works_on_an_old_record_is_corrected_and_told(tmp_path):
    dig = other_service(tmp_path, "garage", 3)  # its first line goes to job 3, which was meant as a quantity
    found = dig.explore(test_system=True)
    score = dig.score(writes=True)
    assert (score.share_right, score.kinds["sequence"].recovered) == (1, 1)
    assert any('of the record "00000003"' in each for each in found.left_behind)
