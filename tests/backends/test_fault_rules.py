"""What a fault means for a generated write, by default and by the settings."""

import pytest

from bridge.backends.declared_failures import declared_failure
from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import Fault, Reply
from bridge.settings import OperationSettings
from harness.stand_in import Fault as Mishap
from tests.in_process import calling, settings_for


@pytest.mark.parametrize(
    ("rules", "blame", "effect"),
    [
        ({}, "client", "refused"),
        ({}, "server", "unknown"),
        ({"refused": ["err-1002"]}, "server", "refused"),
        ({"refused": ["ERR-100"]}, "server", "unknown"),
        ({"refused": ["ERR-1*"]}, "server", "refused"),
        ({"busy": ["*NOT*SEGMENT*"]}, "server", "busy"),
        ({"busy": ["Throttled"]}, "client", "busy"),
        ({"busy": ["(.*"]}, "server", "unknown"),
        ({"refused": ["*"], "infrastructure": ["ERR-1002"]}, "client", "infrastructure"),
    ],
)
def test_patterns_match_whole_words_in_code_subcode_or_text(rules, blame, effect):
    fault = Fault("Server", "ERR-1002 RECORD NOT FOUND SEGMENT 1", blame=blame, subcodes=("Throttled",))
    assert FaultRules(**rules).effect(fault) == effect


@pytest.mark.parametrize(
    ("result", "blame"),
    [
        ({"Result": {"Ok": True}}, None),
        ({"Result": {}}, None),
        ({"Result": {"Ok": False}}, "client"),
        ({"Result": {"Ok": "E "}}, "client"),
        ({"Result": [{"Ok": False}, {"Ok": "E"}]}, "client"),
        ({"Result": [{"Ok": False}, {"Ok": True}]}, "server"),
        ({"Result": [{"Ok": False}, {}]}, "server"),
    ],
)
def test_a_declared_failure_is_a_refusal_unless_part_of_a_batch_went_through(result, blame):
    settings = OperationSettings(failure_when={"path": "Result.Ok", "values": [False, "E"]})
    fault = declared_failure(settings, Reply(result))
    assert (fault and (fault.blame, fault.detail)) == (blame and (blame, result))


@pytest.fixture
def generated(order_system, tmp_path):
    tools = {"toolset": None, "write": ["PROC_INS_41"]}
    return lambda **sections: calling(settings_for(order_system, tmp_path, tools=tools, **sections))


def test_a_generated_write_is_replayed_held_and_never_resent(generated, order_system):
    with generated() as call:
        first = call("proc_ins_41", P1=1001, idempotency_key="k")
        assert (first["outcome"], first["result"]) == ("applied", {"F1": 50403})
        assert call("proc_ins_41", P1="1001", idempotency_key="k") == {**first, "replayed": True}
        order_system.arm("PROC_INS_41", Mishap.REPLY_LOST)
        lost, again = call("proc_ins_41", P1=1002), call("proc_ins_41", P1=1002)
    assert (lost["error"], lost["outcome"], lost["cleanup"]) == ("write_unknown", "unknown", "needs_person")
    assert (again["error"], again["outcome"], len(order_system.arrivals())) == ("possible_duplicate", "unknown", 2)


@pytest.mark.parametrize(("faults", "outcome"), [({}, "unknown"), ({"refused": ["ERR-1002"]}, "not_applied")])
def test_a_server_fault_leaves_a_write_unknown_unless_the_settings_know_better(generated, faults, outcome):
    with generated(faults=faults) as call:
        failure = call("proc_ins_41", P1=9999)
    assert (failure["outcome"], failure["raw"]["detail"]["ERR"]["CD"]) == (outcome, "ERR-1002")


def test_failure_when_turns_a_normal_reply_into_a_refusal(generated):
    with generated(operations={"PROC_INS_41": {"failure_when": {"path": "F1", "values": [50403]}}}) as call:
        failure = call("proc_ins_41", P1=1001)
    assert (failure["error"], failure["outcome"], failure["raw"]["detail"]) == (
        "backend_fault",
        "not_applied",
        {"F1": 50403},
    )
