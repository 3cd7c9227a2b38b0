"""A step of the wall clock shortens no wait of the bucket or the breaker, and makes none endless."""

import asyncio

import pytest

from bridge.testing.loop import elapsed, set_clock_forward
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import Desk, virtual

SEARCH, RESET = "PROC_QRY_22", 15


def read(desk, number=0, **more):
    return desk.call("find_items", query=f"item {number}", exact=True, **more)


@pytest.mark.parametrize("step", [0.6, 20, 3600, -3, -3600])
@pytest.mark.parametrize("rate", ["5/s", "off"], ids=["own rate", "another's rate"])
@virtual
async def test_no_token_returns_early(step, rate):
    desk, sent = Desk(rate="5/s"), []
    desk.weather = lambda: sent.append(elapsed()) or Fate()
    other = desk.start(desk.settings.but("limits", rate=rate))
    await asyncio.gather(*(read(desk, n) for n in range(5)))
    set_clock_forward(step)
    assert await asyncio.gather(*(read(desk, n, on=other) for n in range(5))) == [{"items": []}] * 5
    assert 1 <= sent[5] - sent[4] < 5


@virtual
async def test_a_call_in_flight_during_a_step_still_counts_for_a_whole_window():
    desk, sent = Desk(rate="1/s", limits={"travel": 0.5}), []
    desk.weather = lambda: sent.append(elapsed()) or Fate(travel=0.4)
    await read(desk)
    await asyncio.sleep(2)
    asyncio.get_running_loop().call_later(0.2, set_clock_forward, 3600)
    await read(desk)
    await read(desk)
    assert sent[2] - sent[1] >= 1.4


@pytest.mark.parametrize("steps", [[10], [3600], [8, 8]])
@virtual
async def test_an_open_circuit_stays_open_for_its_whole_time(steps):
    desk = Desk()
    other = desk.start()
    desk.script(SEARCH, *[Fate(Mishap.BAD_GATEWAY)] * 3)
    for _ in range(3):
        await read(desk)
    for waited, step in enumerate(steps, 1):
        await asyncio.sleep(1)
        set_clock_forward(step)
        assert [(await read(desk, on=host))["retry_after_s"] for host in (desk.host, other)] == [RESET - waited] * 2
    await asyncio.sleep(RESET - len(steps))
    assert await read(desk) == {"items": []}


@virtual
async def test_a_step_before_the_circuit_opened_does_not_lengthen_its_time():
    desk = Desk()
    await read(desk)
    set_clock_forward(3600)
    desk.script(SEARCH, *[Fate(Mishap.BAD_GATEWAY)] * 3)
    assert [await read(desk) for _ in range(4)][-1]["retry_after_s"] == RESET


@pytest.mark.parametrize("step", [-20, -3600])
@virtual
async def test_a_step_back_neither_closes_the_circuit_nor_keeps_it_open_for_long(step):
    desk = Desk()
    desk.script(SEARCH, *[Fate(Mishap.BAD_GATEWAY)] * 3)
    for _ in range(3):
        await read(desk)
    await asyncio.sleep(1)
    set_clock_forward(step)
    assert (await read(desk)).get("error") == "backend_degraded"
    await asyncio.sleep(2 * RESET)
    assert await read(desk) == {"items": []}


@virtual
async def test_a_step_that_is_corrected_leaves_the_circuit_its_own_time():
    desk = Desk()
    desk.script(SEARCH, *[Fate(Mishap.BAD_GATEWAY)] * 3)
    for _ in range(3):
        await read(desk)
    for step in (3600, -3600):
        await asyncio.sleep(1)
        set_clock_forward(step)
        refusal = await read(desk)
    assert refusal["retry_after_s"] == RESET - 2


@virtual
async def test_tokens_still_return_while_the_clock_repeats_the_time_before_a_step():
    desk = Desk(rate="5/s")
    for step in (10, -3600):
        set_clock_forward(step)
        await read(desk)
    assert await asyncio.gather(*(read(desk, n) for n in range(20))) == [{"items": []}] * 20
    assert elapsed() < 5
