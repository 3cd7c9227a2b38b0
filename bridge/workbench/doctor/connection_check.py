"""Whether the backend can be reached, and what its TLS is like."""

import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from bridge.backends.interface import CallError
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.wire.http.connector import Connector, ProxyUnreachable
from bridge.backends.soap.wire.http.request import Origin, origin_of
from bridge.backends.soap.wire.transport import Response
from bridge.backends.soap.wsdl.sources import is_remote
from bridge.settings import Settings
from bridge.workbench.doctor.check_result import CheckResult, Status

_NOTICE = timedelta(days=30)


def check(settings: Settings, access: HttpCredentials, endpoint: str) -> tuple[list[CheckResult], Response | None]:
    """Also gives the answer to a GET without credentials at `endpoint`, if there was one."""
    if not is_remote(endpoint):
        return [
            CheckResult("connection", Status.FAILED, "The WSDL names no http or https address. Give --endpoint.")
        ], None
    findings, answers = list[CheckResult](), dict[str, Response]()
    with closing(access.stranger()) as http:
        for url in dict.fromkeys([endpoint, *settings.backend.endpoints.values()]):
            try:
                answers[url] = answer = http.knock("GET", url, settings.backend.timeout)
            except CallError as error:
                findings.append(CheckResult("connection", Status.FAILED, _with_advice(error)))
                continue
            origin = origin_of(url)
            findings += [_answered(origin, answer), _tls(origin, access, settings.backend.timeout)]
    return findings, answers.get(endpoint)


def _with_advice(error: CallError) -> str:
    advice = " Check endpoint under [backend], and that the backend is up and open to this machine."
    return str(error) + ("" if "[auth" in str(error) else advice)


def _answered(origin: Origin, answer: Response) -> CheckResult:
    said = f"{origin} answers a GET with HTTP {answer.status}."
    if answer.status in (502, 503, 504):
        return CheckResult("connection", Status.FAILED, f"{said} Ask whoever runs the backend whether it is up.")
    if answer.status == 404 or 300 <= answer.status < 400:
        advice = "Some services do, but a call follows no redirect and needs the exact path: check the endpoint."
        return CheckResult("connection", Status.WARNING, f"{said} {advice}")
    if answer.status >= 400 and answer.status not in (401, 403):
        said += " That is usual for SOAP, whose calls are POSTs."
    return CheckResult("connection", Status.OK, said)


def _tls(origin: Origin, access: HttpCredentials, timeout: float) -> CheckResult:
    if origin.scheme != "https":
        return CheckResult("tls", Status.SKIPPED, f"{origin} does not use it.")
    if (end := _end_of_certificate(origin, access, timeout)) is None:
        return CheckResult("tls", Status.OK, f"The certificate of {origin} is trusted.")
    said = f"The certificate of {origin} is trusted, and valid until {end:%Y-%m-%d}."
    if end < datetime.now(UTC) + _NOTICE:
        return CheckResult("tls", Status.WARNING, f"{said} Have it renewed: calls will fail from then on.")
    return CheckResult("tls", Status.OK, said)


def _end_of_certificate(origin: Origin, access: HttpCredentials, timeout: float) -> datetime | None:
    from cryptography import x509

    # The request before this has shown that TLS works; only the date would be missing.
    with (
        suppress(OSError, ProxyUnreachable, CallError, ValueError),
        closing(Connector(access).connect(origin, time.monotonic() + timeout)) as connection,
    ):
        return x509.load_der_x509_certificate(connection.certificate or b"").not_valid_after_utc
    return None
