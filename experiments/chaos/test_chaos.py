import asyncio

import pytest

from experiments.chaos.judge import Violation
from experiments.chaos.matrix import CASES, run_matrix
from experiments.chaos.subjects import Plain
from harness.desk_bridge import Bridge

pytestmark = pytest.mark.sockets


@pytest.fixture(scope="module")
def verdicts():
    async def both():
        return await asyncio.gather(run_matrix(Bridge), run_matrix(Plain))

    return dict(zip((Bridge, Plain), asyncio.run(both()), strict=True))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_fault_ends_in_one_order_no_draft_and_no_false_report(verdicts, case):
    verdict = verdicts[Bridge][case]
    assert verdict.violations == [], [told.answer for told in verdict.agent.told]


def test_plain_wrapper_orders_twice_and_leaves_drafts_under_the_same_faults(verdicts):
    found = {str(case): verdict.violations for case, verdict in verdicts[Plain].items()}
    twice = [Violation.DUPLICATE, Violation.WRONG_STOCK]
    assert found["finalize, reply lost, with a key"] == [*twice, Violation.FALSE_REPORT]
    assert found["finalize, SIGKILL after it lands, with a key"] == twice
    assert found["header, reply lost, with a key"] == [Violation.DRAFT_LEFT]
    assert found["line, reply lost, with a key"] == []
