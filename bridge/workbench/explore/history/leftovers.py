"""What the explorer's own writes have left in the backend."""

from collections import Counter
from collections.abc import Collection, Iterator

from bridge.contract.wording import counted, quoted
from bridge.workbench.explore.analysis.observations import Observation
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.history.flows import Births
from bridge.workbench.explore.history.records import History, RecordId


def leftovers(known: Structure, history: History, births: list[Births], own: Collection[Observation]) -> Iterator[str]:
    """A sentence for each new record that is still there, each lasting change, and each other write of `own`."""
    accounted: set[Observation] = set()
    made: set[RecordId] = set()
    for each in births:
        entity = known.links.entity_of.get(each.source)
        removers = {write.operation for life in each.lives.values() for write in life if _removed(history, write)}
        for key, life in each.lives.items():
            applied = [write for write in life if not write.failure]
            if life[0] not in own:
                continue
            accounted.update(applied)
            made.update([RecordId(entity, key)] if entity else [])
            if applied[-1].operation not in removers:
                steps = ", ".join(write.operation for write in applied)
                yield f"The record {quoted(known.survey.spelling(each.source, key))} of {each.source}, after {steps}."
    writes = [write for write in own if write in history.events and not write.failure]
    for record, first in history.first.items() if writes else ():
        name = f"{quoted(known.survey.spelling(record.entity.keys[0], record.key))} in {record.entity.keys[0]}"
        if record in history.gone and record not in made:
            yield f"The record {name} is deleted."
        for place, now in history.last.get(record, {}).items() if record not in made else ():
            if place not in history.restless and now.value != first[place].value:
                old, new = (quoted(known.survey.spelling(each.place, each.value)) for each in (first[place], now))
                yield f"{now.place} of the record {name} was {old}, and is now {new}."
    others = [write for write in writes if write not in accounted]
    for operation, count in Counter(write.operation for write in others).items():
        examples = "; ".join(
            dict.fromkeys(", ".join(map(quoted, each.given.values())) for each in others if each.operation == operation)
        )
        yield f"Whatever no read shows of {counted(count, 'call')} of {operation}, with {examples or 'no arguments'}."


def _removed(history: History, write: Observation) -> bool:
    return write in history.events and bool(history.events[write].removed)
