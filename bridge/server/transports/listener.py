"""Accepts connections up to a limit, and makes room for new ones by closing those that have been idle longest."""

import asyncio
import logging
import socket
import ssl
import sys
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 4096
_HANDSHAKE_TIMEOUT = 20.0
_GRACE = 0.5  # seconds of idleness before a connection can be evicted, so that a new client gets to send its request
_RETRY_DELAY = 0.05


def connection_limit() -> int:
    """At most half of the process's file descriptors: the backend, the store and the audit log need the rest."""
    if sys.platform == "win32":
        return _MAX_CONNECTIONS
    import resource

    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return _MAX_CONNECTIONS
    return min(_MAX_CONNECTIONS, descriptors // 2)


class Listener:
    """Keeps at most `limit` connections. One is idle whenever it waits for its client, as its protocol reports."""

    def __init__(self, listening: socket.socket, tls: ssl.SSLContext | None, limit: int) -> None:
        self.limit = limit
        self._listening = listening
        self._tls = tls
        self._open: set[socket.socket] = set()
        self._idle_since: OrderedDict[socket.socket, float] = OrderedDict()
        self._handshakes: set[asyncio.Task[None]] = set()

    @property
    def is_nearly_full(self) -> bool:
        """Whether over seven eighths of the connections are busy, and so cannot be closed to make room."""
        return len(self._open) - len(self._idle_since) > self.limit * 7 // 8

    async def accept_forever(self, new_protocol: "ProtocolFactory") -> None:
        """Give each connection a protocol. When cancelled, close the listening socket and leave the connections."""
        with self._listening:
            self._listening.setblocking(False)
            while True:
                client = await self._accept()
                await self._make_room()
                self._open.add(client)
                self.mark_idle(client)
                handshake = asyncio.create_task(self._connect(client, new_protocol))
                self._handshakes.add(handshake)
                handshake.add_done_callback(self._handshakes.discard)

    def mark_idle(self, client: socket.socket) -> None:
        if client in self._open:
            self._idle_since[client] = time.monotonic()
            self._idle_since.move_to_end(client)

    def mark_busy(self, client: socket.socket) -> None:
        self._idle_since.pop(client, None)

    def forget(self, client: socket.socket) -> None:
        self._open.discard(client)
        self._idle_since.pop(client, None)

    async def _accept(self) -> socket.socket:
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._listening)
            except ConnectionError:  # the client gave up while it was queued
                continue
            except OSError as error:  # most likely, something else has used up the file descriptors
                log.warning("Cannot accept a connection: %s", error)
                self._evict_longest_idle()
                await asyncio.sleep(_RETRY_DELAY)
            else:
                return client

    async def _make_room(self) -> None:
        while len(self._open) >= self.limit:
            log.warning("All %d connections are in use, so idle ones are being closed", self.limit)
            evicted = self._evict_longest_idle()
            await asyncio.sleep(0 if evicted else _RETRY_DELAY)

    def _evict_longest_idle(self) -> bool:
        if not self._idle_since:
            return False
        client, since = next(iter(self._idle_since.items()))
        if time.monotonic() - since < _GRACE:
            return False
        self.forget(client)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)  # asyncio then closes it, even in a TLS handshake or with data unsent
        return True

    async def _connect(self, client: socket.socket, new_protocol: "ProtocolFactory") -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: new_protocol(self, client),
                client,
                ssl=self._tls,
                ssl_handshake_timeout=_HANDSHAKE_TIMEOUT if self._tls else None,
            )
        except OSError:  # the TLS handshake failed or timed out
            self.forget(client)


ProtocolFactory = Callable[[Listener, socket.socket], asyncio.Protocol]
