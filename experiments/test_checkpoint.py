from dataclasses import replace

from experiments.checkpoint import Checkpoint


def test_figures_are_taken_up_again_only_at_the_same_commit(tmp_path):
    checkpoint = Checkpoint(tmp_path / "results" / "run.json", "projects", "abc1234")
    assert checkpoint.load() == {}
    figures = {"toolz": {"seconds": 1.5}, "roman": {"seconds": 2}}
    checkpoint.save(figures)
    assert checkpoint.load() == figures
    assert replace(checkpoint, commit="def5678").load() == {}
