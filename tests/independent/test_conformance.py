"""The official MCP conformance suite. Its other scenarios need the tools, prompts or resources of its own fixture."""

import json
from contextlib import ExitStack

import pytest

from harness.redis_server import RedisServer
from harness.replica import Replica, order_desk
from harness.stand_in import StandIn

pytestmark = pytest.mark.node

SCENARIOS = ["server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    with StandIn(folder) as backend, RedisServer(folder) as redis, ExitStack() as stack:
        yield {
            store: stack.enter_context(Replica(folder / store, [*order_desk(backend), "--state", state])).url
            for store, state in {"sqlite": str(folder / "state"), "redis": redis.url}.items()
        }


@pytest.fixture
def conformance(node, tmp_path):
    """Gives the exit code, the status of each check, and what was printed."""

    def run(url, scenario):
        ran = node("conformance", "server", "--url", url, "--scenario", scenario, "--output-dir", "results")
        checks = [check for file in tmp_path.glob("results/*/checks.json") for check in json.loads(file.read_bytes())]
        return ran.returncode, {check["id"]: check["status"] for check in checks}, ran.stdout + ran.stderr

    return run


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_every_check_of_the_scenario_succeeds(conformance, urls, store, scenario):
    code, checks, printed = conformance(urls[store], scenario)
    assert (code, set(checks.values())) == (0, {"SUCCESS"}), printed


def test_a_session_carries_several_streams_at_once(conformance, urls):
    code, checks, printed = conformance(urls["sqlite"], "server-sse-multiple-streams")
    expected = {"server-accepts-multiple-post-streams": "SUCCESS", "server-sse-streams-functional": "SUCCESS"}
    assert (code, checks) == (0, expected), printed


def test_the_streams_scenario_finds_no_session_on_a_replica(conformance, urls):
    code, checks, printed = conformance(urls["redis"], "server-sse-multiple-streams")
    assert (code, checks) == (0, {"server-sse-multiple-streams-session": "WARNING"}), printed


def test_the_suite_fails_a_route_that_does_not_speak_mcp(conformance, urls):
    code, checks, printed = conformance(urls["sqlite"].replace("/mcp", "/healthz"), "server-initialize")
    assert (code, set(checks.values())) == (1, {"FAILURE"}), printed
