"""The command line of a bridge that serves the order desk, on a stand-in and a state folder of its own."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from bridge.settings import StateSettings
from bridge.store.state import open_state
from bridge.workbench.rehearsal.mcp_client import BRIDGE
from bridge.writes.journal import Journal
from harness.stand_in import StandIn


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

    async def wait_until_settled(self, timeout: float = 30.0) -> None:
        """Wait until the journal has nothing pending. This decides only when to judge a run, never the verdict."""
        give_up = time.monotonic() + timeout
        async with open_state(StateSettings(location=str(self.state)), self.backend.endpoint) as state:
            while time.monotonic() < give_up:
                rows = await Journal(state.journal).unresolved()
                if not any("pending" in (row.write.outcome, row.write.cleanup) for row in rows):
                    return
                await asyncio.sleep(0.1)
