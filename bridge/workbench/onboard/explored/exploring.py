"""The exploration within a run of onboarding, whose files stay apart from all that is deployed."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bridge.contract.wording import counted, listed
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.workbench.explore.output import write_outputs
from bridge.workbench.explore.run import ExploreOptions, explore
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.onboard.backend_kind import Explored
from bridge.workbench.onboard.explored.toolset import FOLDER
from bridge.workbench.onboard.opened_operations import OpenedOperations
from bridge.workbench.onboard.options import OnboardOptions
from bridge.workbench.onboard.output.new_settings import exact_globs
from bridge.workbench.recording.file import read_recording

_REPORTS = ("report.html*", "report.json*")
_DEPLOYED = ("toolset", "contract", "overlay", "plugins", "image")


class Exploring:
    def __init__(self, options: OnboardOptions, folder: OutputFolder) -> None:
        """Take the flags, and those of earlier runs but `--test-system`. Raises `UsageError`."""
        self._options, self._folder = options, folder
        self.is_wanted = bool(folder.recall("explore")) if options.explore is None else options.explore
        flags = {"--calls": options.calls is not None, "--test-system": options.test_system}
        flags["--recording"] = bool(options.recordings)
        if not self.is_wanted and any(flags.values()):
            raise UsageError(f"{next(flag for flag in flags if flags[flag])} is for exploring: add --explore")
        for path in options.recordings:
            next(read_recording(path), None)
        earlier = [path for path in map(Path, folder.recall("recordings") or ()) if path.exists()]
        self._recordings = [path.resolve() for path in options.recordings] or earlier
        for path in self._recordings:
            if path.is_relative_to(folder.path) and path.relative_to(folder.path).parts[0] in _DEPLOYED:
                raise UsageError(f"{path} holds business data, and its folder is copied into images: move it")
        self._calls = folder.recall("calls") if options.calls is None else options.calls
        self.notes: list[str] = []

    def remember(self) -> None:
        self._folder.remember(explore=self.is_wanted, recordings=list(map(str, self._recordings)), calls=self._calls)

    async def run(self, operations: OpenedOperations, progress: Callable[[int, str], None] | None) -> Explored:
        """Explore what is opened. With `--generate-only`, only analyse the calls that are on file."""
        self._keep_out_of_deployments()
        out, limit = self._folder.path / FOLDER, 0 if self._options.generate_only else self._calls
        options = ExploreOptions(out, self._recordings, test_system=self._options.test_system)
        settings = self._settings(operations)
        exploration = await explore(settings, options if limit is None else replace(options, calls=limit), progress)
        guesses = None
        kept = write_outputs(out, operations.contract, operations.opened, exploration, guesses)
        found = exploration.discoveries
        self.notes = [
            f"{FOLDER}/dictionary.md has {counted(len(found.findings), 'finding')}, and {FOLDER}/questions.md "
            f"{counted(len(found.questions), 'question')}. That folder and the reports hold business data.",
            *(f"In {FOLDER}/: {note}" for note in kept),
            *(f"Left behind: {each}" for each in exploration.left_behind),
        ]
        if exploration.stopped and not self._options.generate_only:
            self.notes.append(f"Exploring stopped early, and another run goes on from there: {exploration.stopped}")
        if operations.suspected_writes:
            self.notes.append(f"Not explored, since they look like writes: {listed(operations.suspected_writes, 5)}.")
        return Explored(exploration, guesses)

    def _settings(self, operations: OpenedOperations) -> Settings:
        """What looks like a write must never be handed the id of a real record, even if it was opened as a read."""
        reads = exact_globs(operations.contract, {*operations.reads} - {*operations.suspected_writes})
        settings = operations.settings.but("tools", read=reads, toolset=None, approve=[])
        return settings.but("state", location=self._options.state) if self._options.state else settings

    def _keep_out_of_deployments(self) -> None:
        """Before there is any data. The folder has a file of its own, in case the user has one at the top."""
        folder = self._folder
        inside = [path.relative_to(folder.path).as_posix() for path in self._recordings if folder.path in path.parents]
        patterns = [FOLDER, *_REPORTS, *(re.sub(r"[\\*?[\] ]", r"\\\g<0>", name).replace("\n", "?") for name in inside)]
        text = "# These hold business data.\n" + "".join(f"/{pattern}\n" for pattern in patterns)
        folder.write(".gitignore", text)
        folder.write(".dockerignore", text)
        folder.write(f"{FOLDER}/.gitignore", "*\n")
