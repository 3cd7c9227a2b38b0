"""Many seeds of one engine, added up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from experiments.simulation.engines import VARIANTS
from experiments.simulation.judge import violations
from experiments.simulation.world import World
from harness.virtual.loop import run


@dataclass
class Tally:
    failed_seeds: list[int] = field(default_factory=list)
    violations: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.failed_seeds += other.failed_seeds
        self.violations += other.violations
        self.events += other.events


def simulate(engine: str, seeds: Iterable[int]) -> Tally:
    tally = Tally()
    for seed in seeds:
        ran = run(World(seed, VARIANTS[engine]).run())
        found = violations(ran)
        ran.system.db.close()
        outcomes = Counter(f"writes {write.outcome}" for write in ran.journal)
        tally.add(Tally([seed] if found else [], Counter(found), ran.events + outcomes))
    return tally
