"""The tools with which a caller reads the journal: `get_write_status` and `list_writes`."""

from typing import Annotated

from pydantic import Field

from bridge.errors import InvalidArguments, Json
from bridge.server.tools.tool import Tool, function_tool
from bridge.toolset.call_context import CallContext
from bridge.writes.runner import WriteRunner

LIST_WRITES = "list_writes"
SPARE_LIST_WRITES = "bridge_list_writes"
"""Its name beside a toolset or a backend that has a `list_writes` of its own."""

_LIST_DESCRIPTION = (
    "Your own latest writes and any that are still `unresolved`, newest first, each with its outcome. Use it to see "
    "what you have just done, or after losing track. It does not call the backend. An `abridged` entry leaves out long "
    "arguments or results: get_write_status has the whole result, and checks an unresolved write anew."
)
_STATUS_DESCRIPTION = (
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

    return function_tool("get_write_status", _STATUS_DESCRIPTION, status)


def listing_tool(name: str, runner: WriteRunner) -> Tool:
    async def listing(
        request: CallContext,
        limit: Annotated[int, Field(ge=0, le=25, description="How many, up to 25. 0 for only the unresolved.")] = 10,
    ) -> dict[str, Json]:
        return await runner.recent(request, limit)

    return function_tool(name, _LIST_DESCRIPTION, listing)
