"""Time-outs on requests and the limit on connections, on real sockets, with a clock that the test moves forward."""

import asyncio
import errno
import socket
import ssl
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
import trustme

from bridge.server.transports import listener, streamable_http
from bridge.server.transports.http_connection import KEEP_ALIVE_TIMEOUT
from bridge.settings.http import HttpSettings

LIMIT = 8
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
STREAM = b"GET /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n"
END_OF_ANSWER = b"0\r\n\r\n"


def post(length, path="/mcp"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


UNFINISHED = {
    "nothing": b"",
    "half the headers": HEALTH[:30],
    "half the body": post(100) + b"{",
    "half a second request": HEALTH + HEALTH[:30],
    "half a body that was answered early": post(100, "/nowhere") + b"{",
}


class Served:
    """An `HttpServer` whose `/mcp` reads the request, starts a stream, and ends it once `finish` is set."""

    def __init__(self):
        self.finish = asyncio.Event()
        self.chunk = b"event"
        self.port = None
        self.trust = None
        self.writers = []

    async def mcp(self, scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": self.chunk, "more_body": True})
        await self.finish.wait()
        await send({"type": "http.response.body", "body": b"done"})

    async def connect(self, data, *, tls=True):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port, ssl=self.trust if tls else None)
        self.writers.append(writer)
        writer.write(data)
        return reader, writer

    async def status_of(self, request):
        reader, _ = await self.connect(request)
        return int((await reader.readline()).split()[1])

    async def skip(self, seconds):
        """Move the loop's clock forward, once the server has dealt with what was sent so far."""
        assert await self.status_of(HEALTH) == 200
        loop = asyncio.get_running_loop()
        clock = loop.time
        loop.time = lambda: clock() + seconds
        assert await self.status_of(HEALTH) == 200


@pytest.fixture
def serving(monkeypatch):
    @asynccontextmanager
    async def serve(limit=1000, **settings):
        served = Served()
        monkeypatch.setattr(streamable_http, "StreamableHTTPASGIApp", lambda sessions: served.mcp)
        monkeypatch.setattr(streamable_http, "connection_limit", lambda: limit)
        server = streamable_http.HttpServer("127.0.0.1:0", HttpSettings(**settings))
        served.port = int(server.url.rpartition(":")[2].removesuffix("/mcp"))
        task = asyncio.create_task(server.serve(SimpleNamespace(instructions=""), None, "me", replicated=False))
        try:
            yield served
        finally:
            served.finish.set()
            for writer in served.writers:
                writer.transport.abort()
            task.cancel()
            await asyncio.wait([task])

    return serve


async def is_closed(reader):
    """Waits for the end. The limit is real time, and below the server's time-outs, so that those cannot end it."""
    async with asyncio.timeout(15):
        with suppress(ConnectionError):
            await reader.read()
    return True


@pytest.mark.parametrize("sent", UNFINISHED.values(), ids=UNFINISHED)
def test_a_connection_that_does_not_finish_its_request_is_closed(serving, sent):
    async def run():
        async with serving() as server:
            reader, _ = await server.connect(sent)
            await server.skip(21)
            return await is_closed(reader)

    assert asyncio.run(run())


@pytest.mark.parametrize("start", [HEALTH[:30], post(100)], ids=["headers", "body"])
def test_a_trickle_does_not_put_off_the_time_out(serving, start):
    async def run():
        async with serving() as server:
            reader, writer = await server.connect(start)
            for pause in (9, 9, 3):
                writer.write(b"x")
                await server.skip(pause)
            return await is_closed(reader)

    assert asyncio.run(run())


@pytest.mark.parametrize("stops", [False, True])
def test_a_large_body_may_take_long_while_it_keeps_coming(serving, stops):
    async def run():
        async with serving() as server:
            server.finish.set()
            reader, writer = await server.connect(post(20 * 50_000 + 1))
            for _ in range(20):
                writer.write(b"x" * 50_000)
                await server.skip(3)
            if stops:
                await server.skip(21)
                return await is_closed(reader)
            writer.write(b"x")
            return b"done" in await reader.readuntil(END_OF_ANSWER)

    assert asyncio.run(run())


@pytest.mark.parametrize("size", [5, 20_000_000], ids=["waiting for the server", "waiting for the client to read"])
def test_an_answer_has_no_time_out(serving, size):
    async def run():
        async with serving() as server:
            server.chunk = b"x" * size
            reader, _ = await server.connect(post(2) + b"{}")
            await reader.readuntil(b"\r\n\r\n")
            await server.skip(3600)
            server.finish.set()
            await reader.readexactly(size)
            return await reader.readuntil(END_OF_ANSWER)

    assert b"done" in asyncio.run(run())


@pytest.mark.parametrize("rest_of_body", [b"", b"{}"], ids=["answered", "answered before its body"])
def test_a_connection_is_kept_alive_between_requests_but_not_for_ever(serving, rest_of_body):
    async def run():
        async with serving() as server:
            reader, writer = await server.connect(b"")
            for pause in (KEEP_ALIVE_TIMEOUT - 30, KEEP_ALIVE_TIMEOUT + 1):
                writer.write(post(len(rest_of_body), "/nowhere"))
                await reader.readuntil(b"\r\n\r\nNot Found")
                writer.write(rest_of_body)
                await server.skip(pause)
            return await is_closed(reader)

    assert asyncio.run(run())


@pytest.mark.parametrize("sent", [*UNFINISHED.values(), HEALTH], ids=[*UNFINISHED, "a whole request"])
def test_idle_connections_make_room_oldest_first_and_a_stream_stays(serving, monkeypatch, sent):
    monkeypatch.setattr(listener, "_GRACE", 0.2)

    async def run():
        async with serving(LIMIT) as server:
            stream, _ = await server.connect(STREAM)
            await stream.readuntil(b"event")
            idle = [await server.connect(sent) for _ in range(LIMIT)]
            assert await server.status_of(HEALTH) == 200
            assert await is_closed(idle[0][0])
            assert await server.status_of(STREAM) == 200
            server.finish.set()
            return await stream.readuntil(END_OF_ANSWER)

    assert b"done" in asyncio.run(run())


def test_a_client_that_reads_nothing_makes_room(serving):
    async def run():
        async with serving(2) as server:
            server.chunk = b"x" * 20_000_000
            for _ in range(2):
                assert await server.status_of(STREAM) == 200
            return await server.status_of(HEALTH)

    assert asyncio.run(run()) == 200


def test_unfinished_tls_handshakes_make_room(serving, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")

    async def run():
        async with serving(LIMIT, certificate=str(tmp_path / "tls.pem")) as server:
            server.trust = trust
            silent = [await server.connect(b"", tls=False) for _ in range(LIMIT)]
            return await server.status_of(HEALTH), await is_closed(silent[0][0])

    assert asyncio.run(run()) == (200, True)


def test_streams_leave_room_for_health_checks(serving):
    async def run():
        async with serving(LIMIT) as server:
            return [await server.status_of(request) for request in [STREAM] * LIMIT + [HEALTH]]

    assert asyncio.run(run()) == [200] * (LIMIT - 1) + [503, 200]


def test_accepting_goes_on_after_the_descriptors_ran_out(serving, monkeypatch, caplog):
    failures, accept = [OSError(errno.EMFILE, "Too many open files")], socket.socket.accept

    def accept_or_fail(listening):
        if failures:
            raise failures.pop()
        return accept(listening)

    async def run():
        async with serving() as server:
            return await server.status_of(HEALTH)

    monkeypatch.setattr(socket.socket, "accept", accept_or_fail)
    assert asyncio.run(run()) == 200
    assert "Too many open files" in caplog.text


@pytest.mark.parametrize(("descriptors", "limit"), [(256, 128), (2**20, 4096)])
def test_half_of_the_descriptors_are_left_for_other_uses(monkeypatch, descriptors, limit):
    monkeypatch.setattr(pytest.importorskip("resource"), "getrlimit", lambda kind: (descriptors, 2**20))
    assert listener.connection_limit() == limit
