"""A Python repository, opened as the settings describe it."""

from pathlib import Path

from bridge.backend import Source
from bridge.errors import UsageError
from bridge.settings import Settings


def open_repository(settings: Settings, state_folder: Path) -> Source:
    raise UsageError("this version cannot serve a Python repository: remove [python] from the settings")
