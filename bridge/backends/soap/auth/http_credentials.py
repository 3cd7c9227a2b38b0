"""The login at the level of HTTP: which origins are the backend's own, the way to them, and what they are shown."""

import base64
import fnmatch
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from bridge.backends.interface import CallAgain, LoginRefused
from bridge.backends.soap.auth.call_credentials import CallCredentials
from bridge.backends.soap.auth.challenges import refusal
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.wire.failures import Rejected, Unusable
from bridge.backends.soap.wire.http.request import Origin, Request, origin_of
from bridge.backends.soap.wire.http.response import Response
from bridge.backends.soap.wire.http.route import Proxy
from bridge.backends.soap.wire.transport import Http
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.auth import Account

if TYPE_CHECKING:
    import ssl

    from bridge.backends.soap.wire.http.line import Line

IN_HTTP = ("basic", "digest", "ntlm", "bearer", "headers")
IN_ENVELOPE = ("username_token", "signing", "hidden", "login")

_log = logging.getLogger(__name__)


class _Handshake(Protocol):
    def send(self, request: Request, line: "Line") -> Response: ...


class HttpCredentials:
    def __init__(self, settings: Settings) -> None:
        """Raises `UsageError`, and sends nothing."""
        self._auth = auth = settings.auth
        self._limits = settings.limits.sizes
        self.vault = Vault(auth, settings.operations)
        self.errand: ContextVar[CallCredentials | None] = ContextVar("errand", default=None)
        self.schemes = [name for name in (*IN_HTTP, *IN_ENVELOPE) if getattr(auth, name)]
        """The names of the settings that hold credentials."""
        if not auth.hidden and any(operation.hidden for operation in settings.operations.values()):
            self.schemes.append("hidden")
        self.rejection: Rejected | None = None
        """Why a document was refused. A WSDL may import dozens, and each refusal would count against the account."""
        self._own = set(_origins(_named_places(settings)))
        self._handshakes: dict[Origin, _Handshake] = {}
        self._proxy = _proxy_origin(auth.proxy.url) if auth.proxy else None
        self._own_tls, self._other_tls = self._contexts()
        self._require_sendable()

    @property
    def has_credentials(self) -> bool:
        return bool(self.schemes or self.vault.values or self._auth.refused)

    def client(self) -> Http:
        return Http(self._limits, self, self._send)

    def stranger(self) -> Http:
        """A client that takes the same way and shows no credentials, except in TLS and to the proxy."""
        return Http(self._limits, self)

    def adopt(self, url: str) -> None:
        """Count this origin as the backend's own."""
        self._own.update(_origins([url]))

    def owns(self, url: str) -> bool:
        return not self._own.isdisjoint(_origins([url]))

    def proxy(self, origin: Origin) -> Proxy | None:
        settings = self._auth.proxy
        if not (settings and self._proxy) or any(fnmatch.fnmatch(origin.host, g.lower()) for g in settings.bypass):
            return None
        if settings.username is None or settings.password is None:
            return Proxy(self._proxy, {})
        login = self._basic(self.vault.reveal(settings.username), self.vault.reveal(settings.password))
        return Proxy(self._proxy, {"Proxy-Authorization": login})

    def tls(self, origin: Origin) -> "ssl.SSLContext | None":
        return self._own_tls if origin in self._own else self._other_tls

    def _send(self, request: Request, line: "Line") -> Response:
        return self._fetch(request, line) if request.method == "GET" else self._post(request, line)

    def _post(self, request: Request, line: "Line") -> Response:
        if self.schemes and request.origin not in self._own:
            raise not_our_own(request.origin)
        response = self._logged_in(request, line)
        if errand := self.errand.get():
            errand.set_cookies.extend(response.cookies)
        if response.status == 401 and (self.schemes or b"Fault" not in response.body):
            raise refusal(response, request.origin, " and ".join(self.schemes))
        return response

    def _fetch(self, request: Request, line: "Line") -> Response:
        tried = " and ".join(name for name in self.schemes if name in IN_HTTP)
        if self.rejection and (request.origin in self._own or self.proxy(request.origin)):
            raise self.rejection
        try:
            response = self._fetch_own(request, line) if request.origin in self._own else line.send(request)
            response = self._masked(response, request.origin)
            if response.status == 401 and tried and request.origin not in self._own:
                raise not_our_own(request.origin, "It wants a login: if you trust it with the backend's,")
            if response.status == 401:
                raise refusal(response, request.origin, tried)
        except Rejected as error:
            self.rejection = error
            raise
        return response

    def _masked(self, response: Response, origin: Origin) -> Response:
        masker = self.vault.masker
        if (body := masker.document(response.body)) != response.body:
            _log.warning("A document from %s held a secret, which was masked.", origin)
        path, mark, query = response.url.partition("?")
        return replace(response, body=body, url=path + mark + masker.text(query))

    def _fetch_own(self, request: Request, line: "Line") -> Response:
        with suppress(CallAgain):  # no guard stands behind a document to ask again
            return self._logged_in(request, line)
        return self._logged_in(request, line)

    def _logged_in(self, request: Request, line: "Line") -> Response:
        request = request.adding(self._headers())
        if not (account := self._auth.digest or self._auth.ntlm):
            return line.send(request)
        if request.origin not in self._handshakes:
            self._handshakes.setdefault(request.origin, self._new_handshake(lambda: self._revealed(account)))
        return self._handshakes[request.origin].send(request, line)

    def _new_handshake(self, account: Callable[[], tuple[str, str]]) -> _Handshake:
        if self._auth.digest:
            from bridge.backends.soap.auth.digest import Digest

            return Digest(account)
        from bridge.backends.soap.auth.ntlm import Ntlm

        return Ntlm(account)

    def _headers(self) -> dict[str, str]:
        auth, errand = self._auth, self.errand.get() or CallCredentials()
        headers = {name: self.vault.reveal(value) for name, value in auth.headers.items()}
        if auth.basic:
            headers["Authorization"] = self._basic(*self._revealed(auth.basic))
        if auth.bearer:
            headers["Authorization"] = "Bearer " + self.vault.reveal(auth.bearer).strip().removeprefix("Bearer ")
        if errand.cookies:
            fixed = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*fixed, *(f"{name}={value}" for name, value in errand.cookies.items())])
        return {**headers, **errand.headers}

    def _revealed(self, account: Account) -> tuple[str, str]:
        return self.vault.reveal(account.username), self.vault.reveal(account.password)

    def _basic(self, username: str, password: str) -> str:
        encoded = base64.b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()
        self.vault.remember(encoded)
        return f"Basic {encoded}"

    def _contexts(self) -> "tuple[ssl.SSLContext | None, ssl.SSLContext | None]":
        if (settings := self._auth.tls) is None:
            return None, None
        from bridge.backends.soap.auth import tls

        own = tls.identifying(settings, self.vault.reveal(settings.key_password) if settings.key_password else None)
        return own, tls.trusting(settings) if settings.certificate or settings.allow_old else own

    def _require_sendable(self) -> None:
        if self._auth.basic and ":" in self._revealed(self._auth.basic)[0]:
            raise UsageError("Basic cannot carry a username with a colon in it: check basic under [auth]")
        try:
            Request("", Origin("http", "", 80), "GET", "/", {}, b"").adding(self._headers())
        except Unusable as error:
            raise UsageError(f"{error}: check its value under [auth]") from None


def not_our_own(origin: Origin, advice: str = "Set endpoint under [backend], or") -> LoginRefused:
    return LoginRefused(
        f"No credentials went to {origin}, because the settings do not name it as the backend's own. "
        f"{advice} add it to origins under [auth]."
    )


def _named_places(settings: Settings) -> list[str | None]:
    """A WSDL's host counts only until an endpoint is named: a contract may be published anywhere."""
    backend = settings.backend
    main = [backend.endpoint] if backend.endpoint else [backend.wsdl, backend.live_wsdl]
    return [*main, *backend.endpoints.values(), *settings.auth.origins]


def _origins(places: Iterable[str | None]) -> Iterable[Origin]:
    for place in filter(None, places):
        with suppress(Unusable):
            yield (origin := origin_of(place))
            if (origin.scheme, origin.port) == ("http", 80):  # a redirect to TLS only makes the same host safer
                yield Origin("https", origin.host, 443)


def _proxy_origin(url: str) -> Origin:
    try:
        return origin_of(url)
    except Unusable as error:
        raise UsageError(f"url under [auth.proxy]: {error}") from None
