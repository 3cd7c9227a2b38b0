"""Worker processes: started when needed, ended when they hang, and replaced when they die."""

import json
import logging
import subprocess
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

from bridge.backends.interface import NotSent, ReplyTooLarge, SentTooLate
from bridge.backends.python.environment.processes import end
from bridge.errors import Json

_log = logging.getLogger(__name__)

_MOST_WORKERS = 4
_PATIENCE = 0.25
"""Seconds that a call waits for a busy worker before another is started, which has to import everything again."""
_START_SECONDS = 20.0
_BOOT = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("_bridge_worker", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("_bridge_worker.serving").main()
"""


class Hung(Exception):
    pass


class Died(Exception):
    """The message says how."""


@dataclass(frozen=True, slots=True)
class Launch:
    command: tuple[str, ...]
    variables: Mapping[str, str]
    folder: Path
    setup: Json
    reply_bytes: int


class Worker:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        self._printed: deque[bytes] = deque()
        self.loaded: set[str] = set()
        """The functions that the running process has imported."""

    def start(self) -> None:
        """Unless it is running. Raises `NotSent`."""
        if self._process and self._process.poll() is None:
            return
        self.stop()
        self.loaded.clear()
        launch, pipe = self._launch, subprocess.PIPE
        try:
            self._process = process = subprocess.Popen(
                [*launch.command, "-I", "-c", _BOOT, str(Path(__file__).parents[1] / "worker" / "__init__.py")],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=launch.variables,
                cwd=launch.folder,
                start_new_session=True,
            )
            self._lines, self._printed = SimpleQueue(), deque(maxlen=4)
            threading.Thread(target=self._listen, args=(process.stdout, self._lines), daemon=True).start()
            threading.Thread(target=_drain, args=(process.stderr, self._printed), daemon=True).start()
            self.exchange(launch.setup, _START_SECONDS)
        except (OSError, Hung, Died) as error:
            raise NotSent(f"The Python worker did not start: {str(error) or 'it hung'}.") from None

    def exchange(self, request: Json, timeout: float) -> dict[str, Json]:
        """Raises `Hung`, `Died` or `ReplyTooLarge`, after which the process is gone."""
        process = self._process
        if not (process and process.stdin):
            raise Died("the bridge is stopping")
        with suppress(OSError, ValueError):  # if it has died, its silence says so below
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        try:
            line = self._lines.get(timeout=timeout)
        except Empty:
            self.stop()
            raise Hung from None
        with suppress(ValueError):
            if line.endswith(b"\n") and isinstance(reply := json.loads(line), dict):
                return reply
        self.stop()
        if len(line) >= self._launch.reply_bytes:
            raise ReplyTooLarge(f"The result is larger than {self._launch.reply_bytes} bytes.")
        _log.warning("A Python worker died. It last printed: %r", b"".join(self._printed.copy())[-1000:])
        code = process.returncode
        raise Died(f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            end(process)
            with suppress(OSError):
                process.stdin.close()

    def _listen(self, pipe: IO[bytes], lines: SimpleQueue[bytes]) -> None:
        with pipe:
            while line := pipe.readline(self._launch.reply_bytes):
                lines.put(line)
        lines.put(b"")


class Workers:
    """Old code keeps state in its modules, so the first worker takes every call that might change or need any.

    The others only keep harmless calls from waiting behind one that hangs, while no such state can exist.
    """

    def __init__(self, launch: Launch) -> None:
        self._all = [Worker(launch) for _ in range(_MOST_WORKERS)]
        self._busy: set[Worker] = set()
        self._turn = threading.Condition()
        self._has_state = False
        self._closed = False

    @contextmanager
    def one(self, harmless: bool, timeout: float) -> Iterator[Worker]:
        """Raises `NotSent`."""
        with self._turn:
            self._turn.wait_for(lambda: self._all[0] not in self._busy, min(_PATIENCE, timeout))
            # A little longer than a call may take, so as to outlast one that hangs.
            worker = self._turn.wait_for(lambda: self._free(harmless), timeout + 1)
            if not worker or self._closed:
                raise SentTooLate("The Python code is busy with other calls.")
            self._busy.add(worker)
            self._has_state |= not harmless
        try:
            worker.start()
            yield worker
        finally:
            with self._turn:
                self._busy.discard(worker)
                self._turn.notify_all()

    def close(self) -> None:
        with self._turn:
            self._closed = True
        for worker in self._all:
            worker.stop()

    def _free(self, harmless: bool) -> Worker | None:
        able = self._all if harmless and not self._has_state else self._all[:1]
        return next((worker for worker in able if worker not in self._busy), None)


def _drain(pipe: IO[bytes], printed: deque[bytes]) -> None:
    with pipe:
        while chunk := pipe.readline(65_536):
            printed.append(chunk)
