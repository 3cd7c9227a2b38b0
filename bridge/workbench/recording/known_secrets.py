"""Work out from the settings which values and fields of a recording are secret."""

from collections.abc import Iterator
from contextlib import suppress

from bridge.backends.soap.secrets.visible_contract import KeyPath, NoSuchField, find_field
from bridge.contract.model import Contract
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.field_types import Secret, secrets_in
from bridge.workbench.recording.masking import KnownSecrets


def known_secrets(settings: Settings, contract: Contract) -> KnownSecrets:
    """A secret that is not set is no mistake here: the client that is recorded brings its own."""
    values = []
    for secret in (*secrets_in(settings.auth), *secrets_in(settings.operations)):
        with suppress(UsageError):
            values.append(secret.reveal())
    hidden = {name: dict(_hidden_fields(settings, contract, name)) for name in contract.operations}
    login = settings.auth.login
    return KnownSecrets(values, hidden, login.operation if login else None, login.token if login else None)


def has_hidden_fields(settings: Settings) -> bool:
    return bool(
        settings.auth.hidden or settings.auth.login or any(each.hidden for each in settings.operations.values())
    )


def _hidden_fields(settings: Settings, contract: Contract, operation: str) -> Iterator[tuple[KeyPath, bool]]:
    login, given = settings.auth.login, settings.auth.hidden | settings.for_operation(operation).hidden
    is_login = login is not None and login.operation == operation
    if login and is_login:
        given |= login.arguments
    are_secret = {path: isinstance(value, Secret) for path, value in given.items()}
    if login and not is_login:
        are_secret |= dict.fromkeys(login.into_field, True)
    for path, is_secret in are_secret.items():
        with suppress(NoSuchField, UsageError):
            yield find_field(contract, operation, path)[0], is_secret
