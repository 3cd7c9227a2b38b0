"""The one place where an error of httpx2 becomes a `CallError`.

Messages name only the origin of a URL, and never quote the library's own text: either could hold a secret.
"""

import ctypes
import os
import socket
import ssl
import sys
import zlib

import httpx2

from bridge.backends.interface import (
    BadReply,
    CallError,
    CredentialsRejected,
    CutOff,
    LoginRefused,
    Misconfigured,
    NotSent,
    ReplyTooLarge,
    TimedOut,
)
from bridge.backends.soap.wire.messages import Origin, Request, origin_of

# A server sends these alerts only from within a TLS handshake, so it has not acted on the request.
_CERTIFICATE_ALERTS = (
    "ALERT_CERTIFICATE_REQUIRED", "ALERT_UNKNOWN_CA", "ALERT_BAD_CERTIFICATE", "ALERT_UNSUPPORTED_CERTIFICATE",
    "ALERT_CERTIFICATE_EXPIRED", "ALERT_CERTIFICATE_REVOKED", "ALERT_CERTIFICATE_UNKNOWN",
)  # fmt: skip
_OLD_TLS_REASONS = (
    "PROTOCOL_VERSION", "UNSUPPORTED_PROTOCOL", "TOO_SMALL", "LEGACY", "WRONG_SIGNATURE_TYPE", "HANDSHAKE_FAILURE",
)  # fmt: skip
# httpx2 has one exception for a reply that ends early and one that is malformed. Only its text tells them apart.
_ENDED_EARLY = ("Server disconnected", "peer closed connection", "peer unexpectedly closed")
_MALFORMED_HEAD = (
    "it is not HTTP, or its status line, Content-Length or other headers are malformed: "
    "check the port, and whether the URL needs https://"
)
# Why a certificate could not be verified: OpenSSL's codes, and in hexadecimal those of Windows.
_WRONG_HOST, _OUT_OF_DATE, _TOO_WEAK = (62, 64, 0x800B010F), (9, 10, 0x800B0101), (66, 67, 68)


def before_sending(error: Exception, request: Request, handshake: ssl.SSLObject | None) -> NotSent:
    """`handshake` is the TLS connection that was being set up, if any."""
    cause = _os_error(error)
    reason = _tls_reason(cause)
    start = f"Nothing was sent to {request.origin}, because"
    if reason.endswith(_CERTIFICATE_ALERTS):
        return _client_certificate_refused(cause, request.origin)
    if isinstance(cause, ssl.SSLCertVerificationError):
        why = getattr(cause, "verify_message", str(cause)).rstrip(".")
        return _untrusted(f"{start} its TLS certificate is not trusted ({why})", getattr(cause, "verify_code", 0))
    if handshake and _ended_at_client_certificate(handshake, cause):
        return _client_certificate_refused(cause, request.origin)
    failed = f"{start} {_why_unreachable(cause, request)}"
    if any(sign in reason for sign in _OLD_TLS_REASONS):
        return Misconfigured(f"{failed}; it may need allow_old = true under [auth.tls].")
    return NotSent(f"{failed}.")


def after_sending(error: Exception, request: Request, status: int | None) -> CallError:
    """`status` is that of the reply, if its headers had arrived."""
    if isinstance(error, TimeoutError):
        return TimedOut(f"No complete reply came from {request.origin} within {request.deadline.timeout:g} s.")
    if isinstance(error, httpx2.RemoteProtocolError) and not str(error).startswith(_ENDED_EARLY):
        return unreadable(request, "its chunked encoding is broken" if status else _MALFORMED_HEAD, status)
    if isinstance(error, httpx2.DecodingError) and isinstance(error.__cause__, zlib.error):
        return unreadable(request, "its compressed data is corrupt, or other bytes follow it", status)
    cause = _os_error(error)
    if _tls_reason(cause).endswith(_CERTIFICATE_ALERTS):  # TLS 1.3 lets a client send before it hears the verdict
        return _client_certificate_refused(cause, request.origin)
    detail = f" ({_describe(cause)})" if cause else ""
    ended = f"The connection to {request.origin} ended before the whole reply had arrived{detail}"
    if "HANDSHAKE_FAILURE" in _tls_reason(cause):  # of a second handshake, which some servers start for some paths
        return CutOff(f"{ended}; it may need a client certificate under [auth.tls].")
    return CutOff(f"{ended}.")


def unreadable(request: Request, reason: str, status: int | None) -> BadReply:
    return BadReply(f"The reply from {request.origin} cannot be read, because {reason}.", status=status)


