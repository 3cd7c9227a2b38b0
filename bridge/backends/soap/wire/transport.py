"""The blocking, thread-safe HTTP client for WSDL documents and calls.

It never sends a call twice: whether a retry is safe is for the caller to decide.
"""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.backends.interface import BadReply, Deadline, LoginRefused, NotSent
from bridge.backends.soap.wire.messages import CallCredentials, Request, Response, Route, Unsendable, redirect_target
from bridge.settings import LimitSettings

if TYPE_CHECKING:
    import httpx2

    from bridge.backends.soap.wire.connections import Connections

MAX_REDIRECTS = 10
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class HttpClient:
    """Every method raises `CallError`: `NotSent` if the request provably did not leave, another kind if it may have."""

    def __init__(self, limits: LimitSettings, route: Route | None = None) -> None:
        self._limits = limits
        self._route = route
        self._lock = threading.Lock()
        self._connections: Connections | None = None

    def get(self, url: str, timeout: float, max_bytes: int) -> Response:
        """Fetch a document, following redirects, all within `timeout`. Any other status is returned."""
        request = Request("GET", url, Deadline(timeout), time.monotonic() + timeout, max_bytes)
        response = self._send_checked(request)
        followed = 0
        while response.status in _REDIRECTS and response.headers.get("location"):
            origin, status = request.origin, response.status
            if followed == MAX_REDIRECTS:
                raise BadReply(f"{origin} was still redirecting after {followed} redirects.", status=status)
            followed += 1
            try:
                request = replace(request, url=redirect_target(request.url, response.headers["location"]))
                response = self.send(request)
            except LoginRefused:
                raise
            except (NotSent, Unsendable) as error:  # the first request did leave, so this is no `NotSent`
                message = f"{origin} answered with a redirect that cannot be followed: {str(error).rstrip('.')}."
                raise BadReply(message, status=status) from None
        return response

    def post(
        self,
        url: str,
        body: bytes,
        headers: Mapping[str, str],
        deadline: Deadline,
        credentials: CallCredentials | None = None,
    ) -> Response:
        """Send `body` once. Any status is returned, that of a redirect too."""
        expires = time.monotonic() + deadline.timeout
        request = Request("POST", url, deadline, expires, self._limits.reply_bytes, headers, body)
        return self._send_checked(replace(request, credentials=credentials) if credentials else request)

    def probe(self, method: str, url: str, timeout: float) -> Response:
        """Send a GET or an empty POST to see who answers. It follows no redirect."""
        headers = {"Content-Type": "text/xml; charset=utf-8"} if method == "POST" else {}
        expires = time.monotonic() + timeout
        return self._send_checked(Request(method, url, Deadline(timeout), expires, self._limits.reply_bytes, headers))

    def send(self, request: Request, auth: "httpx2.Auth | None" = None) -> Response:
        """Send one request, with no redirect. A subclass overrides this to add credentials."""
        with self._lock:
            if self._connections is None:
                from bridge.backends.soap.wire.connections import Connections  # httpx2 is slow to import

                self._connections = Connections(self._route)
        return self._connections.send(request, auth)

    def close(self) -> None:
        """Close the connections, once the calls under way have finished."""
        if self._connections:
            self._connections.close()

    def _send_checked(self, request: Request) -> Response:
        try:
            return self.send(request)
        except Unsendable as error:
            raise NotSent(f"Nothing was sent, because {error}.") from None
