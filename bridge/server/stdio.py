"""Serving one client over standard input and output."""

from mcp.server.stdio import stdio_server

from bridge.server.protocol import Caller, mcp_server
from bridge.server.toolbox import Toolbox


async def serve_stdio(toolbox: Toolbox, caller: str) -> None:
    """Returns when the client closes our input."""
    server = mcp_server(toolbox, lambda _: Caller(caller))
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
