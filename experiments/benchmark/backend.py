"""The benchmark's service as a process. It answers from memory, so that nearly all of a call's time is the caller's."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from http.client import HTTPConnection
from typing import Any

from cheroot import wsgi

from experiments.benchmark import contract
from harness.child_process import child_process
from legacy_spyne_service.ceiling import Ceiling

_HOST = "127.0.0.1"
_NESTED_PATH = "/nested"
_NUMBER = re.compile(rb"[<:](Id|DelayMs|Count)\b[^>]*>([0-9]+)<")
_BUSY = contract.envelope("<s:Fault><faultcode>s:Server</faultcode><faultstring>SYSTEM BUSY</faultstring></s:Fault>")


@dataclass(frozen=True)
class Arrival:
    time: float
    served: bool


@dataclass(frozen=True)
class Backend:
    port: int

    @property
    def endpoint(self) -> str:
        return f"http://{_HOST}:{self.port}/"

    @property
    def nested_endpoint(self) -> str:
        """Where `ListOrders` answers with rows that are not flat."""
        return f"http://{_HOST}:{self.port}{_NESTED_PATH}"

    def prepare(self, rows: int, *, nested: bool = False) -> int:
        """Have the reply with this many rows made now, so that no caller waits for that. Returns its size."""
        with closing(HTTPConnection(_HOST, self.port, timeout=120)) as connection:
            connection.request("POST", _NESTED_PATH if nested else "/", f"<Count>{rows}</Count>")
            return len(connection.getresponse().read())

    def begin_log(self, ceiling: int = 0) -> list[Arrival]:
        """Set the most calls in a sliding second, with 0 for no limit, and return the arrivals since the last time."""
        with closing(HTTPConnection(_HOST, self.port, timeout=30)) as connection:
            connection.request("PUT", f"/{ceiling}")
            return [Arrival(*each) for each in json.load(connection.getresponse())]


@contextmanager
def running_backend() -> Iterator[Backend]:
    command = [sys.executable, "-m", __name__]
    with child_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Backend(int(process.stdout.readline()))


class _Service:
    def __init__(self) -> None:
        self._reply = lru_cache(64)(contract.reply)
        self._lock = threading.Lock()
        self._ceiling, self._limit = Ceiling(), 0
        self._log: list[tuple[float, bool]] = []

    def __call__(self, environ: dict[str, Any], respond: Callable[..., object]) -> list[bytes]:
        if environ["REQUEST_METHOD"] == "PUT":
            status, body = "200 OK", self._begin_log(int(environ["PATH_INFO"].lstrip("/")))
        else:
            status, body = self._call(environ["wsgi.input"].read(), environ["PATH_INFO"] == _NESTED_PATH)
        respond(status, [("Content-Type", "text/xml; charset=utf-8"), ("Content-Length", str(len(body)))])
        return [body[at : at + 2**20] for at in range(0, len(body), 2**20)]

    def _begin_log(self, limit: int) -> bytes:
        with self._lock:
            log, self._log, self._ceiling, self._limit = self._log, [], Ceiling(), limit
        return json.dumps(log).encode()

    def _call(self, request: bytes, nested: bool) -> tuple[str, bytes]:
        with self._lock:
            now = time.time()
            served = self._ceiling.admits(now, self._limit)
            self._log.append((now, served))
        if not served:
            return "500 Internal Server Error", _BUSY
        given = {name: int(digits) for name, digits in _NUMBER.findall(request)}
        if b"Count" in given:
            return "200 OK", self._reply("ListOrders", range(given[b"Count"]), nested=nested)
        if b"Id" not in given:  # its sender was killed between the headers and the body
            return "400 Bad Request", b""
        if given[b"DelayMs"]:
            time.sleep(given[b"DelayMs"] / 1000)
        return "200 OK", contract.reply("GetOrder", range(given[b"Id"], given[b"Id"] + 1))


def _serve_until_input_ends() -> None:
    server = wsgi.Server((_HOST, 0), _Service(), numthreads=64, request_queue_size=512, timeout=3600)
    server.keep_alive_conn_limit = 512
    server.prepare()
    threading.Thread(target=server.serve, daemon=True).start()
    print(server.bind_addr[1], flush=True)
    sys.stdin.read()
    server.stop()


if __name__ == "__main__":
    _serve_until_input_ends()
