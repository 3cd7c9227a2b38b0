from contextlib import closing

import pytest
import trustme

from bridge.backends.soap.wire.transport import HttpClient
from bridge.settings import LimitSettings
from tests.backends.soap.auth.doors import certified


@pytest.fixture
def http():
    with closing(HttpClient(LimitSettings())) as client:
        yield client


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trusted(authority, tmp_path, monkeypatch):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


@pytest.fixture(params=["plain", "tls"])
def tls(request, trusted):
    return certified(trusted) if request.param == "tls" else None
