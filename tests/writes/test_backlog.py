"""What the engine asks of the journal does not grow with the writes that are unresolved, waiting or alike."""

import asyncio
import re
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bridge.server.transports.metrics import Metrics
from bridge.settings import StateSettings
from bridge.store import BATCH, StoreError
from bridge.store.state import open_state
from bridge.testing.loop import now
from bridge.writes import journal_keys
from bridge.writes.admission import DUPLICATE_HOLD
from bridge.writes.approval.decision import decide
from bridge.writes.journal import Journal
from bridge.writes.journal_keys import Standing
from bridge.writes.state_machine import Phase
from harness.backlog import add_writes, due_for_another_login, left_to_a_person
from harness.metering import MeteredStore
from tests.virtual_desk import LINE, SET_STATUS, Desk, virtual

HOLD = {"P1": 1, "P2": "H"}


def backlog(size, at):
    """Of each ten: one awaits approval, one runs, three are unknown, one is cleaning up and four need a person."""
    phases = [Phase.AWAITING_APPROVAL, Phase.SENDING, *[Phase.IN_DOUBT] * 3, Phase.DISCARDING]
    for number in range(size):
        write = left_to_a_person(number, at)
        yield replace(write, phase=phases[number % 10], due=at + 600) if number % 10 < len(phases) else write


async def scraped(journal):
    async def circuit():
        return SimpleNamespace(state="closed")

    engine = SimpleNamespace(journal=journal, gate=SimpleNamespace(breaker=SimpleNamespace(circuit=circuit)))
    found = re.findall(r'unresolved_writes{state="(\w+)"} (.*)', (await Metrics().scrape(engine)).decode())
    return {state: float(count) for state, count in found}


def metered(**options):
    """A desk whose only running bridge uses the journal through a meter."""
    desk = Desk(**options)
    desk.host.kill()
    desk.plain_store, meter = desk.stores[0], MeteredStore(desk.stores[0])
    desk.stores = (meter, desk.stores[1])
    desk.host = desk.start()
    return desk, meter


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_scrape_counts_every_state_in_one_call(request, tmp_path, store, released):
    location = request.getfixturevalue("start_redis")().url if store == "redis" else str(tmp_path)
    counts = {"pending": 400, "unknown": 600, "cleaning_up": 200, "needs_person": 800}

    async def check():
        async with open_state(StateSettings(location=location), "one") as state:
            await add_writes(state.journal, backlog(2000, time.time()), released=released)
            first, later = MeteredStore(state.journal), MeteredStore(state.journal)
            assert await scraped(Journal(first)) == await scraped(Journal(later)) == counts
            assert first.calls == (2 + 2 * 2000 / BATCH if released else 1)
            assert later.calls == 1 and later.bytes_read < 100

            # A released replica learns that an unknown write left a draft.
            changed = replace(left_to_a_person(2, 0.0), phase=Phase.DISCARDING, due=time.time() + 600)
            await add_writes(state.journal, [changed], released=True)
            assert await scraped(Journal(later)) == counts | {"unknown": 599, "cleaning_up": 201}

    asyncio.run(check())


@virtual
async def test_a_row_that_changes_while_it_is_relabelled_keeps_its_newer_label():
    desk = Desk()
    store, swap = desk.stores[0], desk.stores[0].swap
    write = left_to_a_person(1, now())
    await add_writes(store, [write], released=True)

    async def swap_late(expected, changes):
        store.swap = swap
        await add_writes(store, [replace(write, due=now() + 600)])
        return await swap(expected, changes)

    store.swap = swap_late
    assert await desk.journal.count_unresolved() == {Standing.NEEDS_PERSON: 1}
    assert await desk.journal.count_unresolved() == {Standing.UNKNOWN: 1}


@virtual
async def test_released_rows_are_counted_in_a_journal_that_takes_no_writes():
    desk = Desk()
    await add_writes(desk.stores[0], backlog(600, now()), released=True)

    async def full(expected, changes):
        raise StoreError("the disk is full")

    desk.stores[0].swap = full
    assert await scraped(desk.journal) == {"pending": 120, "unknown": 180, "cleaning_up": 60, "needs_person": 240}


