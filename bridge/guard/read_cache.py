"""Sparing the backend reads that it has just answered or is answering now. Callers never share with each other."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import pydantic_core

from bridge.backends.interface import Reply
from bridge.clock import Clock
from bridge.errors import Json
from bridge.guard.gate import Claim, Gate
from bridge.guard.write_epochs import Epochs
from bridge.store import Cache, StoreError, digest


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Reply]
    waiting: int = 0


class SharedReads:
    def __init__(self, gate: Gate, epochs: Epochs, cache: Cache, lifetimes: Mapping[str, float], clock: Clock) -> None:
        self._gate = gate
        self._epochs = epochs
        self._cache = cache
        self._lifetimes = lifetimes
        self._clock = clock
        self._flights: dict[str, _Flight] = {}

    async def read(self, operation: str, arguments: Mapping[str, Json], claim: Claim) -> Reply:
        epoch = None
        with suppress(StoreError):  # the gate reports that
            epoch = await self._epochs.current()
        if epoch is None:
            return await self._gate.read(operation, arguments, claim)
        key = f"reply/1/{digest([epoch, claim.caller, operation, json.dumps(arguments)])}"
        if cached := await self._cached(key, operation):
            return cached
        if not (flight := self._flights.get(key)):
            flight = self._flights[key] = _Flight(asyncio.create_task(self._fetch(key, operation, arguments, claim)))
        flight.waiting += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                del self._flights[key]
                flight.task.cancel()  # if it is still waiting for a token, it now sends nothing

    async def _cached(self, key: str, operation: str) -> Reply | None:
        if lifetime := self._lifetimes.get(operation):
            with suppress(StoreError):
                if stored := await self._cache.get(key):
                    asked, *parts = json.loads(stored)
                    if 0 <= (age := self._clock() - asked) < lifetime:
                        return replace(Reply(*parts), age=round(age, 3))
        return None

    async def _fetch(self, key: str, operation: str, arguments: Mapping[str, Json], claim: Claim) -> Reply:
        asked = self._clock()
        reply = await self._gate.read(operation, arguments, claim)
        if lifetime := self._lifetimes.get(operation):
            with suppress(StoreError):
                stored = pydantic_core.to_json([asked, reply.result, reply.warnings, reply.headers])
                await self._cache.set(key, stored, lifetime)
        return reply
