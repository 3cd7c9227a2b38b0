"""What `onboard --explore` makes of findings. They are made by hand here, so that no test waits for the digging."""

import asyncio
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from bridge import DraftState, Legacy, ToolError
from bridge.dictionary.markdown import probes
from bridge.toolset.declaration import declared_tools
from bridge.toolset.loader import load_toolset
from bridge.workbench.explore.findings import CodeFinding, Discoveries, Exploration, Question, ReplyStatus
from bridge.workbench.explore.guesses import Guess, Guesses
from bridge.workbench.onboard.explored import exploring
from bridge.workbench.onboard.explored.toolset import explored_toolset
from tests.workbench.explore.output.discoveries import (
    DEPOT,
    DEPOT_ACCESS,
    DEPOT_FOUND,
    ORDER_ENTRY,
    STAND_IN,
    at,
    contract_of,
    found,
)
from tests.workbench.explore.output.test_output import ACCESS, ORDERS
from tests.workbench.onboard.running import connect_in_process, edit, onboard, own_toolset
from tests.workbench.onboard.services import Service, wsdl
from tests.workbench.onboard.test_generated_text import NASTY

ROOT = Path(__file__).parents[3]
WRITES = ["--write", "PROC_INS_*", "--write", "PROC_UPD_43", "--write", "PROC_DEL_45"]
PLAN = "proc_ins_41_and_commit"


@pytest.fixture
def explorations(monkeypatch):
    """The settings and options of each exploration. It finds `explorations.discoveries`."""

    class Explorations(list):
        discoveries = STAND_IN

    async def explore(settings, options, progress):
        asked.append((settings, options))
        return Exploration(discoveries=asked.discoveries, calls=7, exchanges=7, left_behind=["Order 50404 stays."])

    asked = Explorations()
    monkeypatch.setattr(exploring, "explore", explore)
    return asked


@pytest.fixture
def generate(explorations, out):
    def run(*flags):
        return onboard(ROOT / "wsdl/orders.wsdl", out, "--endpoint", "http://127.0.0.1:9/", "--generate-only", *flags)

    return run


def live_tools(out):
    with own_toolset():
        return declared_tools(load_toolset(str(out / "toolset")))


def test_the_unedited_toolset_gives_business_values_and_places_an_order(explorations, order_system, out, in_process):
    flags = ["--rate", "off", "--state", out.parent / "state", "--read", "PROC_QRY_*", *WRITES, "--explore"]
    report = onboard(order_system.wsdl, out, *flags).report
    assert (report["status"], report["checks"][0]["detail"]) == ("validated", "5 of 5 reads answered from the backend.")
    edit(out, "# toolset =", "toolset =")

    async def use():
        async with connect_in_process("--config", str(out / "legacy-bridge.toml")) as agent:
            tool = next(each for each in (await agent.client.list_tools()).tools if each.name == PLAN)
            _, quantity = tool.input_schema["properties"]["lines"]["items"]["required"]
            lines = [{"id_2": "ROPE-12", quantity: 2}]
            placed = await agent.call(PLAN, {"id_1": 1001, "lines": lines})
            refused = await agent.call(PLAN, {"id_1": 1001, "lines": [*lines, {"id_2": "none", quantity: 1}]})
            first = await agent.call("proc_qry_32", {"id_1": 1001, "code_2": "S", "limit": 1})
            rest = await agent.call("proc_qry_32", {"id_1": 1001, "code_2": "S", "cursor": first.data["next_cursor"]})
            return placed.data, refused.data, first.data, rest.data

    placed, refused, first, rest = asyncio.run(use())
    assert (placed["outcome"], placed["evidence"], placed["amount_2"]) == ("applied", "read_back", "85.00")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", placed["date_1"])
    assert (refused["error"], refused["outcome"], refused["cleanup"]) == ("not_found_err_1003", "not_applied", "done")
    assert order_system.query("SELECT O_ID, O_STS FROM T_ORD_H WHERE O_ID > 50402") == [(placed["id_3"], "O")]
    shipped = order_system.query("SELECT O_ID FROM T_ORD_H WHERE C_ID = 1001 AND O_STS = 'S' ORDER BY 1")
    assert ([(row["id_3"],) for row in first["rows"] + rest["rows"]], "next_cursor" in rest) == (shipped, False)


