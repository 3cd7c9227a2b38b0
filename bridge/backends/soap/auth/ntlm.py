"""NTLM, which logs a connection in. Its first leg holds no call, and its second is the call itself."""

import base64
import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING

import spnego
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from spnego.channel_bindings import GssChannelBindings

from bridge.backends.interface import CallAgain, LoginRefused
from bridge.backends.soap.auth.challenges import challenges, refusal, require_service
from bridge.backends.soap.wire.http.request import Request
from bridge.backends.soap.wire.http.response import Response

if TYPE_CHECKING:
    from bridge.backends.soap.wire.http.line import Line


class Ntlm:
    """For one origin."""

    def __init__(self, account: Callable[[], tuple[str, str]]) -> None:
        self._account = account
        self._scheme = "NTLM"
        self._lasts = True
        """Whether a login serves later requests on its connection."""

    def send(self, request: Request, line: "Line") -> Response:
        if not (line.connection().logged_in and self._lasts):
            return self._log_in(request, line)
        response = line.send(request)
        if response.status == 401:
            self._lasts = False
            raise CallAgain(f"{request.origin} turned the call away untouched, and asked for a new NTLM login.")
        return response

    def _log_in(self, request: Request, line: "Line") -> Response:
        context = self._context(request, line)
        opening, scheme = context.step(), self._scheme
        response = line.handshake(_bearing(request.emptied(), scheme, opening))
        offered = {each.scheme for each in challenges(response)}
        if response.status == 401 and scheme == "NTLM" and "ntlm" not in offered and "negotiate" in offered:
            self._scheme = scheme = "Negotiate"  # Windows takes NTLM's messages under that name too
            response = line.handshake(_bearing(request.emptied(), scheme, opening))
        if response.status != 401:
            if request.method == "GET":
                return response
            require_service(response, request.origin)
            line.hang_up()
            return _unannounced(request, line)
        request = _bearing(request, scheme, _proof(context, response, scheme, request))
        if not line.is_open:
            raise LoginRefused(
                f"{request.origin} closed the connection in the middle of the NTLM login. "
                "NTLM needs keep-alive, on the server and on any proxy before it."
            )
        line.connection().logged_in = True
        response = line.send(request)
        if response.status == 401:
            line.hang_up()
            raise refusal(response, request.origin, "ntlm")
        self._lasts &= response.headers.get("persistent-auth", "").lower() != "false"
        return response

    def _context(self, request: Request, line: "Line") -> spnego.ContextProxy:
        certificate = line.connection().certificate
        return spnego.client(
            *self._account(),
            hostname=request.origin.host,
            service="http",
            channel_bindings=_bindings(certificate) if certificate else None,
            protocol="ntlm",
            options=spnego.NegotiateOptions.use_ntlm,  # the same code on every system
        )


def _unannounced(request: Request, line: "Line") -> Response:
    """An NTLM challenge ends with its connection, so one that only a call draws cannot be kept for the next."""
    response = line.send(request)
    if response.status == 401 and any(each.scheme in ("ntlm", "negotiate") for each in challenges(response)):
        raise LoginRefused(
            f"{request.origin} asks for NTLM only once it has the call, so logging in would send each call twice. "
            "Have it ask on an empty POST too, or use another login under [auth]."
        )
    return response


def _bearing(request: Request, scheme: str, token: bytes | None) -> Request:
    return request.adding({"Authorization": f"{scheme} {base64.b64encode(token or b'').decode()}"})


def _proof(context: spnego.ContextProxy, response: Response, scheme: str, request: Request) -> bytes | None:
    token = next((each.token for each in challenges(response) if each.scheme == scheme.lower() and each.token), None)
    if token is None:
        raise refusal(response, request.origin, "ntlm")
    try:
        return context.step(base64.b64decode(token))
    except Exception:  # the parser fails in many ways on a damaged message
        raise LoginRefused(
            f"{request.origin} sent a challenge that is not NTLM. If it takes only Kerberos, ask for NTLM or Basic."
        ) from None


def _bindings(certificate: bytes) -> GssChannelBindings | None:
    """Ties the login to the server's certificate (RFC 5929), as Windows' Extended Protection demands."""
    try:
        algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    except UnsupportedAlgorithm:
        algorithm = None
    except ValueError:  # OpenSSL takes some certificates that are not strict DER
        return None
    name = algorithm.name if algorithm and algorithm.name not in ("md5", "sha1") else "sha256"
    return GssChannelBindings(application_data=b"tls-server-end-point:" + hashlib.new(name, certificate).digest())
