"""Pass a client's HTTP requests on to the backend, each exactly once, and its replies back."""

import http.client
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import httpx2
from cheroot.server import Gateway, HTTPConnection, HTTPRequest

from bridge.backends.interface import CallError, NotSent, TimedOut
from bridge.backends.soap.mock.loopback import HOST, LoopbackServer
from bridge.backends.soap.mock.published_wsdl import ServiceFiles, publish
from bridge.backends.soap.wire.messages import origin_of
from bridge.settings import Settings
from bridge.workbench.recording.decoder import TOO_LARGE
from bridge.workbench.recording.relay.recorder import Recorder
from bridge.workbench.recording.relay.routes import Routes
from bridge.workbench.recording.relay.upstream import Line, Upstream
from bridge.workbench.recording.traffic import Headers, HttpMessage, RawExchange, Tally

GRACE_SECONDS = 10.0
"""How long calls under way may take to finish once the relay is told to stop."""

_PIECE = 64 * 1024
_MAX_HEADER_BYTES = 1024 * 1024
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
)
_COOKIE_DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.IGNORECASE)
_COOKIE_SECURE = re.compile(r";\s*secure\s*(?=;|$)", re.IGNORECASE)


class Relay:
    """Serves and records in threads for the length of a `with` block. Creating and entering it raise `UsageError`."""

    def __init__(
        self, settings: Settings, out: Path, port: int = 0, log: Callable[[str], None] = lambda _: None
    ) -> None:
        """`log` is given a line for each call, in its thread."""
        self._files = files = ServiceFiles.named_in(settings)
        self._port = port
        self.tally = Tally()
        self._open_recorder = partial(Recorder, out, files, settings, self.tally, log)
        self.under_way: set[object] = set()
        self._pages: dict[str, bytes] = {}
        self.routes = Routes(files, settings)
        self.upstream = Upstream(settings, files.service.local_addresses)
        self.limit = settings.limits.reply_bytes

    @property
    def endpoints(self) -> list[str]:
        """The address of each WSDL."""
        return [self._url(path) for path in self.routes.paths]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.recorder = stack.enter_context(closing(self._open_recorder()))
            self._http = _HttpServer(self._port, self)
            self._port = self._http.start_serving()
            stack.callback(self._stop)
            self._pages = publish(self._files, self.endpoints, self._port_address)
            self._started = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    def page(self, target: str) -> bytes | None:
        """The WSDL or import that a GET asks for, if any."""
        path, _, query = target.partition("?")
        query = "wsdl" if query.lower() in ("wsdl", "wsdl=", "singlewsdl") else query
        return self._pages.get(self._url(f"{path}?{query}")) or self._pages.get(f"{self.endpoints[0]}?{query}")

    def _port_address(self, port: str, stated: str) -> str | None:
        path = self.routes.path_for(port, stated)
        return path and self._url(path)

    def _url(self, target: str) -> str:
        return f"http://{HOST}:{self._port}{target}"

    def _stop(self) -> None:
        stopping = threading.Thread(target=self._http.stop, daemon=True)
        stopping.start()
        try:
            stopping.join(GRACE_SECONDS)
        finally:  # a second Ctrl-C ends the wait
            for _ in range(len(self.under_way)):
                self.recorder.skip("it was under way when the relay stopped, and may have been carried out")


class _Request(HTTPRequest):
    """Keeps the headers as they came. cheroot's own reader changes their case, and loses repeated and folded ones."""

    raw_headers: Headers

    def header_reader(self, file: Any, headers: dict[bytes, bytes]) -> None:
        try:
            parsed = http.client.parse_headers(file)
        except http.client.HTTPException:
            raise ValueError("The headers are too many or too long.") from None
        self.raw_headers = [
            (name, re.sub(r"\r?\n[ \t]*", " ", value).strip(" \t")) for name, value in parsed.raw_items()
        ]
        for name, value in self.raw_headers:
            is_keyword = name.lower() in ("connection", "expect") and value.lower() != "keep-alive"
            headers[name.title().encode("latin-1")] = (value.lower() if is_keyword else value).encode("latin-1")


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.line = Line()

    def close(self) -> None:
        self.line.close()
        super().close()


class _HttpServer(LoopbackServer):
    ConnectionClass = _Connection
    max_request_header_size = _MAX_HEADER_BYTES

    def __init__(self, port: int, relay: Relay) -> None:
        super().__init__(port, _Gateway)
        self.relay = relay


class _BrokenRequest(Exception):
    """The client's request ended early, or its chunks are malformed."""


