"""A proof as plain JSON, with what each run left in the backend."""

from collections.abc import Iterator

from bridge.contract.wording import brief
from bridge.dictionary.codec import decode
from bridge.errors import Json
from bridge.json_values import leaves, to_json_value
from bridge.toolset.steps_plan import Steps
from bridge.toolset.write_plans import Change, Draft, DraftState
from bridge.workbench.prove.judge import Judgement
from bridge.workbench.prove.proof import Proof
from bridge.workbench.prove.record import Ending, Injection, Role, Target
from bridge.workbench.prove.truth import Account, draft_id_of, is_id, is_unclear, step_for
from bridge.writes.state_machine import Outcome

_VALUES_SHOWN = 5
_OUTCOME_FIELDS = ("write_id", "outcome", "cleanup", "evidence", "assumption")


def report(tool: str, proof: Proof) -> dict[str, Json]:
    mistakes = [
        {"part": str(each.part), "name": each.name, "meaning": each.meaning, "runs": [run.number for run in runs]}
        for each, runs in proof.mistakes.items()
    ]
    left = [
        {"run": each.run.number, "kind": kind, "what": what}
        for each in sorted(proof.made, key=lambda each: each.run.number)
        for kind, what in _left(each.account)
    ]
    runs = [_run(each) for each in sorted(proof.judgements, key=lambda each: each.run.number)]
    return {"tool": tool, "passed": proof.passed, "runs": runs, "mistakes": mistakes, "left": left}


def _run(judgement: Judgement) -> dict[str, Json]:
    run, write = judgement.run, judgement.run.write
    return {
        "run": run.number,
        "faults": list(map(_fault, run.injections)),
        "verdict": judgement.verdict.value,
        "outcome": write and write.outcome.value,
        "cleanup": write and write.cleanup.value,
        "write_id": write and write.id,
        "note": judgement.note,
        "seconds": round(run.seconds, 1),
    }


def _fault(injection: Injection) -> dict[str, Json]:
    target = injection.target
    return {
        "operation": target.operation,
        "role": target.role.value,
        "call": target.number,
        "fault": injection.fault_kind.value,
    }


def _left(account: Account) -> Iterator[tuple[str, str]]:
    """What the run left in the backend: the kind of each thing, and a description."""
    run, plan = account.run, account.plan
    for name, sent, answer in run.set_up_writes:
        yield "set_up", _in_words(name, answer if "error" not in answer else {"answered": answer["error"]}, sent)
    if isinstance(plan, Draft):
        draft_id = draft_id_of(run, plan)
        name = f"the record with the reference {run.calls[0].journalled.id}" if run.calls else ""
        if account.draft is not DraftState.GONE:
            kind = "draft" if account.draft is DraftState.DRAFT else "applied"
            yield kind, name if draft_id is None else f"{plan.id_field} {draft_id}"
    else:
        is_partial = run.write is not None and run.write.outcome is Outcome.PARTIAL
        for target in account.standing:
            if target.role is not Role.COMMIT:
                yield "partial" if is_partial else "applied", _call_in_words(account, target)
    for call in run.calls:
        if is_unclear(call, run, plan) and call not in account.effective and not run.answers:
            yield "unknown", f"perhaps {_call_in_words(account, call.target)}"
    if isinstance(plan, Steps) and plan.commit:
        answered = sorted((call for call in run.calls if call.ending is Ending.OK), key=lambda call: call.ended)
        if answered and answered[-1].target.role is Role.STEP:
            yield "session", "a session with work that is not committed, until the backend times it out"


def _call_in_words(account: Account, target: Target) -> str:
    """With the dictionary's names for its values, or the contract's for a generated tool."""
    run, plan = account.run, account.plan
    requests = run.requests(target)
    taken = requests[0].arguments
    given = next((call.reply.result for call in requests if call.reply and call in account.effective), None)
    step = plan if isinstance(plan, Change) else step_for(run, plan, target)
    if step:
        taken, given = decode(step.send.takes, taken, []), decode(step.send.gives, given, [])
    return _in_words(target.operation, given, taken)


def _in_words(name: str, *records: Json) -> str:
    """The values by which a person would find the record: its ids or, if none is named so, the first few."""
    values: dict[str, Json] = {}
    for record in records:
        for path, value in leaves(to_json_value(record), max_items=1):
            if path not in _OUTCOME_FIELDS:
                values.setdefault(path, value)
    ids = {path: value for path, value in values.items() if is_id(path) and "[" not in path}
    shown = [f"{path} {brief(value)}".strip() for path, value in (ids or values).items()][:_VALUES_SHOWN]
    return f"{name}: {', '.join(shown)}" if shown else name
