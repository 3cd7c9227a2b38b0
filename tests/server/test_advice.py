"""An agent that does what each error's `remediation` and `retry` say gets where it wanted, and writes only once."""

import asyncio
import re

import pytest

from bridge import Legacy, Toolset
from bridge.server.paging.result_cache import PAGE_LIFETIME
from bridge.store import StoreError
from bridge.toolset.call_context import CallContext
from harness.virtual.backend import Fate
from tests.server import shop
from tests.virtual_desk import CANCEL, Desk, virtual
from tests.writes.cases import LOST
from tests.writes.test_approval import EXPIRY, say
from tools.semantics import DICTIONARY

WRITE = {"order_id": 1, "idempotency_key": "k"}
READER = CallContext("agent", may_write=False)


async def follow(desk, answer, tool, arguments):
    """Go by `retry` alone, until an answer is final."""
    for _ in range(10):
        if answer.get("retry") not in ("later", "check_status"):
            return answer
        await asyncio.sleep(answer.get("retry_after_s", 3))
        answer = await (desk.call(tool, arguments) if answer["retry"] == "later" else desk.status(answer))
    pytest.fail(f"The advice leads nowhere: {answer}")


@pytest.mark.parametrize("arguments", [WRITE, {"order_id": 1}])
@pytest.mark.parametrize("restarts", [False, True])
@virtual
async def test_after_an_approval(restarts, arguments):
    desk = Desk(shop.toolset, approve={"cancel"})
    waiting = await desk.call("cancel", arguments)
    if restarts:
        desk.host.kill()
        desk.host = desk.start()
    await say(desk, waiting, True)
    done = await follow(desk, waiting, "cancel", arguments)
    assert (done["outcome"], done["write_id"], desk.count(CANCEL)) == ("applied", waiting["write_id"], 1)


@virtual
async def test_after_an_approval_has_expired():
    desk = Desk(shop.toolset, approve={"cancel"})
    waiting = await desk.call("cancel", WRITE)
    await asyncio.sleep(EXPIRY + 5)
    expired = await desk.status(waiting)
    assert (expired["cause"], expired["retry"]) == ("approval_expired", "later")
    assert await say(desk, await desk.call("cancel", WRITE), True)


@virtual
async def test_after_the_backend_was_down():
    desk = Desk(shop.toolset)
    desk.weather = LOST
    answers = [await desk.call("look", order_id=1) for _ in range(4)]
    assert (answers[0]["error"], answers[-1]["error"]) == ("backend_unreachable", "backend_degraded")
    refused = await desk.call("cancel", WRITE)
    desk.weather = Fate
    await asyncio.sleep(refused["retry_after_s"])
    assert ((await desk.call("cancel", WRITE))["outcome"], desk.count(CANCEL)) == ("applied", 1)


@virtual
async def test_after_the_journal_was_down():
    async def down(*_):
        raise StoreError("it is down")

    desk = Desk(shop.toolset)
    await desk.call("cancel", WRITE)
    desk.stores[0].get = down
    refused = await desk.call("cancel", WRITE)
    del desk.stores[0].get
    assert "the same idempotency_key" in refused["remediation"]
    assert ((await follow(desk, refused, "cancel", WRITE))["replayed"], desk.count(CANCEL)) == (True, 1)


@virtual
async def test_after_a_duplicate_and_a_reused_key():
    desk = Desk(shop.toolset)
    await desk.call("cancel", WRITE)
    second = {"order_id": 1, "idempotency_key": "second"}
    held = await desk.call("cancel", second)
    assert "see `result`" in held["remediation"] and held["result"]["order_id"] == 1
    await desk.call("cancel", second, allow_duplicate=True)
    assert desk.count(CANCEL) == 2
    assert (await desk.call("cancel", WRITE, order_id=2))["error"] == "key_reused"
    assert (await desk.call("cancel", WRITE))["replayed"]


@virtual
async def test_a_mistyped_write_id_never_invites_the_write_again():
    desk = Desk(shop.toolset)
    write_id = (await desk.call("cancel", WRITE))["write_id"]
    missing = await desk.call("get_write_status", write_id=write_id[:-1])
    assert "give the write's idempotency_key" in missing["remediation"] and "may make" not in missing["remediation"]
    for given in ({"write_id": write_id[:-1], "idempotency_key": "k"}, {"write_id": write_id.lower()}):
        assert (await desk.call("get_write_status", given))["outcome"] == "applied"
        assert (await desk.call("get_write_status", given, request=CallContext("other")))["error"] == "write_not_found"


@pytest.mark.parametrize("name", ["cancl", "zzz"])
@virtual
async def test_a_caller_that_only_reads_is_sent_to_no_write_tool(name):
    desk = Desk(shop.toolset)
    assert "cancel" in (await desk.call(name))["remediation"]
    named = re.findall(r"\w+", (await desk.call(name, request=READER))["remediation"])[1:]
    assert named and "cancel" not in named


@virtual
async def test_after_a_large_result_has_expired():
    desk = Desk(shop.toolset)
    first = await desk.call("cancel", WRITE, case="paged")
    await asyncio.sleep(PAGE_LIFETIME + 1)
    assert "get_write_status" in (await desk.call("read_result", cursor=first["next_cursor"]))["remediation"]
    again = await desk.status(first)
    assert (await desk.call("read_result", cursor=again["next_cursor"]))["result"]["lines"]


@virtual
async def test_a_bridge_without_writes_names_no_tool_for_them():
    async def large(desk: Legacy) -> dict:
        """Gives a large result."""
        return {"text": "x" * 50_000}

    toolset = Toolset("other", DICTIONARY)
    toolset.read(large)
    desk = Desk(toolset)
    first = await desk.call("large")
    await asyncio.sleep(PAGE_LIFETIME + 1)
    assert "write" not in (await desk.call("read_result", cursor=first["next_cursor"]))["remediation"]
    assert (await desk.call("read_result", cursor=(await desk.call("large"))["next_cursor"]))["text"]
