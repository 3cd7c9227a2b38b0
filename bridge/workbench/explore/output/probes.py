"""The probes of a generated dictionary. They alone may hold business data."""

import re
from collections.abc import Container, Iterable

from bridge.dictionary.entries import Exchange, Probe
from bridge.json_values import walk
from bridge.workbench.explore.findings import Discoveries, FaultFinding, Finding


class Probes:
    def __init__(self, discoveries: Discoveries, opened: Container[str], reads: Container[str]) -> None:
        """A probe that calls a closed operation is left out: it could not be run, and agents read the page."""
        self._discoveries, self._reads = discoveries, reads
        self._by_finding: dict[int, Probe] = {}
        names = set[str]()
        for finding in discoveries.findings:
            if finding.probe and all(exchange.operation in opened for exchange in finding.probe):
                name = _name(finding)
                name = f"{name}, {len(names)}" if name in names else name
                names.add(name)
                self._by_finding[id(finding)] = Probe(name, finding.summary, list(finding.probe))

    def of(self, findings: Iterable[Finding]) -> Probe | None:
        """The first of their probes, but one that only reads before any other: it can be run anywhere."""
        found = [self._by_finding[id(each)] for each in findings if id(each) in self._by_finding]
        return min(found, key=self._writes, default=None)

    def of_operation(self, operation: str) -> Probe | None:
        """A read's example call. That of a write has used up the state that it needs, so a finding's probe serves."""
        example = self._discoveries.examples.get(operation)
        if example and operation in self._reads and not _has_placeholder(example.arguments):
            exchanges = [Exchange(operation, example.arguments, {})]
            return Probe(f"A call of {operation}", "It answers these arguments without a fault.", exchanges)
        return self.of(
            finding
            for finding in sorted(self._discoveries.findings, key=lambda each: each.kind != "sequence")
            if any(each.operation == operation and not isinstance(each.answer, str) for each in finding.probe)
        )

    def _writes(self, probe: Probe) -> bool:
        return any(exchange.operation not in self._reads for exchange in probe.exchanges)


def _name(finding: Finding) -> str:
    """The probe's name, which stays the same from run to run."""
    what = f"Fault {finding.code}" if isinstance(finding, FaultFinding) else finding.kind.replace("_", " ").capitalize()
    return f"{what} at {' and '.join(map(str, finding.places[: 2 if finding.kind == 'side_effect' else 1]))}"


def _has_placeholder(value: object) -> bool:
    return any(isinstance(part, str) and re.fullmatch(r"<\w+>", part) for _, part in walk(value))
