"""The interface between the onboarding pipeline and each kind of backend, and the data that they exchange."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from bridge.backends.python.environment import MayInstall
from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.settings import Settings
from bridge.workbench.explore.findings import Exploration
from bridge.workbench.explore.guesses import Guesses
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.rehearsal.mcp_client import Driver

Opened: TypeAlias = Mapping[str, Access]
Results: TypeAlias = Mapping[str, Json]
"""For each read that has answered, its `result`."""
Serve: TypeAlias = Callable[[Path], AbstractAsyncContextManager[Driver]]
"""Runs the server on the real backend, with the toolset at this path."""


@dataclass(frozen=True, slots=True)
class OnboardJob:
    """What a `BackendKind` is given to work with."""

    sources: Sequence[str]
    """One repository, or one or more WSDLs."""
    folder: OutputFolder
    settings: Settings
    """The user's settings: from the folder's settings file if there is one, then --config and the flags."""
    given: Mapping[tuple[str, ...], Json]
    """The values that came from --config and the flags, of this run or an earlier one."""
    earlier: Mapping[tuple[str, ...], Json]
    """The values in the folder's settings file when this run began."""
    scratch: Path
    """An empty folder that lasts for this run."""
    may_install: MayInstall
    python: str | None = None
    methods: bool = False
    explores: bool = False


@dataclass(frozen=True, slots=True)
class Explored:
    exploration: Exploration
    guesses: Guesses | None


@dataclass(frozen=True, slots=True)
class Proposal:
    """A guess at whether an operation reads or writes, with the reasons."""

    access: Literal["read", "write", "unsure"]
    evidence: tuple[str, ...]
    """Clauses, such as `its name starts with Get`."""


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result of the analyse stage."""

    contract: Contract
    proposals: Mapping[str, Proposal]
    """One for each operation of the contract."""
    proven_reads: Sequence[str] = ()
    """Operations proven harmless, which are opened unless the user names reads. A proposal alone opens nothing."""
    check_arguments: Callable[[str, Mapping[str, Json]], object] = lambda operation, arguments: None
    """Raises `InvalidArguments` for those that the server would refuse, where that can be told without it."""
    main: Mapping[str, str] = field(default_factory=dict)
    """The operations that the backend is for, the foremost first, each with a clause on what shows that."""
    is_outline: bool = False
    """Whether the proposals are yet to be made, by the environment stage."""


@dataclass(frozen=True, slots=True)
class Environment:
    """The result of the environment stage."""

    summary: str
    settings: Mapping[str, Mapping[str, Json]]
    """The sections and keys of the settings file that name this backend. Paths are relative to the folder."""
    analysis: Analysis | None = None
    """Replaces a first analysis that was only an outline."""
    copied: Mapping[tuple[str, ...], Json] = field(default_factory=dict)
    """New values for the given settings whose files have been copied into the folder."""


@dataclass(frozen=True, slots=True)
class Expected:
    """The value that a trial call should return."""

    shown: str
    matches: Callable[[Json], bool | None]
    """Takes the call's `result`. Returns None if it cannot be compared."""
    may_be_outdated: bool = False
    """Whether another value is forgiven, if most of the operation's examples give theirs."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One call that tests an operation."""

    arguments: Mapping[str, Json]
    origin: str
    """Worded to follow "called with": `an example made from its types`, `the doctest at pkg/text.py:12`."""
    expected: Expected | None = None
    private: bool = False
    """Whether the arguments hold the user's or the backend's data, and so stay out of the report."""
    lacks_a_file: bool = False
    """Whether it names a file that is surely not of the right kind, so that its failure proves nothing."""


@dataclass(frozen=True, slots=True)
class SuspectedFailure:
    """A guess that a call failed although its reply is no fault, or that a fault is a refused login."""

    sign: str
    """A clause, such as `result.code is KO`."""
    is_login: bool = False
    path: str = ""
    """The field that shows it."""


@dataclass(frozen=True, slots=True)
class ProposedRule:
    """A field in which an operation seems to report failure, and the setting that would catch it."""

    path: str
    setting: str = ""
    """A line of TOML for `[operations.NAME]`. Empty if no value is known that a rule could list."""
    is_guess: bool = False
    """Whether neither the contract nor a reply has shown all the values that it needs."""


@dataclass(frozen=True, slots=True)
class TrialResult:
    trial: Trial
    result: Json = None
    error: Mapping[str, Json] | None = None
    """The tool's error object."""
    matched: bool | None = None
    """Whether the result was the expected one; None where nothing was compared."""
    warnings: tuple[str, ...] = ()
    suspected: SuspectedFailure | None = None
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Check:
    """A test of the server as a whole. One that does not pass makes the run `failed`."""

    name: str
    passed: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Image:
    """What the backend adds to the Dockerfile, where the folder is /app."""

    paths: Sequence[str]
    """The files and folders of the folder that the image needs, besides the settings."""
    steps: Sequence[str] = ()
    """Whole instructions, run as root once those are copied. Write RUN in its JSON form, so that text stays text."""
    lacks: Sequence[str] = ()
    """What the settings name and the folder does not hold."""
    addresses: Sequence[str] = ()
    """The URLs at which the backend is called."""


class BackendKind(Protocol):
    """The steps that differ by backend, in the order of their calls. A `UsageError` ends the run as `failed`."""

    label: str
    """For `kind` in the report."""

    def fetch(self) -> str:
        """Read the source, and say in a line what it has."""

    def analyse(self) -> Analysis: ...

    def store(self) -> None:
        """Copy the source into the folder. No earlier step writes there, so that a mistake leaves it as it was."""

    def environment(self) -> Environment:
        """Get ready whatever the server needs in order to start."""

    def generate(self, opened: Opened, results: Results) -> Sequence[str]:
        """Write the kind's own files, and return notes for the report. Called again after review, with results."""

    def trials(self, operation: str) -> Sequence[Trial]:
        """The calls that test an opened read, best first. Not asked for where the user gave arguments."""

    def suspected_failure(self, operation: str, attempt: TrialResult) -> SuspectedFailure | None: ...

    def propose_rules(self, calls: Mapping[str, Sequence[TrialResult]]) -> Mapping[str, ProposedRule]:
        """By operation. `calls` are the trial calls of each read."""

    async def rehearse(self, operations: Sequence[str], opened: Opened) -> Mapping[str, str | None]:
        """Try operations on a mock instead of the backend. Gives, for each one tried, why it failed or None."""

    def repair(self, operation: str, attempts: Sequence[TrialResult], results: Results) -> Sequence[Trial]:
        """More calls to try for a read that has failed so far. If there are none, the read is left out."""

    async def checks(self, server: Driver, opened: Opened) -> Sequence[Check]:
        """Further tests, while the server is running on its final settings."""

    def image(self) -> Image: ...


@runtime_checkable
class ExplorableKind(BackendKind, Protocol):
    def use_findings(self, explored: Explored, serve: Serve) -> None:
        """From now on, make its files, repairs and proposed rules from what exploring found."""
