"""The kinds of `CallError` that only the SOAP backend tells apart."""

from bridge.backends.interface import CallError, CutOff, LoginRefused, NotSent


class CredentialsRejected(LoginRefused):
    """Credentials were sent and turned down, which may have counted towards locking the account."""


class Misconfigured(NotSent):
    """The backend could not be reached, and the message names the setting that would help."""


class StaleConnection(CutOff):
    """A reused connection still held bytes that the server had sent after its previous reply."""


def during_login(error: CallError) -> NotSent:
    """Whatever went wrong while logging in, the call itself has not left."""
    if isinstance(error, NotSent):
        return error
    return NotSent(f"The call was not sent, because logging in failed. {error}")
