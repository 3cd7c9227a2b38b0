"""`check` and `doctor` run a dictionary's probes against real services."""

import json
from datetime import date
from functools import partial

import pytest

from bridge import Field, PackedDate, Rows
from bridge.workbench.doctor import probe_check
from bridge.workbench.rehearsal.probes.comparison import differences, with_today
from harness.stand_in import Fault
from tests.backends.soap.canned import XML, Endpoint, envelope
from tests.processes.session import command
from tests.promises.command_shapes import HERE as PROMISES

ORDERS = """
from bridge import *
PROBES = [Probe(f"probe {{n}}", "", [Exchange(*each) for each in calls]) for n, calls in enumerate({probes!r}, 1)]
DICTIONARY = Dictionary(
    "Orders",
    procedures=[
        Procedure("PROC_QRY_11", "", writes=False),
        Procedure("PROC_QRY_31", "", writes=False),
        Procedure("PROC_GONE", "", writes=False),
        Procedure("PROC_INS_41", "", writes=True),
    ],
    faults=[FaultCode("ERR-9999", "busy", "", "", effect="busy")],
    landmines=[Landmine(probe.name, "", "", probe=probe) for probe in PROBES],
)
"""
SHOP = """
from bridge import *
PROBE = Probe("probe", "", [Exchange({operation!r}, {{"Id": 1}}, {answer!r})])
GIVES = {{"Amount": Field("amount", "", {kind})}}
DICTIONARY = Dictionary(
    "Shop",
    procedures=[Procedure({operation!r}, "", writes={operation!r} != "GetInvoice", gives=GIVES, probe=PROBE)],
    faults=[FaultCode(code, "failed", "", "", effect="refused") for code in ("E1", "E2")],
)
"""
HARBOR = ("PROC_QRY_11", {"P1": 1004}, {"F2": "Harbor Supply"})
HEADER = ("PROC_INS_41", {"P1": 1001}, {"F1": "<order>"})


def checked(*words):
    """The exit code, and each probe's result by its name."""
    done = command("check", "--json", "--rate", "off", *words)
    report = json.loads(done.stdout)
    assert report["passed"] == (done.exit_code == 0)
    return done.exit_code, {each["probe"]: each for each in report["probes"]}


def statuses(results):
    return [each["status"] for each in results.values()]


@pytest.fixture
def backend(order_system, tmp_path):
    return "--wsdl", order_system.wsdl, "--state", tmp_path / "state"


@pytest.fixture
def check_orders(backend, tmp_path):
    def check(*probes, flags=()):
        (tmp_path / "semantics.py").write_text(ORDERS.format(probes=probes))
        return checked(tmp_path / "semantics.py", *backend, *flags)

    return check


@pytest.fixture
def check_shop(tmp_path):
    def check(reply, answer, *, operation="GetInvoice", kind="Kind()", settings=""):
        endpoint.reply = (500 if "Fault" in reply else 200), XML, envelope(reply)
        (tmp_path / "semantics.py").write_text(SHOP.format(operation=operation, answer=answer, kind=kind))
        (tmp_path / "settings.toml").write_text(f"version = 1\n{settings}")
        flags = ["--wsdl", wsdl, "--endpoint", endpoint.url, "--config", tmp_path / "settings.toml"]
        return checked(tmp_path, *flags, "--state", tmp_path, "--test-system")[1]["probe"]

    wsdl = tmp_path / "shop.wsdl"
    wsdl.write_text((PROMISES / "shop.wsdl").read_text().replace(' maxOccurs="unbounded"', ""))
    endpoint = Endpoint()
    yield check
    endpoint.stop()


def amount(text):
    return f"<t:Out><Amount>{text}</Amount></t:Out>"


def fault(code, text):
    return f"<s:Fault><faultcode>{code}</faultcode><faultstring>{text}</faultstring></s:Fault>"


