"""A real MCP client whose every HTTP request goes to any replica that is up, as behind a load balancer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from random import Random
from typing import Literal

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from bridge.errors import Json
from harness.mcp_process import answer_of
from harness.replica import Replica

Mode = Literal["legacy", "auto"]

_TIMEOUT_S = 60.0


class Balancer(httpx2.AsyncHTTPTransport):
    def __init__(self, replicas: Sequence[Replica], random: Random) -> None:
        super().__init__()
        self.last: Replica | None = None
        """Where the latest request went."""
        self._replicas = replicas
        self._random = random

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        up = [(replica, replica.url) for replica in self._replicas if replica.url]
        if not up:
            raise httpx2.ConnectError("no replica is up")
        self.last, url = self._random.choice(up)
        request.url = httpx2.URL(url)
        return await super().handle_async_request(request)


@dataclass(frozen=True)
class Connection:
    client: mcp.Client
    balancer: Balancer

    async def call(self, tool: str, arguments: dict[str, Json]) -> dict[str, Json]:
        return await answer_of(self.client, tool, arguments)


@asynccontextmanager
async def connect(replicas: Sequence[Replica], secret: str, mode: Mode, random: Random) -> AsyncIterator[Connection]:
    balancer, headers = Balancer(replicas, random), {"Authorization": f"Bearer {secret}"}
    async with httpx2.AsyncClient(transport=balancer, headers=headers, timeout=_TIMEOUT_S, trust_env=False) as http:
        transport = streamable_http_client("http://127.0.0.1/mcp", http_client=http, keep_open_on_network_error=True)
        async with mcp.Client(transport, mode=mode) as client:
            await client.list_tools()
            yield Connection(client, balancer)
