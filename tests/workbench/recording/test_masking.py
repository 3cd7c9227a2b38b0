"""Secrets are masked in recorded calls, and keys and paging tokens are not."""

import base64
import html
from urllib.parse import quote

import pytest

from bridge.workbench.recording.call import RecordedCall, RecordedFault
from bridge.workbench.recording.masking import CallMasker, KnownSecrets

MASK = "[masked]"
PASSWORD = "s3cr<et> & Süß!"
SESSION = "9f8e7d6c5b4a39281706"
SECRET_NAMES = [
    "password", "Passwort", "PWD", "newPassword2", "password_hash", "client_secret", "APIKey", "api-key",
    "sessionId", "JSESSIONID", "SessionToken", "access_token", "authTicket", "pin", "userPass", "Пароль",
    "{urn:a}Password",
]  # fmt: skip
OTHER_NAMES = [
    "token", "nextToken", "pageToken", "cursor", "continuationToken", "key", "customerKey", "PagingCookie",
    "secretary", "passport", "compass", "passwordChangedOn", "shipping", "pinCode", "ticket", "sessionTitle",
    "authorizationCode",
]  # fmt: skip


def masked(*calls, known=None):
    masker = CallMasker(known)
    return [masker.mask(call) for call in calls]


@pytest.mark.parametrize("name", SECRET_NAMES)
def test_a_field_with_the_name_of_a_secret_is_masked_in_request_and_reply(name):
    [call] = masked(RecordedCall("Do", {"a": {name: "x1"}}, [{name: 4711}, {name: {"value": "y", "Type": "text"}}]))
    assert call.arguments == {"a": {name: MASK}}
    assert call.result == [{name: MASK}, {name: {"value": MASK, "Type": "text"}}]


@pytest.mark.parametrize("name", OTHER_NAMES)
def test_keys_paging_fields_and_lookalikes_survive(name):
    call = RecordedCall("List", {name: SESSION}, {name: SESSION + "2"})
    assert masked(call) == [call]


def test_a_token_or_key_is_a_secret_in_a_header_or_a_login_block_unless_it_pages():
    arguments = {
        "authentication": {"erpkey": "k1", "login": "ann"},
        "_headers": {"Token": "t1", "Page": {"token": "p"}},
    }
    [call] = masked(RecordedCall("List", arguments, {"n": 1}, headers={"nextToken": "n2", "Ticket": "t2"}))
    assert call.arguments == {
        "authentication": {"erpkey": MASK, "login": "ann"},
        "_headers": {"Token": MASK, "Page": {"token": "p"}},
    }
    assert call.headers == {"nextToken": "n2", "Ticket": MASK}


@pytest.mark.parametrize(
    "echo",
    [PASSWORD, html.escape(PASSWORD), quote(PASSWORD), PASSWORD.encode().hex()]
    + [base64.b64encode(f"{user}:{PASSWORD}".encode()).decode() for user in ("a", "ab", "abc")],
)
def test_an_echo_is_masked_in_later_calls_in_any_spelling(echo):
    fault = RecordedFault("E1", f"bad {echo} given", detail={"sent": echo})
    _, later = masked(RecordedCall("Do", {"password": PASSWORD}, {}), RecordedCall("Get", {}, fault=fault))
    assert echo not in str(later.to_json())
    assert MASK in later.fault.text
    assert MASK in later.fault.detail["sent"]


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [("doLogin", {"arg0": "ann", "arg1": PASSWORD}), ("ZX01", {"user": "ann", "password": PASSWORD})],
)
def test_the_session_that_a_login_gives_is_masked_wherever_it_goes(operation, arguments):
    login, use = masked(
        RecordedCall(operation, arguments, {"R1": SESSION, "R2": "OK"}),
        RecordedCall("List", {"token": SESSION, "id": 7}, {"token": "page-2-of-the-list"}),
    )
    assert PASSWORD not in login.arguments.values()
    assert login.result == {"R1": MASK, "R2": "OK"}
    assert (use.arguments, use.result) == ({"token": MASK, "id": 7}, {"token": "page-2-of-the-list"})


def test_a_login_whose_reply_names_its_session_keeps_the_other_values():
    [call] = masked(RecordedCall("login", {"password": PASSWORD}, {"sessionId": SESSION, "userId": "005D0000001a"}))
    assert call.result == {"sessionId": MASK, "userId": "005D0000001a"}