def test_the_order_desks_probes_hold_in_one_run_and_their_writes_are_journalled(backend, order_system, tmp_path):
    code, results = checked("--toolset", "tools", "--test-system", *backend)

    assert (code, statuses(results).count("passed"), statuses(results).count("skipped")) == (0, 13, 2)
    sent = sum("QRY" not in each.operation for each in order_system.arrivals())
    journal = json.loads(command("writes", "list", "--json", "--limit", 999, "--state", tmp_path / "state").stdout)
    assert len(journal["writes"]) == sent > 50


def test_the_demos_probes_pass_whatever_was_done_to_its_data(tmp_path):
    (tmp_path / "demo-orders.db").write_text("not even a database")
    done = command("check", "--demo", "--state", tmp_path)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "15 probes: 3 passed, 12 skipped.")


def test_a_false_probe_is_named_with_its_entries_its_call_and_both_values(backend, order_system):
    order_system.query("UPDATE T_ITM SET I_PRC = 4400 WHERE I_ID = 'ROPE-12'")

    done = command("check", "--toolset", "tools", "--rate", "off", *backend)

    assert done.exit_code == 1
    assert (
        'false    Reading items\n         PROC_QRY_21 {"P1": "ROPE-12"}: F3: expected 4250, found 4400' in done.stdout
    )
    assert "field price (T_ITM I_PRC)" in done.stdout and "procedure PROC_QRY_22" in done.stdout
    assert done.stdout.endswith("15 probes: 2 passed, 1 false, 12 skipped.\n")


def test_a_scenario_file_alone_runs_no_probe(backend, order_system, tmp_path):
    order_system.query("UPDATE T_ITM SET I_PRC = 4400")
    (file := tmp_path / "scenarios.toml").write_text(
        'version = 1\nscenario = [{ task = "x", tool = "get_order", arguments = { order_id = 50001 } }]'
    )

    done = command("check", file, "--toolset", "tools", "--json", *backend)

    assert (done.exit_code, list(json.loads(done.stdout))) == (0, ["passed", "scenarios"])
    assert "PROC_QRY_21" not in [each.operation for each in order_system.arrivals()]


def test_a_bare_dictionary_is_taken_as_a_file_a_folder_or_a_toolset(backend, tmp_path):
    (folder := tmp_path / "found out").mkdir()
    (folder / "semantics.py").write_text(ORDERS.format(probes=[[HARBOR]]))

    for words in ([folder], ["--toolset", folder], ["--toolset", folder / "semantics.py"]):
        assert statuses(checked(*words, *backend)[1]) == ["passed"]


@pytest.mark.parametrize(("source", "words"), [("1 / 0", "ZeroDivisionError"), ("", "must define one")])
def test_a_file_without_a_dictionary_is_refused(backend, tmp_path, source, words):
    (tmp_path / "semantics.py").write_text(source)
    done = command("check", tmp_path / "semantics.py", *backend)
    assert done.exit_code == 2 and words in done.stderr


def test_nothing_to_check_is_refused(backend):
    done = command("check", *backend)
    assert done.exit_code == 2 and "nothing to check" in done.stderr


def test_only_what_the_dictionary_calls_a_read_runs_outside_a_test_system(check_orders, order_system):
    unlisted = ("PROC_DEL_45", {"P1": 50185}, {})
    by_flag = ("PROC_QRY_31", {"P1": 50001}, {})

    code, results = check_orders([HARBOR], [HARBOR, HEADER], [unlisted], [by_flag], flags=["--write", "*_31"])

    assert (code, statuses(results)) == (0, ["passed", "skipped", "skipped", "skipped"])
    assert [each.operation for each in order_system.arrivals()] == ["PROC_QRY_11"]


def test_an_operation_that_nothing_opens_is_not_called_on_a_test_system_either(check_orders, order_system):
    _, results = check_orders([("PROC_DEL_45", {"P1": 50185}, {})], flags=["--test-system"])
    assert (statuses(results), order_system.arrivals()) == (["skipped"], [])


