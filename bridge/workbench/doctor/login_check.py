"""Whether the backend lets the bridge in, as far as that shows without calling anything but the login."""

from contextlib import closing, suppress

from bridge.backends.interface import CallAgain, CallError
from bridge.backends.soap.auth.challenges import refusal
from bridge.backends.soap.auth.http_credentials import IN_HTTP, HttpCredentials, not_our_own
from bridge.backends.soap.auth.login import LoggedIn
from bridge.backends.soap.wire.http.request import origin_of
from bridge.backends.soap.wire.transport import Response
from bridge.settings import Settings
from bridge.workbench.doctor.check_result import CheckResult, Status


async def check(
    settings: Settings, access: HttpCredentials, backend: LoggedIn, to_a_stranger: Response | None
) -> CheckResult:
    """`to_a_stranger` is the endpoint's answer to a GET without credentials."""
    if access.rejection:
        return CheckResult("login", Status.FAILED, str(access.rejection))
    if to_a_stranger is None:
        return CheckResult("login", Status.SKIPPED, "It is checked once the backend answers.")
    url, timeout = backend.endpoint, settings.backend.timeout
    try:
        if access.schemes and not access.owns(url):
            raise not_our_own(origin_of(url))
        if login := settings.auth.login:
            await backend.log_in(timeout)
            return CheckResult("login", Status.OK, f"{login.operation} opened a session.")
        return _without_a_call(access, url, timeout, to_a_stranger)
    except CallError as error:
        return CheckResult("login", Status.FAILED, access.vault.masker.sentence(str(error)))


def _without_a_call(access: HttpCredentials, url: str, timeout: float, to_a_stranger: Response) -> CheckResult:
    in_http = [name for name in access.schemes if name in IN_HTTP]
    if not in_http and to_a_stranger.status == 401:
        status = Status.WARNING if access.schemes else Status.FAILED  # calls may get in where a GET does not
        return CheckResult("login", status, str(refusal(to_a_stranger, origin_of(url), "")))
    if not access.schemes:
        return CheckResult("login", Status.SKIPPED, "None is set, and a GET was asked for none.")
    untried = [name for name in access.schemes if name not in in_http]
    if not in_http or (method := _guarded_method(access, url, timeout, to_a_stranger)) is None:
        return CheckResult("login", Status.SKIPPED, _needs_a_call(access.schemes))
    if (status_code := _status_with_credentials(access, method, url, timeout)) == 403:
        advice = "Check them under [auth], and the account's rights; it may also forbid anything but a real call."
        return CheckResult("login", Status.WARNING, f"The backend answers HTTP 403 with the credentials too. {advice}")
    said = f"The backend asks for a login, and accepts {' and '.join(in_http)} (HTTP {status_code})."
    return CheckResult("login", Status.OK, f"{said} {_needs_a_call(untried)}" if untried else said)


def _guarded_method(access: HttpCredentials, url: str, timeout: float, to_a_stranger: Response) -> str | None:
    """Credentials are proved only by a request that is refused without them."""
    if to_a_stranger.status in (401, 403):
        return "GET"
    with closing(access.stranger()) as http, suppress(CallError):
        if http.knock("POST", url, timeout).status in (401, 403):
            return "POST"
    return None


def _status_with_credentials(access: HttpCredentials, method: str, url: str, timeout: float) -> int:
    with closing(access.client()) as http:
        with suppress(CallAgain):  # a nonce from fetching the WSDL may have expired
            return http.knock(method, url, timeout).status
        return http.knock(method, url, timeout).status


def _needs_a_call(schemes: list[str]) -> str:
    return (
        f"Only an operation can show whether it accepts {' and '.join(schemes)}: try a read with `legacy-bridge call`."
    )
