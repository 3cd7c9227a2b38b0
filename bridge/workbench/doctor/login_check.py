"""Check that the backend accepts the credentials, without calling any operation but the login."""

from contextlib import closing, suppress

from bridge.backends.interface import CallAgain, CallError, ConfiguredBackend
from bridge.backends.soap.auth.challenges import login_refusal
from bridge.backends.soap.auth.http_credentials import HTTP_SCHEMES, HttpCredentials, untrusted_origin
from bridge.backends.soap.auth.login import AuthenticatedBackend
from bridge.backends.soap.wire.messages import Response, origin_of
from bridge.settings import Settings
from bridge.workbench.doctor.check_result import CheckResult, Status


async def check(
    settings: Settings, credentials: HttpCredentials, backend: ConfiguredBackend, anonymous: Response | None
) -> CheckResult:
    """`anonymous` is the endpoint's answer to a GET without credentials."""
    if credentials.rejection:
        return CheckResult("login", Status.FAILED, str(credentials.rejection))
    if anonymous is None:
        return CheckResult("login", Status.SKIPPED, "It is checked once the backend answers.")
    url, timeout = backend.endpoint, settings.backend.timeout
    try:
        if credentials.schemes and not credentials.trusts(origin_of(url)):
            raise untrusted_origin(origin_of(url))
        login = settings.auth.login
        if login and isinstance(backend, AuthenticatedBackend):
            await backend.log_in(timeout)
            return CheckResult("login", Status.OK, f"{login.operation} opened a session.")
        return _check_http_login(credentials, url, timeout, anonymous)
    except CallError as error:
        return CheckResult("login", Status.FAILED, credentials.vault.masker.mask_excerpt(str(error)))


def _check_http_login(credentials: HttpCredentials, url: str, timeout: float, anonymous: Response) -> CheckResult:
    http_schemes = [name for name in credentials.schemes if name in HTTP_SCHEMES]
    if not http_schemes and anonymous.status == 401:
        status = Status.WARNING if credentials.schemes else Status.FAILED  # calls may get in where a GET does not
        refused = login_refusal(anonymous.headers, anonymous.body, origin_of(url), "")
        return CheckResult("login", status, str(refused))
    if not credentials.schemes:
        return CheckResult("login", Status.SKIPPED, "None is set, and a GET was asked for none.")
    untried = [name for name in credentials.schemes if name not in http_schemes]
    method = _protected_method(credentials, url, timeout, anonymous) if http_schemes else None
    if method is None:
        return CheckResult("login", Status.SKIPPED, _needs_a_call(credentials.schemes))
    status_code = _status_with_credentials(credentials, method, url, timeout)
    if status_code == 403:
        advice = "Check them under [auth], and the account's rights; it may also forbid anything but a real call."
        return CheckResult("login", Status.WARNING, f"The backend answers HTTP 403 with the credentials too. {advice}")
    message = f"The backend asks for a login, and accepts {' and '.join(http_schemes)} (HTTP {status_code})."
    return CheckResult("login", Status.OK, f"{message} {_needs_a_call(untried)}" if untried else message)


def _protected_method(credentials: HttpCredentials, url: str, timeout: float, anonymous: Response) -> str | None:
    """The HTTP method that is refused without credentials, if any: only such a request can show that they work."""
    if anonymous.status in (401, 403):
        return "GET"
    with closing(credentials.anonymous_client()) as http, suppress(CallError):
        if http.probe("POST", url, timeout).status in (401, 403):
            return "POST"
    return None


def _status_with_credentials(credentials: HttpCredentials, method: str, url: str, timeout: float) -> int:
    with closing(credentials.client()) as http:
        with suppress(CallAgain):  # a nonce from fetching the WSDL may have expired
            return http.probe(method, url, timeout).status
        return http.probe(method, url, timeout).status


def _needs_a_call(schemes: list[str]) -> str:
    return (
        f"Only an operation can show whether it accepts {' and '.join(schemes)}: try a read with `legacy-bridge call`."
    )
