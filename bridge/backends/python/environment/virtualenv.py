"""Build a repository's virtual environment: from its metadata first, then its imports and requirements files."""

import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from packaging.version import Version

from bridge.backends.python.environment import MayInstall
from bridge.backends.python.environment.interpreter import Interpreter, find_interpreter
from bridge.backends.python.environment.processes import CommandFailed, filtered_env, run
from bridge.backends.python.environment.requirements import (
    DISTRIBUTIONS,
    has_metadata,
    imported_packages,
    pinned,
    requirement_files,
)
from bridge.backends.python.source.name_index import NameIndex

PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
NO_VERSION = {"SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0", "PDM_BUILD_SCM_VERSION": "0.0.0"}
"""A stand-in version for builds that take theirs from git, since the copy has no history."""
ONLY_WHEELS = ("--only-binary", ":all:")
"""For a package whose name is a guess. Building one from source would run its code during the install."""

_TIMEOUT_SECONDS = 1800
_PIP_VARIABLES = (
    "PIP_*", "PYENV_*", "*_proxy", "*_PROXY", "SSL_CERT_*", "*_CA_BUNDLE", "XDG_*", "CC", "CXX", "CFLAGS", "LDFLAGS",
)  # fmt: skip
_PIP_REDIRECTS = ("PIP_TARGET", "PIP_PREFIX", "PIP_USER", "PIP_ROOT", "PIP_PYTHON")
_PIP_NOISE = re.compile(
    r"\s*(note:|hint:|\[notice\]|\[end of output\]|WARNING|DEPRECATION|[\xd7│╰]|error: (subp|meta)|See above)"
)


@dataclass(slots=True)
class Installed:
    """What was installed: the project itself, single packages, and requirements files."""

    interpreter: Interpreter
    project: bool = False
    packages: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)
    """The packages that nothing declares, installed by the name of an import."""
    notes: list[str] = field(default_factory=list)


def build_environment(
    index: NameIndex, python: Interpreter, folder: Path, scratch: Path, may_install: MayInstall
) -> Installed:
    """Create the environment in `folder`. Raises `CommandFailed`, saying what could not be installed and why."""
    variables = {name: value for name, value in filtered_env(_PIP_VARIABLES).items() if name not in _PIP_REDIRECTS}
    try:
        run([*python.command, "-I", "-m", "venv", "--clear", "--without-pip", str(folder)], variables, _TIMEOUT_SECONDS)
    except CommandFailed as error:
        raise CommandFailed(f"No virtual environment could be made: {_cause(error)}") from None
    installed = Installed(find_interpreter(str(folder / PYTHON)))
    pip, project = _Pip(installed.interpreter, variables), index.layout.project
    if has_metadata(project):
        # A build writes into the folder that it is given.
        copy = shutil.copytree(index.layout.source, scratch / "build") / project.relative_to(index.layout.source)
        pip.install("The project", ["."], copy, {} if (project / "PKG-INFO").is_file() else NO_VERSION)
        installed.project = True
    modules = imported_packages(index, top_level_only=installed.project)
    _install_requirements(modules, project, pip, installed)
    _install_guesses(modules, project, pip, installed, may_install)
    return installed


def _install_requirements(modules: list[str], project: Path, pip: "_Pip", installed: Installed) -> None:
    files = requirement_files(project)
    pins = list(filter(None, (pinned(module, files) for module in installed.interpreter.missing(modules))))
    if pins:
        pip.install(", ".join(pins), ["--", *pins], project)
        installed.packages += pins
    for file in files if installed.interpreter.missing(modules) else ():
        pip.install(file.name, ["--requirement", str(file)], project)
        installed.files.append(file)


def _install_guesses(
    modules: list[str], project: Path, pip: "_Pip", installed: Installed, may_install: MayInstall
) -> None:
    for module in installed.interpreter.missing(modules):
        name = DISTRIBUTIONS.get(module, module)
        undeclared = f"The code imports {module}, which nothing declares."
        if not may_install(name, module):
            installed.notes.append(
                f"{undeclared} {name} was not installed, as you chose. To install it, run this again with "
                "--install-imports, or name the right package in the source's requirements.txt."
            )
            continue
        try:
            pip.install(name, [*ONLY_WHEELS, "--", name], project)
        except CommandFailed as error:
            installed.notes.append(
                f"{undeclared} {error} Only wheels are taken for such a guess: name the right package in the "
                "source's requirements.txt."
            )
        else:
            installed.guessed.append(name)
            installed.notes.append(
                f"{name} was installed only because the code imports {module}: check that it is meant."
            )


class _Pip:
    def __init__(self, interpreter: Interpreter, variables: dict[str, str]) -> None:
        self._interpreter = interpreter
        self._variables = variables

    def install(self, what: str, arguments: list[str], folder: Path, also: Mapping[str, str] = {}) -> None:
        options = ["--quiet", "--no-input", "--no-compile", "--disable-pip-version-check"]
        try:
            run(
                [*self._command, "install", *options, *arguments], {**self._variables, **also}, _TIMEOUT_SECONDS, folder
            )
        except CommandFailed as error:
            raise CommandFailed(f"{what} does not install: {_cause(error)}") from None

    @cached_property
    def _command(self) -> list[str]:
        """The command that runs pip. The bridge's own is used if possible, since installing another takes seconds."""
        python = self._interpreter.command
        with suppress(PackageNotFoundError):
            if self._interpreter.version == sys.version_info[:2] and Version(version("pip")).major >= 23:
                return [sys.executable, "-P", "-m", "pip", "--python", *python]
        run([*python, "-I", "-m", "ensurepip"], self._variables, _TIMEOUT_SECONDS)
        return [*python, "-I", "-m", "pip"]


def _cause(error: CommandFailed) -> str:
    """The exception that ended a build, or else the last lines that say something."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" ^~") and not _PIP_NOISE.match(line)]
    raised = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
    return f"{' '.join(raised[-1:] or lines[-3:])[-600:].rstrip('.')}."
