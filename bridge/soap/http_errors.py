"""The one place where what went wrong on the wire becomes a `CallError`.

A message names the origin alone, because the rest of a URL can hold a password, a key or a session.
"""

import socket

from bridge.backend import BadReply, CallError, CutOff, NotSent, ReplyTooLarge, SentTooLate, TimedOut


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
    return NotSent(f"Nothing was sent to {origin}, because {_why_unreachable(error, timeout)}.")


def after_sending(error: OSError | EOFError | Malformed | Oversized, origin: str, timeout: float) -> CallError:
    if isinstance(error, Oversized):
        message = f"The reply from {origin} is larger than the limit of {error.limit:,} bytes."
        return ReplyTooLarge(message, status=error.status)
    if isinstance(error, Malformed):
        return BadReply(f"The reply from {origin} cannot be read, because {error}.", status=error.status)
    if isinstance(error, TimeoutError):
        return TimedOut(f"No complete reply came from {origin} within {timeout:g} s.")
    cause = f" ({_words(error)})" if isinstance(error, OSError) else ""
    return CutOff(f"The connection to {origin} ended before the whole reply had arrived{cause}.")


def dead_redirect(error: NotSent, origin: str, status: int) -> BadReply:
    """Never `NotSent`: the request that drew the redirect did leave."""
    return BadReply(f"{origin} answered with a redirect that cannot be followed. {error}", status=status)


def endless_redirects(origin: str, status: int, followed: int) -> BadReply:
    return BadReply(f"{origin} was still redirecting after {followed} redirects.", status=status)


def _why_unreachable(error: OSError, timeout: float) -> str:
    import ssl

    if isinstance(error, socket.gaierror):
        return f"its host name could not be resolved ({_words(error)})"
    if isinstance(error, TimeoutError):
        return f"no connection was established within {timeout:g} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({_words(error)})"
    return f"the connection failed ({_words(error)})"


def _words(error: OSError) -> str:
    tls_reason: str | None = getattr(error, "reason", None)
    if tls_reason:
        return tls_reason.replace("_", " ").lower()
    return error.strerror or type(error).__name__
