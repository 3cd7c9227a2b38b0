"""The dictionary that is written from discoveries runs, says what was found and no more, and keeps edits."""

import runpy
import subprocess
import sys
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import html
from markdown_it import MarkdownIt

from bridge import Codes, Exchange, Kind, Pages
from bridge.dictionary.codec import decode, encode
from bridge.dictionary.markdown import probes
from bridge.workbench.explore.findings import (
    CodeFinding,
    DateFinding,
    Discoveries,
    Exploration,
    MoneyFinding,
    Question,
)
from bridge.workbench.explore.guesses import Guess, Guesses
from bridge.workbench.explore.output import write_outputs
from bridge.workbench.explore.output.semantics import describe
from tests.workbench.explore.output.discoveries import (
    DEPOT,
    DEPOT_ACCESS,
    DEPOT_FOUND,
    STAND_IN,
    at,
    contract_of,
    fault,
    found,
    places,
)
from tests.workbench.onboard.services import element, wsdl
from tests.workbench.onboard.test_generated_text import NASTY

ROOT = Path(__file__).parents[4]
ORDERS = contract_of(ROOT / "wsdl/orders.wsdl")
ACCESS = {name: "read" if "QRY" in name else "write" for name in ORDERS.operations}


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    (file := tmp_path_factory.mktemp("depot") / "depot.wsdl").write_text(wsdl(DEPOT, address="http://127.0.0.1:9/"))
    return contract_of(file)


def write(out, discoveries=STAND_IN, guesses=None, contract=ORDERS, access=ACCESS):
    return write_outputs(out, contract, access, Exploration(discoveries=discoveries, calls=1, exchanges=1), guesses)


def loaded(out):
    return runpy.run_path(str(out / "semantics.py"))["DICTIONARY"]


def procedures(discoveries, guesses=None, contract=ORDERS, access=ACCESS):
    described = describe(contract, access, discoveries, guesses).operations
    return {name.removeprefix("PROC_"): each.procedure for name, each in described.items()}


def test_the_source_makes_the_dictionary_with_one_field_for_each_column(tmp_path):
    assert write(tmp_path) == []
    dictionary = loaded(tmp_path)
    assert dictionary == describe(ORDERS, ACCESS, STAND_IN, None).dictionary
    by_name = {each.operation: each for each in dictionary.procedures}
    order, orders = by_name["PROC_QRY_31"], by_name["PROC_QRY_32"]
    assert all(order.gives[column] is orders.gives[column] for column in order.gives)
    assert orders.takes["P1"] is by_name["PROC_QRY_11"].takes["P1"]
    assert decode(order.gives, {"F1": 5, "F2": 6, "F3": "I", "F4": 20310117, "F5": 1250, "F6": "x"}, []) == {
        "id_3": 5,
        "id_1": 6,
        "code_2": "I",
        "date_1": date(2031, 1, 17),
        "amount_2": Decimal("12.50"),
        "reference": "x",
    }
    assert orders.pages == Pages("R", ("MORE", "Y"), ("after", "id_3"))
    assert order.gives["F5"].probe.exchanges[0].answer["F2"] == "Harbor Supply"
    assert order.probe.exchanges == [Exchange("PROC_QRY_31", {"P1": 50399}, {})]
    assert [each.title for each in dictionary.landmines] == [
        "PROC_INS_41, PROC_INS_42 and PROC_UPD_43 are one write",
        f"PROC_UPD_43 also changes {by_name['PROC_QRY_22'].gives['F4'].name}",
    ]


def test_nested_records_and_lists_are_converted_in_place(depot):
    given = procedures(DEPOT_FOUND, contract=depot, access=DEPOT_ACCESS)
    head = {"Id": 1, "ShipTo": 2, "BillTo": 3, "V1": 0}
    note = {"Head": head, "Lines": {"Line": [{"ItemNo": "a", "V4": 1500}]}, "V2": [2031017]}
    assert decode(given["ZX10"].gives, {"Note": note}, []) == {
        "id": 1,
        "ship_to": 2,
        "head_bill_to": 3,
        "date_1": None,
        "line": [{"item_no": "a", "amount_1": Decimal("1.500")}],
        "items": [{"date_2": date(2031, 1, 17)}],
    }
    assert encode(given["ZX30"], {"line": [{"amount_2": 2}]}) == {"Lines": {"Line": [{"V4": 2000}]}}
    assert given["ZX20"].pages == Pages("Row", offset=("offset", 1), total="Count", size=2, size_argument="page_size")
    untyped = given["ZX40"]
    assert untyped.pages == Pages("Any/T")
    assert list(decode(untyped.gives, {"C1": "5", "C2": "b"}, []).values()) == ["b", Decimal("0.005")]


def test_a_large_message_is_taken_apart_only_where_something_was_found(tmp_path):
    parts = "".join(element(f"Part{n}", "".join(element(f"V{m}", "int") for m in range(10))) for n in range(10))
    (file := tmp_path / "large.wsdl").write_text(
        wsdl({"Get": ("", element("Reply", parts))}, address="http://127.0.0.1:9/")
    )
    discoveries = Discoveries(findings=[found(MoneyFinding, "Get.out.Reply.Part9.V0")])
    gives = procedures(discoveries, contract=contract_of(file), access={"Get": "read"})["Get"].gives
    assert list(gives) == [*(f"Reply/Part{n}" for n in range(9)), *(f"Reply/Part9/V{m}" for m in range(10))]


