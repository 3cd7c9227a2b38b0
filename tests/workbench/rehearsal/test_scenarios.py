import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bridge.backends.soap.mock.server import MockServer
from bridge.cli import main
from bridge.cli.demo import stand_in
from bridge.errors import UsageError
from bridge.workbench.rehearsal.scenarios.run import differences
from bridge.workbench.rehearsal.scenarios.scenario_file import load_scenarios
from tests.backends.soap.canned import element, sequence, wsdl

DOCUMENTED = re.search(
    r"```toml\n(.*?)```", (Path(__file__).parents[3] / "docs/reference/checks.md").read_text(), re.DOTALL
)[1]
OPERATIONS = ["GetInvoice", "GetParcelWeight", "GetParcelRoute", "DeleteInvoice", "GetSalary"]


def depot():
    source = wsdl(
        element("Out", sequence(total="decimal")) + "".join(element(n, sequence(id="int")) for n in OPERATIONS)
    )
    forms = {
        "<portType": '<message name="{0}"><part name="body" element="t:{0}"/></message>',
        "</portType>": '<operation name="{0}"><input message="t:{0}"/><output message="t:Out"/></operation>',
        "</binding>": '<operation name="{0}"/>',
    }
    for place, form in forms.items():
        source = source.replace(place, "".join(map(form.format, OPERATIONS)) + place)
    return source


def check(folder, text, *flags):
    (path := folder / "scenarios.toml").write_text(text)
    return CliRunner().invoke(main, ["check", str(path), "--state", str(folder), "--rate", "off", *flags])


@pytest.mark.parametrize("surface", ["operations", "catalog"])
def test_generated_tools_are_picked_by_rank_and_a_write_only_by_name(tmp_path, surface):
    scenarios = """version = 1
    scenario = [
      { task = "fetch an invoice", arguments = { id = 1 }, expect = { result = { total = 1.5 } } },
      { task = "weight of a parcel", arguments = { id = 1 }, expect = { result = { total = 2 } } },
      { task = "get a parcel", arguments = { id = 1 } },
      { task = "get a parcel", tool = "GetParcelRoute", arguments = { id = "one" } },
      { task = "remove an invoice", arguments = { id = 1 } },
      { task = "x", tool = "DeleteInvoice", arguments = { id = 1, idempotency_key = "k" }, expect.outcome = "applied" },
      { task = "get a salary", arguments = { id = 1 } },
      { task = "x", tool = "GetSalary" },
      { task = "x", tool = "GetInvoise" },
      { task = "zebra" },
    ]"""
    (path := tmp_path / "depot.wsdl").write_text(depot())
    calls, opening = [], ["--read", "GetInvoice", "--read", "GetParcel*", "--write", "Delete*", "--surface", surface]
    with MockServer(str(path), log=calls.append) as mock:
        result = check(tmp_path, scenarios, "--wsdl", str(path), "--endpoint", mock.endpoint, "--json", *opening)
    report = json.loads(result.stdout)
    expected = [
        ("passed", ""),
        ("failed", 'result.total: expected 2, got "1.50"'),
        ("refused", "could mean GetParcelRoute or GetParcelWeight"),
        ("failed", "invalid_arguments: id"),
        ("refused", 'runs only when named: add tool = "DeleteInvoice"'),
        ("passed", ""),
        ("refused", "GetSalary, is closed"),
        ("refused", "GetSalary is closed"),
        ("refused", "did you mean GetInvoice?"),
        ("refused", "no tool matches"),
    ]
    for found, (status, words) in zip(report["scenarios"], expected, strict=True):
        assert found["status"] == status and words in "".join(found["problems"]), found
    assert (result.exit_code, report["passed"]) == (1, False)
    assert calls == ["200 GetInvoice", "200 GetParcelWeight", "200 DeleteInvoice"]


def test_documented_scenarios_pass_on_the_curated_demo(tmp_path, monkeypatch):
    monkeypatch.delattr(stand_in, "_saved_wsdl")  # only the server, in its own process, may start a stand-in
    result = check(tmp_path, DOCUMENTED, "--demo")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "4 of 4 passed.")
    assert "(get_customer_credit)" in result.stdout


@pytest.mark.parametrize(
    ("expected", "actual", "matches"),
    [
        (12.5, "12.50", True),
        (9007199254740993, "9007199254740993", True),
        (9007199254740993, 9007199254740992, False),
        ("12.5", "12.50", False),
        ("1", 1, False),
        (1, True, False),
        (True, 1, False),
        (0, "", False),
        (0, None, False),
        ({"is_null": True}, None, True),
        ({"is_null": True}, "", False),
        ({"a": 1}, {"a": 1, "b": 2}, True),
        ({"a": {"is_null": True}}, {}, False),
        ({}, [], False),
        ([], [1], False),
        ([1, 2], [2, 1], False),
        ([{"a": 1}], [{"a": 1, "b": 2}], True),
        ({"contains": [{"a": 2}], "length": 2}, [{"a": 1}, {"a": 2}], True),
        ({"contains": [1, 3]}, [1, 2], False),
        ({"contains": 1}, [], False),
        ({"length": 1}, [1, 2], False),
    ],
)
def test_matching(expected, actual, matches):
    assert (differences({"x": expected}, {"x": actual}) == []) == matches


def test_list_that_was_cut_for_paging_is_not_taken_for_whole():
    answer = {"rows": [1], "page": [{"path": "rows", "from": 0, "count": 1, "total": 9}]}
    assert "came in pages" in differences({"rows": [1]}, answer)[0]
    assert differences({"rows": {"contains": [1]}}, answer) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_exactly(tmp_path, encoding):
    text = (
        'version = 1\r\n[[scenario]]\r\ntask = "é"\r\narguments = { a = 12_345_678_901_234_567.89, b = [2030-01-02] }'
    )
    (path := tmp_path / "scenarios.toml").write_bytes(text.encode(encoding))
    [scenario] = load_scenarios(path)
    assert (scenario.task, scenario.arguments) == ("é", {"a": "12345678901234567.89", "b": ["2030-01-02"]})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = ", "not valid TOML"),
        ('[[scenario]]\ntask = "x"', "start it with version = 2"),
        ("version = 3\nnew = 1", "for a newer legacy-bridge"),
        ("version = 1", "start each scenario with"),
        ("version = 1\nscenario = [1]", "start each scenario with"),
        ('version = 1\n[[scenarios]]\ntask = "x"', "unknown key scenarios"),
        ('version = 1\nscenario = [{ task = "x" }, { task = "y", expected = {} }]', "scenario 2: unknown key expected"),
        ('version = 1\nscenario = [{ tool = "x" }]', "scenario 1: task needs"),
        ('version = 1\nscenario = [{ task = "x", expect = "ok" }]', "expect needs a table"),
        ('version = 1\nscenario = [{ task = "x", arguments.n = nan }]', "arguments holds inf or nan"),
    ],
)
def test_mistake_in_the_file_is_named(tmp_path, text, words):
    (path := tmp_path / "scenarios.toml").write_text(text)
    with pytest.raises(UsageError, match=words):
        load_scenarios(path)
