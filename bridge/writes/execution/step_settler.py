"""Settles a `Steps` write: finds out what became of its calls, follows its job, and undoes what cannot be finished."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bridge.backends.interface import Fault, NotSent
from bridge.dictionary.codec import Record, encode
from bridge.errors import InvalidArguments, Json, ToolError
from bridge.json_values import to_json_result, to_json_value
from bridge.toolset.evidence import Evidence
from bridge.toolset.steps_plan import (
    REFERENCE,
    Step,
    Steps,
    done_codes,
    key_field,
    may_repeat,
    may_repeat_undo,
    names,
    undo_of,
)
from bridge.writes.execution.plan_reads import NeedsPerson
from bridge.writes.execution.sender import UnprovenRefusal
from bridge.writes.execution.settler import NotYet, Settler
from bridge.writes.execution.step_checks import StepChecks
from bridge.writes.execution.step_values import sent_step, step_of, values_of
from bridge.writes.responses import INTERRUPTED
from bridge.writes.state_machine import Basis, Event, Phase
from bridge.writes.write import StepCall

MAX_PAUSE = 30.0
PATIENCE = 24 * 3600.0
"""Seconds from a write's start after which a running job, or an undo that cannot be sent, is left to a person."""

_MAX_SENDS = 4
_LOOKS_AT_LONGEST_PAUSE = 6


