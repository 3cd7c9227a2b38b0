"""The way to one origin for one request. The legs of a handshake share its connection and its deadline."""

import time
from dataclasses import replace

from bridge.backends.interface import CallError, Deadline
from bridge.backends.soap.wire import failures
from bridge.backends.soap.wire.failures import Malformed, Overdue, Oversized
from bridge.backends.soap.wire.http.connection import Connection
from bridge.backends.soap.wire.http.connector import Connector, ProxyUnreachable, require_passage
from bridge.backends.soap.wire.http.exchange import exchange
from bridge.backends.soap.wire.http.pool import Pool
from bridge.backends.soap.wire.http.request import Origin, Request
from bridge.backends.soap.wire.http.response import Response


class Line:
    def __init__(
        self, origin: Origin, connector: Connector, pool: Pool, deadline: Deadline, until: float, max_bytes: int
    ) -> None:
        self._origin = origin
        self._connector = connector
        self._pool = pool
        self._deadline = deadline
        self._until = until
        self._max_bytes = max_bytes
        self._connection: Connection | None = None

    @property
    def for_write(self) -> bool:
        return self._deadline.send_by is not None

    @property
    def is_open(self) -> bool:
        """Whether the next request would go on the same connection as the last."""
        return self._connection is not None and self._connection.is_quiet()

    def connection(self) -> Connection:
        """The one that the next request goes on. Raises `NotSent`."""
        if self._connection is None:
            # A kept connection that dies under a write looks exactly like a drop after the commit.
            kept = None if self.for_write else self._pool.take(self._origin)
            self._connection = kept or self._connect()
        return self._connection

    def handshake(self, request: Request) -> Response:
        """Send a request that holds no call. However that fails, the call was not sent."""
        try:
            return self.send(request)
        except CallError as error:
            if request.method == "GET":  # no call follows: it may have been the document itself
                raise
            raise failures.before_the_call(error) from None

    def send(self, request: Request) -> Response:
        connection, origin, timeout = self.connection(), str(self._origin), self._deadline.timeout
        if proxy := self._connector.proxy(self._origin) if self._origin.scheme == "http" else None:
            request = replace(request.adding(proxy.headers), target=origin + request.target)
        whole = False
        try:
            self._require_time()
            response = exchange(connection, request, self._until, self._max_bytes)
            whole = True
        except (OSError, EOFError, Malformed, Oversized) as error:
            raise failures.after_sending(error, origin, timeout) from error
        finally:
            if not (whole and connection.reusable):
                self.hang_up()
        if proxy:
            require_passage(response, proxy)
        return response

    def hang_up(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def release(self) -> None:
        if self._connection and not self.for_write:
            self._pool.keep(self._origin, self._connection)
            self._connection = None
        self.hang_up()

    def _require_time(self) -> None:
        if self._deadline.send_by is not None and time.time() > self._deadline.send_by:
            raise failures.before_sending(Overdue(), str(self._origin), self._deadline.timeout)
        if time.monotonic() >= self._until:
            raise failures.before_sending(TimeoutError(), str(self._origin), self._deadline.timeout)

    def _connect(self) -> Connection:
        try:
            return self._connector.connect(self._origin, self._until)
        except ProxyUnreachable as error:
            raise failures.proxy_unreachable(error.cause, str(error.proxy), self._deadline.timeout) from error
        except OSError as error:
            raise failures.before_sending(error, str(self._origin), self._deadline.timeout) from error
