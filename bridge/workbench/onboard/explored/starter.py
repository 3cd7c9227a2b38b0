"""Write the starter toolset that is made from findings, and try its reads on the backend."""

from bridge.contract.wording import counted
from bridge.workbench.connect.servers import server_name
from bridge.workbench.onboard.backend_kind import Analysis, Check, Explored, OnboardJob, Opened, Serve
from bridge.workbench.onboard.explored.draft_plan import ProposedPlan
from bridge.workbench.onboard.explored.toolset import FOLDER, PROBES_FILE, ExploredToolset, explored_toolset
from bridge.workbench.onboard.replies.proposed_rules import propose_rules
from bridge.workbench.onboard.starter.generator import TOOLSET
from bridge.workbench.onboard.validation.status import error_sentence

_OWN_FAULTS = ("bad_reply", "internal_error", "invalid_arguments")
"""The errors that a wrong dictionary gives. Others come of the backend, whose data may have changed since."""
_WITHOUT = {
    "discard": "a failed write leaves its draft",
    "find": "a draft whose reply was lost stays",
    "state": "a commit whose reply was lost is for a person",
}


class ExploredStarter:
    def __init__(self, job: OnboardJob, analysis: Analysis, explored: Explored, serve: Serve) -> None:
        self._job, self._analysis, self._guesses, self._serve = job, analysis, explored.guesses, serve
        self.discoveries = explored.exploration.discoveries
        self._toolset: ExploredToolset

    def write(self, opened: Opened) -> list[str]:
        """Returns notes for the report."""
        folder, statuses = self._job.folder, self.discoveries.statuses
        paths = {".".join(each.place.path) for each in statuses}
        rules = propose_rules(self._analysis, self._job.settings, {}, statuses)
        unjudged = {operation for operation, rule in rules.items() if rule.path in paths}
        name, contract = server_name(folder.path.name), self._analysis.contract
        self._toolset = toolset = explored_toolset(name, contract, opened, self.discoveries, self._guesses, unjudged)
        folder.write_tree(TOOLSET, toolset.files)
        folder.write(f"{FOLDER}/{PROBES_FILE}", toolset.probes, private=True)
        notes = [_plan_note(plan) for plan in toolset.plans]
        if toolset.without_room:
            notes.append(f"Clients have no room for {counted(toolset.without_room, 'tool')} of the starter toolset.")
        return notes

    async def check(self) -> Check:
        """The mock's made-up values fit no finding, so each read is tried on the backend. No write is."""
        async with self._serve(self._job.folder.path / TOOLSET) as server:
            answers = {tool: await server.agent.call(tool, given) for tool, given in self._toolset.examples.items()}
        errors = {tool: answer.data for tool, answer in answers.items() if answer.is_error}
        failed = [f"{tool}: {error_sentence(error)}" for tool, error in errors.items() if error["error"] in _OWN_FAULTS]
        detail = f"{len(answers) - len(errors)} of {counted(len(answers), 'read')} answered from the backend"
        if warned := [tool for tool, answer in answers.items() if answer.data.get("warnings")]:
            detail += f", {len(warned)} with warnings"
        return Check("The starter toolset runs", not failed, " ".join(failed) or f"{detail}.")


def _plan_note(plan: ProposedPlan) -> str:
    note = f"The tool {plan.name} has a proposed write plan."
    if plan.obstacle:
        return f"{note} It is not live: {plan.obstacle}. Then run this again."
    note += "".join(f" It has no {part}, so {_WITHOUT[part]}." for part in plan.lacks)
    return f"{note} Next, set toolset in the settings, and run `legacy-bridge prove {plan.name}` on a test system."
