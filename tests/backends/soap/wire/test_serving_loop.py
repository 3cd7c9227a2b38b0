"""What runs on the event loop that serves the agents, and what is kept off it."""

import asyncio
import threading
import time
from contextlib import closing

import pytest
import zeep

from bridge.backends.interface import Deadline, TimedOut
from bridge.backends.soap import soap_backend
from bridge.backends.soap.reply import reader
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wire import zeep_client
from bridge.settings import Settings
from tests.backends.soap.canned import XML, Endpoint, document, envelope, sequence
from tests.backends.soap.wire.calls import READ, write
from tests.raw_server import RawServer, answering, reply

LONG = "x" * 100_000


def test_reads_share_a_connection_that_closes_when_serving_ends(http, tls):
    async def serve(url):
        async with http.serving():
            for deadline in (READ, write(), READ):
                assert (await http.call(url, b"x", {}, deadline)).body == b"ok"

    with RawServer(answering(reply(b"ok")), tls=tls) as server:
        asyncio.run(serve(server.url))
        assert all(server.finished.acquire(timeout=10) for _ in range(2))
    assert [request.connection for request in server.requests] == [0, 1, 0]


def test_a_write_leaves_while_the_serving_loop_is_blocked(http):
    arrived = threading.Event()

    def script(peer):
        peer.read_request()
        arrived.set()
        peer.send(reply(b"ok"))

    async def serve(url):
        async with http.serving():
            sending = asyncio.create_task(http.call(url, b"x", {}, write()))
            await asyncio.sleep(0)
            assert arrived.wait(10)
            return (await sending).body

    with RawServer(script) as server:
        assert asyncio.run(serve(server.url)) == b"ok"


def test_a_read_on_the_serving_loop_keeps_its_deadline(http):
    async def serve(url):
        async with http.serving():
            await http.call(url, b"connect", {}, READ)
            await http.call(url, b"x", {}, Deadline(0.5))

    def script(peer):
        peer.read_request()
        peer.send(reply())
        while peer.read():
            pass

    with RawServer(script) as server, pytest.raises(TimedOut):
        asyncio.run(serve(server.url))


@pytest.fixture
def service(tmp_path):
    """An endpoint, and a function that opens a backend on it."""
    wsdl = tmp_path / "echo.wsdl"
    wsdl.write_text(document(sequence(text="string"), sequence(text="string")))
    endpoint = Endpoint()
    yield endpoint, lambda **more: closing(SoapBackend(str(wsdl), Settings(backend={"endpoint": endpoint.url}), **more))
    endpoint.stop()


@pytest.mark.parametrize(
    ("sent", "received", "plugins", "on_the_loop"),
    [
        ("short", "short", [], ["write_message", "read_reply"]),
        (LONG, "short", [], ["read_reply"]),
        ("short", LONG, [], ["write_message"]),
        ("short", "short", [zeep.Plugin()], ["read_reply"]),
    ],
    ids=["small", "large request", "large reply", "plugin"],
)
def test_only_small_messages_are_handled_on_the_loop(service, monkeypatch, sent, received, plugins, on_the_loop):
    endpoint, open_backend = service
    endpoint.reply = (200, XML, envelope(f"<t:Out><text>{received}</text></t:Out>"))
    loop_thread, seen = threading.current_thread(), []

    def watch(module, name):
        real = getattr(module, name)

        def watched(*arguments, **options):
            if threading.current_thread() is loop_thread:
                seen.append(name)
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(zeep_client, "write_message")
    watch(reader, "read_reply")
    with open_backend(plugins=plugins) as backend:
        assert asyncio.run(backend.call("Do", {"text": sent}, READ)).result == {"text": received}
    assert seen == on_the_loop


def test_calls_at_once_are_limited_even_without_a_rate(service, monkeypatch):
    monkeypatch.setattr(soap_backend, "_MAX_CALLS_AT_ONCE", 3)
    endpoint, open_backend = service
    three_together, under_way, counts = threading.Barrier(3, timeout=10), [], []

    def answer(_):
        under_way.append(None)
        counts.append(len(under_way))
        three_together.wait()
        time.sleep(0.02)
        under_way.pop()
        return 200, XML, envelope("<t:Out><text/></t:Out>")

    async def call_twelve(backend):
        await asyncio.gather(*(backend.call("Do", {"text": ""}, READ) for _ in range(12)))

    endpoint.reply = answer
    with open_backend() as backend:
        asyncio.run(call_twelve(backend))
    assert max(counts) == 3
