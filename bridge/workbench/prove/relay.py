"""Stands between a bridge and the backend. It injects a run's faults, and records what became of each write."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bridge.backends.explain import explain
from bridge.backends.fault_rules import FaultRules, SendResult, matches
from bridge.backends.interface import CutOff, Deadline, Fault, NotBuilt, Reply
from bridge.errors import Json, ToolError
from bridge.guard.gate import Gate, Purpose, Requester
from bridge.toolset.call_context import TIME_LIMIT
from bridge.toolset.steps_plan import Steps, done_codes
from bridge.toolset.write_plans import Draft, Plan
from bridge.workbench.prove.process import Process
from bridge.workbench.prove.record import Ending, FaultKind, Injection, Role, Run, SeenCall, Target
from bridge.workbench.prove.truth import draft_id_of, foreign_handles
from bridge.writes.execution.sender import SEND_WINDOW
from bridge.writes.execution.step_values import sent_step
from bridge.writes.state_machine import Phase
from bridge.writes.write import Write

_ROLES = {
    Phase.SENDING: Role.SEND,
    Phase.OPENING: Role.OPEN,
    Phase.ADDING: Role.ADD,
    Phase.COMMITTING: Role.COMMIT,
    Phase.DISCARDING: Role.DISCARD,
    Phase.COMMIT_IN_DOUBT: Role.RACING_DISCARD,
    Phase.SENDING_STEP: Role.STEP,
    Phase.STEP_IN_DOUBT: Role.STEP,
    Phase.SENDING_UNDO: Role.UNDO,
    Phase.UNDO_IN_DOUBT: Role.UNDO,
    Phase.UNDOING: Role.ROLLBACK,
}


@dataclass
class Relay:
    """For one run. `journalled` reads its write from the journal, which says what each call is for."""

    run: Run
    plan: Plan | None
    settle: float
    journalled: Callable[[], Awaitable[Write]]
    late_requests: list[asyncio.Task[None]] = field(default_factory=list)
    _bridge_is_idle: asyncio.Event = field(default_factory=asyncio.Event)

    async def pass_on(
        self, process: Process, operation: str, arguments: Mapping[str, Json], deadline: Deadline
    ) -> Reply:
        """Make a writing call for `process`, with the fault that is due, if any."""
        write, gate = await self.journalled(), process.engine.gate
        call = SeenCall(self._target(write, operation, arguments), dict(arguments), write, _now(), _now())
        if self._is_aimed_elsewhere(call):
            raise NotBuilt("The call was held back, because it would take away what this write did not make.")
        fault_kind = next((each.fault_kind for each in self.run.missed if each.target == call.target), None)
        self.run.calls.append(call)
        if fault_kind is FaultKind.LATE:
            self._bridge_is_idle.clear()
            direct = replace(gate, backend=process.backend)
            self.late_requests.append(asyncio.create_task(self._deliver_late(call, direct, deadline)))
        elif fault_kind is not FaultKind.LOST_REQUEST:
            await self._deliver(call, process.backend.call(operation, arguments, deadline), gate.faults)
            if not fault_kind or _was_turned_away(call, gate.faults):  # the fault then waits for the retry
                return _answer_of(call)
        call.fault_kind = fault_kind
        if fault_kind is FaultKind.KILL:
            process.kill()
        raise _cut_off(gate.faults)

    def release_late_requests(self) -> None:
        """The bridge has done all that it can for now, which is the worst moment for a request to land."""
        self._bridge_is_idle.set()

    async def _deliver_late(self, call: SeenCall, gate: Gate, deadline: Deadline) -> None:
        """The request takes a token of its own, so that it keeps to the rate when it does arrive."""

        async def send() -> Reply:
            async with gate.permit(Requester("prove", gate.clock() + TIME_LIMIT, Purpose.WRITE_UNDER_WAY)) as permit:
                call.sent, send_by = _now(), gate.clock() + SEND_WINDOW
                operation = call.target.operation
                return await gate.send(
                    permit, operation, call.arguments, send_by, deadline.session, deadline.own_session
                )

        cut_at = _now()
        with suppress(TimeoutError):
            async with asyncio.timeout(self.settle / 2):
                await self._bridge_is_idle.wait()
        await self._deliver(call, send(), gate.faults)
        if _was_turned_away(call, gate.faults):
            call.fault_kind = None
        elif _now() > cut_at + self.settle:
            self.run.disturbance = f"{Injection(call.target, FaultKind.LATE)} took longer than the settle time"

    async def _deliver(self, call: SeenCall, sending: Awaitable[Reply], faults: FaultRules) -> None:
        call.ending = Ending.UNCLEAR
        try:
            call.reply = await sending
            faults.check_reply(call.target.operation, call.reply, is_write=True)
            call.ending = Ending.OK
        except Exception as error:
            call.failure, call.ending = error, self._ending(call, error, faults)
            if call.ending is Ending.UNCLEAR and not isinstance(error, Fault):
                self.run.disturbance = f"{call.target.operation} really failed: {error}"
        call.ended = _now()

    def _ending(self, call: SeenCall, error: Exception, faults: FaultRules) -> Ending:
        result, step_call = faults.send_result(error), call.journalled.call
        is_repeat = call.target.role is Role.UNDO or len(self.run.requests(call.target)) > 1
        already = done_codes(sent_step(self.plan, step_call)) if step_call and is_repeat else ()
        if isinstance(error, Fault) and matches(already, error):
            return Ending.DONE_ALREADY
        if result is SendResult.REFUSED and not faults.is_assumed(error):
            return Ending.REFUSED
        return Ending.UNSENT if result is SendResult.NOT_SENT else Ending.UNCLEAR

    def _target(self, write: Write, operation: str, arguments: Mapping[str, Json]) -> Target:
        role = _ROLES[write.phase]
        if role is Role.UNDO:
            return Target(role, operation, self.run.step_at(len(write.standing) - 1).number)
        if role.cleans_up:
            return Target(role, operation)
        if isinstance(self.plan, Steps) and write.call and write.call.step == len(self.plan.steps):
            role = Role.COMMIT
        if not self.run.own_calls:
            return Target(role, operation, 1)
        last = self.run.own_calls[-1]
        is_alike = (last.target.operation, last.arguments) == (operation, arguments)
        is_retry = is_alike and last.ending in (Ending.UNSENT, Ending.REFUSED)
        if is_retry or write.phase is Phase.STEP_IN_DOUBT:
            return last.target
        return Target(role, operation, last.target.number + 1)

    def _is_aimed_elsewhere(self, call: SeenCall) -> bool:
        """Whether a wrong read has led the bridge to discard or undo what may be somebody else's."""
        own = self.run.own_calls
        if call.target.role is Role.UNDO:
            step = [each for each in own if each.target.number == call.target.number]
            foreign = (name for _, name, _ in foreign_handles(self.run, self.plan, step[0].target))
            was_unheard = all(each.fault_kind for each in step)  # otherwise the bridge goes by the reply
            return all(each.ending is Ending.UNSENT for each in step) or (was_unheard and any(foreign))
        if not call.target.role.discards or not isinstance(self.plan, Draft):
            return False
        draft_id = draft_id_of(self.run, self.plan)
        if draft_id is None:
            return all(each.ending is Ending.UNSENT for each in own)
        return str(draft_id) != str(call.journalled.draft_id)


def _was_turned_away(call: SeenCall, faults: FaultRules) -> bool:
    return call.ending is Ending.UNSENT or faults.is_declared_busy(call.failure)


def _answer_of(call: SeenCall) -> Reply:
    if call.reply:  # the bridge finds for itself any failure that this reports
        return call.reply
    assert call.failure
    raise call.failure


def _cut_off(faults: FaultRules) -> ToolError:
    """A dropped connection, as a `ToolError`, so that the breaker does not hold it against the backend."""
    return explain(CutOff("The connection ended before the reply came."), faults)


def _now() -> float:
    return asyncio.get_running_loop().time()
