"""What the guard does for as long as the backend has asked for a pause, and afterwards."""

import asyncio

import pytest

from bridge.backends.interface import Fault
from bridge.testing.loop import elapsed, now, set_clock_forward
from harness.virtual.backend import Fate
from tests.virtual_desk import CANCEL, Desk, virtual

SEARCH = "PROC_QRY_22"


def read(desk, number=0, **more):
    return desk.call("find_items", query=f"item {number}", exact=True, **more)


def pause(seconds):
    """In place of a fate: the backend turns the call away."""

    def refuse():
        fault = Fault("HTTP 429", "Too many requests", blame="client")
        fault.retry_after = seconds
        raise fault

    return refuse


@virtual
async def test_a_short_pause_is_waited_out_by_every_process_and_one_call_goes_first():
    desk, began = Desk(), now()
    desk.script(SEARCH, pause(8), Fate(travel=1))
    first = asyncio.create_task(read(desk))
    await asyncio.sleep(1)
    others = [read(desk, n, on=desk.start()) for n in range(1, 4)]
    assert await asyncio.gather(first, *others) == [{"items": []}] * 4
    assert [int(time - began) for time, _ in desk.sent] == [0, 8, 9, 9, 9]


@virtual
async def test_a_write_waits_out_a_pause_that_began_before_it():
    desk, began = Desk(), now()
    await desk.start().engine.gate.breaker.pause(8)
    assert (await desk.write_operation(CANCEL, {"P1": 1}))["outcome"] == "applied"
    assert [int(time - began) for time, _ in desk.sent] == [8]


@virtual
async def test_a_long_pause_is_reported_at_once_and_counts_down():
    desk = Desk()
    desk.script(SEARCH, pause(300))
    assert ((await read(desk))["retry_after_s"], elapsed()) == (300, 0)
    await asyncio.sleep(100)
    assert ((await read(desk, on=desk.start()))["retry_after_s"], len(desk.sent)) == (200, 1)
    await asyncio.sleep(200)
    assert await read(desk) == {"items": []}


@pytest.mark.parametrize("order", [(300, 100), (100, 300)])
@virtual
async def test_the_longer_of_two_pauses_holds(order):
    desk = Desk()
    for seconds in order:
        await desk.host.engine.gate.breaker.pause(seconds)
    assert (await read(desk))["retry_after_s"] == 300


@virtual
async def test_a_reply_that_was_already_on_its_way_does_not_end_a_pause():
    desk = Desk()
    desk.script(SEARCH, Fate(travel=1), pause(300))
    assert (await asyncio.gather(read(desk, 1), read(desk, 2)))[0] == {"items": []}
    assert (await read(desk))["error"] == "backend_busy"


@virtual
async def test_a_step_of_the_clock_does_not_end_a_pause():
    desk = Desk()
    desk.script(SEARCH, pause(300))
    await read(desk)
    await asyncio.sleep(100)
    set_clock_forward(3600)
    assert ((await read(desk))["retry_after_s"], len(desk.sent)) == (200, 1)
