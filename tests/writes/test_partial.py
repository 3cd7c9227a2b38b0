"""A change of several calls that stops part of the way."""

import asyncio

import pytest

from bridge import Change, OpenChange, ToolError
from bridge.errors import UsageError
from bridge.writes.admission import DUPLICATE_HOLD
from bridge.writes.state_machine import Outcome
from harness.virtual.backend import Fate
from tests.virtual_desk import DELETE, FINALIZE, GET_ORDER, SETTLE, Desk, virtual
from tests.writes.cases import GARBLED, LOST, REJECTED, UNHEARD, desk_with, toolset_of, verdict
from tools import semantics
from tools.cleanup import was_deleted

OPEN_ORDER = 1
"""It cannot be deleted."""


async def delete_all(change: OpenChange, order_ids: list[int], announced: bool = False) -> dict:
    """Deletes drafts."""
    if announced:
        change.expect(len(order_ids))
    for order_id in order_ids:
        await change.send(order_id=order_id)
    return {"deleted": order_ids}


def with_drafts(tool=delete_all, lookup=was_deleted):
    """A desk with the drafts 2, 3 and 4."""
    desk = Desk(toolset_of(tool, Change(semantics.DELETE_DRAFT, lookup=lookup)))
    for _ in range(3):
        desk.add_draft()
    return desk


def deleted(answer):
    return [values["order_id"] for values in answer["took_effect"]]


@pytest.mark.parametrize(("lookup", "evidence"), [(was_deleted, "read_back"), (None, "assumed")])
@virtual
async def test_a_refusal_after_an_effect_is_an_error_that_lists_what_took_effect(lookup, evidence):
    desk = with_drafts(lookup=lookup)
    answer = await desk.call("delete_all", order_ids=[2, OPEN_ORDER, 3])
    assert (answer["error"], answer["cause"], answer["retry"]) == ("write_partial", "wrong_order_status", "no")
    assert (verdict(answer), deleted(answer), desk.orders()) == (("partial", evidence), [2], ["I", "I"])
    assert ("assumption" in answer["meaning"]) == (evidence == "assumed")
    assert "Nothing was changed" not in answer["meaning"]
    status = await desk.status(answer, on=desk.start())
    assert (verdict(status), deleted(status)) == (verdict(answer), [2])


@virtual
async def test_a_refusal_of_the_first_call_is_not_applied():
    assert verdict(await with_drafts().call("delete_all", order_ids=[OPEN_ORDER, 2])) == ("not_applied", "reply")


@virtual
async def test_a_rest_that_is_only_assumed_to_have_failed_weakens_the_evidence():
    desk = with_drafts()
    desk.script(DELETE, Fate(), REJECTED)
    assert verdict(await desk.call("delete_all", order_ids=[2, 3])) == ("partial", "assumed")


@virtual
async def test_a_partial_write_keeps_its_key_and_holds_duplicates():
    desk, call = with_drafts(), ("delete_all", {"order_ids": [2, OPEN_ORDER]})
    first = await desk.call(*call, idempotency_key="k")
    held = await desk.call(*call)
    assert (held["error"], held["outcome"], held["retry"]) == ("possible_duplicate", "partial", "no")
    await asyncio.sleep(2 * DUPLICATE_HOLD)
    assert await desk.call(*call, idempotency_key="k") == first
    assert (await desk.call("delete_all", order_ids=[3], idempotency_key="k"))["error"] == "key_reused"
    assert (desk.count(DELETE), await desk.journal.unresolved()) == (2, [])


@virtual
async def test_a_tool_that_handles_a_failed_call_and_returns_is_applied():
    async def delete_some(change: OpenChange) -> dict:
        """Deletes what it can."""
        change.expect(2)
        await change.send(order_id=2)
        try:
            await change.send(order_id=OPEN_ORDER)
        except ToolError as error:
            return {"skipped": error.error}
        return {}

    answer = await with_drafts(delete_some).call("delete_some")
    assert (verdict(answer), answer["skipped"]) == (("applied", "read_back"), "wrong_order_status")


@virtual
async def test_a_tool_that_gives_up_after_an_effect_is_partial():
    async def give_up(change: OpenChange) -> dict:
        """Deletes a draft."""
        await change.send(order_id=2)
        raise ToolError("out_of_budget", "No more may go today.", "Go on tomorrow.")

    answer = await with_drafts(give_up).call("give_up")
    assert (answer["outcome"], answer["cause"], deleted(answer)) == ("partial", "out_of_budget", [2])
    assert "No more may go today." in answer["meaning"]


