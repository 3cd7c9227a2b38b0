"""`--endpoint`, with which a mock takes the place of the real service."""

import json

import pytest

from tests.backends.python.repositories import write
from tests.backends.soap.auth.doors import SessionDoor
from tests.processes.session import command

LOGIN = "[auth.login]\noperation = 'Login'\narguments = { user = 'clerk', password = { env = 'SHOP_PASSWORD' } }\n"
SHARED = "shares the journal"


def put(config, *flags):
    return command("call", "put", "--write", "Put", "--args", '{"idempotency_key": "k"}', "--config", config, *flags)


@pytest.mark.parametrize("named", ["", "endpoint = '{}'", "endpoints = {{ Main = '{}' }}"], ids=["wsdl", "all", "port"])
def test_it_wins_over_every_address_for_the_login_and_the_call(bench, named):
    real, mock = bench.shop(), bench.shop(door := SessionDoor(lambda request: "ticket-canary-1"))
    config = bench.config(real, LOGIN, endpoint=False, backend=named.format(real.endpoint))
    assert put(config, "--endpoint", mock.endpoint).exit_code == 0
    assert (real.requests, door.logins, mock.served) == ([], 1, ["Put"])


def test_a_rehearsal_does_not_use_up_a_key_of_the_real_service(bench):
    real, mock = bench.shop(), bench.shop()
    config = bench.config(real, "")
    put(config, "--endpoint", mock.endpoint)
    put(config)
    assert (mock.served, real.served) == (["Put"], ["Put"])


@pytest.mark.parametrize(
    ("backend", "to_the_mock", "state", "warned"),
    [
        ("name = 'shop'", True, None, True),
        ("name = 'shop'", True, "state", True),
        ("name = 'shop'", True, "rehearsal", False),
        ("name = 'shop'", False, None, False),
        ("", True, None, False),
    ],
)
def test_another_address_on_a_named_backends_own_journal_gets_a_warning(bench, backend, to_the_mock, state, warned):
    real, mock = bench.shop(), bench.shop()
    flags = [
        "--config",
        bench.config(real, "", backend=backend),
        "--endpoint",
        (mock if to_the_mock else real).endpoint,
    ]
    flags += ["--state", bench.folder / state] if state else []
    results = json.loads(command("doctor", "--json", *flags).stdout)["checks"]
    assert [each["status"] for each in results if SHARED in each["message"]] == ["warning"] * warned


def test_a_python_repository_is_not_run_in_place_of_the_mock(bench):
    write(bench.folder / "source", "def put(): return 1")
    (config := bench.folder / "python.toml").write_text("[python]\nsource = 'source'\n[state]\nlocation = 'state'")
    refused = put(config, "--write", "put", "--endpoint", bench.shop().endpoint)
    assert (refused.exit_code, "a Python repository has no address" in refused.stderr) == (2, True)
