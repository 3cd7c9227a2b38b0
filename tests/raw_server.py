"""A loopback server whose every byte is scripted, for replies that no real server would give on request.

    with RawServer(answering(reply(b"<ok/>"))) as server:
        ...  # call server.url, then look at server.requests

A script is a function of one `Peer`. It runs in a thread for each connection, which is closed when it returns.
"""

import contextlib
import socket
import struct
import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Received:
    line: str
    headers: dict
    """By lower-case name."""
    body: bytes
    connection: int
    """Counted from 0, in the order of arrival."""


def reply(body=b"", status=200, headers=None):
    """A well-formed reply. A header whose value is None is left out."""
    fields = {"Content-Length": len(body), **(headers or {})}
    lines = [f"{name}: {value}\r\n" for name, value in fields.items() if value is not None]
    return f"HTTP/1.1 {status} Status\r\n{''.join(lines)}\r\n".encode() + body


def answering(*replies):
    """Keeps the connection alive and sends the replies in turn, across connections; the last one repeats."""
    waiting = list(replies)

    def script(peer):
        while peer.read_request():
            peer.send(waiting.pop(0) if len(waiting) > 1 else waiting[0])

    return script


def closing_after(data):
    """Reads one request, sends `data` and closes."""

    def script(peer):
        peer.read_request()
        peer.send(data)

    return script


class Peer:
    def __init__(self, server, sock, number):
        self.socket = sock
        self.number = number
        self._server = server
        self._file = sock.makefile("rb")

    def read_request(self, *, body=True):
        """The next request, which is also recorded. None if the client has closed instead."""
        line = self._file.readline()
        if not line:
            return None
        headers = {}
        while field := self._file.readline().strip():
            name, _, value = field.decode().partition(":")
            headers[name.lower()] = value.strip()
        content = self.read(int(headers.get("content-length", 0))) if body else b""
        request = Received(line.decode().strip(), headers, content, self.number)
        self._server.requests.append(request)
        return request

    def read(self, size=-1):
        return self._file.read(size)

    def send(self, data):
        self.socket.sendall(data)

    def drip(self, data, pause):
        for byte in data:
            self.send(bytes([byte]))
            if self._server.stopping.wait(pause):
                return

    def hang(self):
        """Neither read nor close, until the server stops."""
        self._server.stopping.wait()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self):
        self._file.close()
        self.socket.close()


class RawServer:
    def __init__(self, script, *, host="127.0.0.1", tls=None):
        """`tls` is a server-side `ssl.SSLContext`."""
        ipv6 = ":" in host
        self._listener = socket.create_server((host, 0), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
        self._script = script
        self._tls = tls
        self._sockets = []
        self._threads = []
        self._errors = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.address = self._listener.getsockname()[:2]
        self.port = self.address[1]
        self.url = f"{'https' if tls else 'http'}://{f'[{host}]' if ipv6 else host}:{self.port}"
        self.requests = []
        self.lingers = True
        """Whether it waits for the client to close after a failed TLS handshake."""
        self.stopping = threading.Event()
        self.finished = threading.Semaphore(0)
        """Released each time that a script has returned and its connection is closed."""

    @property
    def connections(self):
        return len(self._threads)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        # Closing a listener does not wake accept() on every system; a connection does.
        with contextlib.suppress(OSError):
            socket.create_connection(self.address).close()
        self._acceptor.join()
        self._listener.close()
        for sock in self._sockets:
            with contextlib.suppress(OSError):
                # SSLSocket.shutdown would take the TLS layer away from under a running script.
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        if self._errors:
            raise self._errors[0]

    def _accept(self):
        while True:
            sock, _ = self._listener.accept()
            if self.stopping.is_set():
                sock.close()
                return
            with contextlib.suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls:
                    sock = self._tls.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
            thread = threading.Thread(target=self._serve, args=(sock, self.connections), daemon=True)
            self._sockets.append(sock)
            self._threads.append(thread)
            thread.start()

    def _handshake(self, sock):
        try:
            sock.do_handshake()
        except OSError:
            # Closing on unread bytes sends a reset, which can overtake the alert that says why.
            while self.lingers and socket.socket.recv(sock, 65536):
                pass
            raise

    def _serve(self, sock, number):
        try:
            # A client may hang up at any point.
            with contextlib.suppress(OSError), contextlib.closing(Peer(self, sock, number)) as peer:
                if self._tls:
                    self._handshake(sock)
                self._script(peer)
        except Exception as error:
            self._errors.append(error)
        finally:
            self.finished.release()
