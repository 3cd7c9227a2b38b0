"""Find the dictionary to check: a toolset's, or one that stands alone, as `explore` writes it."""

import sys
from pathlib import Path

from bridge.dictionary.entries import Dictionary
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.toolset.declaration import Toolset
from bridge.wiring import open_toolset


def open_dictionary(settings: Settings) -> Toolset:
    """The toolset of the settings. A dictionary that stands alone gets one without tools. Raises `UsageError`."""
    place = settings.tools.toolset or ""
    if (Path(place) / "semantics.py").is_file() and not (Path(place) / "__init__.py").exists():
        place = str(Path(place).resolve() / "semantics.py")
    try:
        toolset = open_toolset(settings.but("tools", toolset=place))
    except UsageError:
        found = _dictionaries_in(place)
        if len(found) != 1:
            raise
        return Toolset("probes", found[0])
    if not toolset:
        raise UsageError("there is nothing to check: give a file of scenarios, a semantics.py, --toolset or --demo")
    return toolset


def _dictionaries_in(place: str) -> list[Dictionary]:
    """Those of a module that was just imported in search of a toolset. One that failed to import is not listed."""
    file = str(Path(place).resolve())
    for name, module in list(sys.modules.items()):
        if name == place or getattr(module, "__file__", None) == file:
            if name == "semantics":  # every run of `explore` gives its file that name
                del sys.modules[name]
            return list({id(each): each for each in vars(module).values() if isinstance(each, Dictionary)}.values())
    return []
