import asyncio

import pytest

from bridge.settings.auth import AuthSettings
from bridge.testing.loop import set_clock_forward
from bridge.toolset.call_context import CallContext
from bridge.wiring import build_engine
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import CANCEL, GET_CUSTOMER, GET_ORDER, SETTLE, Desk, virtual

SEARCH = "PROC_QRY_22"
CACHED = {name: {"cache": 600.0} for name in (SEARCH, GET_ORDER, GET_CUSTOMER)}


def search(desk, **more):
    return asyncio.create_task(desk.call("find_items", query="Anchor", exact=True, **more))


def stock(answer):
    return answer["items"][0]["stock"]


@virtual
async def test_identical_reads_in_flight_share_one_call_and_nothing_is_cached_by_default():
    desk = Desk()
    assert {stock(answer) for answer in await asyncio.gather(*(search(desk) for _ in range(25)))} == {1000}
    assert "cache_age_s" not in await search(desk)
    assert desk.count(SEARCH) == 2


@virtual
async def test_a_shared_read_survives_the_cancelling_of_whoever_began_it():
    desk = Desk()
    first, second = search(desk), search(desk)
    await asyncio.sleep(0.001)
    first.cancel()
    assert (stock(await second), desk.count(SEARCH)) == (1000, 1)


@virtual
async def test_a_read_never_joins_one_that_began_before_a_write_in_any_process():
    desk = Desk()
    desk.script(SEARCH, Fate(travel=1.9))
    early = search(desk)
    await desk.order(on=desk.start())
    assert stock(await search(desk)) == 998
    assert not early.done()


@virtual
async def test_a_cached_result_says_how_old_it_is_and_expires():
    desk = Desk(operations=CACHED)
    fresh = await search(desk)
    await asyncio.sleep(100)
    cached = await search(desk)
    assert round(cached.pop("cache_age_s")) == 100
    assert (cached, desk.count(SEARCH)) == (fresh, 1)
    await asyncio.sleep(500)
    assert "cache_age_s" not in await search(desk)


@virtual
async def test_a_write_in_any_process_empties_the_cache():
    desk = Desk(operations=CACHED)
    await search(desk)
    await desk.order(on=desk.start())
    assert stock(await search(desk)) == 998


@virtual
async def test_nothing_is_cached_while_a_write_may_still_land():
    desk = Desk(operations=CACHED)
    desk.script(CANCEL, Fate(travel=SETTLE - 1))
    assert (await desk.call("cancel_order", order_id=1))["outcome"] == "unknown"
    assert stock(await search(desk)) == 1000
    await asyncio.sleep(SETTLE)
    assert stock(await search(desk)) == 1001


@pytest.mark.parametrize(
    ("mishap", "faults", "step"),
    [
        (Mishap.REPLY_LOST, {}, 0),
        (Mishap.BAD_GATEWAY, {}, 0),
        (Mishap.EMPTY_REPLY, {}, 0),
        (Mishap.ABEND_AFTER_EFFECT, {}, 0),
        (Mishap.FAULT_AFTER_EFFECT, {"undeclared": "unknown"}, 0),
        (Mishap.REPLY_LOST, {}, 3600),
    ],
)
@virtual
async def test_nothing_is_cached_or_shared_until_an_unproven_write_has_had_its_settle_time(mishap, faults, step):
    desk = Desk(operations=CACHED, faults=faults)
    desk.script(CANCEL, Fate(mishap))
    await desk.write_operation(CANCEL, {"P1": 1}, on=desk.start())
    set_clock_forward(step)
    await asyncio.sleep(SETTLE - 1)
    await asyncio.gather(search(desk), search(desk))
    await search(desk)
    assert desk.count(SEARCH) == 3
    await asyncio.sleep(10)
    await asyncio.gather(search(desk), search(desk))
    assert ("cache_age_s" in await search(desk), desk.count(SEARCH)) == (True, 4)


@virtual
async def test_an_empty_reply_is_not_cached():
    desk = Desk(operations=CACHED)
    desk.script(SEARCH, Fate(Mishap.EMPTY_REPLY))
    await search(desk)
    assert stock(await search(desk)) == 1000


@virtual
async def test_nothing_is_cached_while_the_write_of_a_dead_process_may_land():
    desk = Desk(operations=CACHED)
    await desk.die_during(CANCEL, "cancel_order", {"order_id": 1}, Fate(travel=SETTLE - 1))
    assert stock(await search(desk)) == 1000
    await asyncio.sleep(SETTLE)
    assert stock(await search(desk)) == 1001


@pytest.mark.parametrize(("name", "calls"), [(None, 2), ("one backend", 1)])
@virtual
async def test_logins_share_a_cache_only_if_the_settings_name_the_backend(name, calls):
    desk = Desk(operations=CACHED, backend={"name": name})
    for tenant in ("east", "west", "east"):
        settings = desk.settings.model_copy(update={"auth": AuthSettings(headers={"X-Tenant": tenant})})
        engine = build_engine(settings, desk.connect(), desk.host.state, None, desk.random)
        await engine.reads.read(GET_ORDER, {"P1": 1}, engine.requester(CallContext("agent")))
    assert desk.count(GET_ORDER) == calls


@virtual
async def test_callers_share_neither_flights_nor_cache():
    desk = Desk(operations=CACHED)
    await asyncio.gather(search(desk, request=CallContext("one")), search(desk, request=CallContext("two")))
    assert "cache_age_s" not in await search(desk, request=CallContext("three"))
    assert desk.count(SEARCH) == 3


@virtual
async def test_a_write_tool_reads_past_the_cache():
    desk = Desk(operations=CACHED)
    await desk.call("get_customer_credit", customer_id=2)
    desk.system.query("UPDATE T_CST SET C_STS = 'X' WHERE C_ID = 2")
    assert (await desk.call("get_customer_credit", customer_id=2))["status"] == "on_hold"
    assert (await desk.call("release_hold", customer_id=2))["error"] == "customer_closed"
