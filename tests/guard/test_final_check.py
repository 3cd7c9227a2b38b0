"""No call leaves after it was cancelled or the circuit opened, wherever it was waiting."""

import asyncio
import time
from concurrent.futures import Future

import pytest

from bridge.backends.interface import CircuitOpen, Deadline, NotSent, Withdrawn
from harness.virtual.backend import Fate, Mishap
from tests.backends.python import repositories
from tests.backends.soap.auth.doors import SessionDoor
from tests.virtual_desk import CANCEL, GET_ORDER, Desk, virtual

LOGIN = "[auth.login]\noperation = 'Login'\narguments = { user = 'clerk', password = { env = 'SHOP_PASSWORD' } }"
CALLS = {
    "read": (GET_ORDER, lambda desk: desk.call("get_order", order_id=1)),
    "generated write": (CANCEL, lambda desk: desk.write_operation(CANCEL, {"P1": 1})),
    "curated write": (CANCEL, lambda desk: desk.call("cancel_order", order_id=1)),
}
PLACES = ["token", "retry", "connection"]


class WaitingDesk(Desk):
    """The next call of `operation` waits about a second, for a token, a retry or a connection."""

    def __init__(self, operation, place):
        self.operation, self.place = operation, place
        self.is_waiting = asyncio.Event()
        super().__init__(rate="1/s" if place == "token" else "off")
        if place == "retry":
            self.script(operation, lambda: self.is_waiting.set() or Fate(Mishap.BUSY))

    def connect(self):
        backend = super().connect()
        send = backend.call

        async def connect_and_send(operation, arguments, deadline):
            if (operation, self.place) == (self.operation, "connection"):
                self.is_waiting.set()
                await asyncio.sleep(1)
            return await send(operation, arguments, deadline)

        backend.call = connect_and_send
        return backend

    async def begin(self, call):
        """The call's task, halfway through its wait."""
        if self.place == "token":
            await self.call("find_items", query="takes the only token", exact=True)
            self.is_waiting.set()
        task = asyncio.create_task(call(self))
        await self.is_waiting.wait()
        await asyncio.sleep(0.5)
        self.sent.clear()
        return task


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", CALLS)
@virtual
async def test_a_cancelled_call_stays_unsent_and_can_be_made_again(kind, place):
    operation, call = CALLS[kind]
    desk = WaitingDesk(operation, place)
    (await desk.begin(call)).cancel()
    await asyncio.sleep(60)
    assert desk.count(operation) == 0
    assert "error" not in await call(desk)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", CALLS)
@virtual
async def test_a_call_stays_unsent_once_another_process_has_opened_the_circuit(kind, place):
    operation, call = CALLS[kind]
    desk = WaitingDesk(operation, place)
    waiting, breaker = await desk.begin(call), desk.start().engine.gate.breaker
    for _ in range(3):
        await breaker.record(await breaker.admit(for_recovery=False), failed=True, ending="timeout")
    answer = await waiting
    assert (answer["error"], desk.sent) == ("backend_degraded", [])
    assert answer.get("outcome") == (None if kind == "read" else "not_applied")


@virtual
async def test_a_write_that_is_cancelled_while_its_intent_is_journalled_stays_unsent(monkeypatch):
    desk = Desk()
    swap = desk.stores[0].swap

    async def cancel_and_swap(expected, changes):
        if any(b"sending" in (value or b"") for value in changes.values()):
            writing.cancel()
            await asyncio.sleep(0.001)
        return await swap(expected, changes)

    monkeypatch.setattr(desk.stores[0], "swap", cancel_and_swap)
    writing = asyncio.create_task(desk.write_operation(CANCEL, {"P1": 1}))
    await asyncio.sleep(60)
    assert (writing.cancelled(), desk.sent, await desk.journal.unresolved()) == (True, [], [])


def withdrawn():
    raise Withdrawn("It was cancelled.", 0.0)


def circuit_open():
    refusal = Future()
    refusal.set_exception(CircuitOpen("It has opened.", 5.0))
    return refusal


@pytest.mark.parametrize(("refuse", "error"), [(withdrawn, Withdrawn), (circuit_open, CircuitOpen)])
def test_a_soap_backend_asks_after_its_login_and_obeys(bench, refuse, error):
    shop, logins_by_then = bench.shop(door := SessionDoor(lambda request: None)), []

    def check():
        logins_by_then.append(door.logins)
        return refuse()

    with pytest.raises(error):
        asyncio.run(bench.open(shop, LOGIN).call("Put", {}, Deadline(20, time.time() + 60, final_check=check)))
    assert (logins_by_then, shop.arrivals("Put")) == ([1], 0)


def test_a_python_backend_obeys_too_and_takes_silence_for_a_refusal(tmp_path):
    code = "SEEN = []\ndef add():\n    SEEN.append(1)\n    return len(SEEN)"
    with repositories.serving(tmp_path, code) as backend:
        for refuse, error, seconds in [
            (withdrawn, Withdrawn, 20),
            (circuit_open, CircuitOpen, 20),
            (Future, NotSent, 0.01),
        ]:
            with pytest.raises(error):
                asyncio.run(backend.call("add", {}, Deadline(seconds, time.time() + 60, final_check=refuse)))
        assert repositories.call(backend, "add", as_write=True).result == 1
