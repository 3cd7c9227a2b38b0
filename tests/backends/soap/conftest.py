import pytest

from tests.backends.soap.canned import Desk, Endpoint


@pytest.fixture
def desk(tmp_path):
    opened = Desk(tmp_path, Endpoint(), [])
    yield opened
    for backend in opened.opened:
        backend.close()
    opened.endpoint.stop()
