"""Which values of a login tell one tenant's cached replies and writes from another's."""

import pytest

from bridge.settings.auth import AuthSettings

SECRET, OTHER_SECRET = {"env": "ONE"}, {"env": "TWO"}


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("ONE", "ann")
    monkeypatch.setenv("TWO", "bea")


def values(**auth):
    return AuthSettings.model_validate(auth).public_values()


def account(username, password=SECRET):
    return {"username": username, "password": password}


def login(**arguments):
    return {"operation": "Login", "arguments": arguments}


@pytest.mark.parametrize(
    "auth",
    [
        *(lambda who, key=key: {key: account(who)} for key in ("basic", "digest", "ntlm", "username_token")),
        lambda who: {"login": login(user=who)},
        lambda who: {"login": login(**{"Credentials.UserName": who})},
        lambda who: {"hidden": {"_headers.Auth.user_id": who}},
        lambda who: {"headers": {"X-User": who}},
    ],
)
def test_a_user_name_counts_by_its_value_wherever_that_is_kept(auth):
    assert values(**auth("ann")) == values(**auth(SECRET)) != values(**auth(OTHER_SECRET))


@pytest.mark.parametrize(
    "auth",
    [
        lambda tenant: {"headers": {"X-Tenant": tenant}},
        lambda tenant: {"hidden": {"company": tenant}},
        lambda tenant: {"login": login(client=tenant)},
    ],
)
def test_any_plain_value_counts(auth):
    assert values(**auth("east")) != values(**auth("west"))


@pytest.mark.parametrize(
    "auth",
    [
        lambda secret: {"basic": account("clerk", secret)},
        lambda secret: {"bearer": secret},
        lambda secret: {"headers": {"X-User-Key": secret}},
        lambda secret: {"hidden": {"user.pin": secret}},
        lambda secret: {"login": login(user="clerk", code=secret)},
    ],
)
def test_a_secret_does_not_count_so_that_it_can_be_changed(auth):
    assert values(**auth(SECRET)) == values(**auth(OTHER_SECRET))


def test_neither_the_scheme_nor_the_case_of_a_header_counts():
    one = values(basic=account("ann"), headers={"X-Tenant": "east"})
    assert one == values(digest=account("ann"), headers={"x-tenant": "east"})
