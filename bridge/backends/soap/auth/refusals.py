"""Tell from a failed call whether the credentials were refused or the session has expired."""

from bridge.backends.declared_failures import declared_failure
from bridge.backends.fault_rules import FaultRules, matches
from bridge.backends.interface import (
    BadReply,
    CallError,
    CredentialsRejected,
    Fault,
    MixedReply,
    Reply,
    during_login,
    not_sent,
)
from bridge.contract.wording import clipped
from bridge.settings import Settings

_SECURITY_FAULTS = frozenset(
    {"failedauthentication", "invalidsecurity", "invalidsecuritytoken", "unsupportedsecuritytoken", "failedcheck"}
    | {"unsupportedalgorithm", "securitytokenunavailable", "messageexpired", "securityerror"}
)


class LoginFailures:
    def __init__(self, settings: Settings) -> None:
        self._auth = settings.auth
        self._faults = settings.faults
        self._rules = FaultRules.from_settings(settings, ())
        self._settings = settings

    def failure_in(self, operation: str, reply: Reply) -> Fault | None:
        """The failure that a normal reply declares for the whole call. If only a part failed, the login worked."""
        fault = None if reply.is_empty else declared_failure(self._settings.for_operation(operation), reply)
        return fault if fault and fault.is_certain and not isinstance(fault, MixedReply) else None

    def leaves_doubt(self, error: CallError) -> bool:
        """Whether the settings declare that a call may have taken effect before this fault, whatever else it says."""
        return isinstance(error, Fault) and self._rules.is_infrastructure(error)

    def is_expiry(self, error: CallError) -> bool:
        if self._auth.login is None:
            return False
        return isinstance(error, CredentialsRejected) or _matches(self._auth.login.expired, error)

    def rejection(self, error: CallError) -> CredentialsRejected | None:
        if isinstance(error, CredentialsRejected):
            return error
        if _matches(self._auth.refused, error):
            return CredentialsRejected(
                f"The backend refused the login ({_summary(error)}). Check the credentials under [auth]."
            )
        sections = [f"[auth.{name}]" for name in ("username_token", "signing") if getattr(self._auth, name)]
        if sections and isinstance(error, Fault) and _is_ws_security_fault(error):
            advice = f"Check {' and '.join(sections)}, and this machine's clock."
            return CredentialsRejected(f"The backend refused the WS-Security header ({_summary(error)}). {advice}")
        return None

    def for_login_call(self, error: CallError, operation: str) -> CallError:
        """What a failure of the login operation means for the call that needed it.

        Many servers answer a wrong password with a `Server` fault, so any fault is a refusal unless declared otherwise.
        """
        if not isinstance(error, Fault):
            return self.rejection(error) or during_login(error)
        if matches(self._faults.infrastructure, error) or error.retry_after is not None:
            message = f"The call was not sent, because {operation} failed ({_summary(error)})."
            return not_sent(message, error.retry_after)
        if matches(self._faults.busy, error):
            return error  # the guard slows down, and knows that it changed nothing
        return CredentialsRejected(
            f"{operation} refused the login ({_summary(error)}). Check arguments under [auth.login]."
        )


def _matches(patterns: list[str], error: CallError) -> bool:
    if isinstance(error, BadReply) and error.status:
        return matches(patterns, Fault(f"HTTP {error.status}", error.title or "", blame="server"))
    return isinstance(error, Fault) and matches(patterns, error)


def _is_ws_security_fault(fault: Fault) -> bool:
    """Subcodes of a server fault do not count: they may come from a system behind the backend, halfway through."""
    codes = (fault.code, *(fault.subcodes if fault.blame == "client" else ()))
    return any(code.lower() in _SECURITY_FAULTS for code in codes)


def _summary(error: CallError) -> str:
    return clipped(str(error).rstrip("."), 300)
