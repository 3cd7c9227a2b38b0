"""The `get_write_status` tool."""

from typing import Annotated

from pydantic import Field

from bridge.errors import InvalidArguments, Json
from bridge.server.tools.tool import Tool, function_tool
from bridge.toolset.call_context import CallContext
from bridge.writes.runner import WriteRunner

_DESCRIPTION = (
    "What became of an earlier write: `applied` (with its result), `not_applied` (safe to make again), `partial` "
    "(send only the rest), `pending` or `unknown` (ask again later; never repeat the write). If `evidence` is "
    "`assumed`, the outcome was not verified. Give the write_id or the idempotency_key."
)


def status_tool(runner: WriteRunner) -> Tool:
    async def status(
        request: CallContext,
        write_id: Annotated[str, Field(max_length=200, description="From the write's result or error.")] = "",
        idempotency_key: Annotated[str, Field(max_length=200, description="The key that the write was given.")] = "",
    ) -> dict[str, Json]:
        write_id, idempotency_key = write_id.strip(), idempotency_key.strip()
        if not write_id and not idempotency_key:
            raise InvalidArguments(["write_id or idempotency_key: one of them is needed"])
        return await runner.status(request, write_id, idempotency_key)

    return function_tool("get_write_status", _DESCRIPTION, status)
