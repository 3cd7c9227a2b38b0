"""The calls that the tool of a `Steps` plan asks for. Each is sent, checked and journalled, and a job is followed."""

import asyncio
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.backends.interface import OwnSession, Reply
from bridge.dictionary.codec import Record, encode
from bridge.dictionary.entries import Procedure
from bridge.errors import Json, ToolError
from bridge.toolset.evidence import Evidence
from bridge.toolset.steps_plan import REFERENCE, Step, Steps, all_steps, key_field, names
from bridge.writes.execution.sender import UnprovenRefusal
from bridge.writes.execution.step_settler import MAX_PAUSE, StepSettler
from bridge.writes.execution.step_values import reply_values, values_of
from bridge.writes.execution.write_calls import WriteCalls
from bridge.writes.responses import INTERRUPTED
from bridge.writes.state_machine import Basis, Event, IllegalStep, Phase
from bridge.writes.write import StepCall

_PATIENT_POLLS = 4
"""How often a job is polled, over 3.5 s, before the agent is told that it is pending."""
_MAX_FAILED_POLLS = 10


@dataclass
class StepCalls:
    plan: Steps
    calls: WriteCalls
    settler: StepSettler
    warnings: list[str]
    _ended_by: ToolError | None = field(default=None, init=False)
    """The failure after which nothing more may be sent, even if the tool catches it."""

    def __post_init__(self) -> None:
        self._lease, self._checks = self.calls.lease, self.settler.checks
        self.settler.tool_is_running = True
        if self.plan.commit:
            self.calls.sender.own_session = OwnSession()

    async def send(self, procedure: Procedure, values: Mapping[str, Any]) -> Record:
        position = next((number for number, step in enumerate(self.plan.steps) if step.send == procedure), None)
        if position is None:
            raise IllegalStep(f"{procedure.operation} is no step of this tool's plan")
        return await self._send(position, values)

    async def commit(self, values: Mapping[str, Any], **fields: Any) -> Record:
        if not self.plan.commit:
            raise IllegalStep("this tool's plan has no commit")
        if not self._lease.write.standing and not self._ended_by:
            raise IllegalStep("there is nothing to commit")
        known = values_of(self.plan, self._lease.write.standing)
        inherited = {name: known[name] for name in names(self.plan.commit.send.takes) if name in {*known, *known.lost}}
        try:
            return await self._send(len(self.plan.steps), {**inherited, **values}, **fields)
        except ToolError as error:
            self._ended_by = error
            raise

    async def finish(self, result: dict[str, Json]) -> None:
        """The tool has returned. Commit, if it has not, and refuse a result that hides an open doubt."""
        if self._ended_by:
            raise self._ended_by
        if any(call.is_staged for call in self._lease.write.standing):
            await self.commit({}, result=result)

    async def _send(self, position: int, values: Mapping[str, Any], **fields: Any) -> Record:
        if self._ended_by:
            raise self._ended_by
        write, step = self._lease.write, all_steps(self.plan)[position]
        self._require_order(position)
        sent = encode(step.send, self._with_own_fields(step, values))
        call = StepCall(
            position, step.send.operation, sent, is_staged=bool(self.plan.commit) and step is not self.plan.commit
        )
        fields |= {"call": call, "steps": write.step_calls, "calls_wanted": self._calls_wanted(position)}
        self.calls.last_failed = True
        try:
            await self._send_and_check(call, fields)
        except ToolError as error:
            await self._settle(error, len(write.step_calls))
        if self._lease.write.phase is Phase.ACCEPTED:
            await self._follow_job()
        await self._lease.try_to_save()
        self.calls.last_failed = False
        return reply_values(step.send, self._lease.write.step_calls[-1], self.warnings)

    def _require_order(self, position: int) -> None:
        earlier, step = self._lease.write.step_calls, all_steps(self.plan)[position]
        name = step.send.operation
        if earlier and (position < earlier[-1].step or earlier[-1].step == len(self.plan.steps)):
            raise IllegalStep(f"{name} cannot follow {earlier[-1].operation}: send the steps in the plan's order")
        wanted = self._lease.write.calls_wanted
        if wanted is not None and len(earlier) >= wanted:
            raise IllegalStep(
                f"the write was complete before this {name}: say first, with expect, how many calls it has"
            )

    def _calls_wanted(self, position: int) -> int | None:
        """How many calls make the write complete, if that is known. Where all can be undone, it need not be."""
        steps, with_this = all_steps(self.plan), len(self._lease.write.step_calls) + 1
        step = steps[position]
        if self.plan.commit:
            return with_this if step is self.plan.commit else None
        if self.calls.expected is not None:
            return max(self.calls.expected, with_this)
        return with_this if step is steps[-1] and (step.poll or not step.undo) else None

    def _with_own_fields(self, step: Step, values: Mapping[str, Any]) -> Record:
        write, key = self._lease.write, key_field(step)
        if key and key in values:
            raise TypeError(f"the bridge fills in {key} of {step.send.operation}: leave it out")
        own = {REFERENCE: write.id} if REFERENCE in names(step.send.takes) else {}
        if key:
            own[key] = f"{write.id}-{self.calls.made + 1}"
        return {**own, **values}

    async def _send_and_check(self, call: StepCall, fields: dict[str, Any]) -> None:
        try:
            reply: Reply = await self.calls.send(Event.STEP, call.operation, call.sent, **fields)
        except UnprovenRefusal as refusal:
            if call.is_staged or await self.calls.look_once(self._checks.look) is not Evidence.APPLIED:
                raise await self.calls.assume_no_effect(refusal) from None
            self._checks.record_effect(Basis.READ_BACK)
            return
        self.warnings += reply.warnings
        if not await self._checks.judge_reply(reply):
            raise await self.calls.contradicted(call.operation)

    async def _settle(self, error: ToolError, calls_before: int) -> None:
        """Settle any doubt at once. Raises `error`, unless the call turns out to have taken effect."""
        if self._lease.write.phase is not Phase.STEP_IN_DOUBT:
            raise error
        was_staged = self._checks.call.is_staged
        await self.settler.settle_doubt()
        write = self._lease.write
        if not was_staged and (write.phase is Phase.ACCEPTED or len(write.step_calls) > calls_before):
            self._lease.update(failure=None)
            return
        if was_staged or write.phase is not Phase.STEPPING:
            self._ended_by = error
        raise error

    async def _follow_job(self) -> None:
        """Poll until the job ends. The agent does not wait for a long one, and the tool goes on afterwards."""
        lease, failures = self._lease, 0
        await lease.try_to_save()
        for number in itertools.count(1):
            evidence = await self.calls.look_once(self.settler.poll)
            failures = failures + 1 if evidence is None else 0
            if evidence is not None and evidence is not Evidence.INCONCLUSIVE:
                self.settler.record_job(evidence)
                break
            if self.calls.stop_requested or failures == _MAX_FAILED_POLLS or not self.settler.has_patience():
                meaning = f"The tool stopped waiting for the job of {self._checks.call.operation}."
                self._ended_by = ToolError("write_interrupted", meaning, INTERRUPTED.remediation, "later")
                raise self._ended_by
            if number == _PATIENT_POLLS:
                self.calls.waits_for_job.set()
            await asyncio.sleep(min(2.0 ** min(number - 2, 10), MAX_PAUSE))
        self.calls.waits_for_job.clear()
        if evidence is Evidence.NOT_APPLIED:
            raise ToolError(**lease.write.failure or {})
