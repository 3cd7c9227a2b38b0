"""The stand-in as a real process, with its database and its fault injection at hand."""

import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

from legacy_spyne_service.database import restore_seed
from legacy_spyne_service.traffic import Ending, Fault

__all__ = ["Arrival", "Ending", "Fault", "StandIn"]

HOST = "127.0.0.1"
PATIENCE_S = 30.0


@dataclass(frozen=True)
class Arrival:
    time: float
    """Unix time."""
    operation: str
    """Empty if the request was malformed."""
    ending: str
    """An `Ending` or an error number such as ERR-3007: what the service did, whatever became of its reply."""
    injected: Fault | None


class StandIn:
    """Runs the service on a free port, with its database in `folder`, for the length of a `with` block."""

    def __init__(self, folder: Path, ceiling: int = 0, latency: float = 0.0) -> None:
        self.db = Path(folder) / "orders.db"
        self.port = 0
        self._flags = ["--ceiling", str(ceiling), "--latency", str(latency), "--faults", "--exit-with-stdin"]

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port}/"

    @property
    def wsdl(self) -> str:
        return f"{self.endpoint}?wsdl"

    def query(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        """Run one statement on the database file, and commit."""
        with closing(sqlite3.connect(self.db, timeout=PATIENCE_S)) as db, db:
            db.execute("PRAGMA synchronous = NORMAL")
            return db.execute(sql, params).fetchall()

    def reset(self) -> None:
        """Back to the seed data and the starting conditions. Calls that are still waiting never commit."""
        self._control("POST", "reset")
        restore_seed(self.db)

    def set_latency(self, seconds: float) -> None:
        self._control("POST", "set", latency=seconds)

    def set_ceiling(self, calls_per_second: int) -> None:
        self._control("POST", "set", ceiling=calls_per_second)

    def set_outage(self, on: bool) -> None:
        """While on, calls and WSDL fetches get a 503 page."""
        self._control("POST", "set", outage=on)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Connections are refused inside the block. Then a new process has the same port and data, and an empty log."""
        self._stop()
        try:
            yield
        finally:
            self._start()

    def arm(self, operation: str, fault: Fault, *, nth: int = 1, seconds: float = 0.0) -> None:
        """Inject `fault` once, into the nth next call of `operation`. LATE and HOLD need `seconds`."""
        self._control("POST", "arm", operation=operation, fault=fault, nth=nth, seconds=seconds)

    def release(self) -> None:
        """Let the calls that are now held send their replies."""
        self._control("POST", "release")

    def arrivals(self) -> list[Arrival]:
        return [
            Arrival(row["time"], row["operation"], row["ending"], Fault(row["injected"]) if row["injected"] else None)
            for row in self._control("GET", "log")["arrivals"]
        ]

    def clear_arrivals(self) -> None:
        self._control("DELETE", "log")

    def wait_until(self, condition: Callable[[list[Arrival]], object], timeout: float = PATIENCE_S) -> list[Arrival]:
        give_up = time.monotonic() + timeout
        while not condition(arrivals := self.arrivals()):
            if time.monotonic() > give_up:
                raise TimeoutError(f"still waiting after {timeout} s; the arrivals are {arrivals}")
            time.sleep(0.01)
        return arrivals

    def wait_until_held(self, timeout: float = PATIENCE_S) -> list[Arrival]:
        """Return once a call armed with HOLD has committed, and its reply is being kept back."""
        return self.wait_until(lambda log: any(call.ending == Ending.HELD for call in log), timeout)

    def wait_until_idle(self, timeout: float = PATIENCE_S) -> list[Arrival]:
        """Return once every call in the log has ended, late ones included."""
        return self.wait_until(lambda log: all(c.ending not in (Ending.RUNNING, Ending.HELD) for c in log), timeout)

    def _start(self) -> None:
        command = [sys.executable, "-m", "legacy_spyne_service", "--db", str(self.db), "--port", str(self.port)]
        self._process = subprocess.Popen(command + self._flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdout is not None
        ready = self._process.stdout.readline().decode().strip()
        if not ready.endswith("/?wsdl"):
            self._stop()
            raise RuntimeError(f"the stand-in exited with {self._process.returncode}; its stderr says why")
        self.port = int(ready.removesuffix("/?wsdl").rpartition(":")[2])

    def _stop(self) -> None:
        try:
            if self._process.returncode is None:
                self._process.communicate(timeout=PATIENCE_S)  # closes its stdin
        finally:
            self._process.kill()

    def _control(self, method: str, route: str, **fields: object) -> Any:
        with closing(HTTPConnection(HOST, self.port, timeout=PATIENCE_S)) as connection:
            connection.request(method, f"/_faults/{route}", json.dumps(fields).encode() if fields else None)
            answer = json.load(connection.getresponse())
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer
