"""Decide which operations the settings file opens, from the flags, the user's edits and the failed trials."""

from collections.abc import Mapping, Sequence

from bridge.contract.permissions import open_operations
from bridge.contract.wording import listed
from bridge.settings import FORMAT_VERSION, Settings
from bridge.toolset.loader import load_toolset
from bridge.workbench.generation.folder import OutputFolder
from bridge.workbench.onboard.backend_kind import Analysis, Opened, ProposedRule
from bridge.workbench.onboard.output.deployment import http_settings
from bridge.workbench.onboard.output.new_settings import exact_globs, settings_text
from bridge.workbench.onboard.output.settings_merge import READ, WRITE, FlatSettings, SettingsFile, nest

_NAMES_SHOWN = 5
_KEYS_OF_COPIED_SOURCE = (("python", "source"), ("python", "analysis"))


class OpenedOperations:
    """The operations that this run opens, and the settings that say so.

    Globs are saved as the names that they match, so that one can be left out and a new operation stays closed.
    """

    def __init__(
        self, analysis: Analysis, file: SettingsFile, folder: OutputFolder, asked: Mapping[str, Sequence[str]]
    ):
        """`asked` has this run's globs for `read` and `write`. With none, those of the last run hold."""
        self.contract, self.proposals, self.main = analysis.contract, analysis.proposals, analysis.main
        self._analysis, self._file, self._folder = analysis, file, folder
        last_run = folder.recall("asked") or asked
        asked = asked if any(asked.values()) else last_run
        reads = asked["read"] or exact_globs(self.contract, set(analysis.proven_reads))
        # Dropping an earlier write would turn it into a read, if a glob of the user's own matches it.
        user_reads = open_operations(self.contract, file.added(READ), [])
        kept_writes = user_reads.keys() & open_operations(self.contract, [], last_run["write"]).keys()
        writes = [*asked["write"], *exact_globs(self.contract, kept_writes)]
        self._requested = open_operations(self.contract, reads, writes)
        self._uses_proven_reads = not asked["read"]
        self._values: FlatSettings = {}
        self._chosen: FlatSettings = {}
        self.left_out: dict[str, str] = {}
        self.opened: Opened = {}
        self.settings: Settings
        self.is_saved = False

    @property
    def reads(self) -> list[str]:
        return [name for name, access in self.opened.items() if access == "read"]

    @property
    def writes(self) -> list[str]:
        return [name for name, access in self.opened.items() if access == "write"]

    @property
    def suspected_writes(self) -> list[str]:
        """The operations that are opened as reads although they look like writes."""
        return [name for name in self.reads if self.proposals[name].access == "write"]

    def prepare(self, backend: FlatSettings, chosen: FlatSettings) -> None:
        """Take the backend's and the user's other settings, and work out what the file will say once saved."""
        has_http = any(keys[0] == "http" for keys in chosen)
        chosen = {keys: value for keys, value in chosen.items() if keys not in _KEYS_OF_COPIED_SOURCE}
        self._values = {("version",): FORMAT_VERSION} | backend | chosen | ({} if has_http else http_settings())
        self._chosen = chosen
        self.settings = self._with_toolset_operations(self._file.preview(self._wanted_settings()))
        self.opened = self._opened_by(self.settings)

    def save(self, rules: Mapping[str, ProposedRule] | None = None) -> None:
        wanted, remarks = self._wanted_settings(), {name: f"left out: {why}" for name, why in self.left_out.items()}
        has_starter = (self._folder.path / "toolset").is_dir()
        text = settings_text(nest(wanted), self._analysis, remarks, rules or {}, has_starter)
        self.settings = self._with_toolset_operations(self._file.save(wanted, text))
        self.opened, self.is_saved = self._opened_by(self.settings), True
        asked = {access: self._globs(access, self._requested) for access in ("read", "write")}
        self._folder.remember(asked=asked | ({"read": []} if self._uses_proven_reads else {}))

    def leave_out(self, failures: Mapping[str, str]) -> bool:
        """Close the failed operations, except those that the user opened by hand. Returns whether any was closed."""
        opened_by_user = open_operations(self.contract, self._file.added(READ), self._file.added(WRITE))
        closing = {
            name: why for name, why in failures.items() if name not in opened_by_user and name not in self.left_out
        }
        if not closing:
            return False
        bare_names = {self.contract.operations[name].alias for name in closing} & self.opened.keys()
        for name in bare_names - closing.keys() - opened_by_user.keys():
            overloads = open_operations(self.contract, exact_globs(self.contract, [name]), [])
            failed_overloads = overloads.keys() & closing.keys()
            if failed_overloads:
                closing[name] = f"It cannot be opened without its overload {min(failed_overloads)}, which failed."
        self.left_out |= closing
        self.save()
        return True

    def notes(self) -> list[str]:
        notes = []
        if self.suspected_writes:
            notes.append(
                f"Opened as reads, though they look like writes: {listed(self.suspected_writes, _NAMES_SHOWN)}."
            )
        closed = [name for name in self._requested if name not in self.opened and name not in self.left_out]
        if closed and self.is_saved:
            notes.append(f"Closed by your edit of the settings: {listed(closed, _NAMES_SHOWN)}.")
        kept = [".".join(keys) for keys, value in self._chosen.items() if self._file.edits.get(keys, value) != value]
        if kept:
            notes.append(f"Your edit of the settings holds, in place of what was given: {listed(kept, _NAMES_SHOWN)}.")
        return notes

    def _wanted_settings(self) -> FlatSettings:
        remaining = self._remaining()
        return self._values | {READ: self._globs("read", remaining), WRITE: self._globs("write", remaining)}

    def _remaining(self) -> Opened:
        return {name: access for name, access in self._requested.items() if name not in self.left_out}

    def _with_toolset_operations(self, settings: Settings) -> Settings:
        """`read` and `write` do nothing beside a toolset, so the user may remove them.

        This run then tries those of the operations asked for that the toolset declares in the same way.
        """
        tools, remaining = settings.tools, self._remaining()
        if not tools.toolset or tools.read or tools.write or not remaining:
            return settings
        procedures = load_toolset(tools.toolset).dictionary.procedures
        declared = {each.operation: "write" if each.writes else "read" for each in procedures}
        used = {name: access for name, access in remaining.items() if declared.get(name) == access}
        return settings.but("tools", read=self._globs("read", used), write=self._globs("write", used))

    def _globs(self, access: str, operations: Opened) -> list[str]:
        return exact_globs(self.contract, {name for name in operations if operations[name] == access})

    def _opened_by(self, settings: Settings) -> Opened:
        return open_operations(self.contract, settings.tools.read, settings.tools.write)
