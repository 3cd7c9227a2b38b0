"""Serving one client over standard input and output."""

import os

from mcp.server.stdio import stdio_server

from bridge.server.toolbox import Toolbox
from bridge.server.transports.protocol import Caller, mcp_server


async def serve_stdio(toolbox: Toolbox, caller: str) -> None:
    """Serve until the client closes our input. Meanwhile the SDK sends whatever a toolset prints to stderr."""
    server = mcp_server(toolbox, lambda _: Caller(caller))
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* ConnectionError:
        pass  # the client left with an answer unread
    # The SDK has restored stdout. Writes are still finishing, and a print to the closed pipe would make them fail.
    os.dup2(2, 1)
