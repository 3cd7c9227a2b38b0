import asyncio
import signal
import time

import pytest

from bridge.settings import StateSettings
from bridge.store import StoreError
from bridge.store.state import open_state
from tests.in_process import calling, settings_for

ORDER = {"customer_id": 1001, "lines": [{"item_id": "BOLT-M8", "quantity": 1}]}


def on_redis(order_system, redis, **state):
    return calling(settings_for(order_system, redis.url, state=state))


@pytest.mark.parametrize("flaw", ["appendonly no", "appendfsync everysec", "maxmemory-policy allkeys-lru"])
def test_a_redis_that_could_forget_refuses_writes_and_serves_reads(order_system, start_redis, flaw, caplog):
    with on_redis(order_system, start_redis(*f"--{flaw}".split())) as call:
        assert "Writes are refused" in caplog.text
        refused = call("place_order", **ORDER)
        assert (refused["error"], refused["outcome"]) == ("journal_unavailable", "not_applied")
        assert f"configure it with {flaw.split()[0]}" in refused["meaning"]
        assert order_system.arrivals() == []
        assert call("find_items", query="PUMP-200")["items"]


def test_a_redis_that_hides_its_settings_needs_the_operators_word(order_system, start_redis):
    redis = start_redis("--rename-command", "CONFIG", "")
    with on_redis(order_system, redis) as call:
        assert "assume_durable" in call("place_order", **ORDER)["meaning"]
    with on_redis(order_system, redis, assume_durable=True) as call:
        assert call("place_order", **ORDER)["outcome"] == "applied"


def test_with_redis_down_nothing_is_sent_and_afterwards_nothing_is_forgotten(order_system, start_redis):
    redis, keyed = start_redis(), {**ORDER, "idempotency_key": "k"}
    with on_redis(order_system, redis) as call:
        placed = call("place_order", **keyed)
        redis.kill()
        order_system.clear_arrivals()
        assert call("find_items")["error"] == "state_unavailable"
        for refused in (call("place_order", **keyed), call("place_order", **ORDER)):
            assert (refused["error"], "outcome" in refused) == ("journal_unavailable", False)
        redis.start()
        assert call("place_order", **keyed) == {**placed, "replayed": True}
        assert order_system.arrivals() == []


def swap(**state):
    async def run():
        async with open_state(StateSettings.model_validate(state), "one") as opened:
            return await opened.journal.swap({}, {"k": b"v"})

    return asyncio.run(run())


def test_a_password_comes_from_a_secret_and_stays_out_of_messages(start_redis, monkeypatch):
    redis = start_redis("--requirepass", "right")
    monkeypatch.setenv("REDIS_PASSWORD", "right")
    assert swap(location=redis.url, password={"env": "REDIS_PASSWORD"})
    with pytest.raises(StoreError, match="refuses the login") as refusal:
        swap(location=redis.url.replace("//", "//:canary@"))
    assert "canary" not in str(refusal.value)


@pytest.mark.parametrize(
    ("meddling", "complaint"), [("SET legacy-bridge:format 2", "newer version"), ("CONFIG SET maxmemory 1", "is full")]
)
def test_a_full_or_newer_redis_takes_nothing(start_redis, meddling, complaint):
    redis = start_redis()
    redis.command(*meddling.split())
    with pytest.raises(StoreError, match=complaint):
        swap(location=redis.url)
    assert redis.command("KEYS", "*journal*") == []


def test_a_redis_that_hangs_is_given_up_on(start_redis, monkeypatch):
    monkeypatch.setattr("bridge.store.redis._TIMEOUT", 0.05)
    redis = start_redis()
    redis.process.send_signal(signal.SIGSTOP)
    with pytest.raises(StoreError, match="does not answer"):
        swap(location=redis.url)


def test_a_replica_with_a_wrong_clock_goes_by_that_of_redis(start_redis, monkeypatch):
    redis, true_time = start_redis(), time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 3600)

    async def run():
        async with open_state(StateSettings(location=redis.url), "one") as state:
            return state.clock() - true_time(), state.skew()

    assert asyncio.run(run()) == pytest.approx((0, 3600), abs=5)


def test_a_script_is_sent_whole_only_to_a_redis_that_does_not_know_it(start_redis):
    redis = start_redis()

    async def run():
        async with open_state(StateSettings(location=redis.url), "one") as state:
            for number in range(6):
                if number == 3:
                    redis.command("SCRIPT", "FLUSH")
                assert await state.journal.swap({f"k{number}": None}, {f"k{number}": b"v"})

    asyncio.run(run())
    assert redis.command("INFO", "commandstats")["cmdstat_eval"]["calls"] == 2
