"""The one place where the bridge's objects are built and joined."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from bridge.backends.fault_rules import FaultRules
from bridge.backends.interface import Backend, ConfiguredBackend
from bridge.backends.soap.open_service import open_service
from bridge.clock import WatchedClock
from bridge.contract.model import Contract
from bridge.contract.values.canonical import canonical_arguments, canonical_value
from bridge.dictionary.markdown import render
from bridge.errors import Json, UsageError
from bridge.guard.breaker import Breaker
from bridge.guard.bucket import Bucket
from bridge.guard.gate import Gate
from bridge.guard.pacing_state import PacingState
from bridge.guard.read_cache import SharedReads
from bridge.guard.write_epochs import WriteEpochs
from bridge.server.engine import Engine
from bridge.server.instructions import instructions
from bridge.server.paging.pages import ResultPages
from bridge.server.prompts import Prompt, prompts_of
from bridge.server.startup_checks import StartupChecks, write_plans
from bridge.server.toolbox import Document, Toolbox
from bridge.server.tools.curated import curated_tools
from bridge.server.tools.generated import generated_tools, introduction
from bridge.server.tools.journal_tools import LIST_WRITES, SPARE_LIST_WRITES, listing_tool, status_tool
from bridge.server.tools.tool import Tool, ToolsByName
from bridge.settings import Settings
from bridge.settings.rate import parse_rate
from bridge.store import digest
from bridge.store.state import State, open_state, state_folder
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import EventListener
from bridge.toolset.declaration import CLIENT_TOOL_LIMIT, Toolset
from bridge.toolset.loader import load_toolset
from bridge.writes.context import WriteContext
from bridge.writes.execution.sender import SEND_WINDOW
from bridge.writes.journal import Journal
from bridge.writes.runner import WriteRunner

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Bridge:
    toolbox: Toolbox
    engine: Engine
    backend: ConfiguredBackend
    warnings: Sequence[str]
    """About settings and plans that do not do what they seem to."""


@asynccontextmanager
async def open_bridge(settings: Settings, *listeners: EventListener, recovering: bool = True) -> AsyncIterator[Bridge]:
    """A running bridge. Unless `recovering`, it sends only what it is asked to. Raises `UsageError`."""
    toolset = open_toolset(settings)
    listeners += audit_logs(settings)
    with closing(open_backend(settings)) as backend:
        contract = backend.contract
        checks = StartupChecks(settings, toolset, contract)
        checks.require_known_names()
        approve, warnings = checks.needing_approval(), [*backend.warnings, *checks.warnings()]
        for warning in warnings:
            log.warning("%s", warning)
        canonical = partial(canonical_form, contract)
        async with open_state(settings.state, backend_name(settings, backend.endpoint)) as state:
            engine = build_engine(
                settings, backend, state, toolset, Random(), approve, listeners, checks.unjudged, canonical
            )
            toolbox = build_toolbox(settings, contract, toolset, engine, state)
            async with backend.serving(), engine.running(recovering=recovering):
                yield Bridge(toolbox, engine, backend, warnings)


def open_toolset(settings: Settings) -> Toolset | None:
    """Raises `UsageError`."""
    return load_toolset(settings.tools.toolset) if settings.tools.toolset else None


def audit_logs(settings: Settings) -> tuple[EventListener, ...]:
    """The audit log, unless it is switched off."""
    if not settings.audit.enabled:
        return ()
    file = Path(settings.audit.file or state_folder(settings.state.location) / "audit.jsonl")
    return (AuditLog(file, settings.audit.redact),)


def open_backend(settings: Settings) -> ConfiguredBackend:
    """The SOAP service or Python repository that the settings name. Raises `UsageError`."""
    folder = state_folder(settings.state.location)
    if settings.python:
        from bridge.backends.python.open_repository import open_repository

        if settings.auth.model_fields_set or any(operation.hidden for operation in settings.operations.values()):
            raise UsageError("a Python repository is given no secrets: remove [auth] and hidden from the settings")
        if settings.wire.model_fields_set or any(operation.corrects_wsdl for operation in settings.operations.values()):
            raise UsageError(
                "a Python repository has no WSDL: remove [wire], optional, unchecked, extra and soap_action"
            )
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


def login_name(settings: Settings) -> str | None:
    """A digest of the login's values that are not secret, or None if `backend.name` says whose the entries are."""
    if settings.backend.name:
        return None
    hidden = {
        f"{name}.{path}": each for name, table in settings.operations.items() for path, each in table.hidden.items()
    }
    return digest(
        settings.auth.public_values() | {path: each for path, each in hidden.items() if isinstance(each, str)}
    )


