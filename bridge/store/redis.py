"""The store and the cache on Redis, shared by replicas on any number of machines."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from bridge.errors import UsageError
from bridge.store import StoreError, digest

T = TypeVar("T")

FORMAT_VERSION = 1
_DURABLE_CONFIG = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}

_PREFIX = "legacy-bridge"
_TIMEOUT = 2.0
_CHECK_INTERVAL = 5.0

# An absent value travels as "" and any other with "=" before it.
_SWAP = """
local values, order, format, backends = unpack(KEYS)
local version = tonumber(redis.call('GET', format) or 0)
if version > tonumber(ARGV[1]) then return -version end
local first_change = 4 + 2 * tonumber(ARGV[3])
for i = 4, first_change - 1, 2 do
  local value = redis.call('HGET', values, ARGV[i])
  if (value and '=' .. value or '') ~= ARGV[i + 1] then return 0 end
end
if version == 0 then redis.call('SET', format, ARGV[1]) end
redis.call('SADD', backends, ARGV[2])  -- out of memory, a script fails at its first write or not at all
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
    """One process's connections to Redis. A command is never retried, and has a short time-out."""

    def __init__(self, url: str, password: str | None, *, assume_durable: bool) -> None:
        try:
            parts = urlsplit(url)
            self.name = f"Redis at {parts.hostname}:{parts.port or 6379}"
            pool: Any = redis.BlockingConnectionPool.from_url(
                url,
                password=password,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                timeout=_TIMEOUT,
                max_connections=64,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise UsageError("the state location is no valid Redis URL: write it like redis://host:6379/0") from None
        self.client: Any = redis.Redis.from_pool(pool)
        self.skew = 0.0
        """How far Redis's clock, which all replicas go by, is ahead of this machine's."""
        self._assume_durable = assume_durable
        self._durability_problem: str | None = None
        self._fail_fast_until = 0.0
        self._checked_at = -_CHECK_INTERVAL

    def clock(self) -> float:
        return time.time() + self.skew

    async def run(self, command: Callable[[], Awaitable[T]], *, durably: bool = False) -> T:
        """Run a command, or raise `StoreError`. If `durably`, also raise if Redis is not set up to keep it."""
        if time.monotonic() < self._fail_fast_until:  # else each queued call would wait out its own time-out
            raise StoreError(self._explain(TimeoutError()))
        task = asyncio.current_task()
        cancelled = task.cancelling() if task else 0
        try:
            if time.monotonic() - self._checked_at >= _CHECK_INTERVAL:
                await self._check()
            if durably and self._durability_problem:
                raise StoreError(f"{self.name} {self._durability_problem}")
            return await command()
        except (redis.RedisError, OSError) as error:
            if isinstance(error, redis.TimeoutError):
                self._fail_fast_until = time.monotonic() + _TIMEOUT / 2
            self._checked_at = -_CHECK_INTERVAL  # it may come back with other settings
            raise StoreError(self._explain(error)) from error
        finally:
            if task and task.cancelling() > cancelled:  # the client's asyncio.wait_for can swallow a cancellation
                raise asyncio.CancelledError

    async def require_durability(self) -> None:
        await self.run(self.client.ping, durably=True)

    async def backends(self) -> list[str]:
        return sorted(name.decode() for name in await self.run(lambda: self.client.smembers(f"{_PREFIX}:backends")))

    async def aclose(self) -> None:
        await self.client.aclose()

    async def _check(self) -> None:
        """Measure the clock skew, and check Redis's durability settings."""
        before = time.time()
        seconds, microseconds = await self.client.time()
        redis_time = seconds + microseconds / 1e6
        self.skew = min(max(self.skew, redis_time - time.time()), redis_time - before)  # moved only as far as is proven
        self._durability_problem = None if self._assume_durable else await self._find_durability_problem()
        self._checked_at = time.monotonic()

    async def _find_durability_problem(self) -> str | None:
        try:
            actual = {name: (await self.client.config_get(name)).get(name) for name in _DURABLE_CONFIG}
        except redis.ResponseError:
            wanted = ", ".join(f"{name} {value}" for name, value in _DURABLE_CONFIG.items())
            return f"does not show its settings: make sure of {wanted}, then set assume_durable = true under [state]"
        wrong = [f"{name} {value}" for name, value in _DURABLE_CONFIG.items() if actual[name] != value]
        return f"could lose journal entries: configure it with {', '.join(wrong)}" if wrong else None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, redis.AuthenticationError):
            return f"{self.name} refuses the login: check password under [state]"
        if isinstance(error, redis.OutOfMemoryError):
            return f"{self.name} is full: raise its maxmemory"
        if isinstance(error, redis.ResponseError):
            return f"{self.name} refuses a command ({error}): check its role, disk and permissions"
        return f"{self.name} does not answer: check that it runs and can be reached"


class RedisStore:
    """A `Store` as a hash of the values and a sorted set of their keys."""

    def __init__(self, connection: RedisConnection, backend: str, part: str, *, durable: bool) -> None:
        self._connection = connection
        self._backend = backend
        self._durable = durable
        self._values = f"{_PREFIX}:{digest(backend)}:{part}"
        self._keys = [self._values, f"{self._values}:order", f"{_PREFIX}:format", f"{_PREFIX}:backends"]
        self._swap, self._scan = map(connection.client.register_script, (_SWAP, _SCAN))

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._connection.run(lambda: self._connection.client.hget(self._values, key))
        return value

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        low, high = b"[" + prefix.encode(), b"(" + prefix.encode() + b"\xff"
        how = ("ZREVRANGEBYLEX", high, low) if backwards else ("ZRANGEBYLEX", low, high)
        found = await self._connection.run(lambda: self._scan(self._keys[:2], [*how, limit]))
        return [(key.decode(), value) for key, value in found]

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        arguments: list[object] = [FORMAT_VERSION, self._backend, len(expected)]
        for key, value in (*expected.items(), *changes.items()):
            arguments += [key, b"" if value is None else b"=" + value]
        answer = await self._connection.run(lambda: self._swap(self._keys, arguments), durably=self._durable)
        if answer < 0:
            raise StoreError(
                f"{self._connection.name} holds a newer version's state (format {-answer}): upgrade legacy-bridge"
            )
        return bool(answer)


class RedisCache:
    """A `Cache` that evicts the entries nearest to expiry to stay within `capacity` bytes."""

    def __init__(self, connection: RedisConnection, backend: str, capacity: int) -> None:
        self._connection = connection
        self._capacity = capacity
        self._prefix = f"{_PREFIX}:{digest(backend)}:shelf"  # the stored name, which released replicas share
        self._set = connection.client.register_script(_CACHE_SET)

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._connection.run(lambda: self._connection.client.get(f"{self._prefix}/{key}"))
        return value

    async def set(self, key: str, value: bytes, seconds: float) -> bool:
        if len(value) > self._capacity:
            return False
        keys = [f"{self._prefix}:sizes", f"{self._prefix}:expiries", f"{self._prefix}/{key}"]
        arguments = [value, self._capacity, int(self._connection.clock() * 1000), max(1, int(seconds * 1000))]
        await self._connection.run(lambda: self._set(keys, arguments))
        return True
