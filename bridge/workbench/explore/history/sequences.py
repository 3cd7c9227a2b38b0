"""Writes that need one another: a draft, its lines, its commit, and what deletes or cancels it."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import DraftStatus, Place, Question, SequenceFinding
from bridge.workbench.explore.history.new_ids import NewIds
from bridge.workbench.explore.history.records import Change, History, WriteEvent
from bridge.workbench.explore.history.write_probes import as_probe
from bridge.workbench.explore.observed.evidence import cited
from bridge.workbench.explore.observed.observations import Observation

_REFERENCE_LENGTH = 20
"""A write's id, which a `Draft` puts in its reference."""


class Lifecycle:
    """What the writes on the records of one creator show."""

    def __init__(self, known: Structure, history: History, new_ids: NewIds) -> None:
        self._known, self._history, self._new_ids = known, history, new_ids
        self._id_input = {place.operation: place for place in new_ids.inputs}
        self._entity = known.links.entity_of.get(new_ids.source)
        self._lives = list(new_ids.lives.values())
        repeated = {name for life in self._lives for name, count in Counter(_steps(life)).items() if count > 1}
        self._repeatable = [name for name in self._id_input if name in repeated and self._other_inputs(name)]
        self._endings = [[name for name in _steps(life) if name not in self._repeatable] for life in self._lives]

    def results(self) -> Iterator[SequenceFinding | Question]:
        first = Counter(ending[0] for ending in self._endings if ending)
        ranks = {name: self._commit_rank(name, first[name]) for name in first if not self._removal(name)}
        if not ranks:
            return
        commit, *others = sorted(ranks, key=ranks.__getitem__, reverse=True)
        if others and ranks[others[0]][:2] == ranks[commit][:2] and first[commit] < 2 * first[others[0]]:
            places = tuple(Place(name) for name in (self._new_ids.source.operation, commit, others[0]))
            yield Question(places, f"Which of {commit} and {others[0]} commits what {places[0]} opens?")
            return
        after = Counter(second for ending in self._endings for one, second in pairwise(ending) if one == commit)
        rest = sorted(
            (name for name in first if name != commit), key=lambda name: (not self._removal(name), -first[name])
        )
        discard = next(iter(rest), None)
        cancel = next((name for name, _ in after.most_common() if name not in first), None)
        finding = self._finding(commit, discard, cancel)
        if finding.lines or finding.discard_is_guarded:
            yield finding
        else:  # a new customer and a write that blocks one look just the same
            yield Question(finding.places, f"Is what {finding.open.operation} makes a draft until {commit} commits it?")

    def _commit_rank(self, name: str, count: int) -> tuple[bool, bool, int]:
        """A commit refuses a draft without lines, may be followed by more, and is what most drafts get."""
        on_bare_drafts = [each.write for each in self._events(self._calls(name)) if each.is_bare_draft]
        needs_lines = bool(self._repeatable) and all(each.failure for each in on_bare_drafts)
        return needs_lines, any(ending[0] == name for ending in self._endings if len(set(ending)) > 1), count

    def _finding(self, commit: str, discard: str | None, cancel: str | None) -> SequenceFinding:
        new_ids, ids = self._new_ids, self._id_input
        lines = [name for name in self._repeatable if not self._edits_header(name)]
        operations = [new_ids.source.operation, *lines, commit, *filter(None, [discard])]
        committed = max(self._ending_with(commit), key=lambda life: (cancel in _steps(life), len(set(_steps(life)))))
        discarded = min(self._ending_with(discard), key=len, default=[])
        status = self._status(commit, discard)
        reference, finder = self._reference()
        summary = f"{operations[0]} opens a draft, "
        summary += f"{' and '.join(lines)} adds to it, " if lines else ""
        summary += f"and {commit} commits it."
        summary += f" {discard} discards it." if discard else ""
        summary += f" {cancel} works only once it is committed." if cancel else ""
        return SequenceFinding(
            places=tuple(map(Place, operations)),
            confidence=0.9 if status else 0.75,
            summary=summary,
            evidence=cited([*_applied(committed), *_applied(discarded)], 12),
            probe=(
                *self._as_probe(committed, "<committed>", commit),
                *self._as_probe(discarded, "<discarded>", commit),
            ),
            open=new_ids.source,
            lines=tuple(ids[name] for name in lines),
            commit=ids[commit],
            discard=ids[discard] if discard else None,
            cancel=ids[cancel] if cancel else None,
            discard_is_guarded=bool(discard and self._refuses(discard, commit) and self._refuses(commit, discard)),
            status=status,
            reference=reference,
            find_by_reference=finder,
        )

    def _calls(self, name: str | None) -> list[Observation]:
        return [each for life in self._lives for each in life[1:] if each.operation == name]

    def _events(self, calls: list[Observation]) -> list[WriteEvent]:
        return [self._history.events[each] for each in calls if each in self._history.events]

    def _ending_with(self, name: str | None) -> list[list[Observation]]:
        return [life for life, ending in zip(self._lives, self._endings, strict=True) if ending[:1] == [name]]

    def _other_inputs(self, name: str) -> list[Place]:
        return [place for place in self._known.survey.inputs(name) if place != self._id_input[name]]

    def _edits_header(self, name: str) -> bool:
        known = self._known
        headers = self._entity.tables if self._entity else []
        values = [each for each in self._other_inputs(name) if each not in known.links.entity_of]
        return any(known.survey.table_of.get(place) in headers for each in values for place in known.groups.of(each))

    def _removal(self, name: str | None) -> Observation | None:
        """A read that no longer found a record after this write."""
        return next((read for event in self._events(self._calls(name)) for read in event.removed.values()), None)

    def _refuses(self, name: str, after: str) -> bool:
        """Whether it was tried after the other had taken effect, and always failed."""
        tries = []
        for life in self._ending_with(after):
            done = next(number for number, each in enumerate(life) if each.operation == after and not each.failure)
            tries += [each for each in life[done:] if each.operation == name]
        return bool(tries) and all(each.failure for each in tries)

    def _status_changes(self, writes: list[Observation]) -> list[Change]:
        changes = [change for event in self._events(writes) for change in event.changes]
        return [each for each in changes if each.record.entity is self._entity and each.field in self._known.codes]

    def _status(self, commit: str, discard: str | None) -> DraftStatus | None:
        lookups = {place.operation: place for place in self._entity.lookups} if self._entity else {}
        changes = self._status_changes(self._calls(commit))
        given = {self._known.column(place) for place in self._known.survey.inputs(commit)}
        changes.sort(key=lambda each: each.field in given)  # a commit may also set a code that it is given
        shown = [place for each in changes for place in self._known.groups.of(each.field) if place.side == "out"]
        place = next((place for place in shown if place.operation in lookups), None)
        if not place:
            return None

        def spelt(changes: list[Change], *, before: bool) -> tuple[object, ...]:
            own = [each for each in changes if place in self._known.groups.of(each.field)]
            values = dict.fromkeys((each.before if before else each.after).value for each in own)
            return tuple(self._known.survey.spelling(place, value) for value in values)

        removal = self._removal(discard)
        return DraftStatus(
            id_input=lookups[place.operation],
            place=place,
            draft_values=spelt(changes, before=True),
            gone_fault=removal.failure if removal else None,
            gone_values=spelt(self._status_changes(self._calls(discard)), before=False),
        )

    def _reference(self) -> tuple[Place | None, Place | None]:
        """An input that kept a long text whole, and a filter that found a draft by it."""
        known = self._known
        for life in self._lives:
            for place, value in life[0].given.items():
                group = known.groups.of(place)
                if len(str(value)) >= _REFERENCE_LENGTH and len(group) > 1:
                    finders = [each.input for each in known.filters.values() if each.field in group]
                    calls = [(each, call) for each in finders for call in known.survey.answered(each.operation)]
                    return place, next((each for each, call in calls if call.given.get(each) == value), None)
        return None, None

    def _as_probe(self, life: list[Observation], placeholder: str, commit: str) -> list[Exchange]:
        calls, shown = [], []
        for write in _applied(life):
            change = next(iter(self._status_changes([write])), None) if write.operation == commit else None
            event = self._history.events.get(write)
            reads = [change.before.read, change.after.read] if change else []
            if change and all(self._is_lookup(read) for read in reads):
                calls += [reads[0], write, reads[1]]
                shown += [change.before.place, change.after.place]
            else:
                calls += [write, *(event.removed.values() if event else ())]
        return as_probe(self._known, self._new_ids, calls, placeholder, shown)

    def _is_lookup(self, read: Observation) -> bool:
        return bool(self._entity and read.given.keys() & set(self._entity.lookups))


def _applied(life: list[Observation]) -> list[Observation]:
    return [each for each in life if not each.failure]


def _steps(life: list[Observation]) -> list[str]:
    return [each.operation for each in _applied(life[1:])]
