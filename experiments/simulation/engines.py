"""The engine as it is, and with one safeguard taken away at a time. The judge must catch each of those."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridge.backends.interface import CutOff, Deadline, NotSent, Reply, TimedOut
from harness.virtual.backend import VirtualBackend
from harness.virtual.store import DictStore

SETTLE = 20.0


class _LastWriterWins(DictStore):
    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        return await super().swap({}, changes)


class _ResendsLines(VirtualBackend):
    async def call(self, operation: str, arguments: Mapping[str, Any], deadline: Deadline) -> Reply:
        try:
            return await super().call(operation, arguments, deadline)
        except (CutOff, TimedOut) as doubt:
            if operation == "PROC_INS_42":
                raise NotSent("Presumably it never arrived.") from doubt
            raise


@dataclass(frozen=True)
class Variant:
    journal: type[DictStore] = DictStore
    backend: type[VirtualBackend] = VirtualBackend
    settle: float = SETTLE


REAL = "the real engine"
VARIANTS = {
    REAL: Variant(),
    "no compare-and-swap": Variant(journal=_LastWriterWins),
    "resends a doubtful line": Variant(backend=_ResendsLines),
    "no settle time": Variant(settle=0.001),
}
