"""`explore` recovers most of each service's dictionary, and nearly all that it says is right."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from experiments.archaeology import services
from experiments.archaeology.large_recording import analyse
from experiments.archaeology.stand_in_key import stand_in_key
from experiments.archaeology.trial import on_service, on_the_stand_in

pytestmark = [pytest.mark.sockets, pytest.mark.archaeology, pytest.mark.timeout(600)]

BUDGET = 500
WITH_WRITES = [name for name in services.NAMES if services.build(name, 1).key.writes]
on_one_worker = pytest.mark.xdist_group("stand-in")


@pytest.fixture(scope="module")
def stand_in_results():
    """By whether it may write. Both runs mostly wait for tokens, so they go at once, each on its own stand-in."""
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda writes: on_the_stand_in(writes=writes), (False, True)))


def assert_the_shares(result):
    mistakes = "\n".join(result.score.mistakes())
    assert result.score.share_recovered >= 0.85, mistakes
    assert result.score.share_right >= 0.95, mistakes
    assert len(result.calls) <= BUDGET


@on_one_worker
def test_reads_alone_recover_the_stand_ins_dictionary_without_a_busy_fault(stand_in_results):
    result = stand_in_results[False]
    assert_the_shares(result)
    assert result.busy_faults == 0
    assert set(result.calls) == set(stand_in_key().reads)


@on_one_worker
def test_writes_show_the_order_sequence_the_causes_of_a_fault_and_the_hidden_recalculation(stand_in_results):
    result = stand_in_results[True]
    assert_the_shares(result)
    assert result.busy_faults == 0
    assert result.score.kinds["sequence"].recovered == 1
    assert result.score.causes["PROC_UPD_43", "ERR-3007"][0] >= 2
    assert not [miss for miss in result.score.kinds["side_effect"].misses if miss.startswith("PROC_UPD_47")]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", services.NAMES)
def test_reads_alone_reach_the_same_shares_on_another_service(name, seed):
    result = on_service(name, seed, writes=False)
    assert_the_shares(result)
    assert set(result.calls) <= set(services.build(name, seed).key.reads)


@pytest.mark.parametrize("name", WITH_WRITES)
def test_the_shares_hold_with_writes_on_another_service(name):
    assert_the_shares(on_service(name, 3, writes=True))


def test_a_recording_alone_gives_findings_that_are_right():
    score = analyse(2_000).score
    assert score.share_right >= 0.95, score.mistakes()
