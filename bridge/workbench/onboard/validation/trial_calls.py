"""Calling the opened reads on the real backend: one at a time, gently, and no longer than it stays healthy."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.contract.model import Contract
from bridge.errors import Json
from bridge.settings.rate import Rate
from bridge.workbench.onboard.backend_kind import BackendKind, Results, StageFailed, Trial, TrialResult
from bridge.workbench.onboard.validation.driver import Driver
from bridge.workbench.onboard.validation.replies import has_data
from bridge.workbench.onboard.validation.status import ReadStatus, complaint, judge
from bridge.workbench.rehearsal.mcp_client import ToolResult

_REPAIR_ROUNDS = 2
_PAUSE_WHEN_BUSY, _LONGEST_WAIT = 1.5, 60.0
_BUSY = re.compile(r"\bbusy\b|throttl|too many (?:requests|calls)|rate.?limit", re.IGNORECASE)
_FATAL = ("login_failed", "backend_degraded", "state_unavailable", "backend_busy")
_UNHEARD = ("backend_unreachable", "backend_timeout", "bad_reply")


class Validation:
    def __init__(
        self,
        kind: BackendKind,
        contract: Contract,
        own: Mapping[str, Sequence[Trial]],
        rate: Rate | None,
        on_read: Callable[[str, int, int], None] | None = None,
    ):
        """`on_read` hears of each read before it is tried: its name, its number, and how many there are."""
        self._kind = kind
        self._contract = contract
        self._own = own
        self._on_read = on_read
        self._pause = 2 / rate.per_second if rate else 0.0  # half the ceiling
        self._last_call = float("-inf")
        self.calls: dict[str, list[TrialResult]] = defaultdict(list)
        self.verdicts: dict[str, ReadStatus] = {}
        self.met_busy = False

    @property
    def results(self) -> Results:
        return {name: verdict.proof.result for name, verdict in self.verdicts.items() if verdict.proof}

    def failing(self, operations: Iterable[str]) -> list[str]:
        return [name for name in operations if not self.verdicts[name].proof]

    async def run(self, server: Driver, reads: Sequence[str]) -> None:
        """Raises `StageFailed` where the backend as a whole is at fault, so that no tool is blamed for it."""
        for name in self._announced(reads):
            await self._try(server, name, self._own.get(name) or self._kind.trials(name))
        errors = [attempt.error or {} for name in reads for attempt in self.calls[name]]
        if errors and all(error.get("error") in _UNHEARD for error in errors):
            raise StageFailed(f"No call got a proper answer. {complaint(errors[0])}")

    async def repair(self, server: Driver, reads: Sequence[str]) -> None:
        """The user's own arguments are never second-guessed, and nor is a call whose value is known."""
        for _ in range(_REPAIR_ROUNDS):
            any_data = any(verdict.with_data for verdict in self.verdicts.values())
            for name in self._announced(self.failing(reads) if any_data else reads):
                calls = self.calls[name]
                if name not in self._own and not any(attempt.trial.expected for attempt in calls):
                    await self._try(server, name, self._kind.repair(name, calls, self.results))

    async def run_again(self, server: Driver, reads: Sequence[str]) -> None:
        for name in self._announced(reads):
            if proof := self.verdicts[name].proof:
                self.verdicts[name] = self._judge(name, [await self._attempt(server, name, proof.trial)])

    def _announced(self, reads: Sequence[str]) -> Iterator[str]:
        for number, name in enumerate(reads, 1):
            if self._on_read:
                self._on_read(name, number, len(reads))
            yield name

    async def _try(self, server: Driver, name: str, trials: Sequence[Trial]) -> None:
        for trial in trials:
            if trial.expected or name in self._own or not self._judge(name, self.calls[name]).with_data:
                await self._attempt(server, name, trial)
        refused = [attempt for attempt in self.calls[name] if attempt.error] if name in self._own else []
        self.verdicts[name] = self._judge(name, refused or self.calls[name])

    def _judge(self, name: str, attempts: Sequence[TrialResult]) -> ReadStatus:
        operation = self._contract.operations[name]
        return judge(attempts, [has_data(self._contract, operation, attempt.result) for attempt in attempts])

    async def _attempt(self, server: Driver, name: str, trial: Trial) -> TrialResult:
        is_first = not any(self.calls.values())
        heard = await self._call(server, name, trial)
        if heard.is_error and _is_busy(heard.data):
            self.met_busy, self._pause = True, max(2 * self._pause, _PAUSE_WHEN_BUSY)
            heard = await self._call(server, name, trial, wait=heard.data.get("retry_after_s", 0))
        elif heard.is_error and heard.data["error"] == "backend_degraded" and is_first:  # left open by an earlier run
            heard = await self._call(server, name, trial, wait=heard.data.get("retry_after_s", 0))
        if heard.is_error and (heard.data["error"] in _FATAL or _is_busy(heard.data)):
            earlier = [attempt.error for calls in self.calls.values() for attempt in calls if attempt.error]
            cause = f" Before that: {complaint(earlier[-1])}" if earlier and "degraded" in heard.data["error"] else ""
            raise StageFailed(f"The run stopped at {name}. {complaint(heard.data)}{cause}")
        self.calls[name].append(attempt := _attempt(trial, heard))
        return attempt

    async def _call(self, server: Driver, name: str, trial: Trial, wait: float = 0.0) -> ToolResult:
        now = asyncio.get_running_loop().time
        await asyncio.sleep(min(max(wait, self._last_call + self._pause - now(), 0), _LONGEST_WAIT))
        try:
            return await server.call(name, trial.arguments)
        finally:
            self._last_call = now()


def _attempt(trial: Trial, heard: ToolResult) -> TrialResult:
    if heard.is_error:
        return TrialResult(trial, error=heard.data)
    attempt = TrialResult(trial, heard.data.get("result"), warnings=tuple(heard.data.get("warnings", ())))
    is_whole = "page" not in heard.data
    return replace(attempt, matched=trial.expected.matches(attempt.result)) if trial.expected and is_whole else attempt


def _is_busy(error: Mapping[str, Json]) -> bool:
    """By its words too: nobody has yet told the bridge which of this backend's faults mean that."""
    text = str((error.get("raw") or {}).get("text", ""))
    return error["error"] == "backend_busy" or (error["error"] == "backend_fault" and bool(_BUSY.search(text)))
