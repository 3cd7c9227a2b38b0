"""Makes one run: calls the tool through the relay, restarts a killed bridge, and follows the write to its end."""

import asyncio
import math
from contextlib import AsyncExitStack

from bridge.backends.interface import Backend
from bridge.errors import Json
from bridge.toolset.call_context import CallContext
from bridge.toolset.declaration import Toolset
from bridge.workbench.prove.last_look import look_again
from bridge.workbench.prove.process import Process, Rig
from bridge.workbench.prove.record import Ending, Run
from bridge.workbench.prove.relay import Relay
from bridge.workbench.prove.watched_plan import plan_of, watched
from bridge.writes.execution.sender import SEND_WINDOW
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import LEASE
from bridge.writes.recovery import POLL_INTERVAL
from bridge.writes.state_machine import Outcome, Phase
from bridge.writes.write import Write

_FRUITLESS_LOOKS = 3
"""After the settle time, recovery gets so many tries at the same state. A real bridge would go on for 40 minutes."""
_PAUSE_BETWEEN_LOOKS = 1.0
_SETTLE_TIMES = 5  # enough for an undo that is sent three times


class Trial:
    """`job_wait` is the most seconds for which a job is followed."""

    def __init__(self, rig: Rig, tool: str, run: Run, job_wait: float) -> None:
        self._rig, self._tool, self._run, self._job_wait = rig, tool, run, job_wait
        self._settle = rig.settings.backend.settle_seconds
        self._key = f"prove-run-{run.number}"
        self._relay = Relay(run, plan_of(rig.toolset, tool), self._settle, self._journalled)
        self._stack = AsyncExitStack()

    async def make(self, arguments: dict[str, Json]) -> None:
        """Fill in the run's record. Raises `StoreError`."""
        rig, run = self._rig, self._run
        async with self._stack:
            process = await self._start(rig.backend, rig.toolset)
            try:
                await self._call_tool(process, arguments)
                process = await self._follow(process)
                self._relay.release_late_requests()
                await asyncio.gather(*self._relay.late_requests)
            finally:
                for request in self._relay.late_requests:
                    request.cancel()
            if run.write and run.write.owner:  # its tool is still waiting for a job
                process.kill()
            elif plan := plan_of(process.toolset, self._tool):
                await look_again(run, plan, process.engine, rig.caller, self._settle)

    async def _start(self, backend: Backend, toolset: Toolset | None) -> Process:
        process = Process(self._rig, backend, toolset and watched(toolset, self._tool, self._run), self._relay.pass_on)
        await self._stack.enter_async_context(process.engine.running(recovering=False))
        return process

    async def _call_tool(self, process: Process, arguments: dict[str, Json]) -> None:
        arguments = {**arguments, "idempotency_key": self._key, "allow_duplicate": True}
        answer = await process.do(process.toolbox.call(self._tool, arguments, CallContext(self._rig.caller)))
        if answer and answer.is_error:
            self._run.failure = f"{answer.data['error']}: {answer.data['meaning']}"
        if answer and "write_id" in answer.data and "outcome" in answer.data:
            self._run.reported.add(Outcome(answer.data["outcome"]))

    async def _follow(self, process: Process) -> Process:
        """Let recovery work until the write is over, is left to a person, or is stuck. Returns the live process."""
        clock = self._rig.state.clock
        progress, since, looks = None, clock(), 0
        while True:
            if process.is_dead:
                process = await self._start(*await self._stack.enter_async_context(self._rig.restart()))
            row = await self._row()
            if not row:
                return process
            self._run.write = write = row.write
            self._run.reported.add(write.outcome)
            if progress != (progress := (write.phase, len(write.done), len(write.standing), self._writes_seen())):
                since, looks = clock(), 0
            is_over = write.closed or write.due is None or write.phase is Phase.WATCHING
            if is_over or looks == _FRUITLESS_LOOKS or clock() > since + self._patience(write):
                return process
            if write.owner is None:
                self._relay.release_late_requests()
            to_settle, recovery = self._time_to_settle(write), process.engine.runner.recovery
            if not recovery.can_take_over(write):
                await asyncio.sleep(POLL_INTERVAL)
            elif (pause := min((write.due or 0.0) - clock(), to_settle)) > 0:
                await asyncio.sleep(pause)
            else:
                await asyncio.sleep(_PAUSE_BETWEEN_LOOKS if looks else 0.0)
                await process.do(recovery.recheck(row, None))
                looks += to_settle <= 0

    def _time_to_settle(self, write: Write) -> float:
        """The seconds until neither a late request nor a lagging read can be what keeps the write open."""
        if self._waits_for_job(write):
            return math.inf
        first_heard = {
            call.target: call.ended for call in reversed(self._run.calls) if call.ending is not Ending.UNSENT
        }
        lag = max(first_heard.values(), default=-math.inf) + self._settle - asyncio.get_running_loop().time()
        return max(write.settled_at - self._rig.state.clock(), lag)

    def _writes_seen(self) -> int:
        """A fault in the clean-up starts the count of tries afresh, and so does each of a long write's calls."""
        return len(self._run.own_calls) + sum(call.fault_kind is not None for call in self._run.calls)

    def _waits_for_job(self, write: Write) -> bool:
        was_told_so = any(answer.job_runs for answer in self._run.answers[-1:])
        return write.phase is Phase.ACCEPTED or (write.phase is Phase.STEP_IN_DOUBT and was_told_so)

    def _patience(self, write: Write) -> float:
        if self._waits_for_job(write):
            return LEASE + self._job_wait
        return _SETTLE_TIMES * (LEASE + SEND_WINDOW + self._settle + self._rig.settings.backend.timeout)

    async def _row(self) -> Row | None:
        return await Journal(self._rig.state.journal).by_key(self._rig.caller, self._key, None)

    async def _journalled(self) -> Write:
        row = await self._row()
        assert row
        return row.write
