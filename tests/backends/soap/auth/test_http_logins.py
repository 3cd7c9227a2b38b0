"""Basic, bearer, fixed headers, Digest and NTLM, and the origins that may see them."""

import asyncio
import hashlib
import ssl
import time

import httpx2
import pytest
import trustme
from spnego.channel_bindings import GssChannelBindings

from bridge.backends.interface import CallAgain, Deadline, Fault, LoginRefused, NotSent, Reply, SentTooLate
from bridge.backends.soap.auth.digest import Nonce, authorization
from bridge.errors import UsageError
from tests.backends.soap.auth.doors import DigestDoor, NtlmDoor, basic, certified, for_calls_only, unauthorized
from tests.backends.soap.auth.shop import ACCOUNT, PASSWORD, at_once, call, contract, fault
from tests.raw_server import reply

BASIC, DIGEST = f"[auth]\nbasic = {ACCOUNT}", f"[auth]\ndigest = {ACCOUNT}"
NTLM = "[auth.ntlm]\nusername = 'SHOP\\clerk'\npassword = { env = 'SHOP_PASSWORD' }"
IMPORT = '<xs:import namespace="urn:{0}" schemaLocation="{1}/{0}.xsd"/>'


@pytest.fixture(autouse=True)
def ntlm_accounts(tmp_path, monkeypatch):
    (tmp_path / "accounts").write_text(f"SHOP:clerk:{PASSWORD}", "utf-8")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "accounts"))


def header_door(name, value):
    return lambda request, _: None if request.headers.get(name) == value else unauthorized("Bearer")


SCHEMES = {
    "basic": (BASIC, lambda: basic),
    "digest": (DIGEST, DigestDoor),
    "ntlm": (NTLM, NtlmDoor),
    "negotiate": (NTLM, lambda: NtlmDoor("Negotiate")),
    "bearer": (
        "[auth]\nbearer = { env = 'SHOP_PASSWORD' }",
        lambda: header_door("authorization", f"Bearer {PASSWORD}"),
    ),
    "headers": ("[auth.headers]\nX-Key = { env = 'SHOP_PASSWORD' }", lambda: header_door("x-key", PASSWORD)),
}
HANDSHAKES = pytest.mark.parametrize("settings", [DIGEST, NTLM], ids=["digest", "ntlm"])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_wsdl_read_and_write_get_in_and_the_write_travels_once(bench, scheme):
    settings, door = SCHEMES[scheme]
    shop = bench.shop(door())
    backend = bench.open(shop, settings, wsdl=f"{shop.endpoint}?wsdl", endpoint=False)
    assert call(backend).result == call(backend, "Put").result == {"text": "done"}
    assert (shop.arrivals("Get"), shop.arrivals("Put"), shop.served) == (1, 1, ["Get", "Put"])
    assert not any("soapaction" in request.headers for request in shop.requests if not request.body)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_wrong_password_is_tried_once_by_twenty_calls(bench, monkeypatch, scheme):
    monkeypatch.setenv("SHOP_PASSWORD", "not-the-password")
    settings, door = SCHEMES[scheme]
    shop = bench.shop(door())
    errors = at_once(bench.open(shop, settings), 20, "Put")
    assert all(isinstance(error, LoginRefused) and 'HTTP 401: "Keep out"' in str(error) for error in errors)
    assert "under [auth]" in str(errors[0])
    assert (shop.arrivals("Put"), shop.served) == (1, [])


def test_missing_login_names_the_scheme_that_the_server_wants(bench):
    shop = bench.shop(NtlmDoor())
    with pytest.raises(LoginRefused, match=r"needs a login .* Set ntlm under \[auth\]"):
        call(bench.open(shop, ""), "Put")
    with pytest.raises(UsageError, match="Set ntlm"):
        bench.open(shop, "", wsdl=f"{shop.endpoint}?wsdl")
    for wrong in (BASIC, DIGEST):
        with pytest.raises(LoginRefused, match=r"does not take (basic|digest).* Set ntlm"):
            call(bench.open(shop, wrong))


def test_fault_with_status_401_keeps_its_words(bench):
    shop = bench.shop(lambda *_: fault("s:Client", "Account expired", 401))
    with pytest.raises(Fault, match="Account expired"):
        call(bench.open(shop, ""))
    with pytest.raises(LoginRefused, match="Account expired"):
        call(bench.open(shop, BASIC))


