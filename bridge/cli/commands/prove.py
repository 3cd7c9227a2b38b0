"""`legacy-bridge prove`"""

import asyncio
import json
import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bridge.cli.demo.stand_in import on_the_stand_in
from bridge.cli.escaping import escape_controls
from bridge.cli.json_option import args_option, read_json_object
from bridge.cli.shared_flags import json_flag, os_user, with_settings_and_demo
from bridge.cli.shell import quote
from bridge.cli.terminal import console, grid, log_line
from bridge.errors import Json, UsageError
from bridge.settings import Settings
from bridge.store.state import state_folder
from bridge.workbench.prove.judge import Judgement, Verdict
from bridge.workbench.prove.proof import JOB_WAIT, Proof, ProofOptions, prove
from bridge.workbench.prove.record import FaultKind, Injection, Target
from bridge.workbench.prove.report import report
from bridge.workbench.prove.rig import open_rig
from bridge.workbench.prove.set_up import SetUp

_NEEDS_CONSENT = (
    "prove makes this write many times for real, and leaves records behind: point it at a test system, and say so "
    "with --test-system"
)
_NEEDS_FRESH_VALUES = "If the write needs fresh values each time, use ${run.id} in --args, or a --setup call."
_LEFT = {
    "draft": "Drafts",
    "partial": "Parts of a write that was not finished",
    "session": "Open sessions",
    "unknown": "Not known",
    "applied": "Applied",
    "set_up": "From set-up calls",
}


@click.command("prove")
@click.argument("tool")
@args_option("The write's arguments, in which ${run.id} is new in each run.")
@click.option("--test-system", is_flag=True, help="Confirm that the backend is one that may be written to at will.")
@click.option(
    "--setup",
    "set_ups",
    type=(str, str),
    multiple=True,
    metavar="NAME JSON|FILE",
    callback=lambda _context, _option, calls: [
        SetUp(name, read_json_object(value, f"--setup {name}")) for name, value in calls
    ],
    help="Call this tool or operation before each run. ${NAME.path} takes a value from its answer. Repeatable.",
)
@click.option(
    "--settle",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="The longest that a call takes to land and show in reads there.  [default: as in the settings]",
)
@click.option(
    "--parallel",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Let so many runs overlap.  [default: up to 8 for a Draft, otherwise 1]",
)
@click.option(
    "--wait",
    type=click.IntRange(1, 86_400),
    default=int(JOB_WAIT),
    metavar="SECONDS",
    help=f"For a job of the backend to end.  [default: {JOB_WAIT:.0f}]",
)
@json_flag
@with_settings_and_demo
def command(
    settings: Settings,
    demo: bool,
    tool: str,
    arguments: dict[str, Json],
    test_system: bool,
    set_ups: list[SetUp],
    settle: int | None,
    parallel: int | None,
    wait: int,
    as_json: bool,
) -> None:
    """Crash-test the write TOOL on a test system. Exits with 1 if a run ends wrong, and names the mistake.

    Each call of the write has its request lost, its reply lost, its request delayed, and the bridge killed.
    """
    if not test_system:
        raise UsageError(_NEEDS_CONSENT)
    if settle:
        settings = settings.but("backend", settle=settle)
    options, proof, terminal = ProofOptions(tool, arguments, set_ups, parallel, wait), Proof(), console()
    folder = Path(tempfile.mkdtemp(prefix="prove-", dir=state_folder(settings.state.location)))
    try:
        with on_the_stand_in(settings) if demo else nullcontext(settings) as settings, _each_warning_once():
            asyncio.run(_prove(settings, options, proof, folder))
    finally:  # even after Ctrl-C, say what is left
        keeps_journal = bool(proof.mistakes) or (proof.has_open_writes and not proof.passed)
        if not keeps_journal:
            shutil.rmtree(folder, ignore_errors=True)
        data = report(tool, proof) | {"journal": str(folder) if keeps_journal else None}
        has_written = keeps_journal or any(each.run.calls or each.run.set_up_writes for each in proof.made)
        if has_written and as_json:
            click.echo(json.dumps(data))
        elif has_written:
            _print(terminal, proof, data)
    if proof.mistakes:
        sys.exit(1)
    if not proof.passed:
        note = next(each.note for each in proof.judgements if each.verdict is Verdict.UNTESTED)
        raise UsageError(f"{tool} is not proved, because some runs could not be made. {note} {_NEEDS_FRESH_VALUES}")


