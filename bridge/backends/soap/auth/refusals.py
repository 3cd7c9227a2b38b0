"""What a failed call says about the login."""

from bridge.backends.declared_failures import failure_rules
from bridge.backends.fault_rules import matches
from bridge.backends.interface import BadReply, CallError, Fault, NotSent, Reply
from bridge.backends.soap.wire.failures import Rejected, before_the_call
from bridge.settings import Settings

_SECURITY_FAULTS = frozenset(
    {"failedauthentication", "invalidsecurity", "invalidsecuritytoken", "unsupportedsecuritytoken", "failedcheck"}
    | {"unsupportedalgorithm", "securitytokenunavailable", "messageexpired", "securityerror"}
)


class Verdicts:
    def __init__(self, settings: Settings) -> None:
        self._auth = settings.auth
        self._faults = settings.faults
        self._failures = failure_rules(settings)

    def failure_in(self, operation: str, reply: Reply) -> Fault | None:
        """One that a normal reply reports for the whole call. Where only a part failed, the rest was let in."""
        fault = self._failures[operation].fault(reply) if operation in self._failures else None
        return fault if fault and fault.blame == "client" else None

    def is_expiry(self, error: CallError) -> bool:
        if self._auth.login is None:
            return False
        return isinstance(error, Rejected) or _matches(self._auth.login.expired, error)

    def rejection(self, error: CallError) -> Rejected | None:
        if isinstance(error, Rejected):
            return error
        if _matches(self._auth.refused, error):
            return Rejected(f"The backend refused the login ({_said(error)}). Check the credentials under [auth].")
        sections = [f"[auth.{name}]" for name in ("username_token", "signing") if getattr(self._auth, name)]
        if sections and isinstance(error, Fault) and _is_about_security(error):
            advice = f"Check {' and '.join(sections)}, and this machine's clock."
            return Rejected(f"The backend refused the WS-Security header ({_said(error)}). {advice}")
        return None

    def of_login(self, error: CallError, operation: str) -> CallError:
        """Many stacks blame themselves for a wrong password, so any fault is a refusal unless declared otherwise."""
        if not isinstance(error, Fault):
            return self.rejection(error) or before_the_call(error)
        if matches(self._faults.infrastructure, error):
            return NotSent(f"The call was not sent, because {operation} failed ({_said(error)}).")
        if matches(self._faults.busy, error):
            return error  # the guard slows down, and knows that it changed nothing
        return Rejected(f"{operation} refused the login ({_said(error)}). Check arguments under [auth.login].")


def _matches(patterns: list[str], error: CallError) -> bool:
    if isinstance(error, BadReply) and error.status:
        return matches(patterns, Fault(f"HTTP {error.status}", error.title or "", blame="server"))
    return isinstance(error, Fault) and matches(patterns, error)


def _is_about_security(fault: Fault) -> bool:
    """Under a Receiver code, it may be about a system behind the backend, and so have come halfway through."""
    codes = (fault.code, *(fault.subcodes if fault.blame == "client" else ()))
    return any(code.lower() in _SECURITY_FAULTS for code in codes)


def _said(error: CallError) -> str:
    text = str(error).rstrip(".")
    return text if len(text) <= 300 else f"{text[:300]}..."
