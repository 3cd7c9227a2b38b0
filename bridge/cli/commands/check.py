"""`legacy-bridge check`"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bridge.cli.demo.stand_in import on_the_stand_in
from bridge.cli.escaping import escape_controls
from bridge.cli.shared_flags import PATH, json_flag, with_settings_and_demo
from bridge.contract.model import Contract
from bridge.contract.wording import counted
from bridge.settings import Settings
from bridge.wiring import open_backend
from bridge.workbench.rehearsal.mcp_client import drive
from bridge.workbench.rehearsal.probes.caller import open_caller
from bridge.workbench.rehearsal.probes.dictionary_file import open_dictionary
from bridge.workbench.rehearsal.probes.run import ProbeResult, ProbeRunner
from bridge.workbench.rehearsal.scenarios.run import ScenarioResult, ScenarioRunner
from bridge.workbench.rehearsal.scenarios.scenario_file import Scenario, load_scenarios
from bridge.workbench.rehearsal.scenarios.tool_choice import Picker

_OWN_PARAMETERS = ("file", "test_system", "as_json")


@click.command("check")
@click.argument("file", type=PATH, required=False)
@click.option("--test-system", is_flag=True, help="The backend holds no real data: also run the probes that write.")
@json_flag
@with_settings_and_demo
def command(settings: Settings, demo: bool, file: Path | None, test_system: bool, as_json: bool) -> None:
    """Run the probes of a data dictionary, or the scenarios in FILE. Exits with 1 if one fails or cannot be run.

    Without FILE, the dictionary is the toolset's. FILE may also be a semantics.py, or its folder. A probe that writes
    is skipped without --test-system.

    Scenarios go through a real MCP client. A write runs only in one that names its tool, and then it runs for real.
    With --test-system, the toolset's probes run before them.
    """
    if file and (file.suffix == ".py" or file.is_dir()):
        settings, file = settings.but("tools", toolset=str(file.resolve())), None
    scenarios = load_scenarios(file) if file else []
    probed: list[ProbeResult] | None = None
    results: list[ScenarioResult] = []
    try:
        if not file or (test_system and (demo or settings.tools.toolset)):
            with _for_probes(settings, demo) as probe_settings:
                probed = asyncio.run(_run_probes(probe_settings, test_system, quiet=as_json))
        if file:
            asyncio.run(_run(settings, demo, scenarios, results, quiet=as_json))
    finally:
        passed = sum(result.status == "passed" for result in results)
        is_good = passed == len(scenarios) and all(each.status in ("passed", "skipped") for each in probed or ())
        report = {"passed": is_good, "scenarios": list(map(asdict, results))}
        # Even if the server has died, since some of them may have written.
        if probed is not None and as_json:
            click.echo(json.dumps({**report, "probes": list(map(asdict, probed))}))
        elif results:
            click.echo(json.dumps(report) if as_json else f"{passed} of {len(scenarios)} passed.")
    sys.exit(0 if is_good else 1)


@contextmanager
def _for_probes(settings: Settings, demo: bool) -> Iterator[Settings]:
    """The demo's probes speak of its seed data, so they get a stand-in that nobody has ordered from."""
    if not demo:
        yield settings
        return
    with TemporaryDirectory() as folder, on_the_stand_in(settings.but("state", location=folder)) as fresh:
        yield fresh.but("tools", toolset=settings.tools.toolset or "tools")


async def _run_probes(settings: Settings, test_system: bool, quiet: bool) -> list[ProbeResult]:
    toolset, results = open_dictionary(settings), []
    async with open_caller(settings, toolset) as caller:
        runner = ProbeRunner(toolset.dictionary, caller, settings.tools.write, test_system=test_system)
        async for result in runner.run_all():
            results.append(result)
            if not quiet:
                _print_probe(result)
    if not quiet:
        click.echo(_probe_summary(results))
    return results


def _print_probe(result: ProbeResult) -> None:
    cited = [f"Cited by {', '.join(result.entries)}."] if result.status == "false" else []
    status = result.status.replace("_", " ")
    lines = [f"{status:<8} {result.probe}", *(f"{'':<8} {line}" for line in (*result.problems, *cited))]
    click.echo(escape_controls("\n".join(lines)))


def _probe_summary(results: list[ProbeResult]) -> str:
    if not results:
        return "The dictionary has no probes, so all its entries are unconfirmed."
    counts = Counter[str](result.status for result in results)
    words = {"passed": "passed", "false": "false", "not_run": "could not be run", "skipped": "skipped"}
    parts = [f"{counts[status]} {word}" for status, word in words.items() if counts[status] or status == "passed"]
    return f"{counted(len(results), 'probe')}: {', '.join(parts)}."


async def _run(
    settings: Settings, demo: bool, scenarios: list[Scenario], results: list[ScenarioResult], quiet: bool
) -> None:
    contract = _generated_from(settings, demo)
    async with drive(*_flags_for_serve(click.get_current_context())) as server:
        runner = ScenarioRunner(server.agent, Picker(server.tools, contract, settings))
        for scenario in scenarios:
            results.append(await runner.run(scenario))
            if not quiet:
                _print(results[-1])


def _generated_from(settings: Settings, demo: bool) -> Contract | None:
    """The contract behind the generated tools, or None if the tools are curated."""
    tools = settings.tools
    if tools.toolset or (demo and not (tools.read or tools.write)):
        return None
    # This stand-in only gives its contract: the server starts the one that it calls.
    backend_settings = on_the_stand_in(settings) if demo else nullcontext(settings)
    with backend_settings as settings, closing(open_backend(settings)) as backend:
        return backend.contract


def _flags_for_serve(context: click.Context) -> Iterator[str]:
    """The shared flags as the user gave them, to pass on to `serve`."""
    for option in context.command.params:
        value = context.params[option.name or ""]
        if option.name not in _OWN_PARAMETERS and value is not None and value is not False:
            for each in value if isinstance(value, tuple) else [value]:
                yield option.opts[0] if each is True else f"{option.opts[0]}={each}"


def _print(result: ScenarioResult) -> None:
    tool = f"  ({result.tool})" if result.tool else ""
    lines = [f"{result.status:<8} {result.task}{tool}", *(f"{'':<8} {problem}" for problem in result.problems)]
    click.echo(escape_controls("\n".join(lines)))