def test_refused_imports_cost_one_attempt(bench, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "not-the-password")
    shop = bench.shop(basic)
    backend = bench.open(shop, BASIC, wsdl=contract(declarations="".join(IMPORT.format(n, shop.url) for n in "abc")))
    assert (len(backend.contract.notes), len(shop.requests)) == (3, 1)


def test_imports_and_redirects_to_other_origins_carry_no_credentials(bench):
    other = bench.shop()
    moved = reply(status=302, headers={"Location": f"{other.url}/b.xsd"})
    shop = bench.shop(lambda request, _: basic(request, _) or (moved if "b.xsd" in request.line else None))
    shop.pages["/shop?wsdl"] = contract(declarations=IMPORT.format("a", other.url) + IMPORT.format("b", shop.url))
    bench.open(shop, BASIC + "\nheaders = { X-Key = { env = 'SHOP_PASSWORD' } }", wsdl=f"{shop.endpoint}?wsdl")
    assert len(other.requests) == 2
    assert not any({"authorization", "x-key"} & request.headers.keys() for request in other.requests)


def test_host_of_the_wsdl_is_not_the_backend_once_an_endpoint_is_named(bench):
    shop, publisher = bench.shop(basic), bench.shop(basic)
    with pytest.raises(UsageError, match="add it to origins"):
        bench.open(shop, BASIC, wsdl=f"{publisher.endpoint}?wsdl")
    assert "authorization" not in publisher.requests[0].headers
    assert call(bench.open(shop, f"{BASIC}\norigins = ['{publisher.url}']", wsdl=f"{publisher.endpoint}?wsdl"))


@pytest.mark.parametrize("settings", [BASIC, "[auth]\nhidden = { ticket = { env = 'SHOP_PASSWORD' } }"])
def test_remote_wsdl_cannot_send_credentials_elsewhere(bench, settings):
    shop, other = bench.shop(), bench.shop()
    shop.pages["/shop?wsdl"] = contract(address=other.endpoint)
    with pytest.raises(LoginRefused, match="Set endpoint"):
        call(bench.open(shop, settings, wsdl=f"{shop.endpoint}?wsdl", endpoint=False))
    assert other.connections == 0


def test_address_in_the_users_own_file_is_the_backend(bench):
    assert call(bench.open(bench.shop(basic), BASIC, endpoint=False)).result == {"text": "done"}


@HANDSHAKES
def test_reads_reuse_the_handshake_and_a_write_makes_its_own(bench, settings):
    shop = bench.shop(DigestDoor() if settings is DIGEST else NtlmDoor())
    backend = bench.open(shop, settings)
    for _ in range(5):
        call(backend)
    assert len(shop.requests) == 6
    call(backend, "Put")
    assert len(shop.requests) == 8
    assert all(isinstance(each, Reply) for each in at_once(backend, 12))


@HANDSHAKES
@pytest.mark.parametrize("trouble", ["drop", "hang", "overload"])
def test_handshake_that_fails_proves_the_write_was_not_sent(bench, settings, trouble):
    def door(request, connection):
        if trouble == "hang":
            connection["peer"].hang()
        connection["close"] = True
        return reply(status=503) if trouble == "overload" else b"HTTP/1.1 401 "

    shop = bench.shop(door)
    with pytest.raises(NotSent) as caught:
        call(bench.open(shop, settings), "Put", timeout=0.2 if trouble == "hang" else 10)
    assert type(caught.value) is NotSent
    assert shop.arrivals("Put") == 0


@HANDSHAKES
def test_send_by_is_checked_after_the_handshake(bench, settings, monkeypatch):
    inner, later = DigestDoor() if settings is DIGEST else NtlmDoor(), time.time() + 60

    def door(request, connection):
        monkeypatch.setattr(time, "time", lambda: later)
        return inner(request, connection)

    shop = bench.shop(door)
    with pytest.raises(SentTooLate):
        asyncio.run(bench.open(shop, settings).call("Put", {}, Deadline(10, later - 30)))
    assert (len(shop.requests), shop.arrivals("Put")) == (1, 0)


