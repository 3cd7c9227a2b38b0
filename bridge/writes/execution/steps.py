"""What a curated write tool is handed: the reads of `Legacy`, and the steps of its plan."""

from typing import Any, Generic, TypeVar

from bridge.backends.interface import Reply
from bridge.dictionary.codec import Record, decode, encode
from bridge.dictionary.entries import Procedure
from bridge.json_values import to_json_value
from bridge.toolset.legacy import Legacy
from bridge.toolset.write_plans import Change, Draft
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.state_machine import IllegalStep

R = TypeVar("R")


class _Steps(Legacy):
    def __init__(self, attempt: WriteAttempt) -> None:
        super().__init__(attempt.read, attempt.context.journal.authorship, attempt.context.clock)
        self._attempt = attempt

    def expect(self, calls: int) -> None:
        """Say how many writing calls there will be.

        Progress is then shown against a total, and a `Change` that is stopped knows whether it is `partial`.
        """
        self._attempt.calls.expected = calls

    def _decode_reply(self, procedure: Procedure, reply: Reply) -> Record:
        self.warnings += reply.warnings
        return decode(procedure.gives, reply.result, self.warnings)


class OpenDraft(_Steps, Generic[R]):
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


class OpenChange(_Steps):
    """Once a call has taken effect, the write is `applied` if the tool returns, and `partial` if it gives up."""

    def __init__(self, attempt: WriteAttempt, plan: Change) -> None:
        super().__init__(attempt)
        self._plan = plan

    async def send(self, **values: Any) -> Record | None:
        """Make the plan's call. None if it got no good reply, but the lookup proved that it took effect."""
        procedure = self._plan.send
        reply = await self._attempt.calls.change(self._plan, encode(procedure, values))
        return self._decode_reply(procedure, reply) if reply else None
