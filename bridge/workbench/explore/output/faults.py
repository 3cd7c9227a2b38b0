"""One `FaultCode` for each code. An entry holds for every operation, so it promises only what holds for all."""

from collections import defaultdict
from collections.abc import Container, Sequence

from bridge.contract.search import words
from bridge.contract.wording import listed
from bridge.dictionary.entries import FaultCode
from bridge.workbench.explore.findings import Condition, Discoveries, FaultFinding
from bridge.workbench.explore.output.fields import Fields
from bridge.workbench.explore.output.probes import Probes
from bridge.workbench.generation.names import UniqueNames

_GENERIC_CODES = ("client", "server", "sender", "receiver")
_MAX_CONDITIONS = 6


class Faults:
    def __init__(self, discoveries: Discoveries, reads: Container[str], fields: Fields, probes: Probes) -> None:
        self._reads, self._fields, self._probes = reads, fields, probes
        self._findings: dict[str, list[FaultFinding]] = defaultdict(list)
        for finding in discoveries.findings:
            if isinstance(finding, FaultFinding):
                self._findings[finding.code].append(finding)
        names = UniqueNames()
        self._entries = {code: self._entry(code, found, names) for code, found in self._findings.items()}

    def of(self, operation: str) -> list[FaultCode]:
        return [
            self._entries[code]
            for code, findings in self._findings.items()
            if any(each.places[0].operation == operation for each in findings)
        ]

    def in_force(self) -> list[FaultCode]:
        """The entries by which the bridge may judge a fault. The others are only for readers."""
        return [entry for code, entry in self._entries.items() if _can_judge(code, self._findings[code])]

    def _entry(self, code: str, findings: Sequence[FaultFinding], names: UniqueNames) -> FaultCode:
        conditions = [condition for each in findings for condition in each.conditions]
        causes = {condition.cause for condition in conditions}
        causes -= {"missing"} if "not_found" in causes else set()  # a blank key names no record either
        operations: dict[str, list[str]] = defaultdict(list)
        for finding in findings:
            for condition in finding.conditions:
                operations[self._in_tool_names(condition)].append(finding.places[0].operation)
        texts = [
            text if len(each) == len(findings) else f"{text} ({listed(each, 4)})" for text, each in operations.items()
        ]
        meaning = f"It comes when {'; or when '.join(texts[:_MAX_CONDITIONS])}." if texts else "Its cause is not known."
        fields = [self._fields.shared(place) for condition in conditions for place in condition.places]
        suspects = listed(list(dict.fromkeys(field.name for field in fields if field)), 6)
        return FaultCode(
            code,
            names.new(f"{causes.pop() if len(causes) == 1 else 'fault'} {code}", "fault"),
            meaning,
            f"Check {suspects}. `raw` has the backend's words." if suspects else "Read `raw` for the backend's words.",
            effect="refused" if self._is_refusal(code, findings) else "unknown",
            probe=self._probes.of(findings),
        )

    def _in_tool_names(self, condition: Condition) -> str:
        """An agent knows the fields by their names in the dictionary, and not by their places."""
        text = condition.text.rstrip(".")
        for place in sorted(condition.places, key=lambda place: -len(str(place))):
            if field := self._fields.shared(place):
                text = text.replace(str(place), field.name)
        return text

    def _is_refusal(self, code: str, findings: Sequence[FaultFinding]) -> bool:
        """That a read changed nothing says nothing of a write, which may meet the same fault halfway."""
        of_writes = [each for each in findings if each.places[0].operation not in self._reads]
        is_shown = bool(of_writes) and all(each.changes_nothing and each.conditions for each in of_writes)
        return is_shown and _is_distinct(code)


def _is_distinct(code: str) -> bool:
    """A code also matches in the text of any other fault, where a number or a single word may stand by chance."""
    return len(words(code)) > 1 and any(map(str.isalpha, code))


def _can_judge(code: str, findings: Sequence[FaultFinding]) -> bool:
    if not any(each.conditions for each in findings):
        return False  # it would explain nothing, and overrule a setting that calls its code busy
    if all(each.in_reply for each in findings) and not _is_distinct(code):
        return False  # it could not be a refusal, and would cast doubt on one that `success_when` has found
    return is_specific(code)


def is_specific(code: str) -> bool:
    """Whether it stands for one fault, unlike `Server`, which a crash has too."""
    return bool(code.strip()) and "*" not in code and code.rpartition(":")[2].lower() not in _GENERIC_CODES
