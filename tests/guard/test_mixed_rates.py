"""Processes with different rates on one bucket."""

import asyncio
import json
import math
import struct
from contextlib import asynccontextmanager, suppress
from random import Random

import pytest

from bridge.backends.interface import QueueTooLong
from bridge.clock import WatchedClock
from bridge.guard.bucket import Bucket
from bridge.guard.pacing_state import PacingState
from bridge.guard.token_ledger import MEMBER_TTL, TokenLedger
from bridge.settings.rate import Rate, parse_rate
from bridge.testing.loop import now
from bridge.testing.store import DictStore
from tests.virtual_desk import virtual

HOLD = 4.0
RATES = ["off", "0.3/s", "1/s", "2/s", "5/s", "20/min", "45/min", "70/min", "130/min"]


@asynccontextmanager
async def process(store, rate, name, *, crashes=False):
    bucket = Bucket(PacingState(store), parse_rate(rate), HOLD, name, WatchedClock(now, now))
    heartbeats = asyncio.create_task(bucket.send_heartbeats())
    await asyncio.sleep(0)
    yield bucket
    heartbeats.cancel()
    if not crashes:
        await bucket.leave()


async def make_calls(bucket, count, *, busy=False):
    times = []
    for _ in range(count):
        token = await bucket.take("me", math.inf, for_write=False)
        times.append(now())
        await bucket.complete(token, busy=busy)
    return times


def busiest(times, window):
    return max((sum(start <= time < start + window for time in times) for start in times), default=0)


@pytest.mark.parametrize("seed", range(25))
@virtual
async def test_every_rate_holds_for_all_calls_while_its_process_lives(seed):
    random, store = Random(seed), DictStore()
    calls, lives = [], []

    async def call_until(bucket, end):
        with suppress(QueueTooLong):
            while now() < end:
                token = await bucket.take("me", end, for_write=random.random() < 0.2)
                travel, fate = random.uniform(0, 0.4), random.random()
                times_out = fate < 0.03
                calls.append((now(), now() + (HOLD * random.random() if times_out else travel)))
                await asyncio.sleep(travel)
                if token and times_out:
                    await bucket.abandon(token)
                elif token:
                    await bucket.complete(token, busy=fate > 0.99)

    async def live(name, rate):
        await asyncio.sleep(random.uniform(0, 100))
        async with process(store, rate, name, crashes=random.random() < 0.3) as bucket:
            start, seconds = now(), random.choice([3, 20, 120])
            callers = [call_until(bucket, start + seconds) for _ in range(random.choice([0, 2, 3]))]
            await asyncio.gather(asyncio.sleep(seconds), *callers)
            lives.append((parse_rate(rate), start, now()))

    await asyncio.gather(*(live(name, random.choice(RATES)) for name in "abcdefg"))
    assert calls
    for rate, start, end in lives:
        arrivals = [arrived for sent, arrived in calls if start < sent < end]
        assert not rate or busiest(arrivals, rate.window) <= rate.tokens


@virtual
async def test_rates_in_different_units_are_both_used_in_full():
    store = DictStore()
    async with process(store, "5/s", "a") as bucket, process(store, "240/min", "b"):
        times = await make_calls(bucket, 300)
    assert (busiest(times, 1), busiest(times, 60)) == (5, 240)
    assert times[-1] - times[0] == pytest.approx(71, abs=0.1)


@virtual
async def test_a_lower_rate_that_comes_and_goes_does_not_erase_the_last_minute():
    store = DictStore()
    async with process(store, "100/min", "a") as bucket:
        times = await make_calls(bucket, 100)
        async with process(store, "1/s", "b"):
            await asyncio.sleep(5)
        times += await make_calls(bucket, 100)
    assert busiest(times, 60) == 100


@pytest.mark.parametrize("crashes", [False, True])
@virtual
async def test_a_rate_per_minute_stops_holding_calls_back_once_its_process_is_gone(crashes):
    store = DictStore()
    async with process(store, "5/s", "a") as bucket:
        async with process(store, "10/min", "b", crashes=crashes):
            await make_calls(bucket, 10)
        await asyncio.sleep(MEMBER_TTL if crashes else 1)
        began = now()
        assert await make_calls(bucket, 5) == [began] * 5


@virtual
async def test_a_process_that_restarts_finds_the_calls_of_its_last_window():
    store, times = DictStore(), []
    async with process(store, "5/s", "a") as other:
        for name in "bc":
            async with process(store, "10/min", name) as bucket:
                times += await make_calls(bucket, 10)
            await asyncio.sleep(10)
        await make_calls(other, 1)
    assert busiest(times, 60) == 10


@virtual
async def test_a_busy_fault_halves_both_the_bursts_and_the_average():
    store = DictStore()
    async with process(store, "6/s", "a") as bucket, process(store, "240/min", "b"):
        await make_calls(bucket, 1, busy=True)
        times = await make_calls(bucket, 200)
    assert (busiest(times, 1), busiest(times, 60)) == (3, 120)


@pytest.mark.parametrize(("pause", "per_minute"), [(0, 180), (30, 240)])
@virtual
async def test_a_slow_down_keeps_its_pace_when_the_unit_changes_unless_it_is_over(pause, per_minute):
    store = DictStore()
    async with process(store, "6/s", "a") as bucket:
        await make_calls(bucket, 1, busy=True)
        await asyncio.sleep(pause)
        async with process(store, "240/min", "b"):
            assert busiest(await make_calls(bucket, 250), 60) == per_minute


def test_the_stored_form_is_that_of_released_replicas():
    """They take exactly these fields, and read each time as a token's return under the lowest average rate."""
    members = {"old": [240, 60.0, 1015.0]}
    stored = json.dumps([1000.0, members, {"old.7": 1100.0}, None, 0.0, 2]).encode()
    ledger = TokenLedger.load(stored + b"\n" + struct.pack("<2d", 1030.0, 1059.75), 1000.0)
    ledger.join("new", Rate(3))
    ledger.leave("new")
    ledger.join("newer", Rate(4, 0.5))
    assert [ledger.take(f"newer.{number}", 10.0, for_write=True) for number in range(3)] == [0, 0, 0.25]
    ledger.complete("newer.0", 1000.0)
    text, _, packed = ledger.dump().partition(b"\n")
    members |= {"new": [3, 1.0, 1000.0], "newer": [4, 0.5, 1015.0]}
    assert json.loads(text) == [1000.0, members, {"old.7": 1100.0, "newer.1": 1070.0}, None, 1000.3, 4]
    assert struct.unpack("<3d", packed) == (1030.0, 1059.75, 1060.0)
