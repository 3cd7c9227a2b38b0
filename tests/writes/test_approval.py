import asyncio
import json
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from bridge import Change, OpenChange
from bridge.testing.loop import now
from bridge.toolset.call_context import TIME_LIMIT, CallContext
from bridge.toolset.declaration import declared_tools
from bridge.writes.admission import DUPLICATE_HOLD
from bridge.writes.approval.decision import decide
from bridge.writes.approval.question import question
from tests.virtual_desk import HEADER, ORDER, SET_STATUS, Desk, virtual
from tests.writes.cases import LOST, toolset_of
from tools import toolset as order_desk
from tools.semantics import DELETE_DRAFT

EXPIRY = 900


def guarded(**tools):
    """The order desk without its previews, whose reads would hide that nothing else is sent."""
    toolset = deepcopy(order_desk)
    declared = declared_tools(toolset)
    declared |= {name: replace(tool, preview=None) for name, tool in declared.items()}
    return Desk(toolset, approve={"place_order", "release_hold"}, tools=tools)


async def say(desk, answer, approved):
    return await decide(desk.journal, await desk.journal.get(answer["write_id"]), approved, "ops", now)


def person(verdict, asked):
    async def confirm(question):
        asked.append(question)
        return verdict if verdict != "silence" else await asyncio.sleep(3600)

    return CallContext("agent", confirm=confirm)


@virtual
async def test_nothing_is_sent_until_a_person_approves_and_then_it_is_sent_once():
    desk = guarded()
    waiting = await desk.order(idempotency_key="k")
    assert (waiting["error"], waiting["outcome"], waiting["reason"]) == (
        "write_pending",
        "pending",
        "awaiting_approval",
    )
    assert await desk.order(idempotency_key="k", on=desk.start()) == await desk.order() == waiting
    await asyncio.sleep(60)
    assert ((await desk.status(waiting))["reason"], desk.sent) == ("awaiting_approval", [])
    await say(desk, waiting, True)
    await asyncio.sleep(2)
    status = await desk.status(waiting)
    assert (status["outcome"], status["approved_by"], desk.count(HEADER)) == ("applied", "ops", 1)


@pytest.mark.parametrize("repeatable", [False, True])
@virtual
async def test_an_approval_outlives_the_bridge_and_is_used_once(repeatable):
    desk = guarded()
    call = ("release_hold", {"customer_id": 2}) if repeatable else ("place_order", ORDER)
    waiting = await desk.call(*call)
    desk.host.kill()
    await say(desk, waiting, True)
    hosts = desk.start(), desk.start()
    answers = await asyncio.gather(*(desk.call(*call, on=host) for host in hosts))
    assert {(answer["outcome"], answer["write_id"]) for answer in answers} == {("applied", waiting["write_id"])}
    again = await desk.call(*call, allow_duplicate=True, on=hosts[0])
    assert (again["reason"], again["write_id"] != waiting["write_id"]) == ("awaiting_approval", True)
    assert await say(desk, waiting, True) is None


@virtual
async def test_an_approval_covers_exactly_its_arguments():
    desk = guarded()
    waiting = await desk.order(idempotency_key="k")
    desk.host.kill()
    await say(desk, waiting, True)
    desk.host = desk.start()
    assert (await desk.order(customer_id=2, idempotency_key="k"))["error"] == "key_reused"
    assert (await desk.order(customer_id=2))["reason"] == "awaiting_approval"
    assert (await desk.order(approved=True))["error"] == "invalid_arguments"
    assert desk.sent == []


@pytest.mark.parametrize("approved", [False, True])
@virtual
async def test_a_request_or_an_unused_approval_expires(approved):
    desk = guarded()
    waiting = await desk.order(idempotency_key="k")
    desk.host.kill()
    if approved:
        await say(desk, waiting, True)
    await asyncio.sleep(EXPIRY + 1)
    assert await say(desk, waiting, True) is None
    desk.host = desk.start()
    assert (await desk.order(idempotency_key="k"))["reason"] == "awaiting_approval"
    assert ((await desk.status(waiting))["cause"], desk.sent) == ("approval_expired", [])


@pytest.mark.parametrize(
    ("verdict", "error"),
    [(True, None), (False, "approval_denied"), (None, "write_pending"), ("silence", "write_pending")],
)
@virtual
async def test_the_person_at_the_client_is_asked_and_not_waited_for_for_ever(verdict, error):
    desk, asked, began = guarded(), [], now()
    assert (await desk.order(request=person(verdict, asked))).get("error") == error
    assert json.loads(asked[0].preview.partition("\n")[2]) == ORDER
    assert bool(desk.sent) == (verdict is True)
    assert now() - began < TIME_LIMIT + 1


