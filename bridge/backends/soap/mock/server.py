"""Serve the mock over HTTP on a loopback port."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import unquote

from cheroot.server import Gateway

from bridge.backends.soap.mock.envelopes import MockFault, MockResponse, PostedRequest, fault, read_call
from bridge.backends.soap.mock.fault_injection import FaultInjector, Handling
from bridge.backends.soap.mock.loopback import HOST, LoopbackServer
from bridge.backends.soap.mock.published_wsdl import ServiceFiles, publish
from bridge.backends.soap.mock.replayer import RecordedAnswers, Replayer
from bridge.backends.soap.mock.responder import Responder
from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.bindings import Definitions
from bridge.settings import LimitSettings, Settings

BUSY = "SYSTEM BUSY"


class MockServer:
    """Serves in threads for the length of a `with` block. Creating and entering it raise `UsageError`."""

    def __init__(
        self,
        wsdl: str | Sequence[str] | ServiceFiles,
        *,
        port: int = 0,
        injector: FaultInjector | None = None,
        limits: LimitSettings | None = None,
        settings: Settings | None = None,
        http: HttpClient | None = None,
        log: Callable[[str], None] = lambda _: None,
        recorded: RecordedAnswers | None = None,
    ) -> None:
        """`settings` give the corrections and the chosen ports. `http` fetches the WSDLs, and is then closed.

        `log` is given a line for each call, in its thread. With `recorded`, no reply is made up.
        """
        settings = settings or Settings()
        self.limits = limits = limits or settings.limits
        if not isinstance(wsdl, ServiceFiles):
            wsdl = ServiceFiles(wsdl, settings, http or HttpClient(limits), limits)
        self._files, self._wsdls, parts = wsdl, wsdl.wsdls, wsdl.parts
        self.contract = wsdl.service.contract
        self._replayer = Replayer(parts, limits, recorded) if recorded else None
        self._responders = [
            Responder(part, {binding.envelope for binding in Definitions(documents).soap_bindings()}, limits)
            for documents, part in zip(self._wsdls, parts, strict=True)
        ]
        self._actions = [
            {unquote(action) for each in part.bindings.values() for action in (each.action, each.addressing_action)}
            for part in parts
        ]
        self._port = port
        self._injector = injector or FaultInjector()
        self._log = log
        self._stopping = threading.Event()

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self._port}/"

    @property
    def wsdl(self) -> str:
        return f"{self.endpoint}?wsdl"

    @property
    def endpoints(self) -> list[str]:
        """The address of each WSDL. The first also takes the calls of the others."""
        return [self.endpoint, *(f"{self.endpoint}{number + 1}" for number in range(1, len(self._wsdls)))]

    def __enter__(self) -> Self:
        self._http = _HttpServer(self._port, self)
        self._port = self._http.start_serving()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._http.stop()

    def get(self, path: str, query: str) -> MockResponse:
        """Answer a GET for a WSDL or one of its imports."""
        query = "wsdl" if query.lower() in ("", "wsdl", "singlewsdl") else query
        page = self._pages.get(f"{self.endpoints[self._part_at(path)]}?{query}")
        if page:
            return MockResponse(200, page)
        return MockResponse(404, f"The WSDL is at {self.wsdl}\n".encode(), "text/plain")

    def post(self, path: str, posted: PostedRequest) -> MockResponse | None:
        """Answer a call. None means that the connection is to close without a reply."""
        handling = self._injector.handling(time.monotonic())
        if handling is Handling.BUSY:
            answer = fault(posted.version, MockFault(BUSY, "Server"))
        elif self._stopping.wait(self._injector.latency):
            return None
        else:
            answer = self._answer(self._part_at(path), posted)
        self._log(f"{'dropped' if handling is Handling.DROPPED else answer.status} {answer.summary}")
        return None if handling is Handling.DROPPED else answer

    def _part_at(self, path: str) -> int:
        url = self.endpoint + path.strip("/")
        return self.endpoints.index(url) if url in self.endpoints else 0

    def _answer(self, part: int, posted: PostedRequest) -> MockResponse:
        """At the first address, which --endpoint gives to all, the first WSDL that the call fits answers it."""
        if self._replayer:
            return self._replayer.answer(posted, part)
        if part or len(self._responders) == 1:
            return self._responders[part].answer(posted)
        parts = list(range(len(self._responders)))
        with suppress(MockFault):
            action = read_call(posted).action
            parts.sort(key=lambda each: action not in self._actions[each])
        refusals = []
        for each in parts:
            refusals.append(self._responders[each].answer(posted))
            if refusals[-1].status < HTTPStatus.BAD_REQUEST:
                return refusals[-1]
        return refusals[0]

    @cached_property
    def _pages(self) -> dict[str, bytes]:
        return publish(self._files, self.endpoints)


class _HttpServer(LoopbackServer):
    def __init__(self, port: int, mock: MockServer) -> None:
        super().__init__(port, _Gateway)
        self.mock = mock


class _Gateway(Gateway):
    """Answers one request. It uses cheroot's own interface, since WSGI has no way to drop a connection."""

    req: Any

    def respond(self) -> None:
        request, mock = self.req, self.req.server.mock
        path = request.path.decode("latin-1")
        answer = self._post(mock, path) if request.method == b"POST" else mock.get(path, request.qs.decode("latin-1"))
        if answer is None:
            request.sent_headers = request.close_connection = True
            return
        request.status = f"{answer.status} {HTTPStatus(answer.status).phrase}".encode()
        request.outheaders += [(b"Content-Type", answer.content_type.encode())]
        request.outheaders += [(b"Content-Length", b"%d" % len(answer.body))]
        request.ensure_headers_sent()
        if request.method != b"HEAD":
            request.write(answer.body)

    def _post(self, mock: MockServer, path: str) -> MockResponse | None:
        headers, limit = self.req.inheaders, mock.limits.reply_bytes
        type_and_action = [headers.get(name, b"").decode("latin-1") for name in (b"Content-Type", b"Soapaction")]
        with suppress(ValueError):  # broken chunked encoding
            length = int(headers.get(b"Content-Length", 0))
            if 0 <= length <= limit:
                body = self.req.rfile.read(limit + 1)
                if length <= len(body) <= limit:
                    return mock.post(path, PostedRequest(body, *type_and_action))
        self.req.close_connection = True
        version = PostedRequest(b"", *type_and_action).version
        return fault(version, MockFault("The request's length is wrong, or too great."))
