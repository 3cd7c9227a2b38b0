"""What draws each fault: circumstances that hold when it comes, and never when the call works."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.evidence import cited, expecting
from bridge.workbench.explore.analysis.observations import Observation
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Condition, FaultFinding, Place, Question
from bridge.workbench.explore.history.conditions import Circumstance, Circumstances
from bridge.workbench.explore.history.flows import Births
from bridge.workbench.explore.history.records import History
from bridge.workbench.explore.history.retelling import retold

_MAX_CODES = 30
_MAX_CONDITIONS = 8
_PLAINEST_FIRST = ("not_found", "missing", "state", "no_lines", "over_limit", "invalid")
_TIGHT = 1.25


class Faults:
    """Those of one operation."""

    def __init__(self, known: Structure, history: History, births: Sequence[Births], operation: str) -> None:
        self._known, self._history, self._births, self._operation = known, history, births, operation
        calls = known.survey.by_operation[operation]
        self._failed = defaultdict[str, list[Observation]](list)
        for call in calls:
            if call.failure:
                self._failed[call.failure].append(call)
        circumstances = Circumstances(known, history, operation)
        self._of = {call: circumstances.of(call) for call in calls} if self._failed else {}
        self._worked = [call for call in calls if not call.failure]
        harmless = {
            each for call in self._worked if call.has_data or call in history.events for each in self._of.get(call, ())
        }
        compared = {each.places for each in harmless}  # a code is to blame only if the call worked with another
        held = (each for call in calls if call.failure for each in self._of[call] if each not in harmless)
        self._suspects = Counter(each for each in held if each.cause != "state" or each.places in compared)

    def results(self) -> Iterator[FaultFinding | Question]:
        place = Place(self._operation)
        for code, calls in list(self._failed.items())[:_MAX_CODES]:
            causes, doubts = self._explain(calls) if self._worked else ({}, [])
            if causes:
                yield self._finding(code, calls, causes)
            for rivals in doubts:
                which = ", or because ".join(self._words([each]) for each in rivals[:4])
                yield Question((place,), f"Does {place} give {code} because {which}? They came only together.")
            if not causes and not doubts:
                yield Question((place,), f"When does {place} give {code}? Nothing sets those calls apart.")

    def _explain(self, calls: list[Observation]) -> tuple[dict[Circumstance, Observation], list[list[Circumstance]]]:
        """Cover the calls with few circumstances, each with one that shows it. Then those that cannot be told apart."""
        with_this_code = Counter(each for call in calls for each in self._of[call])
        suspects = [self._of[call].keys() & self._suspects.keys() for call in calls]
        alone = {each for found in suspects if len(found) == 1 for each in found}
        causes: dict[Circumstance, Observation] = {}
        doubts, unexplained = [], calls
        while unexplained and len(causes) < _MAX_CONDITIONS:
            covered = defaultdict[Circumstance, list[Observation]](list)
            for call in unexplained:
                for each in self._of[call].keys() & self._suspects.keys():
                    covered[each].append(call)
            by_field = Counter[tuple[object, ...]]()  # the values of one code make one condition together
            for each, found in covered.items():
                by_field[each[:2]] += len(found)
            purity = {each: with_this_code[each] / self._suspects[each] for each in covered}
            ranks = {
                each: (each in alone, each.cause != "invalid", by_field[each[:2]], purity[each])
                for each in covered
                if purity[each] >= 0.5 or each in alone
            }
            if not ranks:
                break
            tied = [each for each in ranks if ranks[each] == max(ranks.values())]
            tied.sort(key=lambda each: (_PLAINEST_FIRST.index(each.cause), self._slack(each, covered[each]), str(each)))
            best = tied[0]
            rivals = [each for each in tied if covered[each] == covered[best] and each.cause == best.cause]
            if best.cause == "over_limit" and self._slack(best, covered[best]) < _TIGHT:
                rivals = [each for each in rivals if self._slack(each, covered[each]) < _TIGHT]
            if len(rivals) > 1 and best.cause not in ("not_found", "missing"):
                doubts.append(rivals)
            else:
                causes[best] = min(covered[best], key=lambda call: len(self._of[call].keys() & self._suspects.keys()))
            explained = set(covered[best])
            unexplained = [call for call in unexplained if call not in explained]
        return causes, doubts

    def _slack(self, circumstance: Circumstance, calls: list[Observation]) -> float:
        return min(self._of[call][circumstance] for call in calls)

    def _finding(self, code: str, calls: list[Observation], causes: dict[Circumstance, Observation]) -> FaultFinding:
        alike = defaultdict[tuple[object, ...], list[Circumstance]](list)
        for each in causes:
            alike[each[:2] if each.cause == "state" else each].append(each)
        conditions = tuple(
            Condition(cause=each[0].cause, places=tuple(map(self._read_in, each[0].places)), text=self._words(each))
            for each in alike.values()
        )
        events = [self._history.events[call] for call in calls if call in self._history.events]
        has_nothing_to_change = all(each.cause == "not_found" for each in conditions)
        is_checked = has_nothing_to_change or any(event.was_checked for event in events)
        statuses = self._known.survey.statuses
        in_reply = None if calls[0].call.fault else statuses.places.get(self._operation)
        spelt = str(self._known.survey.spelling(in_reply, calls[0].top.values[in_reply])).strip() if in_reply else code
        return FaultFinding(
            places=(Place(self._operation),),
            confidence=0.9 if len(calls) > len(causes) else 0.8,
            summary=f"{self._operation} gives {spelt} when {'; or when '.join(each.text for each in conditions)}.",
            evidence=cited([*causes.values(), *self._worked[:1]]),
            probe=tuple(each for number, call in enumerate(causes.values(), 1) for each in self._probe(call, number)),
            code=spelt,
            conditions=conditions,
            in_reply=in_reply,
            changes_nothing=self._operation in self._known.survey.reads
            or (is_checked and not any(event.changes for event in events)),
        )

    def _read_in(self, place: Place) -> Place:
        """A record's field under the place that a reader of one record meets first."""
        table_of = self._known.survey.table_of
        fields = [each for each in self._known.groups.of(place) if each in table_of] if place in table_of else [place]
        return min(fields, key=lambda each: (each in table_of and table_of[each].is_list, each))

    def _words(self, alike: Sequence[Circumstance]) -> str:
        first = alike[0]
        places = list(map(self._read_in, first.places))
        match first.cause:
            case "state":
                spelt = (self._known.survey.spelling(first.places[0], each.detail) for each in alike)
                codes = sorted("blank" if code is None else str(code).strip() or "blank" for code in spelt)
                return f"{places[0]} is {' or '.join(codes)}"
            case "over_limit":
                return f"{' times '.join(map(str, places[:-1]))} is more than {places[-1]}"
            case "no_lines":
                return "nothing was added to the draft"
            case "invalid":
                return f"{places[0]} {first.detail}"
        return f"{places[0]} {'names no record' if first.cause == 'not_found' else 'is blank'}"

    def _probe(self, call: Observation, number: int) -> list[Exchange]:
        """The call again, on a draft of its own if it had one. Nothing if a code that it depended on has changed."""
        event = self._history.events.get(call)
        own = next(((each, life) for each in self._births for life in each.lives.values() if call in life[1:]), None)
        for record, readings in event.records.items() if event else ():
            now = self._history.last.get(record, {})
            is_own = own and own[1][0].top.values.get(own[0].source) == record.key
            if not is_own and any(
                now.get(place, each).value != each.value
                for place, each in readings.items()
                if place in self._known.codes
            ):
                return []
        if not own:
            return [expecting(call, call.top, self._known.survey.statuses.places.values())]
        births, life = own
        later = [each for each in life[life.index(call) :] if not each.failure]
        tidying = later[-1:] if len(later) == 1 else later
        calls = [*(each for each in life[: life.index(call)] if not each.failure), call, *tidying]
        return retold(self._known, births, calls, f"<draft{number}>")
