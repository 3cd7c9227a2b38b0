"""Compares the settings and the toolset with the backend's contract, before any call is made."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from bridge.contract.declared_paths import missing_value, unfilled_fields, unknown_places
from bridge.contract.model import Contract
from bridge.contract.permissions import Access, open_operations
from bridge.contract.wording import listed
from bridge.dictionary.entries import Procedure
from bridge.errors import UsageError, close_matches, did_you_mean
from bridge.settings import Settings
from bridge.settings.operations import is_glob
from bridge.toolset.declaration import Toolset, declared_tools
from bridge.toolset.write_plans import Draft, Plan, procedures_of


@dataclass(frozen=True)
class StartupChecks:
    settings: Settings
    toolset: Toolset | None
    contract: Contract

    def require_known_names(self) -> None:
        """Raise `UsageError` if the settings or the toolset name an operation that the backend lacks."""
        operations, login = self.contract.operations, self.settings.auth.login
        # The login operation is hidden from agents, but may still have settings.
        nameable = [*operations, *([login.operation] if login else [])]
        for name in self.settings.operations:
            if is_glob(name) and not any(fnmatchcase(each, name) for each in nameable):
                raise self.settings.mistake(("operations", name), "the WSDL offers no operation that matches")
            if not is_glob(name) and name not in nameable:
                raise self.settings.mistake(("operations", name), _not_offered("the settings name", name, operations))
        for procedure in self.toolset.dictionary.procedures if self.toolset else ():
            if self.toolset and procedure.operation not in operations:
                raise UsageError(
                    _not_offered(f"the toolset {self.toolset.name} needs", procedure.operation, operations)
                )

    def needing_approval(self) -> set[str]:
        """The writes that `approve` lists. A glob that matches none is refused, so that a typo skips no approval."""
        needing = set()
        for glob in self.settings.tools.approve:
            matching = self._tools_matching(glob, "write")
            if not matching:
                writes = self._tools_matching("*", "write")
                near = ", ".join(close_matches(glob, writes, 3, cutoff=0.4) or writes[:10]) or "none"
                raise UsageError(f"approve lists {glob}, which matches no open write; there is {near}")
            needing.update(matching)
        return needing

    @cached_property
    def unjudged(self) -> dict[str, str]:
        """The open operations whose `success_when` or `failure_when` names no value of the reply, with the reason."""
        mistakes = {}
        for name in self._access if any(table.reply_rules for table in self.settings.operations.values()) else ():
            if mistake := next(self._reply_rule_mistakes(name), None):
                mistakes[name] = mistake
        return mistakes

    def warnings(self) -> list[str]:
        """A sentence for each setting or plan that does not do what it seems to."""
        warnings = [*self._unjudged_warnings(), *self._idle_restrictions(), *self._unsendable_procedures()]
        if self.settings.borrows_journal:
            warnings.append(
                f"The address in --endpoint shares the journal of {self.settings.backend.name}: its writes use up real "
                "idempotency keys, and real writes in doubt are looked up there. For a rehearsal, give another "
                "--state. If the backend has moved, set endpoint under [backend]."
            )
        return warnings

    @cached_property
    def _access(self) -> dict[str, Access]:
        """The operations that some tool can call."""
        if not self.toolset:
            return open_operations(self.contract, self.settings.tools.read, self.settings.tools.write)
        planned = [procedure for plan in write_plans(self.toolset).values() for procedure in procedures_of(plan)]
        procedures = [*self.toolset.dictionary.procedures, *planned]
        offered = [procedure for procedure in procedures if procedure.operation in self.contract.operations]
        writes = {procedure.operation for procedure in offered if procedure.writes}
        return {each.operation: "write" if each.operation in writes else "read" for each in offered}

    def _tools_matching(self, glob: str, access: Access) -> list[str]:
        """The names of the curated tools or, without a toolset, of the open operations."""
        if self.toolset:
            tools = declared_tools(self.toolset).items()
            return [name for name, tool in tools if fnmatchcase(name, glob) and bool(tool.plan) == (access == "write")]
        return [name for name in open_operations(self.contract, [glob], ()) if self._access.get(name) == access]

    def _reply_rule_mistakes(self, name: str) -> Iterator[str]:
        output = self.contract.operations[name].output
        for setting, rule in self.settings.for_operation(name).reply_rules.items():
            for key, path in (("path", rule.path), ("message", rule.message)):
                if path and (why := missing_value(self.contract, output, path)):
                    yield f"the {key} of {setting} is {path}, but {why}"

    def _unjudged_warnings(self) -> Iterator[str]:
        for name, mistake in self.unjudged.items():
            if self._access[name] == "write":
                yield f"{name} is closed for writes until its settings are corrected: {mistake}."
            elif name in self.settings.operations:  # a glob may well cover reads whose replies have no such value
                yield f"A failure inside a reply of {name} may go unnoticed: {mistake}."

    def _idle_restrictions(self) -> Iterator[str]:
        tools = self.settings.tools
        unused = [key for key in ("read", "write") if getattr(tools, key)]
        if tools.surface != "auto":
            unused.append("surface")
        if self.toolset and unused:
            yield (
                f"Beside a toolset, setting {' and '.join(unused)} restricts nothing: every tool of "
                f"{self.toolset.name} is open. To hold back its writes, list them under approve."
            )
        for glob in tools.approve:
            if reads := self._tools_matching(glob, "read"):
                yield f"approve lists {glob}, but nobody is asked before {_some(reads)}: approval covers only writes."
        for name, table in self.settings.operations.items():
            if table.cache and self._access.get(name) == "write":
                yield f"cache does nothing for {name}, which is a write."

    def _unsendable_procedures(self) -> Iterator[str]:
        for tool, plan in write_plans(self.toolset).items() if self.toolset else ():
            for procedure in procedures_of(plan):
                if why := self._why_unsendable(plan, procedure):
                    yield f"The plan of {tool} can never send {procedure.operation}: {why}."

    def _why_unsendable(self, plan: Plan, procedure: Procedure) -> str | None:
        if procedure.operation not in self.contract.operations:
            return "the backend does not offer it"
        names = {place: field.name for place, field in procedure.takes.items()}
        given = list(names)
        if isinstance(plan, Draft) and procedure is plan.discard:
            given = [place for place in names if names[place] == plan.id_field]
            if not given:
                return f"a discard is given {plan.id_field}, and it takes no such field"
        request = self.contract.operations[procedure.operation].input
        unfilled = unfilled_fields(self.contract, request, [*given, *procedure.fixed])
        if unfilled and isinstance(plan, Draft) and len(given) < len(names):
            needed = [names.get(place, place) for place in unfilled]
            lack = f"a discard is given only {plan.id_field}, and the backend also requires {_some(needed)}"
            return f"{lack}; a constant goes under fixed"
        if unfilled:
            return f"the backend requires {_some(unfilled)}, which the procedure does not take"
        unknown = unknown_places(self.contract, request, given)
        return f"the backend takes none of {_some(unknown)}" if given and unknown == given else None


def write_plans(toolset: Toolset) -> dict[str, Plan]:
    return {name: tool.plan for name, tool in declared_tools(toolset).items() if tool.plan}


def _not_offered(who: str, name: str, operations: Collection[str]) -> str:
    return f"{who} the operation {name}, which the WSDL does not offer{did_you_mean(name, operations)}"


def _some(names: list[str]) -> str:
    return listed(names, 5)
