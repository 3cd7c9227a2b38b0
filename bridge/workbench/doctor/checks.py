"""Run the checks in order. One that depends on a failed check is skipped, and the others still run."""

from collections.abc import Callable, Iterator
from contextlib import closing

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.ws_security import WsSecurity
from bridge.backends.soap.open_service import open_service
from bridge.contract.permissions import open_operations
from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.store import StoreError
from bridge.wiring import Bridge, open_bridge
from bridge.workbench.doctor import connection_check, contract_check, login_check, risky_settings, store_check
from bridge.workbench.doctor.check_result import CheckResult, Status


async def examine(settings: Settings, on_result: Callable[[CheckResult], None]) -> list[CheckResult]:
    """Run every check. `on_result` gets each result as soon as it is known."""
    checks = _Checks(settings, on_result)
    await (checks.check_python() if settings.python else checks.check_soap())
    return checks.results


class _Checks:
    def __init__(self, settings: Settings, on_result: Callable[[CheckResult], None]) -> None:
        self._settings = settings
        self._on_result = on_result
        self._endpoint = settings.backend.endpoint or ""
        self.results: list[CheckResult] = []

    async def check_python(self) -> None:
        self._report(CheckResult("settings", Status.OK, "They are valid."))
        try:
            async with open_bridge(self._settings, recovering=False) as bridge:
                self._endpoint = bridge.backend.endpoint
                self._report(
                    *contract_check.describe("backend", bridge.backend.contract),
                    *_describe_tools(self._settings, bridge),
                )
        except (UsageError, StoreError) as error:
            self._report(CheckResult("backend", Status.FAILED, str(error)))
        self._report(*await store_check.check(self._settings, self._endpoint))

    async def check_soap(self) -> None:
        credentials = self._check_credentials()
        can_open = credentials is not None and await self._check_service(credentials) and not credentials.rejection
        stored = await store_check.check(self._settings, self._endpoint)
        self._report(*stored)
        if can_open and stored[0].status is Status.OK:
            self._report(*await _check_tools(self._settings))
        else:
            self._report(
                CheckResult("tools", Status.SKIPPED, "They are checked once the WSDL and the store can be used.")
            )

    def _check_credentials(self) -> HttpCredentials | None:
        try:
            if not self._settings.backend.wsdl:
                raise UsageError("no backend is named: give --wsdl or --config, or try --demo")
            credentials = HttpCredentials(self._settings)
            WsSecurity(self._settings.auth, credentials.vault)  # reads the signing key
        except UsageError as error:
            self._report(CheckResult("settings", Status.FAILED, str(error)))
            self._report(
                CheckResult("wsdl", Status.SKIPPED, "The backend is left alone until the settings are mended.")
            )
            return None
        self._report(
            CheckResult("settings", Status.OK, "They are valid, and the secrets and keys in [auth] can be read.")
        )
        return credentials

    async def _check_service(self, credentials: HttpCredentials) -> bool:
        """Whether it could be opened. The cache is left out, since it would hide that the WSDL's host is down."""
        settings = self._settings
        try:
            backend = open_service(settings, settings.backend.wsdl or "", None, credentials)
        except UsageError as error:
            self._report(CheckResult("wsdl", Status.FAILED, str(error)))
            if self._endpoint:
                self._report(*connection_check.check(settings, credentials, self._endpoint)[0])
            self._report(CheckResult("login", Status.SKIPPED, "It is checked once the WSDL can be used."))
            return False
        with closing(backend):
            self._endpoint = backend.endpoint
            self._report(
                *risky_settings.check(settings, credentials, backend.endpoint),
                *contract_check.describe("wsdl", backend.contract),
            )
            self._report(*contract_check.drift(settings, credentials))
            reached, answer = connection_check.check(settings, credentials, backend.endpoint)
            self._report(*reached)
            self._report(await login_check.check(settings, credentials, backend, answer))
        return True

    def _report(self, *results: CheckResult) -> None:
        for result in results:
            self.results.append(result)
            self._on_result(result)


async def _check_tools(settings: Settings) -> list[CheckResult]:
    """Start as `serve` does, so that whatever would stop it is met here."""
    try:
        async with open_bridge(settings, recovering=False) as bridge:
            return list(_describe_tools(settings, bridge))
    except (UsageError, StoreError) as error:
        return [CheckResult("tools", Status.FAILED, str(error))]


def _describe_tools(settings: Settings, bridge: Bridge) -> Iterator[CheckResult]:
    chosen, contract = settings.tools, bridge.backend.contract
    yield CheckResult("tools", Status.OK, f"An agent is offered {counted(len(bridge.toolbox.tools), 'tool')}.")
    if chosen.toolset:
        return
    unmatched = [glob for glob in (*chosen.read, *chosen.write) if not open_operations(contract, [glob], ())]
    if unmatched:
        advice = "`legacy-bridge inspect` lists the operations."
        yield CheckResult("tools", Status.WARNING, f"No operation matches {', '.join(unmatched)}. {advice}")
    elif not chosen.read and not chosen.write:
        yield CheckResult("tools", Status.WARNING, "Every operation is closed. Open some with --read and --write.")
