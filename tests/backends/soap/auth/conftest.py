import pytest

from tests.backends.soap.auth.shop import PASSWORD, Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    with Bench(tmp_path) as opened:
        yield opened
