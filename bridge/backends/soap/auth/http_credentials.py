"""The HTTP side of the login: credentials, proxy and TLS, and the origins that may receive the credentials."""

import base64
import fnmatch
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.backends.interface import CallAgain, CredentialsRejected, LoginRefused, OwnSession
from bridge.backends.soap.auth.challenges import is_refusal, login_refusal
from bridge.backends.soap.auth.cookies import Cookies
from bridge.backends.soap.auth.oauth2 import AccessTokens
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.wire.messages import (
    CallCredentials,
    Origin,
    Request,
    Response,
    Unsendable,
    check_headers,
    origin_of,
)
from bridge.backends.soap.wire.transport import HttpClient
from bridge.clock import Clock
from bridge.errors import UsageError
from bridge.settings import LimitSettings, Settings
from bridge.settings.auth import Account

if TYPE_CHECKING:
    import ssl

    import httpx2

HTTP_SCHEMES = ("basic", "digest", "ntlm", "bearer", "oauth2", "headers")
_ENVELOPE_SCHEMES = ("username_token", "signing", "hidden", "login")

_log = logging.getLogger(__name__)


class HttpCredentials:
    def __init__(self, settings: Settings, monotonic: Clock = time.monotonic) -> None:
        """Raises `UsageError`, and sends nothing."""
        self._auth = auth = settings.auth
        self._limits = settings.limits
        self.vault = Vault(auth, settings.operations)
        self.schemes = [name for name in (*HTTP_SCHEMES, *_ENVELOPE_SCHEMES) if getattr(auth, name)]
        """The names of the settings that hold credentials."""
        if not auth.hidden and any(operation.hidden for operation in settings.operations.values()):
            self.schemes.append("hidden")
        self.rejection: CredentialsRejected | None = None
        """Why a document was refused. A WSDL may import dozens, and each refusal would count against the account."""
        self.tokens = AccessTokens(auth.oauth2, self.vault, monotonic) if auth.oauth2 else None
        keeps_cookies = settings.wire.cookies and not auth.login  # a login's session keeps its own
        self.cookies = Cookies(self.vault) if keeps_cookies else None
        self._trusted = set(_origins(_backend_urls(settings)))
        self._flows: dict[Origin, httpx2.Auth] = {}
        self._backend_tls, self._public_tls = self._tls_contexts()
        self._validate()

    @property
    def has_credentials(self) -> bool:
        return bool(self.schemes or self.vault.values or self._auth.refused or self.cookies)

    def client(self) -> HttpClient:
        """A client that sends the credentials, to the backend's own origins only."""
        return _AuthenticatedClient(self._limits, self)

    def anonymous_client(self) -> HttpClient:
        """A client with the same proxy and TLS, that sends the backend no other credentials."""
        return HttpClient(self._limits, self)

    def trust(self, url: str) -> None:
        """Count this URL's origin as the backend's own."""
        self._trusted.update(_origins([url]))

    def trusts(self, origin: Origin) -> bool:
        return origin in self._trusted

    def proxy(self, origin: Origin) -> "httpx2.Proxy | None":
        import httpx2

        proxy = self._auth.proxy
        if not proxy or any(fnmatch.fnmatch(origin.host, glob.lower()) for glob in proxy.bypass):
            return None
        headers = {}
        if proxy.username is not None and proxy.password is not None:
            account = self.vault.reveal(proxy.username), self.vault.reveal(proxy.password)
            headers["Proxy-Authorization"] = self._basic(*account)
        return httpx2.Proxy(str(origin_of(proxy.url)), headers=headers)

    def tls(self, origin: Origin) -> "ssl.SSLContext | None":
        return self._backend_tls if self.trusts(origin) else self._public_tls

    def headers(self, call: CallCredentials) -> dict[str, str]:
        """The headers that authenticate one call: those of the settings, then those of its login session."""
        auth = self._auth
        headers = {name: self.vault.reveal(value) for name, value in auth.headers.items()}
        if auth.basic:
            headers["Authorization"] = self._basic(*self._reveal(auth.basic))
        if auth.bearer:
            headers["Authorization"] = "Bearer " + self.vault.reveal(auth.bearer).strip().removeprefix("Bearer ")
        if call.cookies:
            fixed = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*fixed, *(f"{name}={value}" for name, value in call.cookies.items())])
        return {**headers, **call.headers}

    def cookies_for(self, own: OwnSession | None) -> Cookies | None:
        """The cookies that a call carries and keeps. Without a login, a write's own session is just those."""
        if own is None or self._auth.login:
            return self.cookies
        if not isinstance(own.state, Cookies):
            own.state = Cookies(self.vault)
        return own.state

    def auth_flow(self, origin: Origin) -> "httpx2.Auth | None":
        """The Digest or NTLM flow for this origin, if the settings ask for one."""
        account = self._auth.digest or self._auth.ntlm
        if account and origin not in self._flows:
            if self._auth.digest:
                from bridge.backends.soap.auth.digest import DigestAuth

                self._flows.setdefault(origin, DigestAuth(origin, lambda: self._reveal(account)))
            else:
                from bridge.backends.soap.auth.ntlm import NtlmAuth

                self._flows.setdefault(origin, NtlmAuth(origin, lambda: self._reveal(account)))
        return self._flows.get(origin)

    def _reveal(self, account: Account) -> tuple[str, str]:
        return self.vault.reveal(account.username), self.vault.reveal(account.password)

    def _basic(self, username: str, password: str) -> str:
        encoded = base64.b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()
        self.vault.remember(encoded)
        return f"Basic {encoded}"

    def _tls_contexts(self) -> "tuple[ssl.SSLContext | None, ssl.SSLContext | None]":
        """One for the backend, and one without the client certificate and old protocols for every other host."""
        settings = self._auth.tls
        if settings is None:
            return None, None
        from bridge.backends.soap.wire import tls

        password = self.vault.reveal(settings.key_password) if settings.key_password else None
        backend = tls.backend_context(settings, password)
        return backend, tls.public_context(settings) if settings.certificate or settings.allow_old else backend

    def _validate(self) -> None:
        if self._auth.basic and ":" in self._reveal(self._auth.basic)[0]:
            raise UsageError("Basic cannot carry a username with a colon in it: check basic under [auth]")
        try:
            check_headers(self.headers(CallCredentials()))
        except Unsendable as error:
            raise UsageError(f"{error}: check its value under [auth]") from None
        try:
            if self._auth.proxy:
                origin_of(self._auth.proxy.url)
        except Unsendable as error:
            raise UsageError(f"url under [auth.proxy]: {error}") from None


