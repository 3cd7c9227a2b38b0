"""The recording file is read back whole, or refused with its line."""

import json
import os
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.errors import UsageError
from bridge.workbench.recording import file
from bridge.workbench.recording.file import RecordedCall, RecordedFault, RecordingWriter, read_recording

HEADER = '{"format": "legacy-bridge recording", "version": 1}\n'
CALLS = [
    RecordedCall("Get", {"id": 1}, {"name": "Müller \u2028 😀"}),
    RecordedCall("Get", {"id": 2}, fault=RecordedFault("E1", "none", ("Sender",), {"why": "gone"})),
]


def record(path, calls):
    with closing(RecordingWriter(path)) as writer:
        return [writer.append(call) for call in calls]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=())),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(values)
def test_any_result_is_read_back_as_it_was_saved(tmp_path_factory, result):
    path = tmp_path_factory.mktemp("any") / "calls.jsonl"
    assert record(path, [RecordedCall("Get", {}, result)]) == list(read_recording(path))


def test_what_json_cannot_hold_is_saved_as_text(path):
    [saved] = record(path, [RecordedCall("Get", {}, [float("nan"), float("-inf"), "a\udc80"])])
    assert saved.result == ["NaN", "-INF", "a\\udc80"]


def test_no_number_is_rounded_in_reading(path):
    path.write_text(HEADER + '{"operation": "Get", "arguments": {}, "result": [1.5, 12345678901234567.89, 1e400, NaN]}')
    assert next(read_recording(path)).result == [1.5, "12345678901234567.89", "1e400", "NaN"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n \n"])
def test_a_file_that_an_editor_saved_gives_the_same_calls(path, encoding, line_end):
    record(path, CALLS)
    path.write_bytes(("\n" + path.read_text("utf-8")).replace("\n", line_end).encode(encoding))
    assert list(read_recording(path)) == CALLS


def test_recordings_joined_end_to_end_are_one(path):
    record(path, CALLS)
    path.write_bytes(path.read_bytes() * 2)
    assert list(read_recording(path)) == CALLS * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n<html>", "line 3: this is not a recording"),
        ('{"version": 1}\n', "line 1: this is not a recording"),
        (HEADER.replace("1", "2"), "line 1: this recording is from a newer legacy-bridge"),
        (HEADER.replace("1", "true"), "line 1: the recording's version"),
        (HEADER + '{"operation": \n{}', "line 2: this is not JSON"),
        (HEADER + "[]\n", "line 2: a call needs an operation"),
        (HEADER + '{"operation": "Get", "arguments": {}}\n', "line 2: a call needs a result"),
        (HEADER + '{"operation": "Get", "arguments": {}, "fault": {"code": 1}}\n', "line 2: a call needs a result"),
        (HEADER + '"\\ud800"\n', "line 2: a text holds a lone surrogate"),
        (HEADER + '"\udcfc"\n', "line 2: this is not UTF-8"),
        pytest.param(HEADER + "1" * 5000 + "\n", "line 2: a number has too many digits", id="digits"),
        pytest.param(HEADER + "[" * 201 + "]" * 201, "line 2: a call is nested at most 200", id="deep"),
        pytest.param(HEADER + "[" * 200_000, "line 2: a call is nested at most 200", id="deeper"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_line(path, text, message):
    path.write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(UsageError, match=f"calls.jsonl.*{message}"):
        list(read_recording(path))


def test_a_missing_file_is_named(path):
    with pytest.raises(UsageError, match=r"cannot read .*calls\.jsonl"):
        list(read_recording(path))


def test_a_call_past_a_limit_is_neither_saved_nor_read(path, monkeypatch):
    long = RecordedCall("Get", {}, "x" * 300)
    record(path, [long])
    monkeypatch.setattr(file, "MAX_LINE", 200)
    with pytest.raises(UsageError, match="line 2: a call has at most"):
        list(read_recording(path))
    before = path.read_bytes()
    for call in (long, RecordedCall("Get", {}, json.loads("[" * 200 + "]" * 200))):
        with pytest.raises(UsageError, match="cannot be saved"):
            record(path, [call])
    assert path.read_bytes() == before


def test_a_kill_at_any_byte_costs_only_the_last_call(path, caplog):
    record(path, CALLS[::-1])
    whole = path.read_bytes()
    for end in range(whole.rindex(b"\n", 0, -1) + 2, len(whole)):
        path.write_bytes(whole[:end])
        kept = CALLS[::-1] if end == len(whole) - 1 else CALLS[1:]
        assert list(read_recording(path)) == kept
        record(path, CALLS)
        assert list(read_recording(path)) == kept + CALLS
    assert "line 3: the last call was cut off" in caplog.text


@pytest.mark.parametrize(
    "content", [b"notes\n", b'{"log": {', HEADER.replace("1", "2").encode(), HEADER.encode("utf-16")]
)
def test_nothing_is_added_to_another_kind_of_file(path, content):
    path.write_bytes(content)
    mode = path.stat().st_mode
    with pytest.raises(UsageError, match="nothing was added"):
        RecordingWriter(path)
    assert (path.read_bytes(), path.stat().st_mode) == (content, mode)


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_the_owner_can_read_a_recording(path):
    record(path, CALLS)
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    record(path, CALLS)
    assert path.stat().st_mode & 0o777 == 0o600
