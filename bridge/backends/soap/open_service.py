"""A SOAP service, opened as the settings describe it."""

import time
from pathlib import Path

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.login import AuthenticatedBackend
from bridge.backends.soap.auth.ws_security import WsSecurity
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wsdl.sources import is_remote
from bridge.clock import Clock
from bridge.settings import Settings


def open_service(
    settings: Settings,
    wsdl: str,
    cache: Path | None,
    credentials: HttpCredentials | None = None,
    clock: Clock = time.time,
) -> SoapBackend | AuthenticatedBackend:
    """Raises `UsageError`. It sends nothing but the requests for the WSDL: the first call logs in."""
    backend, auth = settings.backend, settings.auth
    credentials = credentials or HttpCredentials(settings.but("backend", wsdl=wsdl))
    soap = SoapBackend(
        wsdl,
        endpoint=backend.endpoint,
        endpoints=backend.endpoints,
        cache=cache,
        limits=settings.limits,
        timeout=backend.timeout,
        http=credentials.client(),
        wsse=WsSecurity(auth, credentials.vault) if auth.username_token or auth.signing else None,
    )
    if not backend.endpoint and not is_remote(wsdl):
        credentials.trust(soap.endpoint)  # the address in the user's own file is as good as one in the settings
    if not credentials.has_credentials:
        return soap
    try:
        return AuthenticatedBackend(soap, credentials.vault, settings, clock)
    except BaseException:
        soap.close()
        raise
