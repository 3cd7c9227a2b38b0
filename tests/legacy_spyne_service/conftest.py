import pytest

from tests.legacy_spyne_service.wire import Caller


@pytest.fixture
def service(order_system):
    return order_system


@pytest.fixture
def call(service):
    return Caller(service.port)
