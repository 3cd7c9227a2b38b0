"""The seven stages of onboarding, for any kind of backend."""

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from bridge.backends.python.environment import MayInstall
from bridge.contract.wording import counted, listed
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.addresses import without_login
from bridge.settings.file import load_settings, read_toml
from bridge.settings.lines import SettingsText
from bridge.settings.rate import parse_rate
from bridge.store.state import state_folder
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.onboard.backend_kind import Analysis, Check, ExplorableKind, OnboardJob, ProposedRule
from bridge.workbench.onboard.explored.exploring import Exploring
from bridge.workbench.onboard.explored.link_map import LinkMap, link_map
from bridge.workbench.onboard.install_consent import InstallConsent
from bridge.workbench.onboard.mistakes import require_matching_globs, require_servable_settings, require_valid_examples
from bridge.workbench.onboard.opened_operations import OpenedOperations
from bridge.workbench.onboard.options import OnboardOptions, chosen_settings, load_user_trials, source_locations
from bridge.workbench.onboard.output.deployment import write_deployment
from bridge.workbench.onboard.output.main_functions import main_functions
from bridge.workbench.onboard.output.new_settings import as_toml
from bridge.workbench.onboard.output.report import (
    STAGES,
    ExplorationReport,
    OperationReport,
    Progress,
    Report,
    ReportedCall,
    Stage,
    report_page,
)
from bridge.workbench.onboard.output.run_files import write_run_files
from bridge.workbench.onboard.output.settings_merge import READ, WRITE, SettingsFile, flatten, given_values, nest
from bridge.workbench.onboard.replies.proposed_rules import rule_notes
from bridge.workbench.onboard.source_kind import kind_for
from bridge.workbench.onboard.validation.status import ReadStatus
from bridge.workbench.onboard.validation.trial_calls import Validation
from bridge.workbench.rehearsal.mcp_client import Driver, drive

_SIGNS_SHOWN = 5


class StageListener(Protocol):
    def calling(self, operation: str, number: int, total: int) -> None: ...

    def exploring(self, calls: int, activity: str) -> None: ...

    def ended(self, stage: Stage) -> None: ...


def onboard(options: OnboardOptions, listener: StageListener | None = None, ask: MayInstall | None = None) -> Report:
    """Run all stages. A mistake in the options raises `UsageError`; any other failure gives a `failed` report.

    Neither such a mistake nor a source that cannot be read changes what an earlier run wrote. Without `ask`,
    an import that nothing declares is installed unless the user has said otherwise.
    """
    with tempfile.TemporaryDirectory(prefix="onboard-", ignore_cleanup_errors=True) as scratch:
        return _Run(options, Path(scratch), listener, ask).run_stages()


