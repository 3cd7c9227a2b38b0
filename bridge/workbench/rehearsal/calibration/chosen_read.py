"""Choose and check the read operation that a calibration repeats."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import ConfiguredBackend, Deadline
from bridge.contract.model import Contract
from bridge.contract.permissions import Access, nearest, open_operations
from bridge.dictionary.entries import Dictionary
from bridge.errors import InvalidArguments, Json, UsageError
from bridge.settings import Settings
from bridge.toolset.loader import load_toolset


@dataclass(frozen=True, slots=True)
class Read:
    operation: str
    call: Callable[[], Awaitable[object]]
    """Bypasses the token bucket, since the calibration is looking for the bucket's rate."""
    faults: FaultRules


def choose_read(
    settings: Settings, backend: ConfiguredBackend, name: str | None, arguments: Mapping[str, Json]
) -> Read:
    """The named read or, without a name, the only open one. Raises `UsageError`."""
    tools = settings.tools
    dictionary = load_toolset(tools.toolset).dictionary if tools.toolset else Dictionary("")
    access = open_operations(backend.contract, tools.read, tools.write)
    for procedure in dictionary.procedures:
        access[procedure.operation] = "write" if procedure.writes else access.get(procedure.operation, "read")
    name = _require_read(name, access, backend.contract)
    try:
        checked = backend.check(name, arguments)
    except InvalidArguments as error:
        raise UsageError(f"--args does not fit {name}: {error.meaning}") from error
    faults = FaultRules.from_settings(settings, dictionary.faults)

    async def call() -> None:
        faults.check_reply(name, await backend.call(name, checked, Deadline(settings.backend.timeout)))

    return Read(name, call, faults)


def _require_read(name: str | None, access: Mapping[str, Access], contract: Contract) -> str:
    reads = [each for each, kind in access.items() if kind == "read"]
    if name is None and len(reads) != 1:
        fix = f"such as {', '.join(reads[:5])}" if reads else "and open it with --read"
        raise UsageError(f"name the read to calibrate with, {fix}")
    name = reads[0] if name is None else name
    if name not in contract.operations:
        matches = nearest(name, contract)
        hint = f"did you mean {matches[0]}? " if matches else ""
        raise UsageError(f"there is no operation {name} to call; {hint}`legacy-bridge inspect` lists them")
    if access.get(name) == "write":
        raise UsageError(f"{name} is a write, and calibration repeats its call many times: name a read")
    if name not in access:
        raise UsageError(f"{name} is closed: if you are sure that it changes nothing, add --read {name}")
    return name
