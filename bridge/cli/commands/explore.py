"""`legacy-bridge explore`"""

import asyncio
import json
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import click

from bridge.cli.call_progress import call_progress
from bridge.cli.escaping import escape_controls
from bridge.cli.shared_flags import PATH, json_flag, with_settings
from bridge.cli.terminal import log_line
from bridge.contract.permissions import open_operations
from bridge.contract.wording import counted, listed
from bridge.settings import Settings
from bridge.settings.rate import parse_rate
from bridge.wiring import open_backend
from bridge.workbench.explore.findings import Exploration
from bridge.workbench.explore.naming import describe_request, propose_names
from bridge.workbench.explore.output.write import write_outputs
from bridge.workbench.explore.plan import Plan, plan_for
from bridge.workbench.explore.run import DEFAULT_CALLS, ExploreOptions, explore, require_work

_INTERRUPTED = 130


@click.command("explore")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="For the findings. A run cut short goes on there.")
@click.option(
    "--recording",
    "recordings",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Analyse these calls too: from `record`, or a HAR file or SoapUI project. Repeatable.",
)
@click.option(
    "--calls",
    type=click.IntRange(0, 100_000),
    default=DEFAULT_CALLS,
    show_default=True,
    metavar="N",
    help="The most calls that this run may make.",
)
@click.option("--test-system", is_flag=True, help="Also make the writes that --write opens, at will.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and call nothing.")
@json_flag
@with_settings
def command(
    settings: Settings,
    out: Path,
    recordings: tuple[Path, ...],
    calls: int,
    test_system: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Find out what a service's fields, codes and faults mean from how it behaves.

    It calls only what --read opens. Exits with 1 if the backend made it stop early, and with 0 if the budget did.
    """
    options = ExploreOptions(out, recordings, calls, test_system)
    with closing(open_backend(settings)) as backend:
        contract, endpoint = backend.contract, backend.endpoint
    access = open_operations(contract, settings.tools.read, settings.tools.write)
    plan = plan_for(contract, access, test_system)
    require_work(plan, options)
    lines = list(_plan_lines(plan, endpoint, settings, options))
    for_the_model = describe_request(settings.model) if settings.model else None
    lines += filter(None, [for_the_model])
    if dry_run:
        data = {"endpoint": endpoint, "calls": calls, **asdict(plan), "model": for_the_model}
        click.echo(json.dumps(data) if as_json else escape_controls("\n".join([*lines, "Nothing was called."])))
        return
    log_line("\n".join(lines))
    found, exit_code = _run(settings, options)
    guesses = (
        propose_names(settings.model, contract, found.discoveries)
        if settings.model and exit_code != _INTERRUPTED
        else None
    )
    notes = [*(guesses.warnings if guesses else ()), *write_outputs(out, contract, access, found, guesses)]
    click.echo(
        json.dumps(_summary(found, out, notes)) if as_json else escape_controls("\n".join(_lines(found, out, notes)))
    )
    sys.exit(exit_code)


def _run(settings: Settings, options: ExploreOptions) -> tuple[Exploration, int]:
    """After Ctrl-C the calls so far are still analysed, so that what the writes left behind is told."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with call_progress(options.calls) as progress:
        try:
            found = asyncio.run(explore(settings, options, progress))
            return found, int(found.has_failed)
        except KeyboardInterrupt:
            log_line("Interrupted. Analysing the calls so far.")
    found = asyncio.run(explore(settings, replace(options, calls=0)))
    return replace(found, calls=progress.calls, stopped="It was interrupted."), _INTERRUPTED


def _plan_lines(plan: Plan, endpoint: str, settings: Settings, options: ExploreOptions) -> Iterator[str]:
    for path in options.recordings:
        yield f"Analyse the recording {path}."
    if not options.calls or not plan.access:
        yield "Make no calls."
        return
    pace = f", at up to {settings.limits.rate}" if parse_rate(settings.limits.rate) else ", with no limit on their rate"
    yield f"Make at most {counted(options.calls, 'call')} to {endpoint}{pace}."
    if plan.reads:
        yield f"  Reads: {listed(plan.reads, 200)}."
        yield "    With empty arguments, values that other reads gave and absent values, and through their pages."
    if plan.writes:
        yield f"  Writes: {listed(plan.writes, 200)}."
        yield "    On new records where it can make them, and otherwise on existing ones, with reads before and after."
    for reason in dict.fromkeys(plan.left_alone.values()):
        names = [name for name, why in plan.left_alone.items() if why == reason]
        yield f"  Not {listed(names, 200, 'or')}: {reason}."
    if plan.closed:
        yield f"  None of the {counted(plan.closed, 'closed operation')}."


def _summary(found: Exploration, out: Path, notes: list[str]) -> dict[str, object]:
    return {
        "out": str(out),
        "calls": found.calls,
        "exchanges": found.exchanges,
        "findings": len(found.discoveries.findings),
        "questions": len(found.discoveries.questions),
        "stopped": found.stopped,
        "left_behind": list(found.left_behind),
        "notes": notes,
    }


def _lines(found: Exploration, out: Path, notes: list[str]) -> Iterator[str]:
    kinds = Counter(each.kind for each in found.discoveries.findings)
    by_kind = f" ({', '.join(f'{count} {kind}' for kind, count in kinds.items())})" if kinds else ""
    yield f"{counted(found.calls, 'call')} made, and {counted(found.exchanges, 'exchange')} analysed."
    yield f"{counted(kinds.total(), 'finding')}{by_kind}, and {counted(len(found.discoveries.questions), 'question')}."
    if found.stopped:
        yield f"It stopped early. {found.stopped} Run the same command again to go on."
    if found.left_behind:
        yield "Left behind in the backend:"
        yield from (f"  {each}" for each in found.left_behind)
    yield from notes
    yield f"Read {out / 'dictionary.md'} and {out / 'questions.md'}. The folder holds business data."