@pytest.mark.parametrize(("announced", "outcome"), [(1, "applied"), (2, "partial")])
@virtual
async def test_a_failed_read_makes_a_write_partial_only_if_calls_were_still_to_come(announced, outcome):
    async def delete_and_read(change: OpenChange) -> dict:
        """Deletes a draft."""
        change.expect(announced)
        await change.send(order_id=2)
        return await change.call(semantics.GET_ORDER, order_id=OPEN_ORDER)

    desk = with_drafts(delete_and_read)
    desk.script(GET_ORDER, Fate(), GARBLED)
    assert (await desk.call("delete_and_read"))["outcome"] == outcome


@virtual
async def test_a_later_call_that_never_lands_is_unknown_and_then_partial():
    desk = with_drafts()
    desk.script(DELETE, Fate(), LOST)
    answer = await desk.call("delete_all", order_ids=[2, 3, 4])
    await asyncio.sleep(SETTLE + 5)
    status = await desk.status(answer)
    assert (answer["outcome"], status["outcome"], deleted(status)) == ("unknown", "partial", [2])


@pytest.mark.parametrize(
    ("order_ids", "announced", "expected"),
    [
        ([2, 3], True, ("applied", "read_back")),
        ([2, 3, 4], True, ("partial", "read_back")),
        ([2, 3, 4], False, ("partial", "assumed")),
    ],
)
@virtual
async def test_recovery_knows_from_the_announced_count_whether_calls_are_missing(order_ids, announced, expected):
    desk = with_drafts()
    desk.script(DELETE, Fate())
    await desk.die_during(DELETE, "delete_all", {"order_ids": order_ids, "announced": announced})
    await asyncio.sleep(15)
    assert (verdict(await desk.call("get_write_status", idempotency_key="k")), desk.orders()) == (expected, ["I"])


@virtual
async def test_a_person_may_rule_a_write_partial_but_not_undo_its_earlier_calls():
    desk = with_drafts(lookup=None)
    desk.script(DELETE, Fate(), LOST)
    answer = await desk.call("delete_all", order_ids=[2, 3])
    with pytest.raises(UsageError, match="may still land"):
        await desk.resolve(answer, Outcome.PARTIAL)
    await asyncio.sleep(SETTLE + 5)
    with pytest.raises(UsageError, match="earlier calls that took effect"):
        await desk.resolve(answer, Outcome.NOT_APPLIED)
    await desk.resolve(answer, Outcome.PARTIAL)
    status = await desk.status(answer)
    assert (verdict(status), "Saw the log." in status["meaning"]) == (("partial", "person"), True)


@virtual
async def test_a_draft_cannot_be_ruled_partial():
    desk = desk_with(state=None)
    desk.script(FINALIZE, UNHEARD)
    answer = await desk.order()
    with pytest.raises(UsageError, match="whole or not at all"):
        await desk.resolve(answer, Outcome.PARTIAL)


@pytest.mark.parametrize(("announced", "expected"), [(False, ("applied", "assumed")), (True, ("partial", "read_back"))])
@virtual
async def test_that_a_stopped_tool_had_no_more_calls_is_only_assumed(announced, expected):
    desk = with_drafts()
    await desk.die_during(DELETE, "delete_all", {"order_ids": [2, 3, 4], "announced": announced})
    await asyncio.sleep(15)
    status = await desk.call("get_write_status", idempotency_key="k")
    assert (verdict(status), "no further call" in status.get("assumption", "")) == (expected, not announced)


@virtual
async def test_a_refusal_that_reaches_a_process_that_slept_is_still_the_cause():
    desk = with_drafts(lookup=None)
    other = desk.start()
    desk.script(DELETE, Fate(), lambda: desk.host.stall(20) or Fate())
    answer = await desk.call("delete_all", order_ids=[2, OPEN_ORDER])
    status = await desk.status(answer, on=other)
    assert (status["outcome"], status["cause"]) == ("partial", "wrong_order_status")


@virtual
async def test_a_held_duplicate_says_that_the_first_outcome_is_assumed():
    desk, call = with_drafts(lookup=None), ("delete_all", {"order_ids": [2, OPEN_ORDER]})
    await desk.call(*call)
    assert "assumed to be partial" in (await desk.call(*call))["meaning"]
