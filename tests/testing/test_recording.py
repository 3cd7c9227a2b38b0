"""A recording answers only for the state that it was made in."""

from pathlib import Path
from random import Random

import pytest

from bridge import Exchange
from bridge.testing import Call, Sandbox
from bridge.testing.recording import Recording
from tests.backends.soap.auth.shop import contract, field
from tests.testing.depot import operations, toolset
from tools import probes
from tools import toolset as order_desk

WSDL = Path(__file__).parents[2] / "wsdl/orders.wsdl"
ROPE = {"customer_id": 1001, "lines": [{"item_id": "ROPE-12", "quantity": 2}]}
RESERVING = [
    Exchange("List", {}, {"part": []}),
    Exchange("Reserve", {"part": "a"}, {}),
    Exchange("List", {}, {"part": ["a"]}),
]


@pytest.mark.parametrize("recording", [probes.ORDER_ENTRY, order_desk.dictionary], ids=["probe", "dictionary"])
@pytest.mark.parametrize("wsdl", [WSDL, ()], ids=["checked", "unchecked"])
def test_probes_carry_an_order_through_a_lost_reply(recording, wsdl):
    with Sandbox(order_desk, recording=recording, wsdl=wsdl) as sandbox:
        sandbox.lose_reply("PROC_UPD_43")
        answer = sandbox.call("place_order", **ROPE)
    assert (answer["outcome"], answer["status"], answer["total"]) == ("applied", "open", "85.00")


def test_a_placeholder_takes_the_value_that_is_given_and_the_reference_that_of_the_write():
    recording = [
        Exchange("PROC_INS_41", {"P1": 1001, "P2": "PROBE"}, {"F1": "<order>"}),
        Exchange("PROC_INS_42", {"P1": "<order>", "P2": "ROPE-12", "P3": 2}, {"F1": 1}),
        Exchange("PROC_UPD_43", {"P1": "<order>"}, {}),
        Exchange("PROC_QRY_31", {"P1": "<order>"}, {"F1": "<order>", "F3": "O", "F4": "<today>", "F6": "PROBE"}),
    ]
    with Sandbox(order_desk, recording=recording, placeholders={"order": 7, "today": 20300101}) as sandbox:
        answer = sandbox.call("place_order", **ROPE)
    assert (answer["order_id"], answer["date"], answer["reference"]) == (7, "2030-01-01", answer["write_id"])


def test_a_search_by_the_recorded_reference_finds_the_draft_of_the_write():
    recording = [
        Exchange("PROC_INS_41", {"P1": 1001, "P2": "PROBE"}, {"F1": "<order>"}),
        Exchange("PROC_QRY_32", {"P3": "PROBE"}, {"R": [{"F1": "<order>"}], "MORE": "N"}),
        Exchange("PROC_QRY_31", {"P1": "<order>"}, {"F3": "I"}),
        Exchange("PROC_DEL_45", {"P1": "<order>"}, {}),
        Exchange("PROC_QRY_31", {"P1": "<order>"}, "ERR-1004"),
    ]
    with Sandbox(order_desk, recording=recording) as sandbox:
        sandbox.lose_reply("PROC_INS_41")
        answer = sandbox.call("place_order", **ROPE)
    assert (answer["outcome"], answer["cleanup"], sandbox.calls[-1].arguments) == (
        "not_applied",
        "done",
        {"P1": 900001},
    )


def test_a_search_by_reference_is_not_answered_with_another_search():
    searches = [Exchange("PROC_QRY_32", each, {"R": [{"F1": 1}], "MORE": "N"}) for each in ({}, {"P3": "OLD"})]
    with Sandbox(order_desk, recording=[Exchange("PROC_INS_41", {"P1": 1001}, {"F1": 7}), *searches]) as sandbox:
        sandbox.lose_reply("PROC_INS_41")
        with pytest.raises(AssertionError, match=r'no answer to PROC_QRY_32 \{"P3": "W.*it has: .*"OLD"'):
            sandbox.call("place_order", **ROPE)


def test_any_probe_of_a_dictionary_answers_a_read_and_a_code_is_a_fault():
    with Sandbox(order_desk, recording=order_desk.dictionary) as sandbox:
        assert sandbox.call("find_customers", name="harbor", exact=True)["customers"][0]["customer_id"] == 1004
        assert sandbox.call("place_order", **{**ROPE, "customer_id": 9999})["error"] == "customer_not_found"


