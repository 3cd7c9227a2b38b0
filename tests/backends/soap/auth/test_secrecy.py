"""Secrets that a backend echoes, in any spelling, reach nobody."""

import asyncio
import base64
import html
import json
import random
import re
import string
import subprocess
import traceback
from urllib.parse import quote, quote_plus

import mcp
import pytest

from bridge.backends.interface import BadReply, Fault
from bridge.backends.soap.secrets.masking import MASK, Masker
from bridge.errors import UsageError
from bridge.workbench.rehearsal.mcp_client import BRIDGE, Agent
from tests.backends.soap.auth.doors import SessionDoor, basic, unauthorized
from tests.backends.soap.auth.shop import ACCOUNT, PASSWORD, answer, call, envelope, fault, operation_of, text_at
from tests.raw_server import reply

BASIC = f"[auth]\nbasic = {ACCOUNT}\n"
SPELLINGS = {
    "raw": str,
    "xml": html.escape,
    "twice": lambda text: html.escape(html.escape(text)),
    "references": lambda text: "".join(c if c.isascii() and c.isalnum() else f"&#x{ord(c):X};" for c in text),
    "url": quote,
    "form": quote_plus,
    "json": lambda text: json.dumps(text)[1:-1],
    "hex": lambda text: text.encode().hex(),
}


def random_secrets():
    dice = random.Random(5)
    signs = string.ascii_letters + string.digits + string.punctuation + " \u00e4\u20ac"
    return [f"s{''.join(dice.choices(signs, k=length))}t" for length in (*range(6, 24), 95, 200)]


def test_each_spelling_is_masked_and_the_text_round_it_stays():
    for secret in random_secrets():
        masker = Masker([secret])
        for name, spell in SPELLINGS.items():
            assert masker.mask_text(f"a{spell(secret)}z") == f"a{MASK}z", name


def test_base64_is_masked_wherever_the_secret_lies_in_it():
    for secret in random_secrets():
        masker = Masker([secret])
        for lead in range(50, 56):
            for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes):
                masked = masker.mask_text(encode(b"x" * lead + secret.encode() + b"y" * 9).decode())
                before, after = ("".join(part.split()) for part in masked.split(MASK))
                assert len(before) * 6 < lead * 8 + 6
                assert len(after.rstrip("=")) * 6 < 9 * 8 + 12


def test_short_secret_is_masked_only_as_a_word():
    assert (
        Masker(["cat"]).mask_text("cat, category, bobcat: <a>cat</a> Y2F0")
        == f"{MASK}, category, bobcat: <a>{MASK}</a> {MASK}"
    )


def test_overlapping_secrets_numbers_and_keys():
    masker = Masker(["abcdefgh12", "gh12345678", "4711"])
    value = {"abcdefgh12": [4711, 47110, "abcdefgh12345678"], "gh12345678": True}
    assert masker.mask_json(value) == {MASK: [MASK, 47110, MASK], f"{MASK}_": True}


def test_a_secret_is_found_anywhere_in_a_long_list_and_the_other_rows_stay():
    masker, pick = Masker(["p@ss word-1"]), random.Random(0).randrange
    rows = [{"id": number, "lines": [{"note": f"row {number}"}]} for number in range(1234)]
    assert masker.mask_json(rows) is rows
    for place in (0, 1233, *(pick(1234) for _ in range(5))):
        before, after = rows[:place], rows[place + 1 :]
        leaking = [*before, {"lines": [{"note": "p%40ss+word-1"}]}, *after]
        assert masker.mask_json(leaking) == [*before, {"lines": [{"note": MASK}]}, *after]


def test_result_is_masked_with_a_warning_and_a_clean_one_has_none(bench):
    shop = bench.shop()
    backend = bench.open(shop, BASIC)
    assert call(backend).warnings == []
    split = f"<text>x <![CDATA[{PASSWORD[:9]}]]><!-- -->{html.escape(PASSWORD[9:])}</text>"
    shop.door = lambda *_: envelope(f'<GetReply xmlns="urn:shop">{split}</GetReply>')
    echoed = call(backend)
    assert (echoed.result, len(echoed.warnings)) == ({"text": f"x {MASK}"}, 1)
    assert MASK in echoed.warnings[0]


@pytest.mark.parametrize("lead", [180, 196])
@pytest.mark.parametrize("page", ["{}", "<html><title>{}</title></html>"])
def test_quotation_that_ends_inside_a_secret_is_masked(bench, monkeypatch, lead, page):
    monkeypatch.setenv("SHOP_PASSWORD", secret := "canary-0123456789-abcdefghij")
    shop = bench.shop(lambda *_: reply(page.format("x" * lead + secret).encode(), 502))
    with pytest.raises(BadReply) as caught:
        call(bench.open(shop, BASIC))
    assert "cana" not in f"{caught.value} {caught.value.title}"


def test_password_digest_is_masked_too(bench):
    shop = bench.shop(lambda request, _: fault("s:Server", request.body.decode()))
    backend, seen = bench.open(shop, f"[auth]\nusername_token = {ACCOUNT[:-1]}, digest = true }}"), []
    backend.observer = lambda _, body: seen.append(body.decode())
    with pytest.raises(Fault) as caught:
        call(backend)
    assert len(seen) == 2
    assert text_at(shop.requests[0], "Header/Security/UsernameToken/Password") not in f"{seen} {caught.value}"


