"""The whole proof: a run without faults, one for each fault of each call, and then the same for the clean-up calls."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bridge.errors import Json, UsageError, did_you_mean
from bridge.settings.rate import parse_rate
from bridge.store import StoreError
from bridge.toolset.declaration import declared_tools
from bridge.toolset.write_plans import Draft
from bridge.workbench.prove.judge import Judge, Judgement, Verdict
from bridge.workbench.prove.mistakes import Mistake
from bridge.workbench.prove.process import Process, Rig
from bridge.workbench.prove.record import FaultKind, Injection, Run, Target
from bridge.workbench.prove.set_up import RunArguments, SetUp, SetUpFailed
from bridge.workbench.prove.trial import Trial
from bridge.workbench.prove.watched_plan import plan_of
from bridge.writes.state_machine import Outcome

JOB_WAIT = 300.0

_MAX_OVERLAP = 8
_TRIES = 3

_Faults = tuple[Injection, ...]


@dataclass(frozen=True, slots=True)
class ProofOptions:
    tool: str
    arguments: dict[str, Json]
    set_ups: Sequence[SetUp] = ()
    parallel: int | None = None
    """How many runs may overlap. None lets only those of a `Draft` do so, whose reads go by the write's own id."""
    job_wait: float = JOB_WAIT


@dataclass
class Proof:
    """It is filled in as the runs end, so one that is interrupted still says what it left."""

    made: list[Judgement] = field(default_factory=list)
    """Every run, those that had to be repeated included."""
    planned: int = 1
    has_open_writes: bool = False
    """Whether its journal holds a write that is not closed."""

    @property
    def judgements(self) -> list[Judgement]:
        """The last run for each set of faults. The one without any comes first."""
        return list({each.run.injections: each for each in self.made}.values())

    @property
    def mistakes(self) -> dict[Mistake, list[Run]]:
        """Each mistake, with the runs that show it."""
        shown = [(mistake, each.run) for each in self.judgements for mistake in each.mistakes]
        convicted = {mistake for mistake, _ in shown}
        runs: dict[Mistake, list[Run]] = {}
        for mistake, run in sorted(shown, key=lambda each: (each[0].rival is not None, each[1].number)):
            runs.setdefault(mistake.rival if mistake.rival and mistake.rival in convicted else mistake, []).append(run)
        return runs

    @property
    def passed(self) -> bool:
        verdicts = [each.verdict for each in self.judgements]
        return len(verdicts) == self.planned > 1 and set(verdicts) <= {Verdict.RIGHT, Verdict.FOR_A_PERSON}


async def prove(rig: Rig, options: ProofOptions, proof: Proof, on_progress: Callable[[], None] = lambda: None) -> None:
    """Fill in `proof`. Raises `UsageError`."""
    process = Process(rig, rig.backend, rig.toolset)
    options = replace(options, tool=_write_tool(process, options.tool))
    arguments = RunArguments(rig, process, options.set_ups, options.arguments, options.job_wait)
    try:
        async with process.engine.running(recovering=False):
            try:
                await _Prover(rig, options, arguments, proof, on_progress).make_all_runs()
            finally:
                proof.has_open_writes = bool(await process.engine.journal.unresolved())
    except StoreError as error:
        raise UsageError(f"the proof's journal cannot be used: {error}") from error


