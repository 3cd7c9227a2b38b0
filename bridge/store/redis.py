"""The store and the cache on Redis, shared by replicas on any number of machines."""

import asyncio
import hashlib
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError

from bridge.errors import UsageError
from bridge.store import StoreError, digest

FORMAT_VERSION = 1
_DURABLE_CONFIG = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}

_PREFIX = "legacy-bridge"
_TIMEOUT = 2.0
_CHECK_INTERVAL = 5.0
_ROLE_PROBE = ("DEL", f"{_PREFIX}:never-set")  # a replica refuses it; unlike ROLE, it needs no admin rights

# An absent value travels as "" and any other with "=" before it.
_SWAP = """
local values, order, format, backends = unpack(KEYS)
local version = tonumber(redis.call('GET', format) or 0)
if version > tonumber(ARGV[1]) then return -version end
-- Write before comparing: a replica, whose values may be stale, or a full Redis fails at the first write or not at all.
redis.call('SADD', backends, ARGV[2])
local first_change = 4 + 2 * tonumber(ARGV[3])
for i = 4, first_change - 1, 2 do
  local value = redis.call('HGET', values, ARGV[i])
  if (value and '=' .. value or '') ~= ARGV[i + 1] then return 0 end
end
if version == 0 then redis.call('SET', format, ARGV[1]) end
for i = first_change, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', values, ARGV[i])
    redis.call('ZREM', order, ARGV[i])
  else
    redis.call('HSET', values, ARGV[i], string.sub(ARGV[i + 1], 2))
    redis.call('ZADD', order, 0, ARGV[i])
  end
end
return 1
"""
_SCAN = """
local found = {}
for _, key in ipairs(redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])) do
  found[#found + 1] = {key, redis.call('HGET', KEYS[1], key)}
end
return found
"""
_TALLY = """
local counts, found, width, low = {}, {}, tonumber(ARGV[3]), ARGV[1]
while true do
  local keys = redis.call('ZRANGEBYLEX', KEYS[2], low, ARGV[2], 'LIMIT', 0, 1000)
  if #keys == 0 then break end
  for _, value in ipairs(redis.call('HMGET', KEYS[1], unpack(keys))) do
    local start = string.sub(value, 1, width)
    counts[start] = (counts[start] or 0) + 1
  end
  low = '(' .. keys[#keys]
end
for start, count in pairs(counts) do found[#found + 1] = {start, count} end
return found
"""
# Redis must not evict, for the journal's sake, so the cache keeps to its size by itself.
_CACHE_SET = """
local sizes, expiries, key = unpack(KEYS)
local value, capacity, now, lifetime = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local function drop(other)
  redis.call('HINCRBY', sizes, 'total', 0 - tonumber(redis.call('HGET', sizes, other) or 0))
  redis.call('HDEL', sizes, other)
  redis.call('ZREM', expiries, other)
  redis.call('DEL', other)
end
drop(key)
while true do
  local first = redis.call('ZRANGE', expiries, 0, 0, 'WITHSCORES')
  local fits = tonumber(redis.call('HGET', sizes, 'total')) + #value <= capacity
  if #first == 0 or (fits and tonumber(first[2]) > now) then break end
  drop(first[1])
end
redis.call('SET', key, value, 'PX', lifetime)
redis.call('HSET', sizes, key, #value)
redis.call('HINCRBY', sizes, 'total', #value)
redis.call('ZADD', expiries, now + lifetime, key)
"""


