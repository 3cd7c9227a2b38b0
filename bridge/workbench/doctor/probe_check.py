"""Run the dictionary's read probes, within a budget that a production system will not notice."""

import asyncio
from collections.abc import Iterator, Sequence

from bridge.contract.wording import counted
from bridge.dictionary.markdown import probes
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.store import StoreError
from bridge.workbench.doctor.check_result import CheckResult
from bridge.workbench.rehearsal.probes.caller import open_caller
from bridge.workbench.rehearsal.probes.dictionary_file import open_dictionary
from bridge.workbench.rehearsal.probes.run import ProbeResult, ProbeRunner

CALLS = 40
SECONDS = 30.0


async def check_probes(settings: Settings) -> list[CheckResult]:
    try:
        toolset = open_dictionary(settings)
        if not probes(toolset.dictionary):
            return [CheckResult("probes", "skipped", "The dictionary has none, so all its entries are unconfirmed.")]
        async with open_caller(settings, toolset) as caller:
            if settings.auth.model_fields_set:  # the login check's requests went round the token bucket
                await asyncio.sleep(1)
            caller.stop_at = caller.engine.gate.clock() + SECONDS
            runner = ProbeRunner(toolset.dictionary, caller, settings.tools.write)
            results = [result async for result in runner.run_all(CALLS)]
    except (UsageError, StoreError):  # the checks before this one have said why
        return [CheckResult("probes", "skipped", "They are run once the toolset and the backend can be opened.")]
    return list(_summary(results, len(caller.calls)))


def _summary(results: Sequence[ProbeResult], calls: int) -> Iterator[CheckResult]:
    def having(status: str) -> list[ProbeResult]:
        return [each for each in results if each.status == status and not each.misfits]

    if passed := having("passed"):
        yield CheckResult("probes", "ok", f"{len(passed)} of {len(results)} passed. {counted(calls, 'read')} in all.")
    if unfit := [each for each in results if each.misfits]:
        fields = counted(len({name for each in unfit for name in each.misfits}), "field")
        message = f"The dictionary has become false for {fields}: tools cannot read what the backend sends. Correct it."
        yield CheckResult("probes", "failed", message, _details(unfit))
    if differing := having("false"):
        message = (
            f"{counted(len(differing), 'probe')} got another answer. Either the data has moved on, or the entries "
            "below have become false. Correct the probe or the entries."
        )
        yield CheckResult("probes", "warning", message, _details(differing))
    if not_run := having("not_run"):
        yield CheckResult("probes", "warning", f"{counted(len(not_run), 'probe')} could not be run.", _details(not_run))
    if skipped := having("skipped"):
        message = f"{counted(len(skipped), 'probe')} skipped: `doctor` makes no write, and about {CALLS} reads at most."
        yield CheckResult("probes", "skipped", message)


def _details(results: Sequence[ProbeResult]) -> tuple[str, ...]:
    lines = []
    for each in results:
        lines += [f"{each.probe}: {problem}" for problem in each.problems]
        if each.status == "false":
            lines.append(f"{each.probe}: cited by {', '.join(each.entries)}")
    return tuple(lines)
