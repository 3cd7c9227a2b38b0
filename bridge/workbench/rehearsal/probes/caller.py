"""Make the calls of probes: reads through the guard, and writes through the journal too."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from random import Random

from bridge.backends.interface import CallError, Fault
from bridge.contract.model import Contract
from bridge.errors import Json, ToolError
from bridge.guard.gate import Requester
from bridge.server.engine import Engine
from bridge.server.startup_checks import StartupChecks
from bridge.settings import Settings
from bridge.store.state import open_state
from bridge.telemetry.events import BackendCall
from bridge.toolset.call_context import CallContext
from bridge.toolset.declaration import Toolset
from bridge.wiring import audit_logs, backend_name, build_engine, canonical_form, open_backend
from bridge.writes.admission import WriteOptions

_CALLER = "probes"


class NoAnswer(Exception):
    """A call got neither a reply nor a fault, so it says nothing of the dictionary."""


@dataclass
class Caller:
    """A call gives the result or the `Fault`. It raises `NoAnswer`, or `InvalidArguments` before anything is sent."""

    engine: Engine
    contract: Contract
    stop_at: float = math.inf
    """No read starts later."""
    calls: list[BackendCall] = field(default_factory=list)
    """The reads so far, retries included."""

    async def read(self, operation: str, arguments: dict[str, Json]) -> Json | Fault:
        gate = self.engine.gate
        checked = gate.backend.check(operation, arguments)
        start_by = min(self.engine.requester(self._context()).start_by, self.stop_at)
        try:
            return (await gate.read(operation, checked, Requester(_CALLER, start_by, calls=self.calls))).result
        except Fault as fault:
            return fault
        except CallError as error:
            raise NoAnswer(str(error)) from error
        except ToolError as error:
            raise NoAnswer(error.meaning) from error

    async def write(self, operation: str, arguments: dict[str, Json]) -> Json | Fault:
        self.engine.gate.backend.check(operation, arguments)
        options = WriteOptions(allow_duplicate=True)  # a probe may well make one write twice
        try:
            return (await self.engine.runner.write_operation(operation, arguments, options, self._context()))["result"]
        except ToolError as error:
            raw = error.details.get("raw") or {}
            if "code" not in raw:
                write_id = error.details.get("write_id")
                raise NoAnswer(f"{error.meaning} It is write {write_id}." if write_id else error.meaning) from error
            subcodes = tuple(raw.get("subcodes", ()))
            fault = Fault(raw["code"], raw.get("text", ""), blame="server", subcodes=subcodes, detail=raw.get("detail"))
            fault.retry_after = error.details.get("retry_after_s")
            return fault

    def _context(self) -> CallContext:
        return CallContext(_CALLER, from_command_line=True)


@asynccontextmanager
async def open_caller(settings: Settings, toolset: Toolset) -> AsyncIterator[Caller]:
    """It offers no tools, so the dictionary may name operations that the backend has lost. Raises `UsageError`."""
    with closing(open_backend(settings)) as backend:
        contract = backend.contract
        StartupChecks(settings, None, contract).require_known_names()
        unjudged, canonical = StartupChecks(settings, toolset, contract).unjudged, partial(canonical_form, contract)
        async with open_state(settings.state, backend_name(settings, backend.endpoint)) as state:
            listeners = audit_logs(settings)
            engine = build_engine(settings, backend, state, toolset, Random(), (), listeners, unjudged, canonical)
            async with engine.running(recovering=False):
                yield Caller(engine, contract)