async def _prove(settings: Settings, options: ProofOptions, proof: Proof, folder: Path) -> None:
    errors = Console(stderr=True, markup=False)
    columns = TextColumn("Runs"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    task, logged = bar.add_task("", total=None), 0

    def show_progress() -> None:
        nonlocal logged
        bar.update(task, completed=len(proof.judgements), total=proof.planned if proof.planned > 1 else None)
        for judgement in () if errors.is_terminal else proof.made[logged:]:
            log_line(f"Run {judgement.run.number}, {_faults(judgement.run.injections)}: {_cell(judgement)}")
        logged = len(proof.made)

    async with open_rig(settings, folder, f"prove:{os_user()}") as rig:
        with bar:
            await prove(rig, options, proof, show_progress)


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Every run starts a bridge, which would repeat the warnings about the contract."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    handler = logging.getLogger().handlers[0]
    handler.addFilter(is_new)
    try:
        yield
    finally:
        handler.removeFilter(is_new)


def _print(terminal: Console, proof: Proof, data: dict[str, Json]) -> None:
    first, *others = proof.judgements
    _say(f"Without faults: {_cell(first)}")
    if others:
        _say("")
        terminal.print(grid(_rows(others), ["Call", *(fault_kind.words.capitalize() for fault_kind in FaultKind)]))
    for note in dict.fromkeys(each.note for each in others if each.verdict is Verdict.FOR_A_PERSON):
        _say(f"\nLeft to a person, which is right where the plan offers no more: {note}")
    for mistake, runs in proof.mistakes.items():
        more = f" and {len(runs) - 1} more" if len(runs) > 1 else ""
        _say(f"\nWrong in {data['tool']}: the {mistake.part} {mistake.name}\n  {mistake.meaning}")
        _say(f"  Seen in run {runs[0].number} ({_faults(runs[0].injections)}){more}.")
    _say("\nLeft in the backend:" if data["left"] else "\nNothing is left in the backend.")
    for kind, title in _LEFT.items():
        by_run: dict[int, list[str]] = {}
        for each in data["left"]:
            if each["kind"] == kind:
                by_run.setdefault(each["run"], []).append(each["what"])
        if by_run:
            _say(f"  {title}:")
        for number, things in by_run.items():
            _say(f"    run {number}: {'; '.join(things)}")
    if data["journal"]:
        _say(f"\nThe journal is kept: legacy-bridge writes list --state {quote(data['journal'])}")
    right = sum(each.verdict in (Verdict.RIGHT, Verdict.FOR_A_PERSON) for each in proof.judgements)
    if proof.planned > 1:
        _say(f"\n{right} of {proof.planned} runs ended right.")


def _rows(judgements: list[Judgement]) -> Iterator[list[str]]:
    """The write's own calls in their order, and then the clean-up."""
    cells: dict[Target, dict[FaultKind, str]] = {}
    for judgement in judgements:
        last = judgement.run.injections[-1]
        cells.setdefault(last.target, {})[last.fault_kind] = _cell(judgement)
    for target in sorted(cells, key=lambda each: (each.role.cleans_up, each.number, each.role)):
        yield [str(target), *(cells[target].get(fault_kind, "") for fault_kind in FaultKind)]


def _cell(judgement: Judgement) -> str:
    write = judgement.run.write
    if not write or judgement.verdict is Verdict.UNTESTED:
        return "not tested"
    if judgement.verdict is Verdict.WRONG:
        return f"WRONG: {write.outcome}"
    return f"{write.outcome}, for a person" if judgement.verdict is Verdict.FOR_A_PERSON else write.outcome.value


def _faults(injections: tuple[Injection, ...]) -> str:
    return ", then ".join(map(str, injections)) or "no fault"


def _say(text: str) -> None:
    click.echo(escape_controls(text))