class RedisConnection:
    """One process's connections to the primary. A command has a short time-out, and never runs twice.

    The address may lead to another server after a failover, so each check is made on the very connection that then
    carries the command.
    """

    def __init__(self, url: str, password: str | None, *, assume_durable: bool) -> None:
        try:
            parts = urlsplit(url)
            self.name = f"Redis at {parts.hostname}:{parts.port or 6379}"
            self._pool: Any = redis.BlockingConnectionPool.from_url(
                url,
                password=password,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                timeout=_TIMEOUT,
                max_connections=64,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
                redis_connect_func=self._on_connect,
            )
        except ValueError:
            raise UsageError("the state location is no valid Redis URL: write it like redis://host:6379/0") from None
        self.skew = 0.0
        """How far Redis's clock, which all replicas go by, is ahead of this machine's."""
        self._assume_durable = assume_durable
        self._opened_since_failure: set[redis.Connection] = set()
        self._durable_until: dict[redis.Connection, float] = {}
        self._skew_valid_until = 0.0
        self._fail_fast_until = 0.0

    def clock(self) -> float:
        return time.time() + self.skew

    async def read(self, *command: object) -> Any:
        """Run a command that changes nothing, or raise `StoreError`. A replica's answer is never returned."""
        return await self._run(command, is_read=True, durably=False)

    async def run_script(
        self, script: str, keys: Sequence[str], *arguments: object, is_read: bool = False, durably: bool = False
    ) -> Any:
        """Run a Lua script, or raise `StoreError`, after which it may have run or not.

        If `durably`, refuse to send it to a Redis that is not set up to keep its changes.
        """
        rest = (len(keys), *keys, *arguments)
        try:
            return await self._run(("EVALSHA", _sha1(script), *rest), is_read=is_read, durably=durably)
        except StoreError as error:
            if not isinstance(error.__cause__, NoScriptError):  # that one proves that it has not run
                raise
        return await self._run(("EVAL", script, *rest), is_read=is_read, durably=durably)

    async def require_durability(self) -> None:
        await self._run(("PING",), is_read=True, durably=True)

    async def backends(self) -> list[str]:
        return sorted(name.decode() for name in await self.read("SMEMBERS", f"{_PREFIX}:backends"))

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def _run(self, command: tuple[object, ...], *, is_read: bool, durably: bool) -> Any:
        if time.monotonic() < self._fail_fast_until:  # else each queued call would wait out its own time-out
            raise StoreError(self._explain(TimeoutError()))
        task = asyncio.current_task()
        cancelled = task.cancelling() if task else 0
        try:
            try:
                return await self._attempt(command, is_read=is_read, durably=durably)
            except redis.ReadOnlyError:  # this proves that nothing was changed, so try where the address leads now
                return await self._attempt(command, is_read=is_read, durably=durably)
        except (redis.RedisError, OSError) as error:
            if isinstance(error, redis.TimeoutError):
                self._fail_fast_until = time.monotonic() + _TIMEOUT / 2
            raise StoreError(self._explain(error)) from error
        finally:
            if task and task.cancelling() > cancelled:  # the client's asyncio.wait_for can swallow a cancellation
                raise asyncio.CancelledError

    async def _attempt(self, command: tuple[object, ...], *, is_read: bool, durably: bool) -> Any:
        connection = await self._pool.get_connection()
        try:
            if connection not in self._opened_since_failure:
                await connection.disconnect(nowait=True)
                await connection.connect()
            if time.monotonic() >= self._skew_valid_until:
                await self._measure_skew(connection)
            if durably and not self._assume_durable:
                await self._check_durability(connection)
            if is_read:
                return await _read_from_primary(connection, *command)
            return await _execute(connection, *command)
        except (redis.RedisError, OSError) as error:
            if not isinstance(error, redis.OutOfMemoryError | NoScriptError):
                self._opened_since_failure.clear()  # the others may lead to the same dead or demoted server
            raise
        finally:
            await self._pool.release(connection)

    async def _on_connect(self, connection: redis.Connection) -> None:
        """Log in, and forget what was known of the server: the pool also reconnects without reporting an error."""
        await connection.on_connect()
        self._opened_since_failure.add(connection)
        self._durable_until.pop(connection, None)
        self._skew_valid_until = 0.0

    async def _measure_skew(self, connection: redis.Connection) -> None:
        before = time.time()
        seconds, microseconds = await _execute(connection, "TIME")
        redis_time = int(seconds) + int(microseconds) / 1e6
        self.skew = min(max(self.skew, redis_time - time.time()), redis_time - before)  # moved only as far as is proven
        self._skew_valid_until = time.monotonic() + _CHECK_INTERVAL

    async def _check_durability(self, connection: redis.Connection) -> None:
        if time.monotonic() < self._durable_until.get(connection, 0.0):
            return
        problem = await _find_durability_problem(connection)
        if problem:
            raise StoreError(f"{self.name} {problem}")
        self._durable_until[connection] = time.monotonic() + _CHECK_INTERVAL

    def _explain(self, error: Exception) -> str:
        if isinstance(error, redis.AuthenticationError):
            return f"{self.name} refuses the login: check password under [state]"
        if isinstance(error, redis.OutOfMemoryError):
            return f"{self.name} is full: raise its maxmemory"
        if isinstance(error, redis.BusyLoadingError):
            return f"{self.name} is still loading its data: try again shortly"
        if isinstance(error, redis.ReadOnlyError):
            return f"{self.name} is a replica: wait for the failover to end, or give the primary's address"
        if isinstance(error, redis.ResponseError):
            return f"{self.name} refuses a command ({error}): check its role, disk and permissions"
        return f"{self.name} does not answer: check that it runs and can be reached"