class _Prover:
    def __init__(
        self, rig: Rig, options: ProofOptions, arguments: RunArguments, proof: Proof, on_progress: Callable[[], None]
    ) -> None:
        self._rig, self._options, self._arguments = rig, options, arguments
        self._proof, self._on_progress = proof, on_progress
        is_idempotent = rig.toolset is not None and declared_tools(rig.toolset)[options.tool].idempotent
        plan, settle = plan_of(rig.toolset, options.tool), rig.settings.backend.settle_seconds
        self._judge = Judge(plan, settle, sets_a_state=is_idempotent and not options.set_ups)
        self._numbers = itertools.count(1)
        self._first: Run | None = None

    async def make_all_runs(self) -> None:
        first = await self._first_run()
        if first.verdict is Verdict.WRONG:
            return
        self._first = first.run
        targets = dict.fromkeys(call.target for call in first.run.own_calls)
        await self._make_runs([(Injection(target, fault_kind),) for target in targets for fault_kind in FaultKind])
        causes = self._causes_of_clean_up()
        await self._make_runs(
            [(*causes[target], Injection(target, fault_kind)) for target in causes for fault_kind in FaultKind]
        )

    async def _first_run(self) -> Judgement:
        for _ in range(_TRIES):
            first = await self._make_run(())
            write = first.run.write
            is_applied = write is not None and write.outcome is Outcome.APPLIED
            if first.verdict is Verdict.WRONG or (is_applied and first.verdict is Verdict.RIGHT):
                return first
            if not (is_applied or first.run.disturbance):
                break
        failure = write.failure if write else None
        why = (
            f"{failure['error']}: {failure['meaning']}"
            if failure
            else first.note or first.run.failure or "It wrote nothing."
        )
        raise UsageError(f"{self._options.tool} must apply without faults before it can be proved, and did not. {why}")

    def _causes_of_clean_up(self) -> dict[Target, _Faults]:
        """For each discard, undo and rollback, the fault that brings it about most surely, and then soonest."""

        def preference(run: Run) -> tuple[bool, float]:
            return any(each.fault_kind is FaultKind.LATE for each in run.injections), run.seconds

        runs = [each.run for each in self._proof.judgements if each.verdict in (Verdict.RIGHT, Verdict.FOR_A_PERSON)]
        causes: dict[Target, _Faults] = {}
        for run in sorted(runs, key=preference):
            for call in run.calls:
                if call.target.role.cleans_up:
                    causes.setdefault(call.target, run.injections)
        return causes

    async def _make_runs(self, plans: Sequence[_Faults]) -> None:
        """A run that stays untested, perhaps because of the others, is repeated alone."""
        self._proof.planned += len(plans)
        self._on_progress()
        overlap = self._overlap()
        slots = asyncio.Semaphore(overlap)

        async def make(faults: _Faults) -> Judgement:
            async with slots:
                return await self._make_run(faults)

        tasks = [asyncio.create_task(make(faults)) for faults in plans]
        try:
            judgements = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        for judgement in judgements:
            for _ in range(_TRIES - 1):
                if judgement.verdict is Verdict.UNTESTED:
                    judgement = await self._make_run(judgement.run.injections)
            if judgement.verdict is Verdict.UNTESTED:  # the others would fail for the same reason
                return

    async def _make_run(self, faults: _Faults) -> Judgement:
        run, time = Run(next(self._numbers), faults), asyncio.get_running_loop().time
        began = time()
        try:
            arguments = await self._arguments.prepare(run)
            await Trial(self._rig, self._options.tool, run, self._options.job_wait).make(arguments)
        except SetUpFailed as error:
            run.failure = str(error)
        except BaseException:
            judgement = self._judge.judge(run, self._first)
            self._proof.made.append(Judgement(run, judgement.account, Verdict.UNTESTED, note="It was interrupted."))
            raise
        run.seconds = time() - began
        judgement = self._judge.judge(run, self._first)
        self._proof.made.append(judgement)
        self._on_progress()
        return judgement

    def _overlap(self) -> int:
        """By default no more runs than the rate allows calls in a second, so that none waits long for a token."""
        if self._options.parallel:
            return self._options.parallel
        if not isinstance(self._judge.plan, Draft) or self._options.set_ups:
            return 1
        rate = parse_rate(self._rig.settings.limits.rate)
        return min(max(int(rate.tokens / rate.window), 1), _MAX_OVERLAP) if rate else _MAX_OVERLAP


def _write_tool(process: Process, name: str) -> str:
    """The tool's listed name. A generated one may also be named by its operation."""
    tools = process.toolbox.tools
    writes = [tool for tool in tools.values() if not tool.hints.read_only]
    for tool in writes:
        if name in (tool.name, tool.alias or tool.name) or (name == tool.title and not process.toolset):
            return tool.name
    if name in tools:
        raise UsageError(f"{name} only reads, and prove is for a tool that writes")
    names = [tool.name for tool in writes]
    otherwise = f"; there is {', '.join(names[:10])}" if names else ": open one with --write, or give --toolset"
    raise UsageError(f"there is no write tool {name[:100]}{did_you_mean(name, names, otherwise)}")
