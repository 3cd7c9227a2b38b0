"""Start a bridge process and call its operations over MCP, whether it offers one tool each or the catalog."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import mcp

from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.workbench.onboard.backend_kind import StageFailed
from bridge.workbench.rehearsal.mcp_client import Agent, ToolResult, connect


@dataclass(frozen=True, slots=True)
class Driver:
    """Calls the operations of a running bridge by their names."""

    agent: Agent
    tools: Mapping[str, str]
    """The title of each tool, by its name."""

    async def call(self, operation: str, arguments: Mapping[str, Json], access: Access = "read") -> ToolResult:
        if "search_operations" in self.tools and f"call_{access}_operation" in self.tools:
            return await self.agent.call(f"call_{access}_operation", {"operation": operation, "arguments": arguments})
        name = next((name for name, title in self.tools.items() if title == operation), None)
        if name is None:
            return ToolResult({"error": "not_allowed", "meaning": f"The server has no tool for {operation}."}, True)
        return await self.agent.call(name, dict(arguments))


@asynccontextmanager
async def drive(*flags: str) -> AsyncIterator[Driver]:
    """Run `serve` with these flags. Raises `StageFailed` if it does not start, or dies."""
    try:
        async with connect(*flags) as agent:
            listed = await agent.client.list_tools()
            yield Driver(agent, {tool.name: tool.title or "" for tool in listed.tools})
    except mcp.MCPError as error:
        raise StageFailed(f"The server stopped ({error}). Its own message is on standard error.") from error
