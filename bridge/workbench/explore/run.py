"""One run of `explore`: read the recordings, make the calls, and analyse them all."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from bridge.backends.interface import Backend
from bridge.contract.model import Contract
from bridge.contract.permissions import Access, open_operations
from bridge.contract.wording import counted, listed
from bridge.errors import UsageError
from bridge.server.engine import Engine
from bridge.settings import Settings
from bridge.wiring import backend_name, open_bridge
from bridge.workbench.explore.calls.call_log import CallLog
from bridge.workbench.explore.calls.caller import BudgetSpent, Caller, Stop
from bridge.workbench.explore.calls.pages import follow_pages
from bridge.workbench.explore.calls.reads import MOST_PAGES, deepen_reads, explore_reads
from bridge.workbench.explore.calls.requests import Requests
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.discover import discover
from bridge.workbench.explore.findings import Discoveries, Exploration, FaultFinding
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.names import Names
from bridge.workbench.explore.plan import Plan, plan_for
from bridge.workbench.explore.report import write_findings
from bridge.workbench.explore.writes.stages import explore_writes
from bridge.workbench.recording.call import RecordedCall
from bridge.workbench.recording.sources import open_recording

DEFAULT_CALLS = 500
SHARE_FOR_READS = 0.55
"""Of the budget, when there are writes to try."""

Progress = Callable[[int, str], None]
"""Is told the calls so far, and the stage."""

_RECORDED_CALLS_TO_START_FROM = 40
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExploreOptions:
    out: Path
    recordings: Sequence[Path] = ()
    calls: int = DEFAULT_CALLS
    test_system: bool = False


@dataclass(frozen=True)
class Target:
    """A service, and the guard and journal in front of it."""

    name: str
    contract: Contract
    backend: Backend
    engine: Engine
    access: Mapping[str, Access]


async def explore(settings: Settings, options: ExploreOptions, progress: Progress | None = None) -> Exploration:
    """Explore the backend of the settings, and write `findings.json`. Raises `UsageError`."""
    settings = settings.but("tools", toolset=None)
    async with open_bridge(settings, recovering=False) as bridge:
        backend = bridge.backend
        access = open_operations(backend.contract, settings.tools.read, settings.tools.write)
        require_work(plan_for(backend.contract, access, options.test_system), options)
        name = backend_name(settings, backend.endpoint)
        target = Target(name, backend.contract, backend, bridge.engine, access)
        recordings = [
            _of_this_service(open_recording(path, settings, unanswered=True), path, backend.contract)
            for path in options.recordings
        ]
        return await explore_target(target, recordings, options, progress or (lambda calls, stage: None))


def require_work(plan: Plan, options: ExploreOptions) -> None:
    """Raises `UsageError` unless there is a read to call or a recording to analyse."""
    for path in options.recordings:
        if not path.exists():
            raise UsageError(f"there is no recording at {path}")
    if not options.recordings and not plan.reads:
        why = "".join(f"; {name} is left alone, as {reason}" for name, reason in list(plan.left_alone.items())[:1])
        raise UsageError(f"there is nothing to explore: open reads with --read, or give a --recording{why}")


async def explore_target(
    target: Target, recordings: Iterable[Iterable[RecordedCall]], options: ExploreOptions, progress: Progress
) -> Exploration:
    corpus, today = Corpus(Names(target.contract)), date.fromtimestamp(target.engine.gate.clock())
    for calls in recordings:
        corpus.add_recording(calls)
    options.out.mkdir(mode=0o700, parents=True, exist_ok=True)
    plan = plan_for(target.contract, target.access, options.test_system)
    will_call = options.calls > 0 and bool(plan.access)
    with closing(CallLog(options.out, target.name, will_call=will_call)) as log:
        sample = _sample_of(corpus)
        caller, stop = Caller(target.engine, plan.access, log, sample, progress), None
        if will_call:
            requests = {name: Requests(target.contract, name, target.backend) for name in plan.access}
            stop = await _make_calls(Site(caller, sample, requests, target.access, today), log, options.calls)
        for call in log.calls:
            corpus.add_own_call(call)
        discoveries, left = discover(corpus, target.access, today)
        left += _unknown_writes(log.open_writes, discoveries)
        if will_call:
            log.end(left, finished=not stop)
    exploration = Exploration(
        discoveries=discoveries,
        calls=caller.sent,
        exchanges=corpus.count,
        stopped=str(stop) if stop else None,
        has_failed=bool(stop) and not isinstance(stop, BudgetSpent),
        left_behind=log.left_before + left,
    )
    write_findings(options.out, exploration)
    return exploration


async def _make_calls(site: Site, log: CallLog, budget: int) -> Stop | None:
    """Returns what ended them early."""
    caller = site.caller
    caller.budget = budget
    try:
        if site.writes:
            # Resumed writes must start from the knowledge that they were chosen on, so no new read comes first.
            caller.budget = 0 if log.writes else int(SHARE_FOR_READS * budget)
            with suppress(BudgetSpent):
                await explore_reads(site)
                await follow_pages(site, MOST_PAGES)
            caller.budget = budget
            log.begin_writes()
            await explore_writes(site)
            caller.end_writes()
            with suppress(BudgetSpent):
                await explore_reads(site)
                await deepen_reads(site)
        else:
            await explore_reads(site)
            await deepen_reads(site)
    except Stop as stop:
        return stop
    finally:
        for operation, why in caller.given_up.items():
            _log.warning("%s was left alone: %s", operation, why)
    return None


def _sample_of(corpus: Corpus) -> Corpus:
    """Enough of the recordings to choose calls by, which is analysed again after each stage."""
    taken, sample = Counter[str](), Corpus(corpus.names)

    def calls() -> Iterator[RecordedCall]:
        for observation in corpus.observations:
            taken[observation.operation] += 1
            if taken[observation.operation] <= _RECORDED_CALLS_TO_START_FROM:
                yield observation.call

    sample.add_recording([*calls(), *corpus.unanswered])
    return sample


def _of_this_service(calls: Iterable[RecordedCall], path: Path, contract: Contract) -> Iterator[RecordedCall]:
    """Raises `UsageError` at the end if no call was one of the contract's."""
    foreign, known = Counter[str](), 0
    for call in calls:
        if call.operation in contract.operations:
            known += 1
            yield call
        else:
            foreign[call.operation] += 1
    names = listed(list(foreign), 5)
    if foreign and not known:
        raise UsageError(f"{path} was recorded from another service: the WSDL offers none of {names}")
    if foreign:
        _log.warning("%s: %s of %s, which the WSDL lacks, left out.", path, counted(foreign.total(), "call"), names)


def _unknown_writes(open_writes: Mapping[str, str], discoveries: Discoveries) -> list[str]:
    if not open_writes:
        return []
    faults = [each for each in discoveries.findings if isinstance(each, FaultFinding)]
    faults = [each for each in faults if each.places[0].operation in open_writes.values()]
    harmless = sorted({each.code for each in faults} - {each.code for each in faults if not each.changes_nothing})
    text = (
        f"{counted(len(open_writes), 'write')} that the journal holds as unknown, as nothing declares what their "
        "answers mean: see `legacy-bridge writes list`."
    )
    if harmless:
        text += f" These faults changed nothing that reads show: refused = {json.dumps(harmless)}, under [faults]."
    return [text]
