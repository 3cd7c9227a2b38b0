"""Run scenarios, in order, through a real MCP client on a bridge process."""

from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from bridge.contract.model import Contract
from bridge.contract.permissions import Access, open_operations
from bridge.settings import Settings
from bridge.wiring import open_backend
from bridge.workbench.rehearsal.mcp_client import Agent, ToolResult
from bridge.workbench.rehearsal.scenarios.matching import differences
from bridge.workbench.rehearsal.scenarios.scenario_file import Scenario
from bridge.workbench.rehearsal.scenarios.tool_choice import NoPick, Picker


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    task: str
    status: Literal["passed", "failed", "refused"]
    """Nothing was called for one that is refused."""
    tool: str | None
    """The operation, where the catalog calls it."""
    problems: list[str]


def generated_from(settings: Settings) -> tuple[Contract | None, dict[str, Access]]:
    """What a `Picker` needs to know beyond the list of tools. Raises `UsageError`."""
    if settings.tools.toolset:
        return None, {}
    with closing(open_backend(settings)) as backend:
        return backend.contract, open_operations(backend.contract, settings.tools.read, settings.tools.write)


async def run_scenarios(scenarios: Sequence[Scenario], agent: Agent, picker: Picker) -> AsyncIterator[ScenarioResult]:
    for scenario in scenarios:
        try:
            pick = picker.named(scenario.tool) if scenario.tool else picker.ranked_first(scenario.task)
        except NoPick as refusal:
            yield ScenarioResult(scenario.task, "refused", None, [str(refusal)])
            continue
        problems = _problems(scenario, await agent.call(pick.tool, pick.arguments(scenario.arguments)))
        yield ScenarioResult(scenario.task, "failed" if problems else "passed", pick.operation or pick.tool, problems)


def _problems(scenario: Scenario, heard: ToolResult) -> list[str]:
    if heard.is_error and "error" not in scenario.expect:
        outcome = f" (outcome {heard.data['outcome']})" if "outcome" in heard.data else ""
        return [f"{heard.data['error']}{outcome}: {heard.data['meaning']}"]
    return differences(scenario.expect, heard.data)
