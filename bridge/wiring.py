"""The one place where the bridge's objects are built and joined."""

import sys
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing, redirect_stdout
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import Backend, ConfiguredBackend
from bridge.backends.soap.open_service import open_service
from bridge.contract.permissions import open_operations
from bridge.dictionary.markdown import render
from bridge.errors import UsageError, close_matches, did_you_mean
from bridge.guard.breaker import Breaker
from bridge.guard.bucket import Bucket
from bridge.guard.gate import Gate
from bridge.guard.read_cache import SharedReads
from bridge.guard.write_epochs import WriteEpochs
from bridge.server.engine import Engine
from bridge.server.paging.pages import ResultPages
from bridge.server.toolbox import Document, Toolbox
from bridge.server.tools.curated import curated_tools
from bridge.server.tools.generated import INSTRUCTIONS, generated_tools
from bridge.server.tools.tool import Tool
from bridge.server.tools.write_status import status_tool
from bridge.settings import Settings
from bridge.settings.rate import parse_rate
from bridge.store.state import State, open_state, state_folder
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import EventListener
from bridge.toolset.declaration import Toolset, declared_tools
from bridge.toolset.loader import load_toolset
from bridge.toolset.write_plans import Plan
from bridge.writes.context import WriteContext
from bridge.writes.journal import Journal
from bridge.writes.runner import WriteRunner
from bridge.writes.sender import SEND_WINDOW


@dataclass(frozen=True, slots=True)
class Bridge:
    toolbox: Toolbox
    engine: Engine
    backend: ConfiguredBackend


@asynccontextmanager
async def open_bridge(settings: Settings, *listeners: EventListener, recovering: bool = True) -> AsyncIterator[Bridge]:
    """A running bridge. Unless `recovering`, it sends only what it is asked to. Raises `UsageError`."""
    with redirect_stdout(sys.stderr):  # stdout may be the MCP connection
        toolset = load_toolset(settings.tools.toolset) if settings.tools.toolset else None
    if settings.audit.enabled:
        file = Path(settings.audit.file or state_folder(settings.state.location) / "audit.jsonl")
        listeners += (AuditLog(file, settings.audit.redact),)
    with closing(open_backend(settings)) as backend:
        _check_names(settings, toolset, backend.contract.operations)
        approve = _needing_approval(settings, toolset, backend)
        async with open_state(settings.state, backend_name(settings, backend.endpoint)) as state:
            engine = build_engine(settings, backend, state, toolset, Random(), approve, listeners)
            if toolset:
                toolbox = curated_toolbox(toolset, engine, state)
            else:
                tools = generated_tools(backend.contract, engine, settings.tools)
                toolbox = _toolbox(tools, engine, state, INSTRUCTIONS)
            async with engine.running(recovering=recovering):
                yield Bridge(toolbox, engine, backend)


def open_backend(settings: Settings) -> ConfiguredBackend:
    """The SOAP service or Python repository that the settings name. Raises `UsageError`."""
    folder = state_folder(settings.state.location)
    if settings.python:
        from bridge.backends.python.open_repository import open_repository

        if settings.auth.model_fields_set or any(operation.hidden for operation in settings.operations.values()):
            raise UsageError("a Python repository is given no secrets: remove [auth] and hidden from the settings")
        return open_repository(settings, folder)
    if not settings.backend.wsdl:
        raise UsageError("no backend is named: give --wsdl or --config, or try --demo")
    return open_service(settings, settings.backend.wsdl, folder / "contracts")


def backend_name(settings: Settings, endpoint: str) -> str:
    """The name under which the store keeps this backend's entries: `backend.name`, or the endpoint less its login."""
    if settings.backend.name:
        return settings.backend.name
    url = urlsplit(endpoint)
    return url._replace(netloc=url.netloc.rpartition("@")[2].lower(), path=url.path or "/").geturl()


