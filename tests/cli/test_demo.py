import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.demo import story
from bridge.workbench.rehearsal.mcp_client import BRIDGE, ToolResult
from harness.child_process import child_process
from tests.readme import readme_demo_lines

ORDER = {"order_id": 7, "outcome": "applied", "status": "open"}
DUPLICATE = {"error": "possible_duplicate"}
DRAFT = {"order_id": 3, "customer_id": 1015, "status": "incomplete", "date": "2020-01-01", "removable": True}
BLOCKED = {
    "error": "customer_blocked",
    "raw": {"code": "ERR-3007"},
    "credit": {"reasons": [{"code": "on_hold"}, {"code": "over_limit"}], "release_would_help": False},
}
NOT_RESTOCKED = {"item_id": "ROPE-12", "quantity": 4, "stock_before": 796, "stock_after": 796}


def start_demo(folder):
    """In a working folder whose own `tools` and `bridge` must not be taken for ours."""
    for name in ("home", "temp", "work"):
        (folder / name).mkdir()
    for decoy in ("tools", "bridge", "legacy_spyne_service"):
        (folder / "work" / f"{decoy}.py").write_text("raise SystemExit('the decoy was imported')")
    places = {"HOME": "home", "USERPROFILE": "home", "XDG_STATE_HOME": "home", "TMPDIR": "temp"}
    env = os.environ | {name: str(folder / place) for name, place in places.items()} | {"PYTHONIOENCODING": "ascii"}
    pipe = subprocess.PIPE
    return child_process([*BRIDGE, "demo"], cwd=folder / "work", env=env, stdout=pipe, stderr=pipe, text=True)


def processes_in(folder):
    if sys.platform == "win32":
        return []
    if sys.platform == "linux":  # slim images have no ps
        commands = subprocess.run("cat /proc/[0-9]*/cmdline", shell=True, capture_output=True).stdout
    else:
        commands = subprocess.run(["ps", "-axww", "-o", "command"], capture_output=True).stdout
    return re.findall(re.escape(os.fsencode(folder / "temp")) + rb"[^\0\n]*", commands)


def assert_nothing_is_left(folder):
    assert not processes_in(folder)
    assert not [*(folder / "temp").iterdir(), *(folder / "home").iterdir()]
    assert len(list((folder / "work").iterdir())) == 3


def assert_says_in_order(output, passages):
    assert passages
    rest = " ".join(output.split())
    for words in passages:
        assert words in rest
        rest = rest.partition(words)[2]


def test_it_tells_the_whole_story_and_leaves_nothing_behind(tmp_path):
    with start_demo(tmp_path) as demo:
        out, err = demo.communicate()
    assert (demo.returncode, err) == (0, "")
    told = [
        "<faultstring>ERR-3007 CONSTRAINT VIOLATION SEGMENT 4</faultstring>",
        "ERR-9999 SYSTEM BUSY",
        "get_customer_credit reads",
        "total 170.00",
        "replayed true",
        "error possible_duplicate",
        "Harbor Supply (1004) is on hold and 412.50 over its 5000.00 limit",
        "release_hold will not be enough",
        "can_order false",
        "orders []",
        "ROPE-12 4 796 800",
        "removed [50185]",
        "all 15 were answered",
        "Every step went as told",
    ]
    assert_says_in_order(out, told)
    assert_says_in_order(out, readme_demo_lines())
    assert_nothing_is_left(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_stopped_halfway_it_leaves_nothing_behind(tmp_path):
    with start_demo(tmp_path) as demo:
        assert any("Place an order" in line for line in demo.stdout)
        assert processes_in(tmp_path)
        demo.send_signal(signal.SIGTERM)
        _, err = demo.communicate()
    assert demo.returncode == 1
    assert "Traceback" not in err
    assert_nothing_is_left(tmp_path)


def test_a_step_that_goes_otherwise_ends_it_with_one_line_and_exit_1(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr(story, "without_the_bridge", lambda *_: None)
    monkeypatch.setattr(story, "_GOOD_CUSTOMER", 9999)
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert "place_order should succeed" in line and "customer_not_found" in line
    assert not processes_in(tmp_path) and not list((tmp_path / "temp").iterdir())


class ScriptedAgent:
    def __init__(self, replies):
        self.replies = iter(replies)

    async def call(self, tool, arguments):
        reply = next(self.replies)
        return ToolResult(reply, "error" in reply)


@pytest.mark.parametrize(
    ("scene", "given", "replies"),
    [
        (story.place_an_order, [], [ORDER | {"status": "incomplete"}]),
        (story.retry_it, [ORDER], [ORDER, ORDER | {"order_id": 8}]),
        (story.retry_it, [ORDER], [ORDER, DUPLICATE, {"orders": [ORDER, {"order_id": 8}]}]),
        (story.explain_a_refusal, [], [BLOCKED, {"can_order": True}]),
        (story.look_for_debris, [], [{"orders": [DRAFT]}]),
        (story.cancel_the_order, [ORDER], [{"status": "cancelled", "restocked": [NOT_RESTOCKED]}]),
        (story.remove_the_stuck_order, [], [{"incomplete_orders": [DRAFT]}, {"removed": [3]}, {"orders": [DRAFT]}]),
        (story.send_a_burst, [], [{"items": []}] * 14 + [{"error": "backend_busy"}]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_scene_stops_when_the_replies_do_not_bear_it_out(scene, given, replies):
    narrator = story.Narrator()
    with pytest.raises(story.DemoFailed):
        asyncio.run(scene(narrator, story.Desk(narrator, ScriptedAgent(replies)), *given))
