"""The store as the simulated processes see it: sometimes down, and watched, to learn which write a call is for."""

import asyncio
from collections.abc import Mapping

from bridge.store import Store, StoreError
from bridge.testing.store import DictStore
from experiments.simulation.hazards import Hazards
from experiments.simulation.records import CURRENT_GOAL, CURRENT_WRITE

_STORE_TIMEOUT = 1.0


class StallingStore(Store):
    """During an outage every operation times out, and every other swap goes through all the same."""

    def __init__(self, store: DictStore, hazards: Hazards) -> None:
        self._store, self._hazards = store, hazards
        self._swaps = 0

    async def get(self, key: str) -> bytes | None:
        await self._require_up()
        return await self._store.get(key)

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        await self._require_up()
        return await self._store.scan(prefix, limit, backwards=backwards)

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        for key in expected:
            if key.startswith("write/"):
                _note_write(key.removeprefix("write/"), is_new=expected[key] is None)
        self._swaps += 1
        if self._swaps % 2:
            await self._require_up()
        swapped = await self._store.swap(expected, changes)
        await self._require_up()
        return swapped

    async def _require_up(self) -> None:
        if self._hazards.is_store_down:
            await asyncio.sleep(_STORE_TIMEOUT)
            raise StoreError("the store did not answer in time")


def _note_write(write_id: str, *, is_new: bool) -> None:
    CURRENT_WRITE.set(write_id)
    goal = CURRENT_GOAL.get()
    if goal and is_new:
        goal.write_ids.add(write_id)
