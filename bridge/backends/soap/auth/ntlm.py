"""NTLM as an httpx2 auth flow. It logs in a connection: the first request is empty, and the second is the call."""

import base64
import hashlib
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass

import httpx2
import spnego
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from spnego.channel_bindings import GssChannelBindings

from bridge.backends.interface import CallAgain, LoginRefused
from bridge.backends.soap.auth.challenges import is_refusal, login_refusal, parse_challenges, require_available
from bridge.backends.soap.wire.connections import MAX_IDLE_SECONDS, ConnectionAuth
from bridge.backends.soap.wire.exchange import CERTIFICATE, REQUEST, handshake_request
from bridge.backends.soap.wire.messages import Origin


@dataclass
class _ServerTraits:
    """What has been learnt about the server, shared by all connections to it."""

    scheme: str = "NTLM"
    login_persists: bool = True
    """Whether a login also serves later requests on its connection."""


class NtlmAuth(ConnectionAuth):
    def __init__(self, origin: Origin, account: Callable[[], tuple[str, str]]) -> None:
        self._origin = origin
        self._account = account
        self._server = _ServerTraits()
        self._is_logged_in: Callable[[], bool] = lambda: False

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        if not (self._server.login_persists and self._is_logged_in()):
            yield from self._log_in(request)
            return
        response = yield request
        if _is_refused(request, response):
            self._server.login_persists = False
            raise CallAgain(f"{self._origin} turned the call away untouched, and asked for a new NTLM login.")
        self._remember_connection(response)

    def _log_in(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        options = spnego.NegotiateOptions.use_ntlm  # the same code on every system
        context = spnego.client(*self._account(), self._origin.host, "http", protocol="ntlm", options=options)
        opening, scheme = context.step(), self._server.scheme
        response = yield _with_token(handshake_request(request), scheme, opening)
        offered = _offered_tokens(response)
        if response.status_code == 401 and scheme == "NTLM" and "ntlm" not in offered and "negotiate" in offered:
            self._server.scheme = scheme = "Negotiate"  # Windows takes NTLM's messages under that name too
            response = yield _with_token(handshake_request(request), scheme, opening)
        if response.status_code != 401:
            if request.method != "GET":
                require_available(response, self._origin)
                yield from self._send_unchallenged(request)
            return
        proof = self._answer(context, response, scheme)
        if not _connection_is_open(response):
            raise LoginRefused(
                f"{self._origin} closed the connection in the middle of the NTLM login. "
                "NTLM needs keep-alive, on the server and on any proxy before it."
            )
        response = yield _with_token(request, scheme, proof)
        if _is_refused(request, response):
            raise login_refusal(response.headers, response.content, self._origin, "ntlm")
        if response.headers.get("persistent-auth", "").lower() == "false":
            self._server.login_persists = False
        self._remember_connection(response)

    def _send_unchallenged(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        """The empty request drew no challenge. One that only a call draws dies with its connection, and is no use."""
        response = yield request
        if _is_refused(request, response) and _offered_tokens(response).keys() & {"ntlm", "negotiate"}:
            raise LoginRefused(
                f"{self._origin} asks for NTLM only once it has the call, so logging in would send each call twice. "
                "Have it ask on an empty POST too, or use another login under [auth]."
            )

    def _answer(self, context: spnego.ContextProxy, challenge: httpx2.Response, scheme: str) -> bytes | None:
        token = _offered_tokens(challenge).get(scheme.lower())
        if not token:
            raise login_refusal(challenge.headers, challenge.content, self._origin, "ntlm")
        certificate = challenge.extensions[CERTIFICATE]
        bindings = _channel_bindings(certificate) if certificate else None
        try:
            return context.step(base64.b64decode(token), channel_bindings=bindings)
        except Exception:  # the parser fails in many ways on a damaged message
            raise LoginRefused(
                f"{self._origin} sent a challenge that is not NTLM. If it takes only Kerberos, ask for NTLM or Basic."
            ) from None

    def _remember_connection(self, response: httpx2.Response) -> None:
        """The login lasts while httpx2 would still reuse this connection."""
        stream = response.extensions["network_stream"]
        expires = time.monotonic() + MAX_IDLE_SECONDS - 1
        self._is_logged_in = lambda: time.monotonic() < expires and not stream.get_extra_info("is_readable")


def _connection_is_open(response: httpx2.Response) -> bool:
    """An idle connection is readable only when it has been closed."""
    return not response.extensions["network_stream"].get_extra_info("is_readable")


def _offered_tokens(response: httpx2.Response) -> dict[str, str]:
    """The token of each scheme that the server offers; empty where it sent none."""
    tokens: dict[str, str] = {}
    for challenge in parse_challenges(response.headers):
        tokens[challenge.scheme] = tokens.get(challenge.scheme) or challenge.token
    return tokens


def _is_refused(request: httpx2.Request, response: httpx2.Response) -> bool:
    return is_refusal(response.status_code, response.content, is_write=request.extensions[REQUEST].is_write)


def _with_token(request: httpx2.Request, scheme: str, token: bytes | None) -> httpx2.Request:
    request.headers["Authorization"] = f"{scheme} {base64.b64encode(token or b'').decode()}"
    return request


def _channel_bindings(certificate: bytes) -> GssChannelBindings | None:
    """Ties the login to the server's certificate (RFC 5929), as Windows' Extended Protection demands."""
    try:
        algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    except UnsupportedAlgorithm:
        algorithm = None
    except ValueError:  # OpenSSL takes some certificates that are not strict DER
        return None
    name = algorithm.name if algorithm and algorithm.name not in ("md5", "sha1") else "sha256"
    return GssChannelBindings(application_data=b"tls-server-end-point:" + hashlib.new(name, certificate).digest())
