import asyncio
import json
import subprocess
import sys

import pybreaker
import pytest

from bridge.backends.interface import CircuitOpen
from bridge.testing.loop import now
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import GET_ORDER, HEADER, Desk, virtual

SEARCH, RESET, SLOW = "PROC_QRY_22", 15, Fate(travel=9)


def read(desk, number=0, **more):
    return desk.call("find_items", query=f"item {number}", exact=True, **more)


async def tripped(**settings):
    desk = Desk(**settings)
    desk.script(SEARCH, SLOW, SLOW, SLOW)
    assert [(await read(desk))["error"] for _ in range(3)] == ["backend_timeout"] * 3
    return desk


@virtual
async def test_three_failures_open_the_circuit_for_every_process():
    desk = await tripped()
    began, refusal = now(), await read(desk, on=desk.start())
    assert (refusal["error"], refusal["retry_after_s"], now()) == ("backend_degraded", RESET, began)
    assert "retry in 15s" in refusal["meaning"]
    assert (await desk.order())["outcome"] == "not_applied"
    assert len(desk.sent) == 3


@pytest.mark.parametrize("method", ["call", "open"])
@virtual
async def test_without_pybreaker_the_circuit_never_opens(method, monkeypatch):
    monkeypatch.setattr(pybreaker.CircuitBreaker, method, lambda *_: None)
    desk = await tripped()
    assert await read(desk) == {"items": []}


@pytest.mark.parametrize(("disabled", "state"), [(None, "closed"), ("half_open", "open"), ("close", "half-open")])
@virtual
async def test_it_is_pybreaker_that_starts_the_probe_and_closes_the_circuit(disabled, state, monkeypatch):
    breaker = (await tripped()).host.engine.gate.breaker
    if disabled:
        monkeypatch.setattr(pybreaker.CircuitBreaker, disabled, lambda *_: None)
    await asyncio.sleep(RESET)
    admitted = await breaker.admit(for_recovery=False)
    if admitted.state == "half-open":
        await breaker.record(admitted, failed=False, ending="ok")
    assert (await breaker.circuit()).state == state


@virtual
async def test_the_stored_circuit_keeps_the_released_format():
    desk = await tripped()
    entries = desk.stores[1].entries
    times = [pytest.approx(time, abs=0.1) for time in (now(), now() + RESET)]
    assert json.loads(entries["breaker/1"]) == ["open", 3, 1, *times, "timeout"]
    entries["breaker/1"] = json.dumps(["open", 7, 4, now(), now() + 9, "cut_off"]).encode()
    assert (await read(desk))["meaning"].endswith("retry in 9s. 7 calls in a row failed. The last was cut off.")


