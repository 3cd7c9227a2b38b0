"""How seldom a refused login is tried again."""

from contextlib import suppress

import pytest

from bridge.backends.interface import BadReply, Fault, LoginRefused
from tests.backends.soap.auth.doors import basic, unauthorized
from tests.backends.soap.auth.shop import ACCOUNT, PASSWORD, answer, call, fault, operation_of
from tests.raw_server import reply

BASIC = f"[auth]\nbasic = {ACCOUNT}\n"


def test_calls_every_minute_make_four_attempts_in_two_hours(bench):
    shop = bench.shop(lambda *_: unauthorized("Basic"))
    backend, attempts = bench.open(shop, BASIC), []
    for bench.now in range(0, 7200, 60):
        with suppress(LoginRefused):
            call(backend)
        attempts += [bench.now] * (len(shop.requests) - len(attempts))
    assert attempts == [0, 60, 660, 4260]


def test_a_step_of_the_clock_does_not_end_the_pause(bench):
    shop = bench.shop(lambda *_: unauthorized("Basic"))
    backend = bench.open(shop, BASIC)
    for bench.clock_step in (0, 7200):
        with pytest.raises(LoginRefused):
            call(backend)
    assert len(shop.requests) == 1


def test_success_forgives_earlier_refusals(bench):
    shop = bench.shop()
    backend = bench.open(shop, BASIC)
    for bench.now in (0, 1000):
        shop.door = lambda *_: unauthorized("Basic")
        with pytest.raises(LoginRefused, match="for 60 s"):
            call(backend)
        shop.door, bench.now = basic, bench.now + 60
        call(backend)


def test_one_forbidden_operation_does_not_stop_the_others(bench):
    shop = bench.shop(lambda request, _: unauthorized("Basic") if operation_of(request) == "Put" else None)
    backend = bench.open(shop, BASIC)
    for _ in range(3):
        call(backend)
        with pytest.raises(LoginRefused):
            call(backend, "Put")
    assert (shop.arrivals("Put"), shop.served) == (1, ["Get"] * 3)


def test_changed_password_stops_every_operation_after_two_attempts(bench):
    shop = bench.shop(basic)
    backend = bench.open(shop, BASIC)
    call(backend)
    shop.door = lambda *_: unauthorized("Basic")
    for operation, arguments in [("Get", {}), ("Put", {}), ("Login", {"user": "a", "password": "b"})] * 2:
        with pytest.raises(LoginRefused):
            call(backend, operation, arguments)
    assert len(shop.requests) == 3


def test_new_secret_in_its_file_is_tried_at_once(bench):
    (file := bench.folder / "password").write_text("the old one\n")
    backend = bench.open(bench.shop(basic), "[auth.basic]\nusername = 'clerk'\npassword = { file = 'password' }")
    with pytest.raises(LoginRefused):
        call(backend)
    file.write_text(PASSWORD, "utf-8")
    call(backend)
    file.unlink()
    assert call(backend).result == {"text": "done"}


@pytest.mark.parametrize(
    ("refusal", "undeclared"),
    [
        (fault("s:Server", "Invalid password for clerk"), Fault),
        (reply(b"no", 403), BadReply),
        (answer("Put", more="<status>DENIED</status>"), None),
    ],
)
def test_other_refusals_count_once_they_are_declared(bench, refusal, undeclared):
    shop = bench.shop(lambda *_: refusal)
    if undeclared:
        with pytest.raises(undeclared):
            call(bench.open(shop, BASIC), "Put")
        shop.requests.clear()
    declared = "refused = ['invalid password', 'HTTP 403', 'DENIED']\n"
    backend = bench.open(
        shop, BASIC + declared + "[operations.Put]\nfailure_when = { path = 'status', values = ['DENIED'] }"
    )
    for _ in range(2):
        with pytest.raises(LoginRefused):
            call(backend, "Put")
    assert len(shop.requests) == 1
