"""Making a connection, and the deadline that covers every phase of a call.

A peer that stalls here does so for good, so a deadline that does not hold shows as a hang or as a success.
"""

import asyncio
import socket
import ssl
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import pytest

from bridge.backends.interface import CallError, Deadline, NotSent, SentTooLate, TimedOut
from bridge.backends.soap.wire.failures import before_sending
from bridge.backends.soap.wire.messages import Request
from tests.backends.soap.auth.doors import certified
from tests.backends.soap.wire.calls import READ, UNSENDABLE
from tests.patience import once_sent, require_phase, short_deadline
from tests.raw_server import RawServer, answering, closing_after, reply


@pytest.fixture
def resolver(monkeypatch):
    """Takes a function that gives the loopback addresses for any name, so that no real lookup is made."""
    real = socket.getaddrinfo

    def install(addresses):
        def getaddrinfo(host, port, *args, **options):
            name = host.decode() if isinstance(host, bytes) else host
            if name.startswith("127."):
                return real(host, port, *args, **options)
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port)) for each in addresses(name)]

        monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)

    return install


@contextmanager
def silent(host="127.0.0.1", port=0):
    """A port that neither accepts nor refuses."""
    if sys.platform != "linux":
        pytest.skip("only Linux is known to ignore connections to a full backlog")
    with socket.create_server((host, port), backlog=0) as full, socket.create_connection(full.getsockname()):
        yield full.getsockname()[1]


@pytest.fixture
def silent_port():
    with silent() as port:
        yield port


def test_unknown_name_is_not_sent(http, resolver):
    def unknown(host):
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    resolver(unknown)
    with pytest.raises(NotSent, match=r"could not be resolved \(no such name\)"):
        http.post("http://desk.invalid/", b"x", {}, READ)


@short_deadline
def test_deadline_covers_the_name_lookup(http, resolver, seconds):
    asked, released = threading.Event(), threading.Event()
    resolver(lambda host: asked.set() or (released.wait() and []))
    try:
        with pytest.raises(NotSent, match="lookup timed out"):
            http.post("http://desk.invalid/", b"x", {}, Deadline(seconds))
        require_phase(asked.is_set())
    finally:
        released.set()


def test_deadline_covers_connecting(http, silent_port):
    with pytest.raises(NotSent, match=r"no connection was established within 0\.3 s"):
        http.post(f"http://127.0.0.1:{silent_port}/", b"x", {}, Deadline(0.3))


def test_deadline_covers_all_addresses_together(http, resolver, silent_port):
    resolver(lambda host: ["127.0.0.1"] * 10_000)
    with pytest.raises(NotSent, match="no connection was established"):
        http.post(f"http://desk.invalid:{silent_port}/", b"x", {}, Deadline(0.6))


def test_silent_address_leaves_time_for_the_next(http, resolver):
    with RawServer(answering(reply(b"ok"))) as server, silent("127.0.0.2", server.port):
        resolver({"xn--bro-hoa.invalid": ["127.0.0.2", "127.0.0.1"]}.get)
        assert http.post(f"http://Büro.invalid:{server.port}/", b"x", {}, READ).body == b"ok"
    assert server.requests[0].headers["host"] == f"xn--bro-hoa.invalid:{server.port}"


def test_send_by_is_checked_after_connecting(http, resolver):
    with RawServer(answering(reply())) as server:
        resolver(lambda host: time.sleep(0.06) or ["127.0.0.1"])
        with pytest.raises(SentTooLate):
            http.post(f"http://desk.invalid:{server.port}/", b"x", {}, Deadline(10, send_by=time.time() + 0.03))
        assert server.finished.acquire(timeout=10)
    assert server.requests == []


@short_deadline
def test_deadline_covers_a_dripping_handshake(http, trusted, seconds):
    record = b"\x16\x03\x03\x3f\xff" + bytes(16_383)
    with RawServer(lambda peer: peer.drip(record, 0.02)) as server, pytest.raises(NotSent, match="within"):
        http.post(server.url.replace("http", "https"), b"x", {}, Deadline(seconds))
    require_phase(server.connections)


