"""What one kind of backend supplies to the stages of onboarding. The pipeline does all that the kinds share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.settings import Settings
from bridge.workbench.onboard.output.folder import Folder

if TYPE_CHECKING:
    from bridge.workbench.onboard.validation.driver import Driver

Opened: TypeAlias = Mapping[str, Access]
Results: TypeAlias = Mapping[str, Json]
"""For each read that has answered, its `result`."""


class StageFailed(Exception):
    """Onboarding cannot go on, and ends `failed`. The message is the cause, then the fix."""


@dataclass(frozen=True, slots=True)
class OnboardJob:
    source: str
    folder: Folder
    settings: Settings
    """The user's own: from the folder's settings file if there is one, then --config and the flags."""
    scratch: Path
    """An empty folder that lasts for this run."""
    python: str | None = None
    methods: bool = False


@dataclass(frozen=True, slots=True)
class Proposal:
    access: Literal["read", "write", "unsure"]
    evidence: tuple[str, ...]
    """Clauses, such as `its name starts with Get`."""


@dataclass(frozen=True, slots=True)
class Analysis:
    contract: Contract
    proposals: Mapping[str, Proposal]
    """One for each operation of the contract."""
    proven_reads: Sequence[str] = ()
    """Operations that the evidence itself opens, unless the user names reads. A mere proposal opens nothing."""


@dataclass(frozen=True, slots=True)
class Environment:
    summary: str
    settings: Mapping[str, Mapping[str, Json]]
    """The sections and keys of the settings file that name this backend. Paths are relative to the folder."""
    analysis: Analysis | None = None
    """In place of the first one, where what was installed has changed the evidence."""


@dataclass(frozen=True, slots=True)
class Expected:
    shown: str
    matches: Callable[[Json], bool | None]
    """Given the call's `result`. None where it cannot be compared."""


@dataclass(frozen=True, slots=True)
class Trial:
    arguments: Mapping[str, Json]
    origin: str
    """Goes on from "called with": `an example made from its types`, `the doctest at pkg/text.py:12`."""
    expected: Expected | None = None
    private: bool = False
    """Whether the arguments hold the user's or the backend's data, and so stay out of the report."""


@dataclass(frozen=True, slots=True)
class TrialResult:
    trial: Trial
    result: Json = None
    error: Mapping[str, Json] | None = None
    """The tool's error object."""
    matched: bool | None = None
    """Whether the result was the expected one; None where nothing was compared."""
    warnings: tuple[str, ...] = ()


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


class BackendKind(Protocol):
    """Built from a `OnboardJob`, and called in this order. Any step may raise `StageFailed` or `UsageError`."""

    label: str
    """For `kind` in the report."""

    def fetch(self) -> str:
        """Copy the source into the folder, and say in a line what was copied."""

    def analyse(self) -> Analysis: ...

    def environment(self) -> Environment:
        """Get ready whatever the server needs in order to start."""

    def generate(self, opened: Opened, results: Results) -> Sequence[str]:
        """Write the kind's own files, and return notes for the report. Called again after review, with results."""

    def trials(self, operation: str) -> Sequence[Trial]:
        """The calls that test an opened read, best first. Not asked for where the user gave arguments."""

    async def rehearse(self, operations: Sequence[str], opened: Opened) -> Mapping[str, str | None]:
        """Try operations that must not reach the backend. For each one tried: why it failed, or None."""

    def repair(self, operation: str, attempts: Sequence[TrialResult], results: Results) -> Sequence[Trial]:
        """Other calls for a read that has failed so far. With none, it is left out."""

    async def checks(self, server: "Driver", opened: Opened) -> Sequence[Check]:
        """Further tests, while the server is running on its final settings."""

    def image(self) -> Image: ...
