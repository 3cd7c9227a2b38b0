import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from experiments.everyday.jobs import JOBS
from experiments.everyday.trial import Surface, run
from tests.contract.profile import assert_fits_profile

pytestmark = pytest.mark.sockets


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("everyday"))


@pytest.mark.parametrize("surface", Surface)
def test_every_job_is_done_right(results, surface):
    assert [tried.problem for tried in results[surface].attempts] == [None] * 20


def test_every_job_takes_the_curated_tools_at_most_3_calls_and_6000_characters(results):
    assert [tried.job.name for tried in results[Surface.CURATED].attempts if not tried.is_small] == []


def test_the_report_has_the_counts_of_calls(results):
    rows = re.findall(r"^\| (.+) \|$", Path(__file__).with_name("README.md").read_text(), re.MULTILINE)
    reported = {cells[0]: cells[1:] for cells in (re.split(r" *\| ", row.strip()) for row in rows)}
    for curated, generated in zip(*(result.attempts for result in results.values()), strict=True):
        counts = [curated.tool_calls, curated.backend_calls, generated.tool_calls, generated.backend_calls]
        assert [int(reported[curated.job.name][column]) for column in (0, 2, 3, 5)] == counts


def test_every_tool_fits_the_client_profile(results):
    tools = results[Surface.CURATED].tools
    assert len(tools) == 13
    for tool in tools:
        assert re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", tool.name) and len(tool.name) <= 40
        assert 0 < len(tool.description) <= 1000
        assert_fits_profile(tool.input_schema)
        if tool.name not in ("get_write_status", "list_writes", "read_result"):
            assert_fits_profile(tool.output_schema)


def near_miss(answer):
    """A cent out, one out, or a row short. An empty answer, which would prove nothing, has none."""
    match answer:
        case bool() | None:
            return not answer
        case Decimal():
            return answer + Decimal("0.01")
        case int():
            return answer + 1
        case tuple():
            return (near_miss(answer[0]), *answer[1:])
        case dict():
            return dict(list(answer.items())[1:])
    return answer[1:]


@pytest.mark.parametrize("number", range(len(JOBS)), ids=[job.name for job in JOBS])
def test_the_judge_fails_a_near_miss_a_stray_change_and_a_missing_one(results, number):
    good = results[Surface.CURATED].attempts[number]
    assert replace(good, answer=near_miss(good.answer)).problem
    assert replace(good, after=replace(good.after, stock=good.after.stock | {"PUMP-200": 0})).problem
    assert bool(replace(good, after=good.before).problem) == (good.after != good.before)
