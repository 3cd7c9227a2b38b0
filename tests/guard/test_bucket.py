import asyncio
from random import Random

import pytest

from bridge.guard.token_ledger import MEMBER_TTL, TokenLedger
from bridge.settings.rate import Rate, parse_rate
from bridge.store import StoreError
from bridge.testing.loop import now
from bridge.toolset.call_context import CallContext
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import FINALIZE, HEADER, TIMEOUT, Desk, virtual


def read(desk, number, **more):
    """One backend call, unlike any other."""
    return asyncio.create_task(desk.call("find_items", query=f"item {number}", exact=True, **more))


def busiest(times, window=1.0):
    return max(sum(start <= time < start + window for time in times) for start in times)


def arrivals(desk):
    return [landing.time for landing in desk.system.landings]


@pytest.mark.parametrize(("processes", "jitter"), [(1, 0.001), (1, 1.5), (3, 0.001), (3, 0.3)])
@virtual
async def test_the_ceiling_holds_at_the_backend_whatever_the_jitter(processes, jitter):
    desk, random = Desk(rate="5/s"), Random(7)
    desk.weather = lambda: Fate(travel=random.uniform(0, jitter))
    hosts = [desk.host, *(desk.start() for _ in range(processes - 1))]
    answers = await asyncio.gather(*(read(desk, n, on=hosts[n % processes]) for n in range(60)))
    assert answers == [{"items": []}] * 60
    assert busiest(arrivals(desk)) <= 5


@pytest.mark.parametrize(("travel", "per_second"), [(None, 5 / 3.25), (0.5, 5 / 1.5)])
@virtual
async def test_a_stated_travel_time_gets_more_from_a_slow_backend_within_its_ceiling(travel, per_second):
    desk, random = Desk(rate="5/s", limits={"travel": travel}, backend={"timeout": 5}), Random(7)
    desk.weather = lambda: Fate(travel=random.uniform(0, 0.49), work=2.0)
    assert await asyncio.gather(*(read(desk, n) for n in range(55))) == [{"items": []}] * 55
    assert busiest(arrivals(desk)) <= 5
    sent = [time for time, _ in desk.sent]
    assert 45 / (sent[50] - sent[5]) == pytest.approx(per_second, rel=0.05)


@virtual
async def test_a_stated_travel_time_neither_slows_a_quick_backend_nor_covers_the_first_calls():
    desk, began = Desk(rate="5/s", limits={"travel": 0.5}), now()
    slow_starts = [Fate(travel=1.2)] * 5
    desk.weather = lambda: slow_starts.pop() if slow_starts else Fate()
    await asyncio.gather(*(read(desk, n) for n in range(25)))
    assert busiest(arrivals(desk)) <= 5
    assert now() - began == pytest.approx(5.25, abs=0.02)


@virtual
async def test_the_whole_ceiling_is_used():
    desk, began = Desk(rate="5/s"), now()
    await asyncio.gather(*(read(desk, n) for n in range(25)))
    assert now() - began == pytest.approx(4.06, abs=0.02)


@virtual
async def test_the_lowest_rate_holds_only_while_its_process_lives():
    desk = Desk(rate="off")
    slow = desk.start(desk.settings.but("limits", rate="2/s"))
    async with slow.engine.running():
        await asyncio.sleep(3 * MEMBER_TTL)
        await asyncio.gather(*(read(desk, n) for n in range(10)))
    assert busiest(arrivals(desk)) == 2
    await asyncio.gather(*(read(desk, n) for n in range(10)))
    assert busiest(arrivals(desk)) >= 10


@virtual
async def test_a_wait_that_cannot_end_in_time_fails_at_once():
    desk = Desk(rate="1/s")
    calls = [read(desk, n) for n in range(60)]
    await asyncio.sleep(0.1)
    shed = [call.result() for call in calls[1:] if call.done()]
    assert len(shed) == 17
    assert {(answer["error"], answer["retry"]) for answer in shed} == {("backend_busy", "later")}
    assert min(answer["retry_after_s"] for answer in shed) >= 43


@virtual
async def test_a_cancelled_waiter_sends_nothing_and_a_cancelled_call_keeps_its_token():
    desk = Desk(rate="1/s")
    desk.script("PROC_QRY_22", Fate(travel=0.5))
    first, second, third = (read(desk, n) for n in range(3))
    await asyncio.sleep(0.1)
    first.cancel(), second.cancel()
    await third
    assert [landing.arguments["P1"] for landing in desk.system.landings] == ["item 0", "item 2"]
    assert desk.sent[1][0] - desk.sent[0][0] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("dies", [False, True])
