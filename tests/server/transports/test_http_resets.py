import asyncio
import gc
import socket
import struct
import weakref
from types import SimpleNamespace

from uvicorn.protocols.http.h11_impl import H11Protocol

from bridge.server.transports.streamable_http import HttpServer
from bridge.settings.http import HttpSettings


def test_a_connection_that_its_client_resets_is_freed_at_once(monkeypatch):
    lost, noticing = asyncio.Queue(), H11Protocol.connection_lost

    def notice(connection, error):
        noticing(connection, error)
        lost.put_nowait((weakref.ref(connection), type(error)))

    async def reset_after_a_request():
        server, toolbox = HttpServer("127.0.0.1:0", HttpSettings()), SimpleNamespace(instructions="")
        serving = asyncio.create_task(server.serve(toolbox, None, "me", replicated=False))
        reader, writer = await asyncio.open_connection("127.0.0.1", server.url.rpartition(":")[2].removesuffix("/mcp"))
        writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        await reader.readuntil(b'"ok"}')
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.close()
        connection, error = await lost.get()
        gc.collect()
        kept = connection()
        serving.cancel()
        return error, kept

    monkeypatch.setattr(H11Protocol, "connection_lost", notice)
    assert asyncio.run(reset_after_a_request()) == (ConnectionResetError, None)