def test_only_what_is_opened_is_explored_and_only_when_asked(explorations, run, config, out, in_process, monkeypatch):
    asked = []
    guesses = Guesses(names={at("ListItems"): Guess("list_stock", "")}, code_words={at("ListItems.out.Item.Id"): {}})
    monkeypatch.setattr(exploring, "propose_names", lambda *given: asked.append(given) or guesses)
    explorations.discoveries = Discoveries()
    model = config('[model]\nurl = "http://127.0.0.1:9/v1"\nname = "scripted"')
    flags = ["--read", "ListItems", "--read", "DeleteItem", "--write", "Frobnicate", "--explore", "--test-system"]
    notes = run(model, *flags).report["notes"]
    run()
    (settings, options), (_, later) = explorations
    assert (settings.tools.read, settings.tools.write) == (["ListItems"], ["Frobnicate"])
    assert [(each.calls, each.test_system) for each in (options, later)] == [(500, True), (0, False)]
    assert {"Not explored: DeleteItem (it looks like a write).", "Left behind: Order 50404 stays."} <= set(notes)
    assert (len(asked), next(iter(live_tools(out)))) == (1, "list_stock")
    assert run("--no-explore", "--generate-only").report["exploration"] is None


@pytest.mark.parametrize(
    "flags",
    [["--test-system"], ["--calls", "5"], *(["--explore", "--recording", file] for file in ("absent.jsonl", __file__))],
)
def test_a_mistake_in_the_flags_writes_nothing(generate, out, flags):
    assert (generate(*flags).exit_code, out.exists()) == (2, False)


def test_a_plan_is_live_only_with_all_its_writes_opened_and_their_failures_known(generate, explorations, out):
    def note(*flags):
        return next(each for each in generate("--explore", *flags).report["notes"] if PLAN in each)

    assert "PROC_DEL_45 must be opened" in note("--read", "PROC_QRY_*", *WRITES[:4])
    assert (PLAN in live_tools(out), "proc_ins_41" in live_tools(out)) == (False, True)
    explorations.discoveries = replace(STAND_IN, statuses=[ReplyStatus(at("UPD_43.out.F1"), 0)])
    assert "must get success_when" in note("--read", "PROC_QRY_*", *WRITES)
    rule = 'success_when = { path = "F1", values = [0] }'
    assert f"# [operations.PROC_UPD_43]\n# {rule}\n" in (out / "legacy-bridge.toml").read_text()
    edit(out, "[tools]", f'[operations."PROC_*"]\n{rule}\n[tools]')
    assert f"legacy-bridge prove {PLAN}" in note()
    assert (PLAN in live_tools(out), "proc_ins_41" in live_tools(out)) == (True, False)


def test_business_data_stays_with_its_owner_and_out_of_the_image(generate, out):
    out.mkdir()
    (out / "my calls.jsonl").write_text('{"format": "legacy-bridge recording", "version": 1}\n')
    generate("--read", "PROC_QRY_*")
    generate("--explore", "--target", "hf", "--recording", out / "my calls.jsonl")
    with_data = [file for file in out.rglob("*") if file.is_file() and file.suffix != ".whl"]
    with_data = [file for file in with_data if b"Harbor" in file.read_bytes()]
    assert {file.relative_to(out).parts[0] for file in with_data} == {"explore", "report.html", "report.json"}
    assert sys.platform == "win32" or {file.stat().st_mode & 0o077 for file in with_data} == {0}
    for name in (".gitignore", ".dockerignore"):
        assert (out / name).read_text().splitlines()[1:] == [
            "/explore",
            "/report.html*",
            "/report.json*",
            r"/my\ calls.jsonl",
        ]

    def probe_names():
        with own_toolset():
            return [each.name for each in probes(load_toolset(str(out / "toolset")).dictionary)]

    assert "Money at PROC_QRY_11.out.F4" in probe_names()
    (out / "explore/probes.json").unlink()
    assert probe_names() == []


def test_edits_are_kept(generate, out):
    generate("--explore", "--read", "PROC_QRY_*")
    for name in ("toolset/tools.py", "explore/questions.md"):
        (out / name).write_text("# mine")
    notes = generate().report["notes"]
    assert [(out / name).read_text() for name in ("toolset/tools.py", "explore/questions.md")] == ["# mine"] * 2
    assert "Money()" in (out / "toolset.new/semantics.py").read_text()
    assert sum("Your edits to" in note for note in notes) == 2


def test_the_page_draws_each_link_and_shows_hostile_text_as_text(generate, explorations, out):
    findings = [replace(each, summary=NASTY) for each in STAND_IN.findings]
    explorations.discoveries = replace(STAND_IN, findings=findings, questions=[Question((), NASTY)])
    generate("--explore", "--read", "PROC_QRY_*")
    page = html.fromstring((out / "report.html").read_bytes())
    assert page.xpath("//*[@id='map']/g/text/text()") == ["id_1", "id_3", "id_2"]
    assert page.xpath("//*[@id='map']/g[3]/g[circle/@class='key']/title/text()") == ["id_2: PROC_QRY_22.out.R.F1"]
    assert len(page.xpath("//*[@id='findings']/tr")) == len(findings)
    assert page.get_element_by_id("questions").text_content().strip() == NASTY
    assert (page.xpath("//img | //link | //*[@src]"), len(page.xpath("//script"))) == ([], 1)


