"""The checks that only a SOAP service has: its secrets, WSDL, connection, TLS certificate and login."""

import asyncio
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from bridge.backends.interface import CallAgain, CallError, ConfiguredBackend, LoginRefused, Misconfigured
from bridge.backends.soap.auth.challenges import login_refusal
from bridge.backends.soap.auth.http_credentials import HTTP_SCHEMES, HttpCredentials, untrusted_origin
from bridge.backends.soap.auth.login import AuthenticatedBackend
from bridge.backends.soap.secrets.masking import SHORT_SECRET
from bridge.backends.soap.wire.messages import Origin, Response, Unsendable, origin_of
from bridge.backends.soap.wsdl.sources import is_remote, shown
from bridge.settings import Settings
from bridge.settings.addresses import is_loopback
from bridge.workbench.doctor.check_result import CheckResult

_EXPIRY_WARNING = timedelta(days=30)
_GENERAL_ADVICE = "Check endpoint under [backend], and that the backend is up and open to this machine."


def risky_settings(settings: Settings, credentials: HttpCredentials, endpoint: str) -> Iterator[str]:
    """Warnings about settings that work but are unsafe."""
    backend, tls = settings.backend, settings.auth.tls
    if any(url and shown(url) != url for url in (*backend.wsdls, *backend.live_wsdls, backend.endpoint)):
        yield "A user name and password in a URL are never sent. Remove them, and set basic under [auth]."
    if credentials.schemes and _is_unencrypted(endpoint):
        yield "The login travels without TLS, where others on the network can read it. Use https if the backend has it."
    if settings.auth.oauth2 and _is_unencrypted(settings.auth.oauth2.token_url):
        yield "client_secret travels to token_url without TLS, where others on the network can read it. Use https."
    if tls and tls.allow_old:
        yield "allow_old lets through TLS that can be broken. Remove it once the backend has TLS 1.2."
    for secret, value in credentials.vault.values.items():
        if len(value) < SHORT_SECRET:
            yield (
                f"The secret in {secret.env or secret.file} is short, so ordinary values may equal it and be masked. "
                "Use a longer one, or give a value that is no secret as plain text under [auth]."
            )


def _is_unencrypted(url: str) -> bool:
    try:
        origin = origin_of(url)
    except Unsendable:
        return False
    return origin.scheme == "http" and not is_loopback(origin.host)


def check_connection(
    settings: Settings, credentials: HttpCredentials, addresses: Sequence[str]
) -> Generator[CheckResult, None, Response | None]:
    """Returns the response to a GET without credentials at the first address, if there was one."""
    endpoint = addresses[0]
    if not is_remote(endpoint):
        yield CheckResult("connection", "failed", "The WSDL names no http or https address. Give --endpoint.")
        return None
    responses: dict[str, Response] = {}
    said: set[CheckResult] = set()  # several addresses may share an origin
    with closing(credentials.anonymous_client()) as http:
        for url in dict.fromkeys([*addresses, *settings.backend.endpoints.values()]):
            try:
                responses[url] = response = http.probe("GET", url, settings.backend.timeout)
            except (Misconfigured, LoginRefused) as error:  # these name the setting themselves
                yield CheckResult("connection", "failed", str(error))
            except CallError as error:
                yield CheckResult("connection", "failed", f"{error} {_GENERAL_ADVICE}")
            else:
                origin = origin_of(url)
                found = [_check_status(origin, response.status), _check_certificate(origin, response.certificate)]
                yield from (each for each in found if each not in said)
                said.update(found)
    return responses.get(endpoint)


def _check_status(origin: Origin, status: int) -> CheckResult:
    message = f"{origin} answers a GET with HTTP {status}."
    if status in (502, 503, 504):
        return CheckResult("connection", "failed", f"{message} Ask whoever runs the backend whether it is up.")
    if status == 404 or 300 <= status < 400:
        advice = "Some services do, but a call follows no redirect and needs the exact path: check the endpoint."
        return CheckResult("connection", "warning", f"{message} {advice}")
    if status >= 400 and status not in (401, 403):
        message += " That is usual for SOAP, whose calls are POSTs."
    return CheckResult("connection", "ok", message)


