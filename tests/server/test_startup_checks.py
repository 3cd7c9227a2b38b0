"""Settings and plans that do not do what they seem to: what they close, and what is said at start and in `doctor`."""

import json
from dataclasses import replace

import pytest

from bridge import Change, Dictionary, Draft, Field, Procedure, Toolset
from bridge.contract.model import UNTYPED, ContractField, Message, Operation, RecordType
from bridge.errors import UsageError
from bridge.server.startup_checks import StartupChecks
from bridge.settings import Settings
from tests.backends.python.repositories import settings_for
from tests.contract.built import ROOT, contract
from tests.in_process import calling
from tests.processes.session import command

CONTRACT = replace(
    contract(
        RecordType((ContractField("id", "string", min=1), ContractField("owner", "string", min=1))),
        Row=RecordType((ContractField("kind", "string"), ContractField("a.b", "string"))),
        Reply=RecordType((ContractField("rows", "Row", max=None), ContractField("extra", UNTYPED))),
    ),
    operations={
        **{name: Operation(name, ROOT, Message("Reply")) for name in ("GetItem", "PutItem", "DropItem")},
        "Notify": Operation("Notify", ROOT, None),
    },
)
OPENED = {"read": ["Get*"], "write": ["Put*", "Notify"]}
ID, OWNER = Field("item_id", "The item."), Field("owner_name", "Its owner.")
PUT = Procedure("PutItem", "Stores it.", writes=True, takes={"id": ID, "owner": OWNER}, gives={"id": ID})
WRONG_PATH = "[operations.Put]\nfailure_when = { path = 'Status', values = ['E'] }"


def checks(toolset=None, **sections):
    return StartupChecks(Settings.model_validate({"tools": {} if toolset else OPENED, **sections}), toolset, CONTRACT)


def toolset_with(plan):
    toolset = Toolset("items", Dictionary("Items"))

    @toolset.write(plan)
    async def store_item(steps):
        """Store it."""

    @toolset.read
    async def stock_of(legacy):
        """Count it."""

    return toolset


def rule(path, setting="failure_when", **more):
    return {setting: {"path": path, "values": ["E"], **more}}


@pytest.mark.parametrize("path", ["rows.kind", "rows.a.b", "extra.any.thing"])
def test_a_path_that_can_hold_a_value_is_accepted_without_a_word(path):
    assert checks(operations={"*Item": rule(path)}).warnings() == []


@pytest.mark.parametrize(
    ("operation", "table", "mistake"),
    [
        ("PutItem", rule("rows.Kind"), "the path of failure_when is rows.Kind, but rows has no Kind; it has kind, a.b"),
        ("PutItem", rule("result.rows.kind", "success_when"), "of success_when is result.rows.kind, but the reply has"),
        ("PutItem", rule("rows"), "rows is no single value"),
        ("PutItem", rule("rows.kind.code"), "kind has no code"),
        ("PutItem", rule("rows.kind", message="rows.text"), "the message of failure_when is rows.text"),
        ("Notify", rule("rows.kind"), "the operation has no reply"),
    ],
)
def test_a_path_that_the_reply_lacks_is_named_with_what_is_there(operation, table, mistake):
    (warning,) = checks(operations={operation: table}).warnings()
    assert warning.startswith(f"{operation} is closed for writes")
    assert mistake in warning


def test_a_glob_with_a_wrong_path_closes_each_open_write_and_spares_the_reads_a_warning():
    warnings = checks(operations={"*": rule("status")}).warnings()
    assert [warning.partition(" is closed")[0] for warning in warnings] == ["PutItem", "Notify"]


