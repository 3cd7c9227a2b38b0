"""The one place where the bridge's objects are built and joined."""

import asyncio
import difflib
import sys
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing, redirect_stdout
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from bridge.backends.declared_failures import DeclaredFailures, failure_rules
from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import Backend, ConfiguredBackend
from bridge.backends.soap.open_service import open_service
from bridge.clock import Clock
from bridge.contract.permissions import open_operations
from bridge.dictionary.markdown import render
from bridge.errors import UsageError
from bridge.guard.breaker import Breaker
from bridge.guard.bucket import Bucket
from bridge.guard.gate import Gate
from bridge.guard.read_cache import SharedReads
from bridge.guard.write_epochs import Epochs
from bridge.server.gateway import Gateway
from bridge.server.paging.pages import ResultPages
from bridge.server.tool import Tool
from bridge.server.toolbox import Document, Toolbox
from bridge.server.tools.curated import curated_tools
from bridge.server.tools.generated import INSTRUCTIONS, generated_tools
from bridge.server.tools.write_status import status_tool
from bridge.settings import Settings
from bridge.settings.rate import parse_rate
from bridge.store.state import State, open_state, state_folder
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import EventListener, EventListeners
from bridge.telemetry.tracing import Traced
from bridge.toolset.declaration import Toolset, declared_in
from bridge.toolset.loader import load_toolset
from bridge.writes.attempt import WriteContext
from bridge.writes.journal import Journal
from bridge.writes.runner import Approvals, WriteRunner
from bridge.writes.sender import SEND_WINDOW

DRAIN = 8.0
"""Seconds that writes under way get when the bridge is told to stop."""


@dataclass(frozen=True, slots=True)
class Engine:
    """All that stands between a tool and a backend of any kind."""

    gateway: Gateway
    runner: WriteRunner
    journal: Journal
    gate: Gate
    bucket: Bucket
    breaker: Breaker
    clock: Clock
    watcher: EventListener

    @asynccontextmanager
    async def running(self, *, recovering: bool = True) -> AsyncIterator[None]:
        chores = [asyncio.create_task(self.bucket.stay_a_member())]
        if recovering:
            chores.append(asyncio.create_task(self.runner.recovery.keep_sweeping()))
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await self.runner.drain(DRAIN)
            await self.gate.close()


@dataclass(frozen=True, slots=True)
class Bridge:
    toolbox: Toolbox
    engine: Engine
    backend: ConfiguredBackend


@asynccontextmanager
async def open_bridge(settings: Settings, *watchers: EventListener, recovering: bool = True) -> AsyncIterator[Bridge]:
    """Raises `UsageError`. Unless `recovering`, it sends nothing that it is not asked for."""
    with redirect_stdout(sys.stderr):  # what it prints must not pass for an answer
        toolset = load_toolset(settings.tools.toolset) if settings.tools.toolset else None
    if settings.audit.enabled:
        file = Path(settings.audit.file or state_folder(settings.state.location) / "audit.jsonl")
        watchers += (AuditLog(file, settings.audit.redact),)
    with closing(open_backend(settings)) as backend:
        _check_names(settings, toolset, backend.contract.operations)
        approve = _needing_approval(settings, toolset, backend)
        async with open_state(settings.state, backend_name(settings, backend.endpoint)) as state:
            engine = build_engine(
                settings, Traced(backend), state, toolset, Random(), approve, EventListeners(*watchers)
            )
            toolbox = _toolbox(settings, backend, engine, state, toolset)
            async with engine.running(recovering=recovering):
                yield Bridge(toolbox, engine, backend)


