"""Find the dictionary to check: a toolset's, or one that stands alone, as `explore` writes it."""

import sys
from pathlib import Path

from bridge.dictionary.entries import Dictionary
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.toolset.declaration import Toolset
from bridge.toolset.loader import defined_in, load_module, only_toolset


def open_dictionary(settings: Settings) -> Toolset:
    """The toolset of the settings. A dictionary that stands alone gets one without tools. Raises `UsageError`."""
    place = settings.tools.toolset or ""
    if not place:
        raise UsageError("there is nothing to check: give a file of scenarios, a semantics.py, --toolset or --demo")
    if (Path(place) / "semantics.py").is_file() and not (Path(place) / "__init__.py").exists():
        place = str(Path(place).resolve() / "semantics.py")
    module = load_module(place)
    if module.__name__ == "semantics":  # every run of `explore` gives its file that name
        del sys.modules[module.__name__]
    dictionaries = defined_in(module, Dictionary)
    if defined_in(module, Toolset) or len(dictionaries) != 1:
        return only_toolset(module, place)
    return Toolset("probes", dictionaries[0])
