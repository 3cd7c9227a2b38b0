"""The mock on a loopback port."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import urlsplit

from bridge.backends.soap.mock.envelopes import MockResponse, Posted, Refusal, fault
from bridge.backends.soap.mock.fault_injection import Door, Fate, Trouble
from bridge.backends.soap.mock.publication import publish
from bridge.backends.soap.mock.responder import Responder
from bridge.backends.soap.wire.transport import Http
from bridge.backends.soap.wsdl.bindings import Definitions
from bridge.backends.soap.wsdl.documents import load_documents
from bridge.backends.soap.wsdl.operations import read_service
from bridge.backends.soap.wsdl.sources import Sources, entry_location
from bridge.errors import UsageError
from bridge.settings.size_limits import SizeLimits

HOST = "127.0.0.1"
BUSY = "SYSTEM BUSY"

_FETCH_SECONDS = 20.0
_SIZES = SizeLimits()
_NONE = Trouble()


class MockServer:
    """Serves in threads for the length of a `with` block. Creating and entering it raise `UsageError`."""

    def __init__(
        self,
        wsdl: str,
        *,
        port: int = 0,
        trouble: Trouble = _NONE,
        limits: SizeLimits = _SIZES,
        http: Http | None = None,
        log: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`http` fetches the WSDL, and is then closed. `log` is given a line for each call, in its thread."""
        self._entry = entry_location(wsdl)
        with closing(http or Http(limits)) as client:
            self._sources = Sources(client, limits, _FETCH_SECONDS)
            service = read_service(self._entry, self._sources)
            self._bindings = Definitions(load_documents(self._entry, self._sources)).soap_bindings()
        self.contract = service.contract
        self.limits = limits
        self._responder = Responder(service, {binding.envelope for binding in self._bindings}, limits)
        self._port = port
        self._latency = trouble.latency
        self._door = Door(trouble)
        self._log = log
        self._stopping = threading.Event()

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self._port}/"

    @property
    def wsdl(self) -> str:
        return f"{self.endpoint}?wsdl"

    def __enter__(self) -> Self:
        try:
            self._listener = _Listener(self._port, self)
        except OSError as error:
            cause = f"cannot listen on {HOST}:{self._port} ({error.strerror})"
            raise UsageError(f"{cause}: choose another --port, or 0 for a free one") from error
        self._port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), name="mock", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._listener.stop()

    def get(self, query: str) -> MockResponse:
        if page := self._pages.get("wsdl" if query.lower() in ("", "wsdl", "singlewsdl") else query):
            return MockResponse(200, page)
        return MockResponse(404, f"The WSDL is at {self.wsdl}\n".encode(), "text/plain")

    def post(self, posted: Posted) -> MockResponse | None:
        """None if the connection is to close without a reply."""
        fate = self._door.fate(time.monotonic())
        if fate is Fate.BUSY:
            answer = fault(posted.version, Refusal(BUSY, "Server"))
        elif self._stopping.wait(self._latency):
            return None
        else:
            answer = self._responder.answer(posted)
        self._log(f"{'dropped' if fate is Fate.DROPPED else answer.status} {answer.summary}")
        return None if fate is Fate.DROPPED else answer

    @cached_property
    def _pages(self) -> dict[str, bytes]:
        return publish(self._entry, self._sources, self._bindings, self.endpoint)


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256
    allow_reuse_address = os.name == "posix"  # on Windows it would share a port that is in use

    def __init__(self, port: int, mock: MockServer) -> None:
        self.mock = mock
        self._open: set[socket.socket] = set()
        super().__init__((HOST, port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._open.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)

    def stop(self) -> None:
        self.shutdown()
        for connection in self._open.copy():  # or one that is kept alive would go on being served
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send(self.server.mock.get(urlsplit(self.path).query))

    def do_POST(self) -> None:
        labels = self.headers.get("Content-Type", ""), self.headers.get("SOAPAction", "")
        try:
            body = self._body(self.server.mock.limits.reply_bytes)
        except ValueError:
            self.close_connection = True
            self._send(fault(Posted(b"", *labels).version, Refusal("The request's length is wrong, or too great.")))
            return
        if answer := self.server.mock.post(Posted(body, *labels)):
            self._send(answer)
        else:
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _body(self, most: int) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self._exactly(int(self.headers.get("Content-Length", 0)), most)
        body = bytearray()
        while size := int(self.rfile.readline(1000).partition(b";")[0], 16):
            body += self._exactly(size, most - len(body))
            self.rfile.readline(2)
        while self.rfile.readline(10_000).strip():  # trailers
            pass
        return bytes(body)

    def _exactly(self, size: int, most: int) -> bytes:
        if not 0 <= size <= most or len(data := self.rfile.read(size)) < size:
            raise ValueError(size)
        return data

    def _send(self, answer: MockResponse) -> None:
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)
