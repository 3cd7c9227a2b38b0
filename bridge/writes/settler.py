"""Finds out what became of a write that went wrong. It only reads, and deletes the write's own draft."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bridge.backends.explain import as_tool_error
from bridge.clock import Clock
from bridge.dictionary.codec import decode, encode
from bridge.errors import Json, ToolError
from bridge.json_values import to_json_result, to_json_value
from bridge.store import StoreError
from bridge.toolset.legacy import Legacy
from bridge.toolset.write_plans import Change, Draft, DraftState, Evidence, Plan
from bridge.writes.lease import Lease, LeaseLost
from bridge.writes.sender import Sender
from bridge.writes.state_machine import Event, Phase

FINAL_SEARCH_DELAY = 600.0
"""Seconds after giving up on a draft at which it is searched for once more."""

_MAX_BACKOFF = 300.0
_MAX_CHECKS = 15  # about 40 minutes


class _NotYet(Exception):
    """Nothing more can be learnt now, but it may be later."""


class _NeedsPerson(Exception):
    """The toolset offers no way to learn or do more."""


@dataclass
class Settler:
    """Used both by the owner of a failed write and by the recovery of an abandoned one."""

    lease: Lease
    plan: Plan | None
    legacy: Legacy
    sender: Sender
    clock: Clock
    _stuck: bool = False
    _needs_person: bool = False

    async def settle(self) -> None:
        """Resolve as much doubt and clean up as much as is possible now. Once stuck, it stops asking the backend."""
        steps: dict[Phase, Callable[[], Awaitable[None]]] = {
            Phase.IN_DOUBT: self._settle_change,
            Phase.COMMIT_IN_DOUBT: self._settle_commit,
            Phase.SEARCHING: self._search_for_draft,
            Phase.WATCHING: self._search_for_draft,
            Phase.DISCARDING: self._discard,
        }
        while not self._stuck and self.lease.write.phase in steps:
            try:
                await steps[self.lease.write.phase]()
                self.lease.update(note=None, looks=0)
            except (LeaseLost, StoreError):
                raise
            except (_NotYet, _NeedsPerson) as reason:
                self._mark_stuck(str(reason), needs_person=isinstance(reason, _NeedsPerson))
            except Exception as error:
                self._mark_stuck(as_tool_error(error).meaning)

    async def conclude(self, *, scheduled: bool = True) -> None:
        """Once the tool has ended: settle, close the row if possible, and release the lease."""
        lease = self.lease
        if lease.write.phase is Phase.DRAFTING:
            lease.advance(Event.STOP)
        await self.settle()
        if lease.write.phase is Phase.CHANGED and lease.write.result is None:
            lease.update(result=await self._read_back_result())
        if lease.write.allows(Event.STOP):
            lease.advance(Event.STOP)
        if scheduled:
            lease.update(looks=lease.write.looks + 1)
        await lease.release(self._next_check_time())

    def fallback_result(self, why: str) -> dict[str, Json]:
        """The result of an applied write from the journal alone, for when it cannot be read back."""
        plan, write, fields = self.plan, self.lease.write, {}
        if isinstance(plan, Draft):
            fields = {plan.id_field: write.draft_id}
        elif isinstance(plan, Change):
            fields = {"sent": [decode(plan.send.takes, sent, []) for sent in write.done]}
        return to_json_result(fields, [f"The write was applied, but its result could not be read back. {why}"])

    async def _read_back_result(self) -> dict[str, Json]:
        plan, write, legacy = self.plan, self.lease.write, self.legacy
        try:
            if isinstance(plan, Draft):
                return to_json_result(await plan.report(legacy, write.draft_id), legacy.warnings)
            if plan and plan.report:
                sent = [decode(plan.send.takes, sent, legacy.warnings) for sent in write.done]
                return to_json_result(await plan.report(legacy, sent), legacy.warnings)
        except Exception as error:
            return self.fallback_result(as_tool_error(error).meaning)
        return self.fallback_result("Its reply was lost.")

    async def _settle_change(self) -> None:
        plan, write = self.plan, self.lease.write
        if not isinstance(plan, Change) or not plan.lookup:
            raise _NeedsPerson("Nothing is declared by which the bridge could look this write up.")
        settled = self._settle_time_passed()
        evidence = await plan.lookup(self.legacy, decode(plan.send.takes, write.sent, []))
        self.lease.log("looked", detail=evidence.value)
        if evidence is Evidence.APPLIED:
            self.lease.advance(Event.TOOK_EFFECT, done=[*write.done, write.sent])
        elif not settled:
            raise _NotYet("There is no sign of the call yet, but it may still land.")
        elif evidence is Evidence.NOT_APPLIED:
            self.lease.advance(Event.NO_EFFECT)
        else:
            raise _NeedsPerson("The backend shows no sign of the call, but someone could have undone it since.")

    async def _settle_commit(self) -> None:
        plan, settled = self._draft_plan(), self._settle_time_passed()
        state = await self._read_state(plan)
        if state is DraftState.DRAFT and plan.discard and plan.discard_is_guarded:
            await self._send_discard(plan)  # races the commit, and the backend lets only one of them win
            state = await self._read_state(plan)
        if state is DraftState.COMMITTED:
            self.lease.advance(Event.TOOK_EFFECT)
        elif state is DraftState.GONE:
            self.lease.advance(Event.GONE)
        elif settled:
            self.lease.advance(Event.NO_EFFECT)
        else:
            raise _NotYet("The draft is not committed yet, but the commit may still land.")

    async def _search_for_draft(self) -> None:
        lease, settled = self.lease, self._settle_time_passed()
        if lease.write.phase is Phase.WATCHING and not settled:
            raise _NotYet("No draft was made. The bridge will look once more.")
        found = await self._find_drafts(self._draft_plan())
        if len(found) > 1:
            raise _NeedsPerson(f"Several records carry the reference {lease.write.id}: {found}.")
        if found:
            lease.advance(Event.FOUND, draft_id=found[0])
        elif settled:
            lease.advance(Event.ABSENT, settled_at=self.clock() + FINAL_SEARCH_DELAY)
        else:
            raise _NotYet("No draft has appeared yet, but the call that opens it may still land.")

    async def _discard(self) -> None:
        plan, draft_id = self._draft_plan(), self.lease.write.draft_id
        if not plan.discard:
            raise _NeedsPerson(f"Draft {draft_id} is left over, and nothing is declared that deletes one.")
        must_check_first = plan.state and not plan.discard_is_guarded
        state = await self._read_state(plan) if must_check_first else DraftState.DRAFT
        if state is DraftState.DRAFT:
            if await self._send_discard(plan):
                state = DraftState.GONE
            elif plan.state:
                state = await self._read_state(plan)
            elif draft_id not in await self._find_drafts(plan):
                state = DraftState.GONE
        if state is DraftState.COMMITTED:
            raise _NeedsPerson(f"Draft {draft_id} has been committed, though not by this write. It may lack lines.")
        if state is DraftState.DRAFT:
            raise _NotYet(f"Draft {draft_id} could not be deleted yet.")
        self.lease.advance(Event.GONE)

    async def _send_discard(self, plan: Draft[Any]) -> bool:
        """Delete the draft. Returns whether the backend confirmed that."""
        draft_id = self.lease.write.draft_id
        if not plan.discard or (plan.find and draft_id not in await self._find_drafts(plan)):
            return False
        try:
            arguments = encode(plan.discard, {plan.id_field: draft_id})
            await self.sender.send(Event.DISCARD, plan.discard.operation, arguments)
        except ToolError:
            return False
        return True

    async def _find_drafts(self, plan: Draft[Any]) -> list[Json]:
        reference = self.lease.write.id
        if not plan.find:
            raise _NeedsPerson("A draft may be left over, and nothing is declared that searches for one.")
        found = [to_json_value(draft_id) for draft_id in await plan.find(self.legacy, reference)]
        self.lease.log("looked", detail=f"records with reference {reference}: {found or 'none'}")
        return found

    async def _read_state(self, plan: Draft[Any]) -> DraftState:
        draft_id = self.lease.write.draft_id
        if not plan.state:
            raise _NeedsPerson(f"Nothing is declared that tells whether draft {draft_id} was committed.")
        state = await plan.state(self.legacy, draft_id)
        self.lease.log("looked", detail=f"{draft_id} is {state.value}")
        return state

    def _draft_plan(self) -> Draft[Any]:
        if not isinstance(self.plan, Draft):
            raise _NeedsPerson(f"The toolset no longer has a write with a draft named {self.lease.write.tool}.")
        return self.plan

    def _settle_time_passed(self) -> bool:
        """Call this before a read, not after it: the write could land while the reply is on its way."""
        return self.clock() >= self.lease.write.settled_at

    def _mark_stuck(self, why: str, *, needs_person: bool = False) -> None:
        self._stuck, self._needs_person = True, needs_person
        self.lease.update(note=why)

    def _next_check_time(self) -> float | None:
        """When recovery should try again, with exponential backoff, or None to leave the write to a person."""
        write, now = self.lease.write, self.clock()
        settling = now < write.settled_at
        if self._needs_person or (write.looks >= _MAX_CHECKS and not settling):
            return None
        if settling and write.phase is Phase.WATCHING:
            return write.settled_at
        later = now + min(2.0 ** max(write.looks - 1, 0), _MAX_BACKOFF)
        return min(later, write.settled_at) if settling else later
