"""`call`, and the mistakes that every command shares."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.terminal import readable
from bridge.server.toolbox import Toolbox

TOOLSET = '''
from bridge import Dictionary, Legacy, Toolset
toolset = Toolset("mine", Dictionary("Mine"))
@toolset.read
async def echo(desk: Legacy, text: str, times: int = 1) -> dict:
    """Says it again."""
    return {"said": text * times}
'''


@pytest.fixture
def run(order_system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*words, toolset="tools", **options):
        flags = ["--wsdl", order_system.wsdl, "--toolset", toolset, "--state", str(tmp_path)]
        return CliRunner().invoke(main, ["call", *flags, *words], catch_exceptions=False, **options)

    return run


def test_call_prints_the_answer_and_exits_by_its_kind(run):
    found = run("get_order", "--args", "-", "--envelopes", input='{"order_id": 50001}')
    missing = run("get_order", "--args", '{"order_id": 1}', "--json")
    assert (found.exit_code, json.loads(found.stdout)["total"], "PROC_QRY_31" in found.stderr) == (0, "372.00", True)
    assert (missing.exit_code, json.loads(missing.stdout)["error"]) == (1, "order_not_found")


@pytest.mark.parametrize("place", ["by_name", "by_file.py", "by_folder", "outer/inner.py"])
def test_a_users_toolset_is_found_and_a_large_result_is_printed_whole(run, tmp_path, place):
    file = tmp_path / {"by_name": "by_name.py", "by_folder": "by_folder/__init__.py"}.get(place, place)
    file.parent.mkdir(exist_ok=True)
    if file.parent != tmp_path:
        (file.parent / "__init__.py").touch()
    file.write_text(TOOLSET)
    answer = run("echo", "--args", '{"text": "é", "times": 40000}', toolset=place)
    assert json.loads(answer.stdout) == {"said": "é" * 40000}


@pytest.mark.parametrize(
    ("words", "source", "says"),
    [
        (["get_ordr"], None, "Try get_order"),
        (["get_order", "--args", "{order_id: 1}"], None, "--args is not valid JSON"),
        (["get_order", "--args", "[]"], None, "must be a JSON object"),
        (["get_order", "--config", "nowhere.toml"], None, "cannot read the settings file"),
        (["get_order", "--timeout", "0"], None, "--timeout: needs to be greater than 0"),
        (["get_order", "--endpoint", "localhost:80"], None, "starts with http"),
        (["get_order", "--state", "ftp://x"], None, "must be a folder"),
        (["get_order", "--toolset", "nowhere"], None, "no toolset module nowhere"),
        (["get_order", "--state", "~nobody-here/x"], None, "names no home folder"),
        (["get_order", "--config", "~nobody-here/x"], None, "names no home folder"),
        (["get_order", "--demo"], None, "--demo brings its own backend"),
        (["echo"], "x = 1", "must define one Toolset"),
        (["echo"], "\nimport missing_package", "line 2: No module named 'missing_package'"),
        (["echo"], TOOLSET.replace("async ", ""), "must be an async function"),
        (["echo"], TOOLSET.replace("text: str", "text"), "needs a type for text"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(run, tmp_path, words, source, says):
    file = tmp_path / f"broken_{abs(hash(says))}.py"
    file.write_text(source or "")
    refusal = run(*words, toolset=str(file) if source else "tools")
    assert (refusal.exit_code, refusal.stderr.count("\n"), refusal.stdout) == (2, 1, "")
    assert says in refusal.stderr


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["PROC_QRY_11"], "The tool for PROC_QRY_11 is proc_qry_11."),
        (["proc_ins_41"], "PROC_INS_41 is closed"),
        (["proc_qry_11", "--surface", "catalog"], """call_read_operation --args '{"operation": "PROC_QRY_11","""),
    ],
)
def test_an_operations_name_gets_the_way_to_call_it(order_system, tmp_path, words, says):
    flags = ["--wsdl", order_system.wsdl, "--read", "PROC_QRY_*", "--state", str(tmp_path)]
    refusal = CliRunner().invoke(main, ["call", *words, *flags])
    assert (refusal.exit_code, says in refusal.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_letters_pass_whole_through_pipes_in_a_windows_code_page(order_system, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (file := tmp_path / f"letters_{encoding.replace('-', '_')}.py").write_text(TOOLSET)
    flags = ["--wsdl", order_system.wsdl, "--toolset", str(file), "--state", str(tmp_path)]
    piped = '{"text": "é漢😀"}'.encode(encoding)
    answer = CliRunner(charset="cp1252").invoke(main, ["call", "echo", "--args", "-", *flags], input=piped)
    assert json.loads(answer.stdout_bytes) == {"said": "é漢😀"}


def test_a_tilde_that_no_shell_has_replaced_is_the_home_folder(run, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "mine.toml").touch()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert run("get_order", "--args", '{"order_id": 50001}', "--config", "~/mine.toml").exit_code == 0


@pytest.mark.parametrize(("tool", "warns"), [("release_hold", True), ("get_order", False)])
def test_ctrl_c_during_a_write_does_not_pass_for_undoing_it(run, monkeypatch, tool, warns):
    async def interrupted(*_):
        signal.raise_signal(signal.SIGINT)
        await asyncio.Event().wait()

    monkeypatch.setattr(Toolbox, "call", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without it
    try:
        result = run(tool)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (result.exit_code, "may take effect" in result.stderr) == (1, warns)


def test_a_mistyped_command_gets_the_nearest_one():
    refusal = CliRunner().invoke(main, ["srve"])
    assert (refusal.exit_code, "Did you mean 'serve'?" in refusal.stderr) == (2, True)


def test_help_and_importing_the_package_load_nothing_heavy():
    script = (
        "import sys, bridge.cli\n"
        "bridge.cli.main(['--help'], standalone_mode=False)\n"
        "assert not {'asyncio', 'pydantic', 'lxml'} & sys.modules.keys()\n"
        "from bridge import *\n"
        "assert not {'mcp', 'zeep', 'pybreaker', 'redis'} & sys.modules.keys()\n"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (b"<a><b>1</b></a>", "<a>\n  <b>1</b>\n</a>\n"),
        (b"Bad Gateway\r\n<br>\x1b[2J", "Bad Gateway\n<br>\\x1b[2J"),
        (b"<!DOCTYPE html><p>Caf\xe9</p>", "<!DOCTYPE html><p>Café</p>"),
        (b"", ""),
    ],
)
def test_an_envelope_is_shown_indented_and_anything_else_as_it_came(body, shown):
    assert readable(body) == shown
