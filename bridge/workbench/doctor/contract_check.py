"""Check that the contract is usable, and that the backend's live WSDL still matches the pinned one."""

from collections.abc import Iterator
from contextlib import closing

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.service import Service
from bridge.backends.soap.wsdl.service_loader import ServiceLoader
from bridge.contract.model import Contract
from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.workbench.doctor.check_result import CheckResult, Status
from bridge.workbench.doctor.drift.contract_changes import compare


def describe(check: str, contract: Contract) -> Iterator[CheckResult]:
    yield CheckResult(
        check, Status.OK, f"{contract.name or 'It'} offers {counted(len(contract.operations), 'operation')}."
    )
    broken = [f"{name} cannot be called: {reason}" for name, reason in contract.broken.items()]
    flaws = (*contract.notes, *broken)
    if flaws:
        yield CheckResult(check, Status.WARNING, "Parts of it cannot be used. Mend those that you need.", flaws)


def drift(settings: Settings, credentials: HttpCredentials) -> Iterator[CheckResult]:
    backend = settings.backend
    if not (backend.wsdl and backend.live_wsdl):
        yield CheckResult("drift", Status.SKIPPED, "There is no live_wsdl under [backend] to compare with.")
        return
    try:
        pinned, live = (
            _load_service(backend.wsdl, settings, credentials),
            _load_service(backend.live_wsdl, settings, credentials),
        )
    except UsageError as error:
        yield CheckResult("drift", Status.FAILED, str(error))
        return
    if len(live.contract.notes) > len(pinned.contract.notes):
        message = "The live WSDL cannot be read in full, so it was not compared. Check live_wsdl and what it imports."
        yield CheckResult("drift", Status.FAILED, message, live.contract.notes)
        return
    changes = compare(pinned, live, uses_addresses=not backend.endpoint)
    breaking = tuple(str(change) for change in changes if change.breaks)
    harmless = tuple(str(change) for change in changes if not change.breaks)
    if breaking:
        advice = "Pin the live one in its place, and bring the tools that use these up to date."
        message = f"The live WSDL has {counted(len(breaking), 'breaking change')}. {advice}"
        yield CheckResult("drift", Status.FAILED, message, breaking)
    if harmless:
        yield CheckResult(
            "drift", Status.OK, f"The live WSDL has {counted(len(harmless), 'harmless change')}.", harmless
        )
    if not changes:
        yield CheckResult("drift", Status.OK, "The live WSDL has the same operations and types as the pinned one.")


def _load_service(wsdl: str, settings: Settings, credentials: HttpCredentials) -> Service:
    with closing(credentials.client()) as http:
        return ServiceLoader(wsdl, None, http, settings.limits.sizes, settings.backend.timeout).load()