class _Gateway(Gateway):
    """Relays one request. A message is held whole, so that half of one is never passed on, unless it is too large."""

    req: Any

    def respond(self) -> None:
        request, relay = self.req, self.req.server.relay
        target = request.uri.decode("latin-1")
        page = relay.page(target) if request.method in (b"GET", b"HEAD") else None
        if page:
            self._answer("200 OK", "text/xml; charset=utf-8", page)
            return
        relay.under_way.add(self)
        try:
            self._relay(relay, target)
        except _BrokenRequest:
            relay.recorder.skip("the client's request was cut off or malformed")
            self._fail("400 Bad Request", "The request was cut off or malformed.")
        except CallError as error:
            relay.recorder.skip(str(error).rstrip("."))
            doubt = "" if isinstance(error, NotSent) else " The backend may have carried the call out."
            self._fail("504 Gateway Timeout" if isinstance(error, TimedOut) else "502 Bad Gateway", f"{error}{doubt}")
        finally:
            relay.under_way.discard(self)

    def _relay(self, relay: Relay, target: str) -> None:
        request, url = self.req, relay.routes.url_for(target)
        method, headers = request.method.decode("latin-1"), _end_to_end(request.raw_headers)
        if request.chunked_read:
            headers = [each for each in headers if each[0].lower() != "content-length"]
        sent, unsent = _up_to(relay.limit, self._request_body())
        body = sent if unsent is None else chain([sent], unsent)
        with request.conn.line.send(relay.upstream, method, url, headers, body) as response:
            received, unread = _up_to(relay.limit, response.iter_raw())
            reply_headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers.raw]
            if method == "POST" and (unsent or unread):
                relay.recorder.skip(TOO_LARGE)
            elif method == "POST":  # before the client can make its next call, so that the order is kept
                messages = HttpMessage(sent, headers), HttpMessage(received, reply_headers)
                relay.recorder.save(RawExchange(*messages, response.status_code, url), relay.routes.part_at(target))
            self._start_reply(response, _for_loopback(_end_to_end(reply_headers), url))
            for piece in chain([received], unread or ()):
                request.write(piece)

    def _request_body(self) -> Iterator[bytes]:
        request, length = self.req, 0
        try:
            stated = 0 if request.chunked_read else int(request.inheaders.get(b"Content-Length", 0))
            while stated >= 0 and (piece := request.rfile.read(_PIECE)):
                length += len(piece)
                yield piece
            if request.chunked_read:
                list(request.rfile.read_trailer_lines())
        except (ValueError, OSError):
            raise _BrokenRequest from None
        if not 0 <= stated <= length:
            raise _BrokenRequest

    def _start_reply(self, response: httpx2.Response, headers: Headers) -> None:
        if "transfer-encoding" in response.headers:
            headers = [each for each in headers if each[0].lower() != "content-length"]
        self.req.status = b"%d %s" % (response.status_code, response.extensions.get("reason_phrase", b""))
        self.req.outheaders += [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        self.req.ensure_headers_sent()

    def _fail(self, status: str, text: str) -> None:
        self.req.close_connection = True
        if self.req.sent_headers:
            self.req.chunked_write = False  # with no last chunk, the client sees that the reply is cut off
        else:
            self._answer(status, "text/plain; charset=utf-8", f"legacy-bridge record: {text}\n".encode())

    def _answer(self, status: str, content_type: str, body: bytes) -> None:
        self.req.status = status.encode()
        self.req.outheaders += [(b"Content-Type", content_type.encode()), (b"Content-Length", b"%d" % len(body))]
        self.req.ensure_headers_sent()
        if self.req.method != b"HEAD":
            self.req.write(body)


def _up_to(limit: int, pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes] | None]:
    """The whole body and None or, past the limit, its start and the rest."""
    body = bytearray()
    for piece in pieces:
        body += piece
        if len(body) > limit:
            return bytes(body), pieces
    return bytes(body), None


def _end_to_end(headers: Headers) -> Headers:
    """The headers without the hop-by-hop ones."""
    return [each for each in headers if each[0].lower() not in _HOP_BY_HOP]


def _for_loopback(headers: Headers, url: str) -> Headers:
    """With the attributes taken off each cookie that would keep the client from sending it to the relay."""
    origin = origin_of(url)

    def loosened(cookie: str) -> str:
        cookie = cookie if origin.host == HOST else _COOKIE_DOMAIN.sub("", cookie)
        return cookie if origin.scheme == "http" else _COOKIE_SECURE.sub("", cookie)

    return [(name, loosened(value) if name.lower() == "set-cookie" else value) for name, value in headers]
