"""HTTP on cheroot: whole requests in, and replies out that may be cut short or never sent."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from typing import Any

from cheroot import wsgi

HOST = "127.0.0.1"
THREADS = 96
MAX_BODY_BYTES = 1024 * 1024


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    query: str
    address: str
    charset: str | None
    body: bytes | None
    """None if it was too large or did not arrive whole."""


@dataclass(frozen=True)
class HttpReply:
    status: HTTPStatus
    content_type: str
    body: bytes
    cut_short: bool = False


Handler = Callable[[HttpRequest], HttpReply | None]
"""None closes the connection without a byte of reply."""


class WebServer(wsgi.Server):
    keep_alive_conn_limit = 200
    expiration_interval = 0.05  # also how soon it notices stop()

    def __init__(self, port: int, handler: Handler) -> None:
        super().__init__((HOST, port), _application(handler), THREADS, "ORDSYS", request_queue_size=256, timeout=60)
        self.gateway = HangUpGateway
        self.shutdown_timeout = 0.2

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.bind_addr[1]}/"

    @staticmethod
    def bind_socket(socket_: socket.socket, bind_addr: tuple[str, int]) -> socket.socket:
        # cheroot leaves this off for port 0, and then the port that it was given cannot be taken again for a minute.
        if os.name == "posix":
            socket_.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        socket_.bind(bind_addr)
        return socket_

    def process_conn(self, conn: Any) -> None:
        # cheroot gives a new connection a thread at once; a silent one should wait with the idle ones instead.
        if conn.last_used is None:
            self.put_conn(conn)
        else:
            super().process_conn(conn)


class HangUpGateway(wsgi.Gateway_10):
    """WSGI has no way to drop a connection, so the application gets cheroot's own request too."""

    def get_environ(self) -> Any:
        return super().get_environ() | {"cheroot.request": self.req}  # type: ignore[no-untyped-call]


def _application(handler: Handler) -> Callable[[dict[str, Any], Callable[..., object]], list[bytes]]:
    def application(environ: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
        exchange = environ["cheroot.request"]
        request = _request(environ)
        reply = handler(request)
        if reply is None:
            exchange.sent_headers = exchange.close_connection = True
            return []
        if reply.cut_short or request.body is None:
            exchange.close_connection = True
        headers = [("Content-Type", reply.content_type), ("Content-Length", str(len(reply.body)))]
        start_response(f"{reply.status.value} {reply.status.phrase}", headers)
        if request.method == "HEAD":
            return []
        return [reply.body[: len(reply.body) // 2] if reply.cut_short else reply.body]

    return application


def _request(environ: dict[str, Any]) -> HttpRequest:
    headers = Message()
    headers["Content-Type"] = environ.get("CONTENT_TYPE", "")
    return HttpRequest(
        method=environ["REQUEST_METHOD"],
        path=environ["PATH_INFO"],
        query=environ["QUERY_STRING"],
        address=f"http://{HOST}:{environ['SERVER_PORT']}/",
        charset=headers.get_content_charset(),
        body=_body(environ),
    )


def _body(environ: dict[str, Any]) -> bytes | None:
    stream = environ["wsgi.input"]
    try:
        promised = int(environ.get("CONTENT_LENGTH") or 0)
        if promised < 0:
            return None
        body: bytes = stream.read(MAX_BODY_BYTES + 1)
        if len(body) <= MAX_BODY_BYTES:
            return body if len(body) >= promised else None
        # Closing on unread bytes resets the connection, and the caller would never see the fault.
        while stream.read(MAX_BODY_BYTES):
            pass
    except ValueError:  # broken chunked encoding
        pass
    return None
