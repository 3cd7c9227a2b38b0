"""Each player does each job, on fresh seed data."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from mcp.types import Tool

from bridge.workbench.rehearsal.mcp_client import Agent, connect
from experiments.capability.books import Books
from experiments.everyday.curated_player import CuratedPlayer
from experiments.everyday.generated_player import GeneratedPlayer
from experiments.everyday.jobs import JOBS, Job, prepare
from experiments.everyday.player import Meter, Player
from harness.stand_in import StandIn

MOST_TOOL_CALLS, MOST_CHARACTERS = 3, 6000


class Surface(StrEnum):
    CURATED = "Curated"
    GENERATED = "Generated"


_PLAYERS: dict[Surface, Callable[[Meter], Player]] = {
    Surface.CURATED: CuratedPlayer,
    Surface.GENERATED: GeneratedPlayer,
}
_FLAGS = {
    Surface.CURATED: ["--toolset", "tools"],
    Surface.GENERATED: ["--read", "PROC_QRY_*", "--write", "PROC_INS_*", "--write", "PROC_UPD_*"],
}


@dataclass(frozen=True)
class Attempt:
    job: Job
    before: Books
    after: Books
    answer: object
    tool_calls: int
    characters: int
    backend_calls: int

    @property
    def problem(self) -> str | None:
        # A new order's reference is for the player to choose.
        new = self.after.headers.keys() - self.before.headers.keys()
        headers = self.after.headers | {order: self.after.headers[order]._replace(reference="") for order in new}
        return self.job.problem(self.before, replace(self.after, headers=headers), self.answer)

    @property
    def is_small(self) -> bool:
        return self.tool_calls <= MOST_TOOL_CALLS and self.characters <= MOST_CHARACTERS


@dataclass(frozen=True)
class Result:
    tools: list[Tool]
    attempts: list[Attempt]


def run(folder: Path) -> dict[Surface, Result]:
    """The players work at the same time, each on a stand-in of its own."""

    def play(surface: Surface) -> Result:
        with StandIn(folder / surface) as stand_in:
            return asyncio.run(_play(surface, stand_in))

    with ThreadPoolExecutor() as threads:
        return dict(zip(Surface, threads.map(play, Surface), strict=True))


async def _play(surface: Surface, stand_in: StandIn) -> Result:
    state = stand_in.db.with_name("state")
    async with connect("--wsdl", stand_in.wsdl, "--rate", "off", "--state", str(state), *_FLAGS[surface]) as agent:
        tools = (await agent.client.list_tools()).tools
        attempts: list[Attempt] = []
        for job in JOBS:
            if not attempts or attempts[-1].after != attempts[0].before:
                stand_in.reset()
                prepare(stand_in)
            attempts.append(await _attempt(job, _PLAYERS[surface], agent, stand_in))
        return Result(tools, attempts)


async def _attempt(job: Job, player: Callable[[Meter], Player], agent: Agent, stand_in: StandIn) -> Attempt:
    if job.earlier:
        await job.earlier(player(Meter(agent)))
    stand_in.clear_arrivals()
    before, meter = Books.read(stand_in), Meter(agent)
    answer = await job.play(player(meter))
    return Attempt(job, before, Books.read(stand_in), answer, meter.calls, meter.characters, len(stand_in.arrivals()))
