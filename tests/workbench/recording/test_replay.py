"""The mock answers from a recording, and never makes a reply up."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from bridge.backends.interface import CallError, Fault
from bridge.backends.soap.mock.published_wsdl import ServiceFiles
from bridge.backends.soap.mock.server import MockServer
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.cli import main
from bridge.errors import InvalidArguments
from bridge.settings import Settings
from bridge.workbench.recording.file import RecordedCall, RecordedFault, RecordingWriter, read_recording
from bridge.workbench.recording.known_secrets import known_secrets
from bridge.workbench.recording.relay.server import Relay
from bridge.workbench.recording.replay import Replay
from tests.backends.soap.canned import call, document, sequence, wsdl
from tests.raw_server import RawServer, answering, reply
from tests.workbench.recording.shop_traffic import shop_settings

CASES = sorted((Path(__file__).parents[2] / "cases").glob("*/reply.bin"))


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def client_of(stack, settings, endpoint):
    return stack.enter_context(closing(SoapBackend(settings.backend.wsdl, Settings(backend={"endpoint": endpoint}))))


def replaying(stack, settings, calls):
    files = ServiceFiles.named_in(settings)
    replay = Replay(calls, files.service.contract, known_secrets(settings, files.service.contract))
    return client_of(stack, settings, stack.enter_context(MockServer(files, recorded=replay.answer)).endpoint)


def outcome(backend, operation, arguments):
    try:
        answer = call(backend, operation, arguments)
    except Fault as fault:
        return RecordedFault.of(fault)
    return answer.result, answer.headers


def got(id_, text, **more):
    return RecordedCall("Get", {"id": id_, **more}, {"text": text})


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_what_the_relay_recorded_is_replayed_as_the_service_answered(stack, tmp_path, path):
    case = json.loads(path.with_name("case.json").read_text("utf-8"))
    answer = reply(path.read_bytes(), case["reply_status"], case["reply_headers"])
    service = stack.enter_context(RawServer(answering(answer)))
    settings = Settings(backend={"wsdl": str(path.with_name("service.wsdl")), "endpoint": service.url})
    with Relay(settings, tmp_path / "calls.jsonl") as relay:
        client = client_of(stack, settings, relay.endpoints[0])
        try:
            original = outcome(client, case["operation"], case["arguments"])
        except (CallError, InvalidArguments):
            assert (relay.tally.saved, relay.tally.skipped.total()) == (0, len(service.requests))
            return
    [recorded] = read_recording(tmp_path / "calls.jsonl")
    assert (recorded.fault or (recorded.result, recorded.headers)) == original
    client.check(recorded.operation, recorded.arguments)
    assert outcome(replaying(stack, settings, [recorded]), case["operation"], case["arguments"]) == original


def test_answers_come_in_their_order_and_then_the_last_again(stack, tmp_path):
    gone = RecordedFault("ERR-1", "GONE")
    calls = [got("1", "a"), got("2", "other"), RecordedCall("Get", {"id": "1"}, fault=gone), got("1", "c")]
    backend = replaying(stack, shop_settings(tmp_path), calls)
    answers = [outcome(backend, "Get", {"id": "1"}) for _ in range(4)]
    assert answers == [({"text": "a"}, {}), gone, ({"text": "c"}, {}), ({"text": "c"}, {})]


@pytest.mark.parametrize(
    ("operation", "arguments", "text"),
    [
        ("Get", {"id": "3"}, "The recording has no call of Get with these arguments."),
        ("Get", {}, "The recording has no call of Get with these arguments."),
        ("Get", {"id": "1", "ticket": "t"}, "The recording has no call of Get with these arguments."),
        ("Put", {"id": "1"}, "The recording has no call of Put."),
    ],
)
def test_a_request_that_was_never_recorded_gets_a_fault(stack, tmp_path, operation, arguments, text):
    backend = replaying(stack, shop_settings(tmp_path), [got("1", "a")])
    assert outcome(backend, operation, arguments) == RecordedFault("Client", text)


def test_masked_secret_and_hidden_fields_are_not_compared(stack, tmp_path):
    calls = [got("1", "a", ticket="[masked]"), got("1", "b"), RecordedCall("Login", {"user": "ann"}, {"text": "in"})]
    backend = replaying(stack, shop_settings(tmp_path, auth={"hidden": {"_headers.Session.id": "x"}}), calls)
    assert (
        call(backend, "Get", {"id": "1", "ticket": "new", "_headers": {"Session": {"id": "y"}}}).result["text"] == "a"
    )
    assert call(backend, "Login", {"user": "ann", "password": "any"}).result == {"text": "in"}


def test_two_spellings_of_a_number_are_one_request(stack, tmp_path):
    settings = shop_settings(tmp_path, document(sequence(price="decimal"), sequence(n="int")))
    backend = replaying(stack, settings, [RecordedCall("Do", {"price": "12.50"}, {"n": 1})])
    assert call(backend, "Do", {"price": "12.5"}).result == {"n": 1}


def test_a_request_that_is_a_single_value_is_told_by_it(stack, tmp_path):
    settings = shop_settings(
        tmp_path, wsdl('<xs:element name="In" type="xs:int"/><xs:element name="Out" type="xs:int"/>')
    )
    backend = replaying(stack, settings, [RecordedCall("Do", {"value": n}, n * 2) for n in (0, 1)])
    assert [call(backend, "Do", {"value": n}).result for n in (1, 0)] == [2, 0]


@pytest.mark.parametrize(
    "result",
    [
        {},
        {"n": "not a number", "day": "00000000"},
        {"day": "2030-01-01", "n": [1, 2]},
        {"n": None, "extra": {"deep": ["a", "b"]}},
        {"n": {"inner": "x"}},
    ],
)
def test_a_reply_that_broke_the_contract_breaks_it_in_the_same_way(stack, tmp_path, result):
    settings = shop_settings(tmp_path, document("", sequence(n="int", day="date")))
    backend = replaying(stack, settings, [RecordedCall("Do", {}, result, headers={"Trace": {"id": "9"}})])
    replayed = call(backend, "Do", {})
    assert (replayed.result, replayed.headers) == (result, {"Trace": {"id": "9"}})
    assert replayed.warnings


@pytest.mark.parametrize(
    ("soap", "fault"),
    [
        ("soap", RecordedFault("Server.Busy", "Later <please>", detail={"ERR": {"CD": "7"}, "faultactor": "urn:a"})),
        ("soap", RecordedFault("ERR-1", "Two\nlines", detail="plain")),
        ("soap12", RecordedFault("NoId", "Give one.", ("Sender", "Input"), {"field": ["a", "b"]})),
    ],
)
def test_a_fault_keeps_its_codes_text_and_detail(stack, tmp_path, soap, fault):
    backend = replaying(stack, shop_settings(tmp_path, document(soap=soap)), [RecordedCall("Do", {}, fault=fault)])
    assert outcome(backend, "Do", {}) == fault


def test_an_answer_that_xml_cannot_hold_gets_a_fault(stack, tmp_path):
    backend = replaying(stack, shop_settings(tmp_path), [RecordedCall("Get", {}, {"no name": "\0"})])
    assert outcome(backend, "Get", {}).text == "The recorded answer to Get cannot be written as XML."


@pytest.mark.parametrize(
    ("calls", "problem"), [([], "holds no calls"), ([RecordedCall("Do", {}, {})], "is of another service")]
)
def test_the_command_refuses_a_recording_with_nothing_to_replay(tmp_path, calls, problem):
    with closing(RecordingWriter(tmp_path / "calls.jsonl")) as writer:
        for each in calls:
            writer.append(each)
    flags = ["--wsdl", shop_settings(tmp_path).backend.wsdl, "--recording", str(tmp_path / "calls.jsonl")]
    result = CliRunner().invoke(main, ["mock", *flags])
    assert (result.exit_code, f"calls.jsonl {problem}" in result.output) == (2, True)
