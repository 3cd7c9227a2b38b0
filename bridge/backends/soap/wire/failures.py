"""The one place where what went wrong on the wire becomes a `CallError`.

A message names the origin alone, because the rest of a URL can hold a password, a key or a session.
"""

import socket

from bridge.backends.interface import (
    BadReply,
    CallError,
    CutOff,
    LoginRefused,
    NotSent,
    ReplyTooLarge,
    SentTooLate,
    TimedOut,
)

# A server sends these alerts only from within a handshake, so it has not acted on the request.
_CERTIFICATE_ALERTS = (
    "ALERT_CERTIFICATE_REQUIRED", "ALERT_UNKNOWN_CA", "ALERT_BAD_CERTIFICATE", "ALERT_UNSUPPORTED_CERTIFICATE",
    "ALERT_CERTIFICATE_EXPIRED", "ALERT_CERTIFICATE_REVOKED", "ALERT_CERTIFICATE_UNKNOWN",
)  # fmt: skip
_SIGNS_OF_AGE = (
    "PROTOCOL_VERSION", "UNSUPPORTED_PROTOCOL", "TOO_SMALL", "LEGACY", "WRONG_SIGNATURE_TYPE", "HANDSHAKE_FAILURE",
)  # fmt: skip


class Rejected(LoginRefused):
    """Credentials were shown and turned down, which may have counted against the account."""


class Unusable(Exception):
    """A URL or header cannot be sent. The message is a clause that says why, without quoting a value."""


class Overdue(Exception):
    """The send-by time of a write has passed."""


class Malformed(Exception):
    """A reply cannot be read. The message is a clause that says why, without quoting the reply."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Oversized(Exception):
    def __init__(self, limit: int, status: int) -> None:
        super().__init__(limit, status)
        self.limit = limit
        self.status = status


def unusable(error: Unusable) -> NotSent:
    return NotSent(f"Nothing was sent, because {error}.")


def before_sending(error: OSError | Overdue, origin: str, timeout: float) -> NotSent:
    if isinstance(error, Overdue):
        return SentTooLate(f"Nothing was sent to {origin}, because the time for sending this write had passed.")
    if _reason(error).endswith(_CERTIFICATE_ALERTS):
        return _certificate_refused(error, origin)
    return NotSent(f"Nothing was sent to {origin}, because {_why_unreachable(error, timeout)}.")


def after_sending(error: OSError | EOFError | Malformed | Oversized, origin: str, timeout: float) -> CallError:
    if isinstance(error, Oversized):
        message = f"The reply from {origin} is larger than the limit of {error.limit:,} bytes."
        return ReplyTooLarge(message, status=error.status)
    if isinstance(error, Malformed):
        return BadReply(f"The reply from {origin} cannot be read, because {error}.", status=error.status)
    if isinstance(error, TimeoutError):
        return TimedOut(f"No complete reply came from {origin} within {timeout:g} s.")
    if isinstance(error, OSError) and _reason(error).endswith(_CERTIFICATE_ALERTS):
        return _certificate_refused(error, origin)  # TLS 1.3 lets a client speak before it hears the verdict
    cause = f" ({_words(error)})" if isinstance(error, OSError) else ""
    return CutOff(f"The connection to {origin} ended before the whole reply had arrived{cause}.")


def before_the_call(error: CallError) -> NotSent:
    """Whatever went wrong on the way to being let in, the call itself has not left."""
    return (
        error if isinstance(error, NotSent) else NotSent(f"The call was not sent, because logging in failed. {error}")
    )


def proxy_unreachable(error: OSError, proxy: str, timeout: float) -> NotSent:
    cause = _why_unreachable(error, timeout)
    return NotSent(f"Nothing was sent through the proxy {proxy}, because {cause}. Check url under [auth.proxy].")


def no_tunnel(proxy: str, origin: str, cause: str) -> NotSent:
    return NotSent(f"Nothing was sent to {origin}, because the proxy {proxy} opened no tunnel to it ({cause}).")


def proxy_wants_login(proxy: str, tried: bool, offer: str) -> LoginRefused:
    if offer and "basic" not in offer.lower():
        return LoginRefused(
            f"The proxy {proxy} does not take Basic, the only proxy login that the bridge has. "
            "Use a local relay that logs in to it, or have the backend's host let through."
        )
    if tried:
        return Rejected(f"The proxy {proxy} refused the login. Check username and password under [auth.proxy].")
    return LoginRefused(f"The proxy {proxy} needs a login. Set username and password under [auth.proxy].")


def dead_redirect(error: NotSent, origin: str, status: int) -> BadReply:
    """Never `NotSent`: the request that drew the redirect did leave."""
    return BadReply(f"{origin} answered with a redirect that cannot be followed. {error}", status=status)


def endless_redirects(origin: str, status: int, followed: int) -> BadReply:
    return BadReply(f"{origin} was still redirecting after {followed} redirects.", status=status)


def _certificate_refused(error: OSError, origin: str) -> LoginRefused:
    return LoginRefused(
        f"{origin} needs a client certificate that it trusts ({_words(error)}). "
        "Check certificate and key under [auth.tls]."
    )


def _why_unreachable(error: OSError, timeout: float) -> str:
    import ssl

    if isinstance(error, socket.gaierror):
        return f"its host name could not be resolved ({_words(error)})"
    if isinstance(error, TimeoutError):
        return f"no connection was established within {timeout:g} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        return f"its TLS certificate is not trusted ({cause}){_certificate_advice(cause)}"
    if any(sign in _reason(error) for sign in _SIGNS_OF_AGE):
        certificate = ", or a client certificate" * ("HANDSHAKE_FAILURE" in _reason(error))
        return f"the TLS handshake failed ({_words(error)}); it may need allow_old = true{certificate} under [auth.tls]"
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({_words(error)})"
    return f"the connection failed ({_words(error)})"


def _certificate_advice(cause: str) -> str:
    if "mismatch" in cause:
        return "; call it by a host name that its certificate holds"
    if "expired" in cause or "not yet valid" in cause:
        return "; have it renewed, or correct this machine's clock"
    if "too weak" in cause or "too small" in cause:
        return "; have it replaced, or set allow_old = true under [auth.tls]"
    return "; if a private CA issued it, set ca under [auth.tls]"


def _reason(error: OSError) -> str:
    """OpenSSL's name for the error, if it is one of TLS."""
    return getattr(error, "reason", None) or ""


def _words(error: OSError) -> str:
    return _reason(error).replace("_", " ").lower() or error.strerror or type(error).__name__
