"""One simulated bridge process, which can stall or die before or after any store or backend operation."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from random import Random
from typing import Any, TypeVar

from bridge.backends.interface import Backend, Deadline, Reply
from bridge.settings import Settings
from bridge.store import Store
from bridge.store.memory_cache import MemoryCache
from bridge.store.state import State
from bridge.testing.loop import elapsed, now
from bridge.toolset.declaration import Toolset
from bridge.wiring import build_engine

T = TypeVar("T")


class Host:
    """`hazard` is called before and after each journal update and backend call, and may call `stall` or `kill`."""

    def __init__(
        self,
        settings: Settings,
        toolset: Toolset | None,
        backend: Backend,
        stores: tuple[Store, Store],
        random: Random,
        hazard: Callable[["Host"], None] = lambda host: None,
        **wiring: Any,
    ) -> None:
        self.death: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._hazard = hazard
        self._stalled_until = 0.0
        journal, pacing = stores
        self.state = State(
            _HostStore(self, journal), _HostStore(self, pacing, risky=False), MemoryCache(2**24, now), now
        )
        self.engine = build_engine(settings, _HostBackend(self, backend), self.state, toolset, random, **wiring)
        self._sweeping = asyncio.create_task(self.engine.runner.recovery.sweep_forever())

    def kill(self) -> None:
        if not self.death.done():
            self.death.set_result(None)
        self.stop_sweeping()

    def stall(self, seconds: float) -> None:
        self._stalled_until = max(self._stalled_until, elapsed() + seconds)

    def stop_sweeping(self) -> None:
        self._sweeping.cancel()

    async def around(self, operation: Callable[[], Awaitable[T]], *, risky: bool = True) -> T:
        await self._interruption_point(risky)
        try:
            return await operation()
        finally:
            await self._interruption_point(risky)

    async def _interruption_point(self, risky: bool) -> None:
        if risky:
            self._hazard(self)
        while self._stalled_until and self._stalled_until > elapsed() and not self.death.done():
            await asyncio.sleep(self._stalled_until - elapsed())
        if self.death.done():
            raise asyncio.CancelledError  # the same again for whatever it tries on the way out


class _HostStore(Store):
    def __init__(self, host: Host, store: Store, *, risky: bool = True) -> None:
        self._host, self._store, self._risky = host, store, risky

    async def get(self, key: str) -> bytes | None:
        return await self._read(lambda: self._store.get(key))

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return await self._read(lambda: self._store.get_many(keys))

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        return await self._host.around(lambda: self._store.scan(prefix, limit, backwards=backwards), risky=False)

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        if self._risky:
            await asyncio.sleep(0.001)  # the disk, during which other processes get their turn
        return await self._host.around(lambda: self._store.swap(expected, changes), risky=self._risky)

    async def _read(self, read: Callable[[], Awaitable[T]]) -> T:
        if self._risky:
            await asyncio.sleep(0.0007)
        return await self._host.around(read, risky=False)


class _HostBackend:
    def __init__(self, host: Host, backend: Backend) -> None:
        self._host, self._backend = host, backend

    def check(self, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return self._backend.check(operation, arguments)

    async def call(self, operation: str, arguments: Mapping[str, Any], deadline: Deadline) -> Reply:
        return await self._host.around(lambda: self._backend.call(operation, arguments, deadline))
