import asyncio

import pytest

from experiments.degraded.trial import RESET_S, run

pytestmark = pytest.mark.sockets


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return asyncio.run(run(tmp_path_factory.mktemp("degraded")))


def seen(calls):
    return [(call.ending, call.circuit, call.backend_calls) for call in calls]


def test_three_time_outs_open_the_circuit(trial):
    assert seen(trial.calls[:3]) == [
        ("backend_timeout", "closed", 1),
        ("backend_timeout", "closed", 2),
        ("backend_timeout", "open", 3),
    ]


def test_five_calls_then_fail_without_reaching_the_backend_and_say_when_to_retry(trial):
    assert seen(trial.calls[3:8]) == [("backend_degraded", "open", 3)] * 5
    for call in trial.calls[3:8]:
        wait = call.heard.data["retry_after_s"]
        assert 1 <= wait <= RESET_S
        assert f"retry in {wait}s" in call.heard.data["meaning"]


def test_one_probe_closes_the_circuit(trial):
    assert seen(trial.calls[8:]) == [("answered", "closed", 4)]


def test_the_backend_gets_four_calls_in_all(trial):
    assert len(trial.arrivals) == 4
