"""Exploring with reads is a guest: it keeps to its budget, asks nothing twice, and backs off."""

import json
import stat
from dataclasses import replace
from random import Random

import pytest

from bridge.backends.interface import Fault
from bridge.contract.model import ContractField
from bridge.testing.loop import elapsed
from bridge.testing.script import SoapFault
from bridge.workbench.recording.call import RecordedCall
from experiments.archaeology.frame.in_process import InProcess
from experiments.archaeology.frame.service import Failure, Service
from experiments.archaeology.key import Column, Id
from harness.virtual.backend import Fate, Mishap
from tests.workbench.explore.virtual_dig import Dig, stand_in


def requests(dig):
    return [json.dumps(each, sort_keys=True) for each in dig.sent]


def test_reads_recover_the_stand_ins_dictionary_and_ask_again_only_for_a_new_fault(tmp_path):
    dig = stand_in(tmp_path)
    found = dig.explore()
    assert dig.score().mistakes() == []
    assert (found.stopped, found.left_behind, found.calls) == (None, [], len(dig.sent))
    assert {operation for operation, _ in dig.sent} == set(dig.key.reads)  # its writes are open too
    assert len(dig.sent) - len(set(requests(dig))) == len({each["code"] for each in dig.findings("fault")})
    assert all(each["evidence"] for kind in ("link", "code", "date", "money", "paging") for each in dig.findings(kind))
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_each_of_several_keys_that_exclude_one_another_is_found(tmp_path):
    service = Service(Random(1), lambda failure: SoapFault("Client", failure.code), Failure("E1", ""))
    number, name, unknown, both = Id(), Id(str), Failure("E2", ""), Failure("E3", "")
    orders = [
        {"id": n, "name": f"CO-{7 * n:04}", "note": f"note {n}", "lines": [{"text": f"a {n}"}, {"text": f"b {n}"}]}
        for n in range(501, 521)
    ]
    header = {"id": number, "name": name, "note": Column(str)}

    @service.operation({}, {"rows": [{"id": number, "note": Column(str)}]})
    def list_orders():
        return {"rows": orders}

    keys = {"id": number, "name": name}

    @service.operation(keys, {**header, "lines": [{"text": Column(str)}]}, unknown, both, optional=list(keys))
    def get_order(id, name):
        both.unless(not (id and name))
        return unknown.find({each[key]: each for each in orders for key in keys}, id or name)

    backend = InProcess(service)
    dig = Dig(tmp_path, backend, backend.contract, service.key.reads, key=service.key)
    dig.explore()
    assert dig.score().kinds["link"].misses == []


def test_a_closed_operation_is_never_called_even_if_a_recording_has_it(tmp_path):
    dig = stand_in(tmp_path)
    del dig.access["PROC_QRY_11"]
    saved = [
        RecordedCall(name, {"P1": 1001}, is_answered=False) for name in ("PROC_QRY_11", "PROC_INS_41", "PROC_QRY_32")
    ]
    dig.explore([saved], calls=40)
    assert not {"PROC_QRY_11", "PROC_INS_41"} & {operation for operation, _ in dig.sent}
    assert ("PROC_QRY_32", {"P1": 1001}) in dig.sent[:10]


def test_retries_count_towards_the_budget(tmp_path):
    calls = iter(range(1000))
    dig = stand_in(tmp_path, lambda operation: Fate(Mishap.REPLY_LOST if next(calls) % 3 == 2 else Mishap.NONE))
    for budget in (3, 10):
        dig.sent.clear()
        found = dig.explore(calls=budget)
        assert found.calls == len(dig.system.landings) == budget
        assert (found.stopped, found.has_failed) == (f"The budget of {budget} calls is spent.", False)
        dig.system.landings.clear()


def test_a_run_that_was_cut_short_goes_on_and_one_that_finished_starts_afresh(tmp_path):
    dig = stand_in(tmp_path)
    for name in set(dig.access) - {"PROC_QRY_11", "PROC_QRY_12"}:
        del dig.access[name]
    assert dig.explore(calls=15).stopped
    first = set(requests(dig))
    dig.sent.clear()
    resumed = dig.explore()
    assert not resumed.stopped and not first & set(requests(dig)) and resumed.exchanges > len(first)
    assert dig.explore(calls=0).discoveries == resumed.discoveries

    dig.system.db.execute("UPDATE T_CST SET C_STS = 'Q' WHERE C_STS = 'H'")
    dig.explore()
    assert ["A", "Q", "X"] in [each["values"] for each in dig.findings("code")]


def test_the_calls_to_another_backend_are_not_resumed(tmp_path, caplog):
    dig = stand_in(tmp_path)
    dig.explore(calls=5)
    first = requests(dig)
    dig.sent.clear()
    dig.explore(calls=5, name="another")
    assert requests(dig) == first
    assert "another backend" in caplog.text and (tmp_path / "reads.previous.jsonl").exists()


def test_a_read_that_times_out_is_left_alone(tmp_path, caplog):
    dig = stand_in(tmp_path, lambda operation: Fate(travel=60) if operation == "PROC_QRY_32" else Fate())
    dig.explore(calls=60)
    assert [operation for operation, _ in dig.sent].count("PROC_QRY_32") == 1
    assert "PROC_QRY_32 was left alone" in caplog.text
    assert dig.findings("paging")


def test_a_backend_that_goes_down_ends_the_run_with_what_was_found(tmp_path):
    calls = iter(range(1000))
    dig = stand_in(tmp_path, lambda operation: Fate(Mishap.UNREACHABLE if next(calls) >= 50 else Mishap.NONE))
    found = dig.explore()
    assert found.has_failed and "could not be called" in found.stopped
    assert len(dig.sent) <= 53 and dig.findings("paging")


def test_a_busy_fault_that_nothing_declares_slows_it_down_and_is_no_finding(tmp_path):
    dig, arrivals = stand_in(tmp_path), []
    answer = dig.backend.call

    async def two_a_second(operation, arguments, deadline):
        arrivals.append(elapsed())
        if sum(time > elapsed() - 1 for time in arrivals) > 2:
            raise Fault("Server", "E77", blame="server")
        return await answer(operation, arguments, deadline)

    dig.backend.call = two_a_second
    dig.explore(calls=100)
    assert "E77" not in (tmp_path / "reads.jsonl").read_text() + (tmp_path / "findings.json").read_text()
    assert sum(later - earlier < 1 for earlier, later in zip(arrivals, arrivals[2:], strict=False)) <= 3


def test_a_backend_that_stays_busy_ends_the_run(tmp_path):
    dig = stand_in(tmp_path, lambda operation: Fate(Mishap.BUSY))
    found = dig.explore()
    assert found.has_failed and "lower --rate" in found.stopped
    assert len(dig.sent) == 4 and not found.discoveries.findings


@pytest.mark.parametrize("name", ["password", "apiKey"])
def test_an_operation_that_takes_a_secret_is_not_called(tmp_path, name):
    dig = stand_in(tmp_path)
    request = dig.contract.operations["PROC_QRY_21"].input.type
    record = dig.contract.record(request)
    with_secret = record.with_field(ContractField(name, record.fields[0].type))
    dig.contract = replace(dig.contract, types={**dig.contract.types, request: with_secret})
    dig.explore(calls=20)
    assert len(dig.sent) == 20 and "PROC_QRY_21" not in {operation for operation, _ in dig.sent}
