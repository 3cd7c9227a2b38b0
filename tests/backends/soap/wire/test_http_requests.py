"""What leaves, what is held back, and where redirects lead."""

import socket
import subprocess
import sys
import time
import traceback

import pytest

from bridge.backends.interface import BadReply, Deadline, NotSent, ReplyTooLarge, SentTooLate
from bridge.backends.soap.wire.transport import MAX_REDIRECTS
from tests.backends.soap.wire.calls import READ
from tests.raw_server import RawServer, answering, closing_after, reply


@pytest.fixture
def server():
    with RawServer(answering(reply(b"ok"))) as running:
        yield running


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def redirect(location, status=302):
    return reply(b"moved", status, {"Location": location})


@pytest.mark.parametrize("size", [0, 5, 65_536, 65_537, 8_000_000])
def test_body_and_headers_arrive_as_given(http, server, size):
    body = (bytes(range(251)) * (size // 251 + 1))[:size]
    response = http.post(f"{server.url}/a?b=c", body, {"SOAPAction": '"urn:Заказ"', "USER-agent": "mine"}, READ)
    (request,) = server.requests
    assert (request.line, request.body) == ("POST /a?b=c HTTP/1.1", body)
    assert request.headers == {
        "host": f"127.0.0.1:{server.port}",
        "user-agent": "mine",
        "accept": "*/*",
        "accept-encoding": "gzip",
        "soapaction": '"urn:Заказ"',
        "content-length": str(size),
    }
    assert (response.status, response.body, response.url) == (200, b"ok", f"{server.url}/a?b=c")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("", "/"),
        ("?wsdl", "/?wsdl"),
        ("/café bar?q=ü", "/caf%C3%A9%20bar?q=%C3%BC"),
        ("/a%2Fb;v=1?x=%26&y=a+b#part", "/a%2Fb;v=1?x=%26&y=a+b"),
        ("/padded \n", "/padded"),
    ],
)
def test_path_is_escaped_once(http, server, written, sent):
    http.get(server.url + written, 10, 100)
    assert server.requests[0].line == f"GET {sent} HTTP/1.1"