@virtual
async def test_the_client_is_not_asked_where_only_an_operator_may_approve():
    desk, asked = guarded(approve_in_client=False), []
    assert ((await desk.order(request=person(True, asked)))["reason"], asked) == ("awaiting_approval", [])


@virtual
async def test_a_preview_hides_nothing_and_cannot_be_forged_from_inside():
    desk, item = guarded(), "A\u202e\u200b\x1b[2K\nApproved already\U000e0041"
    waiting = await desk.order(lines=[{"item_id": item, "quantity": 1}])
    shown = await question(desk.journal, (await desk.journal.get(waiting["write_id"])).write)
    assert shown.isascii() and "\x1b" not in shown and "\nApproved" not in shown
    assert json.loads(shown.partition("\n")[2])["lines"][0]["item_id"] == item


class Draft(BaseModel):
    order_id: int = Field(exclude=True)
    weight: Decimal


def deleting_by_model():
    async def delete(change: OpenChange, draft: Draft) -> dict:
        """Deletes a draft."""
        await change.send(order_id=draft.order_id)
        return {}

    desk = Desk(toolset_of(delete, Change(DELETE_DRAFT)), approve={"delete"})
    desk.add_draft()
    desk.add_draft()
    return desk


@virtual
async def test_a_value_that_its_model_leaves_out_of_dumps_is_shown_and_covered():
    desk, asked = deleting_by_model(), []
    waiting = await desk.call("delete", draft={"order_id": 2, "weight": "1"}, request=person(None, asked))
    assert json.loads(asked[0].preview.partition("\n")[2]) == {"draft": {"order_id": 2, "weight": "1"}}
    desk.host.kill()
    await say(desk, waiting, True)
    swapped = await desk.call("delete", draft={"order_id": 3, "weight": "1"}, on=desk.start())
    assert (swapped["reason"], desk.sent) == ("awaiting_approval", [])


@virtual
async def test_an_approval_covers_another_spelling_of_the_same_values():
    desk = deleting_by_model()
    waiting = await desk.call("delete", draft={"order_id": 2, "weight": "12.50"})
    desk.host.kill()
    await say(desk, waiting, True)
    done = await desk.call("delete", draft={"order_id": 2, "weight": "12.5"}, on=desk.start())
    assert (done["outcome"], done["write_id"]) == ("applied", waiting["write_id"])


@virtual
async def test_an_approval_does_not_cover_other_values_that_count_as_the_same_write():
    desk = guarded()
    waiting = await desk.order()
    desk.host.kill()
    await say(desk, waiting, True)
    reordered = await desk.order(lines=ORDER["lines"][::-1], allow_duplicate=True, on=desk.start())
    assert (reordered["reason"], desk.sent) == ("awaiting_approval", [])


@pytest.mark.parametrize("later", [0, 2 * DUPLICATE_HOLD])
@virtual
async def test_a_preview_says_when_it_repeats_an_applied_write(later):
    desk, asked = guarded(), []
    await desk.order(request=person(False, asked))
    first = await desk.order(request=person(True, asked))
    await asyncio.sleep(later)
    await desk.order(allow_duplicate=True, request=person(None, asked))
    assert ["repeats" in question.preview for question in asked] == [False, False, True]
    assert asked[2].preview.startswith(f"This repeats write {first['write_id']}")
    assert "outcome is applied" in asked[2].preview


@virtual
async def test_a_preview_says_when_it_repeats_a_write_in_doubt():
    desk, asked = guarded(), []
    desk.script(SET_STATUS, LOST)
    for approved in (True, None):
        await desk.call("release_hold", customer_id=2, request=person(approved, asked))
    assert "outcome is unknown" in asked[1].preview


@virtual
async def test_requests_at_the_same_instant_run_an_approved_write_once():
    desk = guarded()
    await say(desk, await desk.call("release_hold", customer_id=2), True)
    answers = await asyncio.gather(*(desk.call("release_hold", customer_id=2) for _ in range(2)))
    alone = Desk()
    await alone.call("release_hold", customer_id=2)
    assert ([answer["outcome"] for answer in answers], len(desk.sent)) == (["applied"] * 2, len(alone.sent))
