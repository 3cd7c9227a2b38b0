"""A simulated bridge process. Once it is killed, it reaches neither the backend, the journal nor the audit log."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, TypeAlias, TypeVar

from bridge.backends.interface import Backend, Deadline, NotBuilt, Reply
from bridge.contract.model import Contract
from bridge.errors import Json
from bridge.settings import Settings
from bridge.store import Store
from bridge.store.state import State
from bridge.telemetry.events import BackendCall, EventListener, ToolCall
from bridge.toolset.declaration import Toolset
from bridge.wiring import build_engine, build_toolbox

T = TypeVar("T")

PassOn: TypeAlias = Callable[["Process", str, Mapping[str, Json], Deadline], Awaitable[Reply]]


@dataclass(frozen=True)
class Rig:
    """What all the bridges of one proof are made of."""

    settings: Settings
    contract: Contract
    state: State
    """A journal of its own, and the pacing that it shares with every other bridge to this backend."""
    backend: Backend
    toolset: Toolset | None
    restart: Callable[[], AbstractAsyncContextManager[tuple[Backend, Toolset | None]]]
    """Opens the backend and loads the toolset anew, with nothing of what the first ones remember."""
    caller: str
    unjudged: Mapping[str, str] = field(default_factory=dict)
    listeners: Sequence[EventListener] = ()
    random: Random = field(default_factory=Random)


class Process:
    """Its writing calls go to `pass_on`, if there is one. It asks for no approval."""

    def __init__(self, rig: Rig, backend: Backend, toolset: Toolset | None, pass_on: PassOn | None = None) -> None:
        self.backend = backend
        self.toolset = toolset
        self.is_dead = False
        state = replace(rig.state, journal=_MortalStore(self, rig.state.journal))
        listeners = [_MortalListener(self, each) for each in rig.listeners]
        mortal_backend = _MortalBackend(self, pass_on)
        self.engine = build_engine(
            rig.settings, mortal_backend, state, toolset, rig.random, (), listeners, rig.unjudged
        )
        self.toolbox = build_toolbox(rig.settings, rig.contract, toolset, self.engine, state)

    def kill(self) -> None:
        """From now on it can neither send nor record anything. Its lease stays in the journal, to run out."""
        self.is_dead = True

    async def do(self, work: Coroutine[Any, Any, T]) -> T | None:
        """The result of `work`, or None if the process dies meanwhile."""
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return None if self.is_dead and (task.cancelled() or not task.exception()) else task.result()

    def stop_if_dead(self) -> None:
        if self.is_dead:
            raise asyncio.CancelledError  # the same again for whatever it tries on the way out


@dataclass(frozen=True)
class _MortalBackend:
    process: Process
    pass_on: PassOn | None

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        self.process.stop_if_dead()
        return self.process.backend.check(operation, arguments)

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        if self.process.is_dead:  # an error and no cancellation, so that the token goes back to the bucket
            raise NotBuilt("The bridge was killed.")
        if self.pass_on and deadline.send_by is not None:
            return await self.pass_on(self.process, operation, arguments, deadline)
        return await self.process.backend.call(operation, arguments, deadline)


@dataclass(frozen=True)
class _MortalStore(Store):
    process: Process
    store: Store

    async def get(self, key: str) -> bytes | None:
        self.process.stop_if_dead()
        return await self.store.get(key)

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        self.process.stop_if_dead()
        return await self.store.scan(prefix, limit, backwards=backwards)

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        self.process.stop_if_dead()
        return await self.store.swap(expected, changes)


@dataclass(frozen=True)
class _MortalListener(EventListener):
    process: Process
    listener: EventListener

    def tool_call(self, call: ToolCall) -> None:
        if not self.process.is_dead:
            self.listener.tool_call(call)

    def backend_call(self, call: BackendCall) -> None:
        if not self.process.is_dead:
            self.listener.backend_call(call)
