import pytest

from experiments.simulation.batch import simulate
from experiments.simulation.engines import ENGINES, REAL

EVENTS = [
    *("kills", "stalls", "store outages", "clock steps", "cancelled requests", "unreadable rows"),
    *("late landings", "failed calls", "misleading replies", "lagging reads", "cached reads"),
    *(f"drafts that others {action}" for action in ("edit", "finalize", "copy", "delete")),
    *("approvals", "denials", "runs with two logins", "runs of generated tools", "repeats after the hold"),
    *(f"writes of the shape {shape}" for shape in ("undo", "session", "job", "dedupes", "already")),
    *("steps undone", "jobs"),
    *(f"writes {outcome}" for outcome in ("applied", "partial", "not_applied", "unknown")),
]
RARE_EVENTS = ["repeats ignored", "answers of done already", "sessions lost"]


def test_real_engine_keeps_every_promise_under_every_kind_of_fault():
    tally = simulate(REAL, range(300))
    assert (tally.failed_seeds, tally.violations) == ([], {})
    assert [event for event in EVENTS if tally.events[event] < 5] == []
    assert [event for event in RARE_EVENTS if not tally.events[event]] == []


@pytest.mark.weakened
@pytest.mark.parametrize("engine", [name for name in ENGINES if name != REAL])
def test_judge_catches_a_weakened_engine(engine):
    assert any(simulate(engine, [seed]).failed_seeds for seed in range(2000))


def test_judge_reports_a_write_that_the_journal_lost():
    engine = "has no compare-and-swap"
    assert any("lost from the journal" in simulate(engine, [seed]).violations for seed in range(150, 2000))


def test_a_seed_always_gives_the_same_run():
    assert simulate(REAL, range(20)) == simulate(REAL, range(20))
