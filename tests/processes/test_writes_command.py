"""`legacy-bridge writes`, on a journal that real processes left unresolved."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass, replace

import pytest

from bridge.workbench.rehearsal.mcp_client import BRIDGE
from harness.desk_bridge import Bridge
from harness.orders import FINALIZE, Order
from harness.stand_in import Fault
from tests.processes.session import assert_placed_once, command, writes, writes_json

SET_STATUS, GET_ORDER = "PROC_UPD_47", "PROC_QRY_31"
RELEASE = json.dumps({"customer_id": 1007, "idempotency_key": "release"})


@dataclass(frozen=True)
class Incident:
    bridge: Bridge
    order: Order
    finalize: str
    """The id of a write that took effect, but could not be read back."""
    release: str
    """The id of one whose request was lost, and which no lookup can settle."""

    @property
    def state(self):
        return "--state", self.bridge.state


@pytest.fixture(scope="module")
def original(running_backend, tmp_path_factory):
    def in_doubt(tool, arguments):
        call = [*BRIDGE, "call", tool, "--args", arguments, *bridge.flags(settle=0.001)]
        answer = json.loads(subprocess.run(call, stdout=subprocess.PIPE).stdout)
        assert answer["outcome"] == "unknown"
        return answer["write_id"]

    backend = running_backend
    backend.reset()
    bridge, order = Bridge(backend, tmp_path_factory.mktemp("incident")), Order.prepare(backend)
    backend.arm(SET_STATUS, Fault.REQUEST_LOST)
    release = in_doubt("release_hold", RELEASE)
    backend.arm(FINALIZE, Fault.REPLY_LOST)
    backend.arm(GET_ORDER, Fault.BAD_GATEWAY)
    return Incident(bridge, order, in_doubt("place_order", json.dumps(order.arguments("order"))), release)


@pytest.fixture
def incident(original, tmp_path):
    copy = replace(original.bridge, folder=tmp_path)
    shutil.copytree(original.bridge.state, copy.state)
    copy.backend.clear_arrivals()
    return replace(original, bridge=copy)


def operations_sent(incident):
    return [call.operation for call in incident.bridge.backend.arrivals()]


def test_list_gives_each_unresolved_write_with_what_to_do_next(incident):
    listed = writes_json("list", *incident.state)["writes"]
    assert [(write["write_id"], write["tool"], write["outcome"]) for write in listed] == [
        (incident.finalize, "place_order", "unknown"),
        (incident.release, "release_hold", "unknown"),
    ]
    text = writes("list", *incident.state).stdout
    assert all(write["next"] and write["toolset"] for write in listed)
    assert text.count(incident.finalize) >= 2  # in the table, and beside its next step
    assert operations_sent(incident) == []


def test_show_tells_the_write_call_by_call(incident):
    shown = writes_json("show", incident.finalize, *incident.state)
    assert (shown["idempotency_key"], shown["arguments"]) == ("order", incident.order.arguments())
    assert shown["draft_id"] == assert_placed_once(incident.order).order_id
    events = [entry["event"] for entry in shown["history"]]
    assert events == [*["sending", "applied"] * 4, "sending", "unknown", "error"]
    assert "502" in shown["history"][-1]["detail"]  # why the commit could not be read back
    text = writes("show", incident.finalize.lower(), *incident.state).stdout
    assert [line.split()[1] for line in text.splitlines() if FINALIZE in line] == ["sending", "unknown"]


def test_recover_settles_what_a_read_can_and_leaves_the_rest_to_a_person(incident):
    recovered = writes("recover", *incident.bridge.flags(), "--json")
    assert recovered.exit_code == 1
    assert {w["write_id"]: (w["outcome"], w["cleanup"]) for w in json.loads(recovered.stdout)["writes"]} == {
        incident.finalize: ("applied", "none"),
        incident.release: ("unknown", "needs_person"),
    }
    again = writes("recover", *incident.bridge.flags()).stdout
    assert f"\n  legacy-bridge writes resolve {incident.release} --outcome OUTCOME " in again
    assert f" --state {incident.bridge.state}\n" in again
    assert incident.finalize not in again
    assert all("_QRY_" in operation for operation in operations_sent(incident))
    assert [w["write_id"] for w in writes_json("list", "--unresolved", *incident.state)["writes"]] == [incident.release]


def test_retry_is_told_at_once_when_the_journal_cannot_take_its_recovery(incident):
    with closing(sqlite3.connect(incident.bridge.state / "journal.db")) as db:
        db.execute("CREATE TRIGGER broken BEFORE UPDATE ON entry BEGIN SELECT RAISE(FAIL, 'broken'); END")
    arguments = json.dumps(incident.order.arguments("order"))
    answer = json.loads(command("call", "place_order", "--args", arguments, *incident.bridge.flags()).stdout)
    assert (answer["error"], answer.get("outcome")) == ("journal_unavailable", None)


def test_write_resolved_as_not_applied_may_be_made_again(incident):
    ruling = ["resolve", incident.release, "--outcome", "not_applied", "--note", "Still on hold.", *incident.state]
    resolved = writes_json(*ruling)
    assert (resolved["outcome"], resolved["next"]) == ("not_applied", None)
    assert resolved["history"][-1]["detail"].endswith("Still on hold.")
    assert operations_sent(incident) == []
    twice = writes(*ruling)
    assert (twice.exit_code, "already closed" in twice.stderr) == (2, True)

    answer = json.loads(command("call", "release_hold", "--args", RELEASE, *incident.bridge.flags()).stdout)
    incident.bridge.backend.query("UPDATE T_CST SET C_STS = 'H' WHERE C_ID = 1007")
    assert (answer["outcome"], operations_sent(incident).count(SET_STATUS)) == ("applied", 1)


def test_write_resolved_as_applied_is_replayed_and_never_sent_again(incident):
    assert "ruled it applied" in writes("resolve", incident.finalize, "--outcome", "applied", *incident.state).stdout
    arguments = json.dumps(incident.order.arguments("order"))
    answer = json.loads(command("call", "place_order", "--args", arguments, *incident.bridge.flags()).stdout)
    assert (answer["outcome"], answer["replayed"], answer["write_id"]) == ("applied", True, incident.finalize)
    assert operations_sent(incident) == []


def test_an_id_that_the_journal_lacks_gets_a_line_of_advice(incident):
    refused = writes("show", "W0", *incident.state)
    assert (refused.exit_code, "writes list" in refused.stderr) == (2, True)
