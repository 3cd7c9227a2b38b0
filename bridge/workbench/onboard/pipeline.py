"""The seven stages of onboarding, for any kind of backend."""

import asyncio
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from bridge.backends.soap.wsdl.sources import entry_location, is_remote
from bridge.contract.permissions import nearest
from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.field_types import expanded
from bridge.settings.file import load_settings
from bridge.settings.rate import parse_rate
from bridge.store.state import state_folder
from bridge.workbench.onboard.backend_kind import BackendKind, Check, OnboardJob, StageFailed
from bridge.workbench.onboard.opened_operations import Openings
from bridge.workbench.onboard.options import OnboardOptions, chosen_settings, own_trials
from bridge.workbench.onboard.output.deployment import write_deployment
from bridge.workbench.onboard.output.folder import Folder
from bridge.workbench.onboard.output.html_report import report_page
from bridge.workbench.onboard.output.new_settings import as_toml
from bridge.workbench.onboard.output.report import STAGES, OperationReport, Progress, Report, ReportedCall, Stage
from bridge.workbench.onboard.output.settings_merge import READ, WRITE, SettingsFile, flatten, nest
from bridge.workbench.onboard.validation.driver import Driver, drive
from bridge.workbench.onboard.validation.status import ReadStatus
from bridge.workbench.onboard.validation.trial_calls import Validation

_GIT_URL = re.compile(
    r"(git@|git://|ssh://|git\+).*|\w+://[^?]*\.git/?"
    r"|https://([^/@]*@)?(www\.)?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/[^/?]+/[^/?]+/?"
)


class StageListener(Protocol):
    def began(self, stage: str) -> None: ...

    def calling(self, operation: str, number: int, total: int) -> None: ...

    def ended(self, stage: Stage) -> None: ...


def onboard(wishes: OnboardOptions, watcher: StageListener | None = None) -> Report:
    """Raises `UsageError` for a mistake in the wishes. Whatever else goes wrong ends in a report that says `failed`."""
    with tempfile.TemporaryDirectory(prefix="onboard-", ignore_cleanup_errors=True) as scratch:
        return _Run(wishes, _kind_for(wishes), Path(scratch), watcher).through_the_stages()


def _kind_for(wishes: OnboardOptions) -> Callable[[OnboardJob], BackendKind]:
    source = wishes.source
    if _GIT_URL.fullmatch(source) or (source and expanded(source).is_dir()):
        from bridge.workbench.onboard.python.python_stages import PythonKind

        return PythonKind
    if not is_remote(source) and not Path(entry_location(source)).is_file():
        raise UsageError(f"there is no file or folder {source}: name a WSDL or a Python repository, by path or URL")
    if wishes.python or wishes.methods:
        flag = "--python" if wishes.python else "--methods"
        raise UsageError(f"{flag} is for a Python repository, and this source is a WSDL: leave it out")
    from bridge.workbench.onboard.soap.soap_stages import SoapKind

    return SoapKind


