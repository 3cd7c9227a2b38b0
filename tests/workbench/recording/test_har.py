"""HAR files are imported without a call, and what is left out is said."""

import base64
import gzip
import io
import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bridge.cli import main
from bridge.errors import UsageError
from bridge.workbench.recording.file import RecordedCall, RecordedFault, read_recording
from bridge.workbench.recording.imports import bulk_decoding, json_stream
from bridge.workbench.recording.sources import open_recording
from tests.workbench.recording.shop_traffic import entry, fault, har, message, shop_settings

GET, GOT = message("Get", id="7"), message("GetReply", text="Müller")
CALL = RecordedCall("Get", {"id": "7"}, {"text": "Müller"})


@pytest.fixture
def opened(tmp_path):
    def calls(content, **sections):
        (tmp_path / "saved").write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(open_recording(tmp_path / "saved", shop_settings(tmp_path, **sections)))

    return calls


@pytest.fixture
def record(tmp_path):
    def run(*contents):
        paths = [tmp_path / f"{number}.har" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, "utf-8")
        flags = ["--wsdl", shop_settings(tmp_path).backend.wsdl, "--out", tmp_path / "out.jsonl"]
        return CliRunner().invoke(main, ["record", *map(str, [*flags, *paths])])

    return run


def in_base64(data):
    return {"reply": base64.b64encode(data).decode(), "encoding": "base64"}


@pytest.mark.parametrize(
    "content",
    [
        {"reply": GOT},
        {"reply": f'<?xml version="1.0" encoding="utf-16"?>{GOT}', "mimeType": "text/xml; charset=windows-1251"},
        in_base64(GOT.encode()),
        in_base64(gzip.compress(GOT.encode())),
        in_base64(GOT.encode("latin-1")) | {"mimeType": "text/xml; charset=iso-8859-1"},
    ],
)
def test_a_reply_is_read_however_its_content_was_saved(opened, content):
    assert opened(har(entry(GET, **content))) == [CALL]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_gives_the_same_calls(opened, encoding):
    text = "\n" + har(entry(GET, GOT), indent=2, ensure_ascii=False, sort_keys=True)
    assert opened(text.replace("\n", "\r\n").encode(encoding)) == [CALL]


def test_import_saves_calls_and_faults_and_says_why_it_skipped_the_rest(record, tmp_path):
    result = record(
        har(
            {"request": {"method": "GET"}},
            entry(GET, GOT),
            entry(GET, fault("s:Client", "NO SUCH"), 500),
            entry('{"a": 1}', "{}"),
            entry(message("Other"), GOT),
            entry(GET, "", 0),
            entry(GET, None),
            entry(GET, "<html>Bad Gateway</html>", 502),
            entry(GET, fault("s:Client", "LOG IN"), 401),
            entry(None, GOT),
            entry(GET, "=!a", encoding="base64"),
            [],
            {"request": {"method": "GET"}},
        )
    )
    assert list(read_recording(tmp_path / "out.jsonl")) == [
        CALL,
        RecordedCall("Get", {"id": "7"}, fault=RecordedFault("Client", "NO SUCH")),
    ]
    assert result.output.splitlines() == [
        f"Saved 2 calls from {tmp_path / '0.har'} in {tmp_path / 'out.jsonl'}.",
        "Skipped 2: the request is not a POST (first at entry 1).",
        "Skipped 1: the request is not SOAP (at entry 4).",
        "Skipped 1: no operation of the WSDL takes Other (at entry 5).",
        "Skipped 1: the request got no reply (at entry 6).",
        "Skipped 1: the reply to Get (HTTP 200) has no body (at entry 7).",
        "Skipped 1: the reply to Get (HTTP 502) is not SOAP, or not that operation's (at entry 8).",
        "Skipped 1: the reply asks for a login (HTTP 401) (at entry 9).",
        "Skipped 1: the request's body was not saved (at entry 10).",
        "Skipped 1: a message is not valid base64 (at entry 11).",
        "Skipped 1: the entry has no request (at entry 12).",
    ]


