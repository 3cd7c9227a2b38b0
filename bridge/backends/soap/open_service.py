"""A SOAP service, opened as the settings describe it."""

import difflib
import time
from contextlib import ExitStack
from pathlib import Path

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.login import LoggedIn
from bridge.backends.soap.auth.ws_security import Security
from bridge.backends.soap.soap_backend import open_soap
from bridge.backends.soap.wire.transport import Http
from bridge.backends.soap.wsdl.sources import is_remote
from bridge.clock import Clock
from bridge.contract.model import Contract
from bridge.errors import UsageError
from bridge.settings import Settings


def open_http(settings: Settings) -> Http:
    """A client with the login, TLS and proxy of the settings, for fetching a WSDL. Raises `UsageError`."""
    return HttpCredentials(settings).client()


def open_service(
    settings: Settings, wsdl: str, cache: Path | None, access: HttpCredentials | None = None, clock: Clock = time.time
) -> LoggedIn:
    """Raises `UsageError`. It sends nothing but the requests for the WSDL: the first call logs in."""
    backend = settings.backend
    access = access or HttpCredentials(settings.but("backend", wsdl=wsdl))
    security = Security(settings.auth, access.vault, access.errand.get)
    with ExitStack() as undoing:
        http = access.client()
        undoing.callback(http.close)
        soap = open_soap(
            wsdl,
            endpoint=backend.endpoint,
            endpoints=backend.endpoints,
            cache=cache,
            limits=settings.limits.sizes,
            timeout=backend.timeout,
            http=http,
            wsse=security if access.schemes else None,
        )
        undoing.callback(soap.close)
        if not backend.endpoint and not is_remote(wsdl):
            access.adopt(soap.endpoint)  # the address in the user's own file is as good as one in the settings
        if settings.auth.login:
            _require_operation(settings.auth.login.operation, soap.contract)
        opened = LoggedIn(soap, http, access, settings, clock)
        undoing.pop_all()
        return opened


def _require_operation(name: str, contract: Contract) -> None:
    if name in contract.broken:
        raise UsageError(f"the login operation {name} cannot be called, because {contract.broken[name]}")
    if name not in contract.operations:
        near = "".join(f"; did you mean {each}?" for each in difflib.get_close_matches(name, contract.operations, 1))
        raise UsageError(f"[auth.login] names the operation {name}, which the WSDL does not offer{near}")
