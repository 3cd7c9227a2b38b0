"""Reads: answered from the cache, joined to an identical read in flight, or sent through the gate."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import pydantic_core

from bridge.backends.explain import explain
from bridge.backends.interface import CallError, Reply
from bridge.errors import Json
from bridge.guard.gate import Gate, Requester
from bridge.store import Cache, StoreError, abridged, digest, parse_stored


class _ReadKey(NamedTuple):
    """What two reads must have in common to share a reply."""

    epoch: str
    login: str | None
    caller: str
    operation: str
    arguments: str
    """As JSON, in the order given."""

    def in_cache(self) -> str:
        return f"reply/1/{digest(self)}"


@dataclass(slots=True)
class _ReadInFlight:
    task: asyncio.Task[Reply]
    waiters: int = 0


class SharedReads:
    """A reply is shared only with the same caller and `login`, and only until the next write.

    `lifetime` gives the seconds for which an operation's replies are cached.
    """

    def __init__(self, gate: Gate, cache: Cache, lifetime: Callable[[str], float], login: str | None) -> None:
        self._gate = gate
        self._cache = cache
        self._lifetime = lifetime
        self._login = login
        self._in_flight: dict[_ReadKey, _ReadInFlight] = {}

    async def read(
        self, operation: str, arguments: Mapping[str, Json], requester: Requester, *, fresh: bool = False
    ) -> Reply:
        """Check the arguments and read, always from the backend if `fresh`. Raises `ToolError`."""
        arguments = self._gate.backend.check(operation, arguments)
        epoch = None
        if not fresh:
            with suppress(StoreError):  # the gate will report it
                epoch = await self._gate.epochs.current()
        try:
            if epoch is None:
                return await self._gate.read(operation, arguments, requester)
            key = _ReadKey(epoch, self._login, requester.caller, operation, json.dumps(abridged(arguments)))
            if cached := await self._cached(key):
                return cached
            if key not in self._in_flight:
                task = asyncio.create_task(self._read_and_cache(key, arguments, requester))
                self._in_flight[key] = _ReadInFlight(task)
            return await self._join(key)
        except CallError as error:
            raise explain(error, self._gate.faults) from error

    async def _join(self, key: _ReadKey) -> Reply:
        """Wait for a read in flight. It is cancelled only when its last waiter is."""
        read = self._in_flight[key]
        read.waiters += 1
        try:
            return await asyncio.shield(read.task)
        finally:
            read.waiters -= 1
            if not read.waiters:
                del self._in_flight[key]
                read.task.cancel()  # if it is still waiting for a token, it now sends nothing

    async def _cached(self, key: _ReadKey) -> Reply | None:
        lifetime, stored = self._lifetime(key.operation), None
        if lifetime:
            with suppress(StoreError):
                stored = await self._cache.get(key.in_cache())
        if not stored:
            return None
        asked_at, *fields = await parse_stored(stored)
        age = self._gate.clock() - asked_at
        return replace(Reply(*fields), age=round(age, 3)) if 0 <= age < lifetime else None

    async def _read_and_cache(self, key: _ReadKey, arguments: Mapping[str, Json], requester: Requester) -> Reply:
        asked_at = self._gate.clock()
        reply = await self._gate.read(key.operation, arguments, requester)
        lifetime = self._lifetime(key.operation)
        if lifetime and not reply.is_empty:
            with suppress(StoreError):
                stored = pydantic_core.to_json([asked_at, reply.result, reply.warnings, reply.headers])
                await self._cache.set(key.in_cache(), stored, lifetime)
        return reply
