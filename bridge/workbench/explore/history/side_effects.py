"""Writes that change something that they were not given."""

from collections import defaultdict
from collections.abc import Iterator

from bridge.contract.wording import counted
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Place, Question, SideEffectFinding
from bridge.workbench.explore.history.records import Change, History, WriteEvent
from bridge.workbench.explore.observed.evidence import cited


def find_side_effects(known: Structure, history: History) -> Iterator[SideEffectFinding | Question]:
    effects = defaultdict[tuple[str, Place], list[tuple[WriteEvent, Change]]](list)
    for event in history.events.values():
        for change in event.changes:
            if change.field not in history.volatile_fields and not _was_asked_for(known, event, change):
                effects[event.write.operation, change.field].append((event, change))
    for (operation, field), cases in effects.items():
        places = (Place(operation), *(place for place in known.groups.of(field) if place in known.survey.table_of))
        applied = [(event, change) for event, change in cases if not event.write.failure]
        for code in dict.fromkeys(event.write.failure for event, _ in cases if event.write.failure):
            yield Question(places, f"Does {operation} change {places[1]} although it answers {code}? It seemed to.")
        if not applied:
            continue
        event, change = applied[0]
        is_related = any(each.record in event.records for event, each in applied)
        if not is_related and len(applied) < 3:
            yield Question(places, f"Does {operation} change {places[1]}? Someone else may have, at the same time.")
            continue
        whose = "the record that it is given" if change.record in event.named.values() else "another record"
        yield SideEffectFinding(
            places=places,
            confidence=0.9 if len(applied) > 1 else 0.8,
            summary=f"{operation} changes {places[1]} of {whose}, though it is given no value for that. "
            f"Seen {counted(len(applied), 'time')}.",
            evidence=cited([change.before.read, event.write, change.after.read]),
        )


def _was_asked_for(known: Structure, event: WriteEvent, change: Change) -> bool:
    """Whether the write had an input for the field, or is given nothing but a record whose status it moves on."""
    group, inputs = known.groups.of(change.field), known.survey.inputs(event.write.operation)
    values = [value for place, value in event.write.given.items() if place not in event.named]
    if set(group) & set(inputs) or change.after.value in values:
        return True
    takes_only_ids = all(place in known.links.entity_of for place in inputs)
    return takes_only_ids and change.record in event.named.values() and change.field in known.codes
