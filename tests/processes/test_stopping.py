import signal

import pytest

from experiments.chaos.orders import FINALIZE, HEADER, LINE, Order
from tests.processes.session import assert_placed_once, writes, writes_json

WAYS = {
    "closed stdin": lambda session: session.close_input(),
    "SIGTERM": lambda session: session.signal(signal.SIGTERM),
    "SIGINT": lambda session: session.signal(signal.SIGINT),
}


@pytest.mark.parametrize("way", WAYS)
def test_bridge_told_to_stop_in_mid_order_finishes_it_first(bridge, backend, serve, way):
    session = serve(bridge.command())
    orders = {operation: Order.prepare(backend) for operation in (HEADER, LINE, FINALIZE)}
    answers = [session.begin_held(order, operation, operation) for operation, order in orders.items()]
    WAYS[way](session)
    backend.release()

    assert session.exit_code() == 0
    references = [assert_placed_once(order).reference for order in orders.values()]
    listed = writes_json("list", "--state", bridge.state)["writes"]
    assert {write["write_id"]: write["outcome"] for write in listed} == dict.fromkeys(references, "applied")
    if way != "closed stdin":
        assert [answer.result()["write_id"] for answer in answers] == references


def test_orders_that_cannot_finish_before_the_exit_are_undone_or_left_to_recovery(bridge, backend, serve):
    session = serve(bridge.command())
    at_a_line, at_finalize, too_long = Order.prepare(backend), Order.prepare(backend), Order.prepare(backend, 1000)
    stuck = [session.begin_held(at_a_line, "a", LINE), session.begin_held(at_finalize, "b", FINALIZE)]
    backend.set_latency(0.1)
    running = session.begin("place_order", too_long.arguments())
    backend.wait_until(lambda _: too_long.headers())
    session.signal(signal.SIGTERM)

    undone = running.result()
    assert (undone["error"], undone["outcome"], undone["cleanup"]) == ("write_interrupted", "not_applied", "done")
    assert too_long.headers() == []
    assert session.exit_code() == 0
    assert [answer.result()["retry"] for answer in stuck] == ["check_status", "check_status"]

    backend.set_latency(0)
    assert writes("recover", *bridge.flags()).exit_code == 0
    ends = [writes_json("show", answer.result()["write_id"], "--state", bridge.state) for answer in stuck]
    assert [(end["outcome"], end["cleanup"]) for end in ends] == [("not_applied", "done"), ("applied", "none")]
    assert at_a_line.headers() == []
    assert ends[1]["result"]["order_id"] == assert_placed_once(at_finalize).order_id