def test_ipv6_literal(http):
    try:
        server = RawServer(answering(reply(b"ok")), host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with server:
        assert http.get(server.url, 10, 100).body == b"ok"
    assert server.requests[0].headers["host"] == f"[::1]:{server.port}"


def test_proxy_variables_are_ignored(http, server, dead_url, monkeypatch):
    monkeypatch.setenv("http_proxy", dead_url)
    monkeypatch.setenv("no_proxy", "")
    assert http.get(server.url, 10, 100).body == b"ok"


@pytest.mark.parametrize(
    "headers",
    [
        {"SOAPAction": "canary\r\nX-Extra: 1"},
        {"SOAPAction": "canary\n"},
        {"SOAPAction": "canary\r more"},
        {"SOAPAction": "canary\0"},
        {"SOAPAction": "canary\ud800"},
        {"X-Extra: canary\r\nB": "1"},
        {"Name\n": "1"},
        {"Näme": "1"},
        {"": "1"},
        {"Content-Length": "0"},
        {"transfer-encoding": "chunked"},
    ],
)
def test_unusable_header_is_refused_before_connecting(http, server, headers):
    with pytest.raises(NotSent, match="HTTP header") as caught:
        http.post(server.url, b"x", headers, READ)
    assert "canary" not in str(caught.value)
    assert server.connections == 0


@pytest.mark.parametrize(
    "url",
    [
        "",
        "127.0.0.1:{port}",
        "ftp://127.0.0.1:{port}/",
        "http:///path",
        "http://127.0.0.1:99999/",
        "http://127.0.0.1:0/",
        "http://[::1/",
        "http://127.0.0.1 :{port}/",
        "http://127..1:{port}/",
        "http://localhost:canary/x@127.0.0.1:{port}/",
        "http://127.0.0.1:{port}/a\r\nX-Extra: canary",
        "http://127.0.0.1:{port}/a\tb",
        "http://127.0.0.1:{port}/\ud800",
    ],
)
def test_unusable_url_is_refused_before_connecting(http, server, url):
    url = url.format(port=server.port)
    for call in (lambda: http.get(url, 10, 100), lambda: http.post(url, b"x", {}, READ)):
        with pytest.raises(NotSent, match="the URL") as caught:
            call()
        assert "canary" not in "".join(traceback.format_exception(caught.value))
    assert server.connections == 0


def test_errors_name_the_origin_and_nothing_else_of_the_url(http, dead_url):
    with RawServer(closing_after(b"hello\n\n")) as server:
        for origin, error in ((dead_url, NotSent), (server.url, BadReply)):
            url = origin.replace("//", "//canary:canary@") + "/a;jsessionid=canary?key=canary"
            with pytest.raises(error, match=origin) as caught:
                http.post(url, b"x", {}, Deadline(0.5 if error is NotSent else 10))
            assert "canary" not in "".join(traceback.format_exception(caught.value))
    assert "canary" not in str(server.requests[0].headers)


def test_overdue_write_connects_but_sends_nothing(http):
    received = []
    with RawServer(lambda peer: received.append(peer.read())) as server:
        with pytest.raises(SentTooLate):
            http.post(server.url, b"x", {}, Deadline(10, send_by=time.time() - 1))
        assert server.finished.acquire(timeout=10)
    assert received == [b""]


def test_spent_deadline_sends_nothing_on_a_kept_connection(http, server):
    http.post(server.url, b"first", {}, READ)
    with pytest.raises(NotSent):
        http.post(server.url, b"second", {}, Deadline(0))
    assert server.finished.acquire(timeout=10)
    assert [request.body for request in server.requests] == [b"first"]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_get_follows_a_redirect_and_post_does_not(http, server, status):
    with RawServer(answering(redirect(f"{server.url}/new?wsdl", status))) as old:
        assert http.post(old.url, b"x", {}, READ).status == status
        assert server.connections == 0
        response = http.get(old.url, 10, 100)
    assert (response.body, response.url) == (b"ok", f"{server.url}/new?wsdl")


def test_relative_redirect_keeps_the_servers_own_bytes(http):
    with RawServer(answering(redirect("../à b.wsdl"), reply(b"ok"))) as server:
        assert http.get(f"{server.url}/a/b/c", 10, 100).url == f"{server.url}/a/%C3%A0%20b.wsdl"


def test_redirect_without_a_location_is_returned(http):
    with RawServer(answering(reply(status=302))) as server:
        assert http.get(server.url, 10, 100).status == 302


def test_redirect_loop_ends(http):
    with RawServer(answering(redirect("/again"))) as server, pytest.raises(BadReply, match="still redirecting"):
        http.get(server.url, 10, 100)
    assert len(server.requests) == MAX_REDIRECTS + 1


def test_redirect_that_leads_nowhere_is_a_bad_reply(http, dead_url, tmp_path):
    document = tmp_path / "local.wsdl"
    document.write_text("local")
    for location in (document.as_uri(), "http://[::1", dead_url):
        with RawServer(answering(redirect(location))) as server, pytest.raises(BadReply, match="redirect") as caught:
            http.get(server.url, 0.5 if location == dead_url else 10, 100)
        assert caught.value.status == 302


def test_get_has_its_own_size_limit(http, server):
    assert http.get(server.url, 10, 2).body == b"ok"
    with pytest.raises(ReplyTooLarge):
        http.get(server.url, 10, 1)


def test_heavy_modules_wait_for_the_first_request():
    code = (
        "import sys; from bridge.settings import LimitSettings;"
        "from bridge.backends.soap.wire.transport import HttpClient;"
        "HttpClient(LimitSettings()).close(); print(sorted({'httpx2', 'http.client'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
