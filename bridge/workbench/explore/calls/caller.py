"""Sends the explorer's calls: through the guard and the journal, within the budget, and none of them twice."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping

from bridge.backends.interface import BadReply, CallError, CutOff, Fault, TimedOut, Withdrawn
from bridge.contract.permissions import Access
from bridge.contract.wording import clipped
from bridge.errors import Json, ToolError
from bridge.guard.gate import Requester
from bridge.json_values import leaves
from bridge.server.engine import Engine
from bridge.store import digest
from bridge.toolset.call_context import CallContext
from bridge.workbench.explore.calls.call_log import CallLog
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.fault_codes import fault_code
from bridge.workbench.explore.observed.observations import Observation
from bridge.workbench.recording.call import RecordedCall, RecordedFault
from bridge.writes.admission import WriteOptions

CALLER = "explore"

_TOKEN_WAIT = 300.0
_PAUSES = (1.1, 3.0, 10.0)
"""Seconds before a call that may have met a busy backend is made again."""
_SOUNDS_BUSY = re.compile(
    r"\b(?:busy|throttl\w+|overload\w*|too many (?:requests|calls)|rate limit\w*)\b", re.IGNORECASE
)
_SHORTEST_DELAY, _LONGEST_DELAY = 0.25, 5.0
"""Seconds that are added between calls once the backend has been busy."""
_MAX_ERRORS_PER_OPERATION = 2


class Stop(Exception):
    """No further call may be made. The message is a sentence that says why."""


class BudgetSpent(Stop):
    pass


class Caller:
    def __init__(
        self,
        engine: Engine,
        access: Mapping[str, Access],
        log: CallLog,
        corpus: Corpus,
        progress: Callable[[int, str], None],
    ) -> None:
        self.budget = 0
        self.sent = 0
        self.writes = 0
        """Those made so far, replayed ones included."""
        self.stage = ""
        self.given_up: dict[str, str] = {}
        """The operations that are left alone since they timed out or broke off, with what happened."""
        self._engine, self._access, self._log, self._corpus, self._progress = engine, access, log, corpus, progress
        self._answers: dict[str, Observation] = {}
        self._outdated: dict[str, Observation] = {}
        self._lasting_faults = {_code_of(call) for call in log.calls if call.fault}
        self._passing_faults: set[str] = set()
        self._errors = Counter[str]()
        self._delay = 0.0

    async def read(self, operation: str, arguments: dict[str, Json], *, again: bool = False) -> Observation | None:
        """The answer, from before if no write has taken effect since. None if the backend gave none."""
        if self._access.get(operation) != "read":
            raise ValueError(f"{operation} is not open as a read")
        request = json.dumps([operation, arguments], sort_keys=True)
        if again or request not in self._answers:
            call = self._log.replay(operation, arguments) or await self._read_patiently(operation, arguments)
            if not call:
                return None
            self._answers[request] = self._corpus.add_own_call(call)
        return self._answers[request]

    async def write(self, operation: str, arguments: dict[str, Json]) -> Observation:
        if self._access.get(operation) != "write":
            raise ValueError(f"{operation} is not open as a write")
        call = self._log.replay(operation, arguments) or self._log.save(await self._write(operation, arguments))
        self.writes += 1
        if not call.fault:
            self._outdated |= self._answers
            self._answers.clear()
        return self._corpus.add_own_call(call)

    def end_writes(self) -> None:
        """From now on an answer from before a write will do again."""
        self._answers = self._outdated | self._answers

    async def _read_patiently(self, operation: str, arguments: dict[str, Json]) -> RecordedCall | None:
        """A fault that is new is asked for twice: one that passes says that the backend is busy, not what it holds."""
        call = None if operation in self.given_up else await self._read(operation, arguments)
        pauses = iter(_PAUSES)
        while call and call.fault and _code_of(call) not in self._lasting_faults:
            pause, code, is_passing = next(pauses, None), _code_of(call), self._is_passing(call)
            if pause is None:
                raise _busy(call.fault)
            await asyncio.sleep(pause)
            call = await self._read(operation, arguments)
            if call and _code_of(call) == code and not is_passing:
                self._lasting_faults.add(code)
            else:
                self._passing_faults.add(code)
                self._delay = min(max(2 * self._delay, _SHORTEST_DELAY), _LONGEST_DELAY)
        return call and self._log.save(call)

    def _is_passing(self, call: RecordedCall) -> bool:
        words = f"{call.fault.code} {call.fault.text}" if call.fault else ""
        return _code_of(call) in self._passing_faults or bool(_SOUNDS_BUSY.search(words))

    async def _read(self, operation: str, arguments: dict[str, Json]) -> RecordedCall | None:
        await self._wait_for_turn()
        gate = self._engine.gate
        requester: Requester = Requester(
            CALLER, gate.clock() + _TOKEN_WAIT, has_withdrawn=lambda: self.sent + len(requester.calls) >= self.budget
        )
        try:
            return RecordedCall(operation, arguments, (await gate.read(operation, arguments, requester)).result)
        except Fault as fault:
            if gate.faults.effect(fault) in ("busy", "infrastructure") or gate.faults.is_busy(fault):
                raise _busy(RecordedFault.of(fault)) from None
            return RecordedCall(operation, arguments, fault=RecordedFault.of(fault))
        except Withdrawn:
            raise self._spent() from None
        except (TimedOut, CutOff, BadReply, ToolError) as error:
            self._errors[operation] += _MAX_ERRORS_PER_OPERATION if isinstance(error, TimedOut) else 1
            if self._errors[operation] >= _MAX_ERRORS_PER_OPERATION:
                self.given_up[operation] = str(error)
            return None
        except CallError as error:
            raise Stop(f"{operation} could not be called. {error}") from None
        finally:
            self._count(len(requester.calls))

    async def _write(self, operation: str, arguments: dict[str, Json]) -> RecordedCall:
        """Its key is the same in a resumed run, so the journal answers for a write that was sent and not saved."""
        await self._wait_for_turn()
        options = WriteOptions(f"explore-{digest([self._log.position, operation, arguments])[:32]}", True)
        context = CallContext(CALLER, from_command_line=True)
        try:
            answer = await self._engine.runner.write_operation(operation, arguments, options, context)
            return RecordedCall(operation, arguments, answer.get("result"))
        except ToolError as error:
            self._log.note_open_write(error.details, operation)
            raw = error.details.get("raw") or {}
            if "code" not in raw:
                raise Stop(f"A write of {operation} got no clear answer. {error.meaning}") from None
            codes = [raw["code"], *raw.get("subcodes", ())]
            fault = RecordedFault(codes[-1], raw.get("text", ""), tuple(codes[:-1]), raw.get("detail"))
            call = RecordedCall(operation, arguments, fault=fault)
            if self._is_passing(call) or error.error == "backend_busy":
                raise _busy(fault) from None
            return call
        finally:
            self._count(len(context.calls))

    async def _wait_for_turn(self) -> None:
        if self.sent >= self.budget:
            raise self._spent()
        await asyncio.sleep(self._delay)

    def _count(self, calls: int) -> None:
        self.sent += calls
        self._progress(self.sent, self.stage)

    def _spent(self) -> BudgetSpent:
        return BudgetSpent(f"The budget of {self.budget} calls is spent.")


def _code_of(call: RecordedCall) -> str:
    return fault_code(call.fault, [value for _, value in leaves(call.arguments)]) if call.fault else ""


def _busy(fault: RecordedFault) -> Stop:
    return Stop(f"The backend is busy or unwell ({clipped(fault.text or fault.code, 200)}). Try a lower --rate.")
