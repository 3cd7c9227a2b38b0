"""Keeps each paged result in the cache, for its caller alone: its JSON in one entry, and its index in another."""

import secrets
from functools import partial

from bridge.errors import Json
from bridge.server.paging.json_encoding import EncodedResult, encode
from bridge.server.paging.result_index import FORMAT_VERSION
from bridge.server.paging.stored_result import ResultGone, open_encoded, open_result
from bridge.store import Cache, digest, parse_stored

PAGE_LIFETIME = 15 * 60.0

_INDEXED = f"{FORMAT_VERSION}."
"""Starts the name of a result that was kept with an index."""


def new_result_name() -> str:
    return _INDEXED + secrets.token_urlsafe(12)


class ResultCache:
    """The first release keeps the JSON alone, under the same key, so its replicas and ours read each other's results.

    Every method may raise `StoreError`.
    """

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    async def keep(self, name: str, caller: str, encoded: EncodedResult) -> bool:
        """False if it is too large."""
        json_key, index_key = _keys(name, caller)
        if not await self._cache.set(json_key, encoded.json, PAGE_LIFETIME):
            return False
        return await self._cache.set(index_key, encoded.json_index, PAGE_LIFETIME)

    async def open(self, name: str, caller: str) -> Json:
        """See `open_result`."""
        try:
            return await open_result(*(partial(self._cache.get_range, key) for key in _keys(name, caller)))
        except ResultGone:
            if name.startswith(_INDEXED):
                raise
        return await self._add_index(name, caller)

    async def _add_index(self, name: str, caller: str) -> Json:
        stored = await self._cache.get(_keys(name, caller)[0])
        if stored is None:
            raise ResultGone
        encoded = await encode(await parse_stored(stored))
        await self.keep(name, caller, encoded)
        return await open_encoded(encoded)


def _keys(name: str, caller: str) -> tuple[str, str]:
    json_key = f"result/{digest([caller, name])}"
    return json_key, f"{json_key}/index/{FORMAT_VERSION}"
