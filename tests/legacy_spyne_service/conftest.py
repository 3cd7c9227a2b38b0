import pytest

from experiments.stand_in import StandIn
from tests.legacy_spyne_service.wire import Caller


@pytest.fixture(scope="session")
def running_service(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("stand-in")) as stand_in:
        yield stand_in


@pytest.fixture
def service(running_service):
    running_service.reset()
    return running_service


@pytest.fixture
def call(service):
    return Caller(service.port)