def build_engine(
    settings: Settings,
    backend: Backend,
    state: State,
    toolset: Toolset | None,
    random: Random,
    approve: Collection[str] = (),
    listeners: Sequence[EventListener] = (),
) -> Engine:
    """The guard and the write engine in front of `backend`. `approve` names the writes that need approval."""
    clock, limits = state.clock, settings.limits
    timeout, settle = settings.backend.timeout, settings.backend.settle_seconds
    process_id = f"{random.getrandbits(48):012x}"
    faults = FaultRules.from_settings(settings, toolset.dictionary.faults if toolset else ())
    bucket = Bucket(state.pacing, parse_rate(limits.rate), 2 * timeout, process_id, clock, limits.travel)
    breaker = Breaker(state.pacing, limits.breaker_failures, limits.breaker_reset, timeout + SEND_WINDOW, clock)
    epochs = WriteEpochs(state.pacing, SEND_WINDOW + max(settle, timeout), clock, random)
    gate = Gate(backend, bucket, breaker, epochs, faults, listeners, timeout, clock, state.skew, random)
    lifetimes = {name: operation.cache for name, operation in settings.operations.items()}
    reads = SharedReads(gate, state.cache, lifetimes)
    journal = Journal(state.journal)
    name, plans = (toolset.name, _write_plans(toolset)) if toolset else ("", {})
    context = WriteContext(journal, gate, reads, name, plans, settle, process_id, listeners, clock, random)
    return Engine(reads, WriteRunner(context, approve, settings.tools), journal, gate)


def curated_toolbox(toolset: Toolset, engine: Engine, state: State) -> Toolbox:
    uri, about = "legacy-bridge://data-dictionary", "What the backend's tables, codes, procedures and faults mean."
    dictionary = Document(uri, "data-dictionary", about, lambda: render(toolset.dictionary))
    return _toolbox(curated_tools(toolset, engine), engine, state, toolset.instructions, dictionary)


def _toolbox(tools: list[Tool], engine: Engine, state: State, instructions: str, *documents: Document) -> Toolbox:
    """`tools` and the built-in ones: `read_result`, and `get_write_status` if any tool writes."""
    pages = ResultPages(state.cache)
    status = [status_tool(engine.runner)] if any(not tool.hints.read_only for tool in tools) else []
    return Toolbox([*tools, *status, pages.tool()], pages, documents, instructions, engine.gate.listeners, state.clock)


def _write_plans(toolset: Toolset) -> dict[str, Plan]:
    return {name: tool.plan for name, tool in declared_tools(toolset).items() if tool.plan}


def _needing_approval(settings: Settings, toolset: Toolset | None, backend: ConfiguredBackend) -> set[str]:
    """The writes that `approve` lists. A glob that matches none is refused, so that a typo cannot skip an approval."""
    tool_settings, needing = settings.tools, set()
    for glob in tool_settings.approve:
        if toolset:
            writes = list(_write_plans(toolset))
            matching = {name for name in writes if fnmatchcase(name, glob)}
        else:
            writes = list(open_operations(backend.contract, (), tool_settings.write))
            matching = set(open_operations(backend.contract, (), [glob])).intersection(writes)
        if not matching:
            near = close_matches(glob, writes, 3, cutoff=0.4) or writes[:10]
            raise UsageError(f"approve lists {glob}, which matches no open write; there is {', '.join(near) or 'none'}")
        needing |= matching
    return needing


def _check_names(settings: Settings, toolset: Toolset | None, operations: Collection[str]) -> None:
    """Raise `UsageError` if the settings or the toolset name an operation that the backend lacks."""
    login = settings.auth.login  # the login operation is hidden from agents, but may still have settings
    named = {name: "the settings name" for name in settings.operations if not login or name != login.operation}
    if toolset:
        named |= {
            procedure.operation: f"the toolset {toolset.name} needs" for procedure in toolset.dictionary.procedures
        }
    for name, who in named.items():
        if name not in operations:
            hint = did_you_mean(name, operations)
            raise UsageError(f"{who} the operation {name}, which the WSDL does not offer{hint}")
