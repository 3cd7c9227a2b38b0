"""A model is told what the settings allow, and its answer is never trusted."""

import json
import keyword
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.contract.model import Contract, ContractField, Message, Operation, RecordType, Scalar
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.file import load_settings
from bridge.workbench.connect.servers import this_installation
from bridge.workbench.explore import naming
from bridge.workbench.explore.findings import CodeFinding, Discoveries, Place
from bridge.workbench.explore.guesses import Guess, Guesses
from bridge.workbench.explore.naming import describe_request, propose_names
from bridge.workbench.recording.file import RecordedCall
from tests.raw_server import RawServer, answering, closing_after, reply

KEY = "sk-0123456789abcdef"
ID_IN, ID_OUT, STATUS = (
    Place("ZX10", "in", ("V1",)),
    Place("ZX10", "out", ("R", "V2")),
    Place("ZX10", "out", ("R", "V4")),
)
CONTRACT = Contract(
    {"ZX10": Operation("ZX10", Message("in"), Message("out"), "Lists them.")},
    {
        "text": Scalar("string"),
        "in": RecordType((ContractField("V1", "text"),)),
        "out": RecordType((ContractField("R", "row", max=None),)),
        "row": RecordType((ContractField("V2", "text"), ContractField("V4", "text", documentation="Stat."))),
    },
)
ROWS = [{"V2": f"K{number}", "V4": "AH"[number % 2]} for number in range(50)]
CALL = RecordedCall("ZX10", {"V1": "[masked]"}, {"R": ROWS})
FOUND = Discoveries(
    findings=[CodeFinding(places=(STATUS,), confidence=1, summary="Two values.", evidence=(CALL,), values=("A", "H"))],
    columns=[(ID_IN, ID_OUT), (STATUS,)],
    examples={"ZX10": CALL, "ZX11": RecordedCall("ZX11", {}, {})},
)


def completion(content):
    text = content if isinstance(content, str) else json.dumps({"guesses": content})
    return reply(json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}).encode())


@pytest.fixture
def endpoint(monkeypatch):
    """Starts a scripted endpoint, and gives it with the settings that name it."""
    monkeypatch.setenv("MODEL_KEY", KEY)
    with ExitStack() as stack:

        def start(script, path="/v1", **more):
            server = stack.enter_context(RawServer(script))
            section = {"url": server.url + path, "name": "small", "api_key": {"env": "MODEL_KEY"}, **more}
            return server, Settings.model_validate({"model": section}).model

        yield start


def test_without_the_section_nothing_is_asked():
    assert propose_names(Settings().model, CONTRACT, FOUND) == Guesses()
    assert describe_request(Settings().model).startswith("Nothing is sent")


@pytest.mark.parametrize("path", ["/v1?k=hush", "/v1/?k=hush", "/v1/chat/completions?k=hush"])
def test_what_is_sent_is_what_was_announced(endpoint, path):
    server, model = endpoint(answering(completion({})), path)
    notice = describe_request(model)
    assert f"small at {server.url} (without TLS)" in notice
    assert ("up to 5 real values" in notice, "hush" in notice, server.requests) == (True, False, [])
    propose_names(model, CONTRACT, FOUND)
    [request] = server.requests
    assert request.line.split()[:2] == ["POST", "/v1/chat/completions?k=hush"]
    assert (request.headers["authorization"], json.loads(request.body)["model"]) == (f"Bearer {KEY}", "small")
    assert [json.loads(line) for line in json.loads(request.body)["messages"][1]["content"].splitlines()] == [
        {"id": "ZX10", "documentation": ["Lists them."]},
        {"id": "ZX10.in.V1", "places": ["ZX10.in.V1", "ZX10.out.R.V2"], "samples": ["K0", "K1", "K2", "K3", "K4"]},
        {
            "id": "ZX10.out.R.V4",
            "places": ["ZX10.out.R.V4"],
            "documentation": ["Stat."],
            "found": ["code: Two values."],
            "codes": ["A", "H"],
            "samples": ["A", "H"],
        },
        {"id": "ZX11"},
    ]


