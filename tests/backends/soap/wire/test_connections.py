"""Connecting, TLS, the deadline, early answers and the pool.

A peer that stalls here does so for good, so a deadline that does not hold shows as a hang or as a success.
"""

import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx2
import pytest
import trustme

from bridge.backends.interface import CallError, CutOff, Deadline, NotSent, ReplyTooLarge, SentTooLate, TimedOut
from bridge.backends.soap.wire import connections
from bridge.backends.soap.wire.connections import MAX_IDLE
from bridge.backends.soap.wire.messages import Request
from bridge.backends.soap.wire.transport import HttpClient
from bridge.settings import MIB, LimitSettings
from tests.patience import once_sent, require_phase, short_deadline
from tests.raw_server import Peer, RawServer, answering, closing_after, reply

READ = Deadline(10)
UNSENDABLE = 32 * MIB
"""More than the buffers of a loopback connection hold."""


def write():
    return Deadline(10, send_by=time.time() + 10)


@pytest.fixture
def http():
    with closing(HttpClient(LimitSettings())) as client:
        yield client


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


def certified(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


@pytest.fixture
def trusted(authority, tmp_path, monkeypatch):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


@pytest.fixture(params=["plain", "tls"])
def tls(request, trusted):
    return certified(trusted) if request.param == "tls" else None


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


def test_certificate_must_name_the_host(http, trusted, resolver):
    with RawServer(answering(reply(b"ok")), tls=certified(trusted, "desk.invalid")) as server:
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


@pytest.mark.parametrize("ending", [Peer.close, Peer.hang])
@pytest.mark.parametrize("size", [200_000, UNSENDABLE])
@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}])
def test_early_refusal_is_reported(http, tls, ending, size, headers):
    def script(peer):
        peer.read_request(body=False)
        peer.send(reply(b"too big", 413, headers))
        peer.read(size)
        ending(peer)

    with RawServer(script, tls=tls) as server:
        response = http.post(server.url, bytes(size), {}, write())
    assert (response.status, response.body) == (413, b"too big")


def test_early_refusal_of_a_request_that_is_never_read_leaves_it_in_doubt(http, tls):
    """httpx2 reads only once it has sent everything."""

    def script(peer):
        peer.read_request(body=False)
        peer.send(reply(b"too big", 413))

    with RawServer(script, tls=tls) as server, pytest.raises(CutOff):
        http.post(server.url, bytes(UNSENDABLE), {}, write())
    assert server.connections == 1


def test_refusal_without_a_length_may_end_in_a_reset(http, tls):
    def script(peer):
        closing_after(b"HTTP/1.0 401 No\r\n\r\nlog in")(peer)
        peer.reset()

    with RawServer(script, tls=tls) as server:
        response = http.post(server.url, b"x", {}, write())
    assert (response.status, response.body) == (401, b"log in")


def test_result_without_a_length_may_end_in_a_bare_close(http, tls):
    with RawServer(closing_after(b"HTTP/1.0 200 OK\r\n\r\nok"), tls=tls) as server:
        assert http.post(server.url, b"x", {}, write()).body == b"ok"


def test_result_without_a_length_may_not_end_in_a_reset(http, tls):
    def script(peer):
        closing_after(b"HTTP/1.0 200 OK\r\n\r\n<total>12")(peer)
        peer.reset()

    with RawServer(script, tls=tls) as server, pytest.raises(CutOff):
        http.post(server.url, b"x", {}, write())


def test_drop_while_sending_is_cut_off(http, tls):
    with RawServer(lambda peer: peer.read_request(body=False), tls=tls) as server, pytest.raises(CutOff):
        http.post(server.url, bytes(UNSENDABLE), {}, write())
    assert server.connections == 1


def test_interim_reply_does_not_stop_the_sending(http, tls):
    def script(peer):
        peer.read_request(body=False)
        peer.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        peer.send(reply(b"%d" % len(peer.read(UNSENDABLE))))

    with RawServer(script, tls=tls) as server:
        assert int(http.post(server.url, bytes(UNSENDABLE), {}, write()).body) == UNSENDABLE


def test_reads_share_a_connection_and_each_write_gets_its_own(http, tls):
    with RawServer(answering(reply(b"ok")), tls=tls) as server:
        for deadline in (READ, READ, write(), write(), Deadline(float("inf"))):
            http.post(server.url, b"x", {}, deadline)
        http.get(server.url, 10, 100)
    assert [request.connection for request in server.requests] == [0, 0, 1, 2, 0, 0]


def test_origins_do_not_share_connections(http):
    with RawServer(answering(reply(b"a"))) as one, RawServer(answering(reply(b"b"))) as other:
        assert [http.get(server.url, 10, 9).body for server in (one, other, one)] == [b"a", b"b", b"a"]
    assert one.connections == 1


