"""The onboarding steps for a SOAP service: pin its WSDL, write a starter toolset, and rehearse on the mock."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from itertools import islice

from bridge.backends.interface import ConfiguredBackend
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.mock.server import MockServer
from bridge.backends.soap.open_service import open_service
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.service import Service
from bridge.backends.soap.wsdl.service_loader import ServiceLoader
from bridge.backends.soap.wsdl.sources import is_remote
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.model import Contract
from bridge.contract.wording import counted
from bridge.errors import InvalidArguments, Json
from bridge.settings import Settings
from bridge.settings.wire import plugin_file
from bridge.workbench.connect.servers import server_name
from bridge.workbench.explore.findings import Discoveries
from bridge.workbench.onboard.backend_kind import (
    Analysis,
    Check,
    Environment,
    Explored,
    Image,
    OnboardJob,
    Opened,
    ProposedRule,
    Results,
    Serve,
    SuspectedFailure,
    Trial,
    TrialResult,
)
from bridge.workbench.onboard.explored.starter import ExploredStarter
from bridge.workbench.onboard.output.new_settings import as_toml, exact_globs
from bridge.workbench.onboard.replies.failures import is_judged, refused_login, suspected_failure
from bridge.workbench.onboard.replies.proposed_rules import propose_rules
from bridge.workbench.onboard.soap.addresses import Addresses
from bridge.workbench.onboard.soap.argument_repair import trials_from_replies
from bridge.workbench.onboard.soap.mock_settings import mock_settings
from bridge.workbench.onboard.soap.pinned_files import CONTRACT, PinnedFiles, files_in_use
from bridge.workbench.onboard.soap.read_or_write import propose
from bridge.workbench.onboard.starter.generator import TOOLSET, StarterTool, starter_files, starter_tools
from bridge.workbench.onboard.validation.status import error_sentence
from bridge.workbench.rehearsal.mcp_client import Driver, drive

_MAX_REPAIRS = 4


class SoapKind:
    label = "soap"

    def __init__(self, job: OnboardJob) -> None:
        self._job = job
        Vault(job.settings.auth, job.settings.operations)  # a secret that is not set is a mistake in the command
        self._cache = job.scratch / "contracts"
        self._pinned: PinnedFiles
        self._https_ports: dict[str, str] = {}
        self._demands: list[str] = []
        self._backend: ConfiguredBackend
        self._analysis: Analysis
        self._starter: list[StarterTool] = []
        self._explored: ExploredStarter | None = None

    def fetch(self) -> str:
        self._pinned = PinnedFiles(self._job)
        files, copied = self._pinned.trees[CONTRACT], [f"{name}/" for name in self._pinned.trees if name != CONTRACT]
        summary = f"{counted(len(files), 'document')}, {sum(map(len, files.values())):,} bytes, pinned in {CONTRACT}/"
        return f"{summary}; your own files are copied to {' and '.join(copied)}" if copied else summary

    def analyse(self) -> Analysis:
        settings = self._pinned.previewed()
        addresses = Addresses(settings, self._pinned.entries, self._pinned.own_addresses)
        service = self._load(settings)
        self._https_ports = addresses.https_ports(service, self._job.earlier)
        if self._https_ports:
            settings = self._with_ports(settings)
            service = self._load(settings)
        addresses.require_trusted(service)
        self._demands = sorted({demand for policy in service.policies for demand in policy.alternatives[0]})
        # Closed at once: from here on it only checks arguments, and every call goes through a server process.
        with closing(open_service(settings, settings.backend.wsdls, self._cache)) as self._backend:
            contract = self._backend.contract
        proposals = {name: propose(contract, operation) for name, operation in contract.operations.items()}
        self._analysis = Analysis(contract, proposals, check_arguments=self._backend.check)
        return self._analysis

    def store(self) -> None:
        self._pinned.store()

    def environment(self) -> Environment:
        backend = self._pinned.backend_settings() | {"endpoints": self._https_ports}
        addresses = ", ".join(filter(is_remote, self._backend.addresses()))
        summary = f"calls go to {addresses}" if addresses else "the WSDL names no address, so give --endpoint"
        if self._demands:
            summary += f"; the policy demands {', '.join(self._demands).replace('_', ' ')}"
        return Environment(summary, {"backend": backend}, copied=self._pinned.copied)

    def generate(self, opened: Opened, results: Results) -> Sequence[str]:
        folder, contract = self._job.folder, self._analysis.contract
        notes = list(self._backend.warnings)
        if self._https_ports:
            ports = ", ".join(self._https_ports)
            notes.append(f"The WSDL offers https beside http, so endpoints under [backend] chooses {ports}.")
        if self._explored:
            return [*notes, *self._explored.write(opened)]
        if self._job.explores and (folder.path / TOOLSET).exists():  # it stays until there are findings to replace it
            return notes
        self._starter = starter_tools(self._analysis, opened, results)
        name = server_name(folder.path.name)
        folder.write_tree(TOOLSET, starter_files(name, contract.name or name, self._starter))
        guesses = sum(len(tool.hints) for tool in self._starter)
        if guesses:
            notes.append(f"Suspected codes, cents and dates are marked UNCONFIRMED in semantics.py: {guesses} in all.")
        if len(self._starter) < len(contract.operations):
            notes.append(f"The starter toolset covers {len(self._starter)} of {len(contract.operations)} operations.")
        return notes

    def use_findings(self, explored: Explored, serve: Serve) -> None:
        self._explored = ExploredStarter(self._job, self._analysis, explored, serve)

    def trials(self, operation: str) -> Sequence[Trial]:
        with suppress(Unsatisfiable):
            return [Trial(_example(self._analysis.contract, operation), "an example made from its types")]
        return []

    def suspected_failure(self, operation: str, attempt: TrialResult) -> SuspectedFailure | None:
        contract = self._analysis.contract
        if attempt.error:
            return refused_login(attempt.error)
        if is_judged(contract, contract.operations[operation], self._job.settings):
            return None
        return suspected_failure(contract, contract.operations[operation], attempt)

    def propose_rules(self, calls: Mapping[str, Sequence[TrialResult]]) -> Mapping[str, ProposedRule]:
        return propose_rules(self._analysis, self._job.settings, calls, self._discoveries().statuses)

    async def rehearse(self, operations: Sequence[str], opened: Opened) -> Mapping[str, str | None]:
        failures: dict[str, str | None] = {}
        writes = [name for name in operations if opened.get(name) == "write"]
        contract = self._analysis.contract
        tools = {"read": ["*"], "write": exact_globs(contract, writes), "surface": "catalog"}
        async with self._on_the_mock(tools) as server:
            for name in operations:
                try:
                    result = await server.call(name, _example(contract, name), "write" if name in writes else "read")
                    if result.is_error and result.data["error"] == "not_allowed":  # an overload of an opened write
                        result = await server.call(name, _example(contract, name), "write")
                    failures[name] = error_sentence(result.data) if result.is_error else None
                except Unsatisfiable as error:
                    failures[name] = f"There is no example: {error}."
        return failures

    def repair(self, operation: str, attempts: Sequence[TrialResult], results: Results) -> Sequence[Trial]:
        # What looks like a write must never be handed the id of a real record, even if it was opened as a read.
        if self._analysis.proposals[operation].access == "write":
            return []
        if any(attempt.error and attempt.error["error"] != "backend_fault" for attempt in attempts):
            return []
        if any(attempt.suspected and attempt.suspected.is_login for attempt in attempts):
            return []
        tried = [attempt.trial.arguments for attempt in attempts]
        others = {name: result for name, result in results.items() if name != operation}
        return list(islice(self._untried(operation, self._repair_trials(operation, others), tried), _MAX_REPAIRS))

    async def checks(self, server: Driver, opened: Opened) -> Sequence[Check]:
        if TOOLSET in self._job.folder.kept:
            return []
        if self._explored:
            return [await self._explored.check()]
        live = [tool for tool in self._starter if tool.access]
        async with self._on_the_mock({"toolset": str(self._job.folder.path / TOOLSET)}) as starter:
            answers = [(tool, await starter.agent.call(tool.name, tool.example)) for tool in live]
        failed = [f"{tool.name}: {error_sentence(answer.data)}" for tool, answer in answers if answer.is_error]
        answered = sum(not answer.is_error for _, answer in answers)
        detail = " ".join(failed) or f"{answered} of {counted(len(live), 'live tool')} answered on the mock."
        return [Check("The starter toolset runs", not failed, detail)]

    def image(self) -> Image:
        folder, settings = self._job.folder.path, self._pinned.in_folder()
        files = files_in_use(settings)
        inside = [file.relative_to(folder).parts[0] for file in files if file.is_relative_to(folder)]
        modules = [entry for entry in settings.wire.plugins if not plugin_file(entry)]
        lacks = [*(str(file) for file in files if not file.is_relative_to(folder)), *modules]
        addresses = list(filter(is_remote, self._backend.addresses()))
        return Image(list(dict.fromkeys([CONTRACT, *inside, TOOLSET])), lacks=lacks, addresses=addresses)

    def _discoveries(self) -> Discoveries:
        return self._explored.discoveries if self._explored else Discoveries()

    def _load(self, settings: Settings) -> Service:
        with closing(HttpCredentials(settings).client()) as http:
            return ServiceLoader(settings.backend.wsdls, settings, self._cache, http).load()

    def _with_ports(self, settings: Settings) -> Settings:
        return settings.but("backend", endpoints=settings.backend.endpoints | self._https_ports)

    def _repair_trials(self, operation: str, results: Results) -> Iterator[Trial]:
        """Other arguments to try. Many stacks mark every field optional, and then refuse a request without them."""
        if found := self._discoveries().examples.get(operation):
            yield Trial(found.arguments, "arguments that exploring found", private=True)
        with suppress(Unsatisfiable):
            minimal, full = (_example(self._analysis.contract, operation, full=full) for full in (False, True))
            yield from trials_from_replies(minimal, results)
            yield Trial(full, "an example with its optional fields too")
            if not minimal:
                yield from trials_from_replies(full, results)

    def _untried(self, operation: str, trials: Iterator[Trial], tried: list[Mapping[str, Json]]) -> Iterator[Trial]:
        for trial in trials:
            if trial.arguments not in tried:
                tried.append(trial.arguments)
                with suppress(InvalidArguments):
                    self._backend.check(operation, trial.arguments)
                    yield trial

    @asynccontextmanager
    async def _on_the_mock(self, tools: Mapping[str, Json]) -> AsyncIterator[Driver]:
        """A server on the mock, with its own settings so that it cannot reach the real backend or journal."""
        scratch, settings = self._job.scratch, self._with_ports(self._pinned.in_folder())
        with await asyncio.to_thread(MockServer, settings.backend.wsdls, settings=settings) as mock:
            file = scratch / "rehearsal.toml"
            file.write_text(as_toml(mock_settings(settings, mock, tools, scratch / "rehearsal")), "utf-8")
            async with drive("--config", str(file)) as server:
                yield server


def _example(contract: Contract, operation: str, *, full: bool = False) -> dict[str, Json]:
    return dict(example(contract, contract.operations[operation].input, full=full, size=4000))
