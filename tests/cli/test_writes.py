import json
from unittest.mock import Mock, patch

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.write_reports import summary
from bridge.writes.state_machine import Outcome
from tests.backends.soap.auth.shop import fault
from tests.in_process import calling, settings_for
from tests.processes.session import writes, writes_json


@pytest.fixture
def in_doubt(bench):
    """A shop, a bridge, and the words that resolve its one unknown write, which can no longer land."""
    shop = bench.shop(lambda *_: fault("s:Server", "Who knows"))
    call = bench.bridge(shop, backend="settle = 1e-9")
    write_id = call("put", idempotency_key="k")["write_id"]
    return shop, call, ["resolve", write_id, "--config", bench.folder / "legacy-bridge.toml"]


@pytest.mark.parametrize("words", [["list"], ["recover"], ["show", "W0"]])
def test_a_mistyped_state_folder_is_not_taken_for_an_empty_journal(tmp_path, words):
    refusal = CliRunner().invoke(main, ["writes", *words, "--state", str(tmp_path / "typo")])
    assert (refusal.exit_code, "no state folder" in refusal.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_the_command_for_an_unknown_write_rules_nothing_if_it_is_pasted_as_it_is():
    write = Mock(id="W1", started=0, closed=False, due=None, outcome=Outcome.UNKNOWN, note="", preview=None)
    words = summary(write, "desk", 0)["next"].rpartition("legacy-bridge ")[2].split()
    assert not set("|;&<>") & set("".join(words))
    assert "'applied', 'not_applied'" in CliRunner().invoke(main, words).stderr


def test_the_result_that_a_person_records_is_what_a_retry_gets(in_doubt):
    shop, call, resolve = in_doubt
    writes_json(*resolve, "--outcome", "applied", "--result", '{"number": 5001, "total": 0.10000000000000000001}')
    answer = call("put", idempotency_key="k")
    assert (answer["outcome"], answer["evidence"], answer["replayed"]) == ("applied", "person", True)
    assert (answer["number"], answer["total"], shop.arrivals("Put")) == (5001, "0.10000000000000000001", 1)


def test_a_write_resolved_as_partial_keeps_its_key(in_doubt):
    shop, call, resolve = in_doubt
    shown = writes_json(*resolve, "--outcome", "partial", "--note", "Two of three.", "--result", '{"rows": [1, 2]}')
    assert (shown["outcome"], shown["evidence"], shown["next"]) == ("partial", "person", None)
    answer = call("put", idempotency_key="k")
    assert (answer["error"], answer["result"]["rows"], shop.arrivals("Put")) == ("write_partial", [1, 2], 1)
    assert "Two of three." in answer["meaning"]


def test_a_result_that_cannot_be_recorded_leaves_the_write_unknown(in_doubt):
    _, call, resolve = in_doubt
    mistakes = [
        ("not_applied", "{}", "leave out --result"),
        ("applied", "[5001]", "--result"),
        ("applied", "{number: 5001}", "--result"),
        ("applied", json.dumps({"name": "\ud800"}), "lone surrogate"),
    ]
    for outcome, result, advice in mistakes:
        refused = writes(*resolve, "--outcome", outcome, "--result", result)
        assert (refused.exit_code, advice in refused.stderr) == (2, True)
    assert call("get_write_status", idempotency_key="k")["outcome"] == "unknown"


def test_whoever_approves_is_shown_the_preview(order_system, tmp_path):
    tools = {"toolset": "tests.server.shop", "approve": ["cancel"]}
    with calling(settings_for(order_system, tmp_path, tools=tools)) as call:
        found, missing = (call("cancel", order_id=order_id)["write_id"] for order_id in (50001, 1))
    refund = writes_json("show", found, "--state", tmp_path)["preview"]["refund"]
    listed = writes("list", "--state", tmp_path).stdout
    assert f'    refund: "{refund}"\n' in listed and f'{missing}: It has no preview:\n    "' in listed
    assert f'    refund: "{refund}"\n' in writes("show", found, "--state", tmp_path).stdout
    with patch("bridge.cli.commands.writes.sys") as at_a_terminal:
        at_a_terminal.stdin.isatty.return_value = True
        asked = CliRunner().invoke(main, ["writes", "approve", found, "--state", str(tmp_path)], input="y\n")
    assert f'    refund: "{refund}"\n\nYour approval covers' in asked.stderr
    assert writes_json("show", found, "--state", tmp_path)["approved_by"]