def _check_certificate(origin: Origin, certificate: bytes | None) -> CheckResult:
    from cryptography import x509

    if certificate is None:
        return CheckResult("tls", "skipped", f"{origin} does not use it.")
    try:
        expires = x509.load_der_x509_certificate(certificate).not_valid_after_utc
    except ValueError:  # OpenSSL takes some certificates that are not strict DER
        return CheckResult("tls", "ok", f"The certificate of {origin} is trusted.")
    message = f"The certificate of {origin} is trusted, and valid until {expires:%Y-%m-%d}."
    if expires < datetime.now(UTC) + _EXPIRY_WARNING:
        return CheckResult("tls", "warning", f"{message} Have it renewed: calls will fail from then on.")
    return CheckResult("tls", "ok", message)


def check_login(
    settings: Settings, credentials: HttpCredentials, backend: ConfiguredBackend, anonymous: Response | None
) -> CheckResult:
    """Check that the backend accepts the credentials. `anonymous` is its answer to a GET without them."""
    if credentials.rejection:
        return CheckResult("login", "failed", str(credentials.rejection))
    if anonymous is None:
        return CheckResult("login", "skipped", "It is checked once the backend answers.")
    url, timeout = backend.endpoint, settings.backend.timeout
    try:
        if credentials.schemes and not credentials.trusts(origin_of(url)):
            raise untrusted_origin(origin_of(url))
        login = settings.auth.login
        if login and isinstance(backend, AuthenticatedBackend):
            asyncio.run(backend.log_in(timeout))
            return CheckResult("login", "ok", f"{login.operation} opened a session.")
        if credentials.tokens:
            with closing(credentials.anonymous_client()) as http:
                asyncio.run(credentials.tokens.current(http, timeout))
        return _check_http_login(credentials, url, timeout, anonymous)
    except CallError as error:
        return CheckResult("login", "failed", credentials.vault.masker.mask_excerpt(str(error)))


def _check_http_login(credentials: HttpCredentials, url: str, timeout: float, anonymous: Response) -> CheckResult:
    http_schemes = [name for name in credentials.schemes if name in HTTP_SCHEMES]
    if not http_schemes and anonymous.status == 401:
        refused = str(login_refusal(anonymous.headers, anonymous.body, origin_of(url), ""))
        # Calls may get in where a GET does not.
        return CheckResult("login", "warning" if credentials.schemes else "failed", refused)
    if not credentials.schemes:
        return CheckResult("login", "skipped", "None is set, and a GET was asked for none.")
    untried = [name for name in credentials.schemes if name not in http_schemes]
    method = _protected_method(credentials, url, timeout, anonymous) if http_schemes else None
    if method is None and credentials.tokens:
        return CheckResult("login", "ok", f"token_url gave an access token. {_needs_a_call(credentials.schemes)}")
    if method is None:
        return CheckResult("login", "skipped", _needs_a_call(credentials.schemes))
    status_code = _status_with_credentials(credentials, method, url, timeout)
    if status_code == 403:
        advice = "Check them under [auth], and the account's rights; it may also forbid anything but a real call."
        return CheckResult("login", "warning", f"The backend answers HTTP 403 with the credentials too. {advice}")
    message = f"The backend asks for a login, and accepts {' and '.join(http_schemes)} (HTTP {status_code})."
    return CheckResult("login", "ok", f"{message} {_needs_a_call(untried)}" if untried else message)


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


def _needs_a_call(settings: list[str]) -> str:
    schemes = ["the hidden fields" if name == "hidden" else name for name in settings]
    return (
        f"Only an operation can show whether it accepts {' and '.join(schemes)}: try a read with `legacy-bridge call`."
    )
