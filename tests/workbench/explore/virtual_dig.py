"""Explore a service through the real guard and journal, on the virtual clock."""

import asyncio
import json
from datetime import date
from functools import cache
from pathlib import Path
from random import Random

from bridge.settings import Settings
from bridge.testing.host import Host
from bridge.testing.loop import EPOCH, elapsed, run
from bridge.testing.service import CheckedService
from bridge.testing.store import DictStore
from bridge.workbench.explore.run import ExploreOptions, Target, explore_target
from experiments.archaeology import services
from experiments.archaeology.frame.in_process import InProcess
from experiments.archaeology.score import score_file
from experiments.archaeology.stand_in_key import stand_in_key
from harness.virtual.backend import Fate, OrderSystem, VirtualBackend
from legacy_spyne_service.seed import seed

TODAY = date.fromtimestamp(EPOCH)


class Dig:
    """One service and one folder, to be explored once or several times."""

    def __init__(self, folder, backend, contract, reads, writes=(), key=None):
        self.folder, self.backend, self.contract, self.key = folder, backend, contract, key
        self.access = dict.fromkeys(reads, "read") | dict.fromkeys(writes, "write")
        self.stores = DictStore(), DictStore()
        self.settings = Settings()
        self.sent = []
        self.seconds = 0.0

    def check(self, operation, arguments):
        return self.backend.check(operation, arguments)

    async def call(self, operation, arguments, deadline):
        self.sent.append((operation, arguments))
        return await self.backend.call(operation, arguments, deadline)

    async def exploring(self, recordings=(), name="service", **options):
        await asyncio.sleep(self.seconds)  # each run has a new loop, and time must not go back
        self.host = Host(self.settings, None, self, self.stores, Random(len(self.sent)))
        target = Target(name, self.contract, self, self.host.engine, self.access)
        try:
            return await explore_target(target, recordings, ExploreOptions(self.folder, **options), lambda *_: None)
        finally:
            self.host.stop_sweeping()
            self.seconds = elapsed()

    def explore(self, recordings=(), **options):
        return run(self.exploring(recordings, **options))

    def findings(self, kind):
        everything = json.loads((self.folder / "findings.json").read_text("utf-8"))["findings"]
        return [each for each in everything if each["kind"] == kind]

    def score(self, writes=False):
        return score_file(self.folder / "findings.json", self.key, writes=writes)


def stand_in(folder, fate=lambda operation: Fate()):
    system, key = OrderSystem(""), stand_in_key()
    with system.db:
        seed(system.db, TODAY)
    dig = Dig(folder, VirtualBackend(system, fate), _stand_in_contract(), key.reads, key.writes, key)
    dig.system = system
    return dig


def other_service(folder, name, seed_number):
    service = services.build(name, seed_number, TODAY)
    backend, key = InProcess(service), service.key
    return Dig(folder, backend, backend.contract, key.reads, key.writes, key)


@cache
def _stand_in_contract():
    wsdl = Path(__file__).parents[3] / "wsdl" / "orders.wsdl"
    return CheckedService(Settings().but("backend", wsdl=str(wsdl))).contract