def open_backend(settings: Settings) -> ConfiguredBackend:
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
    """Its identity in the store."""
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
    watcher: EventListener | None = None,
) -> Engine:
    clock, limits, watcher = state.clock, settings.limits, watcher or EventListener()
    timeout, settle = settings.backend.timeout, settings.backend.settle_seconds
    process = f"{random.getrandbits(48):012x}"
    failures = failure_rules(settings)
    faults = FaultRules(toolset.dictionary.faults if toolset else (), **dict(settings.faults))
    bucket = Bucket(state.pacing, parse_rate(limits.rate), 2 * timeout, process, clock, limits.travel)
    breaker = Breaker(state.pacing, limits.breaker_failures, limits.breaker_reset, timeout + SEND_WINDOW, clock)
    epochs = Epochs(state.pacing, SEND_WINDOW + max(settle, timeout), clock, random)
    backend = DeclaredFailures(backend, failures)
    gate = Gate(backend, bucket, breaker, epochs, faults, watcher, timeout, clock, state.skew, random)
    lifetimes = {name: operation.cache for name, operation in settings.operations.items()}
    reads = SharedReads(gate, epochs, state.cache, lifetimes, clock)
    means = WriteContext(Journal(state.journal), gate, settle, process, clock, watcher)
    plans = {name: tool.plan for name, tool in declared_in(toolset).items() if tool.plan} if toolset else {}
    approvals = Approvals(approve, settings.tools.approve_within, settings.tools.approve_in_client)
    runner = WriteRunner(means, toolset.name if toolset else "", plans, approvals, random)
    return Engine(Gateway(means, reads, runner, failures), runner, means.journal, gate, bucket, breaker, clock, watcher)


def curated_toolbox(toolset: Toolset, engine: Engine, state: State) -> Toolbox:
    uri, about = "legacy-bridge://data-dictionary", "What the backend's tables, codes, procedures and faults mean."
    dictionary = Document(uri, "data-dictionary", about, lambda: render(toolset.dictionary))
    return _with_engine_tools(curated_tools(toolset, engine.gateway), engine, state, toolset.instructions, dictionary)


def _toolbox(
    settings: Settings, backend: ConfiguredBackend, engine: Engine, state: State, toolset: Toolset | None
) -> Toolbox:
    if toolset:
        return curated_toolbox(toolset, engine, state)
    chosen = settings.tools
    tools = generated_tools(
        backend.contract, engine.gateway, read=chosen.read, write=chosen.write, surface=chosen.surface
    )
    return _with_engine_tools(tools, engine, state, INSTRUCTIONS)


def _with_engine_tools(
    tools: list[Tool], engine: Engine, state: State, instructions: str, *documents: Document
) -> Toolbox:
    pages = ResultPages(state.cache)
    status = [status_tool(engine.runner)] if any(not tool.hints.read_only for tool in tools) else []
    return Toolbox([*tools, *status, pages.tool()], pages, documents, instructions, engine.watcher, engine.clock)


def _needing_approval(settings: Settings, toolset: Toolset | None, backend: ConfiguredBackend) -> set[str]:
    """A glob that matches no write is refused: a slip of the pen must not let a write out unapproved."""
    chosen, needing = settings.tools, set()
    for glob in chosen.approve:
        if toolset:
            writes = [name for name, tool in declared_in(toolset).items() if tool.plan]
            matching = {name for name in writes if fnmatchcase(name, glob)}
        else:
            writes = list(open_operations(backend.contract, (), chosen.write))
            matching = set(open_operations(backend.contract, (), [glob])).intersection(writes)
        if not matching:
            near = difflib.get_close_matches(glob, writes, 3, cutoff=0.4) or writes[:10]
            raise UsageError(f"approve lists {glob}, which matches no open write; there is {', '.join(near) or 'none'}")
        needing |= matching
    return needing


def _check_names(settings: Settings, toolset: Toolset | None, operations: Collection[str]) -> None:
    login = settings.auth.login  # its operation is kept from agents, but may still have settings
    named = {name: "the settings name" for name in settings.operations if not login or name != login.operation}
    if toolset:
        named |= {
            procedure.operation: f"the toolset {toolset.name} needs" for procedure in toolset.dictionary.procedures
        }
    for name, who in named.items():
        if name not in operations:
            near = "".join(f"; did you mean {other}?" for other in difflib.get_close_matches(name, operations, 1))
            raise UsageError(f"{who} the operation {name}, which the WSDL does not offer{near}")
