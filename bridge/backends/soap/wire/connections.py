"""The httpx2 clients for each origin, and which of them a request goes through.

They are asynchronous, because only then can one deadline cover a whole call.
"""

import copy
import logging
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import TypeAlias

import httpx2

from bridge.backends.interface import StaleConnection
from bridge.backends.soap.wire.exchange import CERTIFICATE, REQUEST, USER_AGENT, GuardedTransport
from bridge.backends.soap.wire.messages import Origin, Request, Response, Route, Unsendable, check_headers, split_url
from bridge.backends.soap.wire.tls import default_context

MAX_IDLE = 32
MAX_IDLE_SECONDS = 30.0
"""A firewall forgets an idle connection silently, and a call on it would then wait out its whole time-out."""

# Only gzip is offered: httpx2 would not notice that a deflate stream is unfinished.
_DEFAULT_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"}

logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each whole URL, which may hold a key

_Client: TypeAlias = httpx2.AsyncClient | GuardedTransport
"""All that a client adds to its transport for us is an auth flow."""


class ConnectionAuth(httpx2.Auth):
    """Marks an auth flow that logs in a connection, as NTLM does. Each connection gets a shallow copy of it."""


class Connections:
    """To be used on one event loop only."""

    def __init__(self, route: Route | None) -> None:
        self._route = route
        self._default_tls: ssl.SSLContext | None = None
        self._shared: dict[tuple[Origin, bool, httpx2.Auth | None], _Client] = {}
        self._logged_in: defaultdict[Origin, list[_Client]] = defaultdict(list)
        """Idle clients of one connection each, for a `ConnectionAuth`."""
        self._no_keep_alive: set[Origin] = set()
        self._under_way = 0
        self._closed = False

    async def aclose(self) -> None:
        """Close the connections now, or when the last request under way has ended."""
        self._closed = True
        await self._close_if_unused()

    async def send(self, request: Request, auth: httpx2.Auth | None) -> Response:
        """Read the whole reply. Raises `CallError` or `Unsendable`."""
        outgoing = _to_httpx(request)
        self._under_way += 1
        try:
            async with self._client(request, auth) as client:
                send = client.send if isinstance(client, httpx2.AsyncClient) else client.handle_async_request
                response = await send(outgoing)
        except StaleConnection:
            self._no_keep_alive.add(request.origin)
            if request.method != "GET":  # only the guard may retry a call
                raise
            return await self.send(request, auth)
        finally:
            self._under_way -= 1
            await self._close_if_unused()
        cookies = tuple(response.headers.get_list("set-cookie"))
        certificate = response.extensions[CERTIFICATE]
        return Response(response.status_code, response.headers, response.content, request.url, cookies, certificate)

    @asynccontextmanager
    async def _client(self, request: Request, auth: httpx2.Auth | None) -> AsyncIterator[_Client]:
        """A write never reuses a connection: one that had died while idle would look like a drop after the commit."""
        origin = request.origin
        reuse = not request.is_write and origin not in self._no_keep_alive
        if not isinstance(auth, ConnectionAuth):
            key = origin, reuse, auth
            if key not in self._shared:
                self._shared[key] = self._new_client(origin, MAX_IDLE if reuse else 0, auth)
            yield self._shared[key]
            return
        idle = self._logged_in[origin]
        client = idle.pop() if reuse and idle else self._new_client(origin, 1, copy.copy(auth))
        try:
            yield client
        finally:
            if reuse and len(idle) < MAX_IDLE:
                idle.append(client)
            else:
                await client.aclose()

    def _new_client(self, origin: Origin, max_idle: int, auth: httpx2.Auth | None) -> _Client:
        limits = httpx2.Limits(max_keepalive_connections=max_idle, keepalive_expiry=MAX_IDLE_SECONDS)
        proxy = self._route.proxy(origin) if self._route else None
        transport = GuardedTransport(self._tls(origin), proxy, limits)
        return httpx2.AsyncClient(transport=transport, auth=auth, timeout=None, trust_env=False) if auth else transport

    def _tls(self, origin: Origin) -> ssl.SSLContext:
        if origin.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and loading the system's CAs is slow
        if context := self._route and self._route.tls(origin):
            return context
        self._default_tls = self._default_tls or default_context()
        return self._default_tls

    async def _close_if_unused(self) -> None:
        if self._closed and not self._under_way:
            clients = [*self._shared.values(), *(client for idle in self._logged_in.values() for client in idle)]
            self._shared.clear()
            self._logged_in.clear()
            for client in clients:
                await client.aclose()


def _to_httpx(request: Request) -> httpx2.Request:
    url = _parsed(request.url)
    check_headers(request.headers)
    given = (*_DEFAULT_HEADERS.items(), *request.headers.items())
    last_of_each_name = {name.lower(): (name, value.strip(" \t")) for name, value in given}
    headers = httpx2.Headers(list(last_of_each_name.values()), encoding="utf-8")
    return httpx2.Request(request.method, url, headers=headers, content=request.body, extensions={REQUEST: request})


@lru_cache(maxsize=64)
def _parsed(url: str) -> httpx2.URL:
    origin, target = split_url(url)
    try:
        return httpx2.URL(f"{origin}{target}")
    except httpx2.InvalidURL:
        raise Unsendable("the URL is not valid, or is too long") from None