def test_a_write_probe_that_turns_false_stops_and_says_what_it_wrote(check_orders, order_system):
    wrong = ("PROC_QRY_31", {"P1": "<order>"}, {"F1": "<order>", "F4": "<today>", "F3": "O"})

    code, results = check_orders([HEADER, wrong, HEADER], flags=["--test-system"])

    assert (code, len(order_system.arrivals())) == (1, 2)
    assert results["probe 1"]["problems"] == [
        'PROC_QRY_31 {"P1": 50403}: F3: expected "O", found "I"',
        "It had made 1 write by then. Nothing was undone.",
    ]


def test_a_write_whose_reply_is_lost_is_not_called_false_or_sent_again(check_orders, order_system):
    order_system.arm("PROC_INS_41", Fault.REPLY_LOST)

    code, results = check_orders([HEADER], [HEADER], flags=["--test-system"])

    assert (code, statuses(results), len(order_system.arrivals())) == (1, ["not_run", "not_run"], 1)
    assert "may or may not have been applied" in results["probe 1"]["problems"][0]


def test_a_backend_that_is_down_makes_nothing_false_and_is_left_alone(check_orders, order_system):
    order_system.arm("PROC_QRY_11", Fault.BAD_GATEWAY)
    code, results = check_orders([HARBOR], [HARBOR])
    assert (code, statuses(results), len(order_system.arrivals())) == (1, ["not_run", "not_run"], 1)


def test_one_undeclared_fault_for_every_call_ends_the_run_before_an_account_is_locked(check_orders, order_system):
    _, results = check_orders(*([("PROC_QRY_11", {"P1": absent}, {})] for absent in range(4)))
    assert (statuses(results), len(order_system.arrivals())) == (["false", "not_run", "not_run", "not_run"], 2)


def test_a_probe_that_cannot_be_sent_does_not_hold_up_the_others(check_orders):
    unset, unfit = (("PROC_QRY_11", {"P1": value}, {}) for value in ("<nobody>", "one"))
    busy = ("PROC_QRY_11", {"P1": 1004}, "ERR-9999")

    _, results = check_orders([unset], [unfit], [("PROC_GONE", {}, {})], [busy], [HARBOR])

    assert statuses(results) == ["not_run", "not_run", "not_run", "skipped", "passed"]


@pytest.mark.parametrize("operation", ["GetInvoice", "PostInvoice"])
@pytest.mark.parametrize(
    ("reply", "answer", "status"),
    [
        (fault("s:Server", "e1: no such invoice"), "E1", "passed"),
        (fault("s:Client.E1", "No"), "E1", "passed"),
        (fault("s:Server", "E10"), "E1", "false"),
        (fault("E2", "The log has E1"), "E1", "false"),
        (fault("s:Server", "E1"), {}, "false"),
        (fault("s:Server", "Database down"), "E1", "not_run"),
        (amount(0), "7", "false"),
        (amount(7), "7", "passed"),
        (amount(7), {"Amount": 7}, "passed"),
        (amount(7), {}, "false"),
    ],
)
def test_a_fault_is_matched_as_the_bridge_matches_it(check_shop, operation, reply, answer, status):
    settings = "faults.infrastructure = ['down']\noperations.'*'.success_when = { path = 'Amount', values = [0] }"
    assert check_shop(reply, answer, operation=operation, settings=settings)["status"] == status


@pytest.mark.parametrize(
    ("kind", "fits", "unfit"),
    [("Money()", 1250, 12.5), ("PackedDate()", 20260131, 31012026), ("Codes({'1': 'one'})", 1, 2)],
)
def test_a_value_that_its_kind_cannot_read_makes_that_field_false(check_shop, kind, fits, unfit):
    check = partial(check_shop, answer={}, kind=kind)
    assert check(amount(fits))["status"] == "passed"
    result = check(amount(unfit))
    assert (result["status"], result["misfits"]) == ("false", ["field amount (GetInvoice Amount)"])


