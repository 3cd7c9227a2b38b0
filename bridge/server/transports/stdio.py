"""Serving one client over standard input and output."""

import os
import stat
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from bridge.server.toolbox import Toolbox
from bridge.server.transports.protocol import Caller, mcp_server


async def serve_stdio(toolbox: Toolbox, caller: str) -> None:
    """Returns when the client closes our input."""
    server = mcp_server(toolbox, lambda _: Caller(caller))
    # The SDK's own streams take any kind of file, and pay for that with three trips to a thread for each call.
    wire: Any = _Wire() if sys.platform != "win32" and _is_pipe(0) and _is_pipe(1) else None
    async with stdio_server(wire, wire) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class _Wire:
    """Input and output as the SDK uses them, on the event loop.

    It takes both for itself: from then on a toolset or its child process reads nothing, and prints to stderr.
    """

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        os.set_blocking(self._output, False)

    async def __aiter__(self) -> AsyncIterator[str]:
        line = bytearray()
        while piece := await self._read():
            *ends, rest = piece.split(b"\n")
            for end in ends:
                yield (line + end).decode(errors="replace")
                line.clear()
            line += rest
        if line:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        data = memoryview(text.encode())
        while data:
            try:
                data = data[os.write(self._output, data) :]
            except BlockingIOError:
                await anyio.wait_writable(self._output)
            except ConnectionError:
                return  # the client has gone, and the end of its input follows

    async def flush(self) -> None:
        """Nothing is held back."""

    async def _read(self) -> bytes:
        while True:
            await anyio.wait_readable(self._input)
            try:
                return os.read(self._input, 64 * 1024)
            except BlockingIOError:
                continue
            except ConnectionError:  # how a socket ends when its client went with an answer unread
                return b""


def _is_pipe(descriptor: int) -> bool:
    """Clients on Node.js give their servers sockets."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
