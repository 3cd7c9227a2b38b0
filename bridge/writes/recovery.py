"""Recovery: takes over the writes that no process is working on, on a timer or when asked."""

import asyncio
import logging
import math

from bridge.guard.gate import Purpose
from bridge.store import StoreError
from bridge.writes.context import WriteContext
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.journal import Row
from bridge.writes.lease import LEASE, RETENTION, LeaseLost
from bridge.writes.state_machine import Outcome, Phase
from bridge.writes.write import Write

log = logging.getLogger(__name__)

_SWEEP_INTERVAL = 2.0
POLL_INTERVAL = 0.25
MAX_CONCURRENT = 20
_ROWS_PER_SWEEP = 10 * MAX_CONCURRENT
_UNREADABLE_RETRY = 10.0


class Recovery:
    def __init__(self, context: WriteContext) -> None:
        self._context = context
        self.running: dict[str, asyncio.Task[StoreError | None]] = {}
        """The recoveries under way, by write id."""
        self._left_alone: dict[str, float] = {}
        """The due writes that this process can do nothing for, each with the monotonic time to read it again."""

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
        context, swept, now = self._context, set[str](), self._context.clock.monotonic()
        limit = _ROWS_PER_SWEEP + len(self._left_alone)
        while True:
            due = await context.journal.due(context.toolset, context.clock(), limit)
            self._left_alone = {each: self._left_alone[each] for each in due if self._left_alone.get(each, now) > now}
            for write_id in due:
                if write_id not in self._left_alone and write_id not in swept:
                    await self._sweep_one(write_id)
                    swept.add(write_id)
            if len(due) < limit or limit - len(self._left_alone) >= _ROWS_PER_SWEEP / 2:
                return
            limit *= 2  # those left alone must not hide the writes behind them

    def keep_recording(self, attempt: WriteAttempt) -> None:
        """Finish a write of this process in the background, once the journal works again."""
        write_id = attempt.lease.write.id
        task = asyncio.create_task(attempt.keep_recording())
        self.running[write_id] = task
        task.add_done_callback(lambda _: self._forget(write_id, task))

    def can_take_over(self, write: Write) -> bool:
        """Whether this process could take the write further now."""
        context = self._context
        is_owned = write.owner is not None and context.clock.time_left(write.due or 0.0, LEASE) > 0
        is_busy = is_owned or (write.is_unstarted and not write.is_due(context.clock()))
        return self._is_ours(write) and not write.closed and not is_busy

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
            if row.write.owner is None or row.write.phase is Phase.ACCEPTED:
                break
            await asyncio.sleep(POLL_INTERVAL)
            row = await self._context.journal.get(row.write.id) or row
        return row.write

    async def _sweep_one(self, write_id: str) -> None:
        clock, row = self._context.clock, await self._context.journal.get_if_readable(write_id)
        if not row:
            wait = _UNREADABLE_RETRY
        elif row.write.closed:
            wait = clock.time_left(row.write.due or 0.0, RETENTION)
            if wait <= 0:
                await self._context.journal.delete(row)
        elif not self._is_ours(row.write):
            wait = math.inf
        elif not self.can_take_over(row.write):
            wait = _SWEEP_INTERVAL / 2
        else:
            wait = 0.0
            if row.write.is_due(clock()) and len(self.running) < MAX_CONCURRENT:
                self._start(row, Purpose.RECOVERY)
        if wait > 0:
            self._left_alone[write_id] = clock.monotonic() + wait

    def _is_ours(self, write: Write) -> bool:
        return write.toolset == self._context.toolset and write.is_visible_to(self._context.login)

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
                if attempt.has_sent_steps:
                    self.keep_recording(attempt)
                return error
            except Exception as error:
                log.exception("Write %s could not be recovered", write.id)
                await attempt.give_up(error)
            finally:
                self._forget(write.id, asyncio.current_task())
            return None

        if write.id not in self.running:
            self.running[write.id] = asyncio.create_task(recover())
        return self.running[write.id]

    def _forget(self, write_id: str, task: object) -> None:
        if self.running.get(write_id) is task:
            del self.running[write_id]