@virtual
async def test_the_token_of_a_timed_out_call_or_a_dead_process_stays_out_longer(dies):
    desk = Desk(rate="1/s")
    desk.script("PROC_QRY_22", (lambda: desk.host.kill() or Fate()) if dies else Fate(travel=9))
    await asyncio.wait([read(desk, 0)])
    await read(desk, 1, on=desk.start())
    assert desk.sent[1][0] - desk.sent[0][0] == pytest.approx(2 * TIMEOUT + 1, abs=0.01)


@pytest.mark.parametrize("reads_elsewhere", [False, True])
@virtual
async def test_a_write_under_way_goes_before_new_reads(reads_elsewhere):
    desk = Desk(rate="1/s")
    order = asyncio.create_task(desk.order())
    await asyncio.sleep(0.1)
    host = desk.start() if reads_elsewhere else desk.host
    await asyncio.gather(order, *(read(desk, n, on=host) for n in range(10)))
    operations = [operation for _, operation in desk.sent]
    assert (operations.index(HEADER), operations.index(FINALIZE)) == (0, 3)


@virtual
async def test_a_long_write_does_not_shut_reads_out():
    desk = Desk(rate="1/s")
    order = asyncio.create_task(desk.order(lines=[{"item_id": "A", "quantity": 1}] * 30))
    await asyncio.sleep(0.1)
    assert await read(desk, 0) == {"items": []}
    assert len(desk.sent) <= 6
    await order


@virtual
async def test_one_callers_flood_does_not_starve_another():
    desk = Desk(rate="5/s")
    flood = [read(desk, n, request=CallContext("greedy")) for n in range(150)]
    await asyncio.sleep(3.5)
    began = now()
    await read(desk, 0, request=CallContext("modest"))
    assert now() - began < 1
    await asyncio.gather(*flood)


@virtual
async def test_a_busy_fault_slows_the_bucket_which_then_recovers():
    desk, began = Desk(rate="10/s"), now()
    desk.script("PROC_QRY_22", *[Fate(Mishap.BUSY)] * 3)
    assert await asyncio.gather(*(read(desk, n) for n in range(200))) == [{"items": []}] * 200
    times = [time - began for time, _ in desk.sent]
    assert busiest([time for time in times if 0.5 < time < 2]) == 5
    assert busiest([time for time in times if time > 15]) == 10


@virtual
async def test_calls_overlap():
    desk, began = Desk(), now()
    desk.weather = Fate(travel=1.9)
    await asyncio.gather(*(read(desk, n) for n in range(10)))
    assert now() - began < 2
    assert len(desk.sent) == 10


def test_a_clock_that_was_set_back_costs_one_window():
    ledger = TokenLedger.load(None, 5000.0)
    ledger.join("me", Rate(1))
    ledger.take("ticket", 40.0, for_write=False)
    earlier = TokenLedger.load(ledger.dump(), 1400.0)
    earlier.join("me", Rate(1))
    assert earlier.time_to_token() == 1.0


@pytest.mark.parametrize(
    ("text", "rate"),
    [("5/s", Rate(5)), (" OFF ", None), ("2.9/s", Rate(2)), ("0.5/s", Rate(1, 2.0)), ("30 / min", Rate(30, 60.0))],
)
def test_rates_are_never_rounded_up(text, rate):
    assert parse_rate(text) == rate


@pytest.mark.parametrize("text", ["", "5", "0/s", "-1/s", "5/h", "fast", "1e3/s"])
def test_anything_else_is_no_rate(text):
    with pytest.raises(ValueError, match="like 5/s"):
        parse_rate(text)


@pytest.mark.parametrize(("fate", "out_for"), [(Fate(), 1), (Fate(travel=99), 2 * TIMEOUT + 1)])
@virtual
async def test_a_token_whose_call_ended_while_the_store_was_away_returns_on_time(fate, out_for):
    desk = Desk(rate="1/s")

    async def away(*_):
        raise StoreError("it does not answer")

    desk.script("PROC_QRY_22", lambda: setattr(desk.stores[1], "swap", away) or fate)
    await read(desk, 0)
    del desk.stores[1].swap
    await read(desk, 1)
    assert desk.sent[1][0] - desk.sent[0][0] == pytest.approx(out_for, abs=0.05)
