"""The one place that imports Spyne, whose last release does not load unaided on Python 3.12 and later."""

import logging
import sys
import warnings
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

__all__ = ["Soap11", "spyne"]

SIX = "spyne.util.six"


class SixMoves(MetaPathFinder, Loader):
    """Offers the virtual modules of Spyne's copy of six through the import protocol that Python still has."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname.startswith(f"{SIX}.") and self._six().find_module(fullname):
            return ModuleSpec(fullname, self, is_package=self._six().is_package(fullname))
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module: ModuleType = self._six().load_module(spec.name)
        return module

    def exec_module(self, module: ModuleType) -> None:
        """six hands the module over complete."""

    def _six(self) -> Any:
        return sys.modules[SIX]._importer


sys.meta_path.insert(0, SixMoves())
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import spyne
    from spyne.protocol.soap import Soap11

# Python 3.11 warns about six's old-style finder at each failed import, and SixMoves has taken over its work.
sys.meta_path.remove(sys.modules[SIX]._importer)
# Spyne logs a traceback for every fault, and here a fault is an ordinary answer.
logging.getLogger("spyne").setLevel(logging.CRITICAL)
