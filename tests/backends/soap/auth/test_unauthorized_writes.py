"""HTTP 401 with a SOAP fault: a system behind the backend may have said that, after the write was carried out."""

import pytest

from tests.backends.soap.auth.doors import DigestDoor, NtlmDoor, SessionDoor, basic, unauthorized
from tests.backends.soap.auth.shop import ACCOUNT, PASSWORD, fault, operation_of
from tests.raw_server import reply

LOGIN = """[auth.login]
operation = 'Login'
arguments = { user = 'clerk', password = { env = 'SHOP_PASSWORD' } }
token = 'text'
into_header = 'X-Ticket'
"""
LATE_FAULT = fault("s:Server", "The warehouse denied access", 401)
IN_UTF16 = reply(
    LATE_FAULT.partition(b"\r\n\r\n")[2].decode().encode("utf-16"), 401, {"Content-Type": "text/xml; charset=utf-16"}
)


def session_door():
    return SessionDoor(lambda request: request.headers.get("x-ticket"))


def answering_once(door, operation, said):
    """The first call of `operation` that gets past `door` is answered with `said`."""
    waiting = [said]

    def outer(request, connection):
        refusal = door(request, connection)
        return refusal or (waiting.pop() if waiting and operation_of(request) == operation else None)

    return outer


@pytest.mark.parametrize(
    ("settings", "make_door"),
    [
        ("", lambda: lambda *_: None),
        (f"[auth]\nbasic = {ACCOUNT}", lambda: basic),
        (f"[auth]\ndigest = {ACCOUNT}", DigestDoor),
        (f"[auth]\nntlm = {ACCOUNT}", NtlmDoor),
        (LOGIN, session_door),
    ],
    ids=["no login", "basic", "digest", "ntlm", "session"],
)
def test_the_fault_stands_and_the_write_is_not_sent_again(bench, monkeypatch, settings, make_door):
    (accounts := bench.folder / "accounts").write_text(f":clerk:{PASSWORD}\n", "utf-8")
    monkeypatch.setenv("NTLM_USER_FILE", str(accounts))
    shop = bench.shop(answering_once(make_door(), "Put", LATE_FAULT))
    answer = bench.bridge(shop, settings)("put")
    assert (answer["outcome"], shop.arrivals("Put")) == ("unknown", 1)
    assert answer["raw"]["text"] == "The warehouse denied access"


@pytest.mark.parametrize(
    ("said", "more"),
    [(LATE_FAULT, ""), (IN_UTF16, ""), (LATE_FAULT, "expired = 'denied'\n[faults]\ninfrastructure = 'warehouse'")],
    ids=["fault", "in UTF-16", "also matches expired"],
)
def test_the_next_call_logs_in_afresh(bench, said, more):
    shop = bench.shop(answering_once(door := session_door(), "Put", said))
    call = bench.bridge(shop, LOGIN + more)
    assert (call("put", id="1")["outcome"], door.logins) == ("unknown", 1)
    assert (call("put", id="2")["outcome"], door.logins, shop.arrivals("Put")) == ("applied", 2, 2)


@pytest.mark.parametrize(("operation", "said"), [("Put", unauthorized("Ticket")), ("Get", LATE_FAULT)])
def test_a_plain_401_and_any_401_to_a_read_still_renew_the_session(bench, operation, said):
    shop = bench.shop(answering_once(door := session_door(), operation, said))
    assert bench.bridge(shop, LOGIN)(operation.lower())["result"] == {"text": "done"}
    assert (door.logins, shop.served) == (2, [operation])
