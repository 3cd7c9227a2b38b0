"""What every store and every cache must do."""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager

import pytest

from bridge.settings import StateSettings
from bridge.store import update
from bridge.store.memory_cache import MemoryCache
from bridge.store.redis import RedisCache, RedisConnection
from bridge.store.state import backends_with_writes, open_state


@pytest.fixture(params=["sqlite", "redis"])
def place(request, tmp_path):
    on_redis = request.param == "redis"
    return StateSettings(location=request.getfixturevalue("start_redis")().url if on_redis else str(tmp_path))


@pytest.fixture(params=["journal", "pacing"])
def opened(request, place):
    @asynccontextmanager
    async def open_store(backend="one"):
        async with open_state(place, backend) as state:
            yield getattr(state, request.param)

    return open_store


def test_swap_makes_all_of_its_changes_or_none(opened):
    async def check():
        async with opened() as store:
            assert await store.swap({"a": None}, {"a": b"1", "b": b""})
            assert not await store.swap({"a": b"1", "b": None}, {"a": b"2", "c": b"3"})
            assert not await store.swap({"c": b""}, {"a": b"2"})
            assert [await store.get(key) for key in "abc"] == [b"1", b"", None]
            assert await store.swap({"a": b"1", "b": b""}, {"a": None, "b": b"\x00\xff="})
            assert await store.scan("", 10) == [("b", b"\x00\xff=")]

    asyncio.run(check())


def test_scan_keeps_to_its_prefix_order_and_limit(opened):
    async def check():
        async with opened() as store:
            keys = ["p", "p/1", "p/10", "p/2", "p/é", "p0", "%/1", "*/1"]
            await store.swap({}, {key: key.encode() for key in keys})
            assert [key for key, _ in await store.scan("p/", 10)] == ["p/1", "p/10", "p/2", "p/é"]
            assert await store.scan("p/", 1, backwards=True) == [("p/é", "p/é".encode())]
            assert await store.scan("p/", 0) == []
            assert [len(await store.scan(prefix, 10)) for prefix in ("%/", "*/")] == [1, 1]

    asyncio.run(check())


def test_many_values_are_read_or_tallied_at_once(opened):
    async def check():
        async with opened() as store, opened("other") as other:
            await other.swap({}, {"p/0": b"ab", "absent": b"1"})
            await store.swap({}, {f"p/{n}": (b"ab%d" % n, b"a", b"\xff\x00c")[n % 3] for n in range(2500)} | {"q": b""})
            assert await store.get_many(["p/3", "absent", "q", "p/3"]) == [b"ab3", None, b"", b"ab3"]
            assert await store.get_many([]) == []
            assert await store.tally("p/", 2) == {b"ab": 834, b"a": 833, b"\xff\x00": 833}
            assert await store.tally("none/", 2) == {}

    asyncio.run(check())


def test_backends_are_kept_apart_and_entries_outlive_a_connection(opened):
    async def check():
        async with opened("test") as test:
            await test.swap({}, {"a": b"1"})
        async with opened("test") as test, opened("production") as production:
            assert (await test.get("a"), await production.get("a"), await production.scan("", 9)) == (b"1", None, [])

    asyncio.run(check())


def test_racing_connections_lose_no_update(opened):
    async def count_to(limit):
        async with opened() as store:
            for _ in range(limit):
                await update(store, "n", lambda old: (str(int(old or 0) + 1).encode(), None))
            return int(await store.get("n"))

    async def check():
        return await asyncio.gather(*(asyncio.to_thread(asyncio.run, count_to(25)) for _ in range(4)))

    assert max(asyncio.run(check())) == 100


def test_backends_with_writes_are_listed(place):
    async def check():
        for name in ("a", "b"):
            async with open_state(place, name) as state:
                await state.journal.swap({}, {"k": b"v"})
        return await backends_with_writes(place)

    assert asyncio.run(check()) == ["a", "b"]


@pytest.fixture
def open_cache(place):
    @asynccontextmanager
    async def opened():
        if not place.location.startswith("redis"):
            yield MemoryCache(10_000, time.time)
            return
        async with aclosing(RedisConnection(place.location, None, assume_durable=False)) as link:
            yield RedisCache(link, "one", 10_000)

    return opened


def test_cache_drops_the_oldest_to_stay_within_its_size(open_cache):
    async def check():
        async with open_cache() as cache:
            for number, key in enumerate("aabcd"):
                assert await cache.set(key, bytes(2800), 60 + number)
            assert not await cache.set("huge", bytes(10_001), 60)
            return [key for key in "abcd" if await cache.get(key)]

    assert asyncio.run(check()) == ["b", "c", "d"]


def test_cache_gives_any_range_of_a_value(open_cache):
    async def check():
        async with open_cache() as cache:
            await cache.set("a", b"0123456789", 60)
            ranges = [await cache.get_range("a", *each) for each in [(0, 1), (3, 6), (8, 99), (20, 30)]]
            return *ranges, await cache.get_range("absent", 0, 5)

    assert asyncio.run(check()) == (b"0", b"345", b"89", b"", b"")


def test_cache_forgets_what_has_expired(open_cache):
    async def check():
        async with open_cache() as cache:
            await cache.set("brief", b"1", 0.001)
            await cache.set("lasting", b"2", 60)
            await asyncio.sleep(0.01)
            return await cache.get("brief"), await cache.get("lasting")

    assert asyncio.run(check()) == (None, b"2")
