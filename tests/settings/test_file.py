import pytest

from bridge.errors import UsageError
from bridge.settings.field_types import Secret
from bridge.settings.file import load_settings

GOOD = """version = 1
[backend]
wsdl = "contrat é.wsdl"
timeout = 5
[tools]
read = [
  "Get*",
]
toolset = "mine"
"""


def load(tmp_path, text, encoding="utf-8", **flags):
    (tmp_path / "bridge.toml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "bridge.toml", **flags)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_loads_however_it_was_saved_with_paths_beside_it(tmp_path, encoding, newline):
    (tmp_path / "mine.py").touch()
    settings = load(tmp_path, GOOD.replace("\n", newline), encoding)
    assert (settings.backend.wsdl, settings.backend.timeout) == (str(tmp_path / "contrat é.wsdl"), 5)
    assert (settings.tools.read, settings.tools.toolset) == (["Get*"], str(tmp_path / "mine.py"))


def test_flags_override_the_file_and_are_checked_too(tmp_path):
    settings = load(tmp_path, GOOD, timeout=9.0)
    assert (settings.backend.timeout, settings.tools.read, settings.tools.toolset) == (9, ["Get*"], "mine")
    with pytest.raises(UsageError, match=r"^--rate: 'fast' is not a rate"):
        load(tmp_path, GOOD, rate="fast")


@pytest.mark.parametrize(
    ("added", "says"),
    [
        ("wirte = []", "line 10: tools.wirte: unknown key; did you mean write?"),
        ("rate = '1/s'", "line 10: tools.rate: unknown key; it belongs under [limits]"),
        ("surface = 'catalogue'", "did you mean 'catalog'?"),
        ("write = [\n1]", "line 10: tools.write: needs to be a valid string"),
        ("[limit]\nrate = 'off'", "line 10: limit: unknown key; did you mean limits?"),
        (
            "[limits]\n\nbreaker_failures = 0",
            "line 12: limits.breaker_failures: needs to be greater than or equal to 1",
        ),
        ("[limits]\nrate = 5", "line 11: limits.rate: needs"),
        ("[operations.'A.B']\ncahce = 3", "line 11: operations.A.B.cahce: unknown key; did you mean cache?"),
        ("[operations.A]\nfailure_when = { path = 'x' }", "line 11: operations.A.failure_when.values: is missing"),
        ("[http.tokens.a]\nsecret = 'canary'", 'line 11: http.tokens.a.secret: needs { env = "NAME" }'),
        ('[state]\nlocation = "C:\\Users"', "put a Windows path in 'single quotes'"),
        ("surface =\u00a0'canary'", "no-break or zero-width space"),
        ("surface = \u201ccanary\u201d", "curly quotes"),
        ("```", "remove the lines with ```"),
        ("<definitions/>", "a WSDL goes with --wsdl"),
        pytest.param("write = " + "[" * 5000, "not valid TOML", id="deep"),
        ("write = [\n'a',\n'b',\n]\ntoolsett = '''\nx\n'''", "line 14: tools.toolsett"),
    ],
)
def test_a_mistake_gets_its_place_and_the_nearest_spelling(tmp_path, added, says):
    with pytest.raises(UsageError) as mistake:
        load(tmp_path, GOOD + added)
    assert says in str(mistake.value)
    assert "canary" not in str(mistake.value) and "\n" not in str(mistake.value)


def test_a_folder_in_place_of_the_file_gets_the_files_name(tmp_path):
    with pytest.raises(UsageError, match=r"is a folder: .*legacy-bridge\.toml"):
        load_settings(tmp_path)


def test_a_newer_version_is_named_before_its_unknown_keys(tmp_path):
    with pytest.raises(UsageError, match="for a newer legacy-bridge"):
        load(tmp_path, "future = 1\nversion = 2")


def test_another_encoding_is_refused_rather_than_guessed(tmp_path):
    with pytest.raises(UsageError, match="line 3: this is not UTF-8"):
        load(tmp_path, GOOD, "cp1252")


def test_a_secret_loses_only_its_line_ending_and_must_be_there(tmp_path, monkeypatch):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf pass word \r\n")
    assert Secret(file=str(tmp_path / "secret")).reveal() == " pass word "
    monkeypatch.delenv("NO_SUCH_SECRET", raising=False)
    with pytest.raises(UsageError, match="NO_SUCH_SECRET should hold a secret"):
        Secret(env="NO_SUCH_SECRET").reveal()
