"""One client's HTTP connection: uvicorn's protocol, with the time-out on receiving a request that uvicorn lacks."""

import asyncio
import socket
from enum import Enum, auto

import h11
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from bridge.server.transports.listener import Listener

KEEP_ALIVE_TIMEOUT = 75  # longer than a load balancer's, which would otherwise send into a closed connection
_REQUEST_TIMEOUT = 20.0
_MIN_BYTES_PER_SECOND = 8192  # a request that keeps up this pace never times out


class _Phase(Enum):
    RECEIVING = auto()
    ANSWERING = auto()
    FLUSHING = auto()
    """The client has yet to read what was sent to it."""
    KEPT_ALIVE = auto()


class HttpConnection(H11Protocol):
    """Closes itself if a request is overdue, and tells the listener when it is idle. An answer has no time-out."""

    def __init__(self, config: Config, server_state: ServerState, listener: Listener, client: socket.socket) -> None:
        super().__init__(config, server_state, app_state={})
        self._listener = listener
        self._client = client
        self._phase: _Phase | None = None
        self._timeout: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._update_phase()

    def data_received(self, data: bytes) -> None:
        if self._phase is _Phase.RECEIVING and self._timeout:
            extended = self._timeout.when() + len(data) / _MIN_BYTES_PER_SECOND
            self._close_in(min(extended - self.loop.time(), _REQUEST_TIMEOUT))
        super().data_received(data)
        self._update_phase()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._update_phase()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update_phase()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_phase()

    def connection_lost(self, exc: Exception | None) -> None:
        self._listener.forget(self._client)
        self._cancel_timeout()
        super().connection_lost(exc)
        if self.timeout_keep_alive_task:  # after a reset, uvicorn's timer would hold on to this and its last request
            self.timeout_keep_alive_task.cancel()

    def _current_phase(self) -> _Phase:
        if self.flow.write_paused or self.transport.is_closing():
            return _Phase.FLUSHING
        if self.conn.their_state is h11.SEND_BODY:
            return _Phase.RECEIVING
        if self.conn.their_state is not h11.IDLE:
            return _Phase.ANSWERING
        partial_headers, _ = self.conn.trailing_data
        return _Phase.KEPT_ALIVE if self.cycle and not partial_headers else _Phase.RECEIVING

    def _update_phase(self) -> None:
        phase = self._current_phase()
        if phase is self._phase:
            return
        self._phase = phase
        self._cancel_timeout()
        if phase is _Phase.ANSWERING:
            self._listener.mark_busy(self._client)
        else:
            self._listener.mark_idle(self._client)
        if phase is _Phase.RECEIVING:
            self._close_in(_REQUEST_TIMEOUT)
        elif phase is _Phase.KEPT_ALIVE and not self.timeout_keep_alive_task:
            self._close_in(self.timeout_keep_alive)  # uvicorn sets no timer if a body ends after its answer

    def _close_in(self, seconds: float) -> None:
        self._cancel_timeout()
        self._timeout = self.loop.call_later(seconds, self.transport.close)

    def _cancel_timeout(self) -> None:
        if self._timeout:
            self._timeout.cancel()
            self._timeout = None
