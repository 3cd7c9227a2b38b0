"""One request and its reply on httpx2, under the rules that the guarantees rest on.

One deadline covers every step, a write is held back once its send-by time has passed, the reply has a size limit,
and each failure says whether the request may have left.
"""

import asyncio
import io
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

import httpx2

from bridge.backends.interface import BadReply, CallError, SentTooLate, StaleConnection, during_login
from bridge.backends.soap.wire import failures, tls
from bridge.backends.soap.wire.messages import Request

# Keys in the `extensions` of an httpx2 request or response.
REQUEST = "bridge.request"
CERTIFICATE = "bridge.certificate"
_HANDSHAKE = "bridge.handshake"

USER_AGENT = "legacy-bridge"
_PIECE = 256 * 1024
_MAX_COMPRESSION_LAYERS = 3
_UNREQUESTED_CODINGS = frozenset({"br", "zstd", "compress", "x-compress"})


def handshake_request(request: httpx2.Request) -> httpx2.Request:
    """The same request without the call in it, to fetch a login challenge so that the call is never sent twice."""
    if request.method == "GET":
        return request
    # No SOAPAction either: some servers would run an operation on that alone.
    headers = {"Content-Type": "text/xml; charset=utf-8", "User-Agent": USER_AGENT}
    return httpx2.Request("POST", request.url, headers=headers, extensions={**request.extensions, _HANDSHAKE: True})


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Sees every request, those of an auth flow too. Returns a reply that is read in full, or raises `CallError`."""

    def __init__(self, context: ssl.SSLContext, proxy: httpx2.Proxy | None, limits: httpx2.Limits) -> None:
        super().__init__(verify=context, proxy=proxy, limits=limits)
        self._proxy = proxy

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self._exchange(request, _Progress(request.extensions[REQUEST]))
        except CallError as error:
            raise (during_login(error) if _HANDSHAKE in request.extensions else error) from None
        if _HANDSHAKE in request.extensions and response.status_code != 401:
            await response.extensions["network_stream"].aclose()  # the server may be about to close it under the call
        return response

    async def _exchange(self, outgoing: httpx2.Request, progress: "_Progress") -> httpx2.Response:
        request = progress.request
        outgoing.extensions["trace"] = progress.on_event
        tls.handshakes.set(progress.handshakes)
        outgoing.stream = _InPieces(outgoing.content)
        try:
            async with asyncio.timeout_at(request.expires):
                async with aclosing(await super().handle_async_request(outgoing)) as streaming:
                    if progress.answered_from_leftovers:
                        await streaming.extensions["network_stream"].aclose()
                        raise progress.stale()
                    response = await _read(streaming, request)
        except (httpx2.RequestError, OSError) as error:
            raise self._failure(error, progress) from None
        if self._proxy and request.origin.scheme == "http" and response.status_code == 407:
            raise failures.proxy_login_refused(self._proxy, response.headers)
        return response

    def _failure(self, error: Exception, progress: "_Progress") -> CallError:
        request = progress.request
        if progress.may_have_left:
            failure = failures.after_sending(error, request, progress.status)
            # On a reused connection, a malformed start is most likely the tail of the previous reply.
            is_stale = isinstance(failure, BadReply) and not progress.connected and not progress.status
            return progress.stale() if is_stale else failure
        if self._proxy and not progress.connected:
            return failures.proxy_unreachable(error, self._proxy, request)
        if self._proxy and isinstance(error, httpx2.ProxyError | httpx2.RemoteProtocolError | httpx2.ReadError):
            return failures.no_tunnel(self._proxy, progress.status, httpx2.Headers(progress.headers), request)
        return failures.before_sending(error, request, progress.handshakes[-1] if progress.handshakes else None)


@dataclass
class _Progress:
    """How far one request has got, from the events of httpx2's `trace` extension."""

    request: Request
    connected: bool = False
    """Whether a new connection was opened for it."""
    may_have_left: bool = False
    status: int | None = None
    """That of the backend's reply or, before the request has left, of the proxy's."""
    headers: Sequence[tuple[bytes, bytes]] = ()
    answered_from_leftovers: bool = False
    handshakes: list[ssl.SSLObject] = field(default_factory=list)

    async def on_event(self, event: str, details: dict[str, Any]) -> None:
        match event:
            case "connection.connect_tcp.complete":
                self.connected = True
            case "http11.send_request_headers.started" if details["request"].method != b"CONNECT":
                await self._require_clearance()
                self.may_have_left = True
                self.status = None
            case "http11.receive_response_headers.started":
                # Reading from the network always yields to the event loop. A reply that is there before the loop has
                # turned was left over from the previous request, and httpx2 would take it for the answer to this one.
                self.answered_from_leftovers = True
                asyncio.get_running_loop().call_soon(setattr, self, "answered_from_leftovers", False)
            case "http11.receive_response_headers.complete":
                _, self.status, _, self.headers = details["return_value"]

    def stale(self) -> StaleConnection:
        return StaleConnection(f"{self.request.origin} sent more than its previous reply, so this one was discarded.")

    async def _require_clearance(self) -> None:
        final_check, send_by = self.request.deadline.final_check, self.request.deadline.send_by
        if final_check:
            check = final_check()
            if not check.done():  # usually it is, and waiting would cost a turn of the loop
                await asyncio.wrap_future(check)
            check.result()
        if send_by is not None and time.time() > send_by:
            origin = self.request.origin
            raise SentTooLate(f"Nothing was sent to {origin}, because the time for sending this write had passed.")
        if time.monotonic() >= self.request.expires:
            raise TimeoutError


