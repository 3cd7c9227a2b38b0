from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from harness.desk_bridge import Bridge
from harness.stand_in import StandIn
from tests.processes.session import Session


@pytest.fixture(scope="package")
def running_backend(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("stand-in")) as stand_in:
        yield stand_in


@pytest.fixture(scope="package")
def portal():
    with start_blocking_portal() as running:
        yield running


@pytest.fixture
def backend(running_backend):
    """Its data stays, so that each order gets a customer that no journal has seen."""
    running_backend.set_latency(0)
    running_backend.release()
    running_backend.wait_until_idle()
    running_backend.clear_arrivals()
    return running_backend


@pytest.fixture
def bridge(backend, tmp_path):
    return Bridge(backend, tmp_path)


@pytest.fixture
def serve(portal):
    with ExitStack() as stack:
        yield lambda command: stack.enter_context(Session.of(portal, command))
