"""A write that a Digest server answers with a challenge goes out again only when the agent asks again."""

import asyncio

import pytest

from bridge.backends.soap.auth import digest
from bridge.settings.file import load_settings
from bridge.toolset.call_context import CallContext
from bridge.wiring import open_bridge
from tests.backends.soap.auth.doors import DigestDoor, for_calls_only
from tests.backends.soap.auth.shop import ACCOUNT

SETTINGS = f"[tools]\nwrite = 'Put'\n[limits]\nrate = 'off'\nbreaker_failures = 1\n[auth]\ndigest = {ACCOUNT}"


def ask(bench, shop, times):
    """How each of so many attempts at one write ends, and how often the shop has seen the write by then."""

    async def attempts():
        async with open_bridge(load_settings(bench.config(shop, SETTINGS)), recovering=False) as bridge:
            for _ in range(times):
                answer = (await bridge.toolbox.call("put", {"idempotency_key": "one"}, CallContext("agent"))).data
                endings.append((answer["outcome"], answer.get("error"), answer.get("retry"), shop.arrivals("Put")))

    endings = []
    asyncio.run(attempts())
    return endings


def test_write_that_draws_the_challenge_is_sent_once_and_the_next_attempt_gets_in(bench):
    shop = bench.shop(for_calls_only(DigestDoor()))
    assert ask(bench, shop, 2) == [("not_applied", "login_failed", "later", 1), ("applied", None, None, 2)]
    assert shop.served == ["Put"]


def test_write_whose_own_nonce_is_stale_is_sent_once(bench):
    inner = DigestDoor()

    def door(request, connection):
        if request.body and shop.arrivals("Put") == 1:
            inner.nonces.clear()
        return inner(request, connection)

    shop = bench.shop(door)
    assert ask(bench, shop, 2) == [("not_applied", "login_failed", "later", 1), ("applied", None, None, 2)]
    assert shop.served == ["Put"]


@pytest.mark.parametrize(("fresh_for", "failures"), [(3600, 1), (-1, 2)], ids=["quick agent", "slow agent"])
def test_asking_again_with_a_wrong_password_meets_the_lockout(bench, monkeypatch, fresh_for, failures):
    monkeypatch.setenv("SHOP_PASSWORD", "not-the-password")
    monkeypatch.setattr(digest, "_FRESH", fresh_for)
    shop = bench.shop(for_calls_only(door := DigestDoor()))
    assert ask(bench, shop, 5)[-1] == ("not_applied", "login_failed", "no", failures + 1)
    assert door.failures == failures
