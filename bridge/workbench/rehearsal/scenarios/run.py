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
from bridge.workbench.rehearsal.scenarios.tool_choice import NoToolChosen, Picker


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    task: str
    status: Literal["passed", "failed", "refused"]
    """`refused` means that no tool could be chosen, so nothing was called."""
    tool: str | None
    """The tool that was called or, for a call through the catalog, the operation."""
    problems: list[str]


def generated_from(settings: Settings) -> tuple[Contract | None, dict[str, Access]]:
    """The contract and open operations behind the generated tools; none for a toolset. Raises `UsageError`."""
    if settings.tools.toolset:
        return None, {}
    with closing(open_backend(settings)) as backend:
        return backend.contract, open_operations(backend.contract, settings.tools.read, settings.tools.write)


async def run_scenarios(scenarios: Sequence[Scenario], agent: Agent, picker: Picker) -> AsyncIterator[ScenarioResult]:
    for scenario in scenarios:
        try:
            choice = picker.named(scenario.tool) if scenario.tool else picker.best_match(scenario.task)
        except NoToolChosen as refusal:
            yield ScenarioResult(scenario.task, "refused", None, [str(refusal)])
            continue
        problems = _problems(scenario, await agent.call(choice.tool, choice.arguments(scenario.arguments)))
        called = choice.operation or choice.tool
        yield ScenarioResult(scenario.task, "failed" if problems else "passed", called, problems)


def _problems(scenario: Scenario, result: ToolResult) -> list[str]:
    if result.is_error and "error" not in scenario.expect:
        outcome = f" (outcome {result.data['outcome']})" if "outcome" in result.data else ""
        return [f"{result.data['error']}{outcome}: {result.data['meaning']}"]
    return differences(scenario.expect, result.data)