@HANDSHAKES
def test_server_that_asks_for_no_login_is_called_all_the_same(bench, settings):
    shop = bench.shop()
    call(bench.open(shop, settings, wsdl=f"{shop.endpoint}?wsdl"), "Put")
    assert (shop.arrivals("Put"), shop.served) == (1, ["Put"])


@pytest.mark.parametrize(
    ("algorithm", "qop"), [("MD5", None), ("MD5-sess", "auth"), ("SHA-256", "auth-int"), ("SHA-512-256", "auth")]
)
def test_each_kind_of_digest(bench, algorithm, qop):
    assert call(bench.open(bench.shop(DigestDoor(algorithm, qop)), DIGEST), "Put").result == {"text": "done"}


def test_digest_gives_the_answer_of_rfc_2617():
    nonce = Nonce(
        {"realm": "testrealm@host.com", "qop": "auth,auth-int", "nonce": "dcd98b7102dd2f0e8b11d0f600bfb0c093"}, uses=1
    )
    request = httpx2.Request("GET", "http://127.0.0.1/dir/index.html")
    header = authorization(request, "Mufasa", "Circle Of Life", nonce, "0a4f113b")
    assert 'response="6629fae49393a05397450978507c4ef1"' in header


@pytest.mark.parametrize("says_stale", [True, False])
def test_expired_nonce_asks_for_the_read_again_and_never_meets_a_write(bench, says_stale):
    shop = bench.shop(door := DigestDoor(says_stale=says_stale))
    backend = bench.open(shop, DIGEST)
    call(backend)
    door.nonces.clear()
    with pytest.raises(CallAgain):
        call(backend)
    call(backend)
    door.nonces.clear()
    call(backend, "Put")
    assert (shop.served, shop.arrivals("Put"), door.failures) == (["Get", "Get", "Put"], 1, 0)


def test_digest_that_only_a_real_call_draws_goes_back_to_the_guard(bench):
    shop = bench.shop(for_calls_only(DigestDoor()))
    backend = bench.open(shop, DIGEST)
    with pytest.raises(CallAgain):
        call(backend)
    call(backend)
    call(backend, "Put")
    assert shop.served == ["Get", "Put"]


def test_ntlm_that_lasts_one_request_is_learnt(bench):
    shop = bench.shop(NtlmDoor(lasts=False))
    backend = bench.open(shop, NTLM)
    call(backend)
    with pytest.raises(CallAgain):
        call(backend)
    call(backend), call(backend)
    assert shop.served == ["Get"] * 3


def test_ntlm_that_only_a_real_call_draws_is_not_taken_for_a_wrong_password(bench):
    shop = bench.shop(for_calls_only(NtlmDoor()))
    with pytest.raises(LoginRefused, match="only once it has the call"):
        call(bench.open(shop, NTLM), "Put")
    assert (shop.arrivals("Put"), shop.served) == (1, [])


def test_ntlm_login_that_has_lapsed_never_meets_a_write(bench):
    shop = bench.shop(NtlmDoor(lasts=False))
    backend = bench.open(shop, NTLM)
    call(backend), call(backend, "Put"), call(backend, "Put")
    assert (shop.arrivals("Put"), shop.served) == (2, ["Get", "Put", "Put"])


def test_ntlm_without_keep_alive_says_so(bench):
    inner = NtlmDoor()
    shop = bench.shop(lambda *given: inner(*given).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
    with pytest.raises(LoginRefused, match="needs keep-alive"):
        call(bench.open(shop, NTLM), "Put")
    assert shop.arrivals("Put") == 0


def test_ntlm_is_bound_to_the_servers_certificate(bench):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(bench.folder / "ca.pem")
    shop = bench.shop(door := NtlmDoor(), certified(authority))
    settings = f"{NTLM}\n[auth.tls]\nca = 'ca.pem'"

    def bind_to(certificate):
        door.bindings = GssChannelBindings(
            application_data=b"tls-server-end-point:" + hashlib.sha256(certificate).digest()
        )

    bind_to(ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(shop.address)))
    assert call(bench.open(shop, settings)).result == {"text": "done"}
    bind_to(b"another")
    with pytest.raises(LoginRefused):
        call(bench.open(shop, settings))
