"""Whether a request is a new write, a repeat of an earlier one, or a likely duplicate."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bridge.errors import Json
from bridge.store import StoreError, digest
from bridge.writes import responses
from bridge.writes.attempt import WriteAttempt
from bridge.writes.context import WriteContext
from bridge.writes.journal import Precedents, Row
from bridge.writes.lease import LEASE
from bridge.writes.recovery import Recovery
from bridge.writes.state_machine import Outcome, Phase, Write

_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # upper case only, as old systems like it


@dataclass(frozen=True, slots=True)
class WriteOptions:
    idempotency_key: str | None = None
    allow_duplicate: bool = False


@dataclass(frozen=True, slots=True)
class WriteJob:
    """A write that an agent has asked for."""

    tool: str
    arguments: dict[str, Json]
    run: Callable[[WriteAttempt], Awaitable[dict[str, Json]]]
    identity: Json = None
    """What makes two calls the same write, if not simply their arguments."""
    repeatable: bool = False


@dataclass(frozen=True)
class Admission:
    context: WriteContext
    recovery: Recovery

    async def admit(
        self, job: WriteJob, options: WriteOptions, caller: str, by: float, approval_within: float | None
    ) -> Row | Write:
        """The row to go on with, or else the earlier write under the same key. Raises a refusal as `ToolError`."""
        journal, looked_at = self.context.journal, set[str]()
        while True:
            write = self._new(job, options.idempotency_key, caller, approval_within)
            earlier = await journal.precedents(write, write.started, twins=not job.repeatable or bool(approval_within))
            first, twins = earlier.same_key, earlier.same_arguments
            if waiting := next((row for row in (first, *twins) if row and _asks_again(write, row.write)), None):
                return waiting
            if first and first.write.outcome is not Outcome.NOT_APPLIED:
                if known := await self._under_the_key(first, write, by):
                    return known
            elif twins and not options.allow_duplicate and not job.repeatable:
                await self._hold(twins[-1], looked_at, by)
            elif row := await self._insert(write, earlier):
                return row  # if the request was cancelled meanwhile, the row has sent nothing, and recovery closes it

    async def _hold(self, twin: Row, looked_at: set[str], by: float) -> None:
        """Refuse the new write, unless a fresh look shows that its twin was not applied after all."""
        twin = await self.context.journal.get(twin.write.id) or twin
        if twin.write.id not in looked_at and self.recovery.is_free(twin.write):
            looked_at.add(twin.write.id)
            await self.recovery.look(twin, by)
        elif twin.write.outcome is not Outcome.NOT_APPLIED:
            raise responses.possible_duplicate(twin.write)

    async def _insert(self, write: Write, earlier: Precedents) -> Row | None:
        try:
            return await self.context.journal.insert(write, earlier)
        except StoreError as error:
            raise responses.no_journal_no_write(error) from error

    async def _under_the_key(self, first: Row, write: Write, by: float) -> Write | None:
        """None if it turns out not to have been applied, which frees the key."""
        same = first.write.fingerprint == write.fingerprint
        known = await self.recovery.await_outcome(first, by) if same else (await self.recovery.look(first, by)).write
        if known.outcome is Outcome.NOT_APPLIED:
            return None
        if not same:
            raise responses.key_reused(known)
        return known

    def _new(self, job: WriteJob, key: str | None, caller: str, approval_within: float | None) -> Write:
        now = self.context.clock()
        number = int(now * 1000) << 50 | self.context.random.getrandbits(50)
        write = Write(
            id="W" + "".join(_DIGITS[number >> shift & 31] for shift in range(90, -1, -5)),  # 20 long, sorts by time
            caller=caller,
            toolset=self.context.toolset,
            tool=job.tool,
            arguments=job.arguments,
            fingerprint=digest([job.tool, job.arguments if job.identity is None else job.identity]),
            key=key,
            started=now,
        )
        if approval_within:
            return replace(write, phase=Phase.AWAITING_APPROVAL, due=now + approval_within)
        return replace(write, owner=self.context.process_id, due=now + LEASE)


def _asks_again(write: Write, earlier: Write) -> bool:
    """Whether `earlier` waits on an approval that covers exactly `write`."""
    same = (earlier.tool, earlier.arguments) == (write.tool, write.arguments) and write.key in (None, earlier.key)
    return same and earlier.is_unstarted and not earlier.is_due(write.started)
