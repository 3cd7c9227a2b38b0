"""Check that the store is writable, and report unresolved writes in its journal."""

import secrets

from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.store import Store, StoreError
from bridge.store.state import is_redis, open_state, state_folder
from bridge.wiring import backend_name
from bridge.workbench.doctor.check_result import CheckResult, Status
from bridge.writes.journal import Journal
from bridge.writes.state_machine import Write


async def check(settings: Settings, endpoint: str) -> list[CheckResult]:
    """The results for the store and for its writes. `endpoint` is empty if it is not known."""
    location = settings.state.location
    try:
        async with open_state(settings.state, backend_name(settings, endpoint)) as state:
            await _require_writable(state.journal)
            await _require_writable(state.pacing)
            unresolved = [row.write for row in await Journal(state.journal).unresolved()]
    except (StoreError, UsageError) as error:
        return [CheckResult("store", Status.FAILED, str(error))]
    place = "on Redis" if is_redis(location) else f"in {state_folder(location)}"
    working = CheckResult("store", Status.OK, f"The journal and the pacing {place} take changes.")
    if not (endpoint or settings.backend.name):
        return [
            working,
            CheckResult("writes", Status.SKIPPED, "They are kept by backend, and its address is not known."),
        ]
    return [working, _unresolved_result(unresolved)]


async def _require_writable(store: Store) -> None:
    key = f"doctor/{secrets.token_hex(8)}"
    if not (await store.swap({key: None}, {key: b"1"}) and await store.swap({key: b"1"}, {key: None})):
        raise StoreError("the store lost an entry that it had just taken: choose another with --state")


def _unresolved_result(unresolved: list[Write]) -> CheckResult:
    if not unresolved:
        return CheckResult("writes", Status.OK, "None is unresolved.")
    lines = tuple(f"{w.id}: {w.tool}, outcome {w.outcome.value}, cleanup {w.cleanup.value}" for w in unresolved)
    advice = "`legacy-bridge writes list --unresolved` says what each needs."
    return CheckResult("writes", Status.WARNING, f"{counted(len(lines), 'unresolved write')}. {advice}", lines)
