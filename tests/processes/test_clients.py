"""Two bridges on one state folder, with a client in each protocol mode."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness.desk_bridge import Bridge
from harness.orders import FINALIZE, HEADER, LINE, Order
from harness.stand_in import Fault
from tests.processes.session import Session, assert_placed_once

MODES = ["legacy", "auto"]


@pytest.fixture(scope="module")
def sessions(portal, running_backend, tmp_path_factory):
    command = Bridge(running_backend, tmp_path_factory.mktemp("two-bridges")).command()
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        started = pool.map(stack.enter_context, [Session.of(portal, command, mode) for mode in MODES])
        yield dict(zip(MODES, started, strict=True))


def test_the_two_clients_speak_different_revisions(sessions):
    assert len({session.server.client.protocol_version for session in sessions.values()}) == 2


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("operation", [HEADER, LINE, FINALIZE])
def test_cancelled_request_leaves_its_order_running(sessions, backend, mode, operation):
    session, order, key = sessions[mode], Order.prepare(backend), f"cancelled {mode} {operation}"
    assert session.begin_held(order, key, operation).cancel()
    # The bridge reads its input in order, so by this answer it has seen the cancellation.
    status = session.call("get_write_status", {"idempotency_key": key})
    assert status["outcome"] == "pending"
    backend.release()

    again = session.call("place_order", order.arguments(key))
    assert (again["replayed"], again["write_id"]) == (True, status["write_id"])
    assert again["order_id"] == assert_placed_once(order).order_id


@pytest.mark.parametrize("mode", MODES)
def test_progress_arrives_while_an_order_runs(sessions, backend, mode):
    order, heard = Order.prepare(backend, 8), queue.Queue()

    async def progress(done, total, message):
        heard.put((done, total))

    backend.arm(FINALIZE, Fault.HOLD, seconds=120)
    answer = sessions[mode].begin_held(order, f"progress {mode}", LINE, progress)
    assert heard.get(timeout=30) == (1, 10)
    backend.release()
    counts = [1]
    while counts[-1] < 9:
        counts.append(heard.get(timeout=30)[0])
    assert counts == sorted(set(counts))
    assert not answer.done()
    backend.wait_until_held()
    backend.release()
    assert answer.result()["order_id"] == assert_placed_once(order).order_id


def race(sessions, order, key):
    answers = [session.begin("place_order", order.arguments(key)) for session in [*sessions.values()] * 2]
    return [answer.result() for answer in answers]


def test_two_processes_racing_on_one_key_make_one_order(sessions, backend):
    for number in range(4):
        order = Order.prepare(backend, 1 + number)
        answers = race(sessions, order, f"race {number}")
        placed = assert_placed_once(order)
        assert [answer.get("order_id") for answer in answers] == [placed.order_id] * 4, answers
        assert sum("replayed" not in answer for answer in answers) == 1


def test_two_processes_racing_without_a_key_make_one_order(sessions, backend):
    for number in range(5):
        order = Order.prepare(backend, 5 + number)
        answers = race(sessions, order, None)
        assert {answer["write_id"] for answer in answers} == {assert_placed_once(order).reference}
        assert sorted(answer.get("error", "") for answer in answers) == ["", *["possible_duplicate"] * 3]
