"""A real MCP client on a server process that tests can signal and kill, which the SDK's stdio client hides."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import IO, Literal

import anyio
import mcp
from mcp.client._transport import TransportStreams
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.message import SessionMessage
from mcp.types import CONNECTION_CLOSED, jsonrpc_message_adapter

from bridge.errors import Json
from bridge.workbench.rehearsal.mcp_client import Agent

HUNG_UP = "connection_closed"

_LONGEST_LINE = 2**30


@dataclass(frozen=True)
class Server:
    process: asyncio.subprocess.Process
    client: mcp.Client

    async def call(self, tool: str, arguments: dict[str, Json], progress: ProgressFnT | None = None) -> dict[str, Json]:
        return await answer_of(self.client, tool, arguments, progress)


async def answer_of(
    client: mcp.Client, tool: str, arguments: dict[str, Json], progress: ProgressFnT | None = None
) -> dict[str, Json]:
    """The answer's text as JSON, or the error `HUNG_UP` if the server ended first."""
    try:
        return (await Agent(client).call(tool, arguments, progress)).data
    except mcp.MCPError as error:
        if error.code != CONNECTION_CLOSED:
            raise
        return {"error": HUNG_UP}


@asynccontextmanager
async def start(
    command: Sequence[str],
    mode: Literal["legacy", "auto"] = "legacy",
    errors: IO[bytes] | None = None,
    *,
    validating: bool = True,
) -> AsyncIterator[Server]:
    """A process that is still running when the block ends is killed."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=errors, limit=_LONGEST_LINE
    )
    try:
        async with mcp.Client(_transport(process), mode=mode, validate_tool_results=validating) as client:
            yield Server(process, client)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
        await process.communicate()


@asynccontextmanager
async def _transport(process: asyncio.subprocess.Process) -> AsyncIterator[TransportStreams]:
    from_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_server = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        assert process.stdout
        with from_server, suppress(anyio.BrokenResourceError):
            async for line in process.stdout:
                await from_server.send(SessionMessage(jsonrpc_message_adapter.validate_json(line)))

    async def write() -> None:
        assert process.stdin
        with to_server:
            async for sent in to_server:
                if not process.stdin.is_closing():
                    process.stdin.write(
                        sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                    )

    with incoming, outgoing:
        async with anyio.create_task_group() as pumps:
            pumps.start_soon(read)
            pumps.start_soon(write)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()
