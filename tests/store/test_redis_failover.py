"""The store while its address leads to one Redis and then to another, or to one that restarts."""

import asyncio
import signal
import socket
from contextlib import aclosing, asynccontextmanager, suppress

import pytest

from bridge.store import StoreError
from bridge.store.redis import RedisCache, RedisConnection, RedisStore


class Address:
    """Relays each new connection to `server`, and leaves open ones where they are, as a DNS name does."""

    def __init__(self, server):
        self.server = server
        self.loses_replies = False

    async def relay(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.server.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(from_client, to_server), self._copy(from_server, to_client, replies=True))

    async def _copy(self, reader, writer, *, replies=False):
        with suppress(ConnectionError):
            while not reader.at_eof():
                data = await reader.read(65536)
                if data and replies and self.loses_replies:
                    self.loses_replies = False
                    break
                writer.write(data)
        writer.close()


@asynccontextmanager
async def store_at(address):
    async with await asyncio.start_server(address.relay, "127.0.0.1", 0) as relay:
        url = f"redis://127.0.0.1:{relay.sockets[0].getsockname()[1]}/0"
        async with aclosing(RedisConnection(url, None, assume_durable=False)) as connection:
            store = RedisStore(connection, "one", "journal", durable=True)
            assert await store.swap({}, {"key": b"old"})
            yield store, RedisCache(connection, "one", 100)


@pytest.fixture
def two_servers(start_redis, tmp_path):
    (tmp_path / "second").mkdir()
    return start_redis(), start_redis("--dir", str(tmp_path / "second"))


def demote(server):
    """Make it the replica of a primary that never answers, so that it keeps its stale data."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server.command("REPLICAOF", "127.0.0.1", str(silent.getsockname()[1]))


async def open_several_connections(store):
    assert await asyncio.gather(*(store.get("key") for _ in range(8))) == [b"old"] * 8


@pytest.mark.parametrize(
    ("operation", "answer"),
    [
        (lambda store, cache: store.get("key"), None),
        (lambda store, cache: store.scan("", 10), []),
        (lambda store, cache: store.swap({}, {"key": b"new"}), True),
        (lambda store, cache: store.swap({"key": None}, {"key": b"new"}), True),
        (lambda store, cache: cache.get("key"), None),
        (lambda store, cache: cache.set("key", b"new", 60), True),
    ],
    ids=["get", "scan", "swap", "swap that stale data would refuse", "cache get", "cache set"],
)
def test_the_first_command_after_a_failover_is_answered_by_the_new_primary(two_servers, operation, answer):
    old, empty = two_servers

    async def run():
        address = Address(old)
        async with store_at(address) as (store, cache):
            await cache.set("key", b"old", 60)
            await open_several_connections(store)
            demote(old)
            address.server = empty
            return await operation(store, cache)

    assert asyncio.run(run()) == answer


def test_a_demoted_primary_is_not_read_while_the_address_still_leads_to_it(start_redis):
    server = start_redis()

    async def run():
        async with store_at(Address(server)) as (store, _):
            demote(server)
            with pytest.raises(StoreError, match="is a replica"):
                await store.get("key")
            server.command("REPLICAOF", "NO", "ONE")
            return await store.get("key")

    assert asyncio.run(run()) == b"old"


@pytest.mark.parametrize("end", [demote, lambda server: server.kill()], ids=["demoted", "killed"])
def test_a_new_primary_that_could_forget_gets_no_journal_entry(two_servers, end):
    old, new = two_servers
    new.command("CONFIG", "SET", "appendfsync", "no")

    async def run():
        address = Address(old)
        async with store_at(address) as (store, _):
            address.server = new
            await asyncio.to_thread(end, old)
            with suppress(StoreError):
                await store.get("key")
            with pytest.raises(StoreError, match="appendfsync always"):
                await store.swap({}, {"key": b"new"})

    asyncio.run(run())
    assert new.command("KEYS", "*") == []


def test_one_time_out_gives_up_every_connection_to_a_primary_that_hangs(two_servers, monkeypatch):
    old, empty = two_servers
    monkeypatch.setattr("bridge.store.redis._TIMEOUT", 1.0)

    async def run():
        address = Address(old)
        async with store_at(address) as (store, _):
            await open_several_connections(store)
            old.process.send_signal(signal.SIGSTOP)
            address.server = empty
            monkeypatch.setattr("bridge.store.redis._TIMEOUT", 0.0)  # no failing fast afterwards
            with pytest.raises(StoreError, match="does not answer"):
                await store.get("key")
            return await asyncio.gather(*(store.get("key") for _ in range(8)))

    assert asyncio.run(run()) == [None] * 8


def test_a_swap_whose_reply_is_lost_raises_and_is_not_repeated(start_redis, monkeypatch):
    monkeypatch.setattr("bridge.store.redis._CHECK_INTERVAL", 3600)

    async def run():
        address = Address(start_redis())
        async with store_at(address) as (store, _):
            address.loses_replies = True
            with pytest.raises(StoreError, match="does not answer"):
                await store.swap({"key": b"old"}, {"key": b"new"})
            return await store.get("key")

    assert asyncio.run(run()) == b"new"


def test_a_redis_that_is_loading_is_not_taken_for_empty_and_is_used_once_it_has_loaded(start_redis):
    flags = ("--enable-debug-command", "local", "--loading-process-events-interval-bytes", "1024")
    server = start_redis(*flags, "--rdbcompression", "no")
    server.command("DEBUG", "POPULATE", "2000", "filler", "1024")
    server.command("CONFIG", "SET", "key-load-delay", "20000")

    async def run():
        async with store_at(Address(server)) as (store, _):
            reloading = asyncio.create_task(asyncio.to_thread(server.command, "DEBUG", "RELOAD"))
            with pytest.raises(StoreError, match="still loading"):
                while True:
                    assert await store.get("key") == b"old"
            server.command("CONFIG", "SET", "key-load-delay", "0")
            await reloading
            return await store.swap({"key": b"old"}, {"key": b"new"})

    assert asyncio.run(run())


def test_a_primary_that_refuses_writes_can_still_be_read(start_redis):
    server = start_redis()

    async def run():
        async with store_at(Address(server)) as (store, _):
            server.command("CONFIG", "SET", "min-replicas-to-write", "1")
            with pytest.raises(StoreError, match="NOREPLICAS"):
                await store.swap({}, {"key": b"new"})
            return await store.get("key")

    assert asyncio.run(run()) == b"old"
