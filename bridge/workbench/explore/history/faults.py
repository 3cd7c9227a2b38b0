"""The faults of an operation, each with the conditions that draw it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Condition, FaultFinding, Place, Question
from bridge.workbench.explore.history.causes import Causes
from bridge.workbench.explore.history.circumstances import Circumstance
from bridge.workbench.explore.history.new_ids import NewIds
from bridge.workbench.explore.history.records import History, WriteEvent
from bridge.workbench.explore.history.write_probes import as_probe
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Observation

_MAX_CODES = 30
_RIVALS_NAMED = 4


class Faults:
    def __init__(self, known: Structure, history: History, new_ids: Sequence[NewIds], operation: str) -> None:
        self._known, self._history, self._new_ids, self._operation = known, history, new_ids, operation

    def results(self) -> Iterator[FaultFinding | Question]:
        place, by_code = Place(self._operation), defaultdict[str, list[Observation]](list)
        for call in self._known.survey.by_operation[self._operation]:
            if call.failure:
                by_code[call.failure].append(call)
        if not by_code or not self._known.survey.worked(self._operation):
            return
        causes = Causes(self._known, self._history, self._operation)
        for code, calls in list(by_code.items())[:_MAX_CODES]:
            shown, doubts = causes.of(calls)
            if shown:
                yield self._finding(code, calls, shown)
            for rivals in doubts:
                which = ", or because ".join(self._condition([each]).text for each in rivals[:_RIVALS_NAMED])
                yield Question((place,), f"Does {place} give {code} because {which}? They came only together.")
            if not shown and not doubts:
                yield Question((place,), f"When does {place} give {code}? Nothing sets those calls apart.")

    def _finding(self, code: str, calls: list[Observation], causes: dict[Circumstance, Observation]) -> FaultFinding:
        survey, alike = self._known.survey, defaultdict[object, list[Circumstance]](list)
        for each in causes:
            alike[each.subject].append(each)
        conditions = tuple(map(self._condition, alike.values()))
        in_reply = None if calls[0].call.fault else survey.statuses.places.get(self._operation)
        spelt = str(survey.spelling(in_reply, calls[0].top.values[in_reply])).strip() if in_reply else code
        return FaultFinding(
            places=(Place(self._operation),),
            confidence=0.9 if len(calls) > len(causes) else 0.8,
            summary=f"{self._operation} gives {spelt} when {'; or when '.join(each.text for each in conditions)}.",
            evidence=cited([*causes.values(), *survey.worked(self._operation)[:1]]),
            probe=tuple(each for number, call in enumerate(causes.values(), 1) for each in self._probe(call, number)),
            code=spelt,
            conditions=conditions,
            in_reply=in_reply,
            changes_nothing=self._operation in survey.reads or self._has_changed_nothing(calls, conditions),
        )

    def _has_changed_nothing(self, calls: list[Observation], conditions: Sequence[Condition]) -> bool:
        events = [self._history.events[call] for call in calls if call in self._history.events]
        had_no_record = all(each.cause == "not_found" for each in conditions)
        return (had_no_record or any(each.was_checked for each in events)) and not any(each.changes for each in events)

    def _condition(self, alike: Sequence[Circumstance]) -> Condition:
        first = alike[0]
        places = tuple(map(self._plainest_place, first.places))
        match first.cause:
            case "state":
                spelt = (self._known.survey.spelling(first.places[0], each.detail) for each in alike)
                codes = sorted("blank" if code is None else str(code).strip() or "blank" for code in spelt)
                text = f"{places[0]} is {' or '.join(codes)}"
            case "over_limit":
                text = f"{' times '.join(map(str, places[:-1]))} is more than {places[-1]}"
            case "no_lines":
                text = "nothing was added to the draft"
            case _:
                text = " ".join(map(str, (places[0], first.detail, *places[1:])))
        return Condition(cause=first.cause, places=places, text=text)

    def _plainest_place(self, place: Place) -> Place:
        """A record's field as a read of one record shows it, rather than a list."""
        survey = self._known.survey
        fields = survey.fields_in(self._known.groups.of(place)) if place in survey.table_of else []
        return min(fields, key=lambda each: (survey.table_of[each].is_list, each), default=place)

    def _probe(self, call: Observation, number: int) -> list[Exchange]:
        """The call again, on a draft of its own if it had one, which is then disposed of as that one was."""
        if call in self._history.events and self._has_moved_on(self._history.events[call]):
            return []
        for new_ids in self._new_ids:
            for life in (new_ids.lives.get(call.given.get(place, ""), []) for place in new_ids.inputs):
                if call in life:
                    return as_probe(
                        self._known, new_ids, [e for e in life if e is call or not e.failure], f"<draft{number}>"
                    )
        return [expecting(call, call.top, self._known.survey.statuses.places.values())]

    def _has_moved_on(self, event: WriteEvent) -> bool:
        """Whether a code that it met in someone else's record has changed since."""
        for record in event.records.keys() - event.new_records:
            now = self._history.last.get(record, {})
            for place, then in event.records[record].items():
                if place in self._known.codes and now.get(place, then).value != then.value:
                    return True
        return False
