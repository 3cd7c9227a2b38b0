"""Runs the plan's reads again after a run, to check those that the engine skipped or excused as lagging."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from bridge.backends.interface import Reply
from bridge.dictionary.codec import decode
from bridge.errors import Json, ToolError
from bridge.server.engine import Engine
from bridge.toolset.call_context import CallContext
from bridge.toolset.evidence import Evidence
from bridge.toolset.legacy import Legacy
from bridge.toolset.steps_plan import Steps
from bridge.toolset.write_plans import Change, Draft, Plan
from bridge.workbench.prove.record import Ending, Question, Role, Run, SeenCall, Target
from bridge.workbench.prove.truth import accounts, draft_id_of, is_unclear
from bridge.writes.execution.step_values import sent_step, step_of, values_of
from bridge.writes.write import Write

_Look: TypeAlias = tuple[Callable[[Legacy, Any], Awaitable[object]] | None, object, bool]
"""A read, what it is given, and whether it must be able to answer."""

_WATCH_AFTER_REFUSAL = 3.0
"""Seconds for which a read may come to show that a refused call had an effect after all."""
_WATCH_AFTER_FAILED_JOB = 60.0
"""Seconds for which a poll may come to show that the job which it called failed was only running."""


async def look_again(run: Run, plan: Plan, engine: Engine, caller: str, settle: float) -> None:
    """Ask until the answers fit the backend's last state, or lag can no longer excuse them. `plan` records them."""
    if not run.write or not run.calls:
        return
    time, pause = asyncio.get_running_loop().time, 0.5
    last_end = max(call.ended for call in run.calls)
    settled_at = last_end + settle
    refusals = [call for call in run.calls if call.ending is Ending.REFUSED or is_unclear(call, run, plan)]
    watch_until = max((call.ended + _WATCH_AFTER_REFUSAL for call in refusals), default=0.0)
    looks = [look for look in _looks(run, run.write, plan) if look[0]]
    while looks:
        began, count = time(), len(run.answers)
        for read, given, must_answer in looks:
            assert read
            desk = Legacy(partial(_read, engine, caller), engine.journal.authorship, engine.gate.clock)
            with suppress(Exception):  # it is on record
                await read(desk, given)
            if isinstance(run.answers[-1].value, Exception) and not must_answer:
                run.answers.pop()
        latest = run.answers[count:]
        all_fit = any(all(map(account.fits, latest)) for account in accounts(run, plan, lag=0.0))
        until = min(watch_until, settled_at) if all_fit else settled_at
        if any(each.question is Question.POLL and each.value is Evidence.NOT_APPLIED for each in latest):
            until = max(until, last_end + _WATCH_AFTER_FAILED_JOB)
        if began >= until:
            return
        await asyncio.sleep(max(min(pause, until - time()), 0.0) + 0.01)
        pause *= 2


def _looks(run: Run, write: Write, plan: Plan) -> Iterator[_Look]:
    """The reads about the last call, and about each that counts as having done nothing.

    Others are left out, since a later call may rightly have hidden their effect.
    """
    if isinstance(plan, Draft):
        yield plan.find, write.id, True
        if (draft_id := draft_id_of(run, plan)) is not None:
            yield plan.state, draft_id, True
        return
    last = max((call for call in run.calls if call.target.role is not Role.ROLLBACK), key=lambda call: call.ended)
    for target, call in {call.target: call for call in run.calls}.items():
        was_refused = all(each.ending is not Ending.OK and each.failure for each in run.requests(target))
        if target != last.target and not was_refused and not _job_failed(run, target):
            continue
        if isinstance(plan, Change):
            yield plan.lookup, decode(plan.send.takes, call.arguments, []), not was_refused
        else:
            yield from ((read, given, not was_refused) for read, given in _looks_at_step(run, write, plan, call))


def _looks_at_step(run: Run, write: Write, plan: Steps, seen: SeenCall) -> Iterator[tuple[Any, object]]:
    """The reads about one step, with the journal's values, as the engine would make them."""
    call, before = seen.journalled.call, seen.journalled.standing
    if not call or call.is_staged:
        return
    index = len(before)
    if not call.is_undo and index < len(write.step_calls) and run.step_at(index) == seen.target:
        call = write.step_calls[index]
    elif write.call and not call.is_undo and seen.target == run.own_calls[-1].target:
        call = write.call
    step, own = step_of(plan, call), sent_step(plan, call)
    if own.lookup:
        yield own.lookup, values_of(plan, [*before, call])
    elif call.is_undo and not step.poll:
        yield step.lookup, values_of(plan, before)
    elif step is plan.commit:
        for count, staged in enumerate(before, 1):
            yield step_of(plan, staged).lookup, values_of(plan, before[:count])
    if _job_failed(run, seen.target):
        yield own.poll, values_of(plan, [*before, call])


def _job_failed(run: Run, target: Target) -> bool:
    polls = (each for each in run.answers if each.question is Question.POLL and each.about == target)
    return any(each.value is Evidence.NOT_APPLIED for each in polls)


async def _read(engine: Engine, caller: str, operation: str, arguments: Mapping[str, Json]) -> Reply:
    reply = await engine.reads.read(operation, arguments, engine.requester(CallContext(caller)), fresh=True)
    if reply.is_empty:
        raise ToolError("bad_reply", f"The reply of {operation} is empty.", "Try again later.", "later")
    return reply
