"""One seeded run: agents that retry as models do, processes that stall and die, and a network that loses things."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import Any

from bridge.server.toolbox import Toolbox
from bridge.settings import Settings
from bridge.toolset.call_context import CallContext
from bridge.wiring import curated_toolbox
from bridge.writes.admission import DUPLICATE_HOLD
from bridge.writes.journal import Journal
from bridge.writes.state_machine import Write
from experiments.simulation.engines import SETTLE, Variant
from harness.virtual.backend import Fate, Mishap, OrderSystem
from harness.virtual.host import Host
from harness.virtual.loop import now
from harness.virtual.store import DictStore
from tools import toolset

STOCK = 1000
OLD_ORDER = 1
DATA = f"""
    INSERT INTO T_CST VALUES (1, 'Active', 'A', 9999999, 'N'), (2, 'On hold', 'H', 9999999, 'N');
    INSERT INTO T_ITM VALUES ('A', 'Anchor', 100, {STOCK}), ('B', 'Bolt', 5, {STOCK}), ('C', 'Chain', 7, {STOCK} - 9);
    INSERT INTO T_ORD_H VALUES ({OLD_ORDER}, 1, 'O', 20200101, 63, 'OLD');
    INSERT INTO T_ORD_L VALUES ({OLD_ORDER}, 1, 'C', 9, 7)
"""

_TIMEOUT = 2.0
_SETTINGS = Settings().but("backend", timeout=_TIMEOUT).but("limits", rate="off", breaker_reset=3.0)
_MISHAPS = [Mishap.UNREACHABLE, Mishap.BUSY, Mishap.REQUEST_LOST, Mishap.BAD_GATEWAY] + [Mishap.REPLY_LOST] * 3


@dataclass(frozen=True)
class ReceivedAnswer:
    """One answer that reached an agent."""

    time: float
    data: dict[str, Any]


@dataclass
class Goal:
    """One thing that an agent wants done once, however often it asks."""

    tool: str
    arguments: dict[str, Any]
    key_strategy: str = ""
    told: list[ReceivedAnswer] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    system: OrderSystem
    goals: list[Goal]
    journal: list[Write]
    events: Counter[str]


class World:
    def __init__(self, seed: int, variant: Variant) -> None:
        self._random = random = Random(seed)
        self._system = OrderSystem(DATA)
        self._backend = variant.backend(self._system, self._fate)
        self._stores = (variant.journal(), DictStore())
        self._settings = _SETTINGS.but("backend", settle=variant.settle)
        if random.random() < 0.1:
            self._settings = self._settings.but("limits", rate="5/s")
        # Each run has its own fault rates, so that rare faults also get runs to themselves.
        self._loss_rate, self._kill_rate, self._stall_rate = (random.choice([0, p / 3, p]) for p in (0.3, 0.04, 0.04))
        self._events: Counter[str] = Counter()
        self._hosts: list[Host] = []
        self._toolboxes: dict[Host, Toolbox] = {}

    async def run(self) -> Run:
        self._hosts = [self._start_host() for _ in range(self._random.choice([1, 2, 2, 3]))]
        goals = [self._order(number) for number in range(1, self._random.choice([2, 2, 3]))]
        if self._random.random() < 0.3:
            goals.append(Goal("cancel_order", {"order_id": OLD_ORDER}))
        await asyncio.gather(*(self._pursue_goal(goal, f"key-{number}") for number, goal in enumerate(goals)))
        await self._run_until_settled()
        journal = [row.write for row in await Journal(self._stores[0]).latest(1000)]
        return Run(self._system, goals, journal, self._events)

    def _order(self, number: int) -> Goal:
        """The quantities tell one wish's order from another's."""
        lines = [{"item_id": item, "quantity": number} for item in "AB"[: self._random.randint(1, 2)]]
        return Goal("place_order", {"customer_id": 2 if self._random.random() < 0.1 else 1, "lines": lines})

    async def _pursue_goal(self, goal: Goal, key: str) -> None:
        random, began = self._random, now()
        goal.key_strategy = random.choice(["same key", "new key", "no key"])
        for attempt in range(4):
            keys = {"same key": {"idempotency_key": key}, "new key": {"idempotency_key": f"{key}-{attempt}"}}
            arguments = {**goal.arguments, **keys.get(goal.key_strategy, {})}
            racing = random.choice([1, 1, 1, 2])
            await asyncio.gather(*(self._ask(goal, goal.tool, arguments) for _ in range(racing)))
            await asyncio.sleep(random.choice([0.0, 1.0, 12.0]))
            if goal.told and (write_id := goal.told[-1].data.get("write_id")) and random.random() < 0.3:
                await self._ask(goal, "get_write_status", {"write_id": write_id})
            satisfied = any(told.data.get("outcome") == "applied" for told in goal.told) and random.random() < 0.8
            if satisfied or now() > began + DUPLICATE_HOLD / 2:  # past the hold, a keyless repeat is a new order
                return

    async def _ask(self, goal: Goal, tool: str, arguments: dict[str, Any]) -> None:
        number = self._random.randrange(len(self._hosts))
        if self._hosts[number].death.done():
            self._hosts[number] = self._start_host()
        host = self._hosts[number]
        if host not in self._toolboxes:
            self._toolboxes[host] = curated_toolbox(toolset, host.engine, host.state)
        call = asyncio.create_task(self._toolboxes[host].call(tool, arguments, CallContext("agent")))
        patience = self._random.choice([0.03, 5.0, 60.0, 60.0, 60.0])
        waits: list[asyncio.Future[Any]] = [call, host.death]
        await asyncio.wait(waits, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if call.done() and not host.death.done():
            goal.told.append(ReceivedAnswer(now(), call.result().data))
        elif call.cancel() and not host.death.done():
            self._events["cancelled requests"] += 1

    async def _run_until_settled(self) -> None:
        """Faults go on for a while, so that they hit recovery too. Then one process has as long as it needs."""
        journal = Journal(self._stores[0])
        for step in range(200):
            rows = await journal.unresolved()
            if not (dues := [row.write.due for row in rows if row.write.due is not None]):
                break
            if step == 3:
                self._loss_rate = self._kill_rate = self._stall_rate = 0
            if self._hosts[0].death.done():
                self._hosts[0] = self._start_host()
            for host in self._hosts:
                host.stop_sweeping()  # jumping from one due time to the next is much quicker
            await asyncio.sleep(max(min(dues) - now(), 0) + 0.5)
            await asyncio.wait([asyncio.create_task(host.engine.runner.recovery.sweep()) for host in self._hosts])
        for host in self._hosts:
            host.stop_sweeping()
        await asyncio.sleep(10 * SETTLE)  # for stalled processes to wake, and for what they send to land
        for host in self._hosts:
            host.kill()

    def _start_host(self) -> Host:
        return Host(self._settings, toolset, self._backend, self._stores, self._random, self._hazard)

    def _hazard(self, host: Host) -> None:
        roll = self._random.random()
        if host.death.done():
            return
        if roll < self._kill_rate:
            self._events["kills"] += 1
            host.kill()
        elif roll < self._kill_rate + self._stall_rate:
            self._events["stalls"] += 1
            host.stall(self._random.choice([3.0, 14.0, 45.0]))

    def _fate(self, operation: str) -> Fate:
        random = self._random
        if random.random() >= self._loss_rate:
            return Fate(travel=random.uniform(0.002, 0.05))
        if random.random() < 0.3:
            self._events["late landings"] += 1
            return Fate(travel=random.uniform(_TIMEOUT, SETTLE))
        self._events["lost or refused calls"] += 1
        return Fate(random.choice(_MISHAPS))
