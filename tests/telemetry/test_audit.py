import asyncio
import json

import pytest

from bridge.errors import UsageError
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import EventListener, ToolCall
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