@pytest.mark.parametrize(
    ("curated", "sections", "words"),
    [
        (True, {"tools": {"read": ["*"]}}, "Beside a toolset, setting read restricts nothing"),
        (True, {"tools": {"write": ["Put*"], "surface": "catalog"}}, "write and surface restricts nothing"),
        (True, {"tools": {"approve": ["sto*"]}}, "nobody is asked before stock_of"),
        (False, {"tools": {**OPENED, "approve": ["*Item"]}}, "nobody is asked before GetItem:"),
        (False, {"operations": {"PutItem": {"cache": 5}}}, "cache does nothing for PutItem"),
        (False, {"operations": {"GetItem": rule("status")}}, "a reply of GetItem may go unnoticed"),
    ],
)
def test_a_restriction_that_restricts_nothing_gets_a_warning(curated, sections, words):
    (warning,) = checks(toolset_with(Change(PUT)) if curated else None, **sections).warnings()
    assert words in warning


def test_a_glob_that_matches_no_operation_stops_the_start():
    with pytest.raises(UsageError, match=r"operations.put\*: the WSDL offers no operation"):
        checks(operations={"put*": rule("rows.kind")}).require_known_names()


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        (Change(replace(PUT, operation="PutItems")), "PutItems: the backend does not offer it"),
        (
            Change(replace(PUT, takes={"id": ID})),
            "PutItem: the backend requires owner, which the procedure does not take",
        ),
        (
            Draft(open=PUT, commit=PUT, report=None, discard=replace(PUT, operation="DropItem")),
            "DropItem: a discard is given only item_id, and the backend also requires owner_name; a constant goes "
            "under fixed",
        ),
        (
            Draft(open=PUT, commit=PUT, report=None, discard=Procedure("DropItem", "Drops it.", writes=True)),
            "DropItem: a discard is given item_id, and it takes no such field",
        ),
    ],
)
def test_a_procedure_that_can_never_be_sent_is_reported(plan, why):
    assert checks(toolset_with(plan)).warnings() == [f"The plan of store_item can never send {why}."]


@pytest.mark.parametrize(
    ("tools", "tool", "arguments"),
    [
        ("write = 'Put'", "put", {}),
        ("write = 'Put'\nsurface = 'catalog'", "call_write_operation", {"operation": "Put", "arguments": {}}),
        ("write = 'Put'\napprove = 'Put'", "put", {}),
        ("toolset = 'tests.backends.shop_toolset'", "put", {}),
    ],
    ids=["generated", "catalog", "before approval", "curated"],
)
def test_a_write_with_a_wrong_path_is_refused_unsent(bench, caplog, tools, tool, arguments):
    shop = bench.shop()
    answer = bench.bridge(shop, f"[tools]\n{tools}\n{WRONG_PATH}")(tool, **arguments)
    assert (answer["error"], answer["outcome"], shop.requests) == ("not_allowed", "not_applied", [])
    assert "failure_when is Status" in answer["meaning"]
    assert "Put is closed for writes" in caplog.text


def test_a_read_with_a_wrong_path_still_answers(bench):
    call = bench.bridge(bench.shop(), "[operations.Get]\nsuccess_when = { path = 'Status', values = ['S'] }")
    assert call("get")["result"] == {"text": "done"}


def test_a_python_function_is_closed_by_a_wrong_path_and_judged_by_one_that_it_may_have(tmp_path):
    code = "def count() -> int: return 1\ndef post() -> dict: return {'status': 'E'}"
    sections = {"tools": {"write": ["*"]}, "operations": {"*": rule("status")}}
    with calling(settings_for(tmp_path, code, sections)) as call:
        answers = [call("count"), call("post")]
    assert [(each["error"], each["outcome"]) for each in answers] == [
        ("not_allowed", "not_applied"),
        ("backend_fault", "not_applied"),
    ]


def test_doctor_gives_the_same_warnings(bench):
    config = bench.config(bench.shop(), f"[tools]\nread = 'Get'\nwrite = 'Put'\napprove = '*t'\n{WRONG_PATH}")
    results = json.loads(command("doctor", "--json", "--config", config).stdout)["checks"]
    closed, idle = (each["message"] for each in results if (each["check"], each["status"]) == ("tools", "warning"))
    assert closed.startswith("Put is closed for writes")
    assert "nobody is asked before Get" in idle