class StepSettler(Settler):
    tool_is_running = False
    """While it is, a call in doubt is worth sending again even where a lookup would settle it in time."""
    _job_is_running = False

    @cached_property
    def checks(self) -> StepChecks:
        return StepChecks(self.context, self.lease, self.plan, self.reads, self.sender)

    async def conclude(self, *, scheduled: bool = True) -> None:
        lease, self.tool_is_running = self.lease, False
        await self.settle()
        if lease.write.phase is Phase.STARTED:
            lease.advance(Event.STOP)
        elif lease.write.phase is Phase.STEPPING:
            await self._decide()
            await self.settle()
        if scheduled:
            lease.update(looks=lease.write.looks + 1)
        due = self._next_check_time()
        if due is None and lease.write.allows(Event.GIVE_UP):
            lease.advance(Event.GIVE_UP)
        if lease.write.phase is Phase.STRANDED:
            lease.update(result=self.journalled_result())
        await lease.release(due)

    def journalled_result(self, *warnings: str) -> dict[str, Json]:
        """Each call that took effect with its values, under `sent` or `undone`."""
        calls = self.lease.write.step_calls
        undone = [self._shown(call) for call in calls if call.is_undone]
        fields = {"sent": [self._shown(call) for call in calls if not call.is_undone]}
        return to_json_result(fields | ({"undone": undone} if undone else {}), list(warnings))

    async def settle_doubt(self) -> None:
        """For the running tool, which follows a job by itself."""
        await self.settle(only=Phase.STEP_IN_DOUBT)

    async def poll(self) -> Evidence:
        """How the job stands. One that no read has shown yet may never have started, whatever the reply said."""
        checks, settled = self.checks, self._has_settled()
        evidence = await checks.poll()
        if evidence is Evidence.INCONCLUSIVE and settled and not checks.call.was_seen:
            found = await checks.look()
            checks.update(was_seen=found is not Evidence.NOT_APPLIED)
            return Evidence.INCONCLUSIVE if checks.call.was_seen else Evidence.NOT_APPLIED
        return evidence

    def record_job(self, evidence: Evidence) -> None:
        """Record the end of the job, if the poll shows one."""
        write, call = self.lease.write, self.checks.call
        if evidence is Evidence.APPLIED:
            self.checks.record_done(Basis.READ_BACK)
        elif evidence is Evidence.NOT_APPLIED:
            meaning = f"The backend accepted {call.operation}, and its job then failed or never started."
            failure = ToolError("job_failed", meaning, "Find out why in the backend before calling again.").to_json()
            self.lease.advance(Event.NO_EFFECT, call=None, basis=write.weakest(Basis.READ_BACK), failure=failure)

    def _handlers(self) -> dict[Phase, Callable[[], Awaitable[None]]]:
        return {
            Phase.STEP_IN_DOUBT: self._settle_doubt,
            Phase.ACCEPTED: self._follow_job,
            Phase.UNDOING: self._undo_next,
            Phase.UNDO_IN_DOUBT: self._settle_doubt,
            Phase.STRANDED: self._leave_to_a_person,
        }

    async def _decide(self) -> None:
        """With the tool ended and no call in doubt, the write is finished, undone, or stuck halfway."""
        lease, write = self.lease, self.lease.write
        standing = write.standing
        is_staged = any(call.is_staged for call in standing)
        is_complete = write.result is not None or 0 < (write.calls_wanted or 0) <= len(standing)
        if standing and is_complete and not is_staged:
            lease.advance(Event.STOP, result=write.result if write.result is not None else await self._report())
            return
        lease.update(result=None, failure=write.failure or INTERRUPTED.to_json())
        if not standing:
            lease.advance(Event.NO_EFFECT)
        elif is_staged or all(map(self._has_undo, standing)):
            lease.advance(Event.ABANDON)
        else:
            final = next(call for call in standing if not self._has_undo(call))
            lease.advance(
                Event.CUT_SHORT, note=f"{final.operation} cannot be undone, so it stands, with all before it."
            )

    async def _report(self) -> dict[str, Json]:
        plan = self.plan
        if not (isinstance(plan, Steps) and plan.report):
            return self.result_not_read("Its tool did not get to return one.")
        legacy = self.reads.new_report()
        try:
            report = await plan.report(legacy, values_of(plan, self.lease.write.standing))
            return to_json_result(report, legacy.warnings)
        except Exception as error:
            return self.result_not_read(self.reads.log_error(error))

    async def _settle_doubt(self) -> None:
        checks, call = self.checks, self.checks.call
        if call.is_staged:  # it may be in the session, which will be rolled back and never committed
            checks.record_done(Basis.ASSUMED)
            return
        if call.was_accepted:
            await self._follow_job()
            return
        settled = self._has_settled()
        evidence = await checks.look()
        if evidence is Evidence.APPLIED and (settled or not checks.shows_as_absence):
            checks.record_effect(Basis.READ_BACK)
        elif checks.call.is_mixed and (settled or evidence is None):
            raise NeedsPerson(f"Some of {call.operation} took effect, and some did not.")
        elif call.was_refused and not settled:
            raise NotYet(f"{call.operation} was refused when it was sent again, but the first request may still land.")
        elif self._should_resend(evidence, settled):
            await self._resend(settled)
        elif evidence is None and step_of(self.plan, call).poll and not call.is_undo:
            await self._poll_in_doubt(settled)
        elif evidence is None:
            raise NeedsPerson(f"Nothing is declared by which the bridge could tell what became of {call.operation}.")
        elif not settled:
            raise NotYet(f"The backend does not show yet what became of {call.operation}.")
        elif evidence is Evidence.INCONCLUSIVE:
            raise NeedsPerson(f"The lookup cannot tell whether {call.operation} took effect.")
        else:
            self._record_no_effect(Basis.READ_BACK)

    def _should_resend(self, evidence: Evidence | None, settled: bool) -> bool:
        """Once the tool has ended, a step is not sent again only to be undone, if a lookup can settle it."""
        call, step = self.checks.call, step_of(self.plan, self.checks.call)
        is_allowed = may_repeat_undo(step) if call.is_undo else may_repeat(step)
        if not is_allowed or call.was_answered or call.is_mixed or call.sends >= _MAX_SENDS:
            return False
        if evidence is None or (settled and evidence is Evidence.INCONCLUSIVE):
            return True
        return not settled and (self.tool_is_running or call.is_undo)

    async def _resend(self, settled: bool) -> None:
        lease, call, faults = self.lease, self.checks.call, self.context.gate.faults
        before, step = lease.write, sent_step(self.plan, call)
        # A key guards against the first request landing late only until the step is undone.
        has_stray = before.has_stray or not (call.is_undo and step.dedupes_on)
        fields = {"call": replace(call, sends=call.sends + 1), "has_stray": has_stray}
        try:
            reply = await self.sender.send(Event.RESEND, call.operation, call.sent, already=done_codes(step), **fields)
        except ToolError as error:
            cause = error.__cause__
            is_refused = isinstance(cause, Fault) and faults.effect(cause) == "refused" and not faults.is_assumed(cause)
            if is_refused or isinstance(cause, NotSent):  # this request is over, so only the earlier ones can land
                timing = {"settled_at": before.settled_at, "clock_offset": before.clock_offset}
                lease.update(call=replace(call, was_refused=is_refused), has_stray=before.has_stray, **timing)
            if not (is_refused and settled):
                raise NotYet(f"{call.operation} was tried again, and that settled nothing. {error.meaning}") from None
            self.checks.update(was_answered=True)
            self._record_no_effect(Basis.REPLY, failure=before.failure if call.is_undo else error.to_json())
        else:
            await self.checks.judge_reply(reply)

    def _record_no_effect(self, basis: Basis, **fields: Json) -> None:
        """An undo that the backend has answered is not tried again. One that never arrived is, a few times."""
        write, call = self.lease.write, self.checks.call
        if call.is_undo:
            undos_left = 0 if call.was_answered else write.standing[-1].undos_left - 1
            fields["steps"] = write.with_last_standing(undos_left=undos_left)
        self.lease.advance(Event.NO_EFFECT, call=None, basis=write.weakest(basis), **fields)

    async def _poll_in_doubt(self, settled: bool) -> None:
        """With no lookup, the poll may still find the job by the values that were sent."""
        evidence = await self.checks.poll()
        if evidence is Evidence.INCONCLUSIVE or (evidence is Evidence.NOT_APPLIED and not settled):
            raise NotYet(f"The backend shows no finished job for {self.checks.call.operation} yet.")
        self.record_job(evidence)

    async def _follow_job(self) -> None:
        operation = self.checks.call.operation
        evidence = await self.poll()
        if evidence is not Evidence.INCONCLUSIVE:
            self.record_job(evidence)
            return
        if not self.has_patience():
            raise NeedsPerson(f"The job of {operation} has been running for a day.")
        self._job_is_running = True
        raise NotYet(f"The job of {operation} is still running.")

    async def _undo_next(self) -> None:
        lease, write = self.lease, self.lease.write
        if write.has_stray and not self._has_settled():
            raise NotYet("A call that was sent twice may still land, so the undoing waits for the settle time.")
        lease.update(has_stray=None)
        if not write.standing:
            lease.advance(Event.GONE)
        elif write.standing[-1].is_staged:
            await self._roll_back()
        elif write.standing[-1].undos_left:
            await self._undo(write.standing[-1])
        else:
            raise NeedsPerson(f"{write.standing[-1].operation} could not be undone. The write's history says why.")

    async def _undo(self, target: StepCall) -> None:
        lease, undo = self.lease, undo_of(step_of(self.plan, target))
        if not undo:
            raise NeedsPerson(f"The toolset no longer has an undo for {target.operation}.")
        if self._lost_values(undo):
            await self.checks.recall_values()
        if lost := self._lost_values(undo):
            raise NeedsPerson(
                f"{undo.send.operation} needs {', '.join(lost)}, which neither a reply nor a lookup gave."
            )
        name = key_field(undo)
        key = {name: f"{lease.write.id}-U{len(lease.write.standing)}"} if name else {}
        try:
            sent = encode(undo.send, self._values_for(undo) | key)
            call = StepCall(target.step, undo.send.operation, sent, is_undo=True)
            reply = await self.sender.send(Event.UNDO, call.operation, sent, already=done_codes(undo), call=call)
        except UnprovenRefusal as refusal:
            await self._after_refused_undo(Basis.ASSUMED if refusal.is_assumed else Basis.REPLY)
        except InvalidArguments as error:
            raise NeedsPerson(f"{target.operation} cannot be undone: {error.meaning}.") from None
        except ToolError as error:
            if lease.write.phase is Phase.UNDOING:
                raise NotYet(f"{target.operation} could not be undone yet. {error.meaning}") from None
        else:
            if not await self.checks.judge_reply(reply):
                lease.log("error", call.operation, "The backend answered OK, and the lookup shows no change.")
                lease.advance(Event.DOUBT)

    async def _after_refused_undo(self, basis: Basis) -> None:
        """The undo may have been refused because there is nothing left to undo. Only a read can tell."""
        lease = self.lease
        lease.advance(Event.DOUBT, call=replace(self.checks.call, was_answered=True))
        if await self.checks.look() is not Evidence.APPLIED:
            self._record_no_effect(basis)

    async def _roll_back(self) -> None:
        """Nothing depends on the rollback: a session that is never committed has no effect. It frees locks sooner."""
        lease, rollback = self.lease, self.plan.rollback if isinstance(self.plan, Steps) else None
        event = Event.NO_EFFECT
        if rollback and self.sender.own_session and not self._lost_values(Step(rollback)):
            with suppress(ToolError):
                await self.sender.send(
                    Event.DISCARD, rollback.operation, encode(rollback, self._values_for(Step(rollback)))
                )
                event = Event.GONE
        lease.advance(event, steps=tuple(replace(call, is_undone=True) for call in lease.write.step_calls))

    async def _leave_to_a_person(self) -> None:
        raise NeedsPerson(self.lease.write.note or "")

    def _values_for(self, step: Step) -> Record:
        known = {REFERENCE: self.lease.write.id, **values_of(self.plan, self.lease.write.standing)}
        return {name: known.get(name) for name in names(step.send.takes)}

    def _lost_values(self, step: Step) -> list[str]:
        """The fields that it needs from a reply, and that no reply gave."""
        standing = self.lease.write.standing
        from_replies = {name for call in standing for name in names(step_of(self.plan, call).send.gives)}
        return [name for name, value in self._values_for(step).items() if value is None and name in from_replies]

    def _has_undo(self, call: StepCall) -> bool:
        with suppress(NeedsPerson):
            return step_of(self.plan, call).undo is not None
        return False

    def _shown(self, call: StepCall) -> dict[str, Json]:
        with suppress(NeedsPerson):
            return {"operation": call.operation, "values": to_json_value(values_of(self.plan, [call]))}
        return {"operation": call.operation, "values": call.sent}

    def _next_check_time(self) -> float | None:
        """A running job, and an undo that the backend is not up to, are tried for a day: giving up on them is final."""
        write = self.lease.write
        is_undoing = write.phase is Phase.UNDOING and not self._needs_person and not write.has_stray
        if not (self._job_is_running or (is_undoing and self.has_patience())):
            return None if is_undoing else super()._next_check_time()
        self.lease.update(looks=min(write.looks, _LOOKS_AT_LONGEST_PAUSE))
        return self.context.clock() + min(2.0 ** (self.lease.write.looks - 1), MAX_PAUSE)

    def has_patience(self) -> bool:
        return self.context.clock.time_left(self.lease.write.started + PATIENCE, PATIENCE) > 0