@cache
def _sha1(script: str) -> str:
    return hashlib.sha1(script.encode(), usedforsecurity=False).hexdigest()


async def _execute(connection: redis.Connection, *command: object) -> Any:
    await connection.send_command(*command)
    return await connection.read_response()


async def _read_from_primary(connection: redis.Connection, *command: Any) -> Any:
    """Send the role probe and the command in one round trip. Raises `ReadOnlyError` on a replica."""
    await connection.send_packed_command(connection.pack_commands([_ROLE_PROBE, command]))
    try:
        await connection.read_response()
    except redis.ReadOnlyError:
        raise
    except redis.ResponseError:
        pass  # a primary that refuses writes, as with a full disk, can still be read
    return await connection.read_response()


async def _find_durability_problem(connection: redis.Connection) -> str | None:
    wrong = []
    for name, value in _DURABLE_CONFIG.items():
        try:
            found = await _execute(connection, "CONFIG", "GET", name)
        except redis.ResponseError:
            wanted = ", ".join(f"{name} {value}" for name, value in _DURABLE_CONFIG.items())
            return f"does not show its settings: make sure of {wanted}, then set assume_durable = true under [state]"
        if found != [name.encode(), value.encode()]:
            wrong.append(f"{name} {value}")
    return f"could lose journal entries: configure it with {', '.join(wrong)}" if wrong else None


class RedisStore:
    """A `Store` as a hash of the values and a sorted set of their keys."""

    def __init__(self, connection: RedisConnection, backend: str, part: str, *, durable: bool) -> None:
        self._connection = connection
        self._backend = backend
        self._durable = durable
        self._values = f"{_PREFIX}:{digest(backend)}:{part}"
        self._keys = [self._values, f"{self._values}:order", f"{_PREFIX}:format", f"{_PREFIX}:backends"]

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._connection.read("HGET", self._values, key)
        return value

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        low, high = _key_range(prefix)
        how = ("ZREVRANGEBYLEX", high, low) if backwards else ("ZRANGEBYLEX", low, high)
        found = await self._connection.run_script(_SCAN, self._keys[:2], *how, limit, is_read=True)
        return [(key.decode(), value) for key, value in found]

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        arguments: list[object] = [FORMAT_VERSION, self._backend, len(expected)]
        for key, value in (*expected.items(), *changes.items()):
            arguments += [key, b"" if value is None else b"=" + value]
        answer = await self._connection.run_script(_SWAP, self._keys, *arguments, durably=self._durable)
        if answer < 0:
            raise StoreError(
                f"{self._connection.name} holds a newer version's state (format {-answer}): upgrade legacy-bridge"
            )
        return bool(answer)

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return await self._connection.read("HMGET", self._values, *keys) if keys else []

    async def tally(self, prefix: str, width: int) -> dict[bytes, int]:
        return dict(await self._connection.run_script(_TALLY, self._keys[:2], *_key_range(prefix), width, is_read=True))


def _key_range(prefix: str) -> tuple[bytes, bytes]:
    return b"[" + prefix.encode(), b"(" + prefix.encode() + b"\xff"


class RedisCache:
    """A `Cache` that evicts the entries nearest to expiry to stay within `capacity` bytes."""

    def __init__(self, connection: RedisConnection, backend: str, capacity: int) -> None:
        self._connection = connection
        self._capacity = capacity
        self._prefix = f"{_PREFIX}:{digest(backend)}:shelf"  # the stored name, which released replicas share

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._connection.read("GET", f"{self._prefix}/{key}")
        return value

    async def get_range(self, key: str, start: int, end: int) -> bytes:
        part: bytes = await self._connection.read("GETRANGE", f"{self._prefix}/{key}", start, end - 1)
        return part

    async def set(self, key: str, value: bytes, seconds: float) -> bool:
        if len(value) > self._capacity:
            return False
        keys = [f"{self._prefix}:sizes", f"{self._prefix}:expiries", f"{self._prefix}/{key}"]
        arguments = [value, self._capacity, int(self._connection.clock() * 1000), max(1, int(seconds * 1000))]
        await self._connection.run_script(_CACHE_SET, keys, *arguments)
        return True
