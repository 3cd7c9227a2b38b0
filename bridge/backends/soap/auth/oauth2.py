"""Access tokens from an OAuth 2 server, by the client credentials grant (RFC 6749, section 4.4)."""

import asyncio
import base64
import json
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from bridge.backends.interface import (
    CallAgain,
    CallError,
    CredentialsRejected,
    Deadline,
    NotSent,
    during_login,
    not_sent,
)
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.wire.http_thread import on_http_thread
from bridge.backends.soap.wire.messages import Response, origin_of
from bridge.backends.soap.wire.throttling import requested_pause
from bridge.backends.soap.wire.transport import HttpClient
from bridge.clock import Clock
from bridge.contract.wording import clipped
from bridge.errors import Json
from bridge.settings.auth import OAuth2Settings

_RENEW_EARLY = 60.0
"""The most seconds before its end at which a token is replaced, so that it does not run out on the way."""
_ADVICE = "Check token_url, client_id, client_secret, scope and secret_in under [auth.oauth2]."


@dataclass(repr=False, eq=False)
class AccessToken:
    value: str
    renew_at: float
    received: float = field(default_factory=time.monotonic)


class AccessTokens:
    """Holds the current token, and fetches one for all callers when there is none."""

    def __init__(self, settings: OAuth2Settings, vault: Vault, clock: Clock) -> None:
        self._settings = settings
        self._vault = vault
        self._clock = clock
        self._lock = asyncio.Lock()
        self._token: AccessToken | None = None
        self._failure: NotSent | None = None

    async def current(self, http: HttpClient, timeout: float) -> AccessToken:
        """Takes at most `timeout`, on any event loop. Raises `NotSent`."""
        token = self._usable_token()
        if token is None:
            token = await asyncio.wrap_future(on_http_thread(self._renew(http, timeout)))
        self._vault.remember(token.value)
        return token

    def drop(self, token: AccessToken) -> None:
        """Have this token replaced, since the backend has turned it away."""
        token.renew_at = -math.inf

    def _usable_token(self) -> AccessToken | None:
        token = self._token
        return token if token and self._clock() < token.renew_at else None

    async def _renew(self, http: HttpClient, timeout: float) -> AccessToken:
        expires, earlier_failure = time.monotonic() + timeout, self._failure
        try:
            async with asyncio.timeout(timeout):
                await self._lock.acquire()
        except TimeoutError:
            raise CallAgain("The call was not sent, because no access token came in time.") from None
        try:
            if self._failure and self._failure is not earlier_failure:  # of the request that this call waited for
                raise self._failure
            self._token = self._usable_token() or await self._fetch(http, expires - time.monotonic())
            return self._token
        except CallError as error:
            self._failure = during_login(error)
            raise self._failure from None
        finally:
            self._lock.release()

    async def _fetch(self, http: HttpClient, timeout: float) -> AccessToken:
        started = self._clock()
        response = await http.call(self._settings.token_url, *self._request(), Deadline(round(timeout, 2)))
        answer = _json_object(response.body)
        value, kind = answer.get("access_token"), str(answer.get("token_type", "bearer"))
        if response.status != 200 or not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value):
            raise self._refusal(response, answer)
        if kind.lower() not in ("bearer", "bearertoken"):  # the latter is Apigee's word
            raise CredentialsRejected(f"The access token is of the type {clipped(kind, 40)}, and only Bearer is sent.")
        lifetime = math.inf
        with suppress(TypeError, ValueError, OverflowError):  # it may be missing, or be text
            lifetime = float(answer.get("expires_in", "")) or math.inf
        return AccessToken(value, started + lifetime - min(_RENEW_EARLY, lifetime / 10))

    def _request(self) -> tuple[bytes, dict[str, str]]:
        settings, reveal = self._settings, self._vault.reveal
        form = {"grant_type": "client_credentials"} | {name: reveal(each) for name, each in settings.parameters.items()}
        if settings.scope:
            form["scope"] = " ".join(settings.scope)
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        account = {"client_id": reveal(settings.client_id), "client_secret": reveal(settings.client_secret)}
        if settings.secret_in == "body":
            form |= account
        else:
            pair = ":".join(quote_plus(each, errors="surrogateescape") for each in account.values())
            encoded = base64.b64encode(pair.encode()).decode()
            self._vault.remember(encoded)
            headers["Authorization"] = f"Basic {encoded}"
        return urlencode(form, errors="surrogateescape").encode(), headers

    def _refusal(self, response: Response, answer: dict[str, Json]) -> NotSent:
        words = ": ".join(str(answer[key]) for key in ("error", "error_description") if answer.get(key))
        words = clipped(" ".join(self._vault.masker.mask_text(words).split()), 300)
        what = f"{origin_of(response.url)} gave no access token (HTTP {response.status}{words and f', {words}'})"
        if response.status in (408, 429) or response.status >= 500:
            pause = requested_pause(response.status, response.headers)
            return not_sent(f"The call was not sent, because {what}.", pause)
        return CredentialsRejected(f"{what}. {_ADVICE}")


def _json_object(body: bytes) -> dict[str, Json]:
    with suppress(ValueError, RecursionError):
        parsed = json.loads(body)
        if isinstance(parsed, dict):
            return parsed
    return {}
