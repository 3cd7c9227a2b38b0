"""No command passes control characters from a WSDL, a backend or the journal to the terminal."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.escaping import escape_controls
from tests.backends.soap.canned import XML, Endpoint, document, envelope, sequence

CONTROLS = "\x7f\x9b\u061c\u200f\u202e\u2066"
ESCAPED = json.dumps(CONTROLS)[1:-1]


@pytest.fixture
def flags(tmp_path):
    endpoint = Endpoint()
    fault = f"<s:Fault><faultcode>Client</faultcode><faultstring>{CONTROLS}</faultstring></s:Fault>"
    endpoint.reply = (500, XML, envelope(fault))
    missing = f'<xs:import namespace="urn:other" schemaLocation="{CONTROLS}.xsd"/>'
    source = document(sequence('<xs:element name="note" type="xs:string" minOccurs="0"/>'), declarations=missing)
    source = source.replace('"Do"><input', f'"Do"><documentation>{CONTROLS}</documentation><input')
    (tmp_path / "a.wsdl").write_text(source, encoding="utf-8")
    yield ["--wsdl", str(tmp_path / "a.wsdl"), "--endpoint", endpoint.url, "--state", str(tmp_path)]
    endpoint.stop()


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def is_escaped(output):
    return ESCAPED in output and set(output).isdisjoint(CONTROLS)


def test_escaping_keeps_the_values_of_json_text():
    value = "".join(map(chr, range(0x2100))) + "\\\x9b"
    assert json.loads(escape_controls(json.dumps(value, ensure_ascii=False))) == value


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_call_prints_the_same_values_as_escaped_json(flags, form):
    printed = run("call", "do", "--read", "Do", *form, *flags).stdout
    assert is_escaped(printed) and json.loads(printed)["raw"]["text"] == CONTROLS


@pytest.mark.parametrize("words", [["inspect"], ["inspect", "Do"], ["doctor"], ["calibrate"], ["inspect", CONTROLS]])
def test_reports_and_error_messages_are_escaped(flags, words):
    assert is_escaped(run(*words, "--read", "Do", *flags).output)


def test_journalled_arguments_are_escaped(flags):
    answer = run("call", "do", "--args", json.dumps({"note": CONTROLS}), "--write", "Do", *flags)
    assert is_escaped(run("writes", "show", json.loads(answer.stdout)["write_id"], *flags).output)


def test_log_lines_are_escaped(flags):
    ended = subprocess.run([sys.executable, "-m", "bridge", "inspect", *flags], capture_output=True, check=True)
    assert is_escaped(ended.stderr.decode())
