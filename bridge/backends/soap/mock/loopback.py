"""An HTTP server on a loopback port, for the mock and the relay."""

import os
import socket
import threading
from concurrent.futures import Future

from cheroot.server import Gateway, HTTPServer

from bridge.errors import UsageError

HOST = "127.0.0.1"

_THREADS = 96


class LoopbackServer(HTTPServer):
    keep_alive_conn_limit = 256
    expiration_interval = 0.05  # also how soon it notices stop()

    def __init__(self, port: int, gateway: type[Gateway]) -> None:
        super().__init__((HOST, port), gateway, minthreads=_THREADS)
        self.request_queue_size = 256
        self.timeout = 60
        self.shutdown_timeout = 1

    def start_serving(self) -> int:
        """Serve until `stop`, in threads that never keep the process alive. Returns the port; raises `UsageError`."""
        port: Future[int] = Future()

        def serve() -> None:
            try:
                self.prepare()  # the workers that it starts are daemons only if this thread is one
            except Exception as error:
                port.set_exception(error)
            else:
                port.set_result(int(self.bind_addr[1]))
                self.serve()

        threading.Thread(target=serve, name="loopback", daemon=True).start()
        return port.result()

    @staticmethod
    def bind_socket(socket_: socket.socket, bind_addr: tuple[str, int]) -> socket.socket:
        # cheroot leaves this off for port 0, and then the port that it was given cannot be taken again for a minute.
        if os.name == "posix":
            socket_.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            socket_.bind(bind_addr)
        except OSError as error:
            socket_.close()
            cause = f"cannot listen on {HOST}:{bind_addr[1]} ({error.strerror})"
            raise UsageError(f"{cause}: choose another --port, or 0 for a free one") from error
        return socket_