def test_a_session_inside_a_document_that_a_login_gives_is_masked():
    calls = masked(RecordedCall("login", {}, f"<a> <t>{SESSION}</t></a>"), RecordedCall("Get", {"P1": SESSION}, {}))
    assert (calls[0].result, calls[1].arguments) == (MASK, {"P1": MASK})


@pytest.mark.parametrize(
    ("operation", "arguments", "field"),
    [("ZX01", {"user": "ann", "pwd": "x"}, "token"), ("OpenSession", {"pwd": "x"}, "R1"), ("GetToken", {}, "R1")],
)
def test_a_short_session_is_known_by_the_name_of_its_field_or_operation(operation, arguments, field):
    assert masked(RecordedCall(operation, arguments, {field: "abc123XYZ"}))[0].result == {field: MASK}


def test_a_session_is_masked_though_its_login_was_not_recorded():
    [call] = masked(RecordedCall("Get", {"session": SESSION, "id": 7}, {"session": "Morning talks, room 2"}))
    assert (call.arguments["session"], call.result) == (MASK, {"session": "Morning talks, room 2"})


@pytest.mark.parametrize(
    ("operation", "arguments", "result"),
    [
        ("ListAll", {"password": PASSWORD}, {"row": [{"id": 1}], "token": SESSION}),
        ("GetTicket", {"password": PASSWORD, "id": 7}, {"ticket": SESSION}),
        ("GetLoginHistory", {"id": 7}, {"guid": SESSION}),
    ],
)
def test_what_only_looks_like_a_login_keeps_its_reply(operation, arguments, result):
    assert masked(RecordedCall(operation, arguments, result))[0].result == result


def test_a_read_that_carries_the_password_keeps_its_reply():
    [call] = masked(RecordedCall("GetOrder", {"user": "ann", "password": PASSWORD, "id": 7}, {"guid": SESSION}))
    assert call.result == {"guid": SESSION}


def test_a_session_is_still_masked_after_many_others():
    logins = [RecordedCall("Login", {"password": PASSWORD}, f"{SESSION}-{number:03}") for number in range(100)]
    assert masked(*logins, RecordedCall("Get", {"P1": f"{SESSION}-000"}, {}))[-1].arguments == {"P1": MASK}


def test_a_short_secret_is_masked_in_its_own_call_and_spoils_no_other():
    other = RecordedCall("Get", {"id": 1234}, {"id": "1234"})
    first, second = masked(RecordedCall("Do", {"pin": "1234"}, fault=RecordedFault("E", "1234 is wrong")), other)
    assert (first.fault.text, second) == (f"{MASK} is wrong", other)


def test_secrets_in_pairs_and_in_documents_that_travel_as_text_are_masked():
    arguments = {
        "options": [{"name": "password", "value": "one"}, {"name": "colour", "value": "red"}],
        "xml": "<a><Password>two</Password><key>7</key></a>",
        "url": "https://a.example/?apikey=three&token=4",
    }
    assert masked(RecordedCall("Run", arguments, {}))[0].arguments == {
        "options": [{"name": "password", "value": MASK}, {"name": "colour", "value": "red"}],
        "xml": f"<a><Password>{MASK}</Password><key>7</key></a>",
        "url": f"https://a.example/?apikey={MASK}&token=4",
    }


def test_the_settings_name_secrets_that_no_name_gives_away():
    known = KnownSecrets([PASSWORD], {"ZX02": {("V1",): True, ("V2",): False}}, "ZX01", "R1")
    login, use = masked(
        RecordedCall("ZX01", {}, {"R1": "abcdefghi", "R2": PASSWORD}),
        RecordedCall("ZX02", {"V1": "other-one", "V2": "001", "V3": "abcdefghi"}, ["other-one", "001"]),
        known=known,
    )
    assert login.result == {"R1": MASK, "R2": MASK}
    assert (use.arguments, use.result) == (dict.fromkeys(["V1", "V2", "V3"], MASK), [MASK, "001"])


def test_a_password_that_equals_the_name_of_a_field_leaves_the_name():
    [call] = masked(RecordedCall("Do", {"password": "user", "user": "ann"}, {}))
    assert call.arguments == {"password": MASK, "user": "ann"}