def test_worker_processes_keep_the_order_the_skips_and_the_masks(opened, monkeypatch, caplog):
    monkeypatch.setattr(bulk_decoding, "_WITHOUT_WORKERS", 1)
    monkeypatch.setattr(bulk_decoding, "_BATCH_ENTRIES", 2)
    gets = [entry(message("Get", id=str(number)), message("GetReply", text="the-cookie")) for number in range(30)]
    calls = opened(har(entry(GET, GOT, headers={"Cookie": "a=the-cookie"}), *gets, entry("x", GOT)))
    assert calls[1:] == [RecordedCall("Get", {"id": str(number)}, {"text": "[masked]"}) for number in range(30)]
    assert "Skipped 1: the request is not SOAP (at entry 32)." in caplog.text


def test_a_file_without_a_call_of_the_service_fails(record, opened):
    assert record(har(entry(message("Other"), GOT))).exit_code == 1
    with pytest.raises(UsageError, match="holds no call of this service"):
        opened(har())


def test_a_broken_file_adds_nothing_so_that_a_second_run_repeats_nothing(record, tmp_path):
    whole = har(entry(GET, GOT), entry(GET, GOT), indent=1)
    assert record(whole).exit_code == 0
    result = record(whole, whole[:-60])
    assert result.exit_code == 2
    assert f"1.har, line {whole[:-60].count(chr(10)) + 1}: the JSON is broken or cut off" in result.output
    assert list(read_recording(tmp_path / "out.jsonl")) == [CALL, CALL]


def test_a_recording_is_not_imported_into_itself(record, tmp_path):
    record(har(entry(GET, GOT)))
    out = str(tmp_path / "out.jsonl")
    result = CliRunner().invoke(main, ["record", "--wsdl", str(tmp_path / "shop.wsdl"), "--out", out, out])
    assert "cannot be imported into itself" in result.output


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "is empty"),
        ("\nid,name\n", "line 2: this is not a recording, a HAR file or a SoapUI project"),
        ('{"findings": []}', "line 1: this is not a recording, a HAR"),
        ('{"a": 1}\n{"a": 2}\n', "this is not a recording, a HAR"),
        ("<definitions/>", "line 1: this is not a recording, a HAR"),
        (gzip.compress(b"{}", mtime=0), "unpack it first"),
        (har() + har(), "more follows the end"),
        pytest.param('{"log": {"entries": [' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_foreign_file_is_refused_by_name(opened, content, problem):
    with pytest.raises(UsageError, match=f"saved.*{problem}"):
        opened(content)


def test_the_secrets_of_an_entry_are_masked_where_its_reply_echoes_them(opened):
    headers = {"Authorization": "Basic " + base64.b64encode(b"ann:open-sesame").decode(), "X-Api-Key": "key-12345"}
    saved = entry(GET, message("GetReply", text="open-sesame key-12345 jar-123456 url-secret en"), headers=headers)
    saved["request"] |= {"cookies": [{"name": "a", "value": "jar-123456"}, {"name": "lang", "value": "en"}]}
    saved["request"]["url"] += "?apikey=url-secret"
    assert opened(har(saved))[0].result == {"text": "[masked] [masked] [masked] [masked] en"}


def test_hidden_fields_are_left_out_of_the_arguments_as_a_tool_takes_them(opened):
    request = message("Get", '<Session xmlns="urn:shop"><id>the-session</id></Session>', id="7", ticket="001")
    hidden = {"_headers.Session.id": {"env": "NOT_SET_HERE"}, "ticket": "002"}
    [call] = opened(har(entry(request, message("GetReply", text="the-session 001"))), auth={"hidden": hidden})
    assert (call.arguments, call.result) == ({"id": "7"}, {"text": "[masked] 001"})


json_values = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text(max_size=3), st.lists(json_values, max_size=3), max_size=3), st.integers(1, 9))
def test_json_is_streamed_as_it_is_parsed_wherever_its_chunks_end(value, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        stream = json_stream.JsonStream(io.StringIO(json.dumps(value, indent=chunk % 2 or None)), 10_000)
        assert {key: list(stream.items()) for key in stream.keys()} == value  # noqa: SIM118


def test_an_entry_past_the_limit_is_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 10)
    file = io.StringIO(json.dumps(["x" * 10_000]))
    with pytest.raises(ValueError, match="over 100 characters"):
        list(json_stream.JsonStream(file, 100).items())
    assert file.tell() < 400
