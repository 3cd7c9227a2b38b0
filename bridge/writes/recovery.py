"""Recovery: takes over the writes that no process is working on, on a timer or when asked."""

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

_SWEEP_INTERVAL = 2.0
POLL_INTERVAL = 0.25
_MAX_CONCURRENT = 20


class Recovery:
    def __init__(self, context: WriteContext) -> None:
        self._context = context
        self.running: dict[str, asyncio.Task[StoreError | None]] = {}
        """The recoveries under way, by write id."""

    async def sweep_forever(self) -> None:
        last_error = None
        while True:
            try:
                await self.sweep()
                last_error = None
            except StoreError as error:
                if str(error) != last_error:
                    log.warning("Writes are refused, and none can be recovered: %s", error)
                last_error = str(error)
            await asyncio.sleep(_SWEEP_INTERVAL)

    async def sweep(self) -> None:
        """Start recovering the writes that are due, without waiting for them, and delete expired closed ones."""
        journal, now = self._context.journal, self._context.clock()
        for write_id in await journal.due(self._context.toolset, now, 10 * _MAX_CONCURRENT):
            row = await journal.get(write_id)
            if not row or not row.write.is_due(now):
                continue
            if row.write.closed:
                await journal.delete(row)
            elif len(self.running) < _MAX_CONCURRENT:
                self._start(row, Purpose.RECOVERY)

    def can_take_over(self, write: Write) -> bool:
        """Whether this process could take the write further now."""
        now = self._context.clock()
        is_busy = write.is_owned(now) or (write.is_unstarted and not write.is_due(now))
        return not write.closed and not is_busy and write.toolset == self._context.toolset

    async def recheck(self, row: Row, deadline: float | None) -> Row:
        """Try to settle the write now if this process may. Returns its row afterwards, or as it is at `deadline`."""
        write, now = row.write, self._context.clock()
        waits_for_final_search = write.phase is Phase.WATCHING and write.due is not None and not write.is_due(now)
        if write.id not in self.running and (waits_for_final_search or not self.can_take_over(write)):
            return row
        task = self._start(row, Purpose.ORDINARY)
        await asyncio.wait([task], timeout=None if deadline is None else max(deadline - now, 0))
        error = task.result() if task.done() and not task.cancelled() else None
        if error:
            raise error
        return await self._context.journal.get(write.id) or row

    async def await_outcome(self, row: Row, deadline: float) -> Write:
        """Wait for as long as some process is working towards an outcome, and try once ourselves if none is."""
        while row.write.outcome in (Outcome.PENDING, Outcome.UNKNOWN) and self._context.clock() < deadline:
            if self.can_take_over(row.write):
                row = await self.recheck(row, deadline)
            if row.write.owner is None:
                break
            await asyncio.sleep(POLL_INTERVAL)
            row = await self._context.journal.get(row.write.id) or row
        return row.write

    def _start(self, row: Row, purpose: Purpose) -> asyncio.Task[StoreError | None]:
        write = row.write

        async def recover() -> StoreError | None:
            attempt = WriteAttempt(self._context, row, purpose, [])
            try:
                # Only scheduled checks count towards giving up, however often an agent asks.
                await attempt.recover(scheduled=write.is_due(self._context.clock()))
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
