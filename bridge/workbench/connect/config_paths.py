"""Where each client keeps its settings, on each operating system."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class Machine:
    """The platform, home folder and environment variables that decide where settings are kept."""

    platform: str
    """As in `sys.platform`."""
    home: Path
    environment: Mapping[str, str]

    @classmethod
    def this(cls) -> Self:
        return cls(sys.platform, Path.home(), os.environ)

    def folder(self, variable: str, default: str) -> Path:
        """The folder that an environment variable names, or else `default` in the home folder."""
        return Path(self.environment.get(variable) or self.home / default)

    @property
    def configuration(self) -> Path:
        if self.platform == "win32":
            return self.folder("APPDATA", "AppData/Roaming")
        return self.folder("XDG_CONFIG_HOME", ".config")

    @property
    def application_data(self) -> Path:
        """Where desktop applications keep their data."""
        return self.home / "Library/Application Support" if self.platform == "darwin" else self.configuration


def claude_desktop(machine: Machine) -> Path:
    """Claude Desktop's file. Its MSIX build for Windows reads its own copy, not the one that Edit Config opens."""
    name = "Claude/claude_desktop_config.json"
    packages = machine.folder("LOCALAPPDATA", "AppData/Local") / "Packages"
    packaged = sorted(packages.glob("Claude_*/LocalCache/Roaming")) if machine.platform == "win32" else []
    return _first_in_use([*(folder / name for folder in packaged), machine.application_data / name])


def cline(machine: Machine) -> Path:
    name = "settings/cline_mcp_settings.json"
    if chosen := machine.environment.get("CLINE_MCP_SETTINGS_PATH"):
        return Path(chosen)
    in_editor = machine.application_data / "Code/User/globalStorage/saoudrizwan.claude-dev"
    return _first_in_use([in_editor / name, machine.folder("CLINE_DIR", ".cline") / "data" / name])


def _first_in_use(files: list[Path]) -> Path:
    """The first of these files whose folder exists, or else the first of all."""
    return next((file for file in files if file.parent.is_dir()), files[0])
