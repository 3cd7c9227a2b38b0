"""A SOAP service, opened as the settings describe it."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.ws_security import WsSecurity
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wire.plugins import load_plugins
from bridge.clock import Clock
from bridge.settings import Settings

if TYPE_CHECKING:
    from bridge.backends.soap.auth.login import AuthenticatedBackend


def open_service(
    settings: Settings,
    wsdl: str | Sequence[str],
    cache: Path | None,
    credentials: HttpCredentials | None = None,
    clock: Clock = time.time,
    monotonic: Clock = time.monotonic,
) -> "SoapBackend | AuthenticatedBackend":
    """Raises `UsageError`. It sends nothing but the requests for the WSDL: the first call logs in."""
    auth = settings.auth
    credentials = credentials or HttpCredentials(settings.but("backend", wsdl=wsdl), monotonic)
    wsse = WsSecurity(auth, credentials.vault) if auth.username_token or auth.signing else None
    plugins = load_plugins(settings)
    soap = SoapBackend(wsdl, settings, cache, credentials.client(), wsse, plugins)
    if not settings.backend.endpoint:
        for address in soap.local_addresses:
            credentials.trust(address)  # the address in the user's own file is as good as one in the settings
    if not credentials.has_credentials:
        return soap
    from bridge.backends.soap.auth.login import AuthenticatedBackend  # a start without a login is quicker without it

    try:
        return AuthenticatedBackend(soap, credentials, settings, clock, monotonic)
    except BaseException:
        soap.close()
        raise
