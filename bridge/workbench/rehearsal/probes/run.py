"""Run the probes of a dictionary, and say of each whether it still holds."""

import math
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import Literal

from bridge.backends.fault_rules import FaultRules, matches
from bridge.backends.interface import Fault
from bridge.contract.permissions import open_operations
from bridge.contract.wording import clipped, counted
from bridge.dictionary.codec import find
from bridge.dictionary.entries import Dictionary, Exchange, Probe, Procedure
from bridge.dictionary.markdown import probes
from bridge.errors import InvalidArguments, Json
from bridge.json_values import to_json_value
from bridge.testing.recording import agrees, is_placeholder, values_by_place
from bridge.testing.script import describe
from bridge.workbench.rehearsal.probes.caller import Caller, NoAnswer
from bridge.workbench.rehearsal.probes.citations import Citations
from bridge.workbench.rehearsal.probes.comparison import differences, misfits, reply_fields, with_today

_DIFFERENCES_SHOWN = 5
_FAULT_CHARACTERS = 200


@dataclass
class ProbeResult:
    probe: str
    entries: list[str]
    """Those that cite it."""
    status: Literal["passed", "false", "not_run", "skipped"] = "passed"
    """`not_run` is a probe that was wanted and could not be finished. It says nothing of the dictionary."""
    problems: list[str] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    """The fields whose kind cannot read a value of a reply. They are false whatever data the backend holds today."""


class _CannotRun(Exception):
    """This probe cannot go on, though others may."""