class _Run:
    def __init__(
        self,
        wishes: OnboardOptions,
        kind: Callable[[OnboardJob], BackendKind],
        scratch: Path,
        watcher: StageListener | None,
    ):
        self._wishes, self._scratch, self._watcher = wishes, scratch, watcher
        self._folder = folder = Folder(wishes.out)
        self._file = SettingsFile(folder)
        self._chosen = chosen = chosen_settings(wishes, self._file, flatten(folder.recall("chosen") or {}))
        self._asked = {"read": chosen.pop(READ, []), "write": chosen.pop(WRITE, [])}
        self._examples = wishes.examples.resolve() if wishes.examples else _path(folder.recall("examples"))
        self._own = own_trials(self._examples) if self._examples else {}
        python, methods = wishes.python or folder.recall("python"), wishes.methods or bool(folder.recall("methods"))
        settings = self._file.preview(self._file.last_backend() | chosen)
        self._job = OnboardJob(wishes.source, folder, settings, scratch, python, methods)
        self._kind = kind(self._job)
        if folder.recall("kind") not in (None, self._kind.label):
            raise UsageError(f"{wishes.out} holds another kind of backend: give another --out")
        if wishes.state and not wishes.generate_only:
            _require_usable(wishes.state)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._report = Report(kind=self._kind.label, source=re.sub(r"(?<=://)[^/]*@", "", wishes.source), started=now)
        self._since = time.monotonic()
        self._openings: Openings | None = None
        self._validation: Validation | None = None
        self._rehearsed: Mapping[str, str | None] = {}
        self._own_notes: Sequence[str] = ()

    def through_the_stages(self) -> Report:
        report = self._report
        # Were the run to die, an earlier `validated` must not be left to vouch for the new files.
        self._folder.replace("report.json", report.to_json())
        self._begin()
        try:
            self._validate(self._generate())
        except (StageFailed, UsageError) as error:
            report.status, report.reason = "failed", str(error)
            self._end(str(error), "failed")
            while len(report.stages) < len(STAGES) - 1:
                self._end("", "skipped")
        self._finalize()
        return report

    def _generate(self) -> Openings:
        kind, folder = self._kind, self._folder
        self._end(kind.fetch())
        analysis = kind.analyse()
        self._report.notes += analysis.contract.notes
        if name := next((name for name in self._own if name not in analysis.contract.operations), None):
            hint = "".join(f" Did you mean {near}?" for near in nearest(name, analysis.contract)[:1])
            raise StageFailed(f"{self._examples} names {name}, which is no operation that can be called.{hint}")
        self._openings = openings = Openings(analysis, self._file, folder, self._asked)
        proposed = Counter(proposal.access for proposal in analysis.proposals.values())
        counts = ", ".join(f"{proposed[access]} {access}" for access in ("read", "write", "unsure"))
        self._end(f"{counted(len(analysis.proposals), 'operation')}; proposed: {counts}")
        environment = kind.environment()
        if environment.analysis:
            self._openings = openings = Openings(environment.analysis, self._file, folder, self._asked)
        self._end(environment.summary)
        examples = str(self._examples) if self._examples else None
        folder.remember(kind=kind.label, chosen=nest(self._chosen), examples=examples)
        folder.remember(python=self._job.python, methods=self._job.methods)
        self._own_notes = kind.generate(openings.prepare(flatten(environment.settings), self._chosen), {})
        openings.save()
        doubt = f" ({len(openings.doubtful)} proposed as writes)" if openings.doubtful else ""
        self._end(f"opened: {counted(len(openings.reads), 'read')}{doubt}, {counted(len(openings.writes), 'write')}")
        return openings

    def _validate(self, openings: Openings) -> None:
        report = self._report
        if self._wishes.generate_only:
            self._end("--generate-only", "skipped")
            self._end("--generate-only", "skipped")
            report.status, report.reason = "generated", "Nothing was called, as --generate-only asks."
            return
        any_opened = bool(openings.opened)
        rate = parse_rate(openings.settings.limits.rate)
        on_read = self._watcher.calling if self._watcher else None
        self._validation = validation = Validation(self._kind, openings.contract, self._own, rate, on_read)
        asyncio.run(self._run_and_review(openings, validation))
        if not any_opened:
            report.status = "generated"
            report.reason = "Nothing is opened, so the backend was not called. Open a read with --read, and run again."
        elif objection := _objection(openings, validation, report.checks):
            report.reason = objection
        else:
            with_data = sum(validation.verdicts[name].with_data for name in openings.reads)
            report.status = "validated"
            report.reason = f"{counted(len(openings.reads), 'opened read')} answered, {with_data} with data."

    async def _run_and_review(self, openings: Openings, validation: Validation) -> None:
        kind, reads = self._kind, openings.reads
        others = sorted(openings.contract.operations.keys() - set(reads))
        rehearsal = asyncio.create_task(kind.rehearse(others, openings.opened)) if others else None
        async with AsyncExitStack() as running:
            server = await running.enter_async_context(drive(*self._serve_flags(openings.settings)))
            await validation.run(server, reads)
            self._rehearsed = await rehearsal if rehearsal else {}
            passed = sum(not failure for failure in self._rehearsed.values())
            on_the_mock = f"; {passed} of {len(self._rehearsed)} others passed on the mock" if self._rehearsed else ""
            at_first = len(validation.failing(reads))
            self._end(f"{len(reads) - at_first} of {counted(len(reads), 'read')} answered{on_the_mock}")
            await validation.repair(server, reads)
            repaired = at_first - len(validation.failing(reads))
            while openings.leave_out(self._failures(openings, validation)) and openings.reads:
                await running.aclose()
                server = await running.enter_async_context(drive(*self._serve_flags(openings.settings)))
                await validation.run_again(server, openings.reads)
            self._own_notes = kind.generate(openings.opened, validation.results)
            await self._check(server, openings)
        self._end(f"{repaired} repaired, {len(openings.left_out)} left out")

    def _failures(self, openings: Openings, validation: Validation) -> dict[str, str]:
        failures = {name: validation.verdicts[name].reason for name in validation.failing(openings.reads)}
        return failures | {
            name: f"On the mock: {why}" for name in openings.writes if (why := self._rehearsed.get(name))
        }

    async def _check(self, server: Driver, openings: Openings) -> None:
        if openings.opened:
            self._report.checks += await self._kind.checks(server, openings.opened)
        if openings.settings.tools.toolset:
            async with drive("--config", str(self._file.path), *self._state_flag()) as curated:
                detail = f"It offers {counted(len(curated.tools), 'tool')}. None was called: `check` does that."
            self._report.checks.append(Check("Your toolset loads", True, detail))

    def _serve_flags(self, settings: Settings) -> list[str]:
        """A toolset hides the operations, so it is set aside while they are tried."""
        file = self._file.path
        if settings.tools.toolset:
            plain = settings.but("tools", toolset=None, approve=[]).model_dump(mode="json", exclude_unset=True)
            (file := self._scratch / "plain.toml").write_text(as_toml(nest(flatten(plain))), "utf-8")
        return ["--config", str(file), *self._state_flag()]

    def _state_flag(self) -> list[str]:
        return ["--state", self._wishes.state] if self._wishes.state else []

    def _finalize(self) -> None:
        report, folder, openings = self._report, self._folder, self._openings
        settings = openings.settings if openings and openings.is_saved else None
        if settings:
            target = self._wishes.target or folder.recall("target")
            folder.remember(target=target)
            report.notes += [*self._own_notes, *write_deployment(folder, settings, self._kind.image(), target)]
        if openings:
            report.notes += openings.notes()
            report.operations = self._findings(openings)
        if unused := [name for name in self._own if openings and name not in {*openings.reads, *openings.left_out}]:
            report.notes.append(f"Your examples are used only for opened reads, and so not for {', '.join(unused)}.")
        if self._validation and self._validation.met_busy:
            report.notes.append("The backend said that it was busy. Find its ceiling with `legacy-bridge calibrate`.")
        report.notes += [f"Your edits to {name} are kept. The fresh one is {new}." for name, new in folder.kept.items()]
        self._end("report.html, report.json" + ", Dockerfile, compose.yaml" * bool(settings))
        folder.replace("report.html", report_page(report, self._file.path, settings))
        folder.replace("report.json", report.to_json())

    def _findings(self, openings: Openings) -> list[OperationReport]:
        calls = self._validation.calls if self._validation else {}
        findings = []
        for name, proposal in openings.proposals.items():
            verdict, made = self._verdict(name, openings), tuple(map(ReportedCall.of, calls.get(name, ())))
            access = openings.opened.get(name) or "closed"
            findings.append(
                OperationReport(name, verdict.status, verdict.reason, access, proposal.access, proposal.evidence, made)
            )
        return findings + [OperationReport(name, "broken", f"{why}.") for name, why in openings.contract.broken.items()]

    def _verdict(self, name: str, openings: Openings) -> ReadStatus:
        if name in openings.left_out:
            return ReadStatus("left_out", openings.left_out[name])
        if self._validation and name in self._validation.verdicts:
            return self._validation.verdicts[name]
        if name not in self._rehearsed:
            return ReadStatus("untested", "It was not called.")
        if failure := self._rehearsed[name]:
            return ReadStatus("failed", f"On the mock: {failure}")
        return ReadStatus("rehearsed", "It answered on the mock, which proves only the bridge's side.")

    def _begin(self) -> None:
        self._since = time.monotonic()
        if self._watcher and len(self._report.stages) < len(STAGES):
            self._watcher.began(STAGES[len(self._report.stages)])

    def _end(self, summary: str, status: Progress = "done") -> None:
        """End the current stage, which begins the next."""
        stages = self._report.stages
        stages.append(Stage(STAGES[len(stages)], status, summary, round(time.monotonic() - self._since, 2)))
        if self._watcher:
            self._watcher.ended(stages[-1])
        self._begin()


def _require_usable(state: str) -> None:
    """Here it is a mistake in the command. Left to the server, it would fail the run."""
    state_folder(load_settings(None, {"--state": ("state", "location", state)}).state.location)


def _objection(openings: Openings, validation: Validation, checks: Sequence[Check]) -> str | None:
    if failing := validation.failing(openings.reads):
        fix = "Your edit of the settings opens it, so it stays open: close it, or give arguments with --examples."
        return f"{failing[0]} failed. {validation.verdicts[failing[0]].reason} {fix}"
    if not openings.reads and (left_out := next(iter(openings.left_out.items()), None)):
        return "No opened read is left. {}: {} Give arguments that work with --examples.".format(*left_out)
    if not openings.reads:
        return "Only writes are opened, and those are never tried on the backend. Open a read with --read."
    if not any(validation.verdicts[name].with_data for name in openings.reads):
        return "Every opened read answered, but none with data. Give arguments that find some with --examples."
    return next((f"A check failed. {check.name}: {check.detail}" for check in checks if not check.passed), None)


def _path(remembered: str | None) -> Path | None:
    return Path(remembered) if remembered and Path(remembered).exists() else None