def canonical_form(contract: Contract, operation: str, checked: dict[str, Json]) -> Json:
    """An operation's arguments in the form that all their spellings share."""
    return canonical_arguments(contract, contract.operations[operation].input, checked)


def build_engine(
    settings: Settings,
    backend: Backend,
    state: State,
    toolset: Toolset | None,
    random: Random,
    approve: Collection[str] = (),
    listeners: Sequence[EventListener] = (),
    unjudged: Mapping[str, str] | None = None,
    canonical: Callable[[str, dict[str, Json]], Json] = lambda operation, checked: canonical_value(checked),
) -> Engine:
    """The guard and the write engine in front of `backend`.

    `approve` names the writes that need approval, and `unjudged` the operations whose reply rules are wrong, with why.
    """
    clock = WatchedClock(state.clock, asyncio.get_running_loop().time)
    limits, login, unjudged = settings.limits, login_name(settings), unjudged or {}
    timeout, settle = settings.backend.timeout, settings.backend.settle_seconds
    process_id = f"{random.getrandbits(48):012x}"
    faults = FaultRules.from_settings(settings, toolset.dictionary.faults if toolset else (), unjudged)
    pacing = PacingState(state.pacing)
    bucket = Bucket(pacing, parse_rate(limits.rate), 2 * timeout, process_id, clock, limits.travel)
    breaker = Breaker(pacing, limits.breaker_failures, limits.breaker_reset, timeout + SEND_WINDOW, clock)
    epochs = WriteEpochs(pacing, SEND_WINDOW + max(settle, timeout), process_id, clock, random)
    gate = Gate(backend, bucket, breaker, epochs, faults, listeners, timeout, clock, state.skew, random)
    reads = SharedReads(gate, state.cache, cache(lambda operation: settings.for_operation(operation).cache), login)
    journal = Journal(state.journal)
    name, plans = (toolset.name, write_plans(toolset)) if toolset else ("", {})
    context = WriteContext(
        journal, gate, reads, name, login, plans, unjudged, settle, process_id, listeners, clock, random
    )
    return Engine(reads, WriteRunner(context, approve, settings.tools, canonical), journal, gate)


def build_toolbox(
    settings: Settings, contract: Contract, toolset: Toolset | None, engine: Engine, state: State
) -> Toolbox:
    if toolset:
        return curated_toolbox(toolset, engine, state)
    return generated_toolbox(generated_tools(contract, engine, settings.tools), engine, state)


def curated_toolbox(toolset: Toolset, engine: Engine, state: State) -> Toolbox:
    uri, about = "legacy-bridge://data-dictionary", "What the backend's tables, codes, procedures and faults mean."
    dictionary = Document(uri, "data-dictionary", about, lambda: render(toolset.dictionary))
    return _toolbox(
        curated_tools(toolset, engine), engine, state, toolset.instructions, [dictionary], prompts_of(toolset)
    )


def generated_toolbox(tools: list[Tool], engine: Engine, state: State) -> Toolbox:
    return _toolbox(tools, engine, state, introduction(tools))


def _toolbox(
    tools: list[Tool],
    engine: Engine,
    state: State,
    about: str,
    documents: Sequence[Document] = (),
    prompts: Sequence[Prompt] = (),
) -> Toolbox:
    """`tools` and the built-in ones: `read_result` and, if any tool writes, `get_write_status` and `list_writes`.

    The last gives way: it takes another name if its own is taken, and is left out if it would be the 41st tool.
    """
    has_writes = any(not tool.hints.read_only for tool in tools)
    pages = ResultPages(state.cache, has_writes=has_writes)
    offered = [*tools, status_tool(engine.runner), pages.tool()] if has_writes else [*tools, pages.tool()]
    listing = None
    if has_writes and len(offered) < CLIENT_TOOL_LIMIT:
        taken = ToolsByName(tools)
        listing = next((name for name in (LIST_WRITES, SPARE_LIST_WRITES) if name not in taken), None)
    if listing:
        offered.append(listing_tool(listing, engine.runner))
    guide = instructions(about, tools, listing)
    return Toolbox(offered, pages, documents, guide, engine.gate.listeners, state.clock, prompts)