def test_healthy_calls_never_load_pybreaker(pytestconfig):
    script = (
        "import sys; from tests.virtual_desk import Desk, run\n"
        "async def order(): assert (await Desk().order())['outcome'] == 'applied'\n"
        "run(order()); assert 'pybreaker' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)


@virtual
async def test_a_probe_that_sends_nothing_passes_to_the_next_call():
    desk = await tripped()
    await asyncio.sleep(RESET)
    breaker = desk.host.engine.gate.breaker
    await breaker.release(await breaker.admit(for_recovery=False))
    assert await read(desk) == {"items": []}


@pytest.mark.parametrize(
    ("fate", "cause"),
    [
        (SLOW, "timed out"),
        (Fate(Mishap.UNREACHABLE), "could not be sent"),
        (Fate(Mishap.REPLY_LOST), "was cut off"),
        (Fate(Mishap.BAD_GATEWAY), "got a reply that could not be read"),
    ],
)
@virtual
async def test_an_open_circuit_tells_every_process_how_the_last_call_failed(fate, cause):
    desk = Desk()
    desk.script(SEARCH, SLOW, SLOW, fate)
    for _ in range(3):
        await read(desk)
    assert (await read(desk, on=desk.start()))["meaning"].endswith(f"3 calls in a row failed. The last {cause}.")


@pytest.mark.parametrize(("probe", "after"), [(Fate(travel=1), None), (SLOW, "backend_degraded")])
@virtual
async def test_exactly_one_probe_decides(probe, after):
    desk = await tripped()
    await asyncio.sleep(RESET)
    desk.script(SEARCH, probe)
    answers = await asyncio.gather(*(read(desk, n, on=desk.start()) for n in range(5)))
    assert (len(desk.sent), [answer.get("error") for answer in answers].count("backend_degraded")) == (4, 4)
    assert (await read(desk)).get("error") == after


@virtual
async def test_the_probe_of_a_dead_process_passes_to_another():
    desk = await tripped()
    await asyncio.sleep(RESET)
    desk.script(SEARCH, lambda: desk.host.kill() or Fate())
    await asyncio.wait([asyncio.create_task(read(desk))])
    other = desk.start()
    assert (await read(desk, on=other))["error"] == "backend_degraded"
    await asyncio.sleep(8)
    assert await read(desk, on=other) == {"items": []}


@virtual
async def test_recovery_leaves_a_due_probe_to_agents_for_a_while():
    desk = await tripped()
    await asyncio.sleep(RESET + 1)
    with pytest.raises(CircuitOpen):
        await desk.host.engine.gate.breaker.check(for_recovery=True)
    await asyncio.sleep(5)
    await desk.host.engine.gate.breaker.check(for_recovery=True)


@virtual
async def test_only_consecutive_infrastructure_failures_count():
    desk = Desk()
    desk.script(SEARCH, SLOW, SLOW, Fate(), SLOW, SLOW)
    for _ in range(5):
        await read(desk)
    assert {(await desk.call("get_order", order_id=99))["error"] for _ in range(5)} == {"order_not_found"}
    assert desk.count(GET_ORDER) == 5


@virtual
async def test_a_fault_counts_when_the_settings_say_so():
    desk = Desk(faults={"infrastructure": ["ERR-1004"]})
    errors = [(await desk.call("get_order", order_id=99))["error"] for _ in range(4)]
    assert errors == ["order_not_found"] * 3 + ["backend_degraded"]
    assert (await read(desk))["meaning"].endswith("The last got a fault that means trouble in the backend.")


@virtual
async def test_a_success_from_before_the_circuit_opened_does_not_close_it():
    desk = Desk()
    desk.script(SEARCH, Fate(travel=1.9), *[Fate(Mishap.BAD_GATEWAY)] * 3)
    answers = await asyncio.gather(*(read(desk, n) for n in range(4)))
    assert answers[0] == {"items": []}
    assert (await read(desk))["error"] == "backend_degraded"


@virtual
async def test_calls_that_were_waiting_for_a_token_are_stopped_too():
    desk = Desk(rate="3/s")
    desk.weather = Fate(Mishap.BAD_GATEWAY)
    await asyncio.gather(*(read(desk, n) for n in range(20)))
    assert len(desk.sent) == 3


@pytest.mark.parametrize(
    ("fate", "calls", "error"),
    [
        (Fate(Mishap.UNREACHABLE), 3, "backend_unreachable"),
        (Fate(Mishap.REPLY_LOST), 3, "backend_unreachable"),
        (Fate(Mishap.BUSY), 6, "backend_busy"),
        (Fate(Mishap.BAD_GATEWAY), 1, "bad_reply"),
        (SLOW, 1, "backend_timeout"),
    ],
)
@virtual
async def test_a_read_is_retried_only_where_that_is_safe_and_kind(fate, calls, error):
    desk = Desk()
    desk.weather = fate
    assert ((await read(desk))["error"], len(desk.sent)) == (error, calls)


@pytest.mark.parametrize(
    ("mishap", "headers"), [(Mishap.UNREACHABLE, 2), (Mishap.BUSY, 2), (Mishap.REPLY_LOST, 1), (Mishap.REQUEST_LOST, 1)]
)
@virtual
async def test_a_write_is_retried_only_when_it_changed_nothing(mishap, headers):
    desk = Desk()
    desk.script(HEADER, Fate(mishap))
    assert ((await desk.order())["outcome"] == "applied") == (headers == 2)
    assert desk.count(HEADER) == headers


@virtual
async def test_retries_stop_at_the_deadline():
    desk, began = Desk(backend={"timeout": 40.0}), now()
    desk.weather = Fate(Mishap.BUSY)
    await read(desk)
    assert now() - began < 10
    assert len(desk.sent) == 4


@virtual
async def test_a_read_of_many_slow_pages_still_answers_in_time():
    desk, began = Desk(), now()
    for _ in range(400):
        desk.system.query("INSERT INTO T_ORD_H (C_ID, O_STS, O_DT, O_TOT) VALUES (1, 'S', 20200101, 1)")
    desk.weather = Fate(travel=1.9)
    assert (await desk.call("get_customer_credit", customer_id=1))["error"] == "backend_timeout"
    assert now() - began < 45