def too_large(request: Request, status: int) -> ReplyTooLarge:
    message = f"The reply from {request.origin} is larger than the limit of {request.max_reply_bytes:,} bytes."
    return ReplyTooLarge(message, status=status)


def proxy_unreachable(error: Exception, proxy: httpx2.Proxy, request: Request) -> NotSent:
    cause = _why_unreachable(_os_error(error), request)
    return Misconfigured(
        f"Nothing was sent through the proxy {_origin(proxy)}, because {cause}. Check url under [auth.proxy]."
    )


def no_tunnel(proxy: httpx2.Proxy, status: int | None, headers: httpx2.Headers, request: Request) -> NotSent:
    if status == 407:
        return proxy_login_refused(proxy, headers)
    cause = "it gave no HTTP answer" if status is None else f"HTTP {status}"
    return NotSent(
        f"Nothing was sent to {request.origin}, because the proxy {_origin(proxy)} opened no tunnel to it ({cause})."
    )


def proxy_login_refused(proxy: httpx2.Proxy, headers: httpx2.Headers) -> LoginRefused:
    name = f"The proxy {_origin(proxy)}"
    if "basic" not in headers.get("proxy-authenticate", "basic").lower():
        return LoginRefused(
            f"{name} does not take Basic, the only proxy login that the bridge has. "
            "Use a local relay that logs in to it, or have the backend's host let through."
        )
    if "proxy-authorization" in proxy.headers:
        return CredentialsRejected(f"{name} refused the login. Check username and password under [auth.proxy].")
    return LoginRefused(f"{name} needs a login. Set username and password under [auth.proxy].")


def _origin(proxy: httpx2.Proxy) -> Origin:
    return origin_of(str(proxy.url))


def _ended_at_client_certificate(handshake: ssl.SSLObject, cause: OSError | None) -> bool:
    """Up to TLS 1.2, servers refuse a client with a general alert or with none at all.

    The stage tells instead: once a cipher is agreed, the client's certificate is all that is left to object to.
    """
    cipher, reason = handshake.cipher(), _tls_reason(cause)
    if cipher is None or cipher[1] == "TLSv1.3" or isinstance(cause, TimeoutError):
        return False
    return not reason or any(sign in reason for sign in ("HANDSHAKE_FAILURE", "ACCESS_DENIED", "EOF"))


def _client_certificate_refused(cause: OSError | None, origin: Origin) -> LoginRefused:
    return LoginRefused(
        f"{origin} needs a client certificate that it trusts ({_describe(cause)}). "
        "Check certificate and key under [auth.tls]."
    )


def _untrusted(problem: str, code: int) -> NotSent:
    if code in _WRONG_HOST:
        return NotSent(f"{problem}; call it by a host name that its certificate holds.")
    if code in _OUT_OF_DATE:
        return NotSent(f"{problem}; have it renewed, or correct this machine's clock.")
    if code in _TOO_WEAK:
        return Misconfigured(f"{problem}; have it replaced, or set allow_old = true under [auth.tls].")
    return Misconfigured(f"{problem}; if a private CA issued it, set ca under [auth.tls].")


def _why_unreachable(cause: OSError | None, request: Request) -> str:
    if isinstance(cause, socket.gaierror):
        return f"its host name could not be resolved ({_describe(cause)})"
    if isinstance(cause, TimeoutError):
        waited = f"no connection was established within {request.deadline.timeout:g} s"
        return f"{waited} (the host did not answer, or its name lookup timed out)"
    step = "TLS handshake" if isinstance(cause, ssl.SSLError) else "connection"
    return f"the {step} failed ({_describe(cause)})"


def _os_error(error: BaseException | None) -> OSError | None:
    """The error of the socket or of TLS, from under the layers that httpx2 and anyio wrap it in."""
    while error is not None:
        is_specific = isinstance(error, TimeoutError | ssl.SSLCertVerificationError) or getattr(error, "errno", None)
        if isinstance(error, OSError) and is_specific and not isinstance(error, ssl.SSLWantReadError):
            return error
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
    return None


def _tls_reason(cause: OSError | None) -> str:
    """OpenSSL's name for the error; empty if it is not one of TLS."""
    return getattr(cause, "reason", None) or ""


def _describe(cause: OSError | None) -> str:
    if cause is None:
        return "the server closed it"
    if isinstance(cause, ssl.SSLError | socket.gaierror) or not cause.errno:
        return _tls_reason(cause).replace("_", " ").lower() or cause.strerror or type(cause).__name__
    if sys.platform == "win32" and cause.winerror:  # there, os.strerror knows no error of a socket
        return ctypes.FormatError(cause.winerror).rstrip(".")
    return os.strerror(cause.errno)  # asyncio's own text names the address, not the cause
