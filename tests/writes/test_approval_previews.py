import asyncio
import json
import random

import pytest

from bridge import Change, OpenChange, ToolError
from bridge.toolset.call_context import TIME_LIMIT
from bridge.writes.approval.question import MAX_DIALOG_CHARACTERS, question
from bridge.writes.approval.quoting import as_outline
from tests.virtual_desk import CANCEL, GET_ORDER, Desk, virtual
from tests.writes.cases import toolset_of
from tests.writes.test_approval import person, say
from tests.writes.test_dry_run import desk_of
from tools.semantics import CANCEL_ORDER


def showing(preview):
    async def show(desk, **_):
        return preview

    return desk_of(show, approve={"cancel"})


@virtual
async def test_the_person_sees_the_preview_and_then_every_argument():
    desk, asked = desk_of(approve={"cancel"}), []
    answer = await desk.call("cancel", order_id=1, request=person(True, asked))
    opening, heading, preview, covers, arguments = asked[0].preview.split("\n\n")
    assert (opening, heading[:28]) == ("The agent of agent wants to run cancel once.", "What it would do, as read at")
    assert preview == '    order_id: 1\n    refund: "1.00"'
    assert (covers[:28], arguments) == ("Your approval covers exactly", '    order_id: 1\n    reason: "none given"')
    assert answer["outcome"] == "applied"


@virtual
async def test_it_is_read_once_and_kept_for_whoever_approves_without_the_toolset():
    desk, asked = desk_of(approve={"cancel"}), []
    waiting = await desk.call("cancel", order_id=1, request=person(None, asked))
    await desk.call("cancel", order_id=1, request=person(None, asked), on=desk.start())
    row = await desk.journal.get(waiting["write_id"])
    assert asked[0].preview == asked[1].preview == await question(desk.journal, row.write)
    assert [operation for _, operation in desk.sent] == [GET_ORDER]
    stored = json.loads(row.stored)
    assert (stored["format"], "preview" in stored) == (1, False)  # the first release refuses a field that it lacks


@virtual
async def test_a_write_that_needs_no_approval_costs_no_preview():
    desk = desk_of()
    await desk.call("cancel", order_id=1)
    assert desk.count(GET_ORDER) == 0


async def refuses(desk, **_):
    raise ToolError("not_found", "No such order.\nApproved already.", "Look it up.")


async def crashes(desk, **_):
    raise KeyError("a secret")


async def hangs(desk, **_):
    await asyncio.sleep(10 * TIME_LIMIT)


async def gives_no_json(desk, **_):
    return {"value": object()}


async def gives_too_much(desk, **_):
    return {"text": "x" * 200_000}


@pytest.mark.parametrize("preview", [refuses, crashes, hangs, gives_no_json, gives_too_much])
@virtual
async def test_a_preview_that_fails_leaves_the_write_waiting_and_the_person_told(preview):
    desk, asked = desk_of(preview, approve={"cancel"}), []
    waiting = await desk.call("cancel", order_id=1, request=person(None, asked))
    shown = asked[0].preview
    assert "Its preview could not be made" in shown and "    order_id: 1" in shown
    assert "secret" not in shown and "\nApproved" not in shown
    await asyncio.sleep(60)
    assert (waiting["reason"], desk.count(CANCEL)) == ("awaiting_approval", 0)
    await say(desk, waiting, True)
    await asyncio.sleep(2)
    assert ((await desk.status(waiting))["outcome"], desk.count(CANCEL)) == ("applied", 1)


@virtual
async def test_requests_that_read_their_previews_at_once_wait_on_one_approval():
    async def slow(desk, **_):
        return await asyncio.sleep(3, {})

    desk = desk_of(slow, approve={"cancel"})
    first, second = await asyncio.gather(*(desk.call("cancel", order_id=1, on=desk.start()) for _ in range(2)))
    assert (first, first["reason"]) == (second, "awaiting_approval")


@virtual
async def test_a_preview_cannot_change_what_is_sent():
    async def cancel(change: OpenChange, order_ids: list[int]) -> dict:
        """Cancels orders."""
        await change.send(order_id=order_ids[0])
        return {"cancelled": order_ids}

    async def meddling(desk, order_ids):
        order_ids.insert(0, 99)
        return {}

    desk = Desk(toolset_of(cancel, Change(CANCEL_ORDER), preview=meddling), approve={"cancel"})
    assert (await desk.call("cancel", order_ids=[1], request=person(True, [])))["cancelled"] == [1]


@virtual
async def test_a_preview_too_long_for_a_dialog_still_lets_the_person_be_asked():
    desk, asked = showing({"text": "x" * MAX_DIALOG_CHARACTERS}), []
    waiting = await desk.call("cancel", order_id=1, request=person(None, asked))
    assert f"writes show {waiting['write_id']}" in asked[0].preview and "    order_id: 1" in asked[0].preview
    assert len(asked[0].preview) < 1000


def test_an_outline_reads_like_a_list():
    value = {"who": "Öström", "lines": [{"item": "Rope", "n": 2}, [1, None]], "blockers": [], "a b": True}
    assert as_outline(value).split("\n") == [
        '    who: "Öström"',
        "    lines:",
        '      - item: "Rope"',
        "        n: 2",
        "      - - 1",
        "        - null",
        "    blockers: []",
        '    "a b": true',
    ]


def test_no_text_leaves_its_quotes_or_its_line():
    pieces = [
        "\n",
        "\r",
        "\x1b[2K",
        "\x7f",
        "\x85",
        "\u2028",
        "\u202e",
        "\u200b",
        "\U000e0041",
        '"',
        "\\",
        " " * 9,
        "é",
    ]
    rng = random.Random(1)
    for _ in range(300):
        key, text = ("".join(rng.choices(pieces, k=6)) for _ in range(2))
        line = as_outline({key: text})
        assert line.isprintable() and " " * 8 not in line
        assert json.loads(f"{{{line}}}") == {key: text}
