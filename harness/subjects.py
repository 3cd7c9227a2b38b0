"""The two servers under test, each on a stand-in and a state folder of its own."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.client import BRIDGE
from bridge.settings import StateSettings
from bridge.store.state import open_state
from bridge.writes.journal import Journal
from experiments.stand_in import StandIn


@dataclass(frozen=True)
class Bridge:
    backend: StandIn
    folder: Path

    def flags(self, *, timeout: float = 20, settle: float = 60, rate: str = "200/s") -> list[str]:
        config = self.folder / "legacy-bridge.toml"
        config.write_text(f"[backend]\nsettle = {settle}\n")
        backend = ["--wsdl", self.backend.wsdl, "--endpoint", self.backend.endpoint, "--timeout", str(timeout)]
        return ["--config", str(config), *backend, "--toolset", "tools", "--rate", rate, "--state", str(self.state)]

    def command(self, *, timeout: float = 20, settle: float = 60, rate: str = "200/s") -> list[str]:
        return [*BRIDGE, "serve", *self.flags(timeout=timeout, settle=settle, rate=rate)]

    @property
    def state(self) -> Path:
        return self.folder / "state"

    async def come_to_rest(self, patience: float = 30.0) -> None:
        """Wait while the journal has anything pending. It says only when to judge, never what the verdict is."""
        give_up = time.monotonic() + patience
        async with open_state(StateSettings(location=str(self.state)), self.backend.endpoint) as state:
            while time.monotonic() < give_up:
                rows = await Journal(state.journal).unresolved()
                if not any("pending" in (row.write.outcome, row.write.cleanup) for row in rows):
                    return
                await asyncio.sleep(0.1)


@dataclass(frozen=True)
class Plain:
    backend: StandIn
    folder: Path

    def command(self, *, timeout: float, settle: float) -> list[str]:
        script = Path(__file__).with_name("plain.py")
        return [sys.executable, "-P", str(script), self.backend.endpoint, str(self.folder), str(timeout)]

    async def come_to_rest(self) -> None:
        """It does nothing in the background."""


@asynccontextmanager
async def fresh_backend(ceiling: int = 0) -> AsyncIterator[tuple[StandIn, Path]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="chaos-")))
        yield await asyncio.to_thread(stack.enter_context, StandIn(folder, ceiling)), folder
