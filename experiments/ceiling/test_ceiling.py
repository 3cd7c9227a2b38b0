import asyncio

import pytest

from experiments.ceiling.trial import CEILING, ONE_BRIDGE, READS, TEXTBOOK, THREE_BRIDGES, UNTHROTTLED, run
from harness.stand_in import StandIn

pytestmark = pytest.mark.sockets


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("ceiling"), ceiling=CEILING) as running:
        yield running


def test_most_unthrottled_reads_fault(stand_in):
    result = asyncio.run(run(UNTHROTTLED, stand_in))
    assert len(result.arrivals) == result.answered + result.faults == READS
    assert 15 <= result.faults <= READS - CEILING


def test_a_textbook_bucket_sized_under_the_ceiling_still_faults(stand_in):
    result = asyncio.run(run(TEXTBOOK, stand_in))
    assert len(result.arrivals) == result.answered + result.faults == READS
    assert 0 < result.faults < 15


@pytest.mark.parametrize("arm", [ONE_BRIDGE, THREE_BRIDGES], ids=lambda arm: arm.name)
def test_the_bridge_answers_every_read_with_one_call_and_no_fault(stand_in, arm):
    result = asyncio.run(run(arm, stand_in))
    assert (result.answered, len(result.arrivals), result.faults) == (READS, READS, 0)
