"""One `FaultCode` for each code. An entry holds for every operation, so it promises only what holds for all."""

from collections import defaultdict
from collections.abc import Container, Sequence

from bridge.contract.search import words
from bridge.contract.wording import listed
from bridge.dictionary.entries import FaultCode
from bridge.workbench.explore.findings import Discoveries, FaultFinding
from bridge.workbench.explore.output.fields import Fields
from bridge.workbench.explore.output.probes import Probes
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import sentence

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
        """The entries by which the bridge may judge a fault. The others are only for readers.

        One without a cause would explain nothing, and would overrule a setting that calls its code busy.
        """
        return [
            entry
            for code, entry in self._entries.items()
            if any(each.conditions for each in self._findings[code])
            and code.strip()
            and "*" not in code
            and code.rpartition(":")[2].lower() not in _GENERIC_CODES
        ]

    def _entry(self, code: str, findings: Sequence[FaultFinding], names: UniqueNames) -> FaultCode:
        conditions = [condition for each in findings for condition in each.conditions]
        causes = {condition.cause for condition in conditions}
        texts = list(dict.fromkeys(sentence(condition.text) for condition in conditions))
        meaning = " ".join(texts[:_MAX_CONDITIONS]) or "What draws it is not known."
        if len(texts) > 1:
            meaning = f"Any of these draws it{', among others' if texts[_MAX_CONDITIONS:] else ''}. {meaning}"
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

    def _is_refusal(self, code: str, findings: Sequence[FaultFinding]) -> bool:
        """That a read changed nothing says nothing of a write, which may meet the same fault halfway."""
        of_writes = [each for each in findings if each.places[0].operation not in self._reads]
        # A code also matches in the text of any other fault, where a number or a single word may stand by chance.
        is_distinct = len(words(code)) > 1 and any(map(str.isalpha, code))
        return is_distinct and bool(of_writes) and all(each.changes_nothing and each.conditions for each in of_writes)
