"""The backend's real state during a run, going by what the relay saw, and whether a read's answer fits it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bridge.dictionary.codec import Record, decode
from bridge.errors import Json
from bridge.json_values import to_json_value
from bridge.toolset.evidence import Evidence
from bridge.toolset.steps_plan import Step, Steps, names, steps_and_undos, undo_of
from bridge.toolset.write_plans import Draft, DraftState, Plan
from bridge.workbench.prove.record import Ending, Question, ReadAnswer, Role, Run, SeenCall, Target
from bridge.writes.execution.step_values import sent_step

S = TypeVar("S")

_MAX_UNCLEAR = 8  # each doubles the number of accounts
_DRAFT_AFTER = {
    Role.OPEN: DraftState.DRAFT,
    Role.COMMIT: DraftState.COMMITTED,
    Role.DISCARD: DraftState.GONE,
    Role.RACING_DISCARD: DraftState.GONE,
}


@dataclass(frozen=True)
class Account:
    """One account of a run, in which just the requests in `effective` took effect.

    A read may show an earlier state for `lag` seconds after a change.
    """

    run: Run
    plan: Plan | None
    effective: frozenset[SeenCall]
    lag: float

    @property
    def draft(self) -> DraftState:
        """The state of a `Draft` in the end."""
        changes = self._draft_changes()
        return changes[-1][1] if changes else DraftState.GONE

    @property
    def draft_name(self) -> str:
        draft_id = draft_id_of(self.run, self.plan) if isinstance(self.plan, Draft) else None
        return "a draft whose id is not known" if draft_id is None else f"draft {draft_id}"

    @property
    def standing(self) -> list[Target]:
        """The write's own calls whose effect is there in the end."""
        targets = dict.fromkeys(call.target for call in self.run.own_calls)
        polls = {each.about: each.value for each in self.run.answers if each.question is Question.POLL}
        finished = (target for target in targets if polls.get(target) is not Evidence.NOT_APPLIED)
        return [target for target in finished if (changes := self._changes(target)) and changes[-1][1]]

    def last_change(self, answer: ReadAnswer) -> SeenCall | None:
        """The request that made the state about which a read was asked."""
        changes = self._changes(answer.about) if isinstance(answer.about, Target) else self._draft_changes()
        latest = None
        for _, alike in itertools.groupby(
            (each for each in changes if each[0].sent <= answer.answered), lambda x: x[1]
        ):
            latest = next(alike)[0]
        return latest

    def fits(self, answer: ReadAnswer) -> bool:
        """Whether the answer was true of some state that the backend could have shown while it was asked."""
        if isinstance(self.plan, Draft):
            return self._fits_draft(self.plan, answer)
        if not isinstance(answer.about, Target):
            return True
        changes = self._changes(answer.about)
        possible, evidence = self._possible(changes, False, answer), evidence_of(answer.value)
        if evidence is None:
            return len(possible) > 1
        if answer.question is Question.POLL:
            return evidence is not Evidence.APPLIED or any(call.sent <= answer.answered for call, _ in changes)
        if self._stays_on_record(answer.about) and any(call.target.role is Role.UNDO for call, _ in changes):
            return True
        return (evidence is Evidence.APPLIED) in possible

    def _fits_draft(self, plan: Draft[Any], answer: ReadAnswer) -> bool:
        draft_id = draft_id_of(self.run, plan)
        possible = self._possible(self._draft_changes(), DraftState.GONE, answer)
        if answer.question is Question.STATE:
            if draft_id is not None and str(answer.about) != str(draft_id):
                return True  # `find` is to blame for that id
            state = state_of(answer.value)
            return state in possible if state else len(possible) > 1
        found = ids_of(answer.value)
        if found is None:
            return len(possible) > 1
        opened = [call for call in self.effective if call.target.role is Role.OPEN and call.sent <= answer.answered]
        nameless = sum(_id_given(call, plan) is None for call in opened)
        if len(set(found) - {str(draft_id)}) > nameless:
            return False
        if bool(found) if draft_id is None else str(draft_id) in found:
            # A discard may only mark the record. That does no harm if `state` can tell.
            return plan.state is not None or possible != {DraftState.GONE}
        return possible != {DraftState.DRAFT}

    def _possible(self, changes: Sequence[tuple[SeenCall, S]], first: S, answer: ReadAnswer) -> set[S]:
        begins = [-math.inf, *(call.sent for call, _ in changes)]
        ends = [*(call.ended + self.lag for call, _ in changes), math.inf]
        states = zip([first, *(state for _, state in changes)], begins, ends, strict=True)
        return {state for state, begin, end in states if begin <= answer.answered and answer.asked < end}

    def _in_order(self) -> list[SeenCall]:
        return sorted((call for call in self.run.calls if call in self.effective), key=lambda call: call.ended)

    def _draft_changes(self) -> list[tuple[SeenCall, DraftState]]:
        return [(call, _DRAFT_AFTER[call.target.role]) for call in self._in_order() if call.target.role in _DRAFT_AFTER]

    def _changes(self, target: Target) -> list[tuple[SeenCall, bool]]:
        """Each request that made the effect of a call appear or go."""
        calls = self._in_order()
        own = [call for call in calls if call.target == target]
        if isinstance(self.plan, Steps) and self.plan.commit and target.role is Role.STEP:
            return [(call, True) for call in calls if own and call.target.role is Role.COMMIT]
        undos = [call for call in calls if (call.target.role, call.target.number) == (Role.UNDO, target.number)]
        return [(call, call in own) for call in calls if call in own or call in undos]

    def _stays_on_record(self, target: Target) -> bool:
        """Whether the plan lets a step's lookup go on finding it once it is undone."""
        step = step_for(self.run, self.plan, target)
        undo = step and undo_of(step)
        return bool(step and undo and (undo.lookup or step.poll))


