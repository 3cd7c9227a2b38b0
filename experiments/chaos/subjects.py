"""The plain wrapper that the bridge is compared with, and a fresh stand-in for each of them."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.stand_in import StandIn


@dataclass(frozen=True)
class Plain:
    backend: StandIn
    folder: Path

    def command(self, *, timeout: float, settle: float) -> list[str]:
        script = Path(__file__).with_name("plain.py")
        return [sys.executable, "-P", str(script), self.backend.endpoint, str(self.folder), str(timeout)]

    async def wait_until_settled(self) -> None:
        """It does nothing in the background."""


@asynccontextmanager
async def fresh_backend(ceiling: int = 0) -> AsyncIterator[tuple[StandIn, Path]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="chaos-")))
        yield await asyncio.to_thread(stack.enter_context, StandIn(folder, ceiling)), folder
