"""A blocking, thread-safe HTTP client with a true deadline, which tells "not sent" from "maybe sent".

It never sends a request twice: whether a retry is safe is for the caller to say.
"""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from bridge.backends.interface import Deadline, LoginRefused, NotSent
from bridge.backends.soap.wire import failures
from bridge.backends.soap.wire.failures import Unusable
from bridge.backends.soap.wire.http.pool import Pool
from bridge.backends.soap.wire.http.request import Request, prepare, redirected
from bridge.backends.soap.wire.http.response import Headers, Response
from bridge.backends.soap.wire.http.route import Route
from bridge.settings.size_limits import SizeLimits

# Connections and exchanges need ssl and http.client, so they are imported at the first request.
if TYPE_CHECKING:
    from bridge.backends.soap.wire.http.connector import Connector
    from bridge.backends.soap.wire.http.line import Line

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
            raise failures.unusable(error) from None
        response = self._send(request, deadline, until, max_bytes)
        followed = 0
        while response.status in _REDIRECTS and (location := response.headers.get("location")):
            origin, status = str(request.origin), response.status
            if followed == MAX_REDIRECTS:
                raise failures.endless_redirects(origin, status, followed)
            followed += 1
            try:
                request = prepare("GET", redirected(request.url, location), {}, None)
                response = self._send(request, deadline, until, max_bytes)
            except Unusable as error:
                raise failures.dead_redirect(failures.unusable(error), origin, status) from None
            except LoginRefused:
                raise
            except NotSent as error:
                raise failures.dead_redirect(error, origin, status) from error
        return response

    def knock(self, method: str, url: str, timeout: float) -> Response:
        """A GET, or a POST that holds no call, to see who answers. It follows no redirect."""
        try:
            request = prepare(method, url, {}, None).emptied()
        except Unusable as error:
            raise failures.unusable(error) from None
        return self._send(request, Deadline(timeout), time.monotonic() + timeout, self._limits.reply_bytes)

    def post(self, url: str, body: bytes, headers: Mapping[str, str], deadline: Deadline) -> Response:
        """Send `body` once. Any status is returned, that of a redirect too."""
        until = time.monotonic() + deadline.timeout
        try:
            request = prepare("POST", url, headers, body)
        except Unusable as error:
            raise failures.unusable(error) from None
        return self._send(request, deadline, until, self._limits.reply_bytes)

    def close(self) -> None:
        """Close the idle connections. A call under way finishes, and then closes its own."""
        self._pool.close()

    def _send(self, request: Request, deadline: Deadline, until: float, max_bytes: int) -> Response:
        from bridge.backends.soap.wire.http.line import Line

        line = Line(request.origin, self._connector, self._pool, deadline, until, max_bytes)
        try:
            return self._login(request, line) if self._login else line.send(request)
        except Unusable as error:
            raise failures.unusable(error) from None
        finally:
            line.release()

    @cached_property
    def _connector(self) -> "Connector":
        from bridge.backends.soap.wire.http.connector import Connector

        return Connector(self._route)
