"""One seeded run: one or two logins on one store, the person who approves, and the recovery that ends it."""

import asyncio
from collections import Counter
from collections.abc import Callable
from functools import partial
from random import Random

from bridge.settings import Settings
from bridge.store import digest
from bridge.testing.host import Host
from bridge.testing.loop import now
from bridge.testing.store import DictStore
from bridge.writes.approval.decision import decide
from bridge.writes.journal import Journal
from experiments.simulation.backends.bookings import PLANS
from experiments.simulation.backends.ledger import Ledger
from experiments.simulation.backends.orders import Orders
from experiments.simulation.backends.warehouse import Warehouse
from experiments.simulation.hazards import SETTLE, TIMEOUT, Hazards
from experiments.simulation.records import CURRENT_WRITE, Business, Run, SentCall
from experiments.simulation.stores import StallingStore
from experiments.simulation.tenant import Tenant
from harness.virtual.backend import Fate, VirtualBackend

_APPROVE_WITHIN = 60.0
_WRITES = ("place_order", "cancel_order", "cleanup_incomplete_orders", "pay_each", "Pay", "PayAll", *PLANS)
_BUSINESSES: list[Callable[[Random, Counter[str]], Business]] = [Orders, Ledger, Warehouse, Warehouse]


class World:
    def __init__(self, seed: int, events: Counter[str]) -> None:
        self._random = random = Random(seed)
        self._events = events
        self._hazards = hazards = Hazards(random, events)
        self._store, pacing = DictStore(), DictStore()
        self._journal = Journal(self._store)
        pacing_stalls = random.random() < 0.5  # as in Redis, which holds both
        self._stores = StallingStore(self._store, hazards), StallingStore(pacing, hazards) if pacing_stalls else pacing
        self._rate = "5/s" if random.random() < 0.1 else "off"
        self._run = Run(
            approvals={} if random.random() < 0.2 else None,
            reads_can_fail=hazards.reads_can_fail,
            processes_can_die=hazards.kills_processes,
        )
        self._decisions: list[asyncio.Task[None]] = []
        # Both logins get the same goals and keys, each in its own data.
        kind, business_seed = random.choice(_BUSINESSES), random.random()
        logins = ["first", "second"] if random.random() < 0.15 else ["first"]
        self._tenants = [self._tenant(kind(Random(business_seed), events), login) for login in logins]
        events["runs with two logins"] += len(logins) - 1

    async def run(self) -> Run:
        agents = []
        if self._random.random() < 0.05:
            self._add_unreadable_row()
        for tenant in self._tenants:
            tenant.hosts = [tenant.start_host() for _ in range(self._random.choice([1, 2, 2, 3]))]
            agents += [tenant.pursue(goal, f"key-{number}") for number, goal in enumerate(tenant.business.goals)]
            if isinstance(tenant.business, Ledger) and not self._hazards.excuses_stale_reads:
                agents.append(tenant.watch_payments(self._run.cached_readings))
        await asyncio.gather(*agents)
        await self._recover(faulty_sweeps=3)
        await asyncio.sleep(5 * SETTLE)  # for stalled processes to wake, and for what they send to land
        await asyncio.gather(*self._decisions)
        await self._recover(faulty_sweeps=0)
        await asyncio.sleep(SETTLE)
        for host in self._hosts():
            host.kill()
        if self._hazards.excuses_stale_reads:
            self._run.cached_readings.clear()
        self._run.journal = {row.write.id: row.write for row in await self._journal.latest(1000)}
        return self._run

    async def _recover(self, faulty_sweeps: int) -> None:
        """Faults go on for a while, so that they hit recovery too. Then it has as long as it needs."""
        for sweep in range(200):
            if sweep == faulty_sweeps:
                self._hazards.end()
            dues = [row.write.due for row in await self._journal.unresolved() if row.write.due is not None]
            for tenant in self._tenants if dues else ():
                tenant.live_host(0)
            for host in self._hosts():
                host.stop_sweeping()  # jumping from one due time to the next is much quicker
            if not dues:
                break
            await asyncio.sleep(max(min(dues) - now(), 0) + 0.5)
            sweeps = [host.engine.runner.recovery.sweep() for host in self._hosts()]
            await asyncio.gather(*sweeps, return_exceptions=True)
        self._hazards.end()

    def _hosts(self) -> list[Host]:
        return [host for tenant in self._tenants for host in tenant.hosts]

    def _tenant(self, business: Business, login: str) -> Tenant:
        self._run.businesses.append(business)
        backend = VirtualBackend(business, partial(self._fate, business))
        wiring = {**business.wiring(), "approve": () if self._run.approvals is None else _WRITES}
        parts = (self._settings(business, login), business.toolset, backend, self._stores, self._random)
        start_host = partial(Host, *parts, self._hazards.strike, **wiring)
        return Tenant(business, start_host, self._ask_for_approval, self._random, self._events)

    def _settings(self, business: Business, login: str) -> Settings:
        settings = business.settings.but("backend", timeout=TIMEOUT, settle=SETTLE)
        settings = settings.but("limits", rate=self._rate, breaker_reset=3.0)
        return settings.but("tools", approve_within=_APPROVE_WITHIN).but("auth", headers={"X-Tenant": login})

    def _fate(self, business: Business, operation: str) -> Fate:
        fate = self._hazards.fate(is_write=business.is_write(operation))
        if business.is_write(operation):
            self._run.calls.append(SentCall(CURRENT_WRITE.get(), operation, fate))
        return fate

    def _ask_for_approval(self, write_id: str) -> None:
        async def person_decides() -> None:
            await asyncio.sleep(self._random.choice([0.2, 0.2, 5.0, 20.0, _APPROVE_WITHIN + 5]))
            row, approves = await self._journal.get(write_id), self._random.random() < 0.85
            if row and await decide(self._journal, row, approves, "the approver", now):
                self._events["approvals" if approves else "denials"] += 1
                if approves and self._run.approvals is not None:
                    self._run.approvals[write_id] = row.write.arguments

        self._decisions.append(asyncio.create_task(person_decides()))

    def _add_unreadable_row(self) -> None:
        """It is the longest overdue, so every sweep meets it first."""
        toolset = self._tenants[0].business.toolset
        due = f"due/{digest(toolset.name if toolset else '')[:12]}/{0:016.3f}/W0"
        self._store.entries |= {"write/W0": b"{", due: b"1"}
        self._events["unreadable rows"] += 1
