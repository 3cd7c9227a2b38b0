"""What a curated write tool is handed: the reads of `Legacy`, and the calls of its plan."""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from bridge.backends.interface import Reply
from bridge.dictionary.codec import Record, decode, encode
from bridge.dictionary.entries import Procedure
from bridge.errors import Json
from bridge.json_values import to_json_result, to_json_value, with_warnings
from bridge.toolset.legacy import Legacy
from bridge.toolset.steps_plan import Steps
from bridge.toolset.write_plans import Change, Draft, Plan
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.execution.step_calls import StepCalls
from bridge.writes.execution.step_settler import StepSettler
from bridge.writes.state_machine import IllegalStep

R = TypeVar("R")


class _OpenWrite(Legacy):
    def __init__(self, attempt: WriteAttempt) -> None:
        super().__init__(attempt.read, attempt.context.journal.authorship, attempt.context.clock)
        self._attempt = attempt

    def expect(self, calls: int) -> None:
        """Say how many writing calls there will be.

        Progress is then shown against a total, and a write that is stopped knows whether it was complete.
        """
        self._attempt.calls.expected = calls

    def _decode_reply(self, procedure: Procedure, reply: Reply) -> Record:
        self.warnings += reply.warnings
        return decode(procedure.gives, reply.result, self.warnings)


class OpenDraft(_OpenWrite, Generic[R]):
    """If the tool fails or dies before `commit` has taken effect, the draft is deleted."""

    def __init__(self, attempt: WriteAttempt, plan: Draft[R]) -> None:
        super().__init__(attempt)
        self._plan = plan

    async def open(self, **values: Any) -> Any:
        """Make the draft, and return its id."""
        plan, write = self._plan, self._attempt.lease.write
        if plan.takes_reference:
            values = {**values, "reference": write.id}
        await self._attempt.calls.open(
            plan,
            encode(plan.open, values),
            lambda reply: to_json_value(self._decode_reply(plan.open, reply)[plan.id_field]),
        )
        return self._attempt.lease.write.draft_id

    async def add(self, procedure: Procedure, /, **values: Any) -> Record:
        """Make a call that changes nothing but the draft."""
        reply = await self._attempt.calls.add(procedure.operation, encode(procedure, values))
        return self._decode_reply(procedure, reply)

    async def commit(self, **values: Any) -> R:
        """Commit, and return the plan's report."""
        plan, write = self._plan, self._attempt.lease.write
        if write.draft_id is None:
            raise IllegalStep("there is no draft to commit")
        await self._attempt.calls.commit(plan, encode(plan.commit, {**values, plan.id_field: write.draft_id}))
        return await plan.report(self, write.draft_id)


class OpenChange(_OpenWrite):
    """Once a call has taken effect, the write is `applied` if the tool returns, and `partial` if it gives up."""

    def __init__(self, attempt: WriteAttempt, plan: Change) -> None:
        super().__init__(attempt)
        self._plan = plan

    async def send(self, **values: Any) -> Record | None:
        """Make the plan's call. None if it got no good reply, but the lookup proved that it took effect."""
        procedure = self._plan.send
        reply = await self._attempt.calls.change(self._plan, encode(procedure, values))
        return self._decode_reply(procedure, reply) if reply else None


class OpenSteps(_OpenWrite):
    """If the tool fails or dies before the point of no return, the steps that took effect are undone, last first."""

    def __init__(self, attempt: WriteAttempt, plan: Steps) -> None:
        super().__init__(attempt)
        assert isinstance(attempt.settler, StepSettler)
        self._calls = StepCalls(plan, attempt.calls, attempt.settler, self.warnings)

    async def send(self, procedure: Procedure, /, **values: Any) -> Record:
        """Make the call of one step, and wait for its job if it starts one.

        If its reply was lost, the record has what the step's lookup gave, and any other field raises `ToolError`.
        """
        return await self._calls.send(procedure, values)

    async def commit(self, **values: Any) -> Record:
        """Commit now, so as to read the result back. Otherwise that is done when the tool returns."""
        return await self._calls.commit(values)


async def run_tool(attempt: WriteAttempt, plan: Plan, tool: Callable[[Any], Awaitable[object]]) -> dict[str, Json]:
    """Run a write's tool on what suits its plan, and return its result."""
    if isinstance(plan, Steps):
        steps = OpenSteps(attempt, plan)
        result = to_json_result(await tool(steps), steps.warnings)
        await steps._calls.finish(result)
        return with_warnings(result, steps.warnings)  # the commit may have added some
    work = OpenDraft(attempt, plan) if isinstance(plan, Draft) else OpenChange(attempt, plan)
    return to_json_result(await tool(work), work.warnings)
