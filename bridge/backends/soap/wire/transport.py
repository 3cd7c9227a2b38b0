"""The thread-safe HTTP client for WSDL documents and calls.

It never sends a call twice: whether a retry is safe is for the caller to decide.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from bridge.backends.interface import BadReply, Deadline, LoginRefused, NotSent
from bridge.backends.soap.wire.http_thread import on_http_thread
from bridge.backends.soap.wire.messages import CallCredentials, Request, Response, Route, Unsendable, redirect_target
from bridge.settings import LimitSettings

if TYPE_CHECKING:
    import httpx2

    from bridge.backends.soap.wire.connections import Connections

MAX_REDIRECTS = 10
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class _Pools(NamedTuple):
    on_thread: "Connections"
    on_serving_loop: "Connections"


class HttpClient:
    """Every method raises `CallError`: `NotSent` if the request provably did not leave, another kind if it may have."""

    def __init__(self, limits: LimitSettings, route: Route | None = None) -> None:
        self._limits = limits
        self._route = route
        self._lock = threading.Lock()
        self._pools: _Pools | None = None
        self._serving_loop: asyncio.AbstractEventLoop | None = None

    def get(self, url: str, timeout: float, max_bytes: int) -> Response:
        """Fetch a document, following redirects, all within `timeout`. Any other status is returned. Blocks."""
        request = Request("GET", url, Deadline(timeout), time.monotonic() + timeout, max_bytes)
        response = on_http_thread(self._send_checked(request)).result()
        followed = 0
        while response.status in _REDIRECTS and response.headers.get("location"):
            origin, status = request.origin, response.status
            if followed == MAX_REDIRECTS:
                raise BadReply(f"{origin} was still redirecting after {followed} redirects.", status=status)
            followed += 1
            try:
                request = replace(request, url=redirect_target(request.url, response.headers["location"]))
                response = on_http_thread(self.send(request)).result()
            except LoginRefused:
                raise
            except (NotSent, Unsendable) as error:  # the first request did leave, so this is no `NotSent`
                message = f"{origin} answered with a redirect that cannot be followed: {str(error).rstrip('.')}."
                raise BadReply(message, status=status) from None
        return response

    def post(self, url: str, body: bytes, headers: Mapping[str, str], deadline: Deadline) -> Response:
        """Like `call`, for code that may block."""
        return on_http_thread(self.call(url, body, headers, deadline)).result()

    def probe(self, method: str, url: str, timeout: float) -> Response:
        """Send a GET or an empty POST to see who answers. It blocks, and follows no redirect."""
        headers = {"Content-Type": "text/xml; charset=utf-8"} if method == "POST" else {}
        request = Request(method, url, Deadline(timeout), time.monotonic() + timeout, self._limits.reply_bytes, headers)
        return on_http_thread(self._send_checked(request)).result()

    async def call(
        self,
        url: str,
        body: bytes,
        headers: Mapping[str, str],
        deadline: Deadline,
        credentials: CallCredentials | None = None,
    ) -> Response:
        """POST `body` once. Any status is returned, that of a redirect too."""
        expires, limit = time.monotonic() + deadline.timeout, self._limits.reply_bytes
        credentials = credentials or CallCredentials()
        return await self._send_checked(Request("POST", url, deadline, expires, limit, headers, body, credentials))

    async def send(self, request: Request, auth: "httpx2.Auth | None" = None) -> Response:
        """Send one request, with no redirect. A subclass overrides this to add credentials.

        A write always goes by the HTTP thread, where a busy server cannot delay it between its send-by check and its
        first byte. So does a request with an auth flow, whose state is not thread-safe.
        """
        pools = self._pools or self.prepare()
        if asyncio.get_running_loop() is self._serving_loop and not request.is_write and auth is None:
            return await pools.on_serving_loop.send(request, None)
        return await asyncio.wrap_future(on_http_thread(pools.on_thread.send(request, auth)))

    def prepare(self) -> _Pools:
        """Do now what would slow the first request: httpx2 takes a while to import."""
        from bridge.backends.soap.wire.connections import Connections

        with self._lock:
            self._pools = self._pools or _Pools(Connections(self._route), Connections(self._route))
            return self._pools

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """During the block, the running event loop sends its reads itself, which is faster than another thread."""
        self._serving_loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            self._serving_loop = None
            if self._pools:
                await self._pools.on_serving_loop.aclose()

    def close(self) -> None:
        """Close the connections, once the calls under way have finished."""
        if self._pools:
            on_http_thread(self._pools.on_thread.aclose())

    async def _send_checked(self, request: Request) -> Response:
        try:
            return await self.send(request)
        except Unsendable as error:
            raise NotSent(f"Nothing was sent, because {error}.") from None