@pytest.mark.parametrize(("fault", "outcome"), [("lose_reply", "applied"), ("lose_request", "not_applied")])
def test_a_read_shows_a_write_only_if_that_has_arrived(fault, outcome):
    with Sandbox(toolset, recording=RESERVING) as sandbox:
        getattr(sandbox, fault)("Reserve")
        sandbox.call("reserve", part="a")
        sandbox.settle()
        assert sandbox.status()["outcome"] == outcome


@pytest.mark.parametrize(
    ("recording", "calls"),
    [
        (RESERVING[1:], ["list_parts"]),
        (RESERVING[:2], ["reserve_blindly", "list_parts"]),
        (RESERVING, ["reserve_blindly", "reserve"]),
        ([Exchange("Reserve", {"part": "z"}, {}), *RESERVING], ["reserve_blindly"]),
    ],
    ids=["a read from after a write", "a read from before it", "a write twice", "a write out of turn"],
)
def test_a_call_for_another_state_fails_the_test(recording, calls):
    with Sandbox(toolset, recording=recording) as sandbox:
        *answered, last = [(tool, {} if tool == "list_parts" else {"part": "a"}) for tool in calls]
        for tool, arguments in answered:
            assert "error" not in sandbox.call(tool, **arguments)
        with pytest.raises(AssertionError, match="The recording has no answer"):
            sandbox.call(last[0], **last[1])


def test_the_same_read_gets_its_answers_in_turn_and_then_the_last_again():
    recording = [Exchange("List", {}, {"part": [part]}) for part in "ab"]
    with Sandbox(toolset, recording=recording) as sandbox:
        assert [sandbox.call("list_parts")["parts"] for _ in range(3)] == [["a"], ["b"], ["b"]]


def test_the_script_comes_before_the_recording():
    with Sandbox(toolset, {"List": {"part": ["x"]}}, recording=RESERVING) as sandbox:
        assert sandbox.call("list_parts")["parts"] == ["x"]
        assert sandbox.call("reserve_blindly", part="a")["outcome"] == "applied"


@pytest.mark.parametrize("recorded", [{}, {"company": "***"}])
def test_hidden_fields_are_not_compared(tmp_path, recorded):
    (tmp_path / "depot.wsdl").write_text(contract(dict.fromkeys(["Reserve", "List"], field("company"))))
    (tmp_path / "bridge.toml").write_text("backend.wsdl = 'depot.wsdl'\nauth.hidden.company = '1000'")
    recording = [Exchange("List", recorded, {"part": ["a"]})]
    with Sandbox(toolset, recording=recording, config=tmp_path / "bridge.toml") as sandbox:
        assert (sandbox.call("list_parts")["parts"], operations(sandbox)) == (["a"], ["List"])


@pytest.mark.parametrize(("recorded", "sent", "fits"), [(12.5, "12.50", True), ("007", "7", False), ("A", 1, False)])
def test_a_number_fits_its_text_and_nothing_else_is_converted(recorded, sent, fits):
    recording = Recording([Exchange("Get", {"id": recorded}, {"ok": 1})], (), {})
    if fits:
        assert recording.answer(Call("Get", {"id": sent}, 0, 0), ()) == {"ok": 1}
    else:
        with pytest.raises(AssertionError, match="no answer"):
            recording.answer(Call("Get", {"id": sent}, 0, 0), ())


@pytest.mark.parametrize("seed", range(20))
def test_the_recorded_calls_in_their_order_get_the_recorded_answers(seed):
    random = Random(seed)
    exchanges = [
        Exchange(random.choice(["Get", "Put"]), {"id": [random.randrange(2)]}, random.choice([{"n": n}, f"E-{n}"]))
        for n in range(40)
    ]
    recording = Recording(exchanges, ["Put"], {})
    answers = [recording.answer(Call(each.operation, each.arguments, 0, 0), ()) for each in exchanges]
    assert [getattr(answer, "code", answer) for answer in answers] == [each.answer for each in exchanges]


def test_a_list_that_may_have_further_rows_is_given_with_its_first_ones():
    recording = Recording([Exchange("List", {}, {"part": ["a", "..."], "rest": [{"part": ["..."]}]})], (), {})
    assert recording.answer(Call("List", {}, 0, 0), ()) == {"part": ["a"], "rest": [{"part": []}]}