def test_untrusted_certificate_is_not_sent(http, authority):
    with RawServer(answering(reply()), tls=certified(authority)) as server, pytest.raises(NotSent, match="not trusted"):
        http.post(server.url, b"x", {}, READ)
    assert server.requests == []


@pytest.mark.parametrize(("code", "advice"), [(0x800B010F, "call it by a host name"), (0x800B0101, "have it renewed")])
def test_a_certificate_that_windows_rejects_gets_the_advice_for_its_cause(code, advice):
    verdict = ssl.SSLCertVerificationError("Certificate chain policy error")
    verdict.verify_code = code  # as truststore reports it
    request = Request("GET", "https://127.0.0.1/", READ, time.monotonic() + 10, 100)
    assert advice in str(before_sending(verdict, request, None))


def test_certificate_must_name_the_host(http, trusted, resolver):
    with RawServer(answering(reply(b"ok")), tls=certified(trusted, name="desk.invalid")) as server:
        resolver(lambda host: ["127.0.0.1"])
        with pytest.raises(NotSent, match="mismatch"):
            http.post(f"https://other.invalid:{server.port}/", b"x", {}, READ)
        assert http.post(f"https://desk.invalid:{server.port}/", b"x", {}, READ).body == b"ok"
    assert len(server.requests) == 1


def test_tls_to_a_plain_port_is_not_sent(http, trusted):
    def script(peer):
        peer.send(reply(status=400))
        peer.hang()

    with RawServer(script) as server, pytest.raises(NotSent, match="TLS handshake failed"):
        http.post(server.url.replace("http", "https"), b"x", {}, READ)


@pytest.mark.parametrize(
    ("at_once", "dripped"),
    [
        (b"", b""),
        (b"", reply(headers={"Padding": "x" * 500})),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 50),
        (reply(headers={"Content-Length": 500}), bytes(500)),
    ],
    ids=["silence", "head", "interim replies", "body"],
)
@short_deadline
def test_deadline_covers_a_dripping_reply(http, tls, at_once, dripped, seconds):
    def script(peer):
        peer.read_request()
        peer.send(reply())
        peer.read_request()
        peer.send(at_once)
        peer.drip(dripped, 0.005)
        if not dripped:
            peer.hang()

    with RawServer(script, tls=tls) as server:
        http.post(server.url, b"connect", {}, READ)
        with pytest.raises(TimedOut, match=f"within {seconds} s"), once_sent():
            http.post(server.url, b"x", {}, Deadline(seconds))


@short_deadline
def test_deadline_covers_a_peer_that_does_not_read(http, tls, seconds):
    def script(peer):
        closing_after(reply())(peer)
        peer.hang()

    with RawServer(script, tls=tls) as server:
        http.post(server.url, b"connect", {}, READ)
        with pytest.raises(TimedOut), once_sent():
            http.post(server.url, bytes(UNSENDABLE), {}, Deadline(seconds))


@short_deadline
def test_deadline_covers_all_redirects_together(http, seconds):
    def script(peer):
        while peer.read_request():
            time.sleep(seconds / 1.5)
            peer.send(reply(status=302, headers={"Location": "/"}))

    with RawServer(script) as server, pytest.raises(CallError) as caught:
        http.get(server.url, seconds, 100)
    require_phase(len(server.requests) > 1)
    assert caught.type is TimedOut


def test_small_packets_are_not_held_back(http):
    class Probe(httpx2.Auth):
        def auth_flow(self, request):
            response = yield request
            sock = response.extensions["network_stream"].get_extra_info("socket")
            self.no_delay = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

    with RawServer(answering(reply())) as server:
        asyncio.run(http.send(Request("GET", server.url, READ, time.monotonic() + 10, 100), probe := Probe()))
    assert probe.no_delay
