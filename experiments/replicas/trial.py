"""One run: start everything, set the agents to work, cause the three outages, and wait until every write is settled."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from bridge.settings import StateSettings
from bridge.store.state import open_state
from bridge.writes.journal import Journal
from experiments.replicas.agents import Shopper
from experiments.replicas.connection import connect
from experiments.replicas.incidents import Outage, Saboteur
from harness.orders import FINALIZE, LINE
from harness.redis_server import RedisServer
from harness.replica import Replica, issue_tokens, order_desk
from harness.stand_in import Arrival, StandIn

REPLICAS = 3
AT_A_LINE, AT_FINALIZE, REDIS = "Replica, after a line", "Replica, after finalize", "Redis, after finalize"

_REST_S = 120.0


@dataclass(frozen=True)
class Plan:
    agents: int = 50
    ceiling: int = 5
    seconds: float = 180.0
    """The outages begin after a sixth, a half and three quarters of this. A run goes on until the last has ended."""
    redis_down: float = 12.0
    """Longer than a write's lease, so that leases run out while their owners live."""
    timeout: float = 5.0


@dataclass(frozen=True)
class Run:
    plan: Plan
    start: float
    end: float
    """When the agents were told to begin nothing new."""
    outages: list[Outage]
    shoppers: list[Shopper]
    replicas: Sequence[Replica]
    arrivals: list[Arrival]
    taken_over: list[bool]
    """For each outage, whether recovery had to finish the write that was caught."""
    unsettled: int
    """Writes whose outcome or clean-up the journal still owes."""


@dataclass(frozen=True)
class Site:
    backend: StandIn
    redis: RedisServer
    replicas: Sequence[Replica]
    secrets: Sequence[str]


@contextmanager
def site(plan: Plan, folder: Path) -> Iterator[Site]:
    secrets, tokens = issue_tokens(folder, (f"agent{number}" for number in range(plan.agents)))
    config = folder / "legacy-bridge.toml"
    config.write_text(f"[backend]\ntimeout = {plan.timeout}\nsettle = {2 * plan.timeout}\n{tokens}")
    with StandIn(folder, plan.ceiling) as backend, RedisServer(folder) as redis, ExitStack() as stack:
        flags = ["--config", str(config), *order_desk(backend), "--rate", f"{plan.ceiling}/s", "--state", redis.url]
        unstarted = [Replica(folder / f"replica{number}", flags) for number in range(REPLICAS)]
        with ThreadPoolExecutor(REPLICAS) as threads:
            replicas = list(threads.map(stack.enter_context, unstarted))
        yield Site(backend, redis, replicas, list(secrets.values()))


async def run(plan: Plan, site: Site) -> Run:
    shoppers: list[Shopper] = []
    connected, stop = asyncio.Barrier(plan.agents + 1), asyncio.Event()

    async def shop(number: int) -> None:
        random = Random(number)
        async with connect(site.replicas, site.secrets[number], "auto" if number % 2 else "legacy", random) as link:
            shopper = Shopper(link, site.backend, number % 4 < 2, random)
            shoppers.append(shopper)
            await connected.wait()
            await shopper.work(stop)

    async with open_state(StateSettings(location=site.redis.url), site.backend.endpoint) as state:
        journal = Journal(state.journal)
        async with asyncio.TaskGroup() as agents:
            for number in range(plan.agents):
                agents.create_task(shop(number))
            await connected.wait()
            start = time.time()
            outages = await _cause_outages(plan, start, Saboteur(site.backend, journal, shoppers), site.redis)
            end = time.time()
            stop.set()
        unsettled = await _wait_until_settled(journal)
        histories = [await journal.history(outage.held.write.id) for outage in outages]
    taken_over = [any(entry.what == "taken_over" for entry in history) for history in histories]
    arrivals = site.backend.wait_until_idle()
    return Run(plan, start, end, outages, shoppers, site.replicas, arrivals, taken_over, unsettled)


async def _cause_outages(plan: Plan, start: float, saboteur: Saboteur, redis: RedisServer) -> list[Outage]:
    async def until(part: float) -> None:
        await asyncio.sleep(start + part * plan.seconds - time.time())

    await until(1 / 6)
    outages = [await saboteur.kill_replica(AT_A_LINE, LINE)]
    await until(1 / 2)
    outages.append(await saboteur.kill_replica(AT_FINALIZE, FINALIZE))
    await until(3 / 4)
    outages.append(await saboteur.kill_redis(REDIS, redis, plan.redis_down))
    await until(1)
    return outages


async def _wait_until_settled(journal: Journal) -> int:
    give_up = time.monotonic() + _REST_S
    while True:
        writes = [row.write for row in await journal.unresolved()]
        owed = sum(w.outcome in ("pending", "unknown") or w.cleanup in ("pending", "needs_person") for w in writes)
        if not owed or time.monotonic() > give_up:
            return owed
        await asyncio.sleep(0.2)