def test_page_that_refuses_the_wsdl_is_masked(bench):
    shop = bench.shop(lambda *_: reply(f"<title>Not {html.escape(PASSWORD)}</title>".encode(), 401))
    with pytest.raises(UsageError, match=r'"Not \[masked\]"'):
        bench.open(shop, BASIC, wsdl=f"{shop.endpoint}?wsdl")


def test_stray_exception_is_masked_for_the_log(bench):
    backend = bench.open(bench.shop(), BASIC)
    backend.observer = lambda *_: int(PASSWORD)
    with pytest.raises(RuntimeError, match="invalid literal") as caught:
        call(backend)
    assert "w0rd" not in "".join(traceback.format_exception(caught.value))


def test_names_in_a_wsdl_survive_a_weak_password(bench, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "password")
    shop = bench.shop()
    call(bench.open(shop, BASIC, wsdl=f"{shop.endpoint}?wsdl"), "Login", {"user": "a", "password": "b"})
    assert text_at(shop.requests[-1], "Body/Login/password") == "b"


EVERYTHING = f"""{BASIC}
headers = {{ X-Key = {{ env = 'KEY' }} }}
hidden = {{ ticket = {{ env = 'FIELD' }} }}
username_token = {ACCOUNT}
[auth.login]
operation = 'Login'
arguments = {{ user = 'clerk', password = {{ env = 'SHOP_PASSWORD' }} }}
token = 'text'
into_field = '_headers.Session.id'
expired = 'INVALID_SESSION'
[tools]
read = '*'
write = 'Put'
[limits]
rate = 'off'
"""
ENVIRONMENT = {"SHOP_PASSWORD": PASSWORD, "KEY": "key-canary-value", "FIELD": "field-canary-value"}


def assert_no_canary(text):
    decoded = [base64.b64decode(run[shift:][: (len(run) - shift) // 4 * 4]).decode("latin-1")
               for run in re.findall(r"[A-Za-z0-9+/]{12,}", text) for shift in range(4)]  # fmt: skip
    assert not re.search("canary|c4n&|w0rd", " ".join([text, *decoded]))


@pytest.fixture
def chatty(bench):
    """It answers with all that it was sent, in the way that the argument `id` asks for."""
    sessions = SessionDoor(lambda request: text_at(request, "Header/Session/id"))

    def door(request, connection):
        if (refusal := basic(request, connection) or sessions(request, connection)) or not request.body:
            return refusal
        said = f"{request.headers} {request.body.decode()} {PASSWORD} {base64.b64encode(PASSWORD.encode()).decode()}"
        operation = operation_of(request)
        return {
            "reply": answer(operation, said),
            "fault": fault("s:Server", said, detail=f"<trace>{html.escape(said)}</trace>"),
            "page": reply(f"<html><title>{html.escape(PASSWORD)}</title>{said}</html>".encode(), 500),
            "locked": unauthorized("Basic"),
        }[text_at(request, f"Body/{operation}/id")]

    shop = bench.shop(door)
    note = f"<documentation>Made for {html.escape(PASSWORD)}</documentation><input"
    shop.pages["/shop?wsdl"] = shop.pages["/shop?wsdl"].replace("<input", note)
    shop.sessions, shop.config = sessions, str(bench.config(shop, EVERYTHING, wsdl=f"{shop.endpoint}?wsdl"))
    return shop


def test_no_canary_leaves_a_real_bridge_and_writes_end_truthfully(bench, chatty):
    async def session(log):
        server = mcp.StdioServerParameters(
            command=BRIDGE[0], args=[*BRIDGE[1:], "serve", "--config", chatty.config], env=ENVIRONMENT
        )
        async with mcp.Client(mcp.stdio_client(server, log), mode="legacy") as client:
            agent, tools = Agent(client), (await client.list_tools()).tools
            heard = {
                (tool, way): await agent.call(tool, {"id": way}) for way in ("fault", "page") for tool in ("get", "put")
            }
            heard["get", "reply"] = await agent.call("get", {"id": "reply"})
            chatty.sessions.tickets.clear()
            for way in ("reply", "locked"):
                heard["put", way] = await agent.call("put", {"id": way})
            return tools, {key: each.data for key, each in heard.items()}

    with (bench.folder / "state.log").open("w") as log:
        tools, heard = asyncio.run(session(log))
    schemas = {tool.name: set(tool.input_schema["properties"]) for tool in tools}
    assert (schemas["get"], "login" in schemas) == ({"id"}, False)
    assert all(MASK in json.dumps(data) for (_, way), data in heard.items() if way != "locked")
    assert [heard["put", way]["outcome"] for way in ("fault", "reply", "locked")] == [
        "unknown",
        "applied",
        "not_applied",
    ]
    assert heard["put", "locked"]["error"] == "login_failed"
    files = [bench.folder / "state.log", *(path for path in (bench.folder / "state").rglob("*") if path.is_file())]
    assert {".db", ".documents", ".model"} <= {path.suffix for path in files}
    assert_no_canary(" ".join([str(tools), str(heard), *(path.read_text("latin-1") for path in files)]))


def test_envelopes_on_the_terminal_are_masked(chatty, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    command = [*BRIDGE, "call", "get", "--args", '{"id": "reply"}', "--envelopes", "--config", chatty.config]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True)
    assert f"{MASK}</wsse:Password>" in done.stderr
    assert_no_canary(done.stdout + done.stderr)
