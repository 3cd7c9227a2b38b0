"""Decide whether a package that nothing declares may be installed, and remember what the user said."""

from bridge.backends.python.environment import MayInstall
from bridge.workbench.generation.folder import OutputFolder


class InstallConsent:
    def __init__(self, flag: bool | None, folder: OutputFolder, ask: MayInstall | None) -> None:
        """`flag` is this run's --install-imports or --no-install-imports. It wins over all that was said before."""
        self._folder, self._ask = folder, ask
        self._flag: bool | None = folder.recall("install_imports") if flag is None else flag
        self._answers: dict[str, bool] = dict(folder.recall("install_answers") or {})

    def remember(self) -> None:
        self._folder.remember(install_imports=self._flag, install_answers=self._answers)

    def allows(self, package: str, module: str) -> bool:
        if self._flag is not None:
            return self._flag
        if self._ask and package not in self._answers:
            self._answers[package] = self._ask(package, module)
            self.remember()
        return self._answers.get(package, True)  # scripts that give no flag rely on the install
