"""Connecting, TLS, the deadline, early answers and the pool.

A peer that stalls here does so for good, so a deadline that does not hold shows as a hang or as a success.
"""

import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import trustme

from bridge.backends.interface import CutOff, Deadline, NotSent, ReplyTooLarge, SentTooLate, TimedOut
from bridge.backends.soap.wire.http.connector import Connector
from bridge.backends.soap.wire.http.pool import MAX_IDLE, MAX_IDLE_SECONDS, Pool
from bridge.backends.soap.wire.http.request import Origin
from bridge.backends.soap.wire.transport import Http
from bridge.settings.size_limits import MIB, SizeLimits
from tests.patience import short_deadline, with_growing_deadline
from tests.raw_server import Peer, RawServer, answering, closing_after, reply

READ = Deadline(10)
UNSENDABLE = 32 * MIB
"""More than the buffers of a loopback connection hold."""


def write():
    return Deadline(10, send_by=time.time() + 10)


@pytest.fixture
def http():
    with closing(Http(SizeLimits())) as client:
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
    """Takes a function that gives the loopback ports for any name, so that no real lookup is made."""
    real = socket.getaddrinfo

    def install(ports):
        def getaddrinfo(host, port, *args, **options):
            if host == "127.0.0.1" or options.get("flags") == socket.AI_NUMERICHOST:
                return real(host, port, *args, **options)
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", each)) for each in ports(host)]

        monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)

    return install


@pytest.fixture
def silent_port():
    if sys.platform != "linux":
        pytest.skip("only Linux is known to ignore connections to a full backlog")
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        yield full.getsockname()[1]


def test_unknown_name_is_not_sent(http, resolver):
    def unknown(host):
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    resolver(unknown)
    with pytest.raises(NotSent, match=r"could not be resolved \(no such name\)"):
        http.post("http://desk.invalid/", b"x", {}, READ)


@short_deadline
def test_deadline_covers_the_name_lookup(http, resolver, seconds):
    released = threading.Event()
    resolver(lambda host: released.wait() and [])
    try:
        with pytest.raises(NotSent, match="lookup timed out"):
            http.post("http://desk.invalid/", b"x", {}, Deadline(seconds))
    finally:
        released.set()


@short_deadline
def test_deadline_covers_connecting(http, silent_port, seconds):
    with pytest.raises(NotSent, match=f"no connection was established within {seconds} s"):
        http.post(f"http://127.0.0.1:{silent_port}/", b"x", {}, Deadline(seconds))


@short_deadline
def test_deadline_covers_all_addresses_together(http, resolver, silent_port, seconds):
    resolver(lambda host: [silent_port] * 10_000)
    with pytest.raises(NotSent, match="no connection was established"):
        http.post("http://desk.invalid/", b"x", {}, Deadline(seconds))


@with_growing_deadline(0.5, 2, 8)
def test_silent_address_leaves_time_for_the_next(http, resolver, silent_port, seconds):
    with RawServer(answering(reply(b"ok"))) as server:
        resolver({"xn--bro-hoa.invalid": [silent_port, server.port]}.get)
        assert http.post("http://Büro.invalid/", b"x", {}, Deadline(seconds)).body == b"ok"
    assert server.requests[0].headers["host"] == "xn--bro-hoa.invalid"


def test_send_by_is_checked_after_connecting(http, resolver):
    with RawServer(answering(reply())) as server:
        resolver(lambda host: time.sleep(0.06) or [server.port])
        with pytest.raises(SentTooLate):
            http.post("http://desk.invalid/", b"x", {}, Deadline(10, send_by=time.time() + 0.03))
        assert server.finished.acquire(timeout=10)
    assert server.requests == []


@short_deadline
def test_deadline_covers_a_dripping_handshake(http, trusted, seconds):
    record = b"\x16\x03\x03\x3f\xff" + bytes(16_383)
    with RawServer(lambda peer: peer.drip(record, 0.02)) as server, pytest.raises(NotSent, match="within"):
        http.post(server.url.replace("http", "https"), b"x", {}, Deadline(seconds))


def test_untrusted_certificate_is_not_sent(http, authority):
    with RawServer(answering(reply()), tls=certified(authority)) as server, pytest.raises(NotSent, match="not trusted"):
        http.post(server.url, b"x", {}, READ)
    assert server.requests == []


def test_certificate_must_name_the_host(http, trusted, resolver):
    with RawServer(answering(reply(b"ok")), tls=certified(trusted, "desk.invalid")) as server:
        resolver(lambda host: [server.port])
        with pytest.raises(NotSent, match="mismatch"):
            http.post("https://other.invalid/", b"x", {}, READ)
        assert http.post("https://desk.invalid/", b"x", {}, READ).body == b"ok"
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
        with pytest.raises(TimedOut, match=f"within {seconds} s"):
            http.post(server.url, b"x", {}, Deadline(seconds))


@short_deadline
def test_deadline_covers_a_peer_that_does_not_read(http, tls, seconds):
    def script(peer):
        closing_after(reply())(peer)
        peer.hang()

    with RawServer(script, tls=tls) as server:
        http.post(server.url, b"connect", {}, READ)
        with pytest.raises(TimedOut):
            http.post(server.url, bytes(UNSENDABLE), {}, Deadline(seconds))


@short_deadline
def test_deadline_covers_all_redirects_together(http, seconds):
    def script(peer):
        while peer.read_request():
            time.sleep(seconds / 1.5)
            peer.send(reply(status=302, headers={"Location": "/"}))

    with RawServer(script) as server, pytest.raises(TimedOut):
        http.get(server.url, seconds, 100)


@pytest.mark.parametrize("ending", [Peer.close, Peer.hang])
@pytest.mark.parametrize("size", [200_000, UNSENDABLE])
@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}])
def test_early_refusal_is_reported(http, tls, ending, size, headers):
    def script(peer):
        peer.read_request(body=False)
        peer.send(reply(b"too big", 413, headers))
        ending(peer)

    with RawServer(script, tls=tls) as server:
        response = http.post(server.url, bytes(size), {}, write())
    assert (response.status, response.body) == (413, b"too big")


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
        reply(status=204, headers={"Content-Length": 5}),
    ],
    ids=["told to close", "HTTP/1.0", "surplus bytes", "body still to come"],
)
def test_doubtful_connection_is_not_kept(http, first):
    with RawServer(answering(first, reply(b"fresh"))) as server:
        http.get(server.url, 10, 100)
        assert http.get(server.url, 10, 100).body == b"fresh"
    assert server.connections == 2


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


def test_long_idle_connection_is_dropped():
    now = 0
    pool = Pool(lambda: now)
    with RawServer(answering(reply())) as server:
        origin = Origin("http", *server.address)
        connection = Connector().connect(origin, time.monotonic() + 10)
        pool.keep(origin, connection)
        now += MAX_IDLE_SECONDS - 1
        assert pool.take(origin) is connection
        pool.keep(origin, connection)
        now += MAX_IDLE_SECONDS
        assert pool.take(origin) is None
        assert server.finished.acquire(timeout=10)


def test_small_packets_are_not_held_back():
    with RawServer(answering(reply())) as server:
        origin = Origin("http", *server.address)
        with closing(Connector().connect(origin, time.monotonic() + 10)) as connection:
            assert connection._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
