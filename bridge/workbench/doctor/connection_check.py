"""Check that the backend can be reached, and that its TLS certificate is trusted and not about to expire."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from bridge.backends.interface import CallError, LoginRefused
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.wire.messages import Origin, Response, origin_of
from bridge.backends.soap.wire.wire_errors import Misconfigured
from bridge.backends.soap.wsdl.sources import is_remote
from bridge.settings import Settings
from bridge.workbench.doctor.check_result import CheckResult, Status

_EXPIRY_WARNING = timedelta(days=30)
_GENERAL_ADVICE = "Check endpoint under [backend], and that the backend is up and open to this machine."


def check(settings: Settings, credentials: HttpCredentials, endpoint: str) -> tuple[list[CheckResult], Response | None]:
    """Also returns the response to a GET without credentials at `endpoint`, if there was one."""
    if not is_remote(endpoint):
        message = "The WSDL names no http or https address. Give --endpoint."
        return [CheckResult("connection", Status.FAILED, message)], None
    results: list[CheckResult] = []
    responses: dict[str, Response] = {}
    with closing(credentials.anonymous_client()) as http:
        for url in dict.fromkeys([endpoint, *settings.backend.endpoints.values()]):
            try:
                responses[url] = response = http.probe("GET", url, settings.backend.timeout)
            except (Misconfigured, LoginRefused) as error:  # these name the setting themselves
                results.append(CheckResult("connection", Status.FAILED, str(error)))
            except CallError as error:
                results.append(CheckResult("connection", Status.FAILED, f"{error} {_GENERAL_ADVICE}"))
            else:
                origin = origin_of(url)
                results += [_check_status(origin, response.status), _check_certificate(origin, response.certificate)]
    return results, responses.get(endpoint)


def _check_status(origin: Origin, status: int) -> CheckResult:
    message = f"{origin} answers a GET with HTTP {status}."
    if status in (502, 503, 504):
        return CheckResult("connection", Status.FAILED, f"{message} Ask whoever runs the backend whether it is up.")
    if status == 404 or 300 <= status < 400:
        advice = "Some services do, but a call follows no redirect and needs the exact path: check the endpoint."
        return CheckResult("connection", Status.WARNING, f"{message} {advice}")
    if status >= 400 and status not in (401, 403):
        message += " That is usual for SOAP, whose calls are POSTs."
    return CheckResult("connection", Status.OK, message)


def _check_certificate(origin: Origin, certificate: bytes | None) -> CheckResult:
    from cryptography import x509

    if certificate is None:
        return CheckResult("tls", Status.SKIPPED, f"{origin} does not use it.")
    try:
        expires = x509.load_der_x509_certificate(certificate).not_valid_after_utc
    except ValueError:  # OpenSSL takes some certificates that are not strict DER
        return CheckResult("tls", Status.OK, f"The certificate of {origin} is trusted.")
    message = f"The certificate of {origin} is trusted, and valid until {expires:%Y-%m-%d}."
    if expires < datetime.now(UTC) + _EXPIRY_WARNING:
        return CheckResult("tls", Status.WARNING, f"{message} Have it renewed: calls will fail from then on.")
    return CheckResult("tls", Status.OK, message)
