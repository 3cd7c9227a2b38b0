"""Which connections are kept and used again."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.backends.interface import CutOff, Deadline, ReplyTooLarge
from bridge.backends.soap.wire import connections
from bridge.backends.soap.wire.connections import MAX_IDLE
from tests.backends.soap.auth.doors import certified
from tests.backends.soap.wire.calls import READ, write
from tests.raw_server import RawServer, answering, closing_after, reply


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