class ProbeRunner:
    def __init__(
        self, dictionary: Dictionary, caller: Caller, write_globs: Sequence[str] = (), *, test_system: bool = False
    ) -> None:
        """An operation is a read only if the dictionary says so, and none of `write_globs` names it."""
        self._dictionary = dictionary
        self._caller = caller
        self._test_system = test_system
        self._citations = Citations(dictionary)
        self._writes = {each.operation for each in dictionary.procedures if each.writes}
        self._writes |= open_operations(caller.contract, (), write_globs).keys()
        self._reads = {each.operation for each in dictionary.procedures} - self._writes
        self._may_call = True
        self._strange_fault: str | None = None
        """That of the last call, if neither its probe nor any rule knew it."""

    async def run_all(self, budget: float = math.inf) -> AsyncIterator[ProbeResult]:
        """Reads come first, before a write changes the data. One that `budget` would cut off is skipped."""
        for probe in sorted(probes(self._dictionary), key=lambda probe: bool(self._non_reads(probe))):
            yield await self.run(probe, budget - len(self._caller.calls))

    async def run(self, probe: Probe, budget: float = math.inf) -> ProbeResult:
        result = ProbeResult(probe.name, self._citations.citing(probe))
        if reason := self._why_skipped(probe, budget):
            result.status, result.problems = "skipped", [reason]
        elif not self._may_call:
            result.status, result.problems = "not_run", ["The backend is left alone, after what an earlier probe met."]
        else:
            await self._follow(probe, result)
        return result

    def _non_reads(self, probe: Probe) -> list[str]:
        return list(dict.fromkeys(each.operation for each in probe.exchanges if each.operation not in self._reads))

    def _why_skipped(self, probe: Probe, budget: float) -> str | None:
        faults, non_reads = self._caller.engine.gate.faults, self._non_reads(probe)
        codes = [each.answer for each in probe.exchanges if isinstance(each.answer, str)]
        if probe.needs:
            return f"It needs {probe.needs}."
        if not probe.exchanges:
            return "It has no calls."
        if any(faults.is_declared_busy(Fault(code, code, blame="server")) for code in codes):
            return "It expects the backend to be busy, which the guard is there to prevent."
        if closed := [operation for operation in non_reads if operation not in self._writes]:
            return f"It calls {closed[0]}, which is closed: the dictionary has no such procedure."
        if non_reads and not self._test_system:
            return f"It writes, with {non_reads[0]}, so only `check --test-system` runs it."
        if len(probe.exchanges) > budget:
            return "It needs more calls than are left. `check` has no such limit."
        return None

    async def _follow(self, probe: Probe, result: ProbeResult) -> None:
        """It stops at the first answer that differs, since later calls build on it."""
        values: dict[str, Json] = {}
        written = 0
        for exchange in probe.exchanges:
            call = describe(exchange.operation, exchange.arguments)
            try:
                arguments = self._arguments(exchange, values)
                call = describe(exchange.operation, arguments)
                answer = await self._send(exchange, arguments)
            except (NoAnswer, _CannotRun) as error:
                self._may_call = isinstance(error, _CannotRun)
                result.status = "false" if result.misfits else "not_run"
                result.problems.append(f"{call}: {error}")
                break
            written += exchange.operation in self._writes and not isinstance(answer, Fault)
            differing = list(islice(self._differences(exchange, arguments, answer, values), _DIFFERENCES_SHOWN))
            if problems := [*differing, *self._new_misfits(exchange.operation, arguments, answer, result)]:
                result.status = "false"
                result.problems += [f"{call}: {problem}" for problem in problems]
            if differing:
                break
        if written and result.status != "passed":
            result.problems.append(f"It had made {counted(written, 'write')} by then. Nothing was undone.")

    def _arguments(self, exchange: Exchange, values: dict[str, Json]) -> dict[str, Json]:
        def filled(part: Json) -> Json:
            if isinstance(part, dict):
                return {key: filled(item) for key, item in part.items()}
            if isinstance(part, list):
                return [filled(item) for item in part]
            if is_placeholder(part) and part not in values:
                raise _CannotRun(f"no earlier reply has set {part}")
            return values[part] if is_placeholder(part) else part

        takes = [each.takes for each in self._dictionary.procedures if each.operation == exchange.operation]
        arguments: dict[str, Json] = filled(with_today(to_json_value(exchange.arguments), takes, self._today()))
        return arguments

    async def _send(self, exchange: Exchange, arguments: dict[str, Json]) -> Json | Fault:
        operation, faults = exchange.operation, self._caller.engine.gate.faults
        if operation not in self._caller.contract.operations:
            raise _CannotRun("the backend does not offer this operation")
        try:
            answer = await (self._caller.read if operation in self._reads else self._caller.write)(operation, arguments)
        except InvalidArguments as error:
            raise _CannotRun(f"the contract does not take these arguments: {error.meaning}") from error
        previous, self._strange_fault = self._strange_fault, None
        if isinstance(answer, Fault) and not self._is_expected(answer, exchange.answer):
            entry, words = faults.dictionary_entry(answer), clipped(str(answer), _FAULT_CHARACTERS)
            if faults.is_busy(answer) or faults.is_infrastructure(answer):
                raise NoAnswer(f"the backend cannot answer now ({words})")
            if entry and entry.retry == "later":
                raise _CannotRun(f"the backend failed for the time being ({words})")
            self._strange_fault = words if faults.is_assumed(answer) else None
            if previous == words:  # it may be a refused password, and more tries could lock the account
                raise NoAnswer(f"this call, like the last, got a fault that nothing declares ({words})")
        return answer

    def _is_expected(self, fault: Fault, expected: object) -> bool:
        """A fault's text may quote another known code than its own, and is then not that fault."""
        if not isinstance(expected, str) or not expected.strip() or not matches([expected], fault):
            return False
        known = self._dictionary.faults
        entry = FaultRules(known).dictionary_entry(fault)
        return not entry or entry.code == expected or all(each.code != expected for each in known)

    def _differences(
        self, exchange: Exchange, arguments: dict[str, Json], answer: Json | Fault, values: dict[str, Json]
    ) -> Iterator[str]:
        found = f"the fault {clipped(str(answer), _FAULT_CHARACTERS)}" if isinstance(answer, Fault) else "a reply"
        if isinstance(exchange.answer, str):
            if not (isinstance(answer, Fault) and self._is_expected(answer, exchange.answer)):
                yield f"expected the fault {exchange.answer}, found {found}"
            return
        gives = [reply_fields(each) for each in self._procedures(exchange.operation, arguments)]
        expected = with_today(to_json_value(exchange.answer), gives, self._today())
        if not isinstance(answer, Fault):
            yield from differences(expected, answer, values)
        elif answer.detail and any(str(each).strip() == answer.code for each in values_by_place(expected).values()):
            yield from differences(expected, answer.detail, values)  # the probe spells out a reply that reports it
        else:
            yield f"expected a reply, found {found}"

    def _new_misfits(
        self, operation: str, arguments: dict[str, Json], answer: Json | Fault, result: ProbeResult
    ) -> Iterator[str]:
        """Adds each field to `result.misfits`, and words only its first value that does not fit."""
        for procedure in () if isinstance(answer, Fault) else self._procedures(operation, arguments):
            for misfit in misfits(reply_fields(procedure), answer):
                name = self._citations.name_of(misfit.field)
                if name not in result.misfits:
                    result.misfits.append(name)
                    yield f"{misfit.problem}, so {name} is false"

    def _procedures(self, operation: str, arguments: dict[str, Json]) -> list[Procedure]:
        """One operation may be several procedures, which differ in their fixed values."""
        return [
            each
            for each in self._dictionary.procedures
            if each.operation == operation
            and all(
                agrees(value, values_by_place(find(arguments, place)).get(path), {})
                for place, fixed in each.fixed.items()
                for path, value in values_by_place(fixed).items()
            )
        ]

    def _today(self) -> date:
        return date.fromtimestamp(self._caller.engine.gate.clock())
