"""A blocking, thread-safe HTTP client with a true deadline, which tells "not sent" from "maybe sent".

It never sends a request twice: whether a retry is safe is for the caller to say.
"""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from bridge.backend import Deadline, NotSent
from bridge.limits import SizeLimits
from bridge.soap import http_errors
from bridge.soap.http_errors import Malformed, Overdue, Oversized, Unusable
from bridge.soap.http_pool import Pool
from bridge.soap.http_request import Origin, Request, prepare, redirected
from bridge.soap.http_response import Headers, Response

# Connections and exchanges need ssl and http.client, so they are imported at the first request.
if TYPE_CHECKING:
    from bridge.soap.http_connection import Connection, Connector

__all__ = ["Headers", "Http", "Response"]

MAX_REDIRECTS = 10
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class Http:
    def __init__(self, limits: SizeLimits) -> None:
        self._limits = limits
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
            except NotSent as error:
                raise http_errors.dead_redirect(error, origin, status) from error
        return response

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
        from bridge.soap.http_exchange import exchange

        try:
            connection = self._open(request.origin, deadline, until)
        except (OSError, Overdue) as error:
            raise http_errors.before_sending(error, str(request.origin), deadline.timeout) from error
        keep = False
        try:
            response = exchange(connection, request, until, max_bytes)
            keep = connection.reusable and deadline.send_by is None
        except (OSError, EOFError, Malformed, Oversized) as error:
            raise http_errors.after_sending(error, str(request.origin), deadline.timeout) from error
        finally:
            if keep:
                self._pool.keep(request.origin, connection)
            else:
                connection.close()
        return response

    def _open(self, origin: Origin, deadline: Deadline, until: float) -> "Connection":
        # A kept connection that dies under a write looks exactly like a drop after the commit.
        kept = self._pool.take(origin) if deadline.send_by is None else None
        connection = kept or self._connector.connect(origin, until)
        if deadline.send_by is not None and time.time() > deadline.send_by:
            connection.close()
            raise Overdue
        if time.monotonic() >= until:
            connection.close()
            raise TimeoutError
        return connection

    @cached_property
    def _connector(self) -> "Connector":
        from bridge.soap.http_connection import Connector

        return Connector()
