"""Mistakes under [auth] get their line and their fix, and never the secret that was put in the wrong place."""

import re
from pathlib import Path

import pytest

from bridge.errors import UsageError
from bridge.settings.file import load_settings
from tests.backends.soap.auth.shop import ACCOUNT


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[auth.basic]\nusername = 'a'\npassword = 'canary'", "line 3: auth.basic.password: needs { env"),
        ("[auth.basic]\nusername = 'a'\npasword = { env = 'P' }", "line 3: .*did you mean password"),
        ("[auth.headers]\nX-Tenant = 'a'\nX-Api-Key = 'canary'", "X-Api-Key looks like a secret"),
        ("[auth.headers]\nX-Tenant = 'a'\nX-Key = { evn = 'P' }", "line 3: auth.headers.X-Key.evn: unknown key"),
        ("[auth.headers]\n'X Y' = 'a'", "only letters"),
        ("[auth.hidden]\nwho.pin = { env = 'P' }", "line 2: .*needs quotes"),
        (f"[auth]\nbasic = {ACCOUNT}\nbearer = {{ env = 'T' }}", "basic and bearer both need"),
        ("[auth.proxy]\nurl = 'http://me:canary@127.0.0.1:1'", "line 2: .*not in its URL"),
        ("[auth.proxy]\nurl = 'http://127.0.0.1:1'\nusername = 'a'", "both username and password"),
        ("[auth.tls]\nkey = 'a.key'", "needs its certificate"),
        ("[auth.login]\noperation = 'Login'\ntoken = 'id'", "say where the token goes"),
        ("[auth.login]\noperation = 'Login'\ninto_field = 'id'", "needs token"),
    ],
)
def test_mistake_in_the_file(tmp_path, text, advice):
    (path := tmp_path / "settings.toml").write_text(text)
    with pytest.raises(UsageError, match=advice) as caught:
        load_settings(path)
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize(
    ("value", "advice"), [("", "SHOP_PASSWORD should hold a secret"), ("canary\nX: 1", "line break")]
)
def test_unusable_secret_stops_the_start(bench, monkeypatch, value, advice):
    monkeypatch.setenv("SHOP_PASSWORD", value)
    with pytest.raises(UsageError, match=advice) as caught:
        bench.open(bench.shop(), "[auth]\nbearer = { env = 'SHOP_PASSWORD' }")
    assert "canary" not in str(caught.value)


def test_examples_in_the_docs_are_valid(tmp_path):
    examples = re.findall(
        r"```toml\n(.*?)```", (Path(__file__).parents[4] / "docs/guides/logins.md").read_text("utf-8"), re.DOTALL
    )
    assert len(examples) > 3
    for example in examples:
        (path := tmp_path / "settings.toml").write_text(example, "utf-8")
        load_settings(path)
