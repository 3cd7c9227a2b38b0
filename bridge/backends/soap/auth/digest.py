"""HTTP Digest (RFC 7616). The challenge is drawn by a request that holds no call."""

import hashlib
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from bridge.backends.interface import CallAgain, LoginRefused, NotSent, WriteChallenged
from bridge.backends.soap.auth.challenges import challenges, parameters, refusal, require_service
from bridge.backends.soap.wire.http.request import Origin, Request
from bridge.backends.soap.wire.http.response import Response

if TYPE_CHECKING:
    from bridge.backends.soap.wire.http.line import Line

_HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}
"""The strongest first."""
_IDLE = 32
_FRESH = 10.0
"""Seconds for which a nonce that has yet to let us in is taken to be still good."""


@dataclass
class Nonce:
    offer: dict[str, str]
    uses: int = 0
    has_worked: bool = False
    since: float = field(default_factory=time.time)

    @property
    def algorithm(self) -> str:
        return self.offer.get("algorithm", "MD5").upper().removesuffix("-SESS")


class Digest:
    """For one origin. A nonce serves one request at a time, since strict servers want its uses to arrive in order."""

    def __init__(self, account: Callable[[], tuple[str, str]]) -> None:
        self._account = account
        self._lock = threading.Lock()
        self._idle: deque[Nonce] = deque(maxlen=_IDLE)
        # Where nonces come from a clock, two challenges may hold the same one, and must then share its count.
        self._known: WeakValueDictionary[str, Nonce] = WeakValueDictionary()
        self._unasked: set[str] = set()
        """The URLs at which an empty request draws no challenge."""
        self._in_doubt = False
        """Whether the last answer was turned away with no word that its nonce was stale."""

    def send(self, request: Request, line: "Line") -> Response:
        # A write gets a nonce of its own, wherever an empty request draws one, so that it meets no expired one.
        nonce = None if line.for_write and request.url not in self._unasked else self._take()
        if nonce is None:
            if request.url in self._unasked:
                return self._unannounced(request, line)
            response = line.handshake(request.emptied())
            if response.status != 401:
                if request.method == "GET":
                    return response
                require_service(response, request.origin)
                self._unasked.add(request.url)
                line.hang_up()
                return self._unannounced(request, line)
            nonce = self._offered(response, request.origin)
            if line.for_write or not line.is_open:
                line.hang_up()
        return self._answer(request, line, nonce)

    def _answer(self, request: Request, line: "Line", nonce: Nonce) -> Response:
        with self._lock:
            nonce.uses = count = nonce.uses + 1
        is_fresh = not nonce.has_worked and time.time() < nonce.since + _FRESH
        # An agent may be too slow for its nonce ever to be fresh, and would try a wrong password without end.
        is_decisive = is_fresh or (line.for_write and self._in_doubt)
        header = authorization(request, *self._account(), nonce, count, secrets.token_hex(16))
        response = line.send(request.adding({"Authorization": header}))
        if response.status != 401:
            nonce.has_worked, self._in_doubt = True, False
            following = parameters(response.headers.get("authentication-info", "")).get("nextnonce")
            self._idle.append(self._shared({**nonce.offer, "nonce": following}) if following else nonce)
            return response
        self._forget_used()
        is_stale = any(each.parameters.get("stale", "").lower() == "true" for each in challenges(response))
        # Not every server says "stale" of a nonce that has expired.
        self._in_doubt = not is_stale
        if is_decisive and not is_stale:
            raise refusal(response, request.origin, "digest")
        raise self._challenged(response, request.origin, line)

    def _unannounced(self, request: Request, line: "Line") -> Response:
        response = line.send(request)
        if response.status == 401:
            raise self._challenged(response, request.origin, line)
        return response

    def _challenged(self, response: Response, origin: Origin, line: "Line") -> NotSent:
        """Keeps the challenge for the next call."""
        self._idle.append(self._offered(response, origin))
        message = f"{origin} turned the call away untouched, and asked for a new Digest answer."
        return WriteChallenged(message) if line.for_write else CallAgain(message)

    def _forget_used(self) -> None:
        """One has expired, and the others are no younger."""
        with self._lock:
            self._idle = deque((nonce for nonce in list(self._idle) if not nonce.uses), _IDLE)

    def _take(self) -> Nonce | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _offered(self, response: Response, origin: Origin) -> Nonce:
        offers = [Nonce(each.parameters) for each in challenges(response) if each.scheme == "digest"]
        if not offers:
            raise refusal(response, origin, "digest")
        usable = [each for name in _HASHES for each in offers if each.algorithm == name and "nonce" in each.offer]
        if not usable:
            raise LoginRefused(f"{origin} asks for a kind of Digest that is not MD5, SHA-256 or SHA-512-256.")
        return self._shared(usable[0].offer)

    def _shared(self, offer: dict[str, str]) -> Nonce:
        with self._lock:
            return self._known.setdefault(offer["nonce"], Nonce(offer))


def authorization(request: Request, username: str, password: str, nonce: Nonce, count: int, own_nonce: str) -> str:
    def hashed(*parts: str | bytes) -> str:
        data = b":".join(part.encode() if isinstance(part, str) else part for part in parts)
        return hashlib.new(_HASHES[nonce.algorithm], data).hexdigest()

    offer, realm, number = nonce.offer, nonce.offer.get("realm", ""), f"{count:08x}"
    qualities = offer.get("qop", "").lower().replace(",", " ").split()
    quality = next((each for each in ("auth", "auth-int") if each in qualities), None)
    key = hashed(username, realm, password)
    if per_session := offer.get("algorithm", "").lower().endswith("-sess"):
        key = hashed(key, offer["nonce"], own_nonce)
    what = hashed(request.method, request.target, *([hashed(request.body)] if quality == "auth-int" else []))
    proof = hashed(key, offer["nonce"], *([number, own_nonce, quality] if quality else []), what)
    quoted = {"username": username, "realm": realm, "nonce": offer["nonce"], "uri": request.target, "response": proof}
    quoted |= {"opaque": offer["opaque"]} if "opaque" in offer else {}
    quoted |= {"cnonce": own_nonce} if quality or per_session else {}
    fields = [f"{name}={_quoted(value)}" for name, value in quoted.items()]
    fields += [f"algorithm={offer['algorithm']}"] if "algorithm" in offer else []
    fields += [f"qop={quality}", f"nc={number}"] if quality else []
    return f"Digest {', '.join(fields)}"


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
