"""Decides whether a request is a new write, a repeat of an earlier one, or a likely duplicate."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bridge.errors import Json
from bridge.store import StoreError, digest
from bridge.writes import responses
from bridge.writes.attempt import WriteAttempt
from bridge.writes.context import WriteContext
from bridge.writes.journal import EarlierWrites, Row
from bridge.writes.lease import LEASE
from bridge.writes.recovery import Recovery
from bridge.writes.state_machine import Outcome, Phase, Write

_ID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # upper case only, which old systems handle best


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
        self, job: WriteJob, options: WriteOptions, caller: str, deadline: float, approve_within: float | None
    ) -> Row | Write:
        """The journal row to run, or the earlier write with the same key to replay. Raises `ToolError` to refuse."""
        rechecked: set[str] = set()
        find_duplicates = not job.repeatable or bool(approve_within)
        while True:
            write = self._new_write(job, options.idempotency_key, caller, approve_within)
            earlier = await self.context.journal.earlier_writes(write, write.started, duplicates=find_duplicates)
            same_key, duplicates = earlier.same_key, earlier.same_arguments
            for row in (same_key, *duplicates):
                if row and _awaits_same_approval(write, row.write):
                    return row
            if same_key and same_key.write.outcome is not Outcome.NOT_APPLIED:
                if known := await self._outcome_for_key(same_key, write, deadline):
                    return known
            elif duplicates and not options.allow_duplicate and not job.repeatable:
                await self._refuse_duplicate(duplicates[-1], rechecked, deadline)
            elif row := await self._insert(write, earlier):
                return row  # if the request was cancelled meanwhile, the row has sent nothing, and recovery closes it

    async def _refuse_duplicate(self, duplicate: Row, rechecked: set[str], deadline: float) -> None:
        """Raise `possible_duplicate`, unless a fresh check shows that the earlier write was not applied after all."""
        duplicate = await self.context.journal.get(duplicate.write.id) or duplicate
        if duplicate.write.id not in rechecked and self.recovery.can_take_over(duplicate.write):
            rechecked.add(duplicate.write.id)
            await self.recovery.recheck(duplicate, deadline)
        elif duplicate.write.outcome is not Outcome.NOT_APPLIED:
            raise responses.possible_duplicate(duplicate.write)

    async def _insert(self, write: Write, earlier: EarlierWrites) -> Row | None:
        try:
            return await self.context.journal.insert(write, earlier)
        except StoreError as error:
            raise responses.refused_without_journal(error) from error

    async def _outcome_for_key(self, first: Row, write: Write, deadline: float) -> Write | None:
        """The earlier write with this key, or None if it was not applied, which frees the key."""
        same = first.write.fingerprint == write.fingerprint
        if same:
            known = await self.recovery.await_outcome(first, deadline)
        else:
            known = (await self.recovery.recheck(first, deadline)).write
        if known.outcome is Outcome.NOT_APPLIED:
            return None
        if not same:
            raise responses.key_reused(known)
        return known

    def _new_write(self, job: WriteJob, key: str | None, caller: str, approve_within: float | None) -> Write:
        now = self.context.clock()
        number = int(now * 1000) << 50 | self.context.random.getrandbits(50)
        digits = "".join(_ID_DIGITS[number >> shift & 31] for shift in range(90, -1, -5))
        write = Write(
            id=f"W{digits}",  # 20 characters, and sorts by time
            caller=caller,
            toolset=self.context.toolset,
            tool=job.tool,
            arguments=job.arguments,
            fingerprint=digest([job.tool, job.arguments if job.identity is None else job.identity]),
            key=key,
            started=now,
        )
        if approve_within:
            return replace(write, phase=Phase.AWAITING_APPROVAL, due=now + approve_within)
        return replace(write, owner=self.context.process_id, due=now + LEASE)


def _awaits_same_approval(write: Write, earlier: Write) -> bool:
    """Whether `earlier` waits on an approval that covers exactly `write`."""
    same = (earlier.tool, earlier.arguments) == (write.tool, write.arguments) and write.key in (None, earlier.key)
    return same and earlier.is_unstarted and not earlier.is_due(write.started)
