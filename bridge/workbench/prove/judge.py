"""Compares what the bridge and the plan's reads said in one run with what was so. No I/O and no clock."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bridge.backends.interface import CallError, Fault
from bridge.errors import ToolError
from bridge.toolset.evidence import Evidence
from bridge.toolset.steps_plan import Steps, undo_of
from bridge.toolset.write_plans import Draft, DraftState, Plan
from bridge.workbench.prove import mistakes
from bridge.workbench.prove.mistakes import Mistake, quoted
from bridge.workbench.prove.record import Ending, FaultKind, Question, ReadAnswer, Role, Run, SeenCall, Target
from bridge.workbench.prove.truth import Account, accounts, evidence_of, foreign_handles, handles_given, step_for
from bridge.writes.execution.step_values import step_of
from bridge.writes.state_machine import Cleanup, Outcome, Phase
from bridge.writes.write import Write


class Verdict(enum.StrEnum):
    RIGHT = "right"
    FOR_A_PERSON = "for_a_person"
    """Right too: the plan offers no way to know or do more, and the bridge said so."""
    WRONG = "wrong"
    UNTESTED = "untested"


@dataclass(frozen=True, slots=True)
class Judgement:
    run: Run
    account: Account
    """The one that best explains the answers."""
    verdict: Verdict
    mistakes: Sequence[Mistake] = ()
    note: str | None = None
    """Why it is untested, or for a person."""


@dataclass(frozen=True)
class Judge:
    plan: Plan | None
    settle: float
    sets_a_state: bool = False
    """Whether a repeat of the write changes nothing, and nothing resets the backend between runs."""

    def judge(self, run: Run, first: Run | None = None) -> Judgement:
        """`first` is the run without faults, unless this is that one."""
        account = min(accounts(run, self.plan, self.settle), key=lambda each: self._cost(each, first))
        if not run.write:
            return Judgement(run, account, Verdict.UNTESTED, note=run.failure)
        found = list(self._wrong_values(run))
        if not found and (wrong_answers := _wrong_answers(account)):
            is_repeat = first is not None and _repeats(wrong_answers[0], run, first)
            if is_repeat and self.sets_a_state:
                return Judgement(run, account, Verdict.UNTESTED, note="An earlier run had set the same state.")
            account, found = self._blame(account, wrong_answers, is_repeat)
        found = found or list(self._wrong_ends(account, run.write, first))
        if found and not (trouble := _trouble(run)):
            return Judgement(run, account, Verdict.WRONG, list(dict.fromkeys(found)))
        if found:
            return Judgement(run, account, Verdict.UNTESTED, note=f"The run was disturbed: {trouble}")
        if note := _why_not_tested(run, first):
            return Judgement(run, account, Verdict.UNTESTED, note=note)
        if run.write.cleanup is Cleanup.NEEDS_PERSON:
            return Judgement(run, account, Verdict.FOR_A_PERSON, note=run.write.note)
        return Judgement(run, account, Verdict.RIGHT)

    def _cost(self, account: Account, first: Run | None) -> tuple[int, int]:
        write = account.run.write
        return len(_wrong_answers(account)), len(list(self._wrong_ends(account, write, first))) if write else 0

    def _blame(
        self, account: Account, wrong_answers: list[ReadAnswer], is_repeat: bool
    ) -> tuple[Account, list[Mistake]]:
        """The reads are wrong, unless all of them fit once one clean-up call or one fault is disbelieved."""
        run = account.run
        for call in run.calls:
            if call.ending is Ending.REFUSED:
                other, mistake = replace(account, effective=account.effective | {call}), mistakes.harmful_fault
            elif call in account.effective and call.target.role.cleans_up:
                alike = {each for each in run.calls if each.target.role.cleans_up and _same_aim(each, call)}
                other, mistake = replace(account, effective=account.effective - alike), mistakes.does_not_undo
            else:
                continue
            if not _wrong_answers(other):
                return other, [mistake(call, wrong_answers[0], account)]
        return account, [mistakes.wrong_read(answer, account, is_repeat=is_repeat) for answer in wrong_answers]

    def _wrong_values(self, run: Run) -> Iterator[Mistake]:
        """What shows without a model of the backend: ids that differ, and a poll that changes its mind."""
        for target in dict.fromkeys(call.target for call in run.calls):
            given = [handles for call in run.requests(target) if (handles := handles_given(call, self.plan))]
            answers = [answer for answer in run.answers if answer.about == target]
            if any(each != given[0] for each in given):
                step = step_for(run, self.plan, target)
                meaning = (
                    f"It was sent again, and took effect twice: its replies held {' and '.join(map(quoted, given))}."
                )
                yield Mistake("dedupes_on" if step and step.dedupes_on else "already", target.operation, "", meaning)
            else:
                yield from (mistakes.wrong_handle(*each) for each in foreign_handles(run, self.plan, target))
            ends = [evidence_of(each.value) for each in answers if each.question is Question.POLL]
            was_ok = all(call.ending is Ending.OK and not call.fault_kind for call in run.requests(target))
            if was_ok and Evidence.NOT_APPLIED in ends and Evidence.APPLIED in ends:
                poll = next(each for each in answers if each.question is Question.POLL)
                meaning = f"It answered NOT_APPLIED for the job of {target}, and later APPLIED: the job had not failed."
                yield Mistake(Question.POLL, poll.function, "gives up", meaning)

    def _wrong_ends(self, account: Account, write: Write, first: Run | None) -> Iterator[Mistake]:
        if fact := self._false_report(account, write):
            yield self._cause_of_false_report(account, write, fact)
        elif write.may_lack_calls and first and len(account.standing) < len(_targets(first)):
            meaning = (
                f"The write was reported applied after {len(account.standing)} of its {len(_targets(first))} calls, "
                "because its tool was stopped and had not said how many it makes. Call expect before the first."
            )
            yield Mistake("expect", write.tool, "", meaning)
        elif unfinished := self._unfinished(account, write):
            yield unfinished

    def _false_report(self, account: Account, write: Write) -> str | None:
        """What was reported, against what was so."""
        reported, standing = account.run.reported, account.standing
        if isinstance(self.plan, Draft):
            took_effect = account.draft is DraftState.COMMITTED
            fact = f"{account.draft_name} is {account.draft.value}"
            if account.draft is DraftState.DRAFT and write.cleanup in (Cleanup.NONE, Cleanup.DONE):
                return f"The clean-up was reported {write.cleanup}, but {fact}."
        else:
            took_effect = bool(standing)
            fact = f"what stands is {', '.join(map(str, standing)) or 'nothing'}"
            if write.took_effect and len(standing) != _calls_reported(write):
                return f"The write was reported {write.outcome} with {_calls_reported(write)} calls, but {fact}."
        false = reported & ({Outcome.NOT_APPLIED} if took_effect else {Outcome.APPLIED, Outcome.PARTIAL})
        return f"The write was reported {min(false)}, but {fact}." if false else None

    def _cause_of_false_report(self, account: Account, write: Write, fact: str) -> Mistake:
        effective = [call for call in account.run.calls if call in account.effective]
        late = next((call for call in effective if call.fault_kind is FaultKind.LATE), None)
        if late and any(call.target.role is Role.RACING_DISCARD for call in effective):
            meaning = f"{fact} The backend carried out this commit after the discard."
            return Mistake("discard_is_guarded", late.target.operation, "", meaning)
        if refused := next((call for call in effective if call.failure), None):
            meaning = f"{fact} The call took effect in spite of {quoted(refused.failure)}: declare its effect unknown."
            return Mistake("fault", refused.target.operation, "had an effect", meaning)
        if repeat := next((call for call in account.run.calls if call.ending is Ending.DONE_ALREADY), None):
            meaning = f"{fact} The fault {quoted(repeat.failure)} does not mean that the call was done already."
            return Mistake("already", repeat.target.operation, "not done", meaning)
        if late:
            meaning = f"{fact} The call landed within the settle time, and no read showed it by the end of that."
            return Mistake("settle", late.target.operation, "", meaning)
        return Mistake("outcome", write.tool, write.outcome, fact)

    def _unfinished(self, account: Account, write: Write) -> Mistake | None:
        """A write that is not over is right only if the plan lacks the means to take it further."""
        run = account.run
        if write.closed or write.phase is Phase.WATCHING:
            return None
        if write.cleanup is Cleanup.NEEDS_PERSON and write.phase not in (Phase.STRANDED, Phase.DISPUTED):
            return None
        if write.phase is Phase.STRANDED and not self._could_be_undone(run, account.standing):
            return None
        if run.answers and isinstance(run.answers[-1].value, Exception):
            return mistakes.wrong_read(run.answers[-1], account)
        if write.phase is Phase.ACCEPTED or (run.answers and run.answers[-1].job_runs):
            poll = next(each for each in reversed(run.answers) if each.question is Question.POLL)
            meaning = f"It never answered that the job of {poll.about} had ended. If that takes longer, raise --wait."
            return Mistake(Question.POLL, poll.function, "never ends", meaning)
        if clean_up := self._clean_up_of(write):
            part, operation = clean_up
            tries = [call for call in run.calls if call.target.role.cleans_up and call.target.operation == operation]
            asked = [each for each in run.answers if account.standing and each.about == account.standing[-1]]
            if part == "undo" and asked and not tries:
                meaning = f"It must return a record with what a lost reply held. {write.note}"
                return Mistake(Question.LOOKUP, asked[-1].function, "gives too little", meaning)
            why = f"The backend answered {quoted(tries[-1].failure)}." if tries and tries[-1].failure else write.note
            return Mistake(part, operation, "unfinished", f"The clean-up never finished. {why}")
        return Mistake("outcome", write.tool, "unfinished", f"The write is still {write.outcome}. {write.note or ''}")

    def _could_be_undone(self, run: Run, standing: Sequence[Target]) -> bool:
        steps = (step_for(run, self.plan, target) for target in standing)
        return all(step and step.undo for step in steps)

    def _clean_up_of(self, write: Write) -> tuple[str, str] | None:
        """The part of the plan, and its operation, that has yet to do its work."""
        if isinstance(self.plan, Draft) and self.plan.discard and write.phase in (Phase.DISCARDING, Phase.DISPUTED):
            return "discard", self.plan.discard.operation
        if isinstance(self.plan, Steps) and write.phase in (Phase.UNDOING, Phase.UNDO_IN_DOUBT, Phase.STRANDED):
            undo = undo_of(step_of(self.plan, write.standing[-1])) if write.standing else None
            return ("undo", undo.send.operation) if undo else None
        return None


def _wrong_answers(account: Account) -> list[ReadAnswer]:
    answers = account.run.answers
    return [answer for answer in answers if not account.fits(answer) and not _is_passing_error(answer, answers)]


def _is_passing_error(answer: ReadAnswer, answers: Sequence[ReadAnswer]) -> bool:
    """A read is blamed for raising only if it keeps doing that, and not for want of a reply."""
    if not isinstance(answer.value, Exception):
        return False
    alike = [each.value for each in answers if (each.question, each.about) == (answer.question, answer.about)]
    keeps_raising = len(alike) > 1 and all(isinstance(value, Exception) for value in alike[-2:])
    return not keeps_raising or _had_no_reply(answer.value)


def _had_no_reply(value: object) -> bool:
    if not isinstance(value, ToolError) or not isinstance(value.__cause__, CallError):
        return False
    return not isinstance(value.__cause__, Fault) or value.error == "backend_busy"


def _trouble(run: Run) -> str | None:
    if run.answers and _had_no_reply(run.answers[-1].value):
        return f"a read failed with {run.answers[-1].value}"
    return run.disturbance


def _why_not_tested(run: Run, first: Run | None) -> str | None:
    """A fault tests nothing if its call never came, or if the reply that it hid was a refusal."""
    if run.missed:
        return f"The write never came to {run.missed[0].target}. {run.failure or ''}".strip()
    for call in run.own_calls:
        usually_works = first is not None and call.target in _targets(first)
        if call.fault_kind in (FaultKind.LOST_REPLY, FaultKind.KILL) and call.failure and usually_works:
            return f"{call.target} failed by itself, with {quoted(call.failure)}."
    return None


def _repeats(answer: ReadAnswer, run: Run, first: Run) -> bool:
    """Whether the answer may be about the same call in the first run."""
    if not isinstance(answer.about, Target) or evidence_of(answer.value) is not Evidence.APPLIED:
        return False
    return any(call.arguments == run.requests(answer.about)[0].arguments for call in first.requests(answer.about))


def _same_aim(call: SeenCall, other: SeenCall) -> bool:
    return call.target.number == other.target.number


def _targets(run: Run) -> set[Target]:
    return {call.target for call in run.own_calls if call.ending is Ending.OK}


def _calls_reported(write: Write) -> int:
    """The calls that the bridge reported. A generated tool's one call is not listed in the journal."""
    return len(write.standing) if write.steps is not None else len(write.done) or 1
