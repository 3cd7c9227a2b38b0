"""The parts of a running bridge that tools use, and their background tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bridge.guard.gate import Gate, Requester
from bridge.guard.read_cache import SharedReads
from bridge.toolset.call_context import CallContext
from bridge.writes.journal import Journal
from bridge.writes.runner import WriteRunner

_DRAIN_SECONDS = 8.0  # for writes under way when the bridge is told to stop
_MIN_TOKEN_WAIT = 10.0


@dataclass(frozen=True, slots=True)
class Engine:
    """A tool reads through `reads` and writes through `runner`. Both reach the backend through `gate`."""

    reads: SharedReads
    runner: WriteRunner
    journal: Journal
    gate: Gate

    def requester(self, request: CallContext) -> Requester:
        """For a read tool, whose last call must start early enough to time out before the client gives up."""
        seconds = max(request.time_limit - self.gate.timeout, _MIN_TOKEN_WAIT)
        return Requester(request.caller, self.gate.clock() + seconds, calls=request.calls)

    @asynccontextmanager
    async def running(self, *, recovering: bool = True) -> AsyncIterator[None]:
        """Run the background tasks during the block, then let the writes under way finish."""
        tasks = [asyncio.create_task(self.gate.bucket.send_heartbeats())]
        if recovering:
            tasks.append(asyncio.create_task(self.runner.recovery.sweep_forever()))
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self.runner.drain(_DRAIN_SECONDS)
            await self.gate.close()
