"""Finds out what became of a write that went wrong. It only reads, and deletes the write's own draft."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bridge.clock import WatchedClock
from bridge.dictionary.codec import decode, encode
from bridge.errors import Json, ToolError
from bridge.json_values import to_json_result
from bridge.store import StoreError
from bridge.toolset.evidence import Evidence
from bridge.toolset.write_plans import Change, Draft, DraftState, Plan
from bridge.writes.context import WriteContext
from bridge.writes.execution.plan_reads import NO_LOOKUP, NeedsPerson, PlanReads
from bridge.writes.execution.sender import SEND_WINDOW, Sender
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.state_machine import Basis, Event, Phase
from bridge.writes.write import Write

FINAL_SEARCH_DELAY = 600.0
"""Seconds after giving up on a draft at which it is searched for once more."""

_MAX_BACKOFF = 300.0
_MAX_CHECKS = 15  # about 40 minutes
_FOUND_COMMITTED = (
    "The bridge meant to delete the draft, and found it committed. If somebody else did that, it may lack lines or "
    "have other ones: check it."
)


class NotYet(Exception):
    """Nothing more can be learnt now, but it may be later."""


@dataclass
class Settler:
    """Used both by the owner of a failed write and by the recovery of an abandoned one."""

    context: WriteContext
    lease: Lease
    plan: Plan | None
    reads: PlanReads
    sender: Sender
    _stuck: bool = False
    _needs_person: bool = False
    _found_committed: bool = False

    async def settle(self, only: Phase | None = None) -> None:
        """Resolve as much doubt and clean up as much as is possible now. Once stuck, it stops asking the backend."""
        handlers = {phase: each for phase, each in self._handlers().items() if only in (None, phase)}
        while not self._stuck and self.lease.write.phase in handlers:
            try:
                await handlers[self.lease.write.phase]()
                self.lease.update(note=None, looks=0)
            except (LeaseLost, StoreError):
                raise
            except (NotYet, NeedsPerson) as reason:
                self._mark_stuck(str(reason), needs_person=isinstance(reason, NeedsPerson))
            except Exception as error:
                self._mark_stuck(self.reads.log_error(error))

    async def conclude(self, *, scheduled: bool = True) -> None:
        """Once the tool has ended: settle, close the row if possible, and release the lease."""
        lease = self.lease
        if lease.write.phase is Phase.DRAFTING:
            lease.advance(Event.STOP)
        elif self._may_have_opened_a_draft():
            lease.advance(Event.ABSENT)
        await self.settle()
        if lease.write.phase is Phase.CHANGED and lease.write.result is None:
            lease.update(result=await self._read_back_result())
        if lease.write.allows(lease.write.closing_event):
            lease.advance(lease.write.closing_event)
        if scheduled:
            lease.update(looks=lease.write.looks + 1)
        await lease.release(self._next_check_time())

    def journalled_result(self, *warnings: str) -> dict[str, Json]:
        """The result of a write that took effect, from the journal alone."""
        plan, write, fields = self.plan, self.lease.write, {}
        if isinstance(plan, Draft):
            fields = {plan.id_field: write.draft_id}
        elif isinstance(plan, Change):
            fields = {"sent": [decode(plan.send.takes, sent, []) for sent in write.done]}
        return to_json_result(fields, list(warnings))

    def result_not_read(self, why: str) -> dict[str, Json]:
        """The result of an applied write whose tool did not get to return one."""
        warnings = [f"The write was applied, but its result could not be read back. {why}"]
        if isinstance(self.plan, Change) and self.lease.write.calls_wanted is None:
            warnings.append("Only the calls under `sent` were made. If the tool had more to make, they never will be.")
        return self.journalled_result(*warnings)

    def _handlers(self) -> dict[Phase, Callable[[], Awaitable[None]]]:
        """What takes a write further, for each phase in which something can."""
        return {
            Phase.IN_DOUBT: self._settle_change,
            Phase.COMMIT_IN_DOUBT: self._settle_commit,
            Phase.SEARCHING: self._search_for_draft,
            Phase.WATCHING: self._search_for_draft,
            Phase.DISCARDING: self._discard,
            Phase.DISPUTED: self._leave_dispute_to_a_person,
        }

    def _may_have_opened_a_draft(self) -> bool:
        """Whether the opening call got an undeclared refusal. The one search since then may have lagged."""
        plan, write = self.plan, self.lease.write
        is_assumed = write.phase is Phase.STARTED and write.basis is Basis.ASSUMED
        return is_assumed and isinstance(plan, Draft) and plan.find is not None

    async def _read_back_result(self) -> dict[str, Json]:
        plan, write = self.plan, self.lease.write
        if write.closing_event is Event.CUT_SHORT:
            return self.journalled_result()
        legacy = self.reads.new_report()
        if self._found_committed:
            legacy.warnings.append(_FOUND_COMMITTED)
        try:
            if isinstance(plan, Draft):
                return to_json_result(await plan.report(legacy, write.draft_id), legacy.warnings)
            if isinstance(plan, Change) and plan.report:
                sent = [decode(plan.send.takes, sent, legacy.warnings) for sent in write.done]
                return to_json_result(await plan.report(legacy, sent), legacy.warnings)
        except Exception as error:
            return to_json_result(self.result_not_read(self.reads.log_error(error)), legacy.warnings)
        return self.result_not_read("Its reply was lost.")

    async def _settle_change(self) -> None:
        plan, write = self.plan, self.lease.write
        if not isinstance(plan, Change):
            raise NeedsPerson(NO_LOOKUP)
        settled = self._has_settled()
        evidence, basis = await self.reads.lookup(plan), write.weakest(Basis.READ_BACK)
        if evidence is Evidence.APPLIED:
            self.lease.advance(Event.TOOK_EFFECT, done=[*write.done, write.sent], basis=basis)
        elif not settled:
            raise NotYet("There is no sign of the call yet, but it may still land.")
        elif evidence is Evidence.NOT_APPLIED:
            self.lease.advance(Event.NO_EFFECT, basis=basis, calls_wanted=self._wanted_with_the_last_call())
        else:
            raise NeedsPerson("The backend shows no sign of the call, but someone could have undone it since.")

    def _wanted_with_the_last_call(self) -> int:
        """A tool that handled the doubtful call itself has set the number to what is done; any other wanted it."""
        write = self.lease.write
        return len(write.done) + 1 if write.calls_wanted is None else write.calls_wanted

    async def _settle_commit(self) -> None:
        """Reads may lag, so absence counts only after the settle time, or after our own guarded discard has won."""
        plan, settled = self._draft_plan(), self._has_settled()
        state, discarded = await self.reads.state(plan), None
        if state is DraftState.DRAFT and plan.discard and plan.discard_is_guarded:
            discarded = await self._send_discard(plan)  # races the commit, and the backend lets only one of them win
            state, basis = await self._state_after_discard(plan, discarded)
        else:
            basis = Basis.READ_BACK
        if state is DraftState.COMMITTED:
            self.lease.advance(Event.TOOK_EFFECT, basis=Basis.READ_BACK)
        elif state is DraftState.GONE and (settled or (discarded and basis is not Basis.ASSUMED)):
            self.lease.advance(Event.GONE, basis=basis)
        elif settled:
            self.lease.advance(Event.NO_EFFECT)
        else:
            raise NotYet("The backend does not show the commit yet, but it may still land.")

    async def _search_for_draft(self) -> None:
        lease, settled = self.lease, self._has_settled()
        if lease.write.phase is Phase.WATCHING and not settled:
            raise NotYet("No draft was made. The bridge will look once more.")
        found = await self.reads.find(self._draft_plan())
        if len(found) > 1:
            lease.update(has_copies=True)
            raise NeedsPerson(f"Several records carry the reference {lease.write.id}: {found}.")
        if found and lease.write.has_copies:
            raise NeedsPerson(f"Of the records with the reference {lease.write.id}, {found[0]} is left: maybe a copy.")
        if found:
            lease.advance(Event.FOUND, draft_id=found[0])
        elif settled:
            clock = self.context.clock
            final_search = {"settled_at": clock() + FINAL_SEARCH_DELAY, "clock_offset": clock() - clock.monotonic()}
            lease.advance(Event.ABSENT, basis=Basis.READ_BACK, **final_search)
        else:
            raise NotYet("No draft has appeared yet, but the call that opens it may still land.")

    async def _discard(self) -> None:
        plan, draft_id, settled = self._draft_plan(), self.lease.write.draft_id, self._has_settled()
        state = await self.reads.state(plan) if plan.state else None
        discarded, basis = None, Basis.READ_BACK
        if state in (DraftState.DRAFT, None):
            if not plan.discard:
                raise NeedsPerson(f"Draft {draft_id} is left over, and nothing is declared that deletes one.")
            discarded = await self._send_discard(plan)
            state, basis = await self._state_after_discard(plan, discarded)
        if state is DraftState.COMMITTED and discarded:
            self.lease.advance(Event.CONTRADICTED)
        elif state is DraftState.COMMITTED:
            self._found_committed = True
            self.lease.advance(Event.TOOK_EFFECT, basis=Basis.READ_BACK)
        elif state is DraftState.DRAFT:
            why = "The backend answered OK, and still shows it." if discarded else "Its history says why."
            raise NotYet(f"Draft {draft_id} could not be deleted yet. {why}")
        elif discarded or settled:
            self.lease.advance(Event.GONE, basis=basis)
        else:
            raise NotYet(f"The backend does not show draft {draft_id}, but its reads may lag.")

    async def _leave_dispute_to_a_person(self) -> None:
        raise NeedsPerson(
            f"The backend answered OK to deleting draft {self.lease.write.draft_id}, and the toolset's `state` now "
            "calls it committed."
        )

    async def _send_discard(self, plan: Draft[Any]) -> Basis | None:
        """Delete the draft. Returns what the backend's OK rests on, or None if there was none."""
        draft_id = self.lease.write.draft_id
        if not plan.discard or (plan.find and draft_id not in await self.reads.find(plan)):
            return None
        try:
            arguments = encode(plan.discard, {plan.id_field: draft_id})
            reply = await self.sender.send(Event.DISCARD, plan.discard.operation, arguments)
        except ToolError as error:
            self.lease.log("error", plan.discard.operation, error.meaning)
            return None
        return self.sender.basis_of(plan.discard.operation, reply)

    async def _state_after_discard(self, plan: Draft[Any], discarded: Basis | None) -> tuple[DraftState, Basis]:
        """The draft's state, and what that rests on. The backend's OK stands only if the plan cannot check it."""
        state = DraftState.DRAFT

        async def has_changed() -> bool:
            nonlocal state
            if plan.state:
                state = await self.reads.state(plan)
            elif self.lease.write.draft_id not in await self.reads.find(plan):
                state = DraftState.GONE
            return state is not DraftState.DRAFT

        if not discarded:
            await has_changed()
        elif await self.reads.confirm(has_changed) is None:
            return DraftState.GONE, self.lease.write.weakest(discarded)
        return state, Basis.READ_BACK

    def _draft_plan(self) -> Draft[Any]:
        if not isinstance(self.plan, Draft):
            raise NeedsPerson(f"The toolset no longer has a write with a draft named {self.lease.write.tool}.")
        return self.plan

    def _has_settled(self) -> bool:
        """Call this before a read, not after it: the write could land while the reply is on its way."""
        return self._time_to_settle() <= 0

    def _time_to_settle(self) -> float:
        return time_to_settle(self.lease.write, self.context.settle_seconds, self.context.clock)

    def _mark_stuck(self, why: str, *, needs_person: bool = False) -> None:
        self._stuck, self._needs_person = True, needs_person
        self.lease.update(note=why)

    def _next_check_time(self) -> float | None:
        """When recovery should try again, with exponential backoff, or None to leave the write to a person."""
        write, now, settling = self.lease.write, self.context.clock(), max(self._time_to_settle(), 0)
        if self._needs_person or (write.looks >= _MAX_CHECKS and not settling):
            return None
        if settling and write.phase is Phase.WATCHING:
            return now + settling
        backoff = min(2.0 ** max(write.looks - 1, 0), _MAX_BACKOFF)
        return now + (min(backoff, settling) if settling else backoff)


def time_to_settle(write: Write, settle_seconds: float, clock: WatchedClock) -> float:
    """The seconds for which the write's last call may still land, however the clock was set since it was sent."""
    longest = SEND_WINDOW + settle_seconds
    if write.phase is Phase.WATCHING:
        longest = max(longest, FINAL_SEARCH_DELAY)
    left = clock.time_left(write.settled_at, longest)
    if write.clock_offset is not None:
        # For a process that started after the step. Another machine's offset means nothing, and is rarely in range.
        by_monotonic_time = write.settled_at - write.clock_offset - clock.monotonic()
        if by_monotonic_time <= longest:
            left = max(left, by_monotonic_time)
    return left
