"""The checks in their order. One that rests on a failed check is skipped, and the others still run."""

from collections.abc import Callable, Iterator
from contextlib import closing

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.ws_security import Security
from bridge.backends.soap.open_service import open_service
from bridge.contract.permissions import open_operations
from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.store import StoreError
from bridge.wiring import Bridge, open_bridge
from bridge.workbench.doctor import connection_check, contract_check, login_check, store_check
from bridge.workbench.doctor.check_result import CheckResult, Status
from bridge.workbench.doctor.risky_settings import risky_habits


async def examine(settings: Settings, tell: Callable[[CheckResult], None]) -> list[CheckResult]:
    """`tell` hears each finding as soon as it is made."""
    examination = _Examination(settings, tell)
    await (examination.of_python() if settings.python else examination.of_soap())
    return examination.findings


class _Examination:
    def __init__(self, settings: Settings, tell: Callable[[CheckResult], None]) -> None:
        self._settings = settings
        self._tell = tell
        self._endpoint = settings.backend.endpoint or ""
        self.findings: list[CheckResult] = []

    async def of_python(self) -> None:
        self._note(CheckResult("settings", Status.OK, "They are valid."))
        try:
            async with open_bridge(self._settings, recovering=False) as bridge:
                self._endpoint = bridge.backend.endpoint
                self._note(
                    *contract_check.describe("backend", bridge.backend.contract), *_offered(self._settings, bridge)
                )
        except (UsageError, StoreError) as error:
            self._note(CheckResult("backend", Status.FAILED, str(error)))
        self._note(*await store_check.check(self._settings, self._endpoint))

    async def of_soap(self) -> None:
        access = self._access()
        can_open = access is not None and await self._service(access) and not access.rejection
        self._note(*(stored := await store_check.check(self._settings, self._endpoint)))
        if can_open and stored[0].status is Status.OK:
            self._note(*await _tools(self._settings))
        else:
            self._note(
                CheckResult("tools", Status.SKIPPED, "They are checked once the WSDL and the store can be used.")
            )

    def _access(self) -> HttpCredentials | None:
        try:
            if not self._settings.backend.wsdl:
                raise UsageError("no backend is named: give --wsdl or --config, or try --demo")
            access = HttpCredentials(self._settings)
            Security(self._settings.auth, access.vault, access.errand.get)
        except UsageError as error:
            self._note(CheckResult("settings", Status.FAILED, str(error)))
            self._note(CheckResult("wsdl", Status.SKIPPED, "The backend is left alone until the settings are mended."))
            return None
        self._note(
            CheckResult("settings", Status.OK, "They are valid, and the secrets and keys in [auth] can be read.")
        )
        return access

    async def _service(self, access: HttpCredentials) -> bool:
        """Whether it could be opened. The cache is left out, since it would hide that the WSDL's host is down."""
        settings = self._settings
        try:
            backend = open_service(settings, settings.backend.wsdl or "", None, access)
        except UsageError as error:
            self._note(CheckResult("wsdl", Status.FAILED, str(error)))
            if self._endpoint:
                self._note(*connection_check.check(settings, access, self._endpoint)[0])
            self._note(CheckResult("login", Status.SKIPPED, "It is checked once the WSDL can be used."))
            return False
        with closing(backend):
            self._endpoint = backend.endpoint
            self._note(
                *risky_habits(settings, access, backend.endpoint), *contract_check.describe("wsdl", backend.contract)
            )
            self._note(*contract_check.drift(settings, access))
            reached, answer = connection_check.check(settings, access, backend.endpoint)
            self._note(*reached)
            self._note(await login_check.check(settings, access, backend, answer))
        return True

    def _note(self, *findings: CheckResult) -> None:
        for finding in findings:
            self.findings.append(finding)
            self._tell(finding)


async def _tools(settings: Settings) -> list[CheckResult]:
    """Start as `serve` does, so that whatever would stop it is met here."""
    try:
        async with open_bridge(settings, recovering=False) as bridge:
            return list(_offered(settings, bridge))
    except (UsageError, StoreError) as error:
        return [CheckResult("tools", Status.FAILED, str(error))]


def _offered(settings: Settings, bridge: Bridge) -> Iterator[CheckResult]:
    chosen, contract = settings.tools, bridge.backend.contract
    yield CheckResult("tools", Status.OK, f"An agent is offered {counted(len(bridge.toolbox.tools), 'tool')}.")
    if chosen.toolset:
        return
    if idle := [glob for glob in (*chosen.read, *chosen.write) if not open_operations(contract, [glob], ())]:
        advice = "`legacy-bridge inspect` lists the operations."
        yield CheckResult("tools", Status.WARNING, f"No operation matches {', '.join(idle)}. {advice}")
    elif not chosen.read and not chosen.write:
        yield CheckResult("tools", Status.WARNING, "Every operation is closed. Open some with --read and --write.")
