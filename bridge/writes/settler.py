"""Settling a write that went wrong, by reading the backend and deleting nothing but the write's own draft."""

from collections.abc import Awaitable, Callable
from typing import Any

from bridge.backends.explain import unexpected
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

LAST_LOOK = 600.0
"""Seconds after giving up on a draft at which it is searched for once more."""

_LONGEST_PAUSE = 300.0
_MOST_LOOKS = 15  # about 40 minutes


class _NotYet(Exception):
    """Nothing more can be learnt now, but it may be later."""


class _NeedsPerson(Exception):
    """The toolset offers no way to learn or do more."""


class Settler:
    """The owner of a failed write and the recovery of an abandoned one take the same steps."""

    def __init__(self, lease: Lease, plan: Plan | None, desk: Legacy, sender: Sender, clock: Clock) -> None:
        self._lease = lease
        self._plan = plan
        self._desk = desk
        self._sender = sender
        self._clock = clock
        self._stuck = False
        self._needs_person = False

    async def settle(self) -> None:
        """Resolve what doubt and debris can be resolved now. Once stuck, it does not ask the backend again."""
        steps: dict[Phase, Callable[[], Awaitable[None]]] = {
            Phase.IN_DOUBT: self._look_up,
            Phase.COMMIT_IN_DOUBT: self._decide_commit,
            Phase.SEARCHING: self._search,
            Phase.WATCHING: self._search,
            Phase.DISCARDING: self._discard,
        }
        while not self._stuck and (step := steps.get(self._lease.write.phase)):
            try:
                await step()
                self._lease.learn(note=None, looks=0)
            except (LeaseLost, StoreError):
                raise
            except (_NotYet, _NeedsPerson) as reason:
                self._stick(str(reason), needs_person=isinstance(reason, _NeedsPerson))
            except Exception as error:
                self._stick((error if isinstance(error, ToolError) else unexpected(error)).meaning)

    async def conclude(self, *, counts: bool = True) -> None:
        """With the tool no longer running: settle, close the row if that can be done, and give up the lease."""
        lease = self._lease
        if lease.write.phase is Phase.DRAFTING:
            lease.advance(Event.STOP)
        await self.settle()
        if lease.write.phase is Phase.CHANGED and lease.write.result is None:
            lease.learn(result=await self._report())
        if lease.write.allows(Event.STOP):
            lease.advance(Event.STOP)
        lease.learn(looks=lease.write.looks + counts)
        await lease.release(self._next_look())

    def bare_result(self, why: str) -> dict[str, Json]:
        """What the journal alone can say of an applied write."""
        plan, write, facts = self._plan, self._lease.write, {}
        if isinstance(plan, Draft):
            facts = {plan.id_field: write.draft_id}
        elif isinstance(plan, Change):
            facts = {"sent": [decode(plan.send.takes, sent, []) for sent in write.done]}
        return to_json_result(facts, [f"The write was applied, but its result could not be read back. {why}"])

    async def _report(self) -> dict[str, Json]:
        plan, write, desk = self._plan, self._lease.write, self._desk
        try:
            if isinstance(plan, Draft):
                return to_json_result(await plan.report(desk, write.draft_id), desk.warnings)
            if plan and plan.report:
                sent = [decode(plan.send.takes, sent, desk.warnings) for sent in write.done]
                return to_json_result(await plan.report(desk, sent), desk.warnings)
        except Exception as error:
            return self.bare_result((error if isinstance(error, ToolError) else unexpected(error)).meaning)
        return self.bare_result("Its reply was lost.")

    async def _look_up(self) -> None:
        plan, write = self._plan, self._lease.write
        if not isinstance(plan, Change) or not plan.lookup:
            raise _NeedsPerson("Nothing is declared by which the bridge could look this write up.")
        settled = self._has_settled()
        evidence = await plan.lookup(self._desk, decode(plan.send.takes, write.sent, []))
        self._lease.log("looked", detail=evidence.value)
        if evidence is Evidence.APPLIED:
            self._lease.advance(Event.TOOK_EFFECT, done=[*write.done, write.sent])
        elif not settled:
            raise _NotYet("There is no sign of the call yet, but it may still land.")
        elif evidence is Evidence.NOT_APPLIED:
            self._lease.advance(Event.NO_EFFECT)
        else:
            raise _NeedsPerson("The backend shows no sign of the call, but someone could have undone it since.")

    async def _decide_commit(self) -> None:
        plan, settled = self._draft_plan(), self._has_settled()
        state = await self._state(plan)
        if state is DraftState.DRAFT and plan.discard and plan.discard_is_guarded:
            await self._delete(plan)  # races the commit, and the backend lets only one of them win
            state = await self._state(plan)
        if state is DraftState.COMMITTED:
            self._lease.advance(Event.TOOK_EFFECT)
        elif state is DraftState.GONE:
            self._lease.advance(Event.GONE)
        elif settled:
            self._lease.advance(Event.NO_EFFECT)
        else:
            raise _NotYet("The draft is not committed yet, but the commit may still land.")

    async def _search(self) -> None:
        lease, settled = self._lease, self._has_settled()
        if lease.write.phase is Phase.WATCHING and not settled:
            raise _NotYet("No draft was made. The bridge will look once more.")
        found = await self._find(self._draft_plan())
        if len(found) > 1:
            raise _NeedsPerson(f"Several records carry the reference {lease.write.id}: {found}.")
        if found:
            lease.advance(Event.FOUND, draft_id=found[0])
        elif settled:
            lease.advance(Event.ABSENT, settled_at=self._clock() + LAST_LOOK)
        else:
            raise _NotYet("No draft has appeared yet, but the call that opens it may still land.")

    async def _discard(self) -> None:
        plan, draft_id = self._draft_plan(), self._lease.write.draft_id
        if not plan.discard:
            raise _NeedsPerson(f"Draft {draft_id} is left over, and nothing is declared that deletes one.")
        must_look_first = plan.state and not plan.discard_is_guarded
        state = await self._state(plan) if must_look_first else DraftState.DRAFT
        if state is DraftState.DRAFT:
            if await self._delete(plan):
                state = DraftState.GONE
            elif plan.state:
                state = await self._state(plan)
            elif draft_id not in await self._find(plan):
                state = DraftState.GONE
        if state is DraftState.COMMITTED:
            raise _NeedsPerson(f"Draft {draft_id} has been committed, though not by this write. It may lack lines.")
        if state is DraftState.DRAFT:
            raise _NotYet(f"Draft {draft_id} could not be deleted yet.")
        self._lease.advance(Event.GONE)

    async def _delete(self, plan: Draft[Any]) -> bool:
        """Whether the backend confirmed it."""
        draft_id = self._lease.write.draft_id
        if not plan.discard or (plan.find and draft_id not in await self._find(plan)):
            return False
        try:
            await self._sender.send(
                Event.DISCARD, plan.discard.operation, encode(plan.discard, {plan.id_field: draft_id})
            )
        except ToolError:
            return False
        return True

    async def _find(self, plan: Draft[Any]) -> list[Json]:
        reference = self._lease.write.id
        if not plan.find:
            raise _NeedsPerson("A draft may be left over, and nothing is declared that searches for one.")
        found = [to_json_value(draft_id) for draft_id in await plan.find(self._desk, reference)]
        self._lease.log("looked", detail=f"records with reference {reference}: {found or 'none'}")
        return found

    async def _state(self, plan: Draft[Any]) -> DraftState:
        draft_id = self._lease.write.draft_id
        if not plan.state:
            raise _NeedsPerson(f"Nothing is declared that tells whether draft {draft_id} was committed.")
        state = await plan.state(self._desk, draft_id)
        self._lease.log("looked", detail=f"{draft_id} is {state.value}")
        return state

    def _draft_plan(self) -> Draft[Any]:
        if not isinstance(self._plan, Draft):
            raise _NeedsPerson(f"The toolset no longer has a write with a draft named {self._lease.write.tool}.")
        return self._plan

    def _has_settled(self) -> bool:
        """Ask before a read, not after it: the call could land while the reply is on its way."""
        return self._clock() >= self._lease.write.settled_at

    def _stick(self, why: str, *, needs_person: bool = False) -> None:
        self._stuck, self._needs_person = True, needs_person
        self._lease.learn(note=why)

    def _next_look(self) -> float | None:
        write, now = self._lease.write, self._clock()
        settling = now < write.settled_at
        if self._needs_person or (write.looks >= _MOST_LOOKS and not settling):
            return None
        if settling and write.phase is Phase.WATCHING:
            return write.settled_at
        later = now + min(2.0 ** max(write.looks - 1, 0), _LONGEST_PAUSE)
        return min(later, write.settled_at) if settling else later