def test_a_read_sends_the_blanks_of_its_example_and_a_write_does_not(depot):
    given = procedures(DEPOT_FOUND, contract=depot, access=DEPOT_ACCESS)
    assert encode(given["ZX20"], {}) == {"Q": {"V1": 0, "V2": ""}}
    assert encode(given["ZX40"], {}) == {"Options": {}}
    assert encode(given["ZX30"], {"id": 7}) == {"Id": 7, "Lines": {}}


@pytest.mark.parametrize(
    "findings",
    [
        [found(DateFinding, "QRY_31.out.F4", form=None)],
        [found(DateFinding, "QRY_31.out.F4", form="YYYYMMDD"), found(MoneyFinding, "QRY_32.out.R.F4")],
        [found(DateFinding, "QRY_31.out.F4", form="YYMMDD"), found(DateFinding, "QRY_32.out.R.F4", form="DDMMYY")],
    ],
)
def test_a_value_whose_form_is_in_doubt_is_not_converted(findings):
    field = procedures(replace(STAND_IN, findings=findings))["QRY_31"].gives["F4"]
    assert (field.kind, "not converted" in field.meaning) == (Kind(), True)


def _refusal(operation, code="E-1", cause="state", changes_nothing=True):
    return fault(operation, code, cause, f"{operation}.in.P1", changes_nothing=changes_nothing)


@pytest.mark.parametrize(
    ("findings", "effects"),
    [
        ([_refusal("UPD_43"), _refusal("QRY_31")], ["refused"]),
        ([_refusal("QRY_31")], ["unknown"]),
        ([_refusal("UPD_43"), _refusal("UPD_44", changes_nothing=False)], ["unknown"]),
        ([_refusal("UPD_43"), _refusal("UPD_44", cause=None)], ["unknown"]),
        ([_refusal("UPD_43", code="1004")], ["unknown"]),
        ([_refusal("UPD_43", cause=None)], []),
        ([replace(_refusal("UPD_43", code="04"), in_reply=at("UPD_43.out.F1"))], []),
        ([_refusal("UPD_43", code="Server"), _refusal("UPD_43", code="E-*")], []),
    ],
)
def test_a_fault_is_a_refusal_only_where_writes_have_shown_it(findings, effects):
    dictionary = describe(ORDERS, ACCESS, Discoveries(findings=findings), None).dictionary
    assert [each.effect for each in dictionary.faults] == effects


def test_guesses_are_marked_and_decide_nothing():
    names = {at("QRY_31.out.F3"): Guess("status", "How far it is"), at("UPD_43"): Guess("get_total", "Only reads.")}
    given = procedures(STAND_IN, Guesses(names=names, code_words={at("QRY_31.out.F3"): {"O": "open"}}))
    status = given["QRY_32"].takes["P2"]
    assert (status.name, status.kind) == ("status", Codes({"O": "open", "S": "S", "C": "C", "X": "X", "I": "I"}))
    assert status.meaning.count("model's guess") == 2
    assert (given["UPD_43"].writes, "model's guess" in given["UPD_43"].meaning) == (True, True)


def test_hostile_text_stays_text_in_source_that_ruff_accepts(tmp_path, depot):
    text = f"{NASTY}\n# x | `a``<b>` [l](http://x) " * 2
    probe = (Exchange("ZX10", {text: [text, 1e22, None, True]}, {"R": [{"V": "'\"'"}, "..."]}),)
    findings = [
        found(CodeFinding, "ZX20.in.Q.V2", values=(text, "", 7), summary=text, probe=probe),
        fault("ZX30", text.replace("*", ""), "state", "ZX30.in.Id", summary=text),
        *DEPOT_FOUND.findings,
    ]
    discoveries = replace(DEPOT_FOUND, findings=findings, questions=[Question(places("ZX20.in.Q.V2"), text)])
    guesses = Guesses(names={at("ZX20.in.Q.V2"): Guess("dictionary", text), at("ZX10"): Guess("o", text)})
    write(tmp_path / "hostile", discoveries, guesses, depot, DEPOT_ACCESS)
    write(tmp_path / "plain")
    assert list(probe) in [each.exchanges for each in probes(loaded(tmp_path / "hostile"))]
    for command in (["check"], ["format", "--diff"]):
        done = subprocess.run([sys.executable, "-m", "ruff", *command, tmp_path], cwd=ROOT, capture_output=True)
        assert done.returncode == 0, done.stdout.decode()
    for name in ("dictionary.md", "questions.md"):
        page = html.fromstring(MarkdownIt().enable("table").render((tmp_path / "hostile" / name).read_text("utf-8")))
        assert page.xpath("//img | //b | //script | //a[not(starts-with(@href, '#'))]") == []
        assert (len(page.xpath("//h1")), "</script><img" in page.text_content()) == (1, True)


def test_business_data_is_only_in_probes_and_for_the_owner(tmp_path):
    write(tmp_path)
    write(tmp_path / "bare", replace(STAND_IN, findings=[replace(each, probe=()) for each in STAND_IN.findings]))
    assert "Harbor" not in (tmp_path / "bare/semantics.py").read_text()
    for name in ("semantics.py", "dictionary.md", "questions.md"):
        assert "Harbor" in (tmp_path / name).read_text()
        assert sys.platform == "win32" or (tmp_path / name).stat().st_mode & 0o077 == 0


def test_an_edited_file_is_kept_and_the_fresh_one_goes_beside_it(tmp_path):
    write(tmp_path, Discoveries())
    (tmp_path / "semantics.py").write_text("# mine")
    assert write(tmp_path) == ["Your edits to semantics.py are kept. The fresh one is semantics.py.new."]
    assert (tmp_path / "semantics.py").read_text() == "# mine"
    assert "Money()" in (tmp_path / "semantics.py.new").read_text()
    assert "Is Harbor" in (tmp_path / "questions.md").read_text()