class _InPieces(httpx2.AsyncByteStream):
    """A request body in pieces, since asyncio would copy a large one whole."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._body), _PIECE):
            yield self._body[start : start + _PIECE]


async def _read(streaming: httpx2.Response, request: Request) -> httpx2.Response:
    """The response with its whole body, decompressed. Reading stops as soon as the size limit is passed."""
    status, limit = streaming.status_code, request.max_reply_bytes
    headers = streaming.headers
    coding = headers["content-encoding"] = headers.get("content-encoding", "").lower().replace("x-gzip", "gzip")
    # Any other word is ignored: old servers write "UTF-8", "binary" or "none" there.
    codings = coding.replace(",", " ").split()
    if len(codings) > _MAX_COMPRESSION_LAYERS or not _UNREQUESTED_CODINGS.isdisjoint(codings):
        raise failures.unreadable(request, "it is compressed in a way that was not asked for", status)
    # Data that does not compress grows a little, and the limit is on what comes out.
    if int(headers.get("content-length", 0)) > (limit + limit // 8 + 1024 if codings else limit):
        raise failures.too_large(request, status)
    secured = request.origin.scheme == "https" and streaming.extensions["network_stream"].get_extra_info("ssl_object")
    extensions = {**streaming.extensions, CERTIFICATE: secured.getpeercert(binary_form=True) if secured else None}
    body = io.BytesIO()  # getvalue() hands over the buffer, where joining pieces would need the memory twice
    try:
        async with aclosing(streaming.aiter_bytes()) as pieces:
            async for piece in pieces:
                if body.tell() + len(piece) > limit:
                    raise failures.too_large(request, status)
                body.write(piece)
    except httpx2.ReadError:
        # A server that closes on an unread request sends a reset, which is then the only end that a refusal without
        # a length gets. Results and SOAP faults (500) need a clean end.
        if status < 300 or status == 500 or "content-length" in headers or "transfer-encoding" in headers:
            raise
    del headers["content-encoding"]
    response = httpx2.Response(status, headers=headers, content=body.getvalue(), extensions=extensions)
    response.headers.encoding = "latin-1"  # which keeps the server's own bytes, whatever they are
    return response
