import asyncio

import pytest

from experiments.degraded.trial import RESET_S, TIMEOUT_S, run
from tests.patience import with_growing_deadline

pytestmark = pytest.mark.sockets


@with_growing_deadline(TIMEOUT_S, 3)
def test_three_time_outs_open_the_circuit_five_calls_fail_fast_and_one_probe_closes_it(tmp_path_factory, seconds):
    trial = asyncio.run(run(tmp_path_factory.mktemp("degraded"), timeout=seconds))
    assert [(call.ending, call.circuit, call.backend_calls) for call in trial.calls] == [
        ("backend_timeout", "closed", 1),
        ("backend_timeout", "closed", 2),
        ("backend_timeout", "open", 3),
        *[("backend_degraded", "open", 3)] * 5,
        ("answered", "closed", 4),
    ]
    assert len(trial.arrivals) == 4
    for call in trial.calls[3:8]:
        wait = call.answer.data["retry_after_s"]
        assert 1 <= wait <= RESET_S
        assert f"retry in {wait}s" in call.answer.data["meaning"]
