import asyncio
import os
import shutil
from dataclasses import replace

import pytest

from experiments.chaos.agent import ReceivedAnswer
from experiments.replicas.judge import faults
from experiments.replicas.trial import Plan, run, site
from harness.stand_in import Arrival, Ending

pytestmark = pytest.mark.sockets

SHORT = Plan(agents=12, ceiling=20, seconds=6, redis_down=1)


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """A finished run, and its stand-in."""
    if not shutil.which("redis-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("redis-server is not installed")
    with site(SHORT, tmp_path_factory.mktemp("replicas")) as running:
        yield asyncio.run(run(SHORT, running)), running.backend


def found(result):
    return {fault: count for fault, count in faults(result).items() if count}


def test_killing_replicas_and_redis_in_mid_order_breaks_nothing(ended):
    result, _ = ended
    assert found(result) == {}, [replica.log for replica in result.replicas]
    assert [outage.held.header.is_draft for outage in result.outages] == [True, False, False]
    assert {read.replica for shopper in result.shoppers for read in shopper.reads} == set(result.replicas)


def test_only_the_order_that_was_killed_as_a_draft_is_entered_anew(ended):
    result, _ = ended
    kept = [outage.held.planned.agent.order.headers()[0] == outage.held.header for outage in result.outages]
    assert kept == [False, True, True]


@pytest.mark.parametrize(("status", "fault"), [("I", "Stranded drafts"), ("O", "Duplicate orders")])
def test_the_judge_sees_a_planted_header(ended, status, fault):
    result, backend = ended
    customer = result.outages[0].held.planned.agent.order.customer
    [(planted,)] = backend.query("INSERT INTO T_ORD_H VALUES (NULL, ?, ?, 0, 0, '') RETURNING O_ID", customer, status)
    try:
        assert found(result)[fault] == 1
    finally:
        backend.query("DELETE FROM T_ORD_H WHERE O_ID = ?", planted)


@pytest.mark.parametrize("names_the_write", [True, False])
def test_the_judge_sees_a_placed_order_denied(ended, names_the_write):
    result, _ = ended
    held = result.outages[-1].held
    answer = {"outcome": "not_applied", "cleanup": "none", **({"write_id": held.write.id} if names_the_write else {})}
    held.planned.agent.told.insert(0, ReceivedAnswer(answer, [held.header]))
    try:
        assert found(result) == {"False reports of a write": 1}
    finally:
        del held.planned.agent.told[0]


def test_the_judge_sees_busy_faults_and_calls_without_redis(ended):
    result, _ = ended
    flood = [Arrival(result.outages[-1].start, "", Ending.BUSY, None)] * (SHORT.ceiling + 2)
    assert found(replace(result, arrivals=flood)) == {
        "Busy faults": SHORT.ceiling + 2,
        "Unpaced calls while Redis was down": 2,
    }