@pytest.mark.parametrize("farewell", [b"", reply(b"idle too long", 408)])
def test_connection_that_died_while_idle_is_not_used(http, tls, farewell):
    idle = threading.Event()

    def script(peer):
        closing_after(reply(b"ok"))(peer)
        idle.wait(10)
        peer.send(farewell if peer.number == 0 else b"")

    with RawServer(script, tls=tls) as server:
        http.post(server.url, b"x", {}, READ)
        idle.set()
        assert server.finished.acquire(timeout=10)
        assert http.post(server.url, b"x", {}, READ).body == b"ok"


def test_drop_on_a_kept_connection_is_reported_and_not_retried(http):
    def script(peer):
        closing_after(reply())(peer)
        peer.read_request()

    with RawServer(script) as server:
        http.post(server.url, b"first", {}, READ)
        with pytest.raises(CutOff):
            http.post(server.url, b"second", {}, READ)
    assert [request.body for request in server.requests] == [b"first", b"second"]


@pytest.mark.parametrize(
    "first",
    [
        reply(headers={"Connection": "close"}),
        reply().replace(b"1.1", b"1.0"),
        reply() + reply(b"stale"),
        reply(status=204, headers={"Content-Length": 5}) + b"stale",
    ],
    ids=["told to close", "HTTP/1.0", "surplus bytes", "body after 204"],
)
def test_doubtful_connection_is_not_kept(http, first):
    with RawServer(answering(first, reply(b"fresh"))) as server:
        http.get(server.url, 10, 100)
        assert http.get(server.url, 10, 100).body == b"fresh"
    assert server.connections == 2


@pytest.mark.parametrize("surplus", [reply(b"stale"), b"\r\n"], ids=["a whole reply", "a line end"])
def test_surplus_bytes_never_pass_for_the_answer_to_the_next_call(http, tls, surplus):
    with RawServer(answering(reply(b"fresh") + surplus), tls=tls) as server:
        assert http.post(server.url, b"x", {}, READ).body == b"fresh"
        with pytest.raises(CutOff, match="more than its previous reply"):
            http.post(server.url, b"x", {}, READ)
        assert [http.post(server.url, b"x", {}, READ).body for _ in range(3)] == [b"fresh"] * 3


def test_connection_is_not_kept_after_a_failure(http):
    with RawServer(answering(reply(headers={"Content-Length": 101}), reply(b"fresh"))) as server:
        with pytest.raises(ReplyTooLarge):
            http.get(server.url, 10, 100)
        assert http.get(server.url, 10, 100).body == b"fresh"
    assert server.connections == 2


def test_calls_overlap_and_the_pool_stays_bounded(http):
    callers = MAX_IDLE + 3
    together = threading.Barrier(callers, timeout=10)

    def script(peer):
        while request := peer.read_request():
            together.wait()
            peer.send(reply(request.body))

    bodies = [b"%d" % number for number in range(callers)]
    with RawServer(script) as server, ThreadPoolExecutor(callers) as threads:
        for _ in range(2):
            assert list(threads.map(lambda body: http.post(server.url, body, {}, READ).body, bodies)) == bodies
        assert server.connections == callers + 3
        http.close()
        assert all(server.finished.acquire(timeout=10) for _ in range(server.connections))


def test_call_under_way_outlives_close_and_then_closes_its_connection(http):
    def script(peer):
        peer.read_request()
        http.close()
        peer.send(reply(b"ok"))
        peer.read()

    with RawServer(script) as server:
        assert http.post(server.url, b"x", {}, READ).body == b"ok"
        assert server.finished.acquire(timeout=10)


def test_long_idle_connection_is_dropped(http, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IDLE_SECONDS", 0.01)
    with RawServer(answering(reply())) as server:
        http.get(server.url, 10, 100)
        time.sleep(0.02)
        http.get(server.url, 10, 100)
        assert server.finished.acquire(timeout=10)
    assert [request.connection for request in server.requests] == [0, 1]


def test_small_packets_are_not_held_back(http):
    class Probe(httpx2.Auth):
        def auth_flow(self, request):
            response = yield request
            sock = response.extensions["network_stream"].get_extra_info("socket")
            self.no_delay = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

    with RawServer(answering(reply())) as server:
        http.send(Request("GET", server.url, READ, time.monotonic() + 10, 100), probe := Probe())
    assert probe.no_delay


def test_surplus_reply_in_a_tls_record_of_its_own_never_passes_for_an_answer(http, trusted):
    if not hasattr(socket, "TCP_CORK"):
        pytest.skip("needs TCP_CORK, to put two records into one packet")

    def script(peer):
        while peer.read_request():
            peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
            peer.send(reply(b"fresh"))
            peer.send(reply(b"stale"))
            peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)

    with RawServer(script, tls=certified(trusted)) as server:
        assert [http.get(server.url, 10, 100).body for _ in range(3)] == [b"fresh"] * 3
