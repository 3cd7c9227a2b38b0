"""Reads that tell what became of the call that a `Steps` write has under way, and the recording of its effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bridge.backends.interface import Reply
from bridge.toolset.evidence import Evidence
from bridge.toolset.steps_plan import Check, Steps
from bridge.writes.context import WriteContext
from bridge.writes.execution.plan_reads import PlanReads
from bridge.writes.execution.sender import ALREADY_DONE, Sender
from bridge.writes.execution.step_values import given_by_lookup, given_by_reply, sent_step, step_of, values_of
from bridge.writes.lease import Lease
from bridge.writes.state_machine import Basis, Event
from bridge.writes.write import StepCall

_OPPOSITE = {Evidence.APPLIED: Evidence.NOT_APPLIED, Evidence.NOT_APPLIED: Evidence.APPLIED}


@dataclass
class StepChecks:
    context: WriteContext
    lease: Lease
    plan: object
    reads: PlanReads
    sender: Sender

    @property
    def call(self) -> StepCall:
        """The call that is being sent, is in doubt, or waits for its job."""
        assert self.lease.write.call
        return self.lease.write.call

    def update(self, **fields: Any) -> None:
        self.lease.update(call=replace(self.call, **fields))

    @property
    def shows_as_absence(self) -> bool:
        """Whether the call is an undo that shows only as its step's effect being gone, as in a lagging read."""
        return self.call.is_undo and not sent_step(self.plan, self.call).lookup

    async def look(self) -> Evidence | None:
        """Whether the call took effect. None if the plan has no read for that."""
        write, call = self.lease.write, self.call
        step, own = step_of(self.plan, call), sent_step(self.plan, call)
        before = write.standing
        if own.lookup:
            return await self._ask_about_call(own.lookup)
        if call.is_undo and step.lookup and not step.poll:  # the lookup of a job finds it for ever
            evidence, _ = await self._ask(step.lookup, before)
            return _OPPOSITE.get(evidence, evidence)
        if isinstance(self.plan, Steps) and step is self.plan.commit:
            return await self._look_for_staged(before)
        return None

    async def poll(self) -> Evidence:
        """How the call's job stands. Only its end goes into the history, since it may be asked for hours."""
        poll = step_of(self.plan, self.call).poll
        assert poll
        await self.context.gate.expect_late_effect()
        return await self._ask_about_call(poll, quiet=True)

    async def recall_values(self) -> None:
        """Ask the lookup of the last call that stands for what its reply did not give."""
        *earlier, last = self.lease.write.standing
        if lookup := step_of(self.plan, last).lookup:
            _, last = await self._ask(lookup, [*earlier, last])
            self.lease.update(steps=self.lease.write.with_last_standing(given=last.given))

    async def judge_reply(self, reply: Reply) -> bool:
        """Check an answer with the plan's read, and record the effect. False if the read contradicts it."""
        call = self.call
        self.update(was_answered=True)
        if reply is not ALREADY_DONE:
            self.update(given=given_by_reply(sent_step(self.plan, call).send, reply) or call.given)
        agrees = None if call.is_staged else await self.reads.confirm(self._shows_effect)
        if agrees is False:
            return False
        is_proved = agrees and not (self.shows_as_absence and not self.lease.write.standing[-1].was_seen)
        basis = Basis.REPLY if reply is ALREADY_DONE else self.sender.basis_of(call.operation, reply)
        self.record_effect(Basis.READ_BACK if is_proved else basis)
        return True

    def record_effect(self, basis: Basis) -> None:
        """The call took effect or, if its step has a `poll`, started its job."""
        lease, write, call = self.lease, self.lease.write, self.call
        if call.is_undo:
            steps = write.with_last_standing(is_undone=True)
            lease.advance(Event.TOOK_EFFECT, steps=steps, call=None, basis=write.weakest(basis))
        elif step_of(self.plan, call).poll:
            lease.advance(
                Event.ACCEPT,
                call=replace(call, was_accepted=True, was_answered=True, was_seen=basis is Basis.READ_BACK),
            )
        else:
            self.record_done(basis)

    def record_done(self, basis: Basis) -> None:
        write, call = self.lease.write, replace(self.call, was_seen=basis is Basis.READ_BACK)
        if call.is_staged:
            self.lease.advance(Event.TOOK_EFFECT, steps=(*write.step_calls, call), call=None)
        else:  # a commit gives effect to all that was staged
            steps = (*(replace(each, is_staged=False) for each in write.step_calls), call)
            self.lease.advance(Event.TOOK_EFFECT, steps=steps, call=None, basis=write.weakest(basis))

    async def _shows_effect(self) -> bool | None:
        evidence = await self.look()
        return None if evidence in (None, Evidence.INCONCLUSIVE) else evidence is Evidence.APPLIED

    async def _look_for_staged(self, staged: Sequence[StepCall]) -> Evidence | None:
        """A commit shows in the lookups of its steps, which must all agree."""
        found = set()
        for number, call in enumerate(staged):
            if lookup := step_of(self.plan, call).lookup:
                found.add((await self._ask(lookup, staged[: number + 1]))[0])
        if len(found) > 1:
            self.update(is_mixed={Evidence.APPLIED, Evidence.NOT_APPLIED} <= found)
            return Evidence.NOT_APPLIED if self.call.is_mixed else Evidence.INCONCLUSIVE
        return next(iter(found), None)

    async def _ask_about_call(self, check: Check, *, quiet: bool = False) -> Evidence:
        evidence, call = await self._ask(check, [*self.lease.write.standing, self.call], quiet=quiet)
        self.lease.update(call=call)
        return evidence

    async def _ask(self, check: Check, calls: Sequence[StepCall], *, quiet: bool = False) -> tuple[Evidence, StepCall]:
        """The answer about the last of these calls, and that call with any values that the answer adds."""
        call = calls[-1]
        answer = await check(self.reads.new_check(), values_of(self.plan, calls))
        if isinstance(answer, Mapping):
            given = given_by_lookup(sent_step(self.plan, call).send, answer)
            known = {name: value for name, value in (call.given or {}).items() if value is not None}
            answer, call = Evidence.APPLIED, replace(call, given=(call.given or {}) | given | known)
        evidence = Evidence(answer)
        if not (quiet and evidence is Evidence.INCONCLUSIVE):
            self.lease.log("looked", call.operation, evidence.value)
        return evidence, call
