import asyncio
import json

import pytest

from bridge import Change, Legacy, OpenChange, Toolset
from bridge.store import StoreError
from bridge.toolset.call_context import CallContext
from bridge.writes.lease import RETENTION
from tests.virtual_desk import CANCEL, Desk, virtual
from tests.writes.cases import LOST, toolset_of
from tools.semantics import CANCEL_ORDER, DICTIONARY

OTHER = CallContext("other")


async def note(change: OpenChange, number: int, text: str = "", sends: bool = False) -> dict:
    """Cancels the order if it `sends`, and otherwise is journalled without a call."""
    if sends:
        await change.send(order_id=1)
    return {"echo": text, "record": {"rows": [text] * 3, "id": number}}


def desk_of(**sections):
    return Desk(toolset_of(note, Change(CANCEL_ORDER)), **sections)


async def make(desk, *numbers, **more):
    for number in numbers:
        await asyncio.sleep(0.01)
        answer = await desk.call("note", number=number, **more)
    return answer


async def listed(desk, **more):
    answer = await desk.call("list_writes", **more)
    return [entry["arguments"]["number"] for entry in answer["writes"]], answer.get("has_older", False)


def as_the_first_release_keeps_it(desk):
    entries = desk.stores[0].entries
    for key in list(entries):
        if key.startswith("caller/"):
            del entries[key]
        elif key.startswith(("open/", "due/")):
            entries[key] = b"1"


@virtual
async def test_it_gives_each_outcome_newest_first_and_leaves_the_backend_alone():
    desk = desk_of()
    assert await desk.call("list_writes") == {"writes": []}
    applied = await make(desk, 1, sends=True, idempotency_key="k")
    refused = await make(desk, 2, sends=True)
    desk.script(CANCEL, LOST)
    lost = await make(desk, 3, sends=True)
    await make(desk, 4, sends=True, dry_run=True)
    writes = (await desk.call("list_writes"))["writes"]
    assert [(each["write_id"], each["outcome"], "unresolved" in each) for each in writes] == [
        (lost["write_id"], "unknown", True),
        (refused["write_id"], "not_applied", False),
        (applied["write_id"], "applied", False),
    ]
    assert (writes[1]["cause"], writes[2]["idempotency_key"]) == (refused["error"], "k")
    assert (writes[2]["result"]["record"]["id"], "abridged" in writes[2], len(desk.sent)) == (1, False, 3)


@pytest.mark.parametrize("is_released", [False, True])
@virtual
async def test_an_old_unresolved_write_is_listed_beyond_the_limit_and_no_other_callers_is(is_released):
    desk = desk_of()
    desk.script(CANCEL, LOST, LOST)
    await make(desk, 1, sends=True)
    await make(desk, 91, sends=True, request=OTHER)
    await make(desk, 2, 3, 4)
    await make(desk, 92, request=OTHER)
    if is_released:
        as_the_first_release_keeps_it(desk)
    assert await listed(desk, limit=2) == ([4, 3, 1], True)
    assert await listed(desk, limit=0) == ([1], True)
    assert await listed(desk) == ([4, 3, 2, 1], False)
    assert await listed(desk, request=OTHER) == ([92, 91], False)


@virtual
async def test_another_login_of_the_same_caller_sees_none():
    desk = desk_of(auth={"basic": {"username": "ann", "password": {"env": "UNUSED"}}})
    await make(desk, 1)
    other = desk.start(desk_of(auth={"basic": {"username": "bob", "password": {"env": "UNUSED"}}}).settings)
    assert (await listed(desk), await listed(desk, on=other)) == (([1], False), ([], False))


@virtual
async def test_other_callers_writes_neither_hide_ones_own_nor_are_read(monkeypatch):
    monkeypatch.setattr("bridge.writes.journal._MAX_ENTRIES_SCANNED", 20)
    desk = desk_of()
    await make(desk, 1)
    await make(desk, *range(100, 150), request=OTHER)
    store, read = desk.stores[0], []
    get = store.get
    store.get = lambda key: read.append(key) or get(key)
    assert (await listed(desk), len(read)) == (([1], False), 1)


@virtual
async def test_long_values_are_left_out_whole_and_the_entry_says_so():
    desk = desk_of()
    await make(desk, 7, text="x" * 5000, sends=True)
    (entry,) = (await desk.call("list_writes"))["writes"]
    assert (entry["arguments"], entry["result"]) == ({"number": 7, "sends": True}, {"record": {"id": 7}})
    assert entry["abridged"] and len(json.dumps(entry)) < 400


@virtual
async def test_the_list_goes_with_its_rows_even_those_that_the_first_release_deleted():
    desk = desk_of()
    await make(desk, 1, 2)
    entries = desk.stores[0].entries
    first = min(key for key in entries if key.startswith("write/")).removeprefix("write/")
    for key in [key for key, value in entries.items() if first in f"{key}{value}" and not key.startswith("caller/")]:
        if first in key or key.startswith("twins/"):
            del entries[key]
    assert await listed(desk) == ([2], False)
    desk.host.kill()
    await asyncio.sleep(RETENTION + 1)
    desk.start()
    await asyncio.sleep(5)
    assert entries == {}


@virtual
async def test_a_journal_that_is_down_is_an_error_and_not_an_empty_list():
    async def down(*_, **__):
        raise StoreError("it is down")

    desk = desk_of()
    desk.stores[0].scan = down
    assert (await desk.call("list_writes"))["error"] == "journal_unavailable"


def reader(name):
    async def tool(desk: Legacy) -> dict:
        """Reads."""
        return {"own": True}

    tool.__name__ = name
    return tool


@pytest.mark.parametrize(
    ("reads", "name"),
    [
        (["list_writes"], "bridge_list_writes"),
        ([f"read_{n}" for n in range(36)], "list_writes"),
        ([f"read_{n}" for n in range(37)], None),
    ],
)
@virtual
async def test_it_gives_way_to_a_toolset_that_needs_its_name_or_its_place(reads, name):
    toolset = Toolset("other", DICTIONARY)
    toolset.write(Change(CANCEL_ORDER))(note)
    for each in reads:
        toolset.read(reader(each))
    desk = Desk(toolset)
    toolbox = desk.host.toolbox
    assert list(toolbox.tools) == [*reads, "note", "get_write_status", "read_result", *filter(None, [name])]
    assert len(toolbox.tools) <= 40 and await desk.call(reads[0]) == {"own": True}
    assert f" {name} shows" in toolbox.instructions if name else "list_writes" not in toolbox.instructions
