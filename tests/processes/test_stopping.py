import signal
from types import SimpleNamespace

import pytest

from harness.desk_bridge import Bridge
from harness.orders import FINALIZE, HEADER, LINE, Order
from harness.stand_in import StandIn
from tests.processes.session import Session, assert_placed_once, writes, writes_json

WAYS = {
    "closed stdin": lambda session: session.close_input(),
    "SIGTERM": lambda session: session.signal(signal.SIGTERM),
    "SIGINT": lambda session: session.signal(signal.SIGINT),
}


@pytest.fixture(scope="module", autouse=True)  # so that its 8 s of grace pass while the other tests run
def overtaken(portal, tmp_path_factory):
    """A bridge that has had SIGTERM with three orders that it cannot finish."""
    folder = tmp_path_factory.mktemp("overtaken")
    with StandIn(folder) as backend, Session.of(portal, (bridge := Bridge(backend, folder)).command()) as session:
        orders = {}
        for operation in (LINE, FINALIZE):
            order = Order.prepare(backend)
            orders[operation] = order, session.begin_held(order, operation, operation)
        backend.set_latency(0.05)
        order = Order.prepare(backend, 1000)
        orders["too long"] = order, session.begin("place_order", order.arguments())
        backend.wait_until(lambda _: order.headers())
        session.signal(signal.SIGTERM)
        yield SimpleNamespace(bridge=bridge, session=session, orders=orders)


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


def test_order_too_long_to_finish_deletes_its_draft_before_the_exit(overtaken):
    order, answer = overtaken.orders["too long"]
    undone = answer.result()
    assert (undone["error"], undone["outcome"], undone["cleanup"]) == ("write_interrupted", "not_applied", "done")
    assert order.headers() == []


def test_orders_still_waiting_for_a_reply_at_the_exit_are_left_to_recovery(overtaken):
    bridge, (at_a_line, first), (at_finalize, second) = overtaken.bridge, *map(overtaken.orders.get, (LINE, FINALIZE))
    assert overtaken.session.exit_code() == 0
    assert [answer.result()["retry"] for answer in (first, second)] == ["check_status", "check_status"]
    assert "was stopped" in first.result()["meaning"]

    assert writes("recover", *bridge.flags()).exit_code == 0
    ends = [writes_json("show", answer.result()["write_id"], "--state", bridge.state) for answer in (first, second)]
    assert [(end["outcome"], end["cleanup"]) for end in ends] == [("not_applied", "done"), ("applied", "none")]
    assert at_a_line.headers() == []
    assert ends[1]["result"]["order_id"] == assert_placed_once(at_finalize).order_id
