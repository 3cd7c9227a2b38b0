"""The exploration within a run of onboarding, whose files stay apart from all that is deployed."""

import asyncio
import logging
import re
from pathlib import Path

from bridge.contract.model import Contract
from bridge.contract.wording import counted, listed
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.workbench.explore.findings import Discoveries, Exploration
from bridge.workbench.explore.guesses import Guesses
from bridge.workbench.explore.naming import describe_request, propose_names
from bridge.workbench.explore.output import write_outputs
from bridge.workbench.explore.plan import plan_for
from bridge.workbench.explore.run import DEFAULT_CALLS, ExploreOptions, Progress, explore
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.onboard.backend_kind import Explored
from bridge.workbench.onboard.explored.saved_guesses import guesses_from, guesses_text
from bridge.workbench.onboard.explored.toolset import FOLDER
from bridge.workbench.onboard.opened_operations import OpenedOperations
from bridge.workbench.onboard.options import OnboardOptions
from bridge.workbench.onboard.output.new_settings import exact_globs
from bridge.workbench.recording.sources import open_recording

_REPORTS = ("report.html*", "report.json*")
_DEPLOYED = ("toolset", "contract", "overlay", "plugins", "image")
_GUESSES = f"{FOLDER}/guesses.json"
_NAMES_SHOWN = 5

_log = logging.getLogger(__name__)


class Exploring:
    """Only a run that is given `--explore` makes calls. A later one analyses those on file."""

    def __init__(self, options: OnboardOptions, folder: OutputFolder) -> None:
        """Raises `UsageError`."""
        self._options, self._folder = options, folder
        self.is_wanted = bool(folder.recall("explore")) if options.explore is None else options.explore
        self._makes_calls = bool(options.explore) and not options.generate_only
        flags = {
            "--calls": options.calls is not None,
            "--test-system": options.test_system,
            "--recording": bool(options.recordings),
        }
        if not options.explore and any(flags.values()):
            raise UsageError(f"{next(flag for flag in flags if flags[flag])} is for exploring: add --explore")
        earlier = [path for path in map(Path, folder.recall("recordings") or ()) if path.exists()]
        self._recordings = [path.resolve() for path in options.recordings] or earlier
        for path in self._recordings:
            if not path.is_file():
                raise UsageError(f"there is no recording at {path}")
            if any(path.is_relative_to(folder.path / name) for name in _DEPLOYED):
                raise UsageError(f"{path} holds business data, and its folder is copied into images: move it")
        self.notes: list[str] = []

    def require_readable_recordings(self, settings: Settings) -> None:
        """Raise `UsageError` for a file that is no recording, before anything is written or called."""
        for path in self._options.recordings:
            next(open_recording(path, settings), None)

    def remember(self) -> None:
        self._folder.remember(explore=self.is_wanted, recordings=list(map(str, self._recordings)))

    async def run(self, operations: OpenedOperations, progress: Progress | None) -> Explored | None:
        """None if there is neither a read to call nor a recording. Raises `UsageError`."""
        contract, options = operations.contract, self._options
        # What looks like a write must never be handed the id of a real record, even if it was opened as a read.
        access = {name: each for name, each in operations.opened.items() if name not in operations.suspected_writes}
        plan = plan_for(contract, access, options.test_system)
        left_alone = dict.fromkeys(operations.suspected_writes, "it looks like a write") | plan.left_alone
        for reason in dict.fromkeys(left_alone.values()) if self._makes_calls else ():
            names = [name for name in left_alone if left_alone[name] == reason]
            self.notes.append(f"Not explored: {listed(names, _NAMES_SHOWN)} ({reason}).")
        if not (plan.reads or self._recordings):
            self.notes.append("There is nothing to explore: open reads with --read, or give a --recording.")
            return None
        self._keep_out_of_deployments()
        reads = exact_globs(contract, [name for name in access if access[name] == "read"])
        settings = operations.settings.but("tools", read=reads, toolset=None, approve=[])
        settings = settings.but("state", location=options.state) if options.state else settings
        calls = 0
        if self._makes_calls:
            calls = DEFAULT_CALLS if options.calls is None else options.calls
        out = self._folder.path / FOLDER
        exploration = await explore(
            settings, ExploreOptions(out, self._recordings, calls, options.test_system), progress
        )
        guesses = await self._guesses(settings, contract, exploration.discoveries)
        kept = write_outputs(out, contract, operations.opened, exploration, guesses)
        self.notes += [*_notes_on(exploration), *(f"In {FOLDER}/: {note}" for note in kept)]
        if calls:
            if self._folder.recall("explored_writes") and not plan.writes:
                self.notes.append("What the writes of an earlier run showed needs --test-system to be found again.")
            self._folder.remember(explored_writes=bool(plan.writes))
        return Explored(exploration, guesses)

    async def _guesses(self, settings: Settings, contract: Contract, discoveries: Discoveries) -> Guesses | None:
        """The model's guesses. They are saved, since a model that is asked again would rename the tools."""
        file = self._folder.path / _GUESSES
        if not settings.model:
            return None
        if not self._makes_calls:
            return guesses_from(file) if file.exists() else None
        _log.warning("%s", describe_request(settings.model))
        guesses = await asyncio.to_thread(propose_names, settings.model, contract, discoveries)
        self._folder.replace(_GUESSES, guesses_text(guesses), private=True)
        self.notes += guesses.warnings
        return guesses

    def _keep_out_of_deployments(self) -> None:
        """Before there is any data. The folder has a file of its own, in case the user has one at the top."""
        folder = self._folder
        inside = [path.relative_to(folder.path).as_posix() for path in self._recordings if folder.path in path.parents]
        escaped = (re.sub(r"[\\*?[\] ]", r"\\\g<0>", name).replace("\n", "?") for name in inside)
        text = "# These hold business data.\n" + "".join(f"/{each}\n" for each in (FOLDER, *_REPORTS, *escaped))
        folder.write(".gitignore", text)
        folder.write(".dockerignore", text)
        folder.write(f"{FOLDER}/.gitignore", "*\n")
        (folder.path / FOLDER).chmod(0o700)


def _notes_on(exploration: Exploration) -> list[str]:
    found = exploration.discoveries
    notes = [
        f"{FOLDER}/dictionary.md has {counted(len(found.findings), 'finding')}, and {FOLDER}/questions.md "
        f"{counted(len(found.questions), 'question')}. That folder and the reports hold business data.",
        *(f"Left behind: {each}" for each in exploration.left_behind),
    ]
    if exploration.stopped:
        notes.append(f"Exploring stopped early. {exploration.stopped} Run this again with --explore to go on.")
    return notes
