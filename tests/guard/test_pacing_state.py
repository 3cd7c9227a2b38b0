"""What pacing costs in store operations, and that sharing them loses no update."""

import asyncio
import json
from random import Random

import pytest

from bridge.guard.pacing_state import BREAKER, BUCKET, EPOCH, PacingState
from bridge.store import StoreError
from bridge.testing.store import DictStore
from harness.virtual.backend import Fate
from tests.virtual_desk import SET_STATUS, Desk, virtual

SEARCH = "PROC_QRY_22"


class RemoteStore(DictStore):
    """Each operation takes time on the way there and on the way back, as on Redis."""

    def __init__(self, delay=lambda: 0.001):
        super().__init__()
        self.delay, self.operations, self.is_down = delay, [], False

    async def get_many(self, keys):
        return await self._remotely("read", super().get_many(keys))

    async def swap(self, expected, changes):
        return await self._remotely("swap", super().swap(expected, changes))

    async def _remotely(self, name, operation):
        self.operations.append(name)
        try:
            await asyncio.sleep(self.delay())
            if self.is_down:
                raise StoreError("it is down")
            answer = await operation
        finally:
            operation.close()
        await asyncio.sleep(self.delay())
        return answer


def count_up(stored):
    number = int(stored or 0) + 1
    return b"%d" % number, number


def remote_desk(**settings):
    desk = Desk(**settings)
    desk.stores = desk.stores[0], RemoteStore()
    desk.host = desk.start()
    return desk, desk.stores[1]


def search(desk, **more):
    return desk.call("find_items", query="anchor", exact=True, **more)


@virtual
async def test_a_read_costs_one_store_read_and_two_swaps():
    desk, store = remote_desk(rate="5/s")
    await search(desk)
    assert (len(desk.sent), store.operations) == (1, ["read", "swap", "swap"])


@virtual
async def test_a_write_costs_no_more_when_many_are_in_flight():
    async def cost(writes):
        desk, store = remote_desk(rate="10000/s")
        sizes = []
        desk.weather = lambda: sizes.append(len(store.entries[EPOCH])) or Fate(travel=1.5)
        changes = [{"P1": 1, "P2": f"{number}"} for number in range(writes)]
        await asyncio.gather(*(desk.write_operation(SET_STATUS, each) for each in changes))
        assert len(desk.sent) == writes
        return len(store.operations) / writes, max(sizes)

    (few, small), (many, large) = await cost(6), await cost(200)
    assert many <= few
    assert large <= small + 5  # a time may take more digits


@pytest.mark.parametrize("rate", ["5/s", "off"])
@virtual
async def test_a_success_resets_failures_that_another_process_counted_meanwhile(rate):
    desk = Desk(rate=rate)
    other = desk.start().engine.gate.breaker
    desk.script(SEARCH, Fate(travel=1))
    reading = asyncio.create_task(search(desk))
    await asyncio.sleep(0.5)
    await other.record(await other.admit(for_recovery=False), failed=True, ending="timeout")
    assert (await other.circuit()).failures == 1
    await reading
    assert (await other.circuit()).failures == 0


@pytest.mark.parametrize("rate", ["5/s", "off"])
@virtual
async def test_a_write_meets_a_circuit_that_opened_since_its_process_last_looked(rate):
    desk = Desk(rate=rate)
    await search(desk)
    other = desk.start().engine.gate.breaker
    for _ in range(3):
        await other.record(await other.admit(for_recovery=False), failed=True, ending="timeout")
    refused = await desk.write_operation(SET_STATUS, {"P1": 1, "P2": "H"})
    assert (refused["error"], len(desk.sent)) == ("backend_degraded", 1)


@virtual
async def test_a_process_is_on_record_as_writing_until_its_last_write_has_ended():
    desk = Desk()
    writer, reader = desk.host.engine.gate.epochs, desk.start().engine.gate.epochs
    first, second = await writer.write_begins(), await writer.write_begins()
    await writer.write_ended(second)
    assert await reader.current() is None
    await writer.write_ended(first)
    name = await reader.current()
    assert json.loads(desk.stores[1].entries[EPOCH]) == [name, {}]


@pytest.mark.parametrize("seed", range(10))
@virtual
async def test_racing_and_cancelled_updates_each_count_at_most_once(seed):
    random = Random(seed)
    store = RemoteStore(lambda: random.random() / 100)
    processes = [PacingState(store) for _ in range(3)]

    async def update():
        await asyncio.sleep(random.random())
        pacing = random.choice(processes)
        await pacing.read(BREAKER)
        async with asyncio.timeout(random.choice([None, None, random.random() / 20])):
            return await pacing.update(BUCKET, count_up)

    ends = await asyncio.gather(*(update() for _ in range(200)), return_exceptions=True)
    answers = [end for end in ends if not isinstance(end, TimeoutError)]
    assert 100 < len(set(answers)) == len(answers) < 200
    assert max(answers) <= int(store.entries[BUCKET]) <= 200


@virtual
async def test_an_error_reaches_only_its_own_update_and_only_if_the_entries_were_current():
    def require_a_count(stored):
        if stored is None:
            raise LookupError
        return stored, stored

    store = RemoteStore()
    pacing = PacingState(store)
    await PacingState(store).update(BUCKET, count_up)
    assert await pacing.update(BUCKET, require_a_count) == b"1"
    updates = [(BUCKET, count_up), (BREAKER, require_a_count), (BUCKET, count_up)]
    two, error, three = await asyncio.gather(*(pacing.update(*each) for each in updates), return_exceptions=True)
    assert (two, type(error), three) == (2, LookupError, 3)


@virtual
async def test_waiting_updates_fail_together_when_the_store_is_down():
    store = RemoteStore()
    pacing, store.is_down = PacingState(store), True
    ends = await asyncio.gather(*(pacing.update(BUCKET, count_up) for _ in range(50)), return_exceptions=True)
    assert ({type(end) for end in ends}, len(store.operations)) == ({StoreError}, 2)
    store.is_down = False
    assert await pacing.update(BUCKET, count_up) == 1