class _Run:
    """One run of onboarding, and the report that it builds up."""

    def __init__(self, options: OnboardOptions, scratch: Path, listener: StageListener | None, ask: MayInstall | None):
        sources = source_locations(options)
        kind = kind_for(sources, options)
        self._options, self._scratch, self._listener = options, scratch, listener
        self._folder = folder = OutputFolder(options.out)
        self._file = SettingsFile(folder)
        self._chosen = chosen = chosen_settings(options, self._file, flatten(folder.recall("chosen") or {}))
        self._globs = {"read": chosen.pop(READ, []), "write": chosen.pop(WRITE, [])}
        self._examples = options.examples.resolve() if options.examples else _existing_path(folder.recall("examples"))
        self._user_trials = load_user_trials(self._examples) if self._examples else {}
        python, methods = options.python or folder.recall("python"), options.methods or bool(folder.recall("methods"))
        settings = self._with_lines(self._file.preview(self._file.last_backend() | chosen))
        self._exploring = Exploring(options, folder)
        explores = self._exploring.is_wanted
        self._consent = consent = InstallConsent(options.install_imports, folder, ask)
        self._job = OnboardJob(
            sources, folder, settings, chosen, self._file.in_file, scratch, consent.allows, python, methods, explores
        )
        self._kind = kind(self._job)
        if explores and not isinstance(self._kind, ExplorableKind):
            raise UsageError("--explore is for a WSDL, and this source is a Python repository: leave it out")
        if folder.recall("kind") not in (None, self._kind.label):
            raise UsageError(f"{options.out} holds another kind of backend: give another --out")
        if options.state and not options.generate_only:  # now, so that a bad one is a usage error, not a failed run
            state_folder(load_settings(None, state=options.state).state.location)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._report = Report(kind=self._kind.label, source=", ".join(map(without_login, sources)), started=now)
        self._stage_start = time.monotonic()
        self._operations: OpenedOperations | None = None
        self._validation: Validation | None = None
        self._rehearsed: Mapping[str, str | None] = {}
        self._backend_notes: Sequence[str] = ()
        self._map: LinkMap | None = None

    def run_stages(self) -> Report:
        report, folder = self._report, self._folder
        try:
            self._end_stage(self._kind.fetch())
            analysis = self._kind.analyse()
        except UsageError as error:
            self._fail(error)
            if (folder.path / "report.json").exists():
                self._end_stage("", "skipped")
                report.notes.append(f"Nothing was written: {self._options.out} is as the last run left it.")
            else:
                self._finalize()
            return report
        self._refuse_mistakes(analysis)
        # Replace the old report first: if this run dies, an earlier `validated` must not stand for the new files.
        folder.replace("report.json", report.to_json())
        try:
            self._validate(self._generate(analysis))
        except UsageError as error:
            self._fail(error)
        self._finalize()
        return report

    def _with_lines(self, settings: Settings) -> Settings:
        """Settings whose mistakes name a line: of --config or, without that, of the folder's own file."""
        file = self._options.config or self._file.path
        return (
            settings.read_from(SettingsText(file, read_toml(file, "settings file")[0])) if file.exists() else settings
        )

    def _fail(self, error: UsageError) -> None:
        """End the current stage as failed, and skip the others up to finalize."""
        self._report.status, self._report.reason = "failed", str(error)
        self._end_stage(str(error), "failed")
        while len(self._report.stages) < len(STAGES) - 1:
            self._end_stage("", "skipped")

    def _refuse_mistakes(self, analysis: Analysis) -> None:
        """Raise `UsageError` for a mistake in the options that only the contract reveals."""
        contract = analysis.contract
        require_matching_globs([*self._globs["read"], *self._globs["write"]], contract, self._job.settings)
        planned = OpenedOperations(analysis, self._file, self._folder, self._globs)
        planned.prepare(self._file.last_backend() | self._chosen, self._chosen)
        require_valid_examples(self._examples, self._user_trials, analysis, planned.reads)
        self._exploring.require_readable_recordings(self._job.settings.but("backend", wsdl=list(self._job.sources)))
        require_servable_settings(
            self._with_lines(planned.settings), contract, self._folder.path, not self._options.generate_only
        )

    def _generate(self, analysis: Analysis) -> OpenedOperations:
        """The end of analyse, and the stages environment and generate."""
        kind, folder = self._kind, self._folder
        kind.store()
        self._report.notes += analysis.contract.notes
        self._operations = operations = OpenedOperations(analysis, self._file, folder, self._globs)
        self._end_stage(counted(len(analysis.proposals), "operation") + _proposal_counts(analysis))
        self._consent.remember()
        environment = kind.environment()
        if environment.analysis:
            self._operations = operations = OpenedOperations(environment.analysis, self._file, folder, self._globs)
        self._end_stage(environment.summary + _proposal_counts(environment.analysis))
        self._chosen = self._chosen | dict(environment.copied)
        examples = str(self._examples) if self._examples else None
        folder.remember(kind=kind.label, chosen=nest(self._chosen), examples=examples)
        folder.remember(python=self._job.python, methods=self._job.methods)
        self._exploring.remember()
        operations.prepare(flatten(environment.settings), self._chosen)
        self._backend_notes = kind.generate(operations.opened, {})
        operations.save()
        doubt = f" ({len(operations.suspected_writes)} proposed as writes)" if operations.suspected_writes else ""
        self._end_stage(
            f"opened: {counted(len(operations.reads), 'read')}{doubt}, {counted(len(operations.writes), 'write')}"
        )
        return operations

    def _validate(self, operations: OpenedOperations) -> None:
        """The stages run and review, which decide the report's status."""
        report = self._report
        if self._options.generate_only:
            if self._job.explores:
                asyncio.run(self._explore(operations))
                self._backend_notes = self._kind.generate(operations.opened, {})
            self._end_stage("--generate-only", "skipped")
            self._end_stage("--generate-only", "skipped")
            report.status, report.reason = "generated", "Nothing was called, as --generate-only asks."
            return
        any_opened = bool(operations.opened)
        rate = parse_rate(operations.settings.limits.rate)
        on_read = self._listener.calling if self._listener else None
        self._validation = validation = Validation(self._kind, operations.contract, self._user_trials, rate, on_read)
        asyncio.run(self._run_and_review(operations, validation))
        if not any_opened:
            report.status = "generated"
            report.reason = "Nothing is opened, so the backend was not called. Open a read with --read, and run again."
        elif failure := _failure_reason(operations, validation, report.checks):
            report.reason = failure
        else:
            with_data = sum(validation.statuses[name].with_data for name in operations.reads)
            report.status = "validated"
            answered = len(operations.reads) - len(validation.unproven(operations.reads))
            report.reason = f"{counted(answered, 'opened read')} answered, {with_data} with data."
            if operations.main:
                opened = len(operations.main.keys() & operations.opened.keys())
                report.reason += f" Main functions open: {opened} of {len(operations.main)}."

    async def _run_and_review(self, operations: OpenedOperations, validation: Validation) -> None:
        kind, reads = self._kind, operations.reads
        others = sorted(operations.contract.operations.keys() - set(reads))
        rehearsal = asyncio.create_task(kind.rehearse(others, operations.opened)) if others else None
        async with AsyncExitStack() as running:
            server = await running.enter_async_context(drive(*self._serve_flags(operations.settings)))
            await validation.run(server, reads)
            self._rehearsed = await rehearsal if rehearsal else {}
            passed = sum(not failure for failure in self._rehearsed.values())
            on_the_mock = f"; {passed} of {len(self._rehearsed)} others passed on the mock" if self._rehearsed else ""
            failed_at_first = len(validation.doubtful(reads))
            summary = f"{len(reads) - failed_at_first} of {counted(len(reads), 'read')} succeeded{on_the_mock}"
            # Only now, since the trial calls stop at a refused login, and hundreds more could lock the account.
            self._end_stage(f"{summary}; {await self._explore(operations)}" if self._job.explores else summary)
            await validation.repair(server, reads)
            repaired = max(0, failed_at_first - len(validation.doubtful(reads)))
            while operations.leave_out(self._failures(operations, validation)) and operations.reads:
                await running.aclose()
                server = await running.enter_async_context(drive(*self._serve_flags(operations.settings)))
                await validation.run_again(server, operations.reads)
            self._backend_notes = kind.generate(operations.opened, validation.results)
            await self._run_checks(server, operations)
        self._end_stage(f"{repaired} repaired, {len(operations.left_out)} left out")

    async def _explore(self, operations: OpenedOperations) -> str:
        """Explore, and sum it up in a clause."""
        assert isinstance(self._kind, ExplorableKind)
        explored = await self._exploring.run(operations, self._listener.exploring if self._listener else None)
        if not explored:
            return "nothing to explore"
        self._kind.use_findings(explored, lambda toolset: drive(*self._serve_flags(operations.settings, toolset)))
        self._report.exploration = ExplorationReport.of(explored.exploration)
        self._map = link_map(operations.contract, operations.opened, explored)
        found, calls = len(explored.exploration.discoveries.findings), explored.exploration.calls
        return f"{counted(found, 'finding')} after {counted(calls, 'call')} of exploring"

    def _failures(self, operations: OpenedOperations, validation: Validation) -> dict[str, str]:
        failures = {name: validation.statuses[name].reason for name in validation.failing(operations.reads)}
        for name in operations.writes:
            if self._rehearsed.get(name):
                failures[name] = f"On the mock: {self._rehearsed[name]}"
        return failures

    async def _run_checks(self, server: Driver, operations: OpenedOperations) -> None:
        if operations.opened:
            self._report.checks += await self._kind.checks(server, operations.opened)
        if operations.settings.tools.toolset:
            async with drive("--config", str(self._file.path), *self._state_flag()) as curated:
                detail = f"It offers {counted(len(curated.tools), 'tool')}. None was called: `check` does that."
            self._report.checks.append(Check("Your toolset loads", True, detail))

    def _serve_flags(self, settings: Settings, toolset: Path | None = None) -> list[str]:
        """The flags for the server under test. The user's toolset would hide the operations, so it is turned off."""
        file = self._file.path
        if settings.tools.toolset or toolset:
            tools = {"toolset": str(toolset), "read": [], "write": []} if toolset else {"toolset": None}
            values = given_values(settings.but("tools", **tools, approve=[]))
            file = self._scratch / ("starter.toml" if toolset else "plain.toml")
            file.write_text(as_toml(nest(values)), "utf-8")
        return ["--config", str(file), *self._state_flag()]

    def _state_flag(self) -> list[str]:
        return ["--state", self._options.state] if self._options.state else []

    def _finalize(self) -> None:
        report, folder, operations = self._report, self._folder, self._operations
        settings = operations.settings if operations and operations.is_saved else None
        if settings:
            target = self._options.target or folder.recall("target")
            folder.remember(target=target)
            report.notes += [*self._backend_notes, *write_deployment(folder, settings, self._kind.image(), target)]
            write_run_files(folder, settings, target)
        if operations:
            rules = self._kind.propose_rules(self._validation.calls if self._validation else {})
            if settings and rules:
                operations.save(rules)
            report.notes += [*operations.notes(), *self._suspicions(operations), *rule_notes(rules, operations.opened)]
            report.operations = self._operation_reports(operations, rules)
            report.main_functions = main_functions(operations.main, report.operations, operations.contract)
        unused = [
            name for name in self._user_trials if operations and name not in {*operations.reads, *operations.left_out}
        ]
        if unused:
            report.notes.append(f"Your examples are used only for opened reads, and so not for {', '.join(unused)}.")
        if self._validation and self._validation.backend_was_busy:
            report.notes.append("The backend said that it was busy. Find its ceiling with `legacy-bridge calibrate`.")
        report.notes += [*self._exploring.notes, *folder.notes()]
        others = ", Dockerfile, compose.yaml, README.md, run scripts" if settings else ""
        self._end_stage(f"report.html, report.json{others}")
        page, private = report_page(report, self._file.path, settings, self._map), report.exploration is not None
        folder.replace("report.html", page, private=private)
        folder.replace("report.json", report.to_json(), private=private)

    def _suspicions(self, operations: OpenedOperations) -> list[str]:
        suspected = self._validation.suspected(operations.reads) if self._validation else {}
        if not suspected or self._report.status != "validated":  # or else the reason has it
            return []
        signs = listed([f"{name} ({sign})" for name, sign in suspected.items()], _SIGNS_SHOWN)
        return [f"These stay open, but answered only with what looks like a failure: {signs}."]

    def _operation_reports(
        self, operations: OpenedOperations, rules: Mapping[str, ProposedRule]
    ) -> list[OperationReport]:
        calls = self._validation.calls if self._validation else {}
        reports = []
        for name, proposal in operations.proposals.items():
            outcome, trials = self._status_of(name, operations), tuple(map(ReportedCall.of, calls.get(name, ())))
            access = operations.opened.get(name) or "closed"
            rule = rules[name].setting or None if name in rules else None
            reports.append(
                OperationReport(
                    name, outcome.status, outcome.reason, access, proposal.access, proposal.evidence, trials, rule
                )
            )
        for name, why in operations.contract.broken.items():
            reports.append(OperationReport(name, "broken", f"{why}."))
        return reports

    def _status_of(self, name: str, operations: OpenedOperations) -> ReadStatus:
        if name in operations.left_out:
            return ReadStatus("left_out", operations.left_out[name])
        if self._validation and name in self._validation.statuses:
            return self._validation.statuses[name]
        if name not in self._rehearsed:
            return ReadStatus("untested", "It was not called.")
        if failure := self._rehearsed[name]:
            return ReadStatus("failed", f"On the mock: {failure}")
        return ReadStatus("rehearsed", "It answered on the mock, which proves only the bridge's side.")

    def _end_stage(self, summary: str, status: Progress = "done") -> None:
        """End the current stage, which begins the next."""
        stages = self._report.stages
        stages.append(Stage(STAGES[len(stages)], status, summary, round(time.monotonic() - self._stage_start, 2)))
        if self._listener:
            self._listener.ended(stages[-1])
        self._stage_start = time.monotonic()


