"""Text and numbers that no command can use get one line of error, wherever they are given."""

import pytest
from click.testing import CliRunner

from bridge.cli import main
from tests.backends.soap.canned import document

HUGE = "9" * 5000
SERVICE = ["--wsdl", "a.wsdl", "--endpoint", "http://127.0.0.1:1/", "--read", "Do"]
ONBOARD = ["onboard", "a.wsdl", "--endpoint", "http://127.0.0.1:1/", "--generate-only"]
SCENARIO = 'version = 1\n[[scenario]]\ntask = "do"\narguments.a = '


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_wsdl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wsdl").write_text(document())


def error_of(*words, **options):
    ended = CliRunner().invoke(main, words, catch_exceptions=False, **options)
    assert ended.exit_code in (1, 2)
    return ended.output


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["writes", "show", "a\udcff"], "word 3 of the command is not UTF-8"),
        (["call", "do", "--args", f'{{"a": {HUGE}}}', *SERVICE], "more than 4,000 digits"),
        (["call", "do", "--args", '{"a": 1e99999999999999999999}', *SERVICE], "unknown field"),
        (["calibrate", "--args", '{"a": "\\ud83d"}', *SERVICE], "lone surrogate"),
        ([*ONBOARD, "--out", HUGE], "cannot use the path"),
    ],
)
def test_in_a_flag(words, says):
    assert says in error_of(*words)


@pytest.mark.parametrize(
    ("words", "text", "says"),
    [
        (["inspect", "--config"], '[audit]\nfile = "a\\u0000"', "line 2: audit.file: holds the character U+0000"),
        (["inspect", "--config"], f"[limits]\nimports = {HUGE}", "too many digits"),
        (["inspect", "--config"], f"[limits]\nimports = 0x{HUGE}", "line 2: limits.imports: is a number with too many"),
        (["inspect", "--config"], f"[limits]\nreply_bytes = {10**30}", "limits.reply_bytes: needs to be less than"),
        (["check"], SCENARIO + "1e99999999999999999999", "too many digits"),
        ([*ONBOARD, "--out", "out", "--examples"], '{"Do": {"a": "\\ud83d"}}', "Do.a: holds the lone surrogate"),
    ],
    ids=["nul", "decimal", "hexadecimal", "count", "exponent", "surrogate"],
)
def test_in_a_file(tmp_path, words, text, says):
    (tmp_path / "given").write_text(text)
    assert says in error_of(*words, "given")


def test_in_the_terminal_size():
    assert "COLUMNS is too large" in error_of("inspect", *SERVICE, env={"COLUMNS": HUGE})