def saved_toolset(folder, contract=ORDERS, access=ACCESS, discoveries=STAND_IN, guesses=None):
    made = explored_toolset("shop", contract, access, discoveries, guesses, ())
    (folder / "toolset").mkdir(parents=True)
    for name, text in made.files.items():
        (folder / "toolset" / name).write_text(text, "utf-8")
    return made


@pytest.mark.parametrize(
    ("unseen", "lacks"),
    [
        ({"discard": None}, ["discard"]),
        ({"find_by_reference": None}, ["find"]),
        ({"status": None, "reference": None, "lines": ()}, ["find", "state"]),
    ],
)
def test_a_plan_has_only_the_parts_that_were_found(tmp_path, unseen, lacks):
    findings = [replace(each, **unseen) if each is ORDER_ENTRY else each for each in STAND_IN.findings]
    saved_toolset(tmp_path, discoveries=replace(STAND_IN, findings=findings))
    plan = live_tools(tmp_path)[PLAN].plan
    assert [part for part in ("discard", "find", "state") if not getattr(plan, part)] == lacks
    assert plan.takes_reference == ("find" not in lacks)


def test_nested_and_hostile_findings_give_a_toolset_that_runs_and_passes_ruff_and_mypy(tmp_path):
    (file := tmp_path / "depot.wsdl").write_text(wsdl(DEPOT, address="http://127.0.0.1:9/"))
    codes = found(CodeFinding, "ZX30.in.V2", values=(NASTY, "b"))
    guesses = Guesses(names={at("ZX20"): Guess("listing", "Harbor"), at("ZX20.in.Q.V2"): Guess("cursor", "Harbor")})
    discoveries = replace(DEPOT_FOUND, findings=[*DEPOT_FOUND.findings, codes])
    made = saved_toolset(tmp_path / "depot", contract_of(file), DEPOT_ACCESS, discoveries, guesses)
    assert "Harbor" not in "".join(made.files.values())

    replies = {"ZX20": "<Count>1</Count><Row><Id>1</Id><V1>1310118</V1></Row>", "ZX30": "<Done>true</Done>"}

    async def use():
        async with connect_in_process("--config", str(tmp_path / "depot.toml")) as agent:
            rows = await agent.call("listing_2", {"date_1": "2031-01-17"})
            line = [{"item_no": "a", "amount_2": "1.5"}]
            return rows.data, (await agent.call("zx_30", {"id": 1, "code_1": "b", "line": line})).data["outcome"]

    with Service(DEPOT, lambda operation, request: replies[operation]) as service:
        settings = f'[backend]\nwsdl = "depot.wsdl"\nendpoint = "{service.url}"\n[tools]\ntoolset = "depot/toolset"'
        (tmp_path / "depot.toml").write_text(settings)
        assert asyncio.run(use()) == ({"rows": [{"id": 1, "date_1": "2031-01-18"}]}, "applied")
        listed, written = (re.findall(r">([^<\s]+)<", body) for _, body in service.calls)
    assert (listed, written) == (["1310117", "1", "2"], ["1", "b", "a", "1500"])

    saved_toolset(tmp_path / "orders")
    (tmp_path / "orders/toolset").rename(tmp_path / "orders/desk")
    folders = [tmp_path / "depot/toolset", tmp_path / "orders/desk"]
    mypy = ["mypy", "--follow-imports=skip", "--config-file=", "--cache-dir", tmp_path / ".m"]
    for command in (["ruff", "check"], mypy):
        done = subprocess.run([sys.executable, "-m", *command, *folders], cwd=ROOT, capture_output=True)
        assert done.returncode == 0, done.stdout.decode()


def test_a_plan_knows_a_deleted_draft_by_its_code_where_no_entry_judges_it(tmp_path):
    findings = [each for each in STAND_IN.findings if each.kind != "fault"]
    saved_toolset(tmp_path, discoveries=replace(STAND_IN, findings=findings))
    state = live_tools(tmp_path)[PLAN].plan.state

    def desk_that_gives(code):
        async def read(operation, arguments):
            raise ToolError("backend_fault", "", "", raw={"code": code})

        return Legacy(read, None, None)

    assert asyncio.run(state(desk_that_gives("ERR-1004"), 7)) is DraftState.GONE
    with pytest.raises(ToolError):
        asyncio.run(state(desk_that_gives("ERR-9001"), 7))