async def with_pending_approvals(count):
    desk, meter = metered(approve={SET_STATUS})
    answers = await asyncio.gather(*(desk.write_operation(SET_STATUS, HOLD | {"P3": n}) for n in range(count)))
    await asyncio.sleep(10)
    return desk, meter, [answer["write_id"] for answer in answers]


@pytest.mark.parametrize("count", [10, 1000])
@virtual
async def test_pending_approvals_cost_two_calls_a_second_however_many(count):
    desk, meter, _ = await with_pending_approvals(count)
    desk.host.stop_sweeping()
    meter.reset()
    await asyncio.sleep(30)
    assert 56 <= meter.calls <= 62 and meter.bytes_read <= 31 * BATCH * 15


@pytest.mark.parametrize(("released", "seconds"), [(False, 1.5), (True, 4.5)])
@virtual
async def test_any_of_many_approvals_from_another_process_is_acted_on_promptly(released, seconds):
    desk, _, write_ids = await with_pending_approvals(1000)
    for sent, write_id in enumerate(write_ids[::333], 1):
        await decide(desk.journal, await desk.journal.get(write_id), True, "ops", now)
        if released:
            del desk.plain_store.entries[journal_keys.LAST_APPROVAL]
            desk.plain_store.entries[journal_keys.UNRESOLVED + write_id] = b"1"
        await asyncio.sleep(seconds)
        assert desk.count(SET_STATUS) == sent


@virtual
async def test_the_journal_is_no_longer_watched_once_each_write_is_denied_or_has_expired():
    desk, meter, (denied, _) = await with_pending_approvals(2)
    await decide(desk.journal, await desk.journal.get(denied), False, "ops", now)
    desk.host.stop_sweeping()
    await asyncio.sleep(desk.settings.tools.approve_within)
    meter.reset()
    await asyncio.sleep(60)
    assert (meter.calls, desk.sent) == (0, [])


@virtual
async def test_writes_that_are_not_due_cost_a_sweep_one_entry():
    desk, meter = metered()
    await add_writes(desk.plain_store, (replace(each, toolset="order-desk") for each in backlog(1000, now())))
    desk.host.stop_sweeping()
    await desk.host.engine.runner.recovery.sweep()
    assert meter.calls == 1 and meter.bytes_read < 100


@virtual
async def test_due_writes_of_another_login_are_read_once_and_hide_none_of_ours():
    desk, meter = metered()
    foreign = (replace(due_for_another_login(n, now()), toolset="order-desk") for n in range(1000))
    await add_writes(desk.plain_store, foreign)
    await desk.die_during(LINE)
    await asyncio.sleep(15)
    assert desk.orders() == []
    meter.reset()
    await asyncio.sleep(20)
    assert meter.calls <= 22


@virtual
async def test_an_identical_write_costs_the_same_however_many_were_allowed_before_it():
    (desk, meter), costs = metered(), []
    desk.host.stop_sweeping()
    for _ in range(40):
        meter.reset()
        last = await desk.write_operation(SET_STATUS, HOLD, allow_duplicate=True)
        costs.append(meter.calls)
        await asyncio.sleep(1)
    assert costs[3] == costs[-1]
    await asyncio.sleep(DUPLICATE_HOLD - 2)
    held = await desk.write_operation(SET_STATUS, HOLD)
    assert (held["error"], held["write_id"]) == ("possible_duplicate", last["write_id"])


@virtual
async def test_identical_writes_that_are_allowed_at_once_do_not_race_for_the_journal():
    desk, lost = Desk(), []
    swap = desk.stores[0].swap

    async def noting_losses(expected, changes):
        lost.append(not await swap(expected, changes))
        return not lost[-1]

    desk.stores[0].swap = noting_losses
    answers = await asyncio.gather(*(desk.write_operation(SET_STATUS, HOLD, allow_duplicate=True) for _ in range(40)))
    assert (len({answer["write_id"] for answer in answers}), desk.count(SET_STATUS), sum(lost)) == (40, 40, 0)
