import asyncio
import errno
import json
import os

import pydantic_core
import pytest

from bridge.errors import UsageError
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import BackendCall, EventListener, ToolCall
from harness.virtual.backend import Fate
from tests.in_process import calling, settings_for
from tests.virtual_desk import FINALIZE, LINE, Desk, virtual


def test_each_call_leaves_one_line_with_its_backend_calls(order_system, tmp_path):
    order = {"customer_id": 1001, "lines": [{"item_id": "BOLT-M8", "quantity": 1}]}
    with calling(settings_for(order_system, tmp_path, audit={"redact": ["NAME"]})) as call:
        placed = call("place_order", **order)
        (tmp_path / "audit.jsonl").rename(tmp_path / "rotated.jsonl")
        call("find_customers", name="canary")
        call("get_order", order_id=1)
    texts = [(tmp_path / name).read_text() for name in ("rotated.jsonl", "audit.jsonl")]
    write, search, failure = map(json.loads, "".join(texts).splitlines())
    assert (write["caller"], write["arguments"], write["outcome"]) == ("agent", order, "applied")
    assert write["write_id"] == placed["write_id"] and write["duration_ms"] > 0
    assert [call["operation"][5:] for call in write["backend_calls"]] == ["INS_41", "INS_42", "UPD_43", "QRY_31"]
    assert (search["arguments"], search["outcome"]) == ({"name": "[redacted]"}, "ok")
    assert (failure["error"], failure["backend_calls"][0]["ending"]) == ("order_not_found", "fault")
    assert (tmp_path / "audit.jsonl").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"Login": [{"UserPassword": "canary"}]},
        {"arguments": '{"apiKey": "canary"}'},
        {"arguments": '{"token": "canary", broken'},
        {"_any": "<Secret>canary</Secret>"},
        {"note": "\n" * 600 + "canary", "rows": [float("nan")] * 200 + ["canary"]},
    ],
)
def test_a_line_is_short_valid_json_without_sensitive_values(tmp_path, arguments):
    AuditLog(tmp_path / "log", []).tool_call(ToolCall(0, 0, "agent", "tool", arguments, [], "ok"))
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert json.loads(line, parse_constant=pytest.fail)["arguments"].keys() == arguments.keys()
    assert "canary" not in line


def test_a_log_that_cannot_be_written_stops_the_bridge_from_starting(tmp_path):
    with pytest.raises(UsageError, match="cannot write the audit log"):
        AuditLog(tmp_path, [])


@virtual
async def test_an_outcome_that_no_agent_waited_for_is_recorded_too():
    heard = []

    class Listener(EventListener):
        def tool_call(self, call):
            heard.append((call.outcome, call.unattended))

    desk = Desk(listeners=[Listener()])
    desk.script(LINE, Fate(travel=1))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(desk.order(), 0.5)
    await asyncio.sleep(15)
    assert heard == [("cancelled", False), ("applied", True)]
    await desk.die_during(FINALIZE, arguments={"customer_id": 1, "lines": [{"item_id": "A", "quantity": 9}]})
    heard.clear()
    await asyncio.sleep(15)
    assert heard == [("applied", True)]


def logged(path, arguments, calls=(), caller="agent"):
    AuditLog(path, []).tool_call(ToolCall(0, 0, caller, caller, arguments, calls, "error", caller, "W1", caller))
    return path.read_text().splitlines()[-1]


@pytest.mark.parametrize(
    "huge",
    [
        [["y" * 300] * 100] * 100,
        {f"{number}{'😀' * 600}": 1 for number in range(100)},
        json.dumps([["😀" * 500] * 99] * 9),
    ],
    ids=["lists", "keys", "json text"],
)
def test_a_line_has_a_size_limit_and_a_huge_argument_hides_no_other(tmp_path, huge):
    line = logged(tmp_path / "log", {"huge": huge, "id": 7}, [BackendCall("Get", "ok", 0, 0)] * 5000, "😀" * 9000)
    record = json.loads(line)
    assert len(line) < 100_000 and record["arguments"]["id"] == 7
    assert len(record["backend_calls"]) + record["backend_calls_omitted"] == 5000


def test_a_line_holds_nothing_that_a_strict_reader_rejects(tmp_path):
    line = logged(tmp_path / "log", {"\ud83d": "\ud83d", "number": 10**5000})
    assert pydantic_core.from_json(line)["arguments"] == {"\ufffd": "\ufffd", "number": "[too long]"}


def test_a_disk_that_fills_up_is_reported_and_its_torn_line_does_not_spoil_the_next(tmp_path, monkeypatch, caplog):
    def write_a_part(file, data):
        if os.fstat(file).st_size:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data[:20])

    write = os.write
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_a_part)
        logged(tmp_path / "log", {"n": 1})
    assert "No space left" in caplog.text
    logged(tmp_path / "log", {"n": 2})
    logged(tmp_path / "log", {"n": 3})
    _, *whole = (tmp_path / "log").read_text().splitlines()
    assert [json.loads(line)["arguments"] for line in whole] == [{"n": 2}, {"n": 3}]
