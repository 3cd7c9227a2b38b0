"""A blocking, thread-safe HTTP client with a true deadline, which tells "not sent" from "maybe sent".

It never sends a request twice: whether a retry is safe is for the caller to say.
"""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from bridge.backend import Deadline, LoginRefused, NotSent
from bridge.limits import SizeLimits
from bridge.soap import http_errors
from bridge.soap.http_errors import Unusable
from bridge.soap.http_pool import Pool
from bridge.soap.http_request import Request, prepare, redirected
from bridge.soap.http_response import Headers, Response
from bridge.soap.http_route import Route

# Connections and exchanges need ssl and http.client, so they are imported at the first request.
if TYPE_CHECKING:
    from bridge.soap.http_connector import Connector
    from bridge.soap.http_line import Line

__all__ = ["Headers", "Http", "Response"]

Login: TypeAlias = Callable[[Request, "Line"], Response]
"""Sends a request down a line with whatever lets it in. Each step of a redirect comes here anew."""

MAX_REDIRECTS = 10
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class Http:
    def __init__(self, limits: SizeLimits, route: Route | None = None, login: Login | None = None) -> None:
        self._limits = limits
        self._route = route
        self._login = login
        self._pool = Pool()

    def get(self, url: str, timeout: float, max_bytes: int) -> Response:
        """Fetch a document, following redirects, all within `timeout`. Any other status is returned."""
        deadline = Deadline(timeout)
        until = time.monotonic() + timeout
        try:
            request = prepare("GET", url, {}, None)
        except Unusable as error:
            raise http_errors.unusable(error) from None
        response = self._send(request, deadline, until, max_bytes)
        followed = 0
        while response.status in _REDIRECTS and (location := response.headers.get("location")):
            origin, status = str(request.origin), response.status
            if followed == MAX_REDIRECTS:
                raise http_errors.endless_redirects(origin, status, followed)
            followed += 1
            try:
                request = prepare("GET", redirected(request.url, location), {}, None)
                response = self._send(request, deadline, until, max_bytes)
            except Unusable as error:
                raise http_errors.dead_redirect(http_errors.unusable(error), origin, status) from None
            except LoginRefused:
                raise
            except NotSent as error:
                raise http_errors.dead_redirect(error, origin, status) from error
        return response

    def knock(self, method: str, url: str, timeout: float) -> Response:
        """A GET, or a POST that holds no call, to see who answers. It follows no redirect."""
        try:
            request = prepare(method, url, {}, None).emptied()
        except Unusable as error:
            raise http_errors.unusable(error) from None
        return self._send(request, Deadline(timeout), time.monotonic() + timeout, self._limits.reply_bytes)

    def post(self, url: str, body: bytes, headers: Mapping[str, str], deadline: Deadline) -> Response:
        """Send `body` once. Any status is returned, that of a redirect too."""
        until = time.monotonic() + deadline.timeout
        try:
            request = prepare("POST", url, headers, body)
        except Unusable as error:
            raise http_errors.unusable(error) from None
        return self._send(request, deadline, until, self._limits.reply_bytes)

    def close(self) -> None:
        """Close the idle connections. A call under way finishes, and then closes its own."""
        self._pool.close()

    def _send(self, request: Request, deadline: Deadline, until: float, max_bytes: int) -> Response:
        from bridge.soap.http_line import Line

        line = Line(request.origin, self._connector, self._pool, deadline, until, max_bytes)
        try:
            return self._login(request, line) if self._login else line.send(request)
        except Unusable as error:
            raise http_errors.unusable(error) from None
        finally:
            line.release()

    @cached_property
    def _connector(self) -> "Connector":
        from bridge.soap.http_connector import Connector

        return Connector(self._route)