@pytest.mark.parametrize(
    ("expected", "found", "said"),
    [
        ({"R": [{"a": 1}, "..."]}, {"R": [{"a": 1, "b": 2}, {"a": 5}]}, []),
        ({"R": [{"a": 1}, "..."]}, {"R": {"a": "1"}}, []),
        ({"R": [], "S": ["..."]}, {}, []),
        ({"R": [{}, {}, "..."]}, {"R": [{}]}, ["R: expected at least 2 rows, found 1"]),
        ({"R": [{}]}, {"R": [{}, {}]}, ["R: expected 1 row, found 2"]),
        ({"R": [{"a": 1}, "..."]}, {"R": [{"a": 2}, {"a": 1}]}, ["R[0].a: expected 1, found 2"]),
        ({"a": "<x>", "b": "<x>"}, {"a": 1, "b": 2}, ["b: expected 1, found 2"]),
        ({"a": "<x>"}, {}, ['a: expected "<x>", found nothing']),
        ({"a": {"b": 1}}, {"a": "text"}, ['a: expected an object, found "text"']),
        ({"a": 1}, {"a": [1]}, ["a: expected 1, found a list"]),
        ({"a": "007"}, {"a": "7"}, ['a: expected "007", found "7"']),
    ],
)
def test_a_reply_is_compared_with_the_part_that_is_expected(expected, found, said):
    assert list(differences(expected, found, {})) == said


def test_today_is_spelt_as_the_field_at_its_place_spells_it():
    fields = {"list/R": Field("rows", "", Rows({"D": Field("day", "", PackedDate("CYYDDD"))}))}
    filled = with_today({"list": {"R": [{"D": "<today>"}]}, "other": "<today>"}, [fields], date(2026, 2, 1))
    assert filled == {"list": {"R": [{"D": "126032"}]}, "other": 20260201}


def doctor(*flags):
    done = command("doctor", "--json", "--toolset", "tools", "--rate", "off", *flags)
    checks = [each for each in json.loads(done.stdout)["checks"] if each["check"] == "probes"]
    return done.exit_code, {each["status"]: "\n".join([each["message"], *each["details"]]) for each in checks}


def test_doctor_only_warns_of_data_that_has_moved_on_and_never_writes(backend, order_system):
    order_system.query("UPDATE T_ITM SET I_QOH = 5")

    code, said = doctor(*backend)

    assert (code, list(said)) == (0, ["ok", "warning", "skipped"])
    assert "F4: expected 800, found 5" in said["warning"] and "field price" in said["warning"]
    assert all("QRY" in each.operation for each in order_system.arrivals())


def test_doctor_fails_a_field_that_the_dictionary_can_no_longer_read(backend, order_system):
    order_system.query("UPDATE T_ORD_H SET O_DT = 1260131 WHERE C_ID = 1001")

    code, said = doctor(*backend)

    assert code == 1
    assert "R[0].F4: found 1260131, which is not a date as YYYYMMDD, so field date (T_ORD_H O_DT)" in said["failed"]
    assert said["failed"].count("is not a date") == 1


def test_doctor_keeps_to_its_budget(backend, order_system, monkeypatch):
    monkeypatch.setattr(probe_check, "CALLS", 6)
    assert "2 of 15 passed" in doctor(*backend)[1]["ok"]
    assert len(order_system.arrivals()) == 5


def test_doctor_runs_no_probe_on_a_backend_that_is_down(backend, order_system):
    order_system.set_outage(True)
    flags = "--wsdl", PROMISES.parents[1] / "wsdl/orders.wsdl", "--endpoint", order_system.endpoint
    assert list(doctor(*flags, *backend[2:])[1]) == ["skipped"]
    assert order_system.arrivals() == []
