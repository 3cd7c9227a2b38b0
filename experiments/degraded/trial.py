"""Eight calls to a slow backend, then one after it has recovered."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from bridge.clock import WatchedClock
from bridge.guard.breaker import Breaker
from bridge.guard.pacing_state import PacingState
from bridge.settings import StateSettings
from bridge.store.state import open_state
from bridge.workbench.rehearsal.mcp_client import ToolResult, connect
from harness.stand_in import Arrival, StandIn

TIMEOUT_S = 0.5
THRESHOLD = 3
RESET_S = 3.0
CALLS_WHILE_OPEN = 5

_TOO_SLOW_BY_S = 1.5
_BACKEND = "degraded"
_SETTINGS = f"""
[backend]
name = "{_BACKEND}"

[tools]
toolset = "tools"

[limits]
breaker_failures = {THRESHOLD}
breaker_reset = {RESET_S}
"""


@dataclass(frozen=True)
class Call:
    started: float
    """Unix time."""
    seconds: float
    answer: ToolResult
    circuit: str
    """Its state once the call had ended."""
    backend_calls: int
    """In the stand-in's log so far."""

    @property
    def ending(self) -> str:
        return str(self.answer.data["error"]) if self.answer.is_error else "answered"


@dataclass(frozen=True)
class Trial:
    calls: list[Call]
    arrivals: list[Arrival]


async def run(folder: Path, timeout: float = TIMEOUT_S) -> Trial:
    config, state = folder / "legacy-bridge.toml", str(folder / "state")
    config.write_text(_SETTINGS, encoding="utf-8")
    with StandIn(folder) as stand_in:
        async with (
            connect(
                "--config", str(config), "--wsdl", stand_in.wsdl, "--state", state, "--timeout", str(timeout)
            ) as agent,
            open_state(StateSettings(location=state), _BACKEND) as stores,
        ):
            # Only read. To show the closed circuit with one more call would add to the count that is being measured.
            clock = WatchedClock(stores.clock, time.monotonic)
            breaker = Breaker(PacingState(stores.pacing), THRESHOLD, RESET_S, timeout, clock)

            async def call() -> Call:
                started = time.time()
                answer = await agent.call("find_items", {"query": "ROPE-12"})
                seconds = time.time() - started
                return Call(started, seconds, answer, (await breaker.circuit()).state, len(stand_in.arrivals()))

            if (await call()).answer.is_error:  # the first call also loads zeep, which a busy machine may be slow at
                await call()
            stand_in.wait_until_idle()
            stand_in.clear_arrivals()
            stand_in.set_latency(timeout + _TOO_SLOW_BY_S)
            calls = [await call() for _ in range(THRESHOLD + CALLS_WHILE_OPEN)]
            stand_in.set_latency(0)
            await asyncio.sleep(calls[-1].answer.data.get("retry_after_s", 0))
            calls.append(await call())
        return Trial(calls, stand_in.wait_until_idle())
