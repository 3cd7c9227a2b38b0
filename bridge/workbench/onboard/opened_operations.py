"""Which operations the settings file opens, as the flags, the user's edits and review have it."""

import re
from collections.abc import Mapping, Sequence

from bridge.contract.permissions import nearest, open_operations
from bridge.settings import FORMAT_VERSION, Settings
from bridge.workbench.onboard.backend_kind import Analysis, Opened, StageFailed
from bridge.workbench.onboard.output.deployment import http_settings
from bridge.workbench.onboard.output.folder import Folder
from bridge.workbench.onboard.output.new_settings import exact_globs, settings_text
from bridge.workbench.onboard.output.settings_merge import READ, WRITE, Flat, SettingsFile, nest

_NAMED = 5
_OUR_COPY = (("python", "source"), ("python", "analysis"))


class Openings:
    """Globs are saved as the names that they match, so that one can be left out and a new operation stays closed."""

    def __init__(self, analysis: Analysis, file: SettingsFile, folder: Folder, asked: Mapping[str, Sequence[str]]):
        """`asked` has this run's globs for `read` and `write`. With none, those of the last run hold."""
        self.contract, self.proposals = analysis.contract, analysis.proposals
        self._analysis, self._file, self._folder = analysis, file, folder
        for glob in (*asked["read"], *asked["write"]):
            if not open_operations(self.contract, [glob], []):
                near = nearest(re.sub(r"[*?]", "", glob), self.contract)[:1]
                raise StageFailed(f"{glob} matches no operation.{''.join(f' Did you mean {n}?' for n in near)}")
        before = folder.recall("asked") or asked
        asked = asked if any(asked.values()) else before
        reads = asked["read"] or exact_globs(self.contract, set(analysis.proven_reads))
        # Dropping an earlier write would turn it into a read, if a glob of the user's own matches it.
        held = (
            open_operations(self.contract, file.added(READ), []).keys()
            & open_operations(self.contract, [], before["write"]).keys()
        )
        self._asked = open_operations(self.contract, reads, [*asked["write"], *exact_globs(self.contract, held)])
        self._by_evidence = not asked["read"]
        self._values: Flat = {}
        self._chosen: Flat = {}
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
    def doubtful(self) -> list[str]:
        return [name for name in self.reads if self.proposals[name].access == "write"]

    def prepare(self, backend: Flat, chosen: Flat) -> Opened:
        """Take the rest of the settings, and return what the file will open."""
        has_http = any(keys[0] == "http" for keys in chosen)
        chosen = {keys: value for keys, value in chosen.items() if keys not in _OUR_COPY}
        self._values = {("version",): FORMAT_VERSION} | backend | chosen | ({} if has_http else http_settings())
        self._chosen = chosen
        return self._opened_by(self._file.preview(self._wanted()))

    def save(self) -> None:
        wanted, remarks = self._wanted(), {name: f"left out: {why}" for name, why in self.left_out.items()}
        has_starter = (self._folder.path / "toolset").is_dir()
        self.settings = self._file.save(wanted, settings_text(nest(wanted), self._analysis, remarks, has_starter))
        self.opened, self.is_saved = self._opened_by(self.settings), True
        asked = {access: self._globs(access, self._asked) for access in ("read", "write")}
        self._folder.remember(asked=asked | ({"read": []} if self._by_evidence else {}))

    def leave_out(self, failures: Mapping[str, str]) -> bool:
        """Close those that the user's own edit does not open. Whether that was any."""
        theirs = open_operations(self.contract, self._file.added(READ), self._file.added(WRITE))
        closing = {name: why for name, why in failures.items() if name not in theirs and name not in self.left_out}
        if not closing:
            return False
        bare_names = {self.contract.operations[name].alias for name in closing} & self.opened.keys()
        for name in bare_names - closing.keys() - theirs.keys():
            if twins := open_operations(self.contract, exact_globs(self.contract, [name]), []).keys() & closing.keys():
                closing[name] = f"It cannot be opened without its overload {min(twins)}, which failed."
        self.left_out |= closing
        self.save()
        return True

    def notes(self) -> list[str]:
        notes = []
        if self.doubtful:
            notes.append(f"Opened as reads, though they look like writes: {_some(self.doubtful)}.")
        if closed := [name for name in self._asked if name not in self.opened and name not in self.left_out]:
            notes += [f"Closed by your edit of the settings: {_some(closed)}."] * self.is_saved
        if kept := [".".join(k) for k, value in self._chosen.items() if self._file.edits.get(k, value) != value]:
            notes.append(f"Your edit of the settings holds, in place of what was given: {_some(kept)}.")
        return notes

    def _wanted(self) -> Flat:
        remaining = {name: access for name, access in self._asked.items() if name not in self.left_out}
        return self._values | {READ: self._globs("read", remaining), WRITE: self._globs("write", remaining)}

    def _globs(self, access: str, operations: Opened) -> list[str]:
        return exact_globs(self.contract, {name for name in operations if operations[name] == access})

    def _opened_by(self, settings: Settings) -> Opened:
        return open_operations(self.contract, settings.tools.read, settings.tools.write)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
