"""Warn of settings that work but are unsafe."""

from collections.abc import Iterator

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.secrets.masking import SHORT_SECRET
from bridge.backends.soap.wire.messages import Unsendable, origin_of
from bridge.backends.soap.wsdl.sources import shown
from bridge.settings import Settings
from bridge.settings.addresses import is_loopback
from bridge.workbench.doctor.check_result import CheckResult, Status


def check(settings: Settings, credentials: HttpCredentials, endpoint: str) -> list[CheckResult]:
    return [CheckResult("settings", Status.WARNING, each) for each in _warnings(settings, credentials, endpoint)]


def _warnings(settings: Settings, credentials: HttpCredentials, endpoint: str) -> Iterator[str]:
    backend, tls = settings.backend, settings.auth.tls
    if any(url and shown(url) != url for url in (backend.wsdl, backend.live_wsdl, backend.endpoint)):
        yield "A user name and password in a URL are never sent. Remove them, and set basic under [auth]."
    if credentials.schemes and _is_unencrypted(endpoint):
        yield "The login travels without TLS, where others on the network can read it. Use https if the backend has it."
    if tls and tls.allow_old:
        yield "allow_old lets through TLS that can be broken. Remove it once the backend has TLS 1.2."
    for secret, value in credentials.vault.values.items():
        if len(value) < SHORT_SECRET:
            yield (
                f"The secret in {secret.env or secret.file} is short, so ordinary values may equal it and be masked. "
                "Use a longer one, or give a value that is no secret as plain text under [auth]."
            )


def _is_unencrypted(url: str) -> bool:
    try:
        origin = origin_of(url)
    except Unsendable:
        return False
    return origin.scheme == "http" and not is_loopback(origin.host)
