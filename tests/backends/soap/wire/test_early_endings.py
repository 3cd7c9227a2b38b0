"""A server that answers before it has read the request, or ends its reply by closing the connection."""

import pytest

from bridge.backends.interface import CutOff
from tests.backends.soap.wire.calls import UNSENDABLE, write
from tests.raw_server import Peer, RawServer, closing_after, reply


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
