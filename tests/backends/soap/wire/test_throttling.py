"""HTTP 429 and 503, from the wire to the agent."""

import pytest

from bridge.backends.soap.wire.throttling import MAX_PAUSE, requested_pause
from tests.backends.soap.auth.shop import ACCOUNT, fault
from tests.raw_server import reply

NOON = "Tue, 01 Mar 2005 12:00:00 GMT"
WAIT = {"Retry-After": 600}
LOGIN = "[auth.login]\noperation = 'Login'\narguments = { user = 'clerk', password = { env = 'SHOP_PASSWORD' } }"


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": " 90 "}, 90),
        (503, {"retry-after": "1.5"}, 1.5),
        (503, {"retry-after": "Tue, 01 Mar 2005 12:02:00 GMT", "date": NOON}, 120),
        (503, {"retry-after": NOON}, 0),
        (429, {"retry-after": "9" * 400}, MAX_PAUSE),
        (429, {}, 2),
        (429, {"retry-after": "-5"}, 2),
        (503, {"retry-after": "\u00b2"}, None),
        (503, {"retry-after": "Tue, 01 Mar 99999999999 12:00:00 GMT"}, None),
        (503, {}, None),
        (500, {"retry-after": "90"}, None),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(status, headers, seconds):
    assert requested_pause(status, headers) == seconds


@pytest.mark.parametrize(
    "said",
    [reply(b"Slow down", 429, WAIT), reply(b"", 503, WAIT), fault("s:Server", "Overloaded", 503, headers=WAIT)],
    ids=["429", "503", "503 with a fault"],
)
def test_a_pause_reaches_the_agent_and_holds_for_every_bridge_on_the_store(bench, said):
    shop = bench.shop(lambda *_: said)
    call, other = bench.bridge(shop), bench.bridge(shop)
    first, read, write = call("get"), other("get"), other("put")
    assert (first["error"], first["retry"], first["retry_after_s"]) == ("backend_busy", "later", 600)
    assert (read["error"], write["error"], write["outcome"]) == ("backend_busy", "backend_busy", "not_applied")
    assert 0 < write["retry_after_s"] <= read["retry_after_s"] <= 600
    assert len(shop.requests) == 1


@pytest.mark.parametrize(
    ("status", "faults", "standing", "sent"),
    [
        (429, "", ("not_applied", "assumed", 1), 1),
        (429, "undeclared = 'unknown'", ("unknown", None, 1), 1),
        (503, "", ("unknown", None, 1), 1),
        (429, "busy = 'HTTP 429'", ("applied", "assumed", None), 2),
    ],
)
def test_a_throttled_write_is_resent_only_if_the_settings_say_it_did_nothing(bench, status, faults, standing, sent):
    refusals = [reply(b"", status, {"Retry-After": "0.01"})]
    shop = bench.shop(lambda *_: refusals.pop() if refusals else None)
    answer = bench.bridge(shop, f"[faults]\n{faults}")("put")
    assert (answer["outcome"], answer.get("evidence"), answer.get("retry_after_s")) == standing
    assert shop.arrivals("Put") == sent


@pytest.mark.parametrize(
    "login", [LOGIN, f"[auth]\ndigest = {ACCOUNT}", f"[auth]\nntlm = {ACCOUNT}"], ids=["session", "digest", "ntlm"]
)
def test_a_throttled_login_is_a_pause_and_no_wrong_password(bench, login):
    shop = bench.shop(lambda *_: reply(b"", 429, WAIT))
    answer = bench.bridge(shop, login)("put")
    assert (answer["error"], answer["outcome"], answer["retry_after_s"]) == ("backend_busy", "not_applied", 600)
    assert (len(shop.requests), shop.arrivals("Put")) == (1, 0)
