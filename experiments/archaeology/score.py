"""Score the findings of `explore` against an answer key. README.md states the method."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from experiments.archaeology.key import AnswerKey, Changes, Code, Column, Cursor, Date, Id, Money, Signal

Finding: TypeAlias = Mapping[str, Any]
Verdict: TypeAlias = set[str] | None
"""The truths that a right finding recovers, or None for a wrong one."""

READ_KINDS = ("link", "code", "date", "money", "paging")
KINDS = (*READ_KINDS, "fault", "sequence", "side_effect")


@dataclass
class Tally:
    truths: int = 0
    misses: list[str] = field(default_factory=list)
    right: int = 0
    wrong: list[Finding] = field(default_factory=list)

    @property
    def recovered(self) -> int:
        return self.truths - len(self.misses)

    @property
    def findings(self) -> int:
        return self.right + len(self.wrong)


@dataclass(frozen=True)
class Score:
    kinds: Mapping[str, Tally]
    causes: Mapping[tuple[str, str], tuple[int, int]]
    """For each fault with several causes, by operation and code: how many were found, and how many it has."""

    @property
    def share_recovered(self) -> float:
        """Of the links, codes, dates, money and paging."""
        tallies = [self.kinds[kind] for kind in READ_KINDS]
        return sum(each.recovered for each in tallies) / sum(each.truths for each in tallies)

    @property
    def share_right(self) -> float:
        """Of the findings of all kinds. It is 0 if there are none."""
        tallies = self.kinds.values()
        return sum(each.right for each in tallies) / max(sum(each.findings for each in tallies), 1)

    def mistakes(self) -> list[str]:
        """A line for each miss and each wrong finding."""
        missed = [f"missed {kind}: {miss}" for kind, tally in self.kinds.items() for miss in tally.misses]
        wrong = [
            f"wrong {kind}: {' '.join(finding['places'])}: {finding.get('summary', '')}"
            for kind, tally in self.kinds.items()
            for finding in tally.wrong
        ]
        return missed + wrong


def score_file(path: Path, key: AnswerKey, *, writes: bool) -> Score:
    return score(json.loads(path.read_text(encoding="utf-8"))["findings"], key, writes=writes)


def score(findings: Sequence[Finding], key: AnswerKey, *, writes: bool) -> Score:
    """`findings` are those of findings.json. Unless `writes` were allowed, only what reads can show is a truth."""
    judge = _Judge(key, [*key.reads, *key.writes] if writes else key.reads)
    kinds = {}
    for kind in KINDS:
        truths, verdict_on = judge.for_kind(kind)
        verdicts = [(finding, verdict_on(finding)) for finding in findings if finding["kind"] == kind]
        right = [verdict & truths for _, verdict in verdicts if verdict and verdict & truths]
        recovered = judge.largest_links(right) if kind == "link" else set().union(*right)
        wrong = [finding for finding, verdict in verdicts if verdict is None]
        # A finding that recovers nothing, or says again what another did, must not dilute the wrong ones.
        kinds[kind] = Tally(len(truths), sorted(truths - recovered), len(set(map(frozenset, right))), wrong)
    causes = {fault: (judge.causes_found(fault, findings), len(each)) for fault, each in key.causes.items() if writes}
    return Score(kinds, causes)


class _Judge:
    def __init__(self, key: AnswerKey, operations: Sequence[str]) -> None:
        self._key = key
        self._operations = operations
        self._columns = {place: each for place, each in key.columns.items() if _operation(place) in operations}

    def for_kind(self, kind: str) -> tuple[set[str], Callable[[Finding], Verdict]]:
        """Its truths, and what judges a finding."""
        key, has_writes = self._key, set(self._key.writes) <= set(self._operations)
        return {
            "link": (self._linked_places(), self._link),
            "code": (self._reply_places(Code), self._code),
            "date": (self._reply_places(Date), self._date),
            "money": (self._reply_places(Money), self._money),
            "paging": ({place for place, each in self._columns.items() if isinstance(each, Cursor)}, self._paging),
            "fault": ({f"{each} {code}" for each in self._operations for code in key.faults[each]}, self._fault),
            "sequence": ({key.sequence["open"]} if key.sequence and has_writes else set(), self._sequence),
            "side_effect": (self._side_effects() if has_writes else set(), self._side_effect),
        }[kind]

    def largest_links(self, links: Iterable[set[str]]) -> set[str]:
        """An identifier that was found in several unconnected parts counts with the largest of them."""
        parts: list[set[str]] = []
        for link in links:
            joined = link.union(*(part for part in parts if part & link))
            parts = [*(part for part in parts if not part & link), joined]
        largest = {self._columns[min(part)]: part for part in sorted(parts, key=len)}
        return set().union(*largest.values())

    def causes_found(self, fault: tuple[str, str], findings: Sequence[Finding]) -> int:
        """Each condition of a finding can show one cause."""
        missing = list(self._key.causes[fault])
        shown = [each for each in findings if each["kind"] == "fault" and self._fault(each) == {" ".join(fault)}]
        for condition in (condition for finding in shown for condition in finding["conditions"]):
            named = [None, *map(self._columns.get, condition["places"])]
            for cause in missing:
                if cause.kind == condition["cause"] and cause.column in named:
                    missing.remove(cause)
                    break
        return len(self._key.causes[fault]) - len(missing)

    def _places_of(self, column: Column) -> list[str]:
        return [place for place, each in self._columns.items() if each is column]

    def _linked_places(self) -> set[str]:
        ids = {place: each for place, each in self._columns.items() if isinstance(each, Id) and each.required}
        return {place for place, each in ids.items() if len(self._places_of(each)) > 1}

    def _reply_places(self, kind: type[Column]) -> set[str]:
        return {place for place, each in self._columns.items() if isinstance(each, kind) and ".out." in place}

    def _side_effects(self) -> set[str]:
        changes = self._key.changes.items()
        return {self._change(operation, column) for operation, each in changes for column in each.elsewhere}

    def _change(self, operation: str, column: Column) -> str:
        return f"{operation} changes {min(self._places_of(column), key=lambda place: ('.in.' in place, place))}"

    def _without_signals(self, finding: Finding) -> set[str]:
        return {place for place in finding["places"] if not isinstance(self._columns.get(place), Signal)}

    def _all(self, places: Iterable[str], is_right: Callable[[Column | None], bool]) -> Verdict:
        return set(places) if all(is_right(self._columns.get(place)) for place in places) else None

    def _link(self, finding: Finding) -> Verdict:
        places = self._without_signals(finding)
        if len(places) < 2:
            return set() if places <= self._columns.keys() else None
        first = self._columns.get(min(places))
        return self._all(places, lambda column: isinstance(column, Id) and column is first)

    def _code(self, finding: Finding) -> Verdict:
        places, values = self._without_signals(finding), set(map(str, finding["values"]))

        def is_right(column: Column | None) -> bool:
            if not isinstance(column, Code) or column is not self._columns.get(min(places)):
                return False
            return bool(values) and values <= {str(column.to_wire(each)) for each in column.values}

        return self._all(places, is_right)

    def _date(self, finding: Finding) -> Verdict:
        columns = [self._columns.get(place) for place in finding["places"]]
        true_none = {str(each.none) for each in columns if isinstance(each, Date)}
        if not set(map(str, finding.get("none", ()))) <= true_none:
            return None
        return self._all(finding["places"], lambda each: isinstance(each, Date) and each.form == finding["form"])

    def _money(self, finding: Finding) -> Verdict:
        decimals = finding["decimals"]
        return self._all(finding["places"], lambda each: isinstance(each, Money) and each.decimals == decimals)

    def _paging(self, finding: Finding) -> Verdict:
        return self._all(finding["places"], lambda each: isinstance(each, Cursor) and finding["style"] in each.styles)

    def _fault(self, finding: Finding) -> Verdict:
        truths = set()
        for operation in map(_operation, finding["places"]):
            codes = [*self._key.faults.get(operation, ()), *self._key.general_faults]
            named = [code for code in codes if re.search(rf"(?<![\w-]){re.escape(code)}(?!\w)", str(finding["code"]))]
            if len(named) != 1:
                return None
            truths.add(f"{operation} {named[0]}")
        return truths

    def _sequence(self, finding: Finding) -> Verdict:
        """Every part that it names must be true. It may leave out the cancel, which undoes a finished sequence."""
        true = set(self._key.sequence.items())
        claimed = {(part, finding.get(part)) for part in ("open", "commit", "discard", "cancel") if finding.get(part)}
        claimed |= {("lines", place) for place in finding.get("lines", ())}
        if not claimed <= true:
            return None
        return {finding["open"]} if all(part == "cancel" for part, _ in true - claimed) else set()

    def _side_effect(self, finding: Finding) -> Verdict:
        operation, *places = finding["places"]
        changes = self._key.changes.get(operation, Changes())
        if not places or not self._all(places, lambda column: column in (*changes.elsewhere, *changes.own)):
            return None
        return {self._change(operation, self._columns[place]) for place in places}


def _operation(place: str) -> str:
    return place.partition(".")[0]
