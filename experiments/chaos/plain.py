"""The usual way to make an order safe, as an MCP server to compare with.

It caches the result after the call, on disk, under the key or else the arguments. On a failure it deletes the draft,
and it never resends a call by itself.
"""

import asyncio
import hashlib
import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
import mcp.types as types
import requests
import zeep
from mcp.server import Server
from mcp.server.stdio import stdio_server
from zeep.exceptions import Error

_FAILURES = (Error, requests.RequestException)


def place_order(service: Any, cache: Path, arguments: dict[str, Any]) -> dict[str, Any]:
    key = json.dumps(arguments.get("idempotency_key", arguments), sort_keys=True)
    kept = cache / hashlib.sha256(key.encode()).hexdigest()
    if kept.exists():
        return {**json.loads(kept.read_text()), "replayed": True}
    reference, order_id = secrets.token_hex(10), None
    try:
        order_id = service.PROC_INS_41(arguments["customer_id"], reference)
        for line in arguments["lines"]:
            service.PROC_INS_42(order_id, line["item_id"], line["quantity"])
        total = Decimal(service.PROC_UPD_43(order_id)) / 100
    except _FAILURES as error:
        if order_id:
            with suppress(*_FAILURES):
                service.PROC_DEL_45(order_id)
        return {"error": type(error).__name__, "outcome": "not_applied", "retry": "later", "write_id": reference}
    result = {"outcome": "applied", "order_id": order_id, "total": str(total), "write_id": reference}
    kept.write_text(json.dumps(result))
    return result


async def serve(service: Any, cache: Path) -> None:
    threads = ThreadPoolExecutor(32)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool(name="place_order", input_schema={"type": "object"})])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await asyncio.wrap_future(threads.submit(place_order, service, cache, call.arguments or {}))
        text = types.TextContent(type="text", text=json.dumps(answer))
        return types.CallToolResult(content=[text], is_error="error" in answer)

    server: Server[Any] = Server("plain", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


@click.command()
@click.argument("endpoint")
@click.argument("cache", type=click.Path(path_type=Path))
@click.argument("timeout", type=float)
def main(endpoint: str, cache: Path, timeout: float) -> None:
    transport = zeep.Transport(operation_timeout=timeout)  # type: ignore[no-untyped-call]
    transport.session.trust_env = False  # a proxy must not come between it and the stand-in
    client = zeep.Client(f"{endpoint}?wsdl", transport=transport)  # type: ignore[no-untyped-call]
    [binding] = client.wsdl.bindings
    asyncio.run(serve(client.create_service(binding, endpoint), cache))  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
