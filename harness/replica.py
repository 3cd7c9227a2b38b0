"""`legacy-bridge serve --http` as a real process on a free loopback port."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from secrets import token_urlsafe
from typing import Self

from bridge.workbench.rehearsal.mcp_client import BRIDGE
from harness.stand_in import StandIn

_TIMEOUT_S = 120.0


class Replica:
    """Runs for the length of a `with` block. Its log and its own state folder are in `folder`."""

    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        self.url: str | None = None
        """None while it is down."""
        self._command = [*BRIDGE, "serve", "--http", "127.0.0.1:0", *flags]
        self._environment = {**os.environ, "HOME": str(folder), "XDG_STATE_HOME": str(folder)}
        self._log = folder / "stderr.log"
        folder.mkdir(parents=True, exist_ok=True)
        self._log.touch()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def start(self) -> None:
        earlier, give_up = len(self.log), time.monotonic() + _TIMEOUT_S
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stderr=log, env=self._environment)
        while not (serving := re.search(r"http://127\.0\.0\.1:\d+/mcp", self.log[earlier:])):
            if self.process.poll() is not None or time.monotonic() > give_up:
                self.kill()
                raise RuntimeError(f"the bridge did not start: {self.log[earlier:]}")
            time.sleep(0.02)
        self.url = serving[0]

    def kill(self) -> None:
        self.url = None
        self.process.kill()
        self.process.wait()


def order_desk(backend: StandIn) -> list[str]:
    """The flags that put the order desk's tools on this stand-in."""
    return ["--wsdl", backend.wsdl, "--endpoint", backend.endpoint, "--toolset", "tools"]


def issue_tokens(folder: Path, callers: Iterable[str]) -> tuple[dict[str, str], str]:
    """Each caller's secret, and the settings that admit them all from a file in `folder`."""
    secrets, settings = {caller: token_urlsafe() for caller in callers}, ""
    for caller, secret in secrets.items():
        (folder / f"{caller}.token").write_text(secret)
        settings += f'[http.tokens.{caller}]\nsecret = {{ file = "{caller}.token" }}\nscopes = ["read", "write"]\n'
    return secrets, settings
