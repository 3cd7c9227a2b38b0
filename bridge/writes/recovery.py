"""Taking over writes that nobody is working on, on a timer or when asked."""

import asyncio
import logging

from bridge.guard.gate import Purpose
from bridge.store import StoreError
from bridge.writes.attempt import WriteAttempt
from bridge.writes.context import WriteContext
from bridge.writes.journal import Row
from bridge.writes.lease import LeaseLost
from bridge.writes.state_machine import Outcome, Phase, Write

log = logging.getLogger(__name__)

SWEEP = 2.0
POLL = 0.25
_AT_ONCE = 20


class Recovery:
    def __init__(self, context: WriteContext) -> None:
        self._context = context
        self.running: dict[str, asyncio.Task[StoreError | None]] = {}

    async def keep_sweeping(self) -> None:
        """Runs until cancelled."""
        complaint = None
        while True:
            try:
                await self.sweep()
                complaint = None
            except StoreError as error:
                if str(error) != complaint:
                    log.warning("Writes are refused, and none can be recovered: %s", complaint := str(error))
            await asyncio.sleep(SWEEP)

    async def sweep(self) -> None:
        """Start on the rows whose time has come, without waiting for them, and forget old closed ones."""
        journal, now = self._context.journal, self._context.clock()
        for write_id in await journal.due(self._context.toolset, now, 10 * _AT_ONCE):
            row = await journal.get(write_id)
            if not row or not row.write.is_due(now):
                continue
            if row.write.closed:
                await journal.forget(row)
            elif len(self.running) < _AT_ONCE:
                self._start(row, Purpose.RECOVERY)

    def is_free(self, write: Write) -> bool:
        """Whether this process could take the write further now."""
        now = self._context.clock()
        in_hand = write.is_owned(now) or (write.is_unstarted and not write.is_due(now))
        return not write.closed and not in_hand and write.toolset == self._context.toolset

    async def look(self, row: Row, by: float | None) -> Row:
        """The row after a fresh look at the backend, if it is open to one, or as it stands at `by`."""
        write, now = row.write, self._context.clock()
        resting = write.phase is Phase.WATCHING and write.due is not None and not write.is_due(now)
        if write.id not in self.running and (resting or not self.is_free(write)):
            return row
        task = self._start(row, Purpose.ORDINARY)
        await asyncio.wait([task], timeout=None if by is None else max(by - now, 0))
        if task.done() and not task.cancelled() and (error := task.result()):
            raise error
        return await self._context.journal.get(write.id) or row

    async def await_outcome(self, row: Row, by: float) -> Write:
        """Wait for as long as some process is working towards an outcome, and try once ourselves if none is."""
        while row.write.outcome in (Outcome.PENDING, Outcome.UNKNOWN) and self._context.clock() < by:
            if self.is_free(row.write):
                row = await self.look(row, by)
            if row.write.owner is None:
                break
            await asyncio.sleep(POLL)
            row = await self._context.journal.get(row.write.id) or row
        return row.write

    def _start(self, row: Row, purpose: Purpose) -> asyncio.Task[StoreError | None]:
        write = row.write

        async def recover() -> StoreError | None:
            attempt = WriteAttempt(self._context, row, purpose, [])
            try:
                # Only the looks that fell due count towards giving up, however often an agent asks.
                await attempt.recover(counts=write.is_due(self._context.clock()))
            except LeaseLost:
                pass
            except StoreError as error:
                log.warning("Write %s could not be recovered: %s", write.id, error)
                return error
            finally:
                del self.running[write.id]
            return None

        if write.id not in self.running:
            self.running[write.id] = asyncio.create_task(recover())
        return self.running[write.id]