class _AuthenticatedClient(HttpClient):
    """Adds the credentials to each request, and turns a 401 into `LoginRefused`. Each redirect is judged anew."""

    def __init__(self, limits: LimitSettings, credentials: HttpCredentials) -> None:
        super().__init__(limits, credentials)
        self._credentials = credentials
        self._for_tokens = credentials.anonymous_client()

    async def send(self, request: Request, auth: object = None) -> Response:
        if request.method == "GET":
            return await self._fetch_document(request)
        schemes = self._credentials.schemes
        if schemes and not self._credentials.trusts(request.origin):
            raise untrusted_origin(request.origin)
        response = await self._send_with_cookies(request)
        request.credentials.set_cookies.extend(response.cookies)
        # Without credentials of ours to blame, a fault is the better explanation for a read too.
        if is_refusal(response.status, response.body, is_write=request.is_write or not schemes):
            raise login_refusal(response.headers, response.body, request.origin, " and ".join(schemes))
        return response

    def close(self) -> None:
        self._for_tokens.close()
        super().close()

    async def _fetch_document(self, request: Request) -> Response:
        credentials, origin = self._credentials, request.origin
        tried = " and ".join(name for name in credentials.schemes if name in HTTP_SCHEMES)
        trusted = credentials.trusts(origin)
        if credentials.rejection and (trusted or credentials.proxy(origin)):
            raise credentials.rejection
        try:
            try:
                response = await (self._send_with_credentials(request) if trusted else super().send(request))
            except CallAgain:  # the guard would retry a call, but documents do not pass through it
                response = await self._send_with_credentials(request)
            response = self._mask(response, origin)
            if response.status == 401 and tried and not trusted:
                raise untrusted_origin(origin, "It wants a login: if you trust it with the backend's,")
            if response.status == 401:
                raise login_refusal(response.headers, response.body, origin, tried)
        except CredentialsRejected as error:
            credentials.rejection = error
            raise
        return response

    async def _send_with_cookies(self, request: Request) -> Response:
        cookies = self._credentials.cookies_for(request.deadline.own_session)
        if cookies is None:
            return await self._send_with_credentials(request)
        with_cookies = replace(request.credentials, cookies=cookies.for_url(request.url))
        response = await self._send_with_credentials(replace(request, credentials=with_cookies))
        cookies.keep(response)
        return response

    async def _send_with_credentials(self, request: Request) -> Response:
        if headers := self._credentials.headers(request.credentials):
            request = replace(request, headers={**request.headers, **headers})
        if self._credentials.tokens:
            return await self._send_with_token(request, self._credentials.tokens)
        return await super().send(request, self._credentials.auth_flow(request.origin))

    async def _send_with_token(self, request: Request, tokens: AccessTokens) -> Response:
        """A token that is turned away is replaced. Unless it was new, that is taken for its expiry."""
        started = time.monotonic()
        token = await tokens.current(self._for_tokens, request.expires - started)
        if token.received >= started and request.expires - time.monotonic() < request.deadline.timeout / 2:
            raise CallAgain("The call was not sent, because getting an access token had used up most of its time.")
        response = await super().send(
            replace(request, headers={**request.headers, "Authorization": f"Bearer {token.value}"})
        )
        if response.status == 401:
            tokens.drop(token)
        if token.received < started and is_refusal(response.status, response.body, is_write=request.is_write):
            raise CallAgain("The backend turned the call away untouched, because the access token had expired.")
        return response

    def _mask(self, response: Response, origin: Origin) -> Response:
        masker = self._credentials.vault.masker
        body = masker.mask_document(response.body)
        if body != response.body:
            _log.warning("A document from %s held a secret, which was masked.", origin)
        path, mark, query = response.url.partition("?")
        return replace(response, body=body, url=path + mark + masker.mask_text(query))


def untrusted_origin(origin: Origin, advice: str = "Set endpoint under [backend], or") -> LoginRefused:
    return LoginRefused(
        f"No credentials went to {origin}, because the settings do not name it as the backend's own. "
        f"{advice} add it to origins under [auth]."
    )


def _backend_urls(settings: Settings) -> list[str | None]:
    """The WSDL's host counts only while no endpoint is set: a contract may be published anywhere."""
    backend = settings.backend
    main = [backend.endpoint] if backend.endpoint else [*backend.wsdls, *backend.live_wsdls]
    return [*main, *backend.endpoints.values(), *settings.auth.origins]


def _origins(urls: Iterable[str | None]) -> Iterator[Origin]:
    for url in filter(None, urls):
        with suppress(Unsendable):
            origin = origin_of(url)
            yield origin
            if (origin.scheme, origin.port) == ("http", 80):  # a redirect to TLS only makes the same host safer
                yield Origin("https", origin.host, 443)
