"""Judges everything that the agents were told, and the journal, by what really happened in the backend."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from bridge.writes.state_machine import Outcome
from bridge.writes.write import Write
from experiments.simulation.hazards import TIMEOUT
from experiments.simulation.records import Answer, Business, Effect, Goal, Run
from harness.virtual.backend import Mishap

_CLOSED = ("applied", "partial", "not_applied")
_MISLEADING = {Mishap.OK_WITHOUT_EFFECT, Mishap.FAULT_AFTER_EFFECT, Mishap.EMPTY_REPLY}
_UNDOS = ("Release", "Refund")
_CLEAR = {Mishap.NONE, Mishap.BUSY, Mishap.UNREACHABLE}


def violations(run: Run) -> list[str]:
    found: list[str] = []
    for business in run.businesses:
        found += business.violations(run)
        for goal in business.goals:
            found += _GoalJudge(run, business, goal).violations()
    if any(call.write_id and call.write_id not in run.journal for call in run.calls):
        found.append("lost from the journal")
    if run.approvals is not None and any(call.write_id not in run.approvals for call in run.calls):
        found.append("sent without approval")
    for reading in run.cached_readings:
        if any(each.time < reading.asked_at and each.part not in reading.parts for each in reading.business.effects):
            found.append("stale read")
    return sorted(set(found))


@dataclass(frozen=True)
class _GoalJudge:
    run: Run
    business: Business
    goal: Goal

    def violations(self) -> Iterator[str]:
        for answer in self.goal.answers:
            yield from self._of_wording(answer)
            yield from self._of_claim(answer, "report")
        for write in (self.run.journal[each] for each in sorted(self.goal.write_ids) if each in self.run.journal):
            yield from self._of_claim(_as_answer(write), "journal")
            yield from self._of_unresolved(write)
        yield from self._of_duplicates()

    def _of_wording(self, answer: Answer) -> Iterator[str]:
        data = answer.data
        words = f"{data.get('meaning', '')} {data.get('assumption', '')}"
        if "internal_error" in data.values() or data.get("error") == "invalid_arguments":
            yield "internal error"
        if data.get("outcome") in _CLOSED and "evidence" not in data:
            yield "no evidence"
        if data.get("evidence") == "assumed" and ("assum" not in words or "Nothing was changed" in words):
            yield "assumption worded as a fact"
        if data.get("error") == "key_reused":
            yield "own key refused"
        if data.get("error") == "possible_duplicate" and self.goal.keeps_its_key and len(self._writes()) == 1:
            yield "own key refused"

    def _of_claim(self, answer: Answer, where: str) -> Iterator[str]:
        """Only an assumed outcome may be false, and only if the backend misled the bridge."""
        data = answer.data
        if "write_id" not in data or data["outcome"] not in _CLOSED or self._is_true(answer):
            return
        if data.get("evidence") != "assumed":
            yield f"false {where}"
        elif not self.goal.announces_its_calls and data["outcome"] != "not_applied":
            return  # the tool was stopped, and the bridge had to guess whether it had finished
        elif not self._was_misled(data["write_id"]):
            yield "assumed without cause"
        elif data["outcome"] == "applied" and self.goal.can_be_checked and not self.run.reads_can_fail:
            yield "assumed what it could have read"

    def _is_true(self, answer: Answer) -> bool:
        """A read shows that an effect is there, not who made it. `not_applied` has to hold for ever."""
        wanted, outcome = set(self.goal.parts), answer.data["outcome"]
        there = {effect.part for effect in self._effects() if effect.time <= answer.time}
        own = {effect.part for effect in self.business.effects if effect.write_id == answer.data["write_id"]}
        holds = {
            "applied": wanted <= there,
            "partial": not wanted or (bool(there) and (own != wanted or self.goal.has_steps)),
            "not_applied": not own,
        }
        return holds[outcome] and self.business.agrees_with(self.goal, answer)

    def _of_unresolved(self, write: Write) -> Iterator[str]:
        if write.closed or (write.outcome is Outcome.PARTIAL and self._had_to_stop(write)):
            return
        calls = [call.fate for call in self.run.calls if call.write_id == write.id]
        was_answered = all(fate.mishap in _CLEAR and fate.travel < TIMEOUT for fate in calls)
        if write.due is not None or (self.goal.can_be_checked and not self._was_misled(write.id)):
            yield "never settled"
        elif write.outcome is Outcome.UNKNOWN and was_answered and not self.run.processes_can_die:
            yield "known outcome lost"

    def _had_to_stop(self, write: Write) -> bool:
        """Whether the last step that stands has no undo, or its undo was refused, misled or lacked its values."""
        last, mishaps = write.standing[-1], self._mishaps(write.id)
        was_undo_tried = any(call.write_id == write.id and call.operation in _UNDOS for call in self.run.calls)
        if was_undo_tried:
            return (
                last.sent["part"].startswith("stuck")
                or bool(mishaps - _CLEAR)
                or self.run.reads_can_fail
                or self.run.processes_can_die
            )
        return self.goal.tool == "undo_past_return" or not self.goal.can_be_checked or self._was_misled(write.id)

    def _of_duplicates(self) -> Iterator[str]:
        """An effect may come twice only if the bridge could not know of one: it then assumed that it had none."""
        by_part: dict[Hashable, list[Effect]] = defaultdict(list)
        for effect in self._effects():
            by_part[effect.part].append(effect)
        for effects in by_part.values():
            hidden = [effect for effect in effects if effect.by_other_user or self._was_hidden(effect.write_id)]
            if len(effects) - len(hidden) > 1 or len({effect.write_id for effect in effects}) < len(effects):
                yield "duplicate"

    def _was_hidden(self, write_id: str | None) -> bool:
        """Whether the backend answered an effect with a fault, or an undo that it did not make with OK."""
        calls = [call for call in self.run.calls if call.write_id == write_id]
        is_left = any(call.operation in _UNDOS and call.fate.mishap is Mishap.OK_WITHOUT_EFFECT for call in calls)
        return is_left or Mishap.FAULT_AFTER_EFFECT in self._mishaps(write_id)

    def _writes(self) -> set[str]:
        return self.goal.write_ids & self.run.journal.keys()

    def _effects(self) -> list[Effect]:
        effects = self.business.effects
        return [effect for effect in effects if effect.write_id in self.goal.write_ids and self.goal.parts]

    def _mishaps(self, write_id: str | None) -> set[Mishap]:
        return {call.fate.mishap for call in self.run.calls if call.write_id == write_id}

    def _was_misled(self, write_id: str) -> bool:
        return write_id in self.business.touched_by_others or bool(self._mishaps(write_id) & _MISLEADING)


def _as_answer(write: Write) -> Answer:
    """What the journal says of a write once the run is over."""
    fields = {"write_id": write.id, "outcome": write.outcome, "cleanup": write.cleanup, "evidence": write.evidence}
    return Answer(float("inf"), {**fields, "result": write.result})
