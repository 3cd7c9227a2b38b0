"""What a fault means for a generated write, by default and by the settings."""

import pytest

from bridge.backends.explain import explain
from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import Fault
from bridge.dictionary.entries import FaultCode
from harness.stand_in import Fault as Mishap
from tests.backends.soap.auth.shop import fault
from tests.in_process import calling, settings_for


def entry(code, effect):
    return FaultCode(code, code.lower(), "A meaning.", "A remedy.", effect=effect)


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
    ("code", "subcodes", "effect"),
    [
        ("Server.Deadlock", (), "infrastructure"),
        ("Receiver", ("Deadlock",), "infrastructure"),
        ("Server.NoStock", (), "refused"),
        ("Sender", ("NoStock",), "refused"),
    ],
)
def test_the_code_of_a_fault_outranks_whatever_its_text_quotes(code, subcodes, effect):
    rules = FaultRules(refused=["NoStock"], busy=["Locked"], infrastructure=["Deadlock"])
    fault = Fault(code, "Locked, NoStock, Deadlock: bad remark", blame="client", subcodes=subcodes)
    assert rules.effect(fault) == effect


@pytest.mark.parametrize(
    "rules",
    [
        FaultRules(refused=["E1"], infrastructure=["E2"]),
        FaultRules(busy=["E1"], infrastructure=["E2"]),
        FaultRules(refused=["Client"], infrastructure=["E2"]),
        FaultRules([entry("E1", "refused"), entry("E2", "unknown")]),
        FaultRules([entry("E2", "unknown")], busy=["E1"]),
        FaultRules([entry("E1", "refused")], infrastructure=["E2"]),
    ],
)
@pytest.mark.parametrize("text", ["E1 after E2", "E2 after E1"])
def test_of_two_rules_that_match_the_one_that_leaves_doubt_wins(rules, text):
    fault = Fault("Client", text, blame="client")
    assert (rules.send_result(fault), rules.is_declared_busy(fault)) == ("unknown", False)
    assert explain(fault, rules).error != "e1"


@pytest.mark.parametrize(
    ("faults", "standing", "sent"),
    [
        ("", ("not_applied", "assumed"), 2),
        ("undeclared = 'unknown'", ("unknown", None), 1),
        ("undeclared = 'unknown'\nrefused = 'label printer'", ("not_applied", "reply"), 2),
    ],
)
def test_an_undeclared_client_fault_proves_nothing(bench, faults, standing, sent):
    shop = bench.shop(lambda *_: fault("s:Client", "The label printer is offline"))
    call = bench.bridge(shop, f"[faults]\n{faults}")
    first, _ = (call("put", idempotency_key="k") for _ in range(2))
    assert ((first["outcome"], first.get("evidence")), shop.arrivals("Put")) == (standing, sent)
    assert ("Nothing was changed" in first["meaning"]) == (first.get("evidence") == "reply")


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