def test_an_answer_is_found_in_prose_and_made_safe(endpoint):
    guesses = {
        "ZX10": {"name": "List Customers", "meaning": f"One\n\x1b[2J line {KEY}", "is_read": True},
        "ZX11": {"name": "listCustomers", "meaning": ["no text"]},
        "ZX10.in.V1": {"name": "class", "codes": {"K0": "first"}},
        "ZX10.out.R.V4": {"name": "1'); import os #", "codes": {"A": "Active", "H": "active", "Z": "unseen"}},
        "Unknown": {"name": "other"},
    }
    text = f'<think>{{"guesses": 1}}</think>For {{"id": 1}}:\n```json\n{json.dumps({"guesses": guesses})}\n```'
    assert propose_names(endpoint(answering(completion(text)))[1], CONTRACT, FOUND) == Guesses(
        names={
            Place("ZX10"): Guess("list_customers", "One [2J line [masked]"),
            Place("ZX11"): Guess("list_customers_", ""),
            ID_IN: Guess("class_", ""),
            ID_OUT: Guess("class_", ""),
            STATUS: Guess("import_os", ""),
        },
        code_words={STATUS: {"A": "active"}},
        warnings=[],
    )


@given(st.text(st.characters(exclude_categories=())) | st.sampled_from(keyword.kwlist))
def test_any_proposed_name_becomes_an_identifier_or_nothing(proposed):
    name = naming._identifier(proposed)
    assert re.fullmatch(r"([a-z][a-z0-9_]{0,39})?", name)
    assert not keyword.iskeyword(name)


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        (answering(reply(b'{"error": {"message": "Bad key %s"}}' % KEY.encode(), 401)), "said: Bad key [masked]."),
        (answering(reply(b"<html>", 404)), "HTTP 404, and sent no chat completion"),
        (answering(reply(b"", 307, {"Location": "/elsewhere"})), "HTTP 307"),
        (answering(reply(b"[" * 100_000)), "sent no chat completion"),
        (answering(reply(b" " * 3_000_000)), "larger than the limit"),
        (closing_after(b""), "ended before"),
        (answering(completion("I cannot help.")), "no usable name"),
        (answering(completion({"ZX10": "a text", "ZX11": {"name": 7}})), "no usable name"),
    ],
    ids=["refused", "html", "redirect", "deep", "huge", "cut", "prose", "wrong shapes"],
)
def test_a_failure_is_one_warning_after_one_request(endpoint, script, warning):
    server, model = endpoint(script)
    guesses = propose_names(model, CONTRACT, FOUND)
    assert (guesses.names, len(server.requests), len(guesses.warnings)) == ({}, 1, 1)
    assert warning in guesses.warnings[0]


def test_a_silent_endpoint_and_a_missing_key_are_warnings_too(endpoint, monkeypatch):
    _, model = endpoint(lambda peer: peer.hang(), timeout=0.2)
    assert "within 0.2 s" in propose_names(model, CONTRACT, FOUND).warnings[0]
    monkeypatch.delenv("MODEL_KEY")
    assert "MODEL_KEY should hold a secret" in propose_names(model, CONTRACT, FOUND).warnings[0]


def test_a_large_service_takes_several_requests_and_keeps_the_answers_before_a_failure(endpoint):
    many = replace(FOUND, columns=[(Place("ZX10", "out", (f"F{number:05}",)),) for number in range(5000)])
    server, model = endpoint(answering(completion({"ZX10": {"name": "first"}}), reply(b"{}", 429)))
    guesses = propose_names(model, CONTRACT, many)
    assert (guesses.names, len(server.requests)) == ({Place("ZX10"): Guess("first", "")}, 2)
    assert [each[:28] for each in guesses.warnings] == ["The model was not asked abou", "The model proposed no furthe"]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ('url = "https://a.example"\nname = "m"\napi_key = "sk-1"', "line 4.*does not belong in this file"),
        ('url = "https://me:sk-1@a.example"\nname = "m"', "line 2.*give the key as api_key"),
        ('url = "https:///v1"\nname = "m"', "line 2.*needs a host"),
        ('url = "https://a.example"', "name"),
    ],
)
def test_a_bad_section_is_refused_without_showing_a_key(tmp_path, lines, problem):
    (tmp_path / "settings.toml").write_text(f"[model]\n{lines}\n")
    with pytest.raises(UsageError, match=problem) as refused:
        load_settings(tmp_path / "settings.toml")
    assert "sk-1" not in str(refused.value)


def test_a_client_that_starts_the_server_is_not_asked_for_the_models_key():
    settings = Settings(model={"url": "https://a.example", "name": "m", "api_key": {"env": "MODEL_KEY"}})
    assert this_installation(settings=settings).variables == ()