def accounts(run: Run, plan: Plan | None, lag: float) -> Iterator[Account]:
    """Every account that agrees with the backend's replies, those with the fewest effects first."""
    unclear = [call for call in run.calls if is_unclear(call, run, plan)]
    certain = frozenset(call for call in run.calls if call.ending is Ending.OK and call not in unclear)
    for count in range(len(unclear) + 1):
        for chosen in itertools.combinations(unclear[:_MAX_UNCLEAR], count):
            yield Account(run, plan, certain.union(chosen), lag)


def is_unclear(call: SeenCall, run: Run, plan: Plan | None) -> bool:
    """An OK can be unclear too: many backends give one for a record that is no longer a draft, and do nothing."""
    if call.ending is not Ending.OK or not isinstance(plan, Draft):
        return call.ending is Ending.UNCLEAR
    role = call.target.role
    if role is Role.OPEN:
        return _id_given(call, plan) is None
    earlier = [each.target.role for each in run.calls if each.ending is Ending.OK and each.sent < call.ended]
    if role is Role.COMMIT:
        return any(each.discards for each in earlier)
    return role.discards and Role.COMMIT in earlier


def draft_id_of(run: Run, plan: Draft[Any]) -> Json:
    """The id that the backend gave, whether or not the bridge heard it."""
    ids = (_id_given(call, plan) for call in run.calls if call.target.role is Role.OPEN)
    return next((each for each in ids if each is not None), None)


def step_for(run: Run, plan: Plan | None, target: Target) -> Step | None:
    """The step or undo of a `Steps` plan that a call was made for."""
    call = run.requests(target)[0].journalled.call
    return sent_step(plan, call) if call else None


def handles_given(call: SeenCall, plan: Plan | None) -> Record:
    """The values in a step's reply that name what it made: its ids, and whatever other calls of the plan take."""
    if not (isinstance(plan, Steps) and call.journalled.call and call.reply and call.ending is Ending.OK):
        return {}
    if call.journalled.call.is_staged:  # its id may be a provisional one
        return {}
    own = sent_step(plan, call.journalled.call).send
    taken = {name for step in steps_and_undos(plan) if step.send != own for name in names(step.send.takes)}
    given = decode(own.gives, call.reply.result, [])
    handles = (name for name in given if name in taken or is_id(name))
    return {name: given[name] for name in handles if given[name] is not None}


def is_id(name: str) -> bool:
    return name.rpartition("_")[2] == "id"


def foreign_handles(run: Run, plan: Plan | None, target: Target) -> Iterator[tuple[ReadAnswer, str, object]]:
    """Each answer of a step's lookup that names another record than its reply did, with the field and its value."""
    given = next(filter(None, (handles_given(call, plan) for call in run.requests(target))), {})
    for answer in run.answers:
        if answer.question is Question.LOOKUP and answer.about == target and isinstance(answer.value, Mapping):
            for name, real in given.items():
                found = answer.value.get(name)
                if found is not None and str(to_json_value(found)) != str(to_json_value(real)):
                    yield answer, name, real


def evidence_of(value: object) -> Evidence | None:
    """None for an error, or for a value that the engine would refuse. So too for `state_of` and `ids_of`."""
    if isinstance(value, Mapping):
        return Evidence.APPLIED
    return next((each for each in Evidence if value in (each, each.value)), None)


def state_of(value: object) -> DraftState | None:
    return next((each for each in DraftState if value in (each, each.value)), None)


def ids_of(value: object) -> list[str] | None:
    return [str(to_json_value(each)) for each in value] if isinstance(value, list) else None


def _id_given(call: SeenCall, plan: Draft[Any]) -> Json:
    if not call.reply or call.ending is not Ending.OK:
        return None
    return to_json_value(decode(plan.open.gives, call.reply.result, [])[plan.id_field])
