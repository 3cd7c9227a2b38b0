import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner

from bridge.cli import main
from tests.workbench.onboard.running import own_toolset

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"
PAGES_WITH_TESTS = [TUTORIAL.parent / "guides" / "prove.md", TUTORIAL.parent / "reference" / "testing.md"]
BLOCK = re.compile(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', re.DOTALL)


def dump(order_system):
    with closing(sqlite3.connect(order_system.db)) as db:
        return list(db.iterdump())


def shows(part, whole):
    return all(shows(part[key], whole.get(key)) for key in part) if isinstance(part, dict) else part == whole


def run_documented_tests():
    """Those of the pages that go on from the tutorial's toolset."""
    text = "".join(page.read_text() for page in PAGES_WITH_TESTS)
    for language, file, code in BLOCK.findall(text):
        if language == "python":
            Path(file).write_text(code)
    command = [sys.executable, "-m", "pytest", "-W", "error", "orders"]
    environment = {**os.environ, "PYTHONPATH": str(TUTORIAL.parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(command, capture_output=True, text=True, env=environment)
    shown = len(re.findall(r"(?m)^def test_", text))
    assert (ran.returncode, f" {shown} passed" in ran.stdout) == (0, True), ran.stdout + ran.stderr


def run(line, order_system):
    command, *words = shlex.split(line.replace("http://127.0.0.1:8000/", order_system.endpoint))
    assert command == "legacy-bridge"
    before = dump(order_system)
    with own_toolset():
        result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0 or (words[0] == "call" and result.exit_code == 1), result.output
    if words[0] == "onboard":
        assert dump(order_system) == before
        assert {arrival.operation[:8] for arrival in order_system.arrivals()} <= {"PROC_QRY"}
    return result.stdout


def test_tutorial_runs_as_written_against_the_stand_in(order_system, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    order_system.set_ceiling(5)
    orders = order_system.query("SELECT count(*) FROM T_ORD_H")[0][0]
    config, answers = Path("orders/legacy-bridge.toml"), 0
    for language, file, code in BLOCK.findall(TUTORIAL.read_text()):
        if language == "sh":
            said = [run(line, order_system) for line in code.replace("\\\n", "").splitlines()][-1]
        elif language == "json":
            assert shows(json.loads(code), json.loads(said)), said
            answers += 1
        elif language == "python":
            Path(file).write_text(code)
        elif language == "toml":
            without_reads = re.sub(r"(?ms)^read = \[.*?^\]\n", "", config.read_text())
            config.write_text(without_reads.replace(f"# {code.strip()}", code.strip()))

    report = json.loads(Path("orders/report.json").read_bytes())
    assert (report["status"], answers) == ("validated", 5)
    assert sorted(each["status"] for each in report["operations"]) == ["ran"] * 7 + ["rehearsed"] * 6
    assert "busy" not in [arrival.ending for arrival in order_system.arrivals()]
    assert order_system.query("SELECT count(*) FROM T_ORD_H") == [(orders + 1,)]
    assert caplog.messages == []
    run_documented_tests()

    edited = config.read_text()
    order_system.clear_arrivals()
    run('legacy-bridge onboard "http://127.0.0.1:8000/?wsdl" --out orders', order_system)
    assert json.loads(Path("orders/report.json").read_bytes())["status"] == "validated"
    assert {arrival.operation for arrival in order_system.arrivals()} == {"PROC_QRY_11", "PROC_QRY_31", "PROC_QRY_32"}
    assert config.read_text() == edited
