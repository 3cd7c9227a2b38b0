"""A program that is the least an MCP server on the SDK can be: no tools, and one answer to every call."""

import asyncio

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def _list_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[])


async def _call_tool(*_: object) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text="{}")])


async def main() -> None:
    server = Server("empty", on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
