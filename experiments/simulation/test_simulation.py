import pytest

from experiments.simulation.batch import simulate
from experiments.simulation.engines import REAL, VARIANTS


def test_real_engine_keeps_every_promise_under_every_kind_of_fault():
    tally = simulate(REAL, range(300))
    assert (tally.failed_seeds, tally.violations) == ([], {})
    kinds = ["kills", "stalls", "late landings", "lost or refused calls", "cancelled requests"]
    assert min(tally.events[kind] for kind in [*kinds, "writes applied", "writes not_applied"]) > 50


@pytest.mark.parametrize("engine", [name for name in VARIANTS if name != REAL])
def test_judge_catches_a_weakened_engine(engine):
    assert any(simulate(engine, [seed]).failed_seeds for seed in range(2000))


def test_a_seed_always_gives_the_same_run():
    assert simulate(REAL, range(20)) == simulate(REAL, range(20))
