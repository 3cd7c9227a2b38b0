"""What the calls of one read add up to."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bridge.contract.json_schema import shortened
from bridge.errors import Json
from bridge.workbench.onboard.backend_kind import TrialResult

Status: TypeAlias = Literal["value_checked", "ran", "rehearsed", "left_out", "failed", "untested", "broken"]


@dataclass(frozen=True, slots=True)
class ReadStatus:
    status: Status
    reason: str
    proof: TrialResult | None = None
    """The call that passed."""
    with_data: bool = False


def judge(attempts: Sequence[TrialResult], with_data: Sequence[bool]) -> ReadStatus:
    """`with_data` says for each attempt whether its result holds any."""
    for attempt in attempts:
        if attempt.matched is False and attempt.trial.expected:
            got, wanted = json.dumps(attempt.result, ensure_ascii=False), attempt.trial.expected.shown
            gave = f"it gave {shortened(got, 200)} in place of {shortened(wanted, 200)}"
            return ReadStatus("failed", f"Called with {attempt.trial.origin}, {gave}.")
        if attempt.error and attempt.trial.expected:
            return ReadStatus("failed", f"Called with {attempt.trial.origin}, it failed. {complaint(attempt.error)}")
    if checked := next((attempt for attempt in attempts if attempt.matched), None):
        return ReadStatus(
            "value_checked", f"Called with {checked.trial.origin}, it gave the expected value.", checked, True
        )
    answers = [(full, attempt) for attempt, full in zip(attempts, with_data, strict=True) if not attempt.error]
    if answers:
        full, best = max(answers, key=lambda answer: answer[0])
        reason = f"Called with {best.trial.origin}, it answered {'with' if full else 'without'} data."
        return ReadStatus("ran", reason, best, full)
    if not attempts:
        return ReadStatus("failed", "No arguments could be made up for it. Give your own with --examples.")
    first = attempts[0]
    others = f" {len(attempts) - 1} more of its calls failed too." if len(attempts) > 1 else ""
    return ReadStatus("failed", f"Called with {first.trial.origin}, it failed. {complaint(first.error or {})}{others}")


def complaint(error: Mapping[str, Json]) -> str:
    """A tool's error as a sentence."""
    return f"{shortened(str(error.get('meaning', '')), 400).rstrip('.')} ({error.get('error')})."
