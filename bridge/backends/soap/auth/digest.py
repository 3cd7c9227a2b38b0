"""HTTP Digest (RFC 7616) as an httpx2 auth flow.

It fetches the challenge with an empty request, so that a write is never sent twice. httpx2's own `DigestAuth` would
send it twice, and lacks `auth-int` and SHA-512-256.
"""

import email.utils
import hashlib
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import httpx2

from bridge.backends.interface import CallAgain, LoginRefused, NotSent, WriteChallenged
from bridge.backends.soap.auth.challenges import (
    is_refusal,
    login_refusal,
    parse_challenges,
    parse_parameters,
    require_available,
)
from bridge.backends.soap.wire.exchange import REQUEST, handshake_request
from bridge.backends.soap.wire.messages import Origin

_HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}
"""The strongest first."""
_MAX_IDLE_NONCES = 32
_FRESH = 10.0
"""Seconds for which an untried nonce is assumed not to have expired."""


@dataclass
class Nonce:
    parameters: dict[str, str]
    """Those of the challenge that it came in."""
    uses: int = 0
    has_worked: bool = False
    received: float = field(default_factory=time.time)

    @property
    def algorithm(self) -> str:
        return self.parameters.get("algorithm", "MD5").upper().removesuffix("-SESS")


class DigestAuth(httpx2.Auth):
    """A nonce serves one request at a time, since strict servers want its uses to arrive in order."""

    def __init__(self, origin: Origin, account: Callable[[], tuple[str, str]]) -> None:
        self._origin = origin
        self._account = account
        self._idle: deque[Nonce] = deque(maxlen=_MAX_IDLE_NONCES)
        # Where nonces come from a clock, two challenges may hold the same one, and must then share its count.
        self._known: WeakValueDictionary[str, Nonce] = WeakValueDictionary()
        self._challenges_calls_only: set[httpx2.URL] = set()
        """The URLs at which an empty request draws no challenge."""
        self._password_in_doubt = False
        """Whether the last request was refused with no word that its nonce was stale."""

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        is_write = request.extensions[REQUEST].is_write
        can_fetch_challenge = request.url not in self._challenges_calls_only
        nonce = None
        # A write gets a new nonce wherever one can be fetched, so that it never meets an expired one.
        if self._idle and not (is_write and can_fetch_challenge):
            nonce = self._idle.pop()
        elif can_fetch_challenge:
            response = yield handshake_request(request)
            if response.status_code == 401:
                nonce = self._nonce_in(response)
            elif request.method == "GET":
                return
            else:
                require_available(response, self._origin)
                self._challenges_calls_only.add(request.url)
        if nonce:
            yield from self._send_with(nonce, request, is_write)
            return
        response = yield request
        if is_refusal(response.status_code, response.content, is_write=is_write):
            raise self._keep_for_next_call(response, is_write)

    def _send_with(
        self, nonce: Nonce, request: httpx2.Request, is_write: bool
    ) -> Generator[httpx2.Request, httpx2.Response, None]:
        nonce.uses += 1
        is_fresh = not nonce.has_worked and time.time() < nonce.received + _FRESH
        # An agent may be too slow for its nonce ever to be fresh, and would try a wrong password without end.
        refusal_is_final = is_fresh or (is_write and self._password_in_doubt)
        request.headers.encoding = "utf-8"
        request.headers["Authorization"] = authorization(request, *self._account(), nonce, secrets.token_hex(16))
        response = yield request
        if response.status_code != 401:
            nonce.has_worked = True
            self._password_in_doubt = False
            following = parse_parameters(response.headers.get("authentication-info", "")).get("nextnonce")
            self._idle.append(self._intern({**nonce.parameters, "nonce": following}) if following else nonce)
            return
        # This nonce may have expired, and the other used ones are no younger.
        self._idle = deque((idle for idle in self._idle if not idle.uses), _MAX_IDLE_NONCES)
        challenges = parse_challenges(response.headers)
        is_stale = any(challenge.parameters.get("stale", "").lower() == "true" for challenge in challenges)
        self._password_in_doubt = not is_stale  # not every server says "stale" of an expired nonce
        if not is_refusal(response.status_code, response.content, is_write=is_write):
            return
        if refusal_is_final and not is_stale:
            raise login_refusal(response.headers, response.content, self._origin, "digest")
        raise self._keep_for_next_call(response, is_write)

    def _keep_for_next_call(self, challenge: httpx2.Response, is_write: bool) -> NotSent:
        """Save the nonce of a challenge that a call drew, and return the error for that call."""
        self._idle.append(self._nonce_in(challenge))
        message = f"{self._origin} turned the call away untouched, and asked for a new Digest answer."
        return WriteChallenged(message) if is_write else CallAgain(message)

    def _nonce_in(self, response: httpx2.Response) -> Nonce:
        """The nonce of the strongest Digest challenge. Raises `LoginRefused`."""
        offers = [Nonce(each.parameters) for each in parse_challenges(response.headers) if each.scheme == "digest"]
        if not offers:
            raise login_refusal(response.headers, response.content, self._origin, "digest")
        for algorithm in _HASHES:
            for offer in offers:
                if offer.algorithm == algorithm and "nonce" in offer.parameters:
                    return self._intern(offer.parameters)
        raise LoginRefused(f"{self._origin} asks for a kind of Digest that is not MD5, SHA-256 or SHA-512-256.")

    def _intern(self, parameters: dict[str, str]) -> Nonce:
        return self._known.setdefault(parameters["nonce"], Nonce(parameters))


def authorization(request: httpx2.Request, username: str, password: str, nonce: Nonce, client_nonce: str) -> str:
    """The value of the Authorization header for the latest use of this nonce."""

    def hashed(*parts: str | bytes) -> str:
        data = b":".join(part.encode() if isinstance(part, str) else part for part in parts)
        return hashlib.new(_HASHES[nonce.algorithm], data).hexdigest()

    offer, uri, count = nonce.parameters, request.url.raw_path.decode(), f"{nonce.uses:08x}"
    offered_qop = offer.get("qop", "").lower().replace(",", " ").split()
    qop = next((each for each in ("auth", "auth-int") if each in offered_qop), None)
    quoted = {"username": username, "realm": offer.get("realm", ""), "nonce": offer["nonce"], "uri": uri}
    bare = {"algorithm": offer["algorithm"]} if "algorithm" in offer else {}
    ha1 = hashed(username, quoted["realm"], password)
    if offer.get("algorithm", "").lower().endswith("-sess"):
        ha1 = hashed(ha1, offer["nonce"], client_nonce)
        quoted["cnonce"] = client_nonce
    ha2 = hashed(request.method, uri, hashed(request.content)) if qop == "auth-int" else hashed(request.method, uri)
    if qop:
        quoted |= {"response": hashed(ha1, offer["nonce"], count, client_nonce, qop, ha2), "cnonce": client_nonce}
        bare |= {"qop": qop, "nc": count}
    else:
        quoted["response"] = hashed(ha1, offer["nonce"], ha2)
    if "opaque" in offer:
        quoted["opaque"] = offer["opaque"]
    fields = {name: f'"{email.utils.quote(value)}"' for name, value in quoted.items()} | bare
    return "Digest " + ", ".join(f"{name}={value}" for name, value in fields.items())