def _proposal_counts(analysis: Analysis | None) -> str:
    """A clause to end a stage's summary with, if that stage made proposals."""
    if not analysis or analysis.is_outline:
        return ""
    proposed = Counter(proposal.access for proposal in analysis.proposals.values())
    return "; proposed: " + ", ".join(f"{proposed[access]} {access}" for access in ("read", "write", "unsure"))


def _failure_reason(operations: OpenedOperations, validation: Validation, checks: Sequence[Check]) -> str | None:
    """Why the server is not validated, or None if it is."""
    if failing := validation.failing(operations.reads):
        fix = "Your edit of the settings opens it, so it stays open: close it, or give arguments with --examples."
        return f"{failing[0]} failed. {validation.statuses[failing[0]].reason} {fix}"
    if not operations.reads and operations.left_out:
        name, reason = next(iter(operations.left_out.items()))
        return f"No opened read is left. {name}: {reason} Give arguments that work with --examples."
    if not operations.reads:
        return "Only writes are opened, and those are never tried on the backend. Open a read with --read."
    if not any(validation.statuses[name].with_data for name in operations.reads):
        for name in validation.unproven(operations.reads):
            return f"No opened read answered with data. {name}: {validation.statuses[name].reason}"
        for name, sign in validation.suspected(operations.reads).items():
            return (
                f"No opened read answered with data, and the reply of {name} looks like a failure: {sign}. Check the "
                "login, or give arguments that work with --examples. If that is no failure, say so with success_when."
            )
        return "Every opened read answered, but none with data. Give arguments that find some with --examples."
    return next((f"A check failed. {check.name}: {check.detail}" for check in checks if not check.passed), None)


def _existing_path(remembered: str | None) -> Path | None:
    return Path(remembered) if remembered and Path(remembered).exists() else None
