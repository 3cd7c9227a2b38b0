"""`legacy-bridge writes`, on a journal that a real bridge left unresolved."""

import signal
from dataclasses import dataclass

import pytest

from experiments.chaos.orders import FINALIZE, Order
from experiments.chaos.subjects import Bridge
from experiments.stand_in import Fault, StandIn
from tests.processes.session import Session

ON_HOLD = 1007
SET_STATUS = "PROC_UPD_47"


@dataclass(frozen=True)
class Incident:
    bridge: Bridge
    order: Order
    closed: str
    finalize_in_doubt: str
    release_in_doubt: str


@pytest.fixture(scope="module")
def incident(portal, tmp_path_factory):
    """An order that went well, a release whose request was lost, and a finalize just before an outage."""
    folder = tmp_path_factory.mktemp("incident")
    with StandIn(folder) as backend:
        bridge, order = Bridge(backend, folder), Order.prepare(backend)
        with Session.of(portal, bridge.command(settle=0.001, timeout=20)) as session:
            closed = session.call("place_order", Order.prepare(backend).arguments())
            backend.arm(SET_STATUS, Fault.REQUEST_LOST)
            release = session.call("release_hold", {"customer_id": ON_HOLD, "idempotency_key": "release"})
            while release["cleanup"] != "needs_person":
                release = session.call("get_write_status", {"idempotency_key": "release"})
            backend.arm(FINALIZE, Fault.REPLY_LOST)
            answer = session.begin_held(order, "order", FINALIZE)
            backend.set_outage(True)
            backend.release()
            finalize = answer.result()
            session.signal(signal.SIGTERM)
            session.exit_code()
        backend.set_outage(False)
        assert [write["outcome"] for write in (closed, finalize, release)] == ["applied", "unknown", "unknown"]
        yield Incident(bridge, order, closed["write_id"], finalize["write_id"], release["write_id"])
