"""Connections on which every step, from the name lookup to the last byte, ends by one deadline."""

import contextlib
import errno
import queue
import re
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from typing import Any

from bridge.backends.soap.wire.http.request import Origin, Request

PIECE = 64 * 1024

_Address = tuple[socket.AddressFamily, socket.SocketKind, int, str, Any]
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_REFUSAL = re.compile(rb"^HTTP/1\.\d +[3-5]\d\d", re.MULTILINE)
# select() fails on descriptors past 1023, except on Windows, which has nothing else.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_LONGEST_WAIT = 2_000_000.0
"""Seconds. poll() takes milliseconds in 32 bits, and an endless time-out would overflow them."""


def time_left(until: float) -> float:
    left = until - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return min(left, _LONGEST_WAIT)


class Connection:
    """One socket, used by one thread at a time. `until` is always a reading of `time.monotonic`."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self.unread = bytearray()
        """Received, and not yet taken by a reader."""
        self.reusable = True
        self.logged_in = False
        """Whether the server has tied a login to this connection, as NTLM does."""

    def start_tls(self, context: ssl.SSLContext, host: str, until: float) -> None:
        self._socket = secured = context.wrap_socket(
            self._socket, server_hostname=host, do_handshake_on_connect=False, suppress_ragged_eofs=False
        )
        secured.settimeout(time_left(until))
        secured.do_handshake()

    @property
    def certificate(self) -> bytes | None:
        """The server's, in DER."""
        return self._socket.getpeercert(binary_form=True) if isinstance(self._socket, ssl.SSLSocket) else None

    def send(self, request: Request, until: float) -> None:
        """Send the request, or as much as the server takes before it refuses or hangs up: its answer says which."""
        self._socket.setblocking(False)
        body = memoryview(request.body)
        try:
            # One packet for a small request: some old servers read only once.
            finished = self._send(memoryview(request.head + body[:PIECE]), until) and self._send(body[PIECE:], until)
        except TimeoutError:
            raise
        except OSError:
            finished = False
        self.reusable = finished

    def receive(self, until: float) -> bool:
        """Wait for more bytes in `unread`. False when the server has closed the connection."""
        self._socket.settimeout(time_left(until))
        return self._receive()

    def is_quiet(self) -> bool:
        """False if the server closed this idle connection, or sent bytes that would pass for the next reply."""
        try:
            self._socket.setblocking(False)
            self._socket.recv(1)
        except OSError as error:
            return isinstance(error, _WOULD_BLOCK)
        return False

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.close()

    def _receive(self) -> bool:
        try:
            data = self._socket.recv(PIECE)
        except ssl.SSLEOFError as error:
            # Many servers close without ending TLS, which is fine, but before Python 3.13 a reset raises this too.
            # OpenSSL 3 names the close; with older ones, only the socket can tell.
            if getattr(error, "reason", None) == "UNEXPECTED_EOF_WHILE_READING" or self._has_peer():
                return False
            raise ConnectionResetError(errno.ECONNRESET, "Connection reset by peer") from None
        self.unread += data
        return bool(data)

    def _has_peer(self) -> bool:
        try:
            self._socket.getpeername()
        except OSError:
            return False
        return True

    def _send(self, data: memoryview, until: float) -> bool:
        while data:
            try:
                data = data[self._socket.send(data[:PIECE]) :]
            except _WOULD_BLOCK:
                if not self._wait_for_room(until):
                    return False
            if data:
                time_left(until)
        return True

    def _wait_for_room(self, until: float) -> bool:
        """False if the server wants no more. Bytes alone do not show that: they may be a 100 or a TLS ticket."""
        listening = selectors.EVENT_READ if len(self.unread) < PIECE else 0
        with _Selector() as selector:
            selector.register(self._socket, selectors.EVENT_WRITE | listening)
            selector.select(time_left(until))
        if not listening:
            return True
        try:
            return self._receive() and not _REFUSAL.search(self.unread)
        except _WOULD_BLOCK:
            return True


def dial(origin: Origin, until: float) -> Connection:
    """A plain connection."""
    sock = _dial(_resolve(origin, until), until)
    with contextlib.suppress(OSError):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Connection(sock)


def _resolve(origin: Origin, until: float) -> Sequence[_Address]:
    with contextlib.suppress(socket.gaierror):
        return socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)

    answers: queue.SimpleQueue[Sequence[_Address] | OSError] = queue.SimpleQueue()

    def look_up() -> None:
        try:
            answers.put(socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM))
        except OSError as error:
            answers.put(error)

    # The system's resolver takes no time-out and cannot be interrupted, only left behind.
    threading.Thread(target=look_up, name="name-lookup", daemon=True).start()
    try:
        answer = answers.get(timeout=time_left(until))
    except queue.Empty:
        raise socket.gaierror(socket.EAI_AGAIN, "the lookup timed out") from None
    if isinstance(answer, OSError):
        raise answer
    return answer


def _dial(addresses: Sequence[_Address], until: float) -> socket.socket:
    for address in addresses[:-1]:
        # An address that swallows packets must leave time for the others.
        with contextlib.suppress(OSError):
            return _dial_one(address, time_left(until) / 2)
    return _dial_one(addresses[-1], time_left(until))


def _dial_one(address: _Address, timeout: float) -> socket.socket:
    family, kind, protocol, _, where = address
    sock = socket.socket(family, kind, protocol)
    try:
        sock.settimeout(timeout)
        sock.connect(where)
    except BaseException:
        sock.close()
        raise
    return sock
