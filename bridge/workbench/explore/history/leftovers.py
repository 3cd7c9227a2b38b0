"""What the explorer's own writes have left in the backend."""

from collections.abc import Iterator, Sequence

from bridge.contract.wording import counted, listed, quoted
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.history.new_ids import NewIds
from bridge.workbench.explore.history.records import History, RecordId
from bridge.workbench.explore.observed.observations import Observation


def leftovers(known: Structure, history: History, new_ids: Sequence[NewIds]) -> Iterator[str]:
    """A sentence for each new record that is still there, for each lasting change, and for the other writes."""
    writes = dict.fromkeys(
        each for each in known.survey.corpus.own_calls if each in history.events and not each.failure
    )
    if not writes:
        return
    made: set[RecordId] = set()
    for each in new_ids:
        entity = known.links.entity_of.get(each.source)
        lives = {
            key: [call for call in life if call in writes] for key, life in each.lives.items() if life[0] in writes
        }
        removers = {call.operation for life in lives.values() for call in life if history.events[call].removed}
        for key, life in lives.items():
            made.update([RecordId(entity, key)] if entity else [])
            if life[-1].operation not in removers:
                steps = ", ".join(call.operation for call in life)
                yield f"The record {quoted(known.survey.spelling(each.source, key))} of {each.source}, after {steps}."
            for call in life:
                writes.pop(call, None)
    for record in (each for each in history.first if each not in made):
        yield from _changes(known, history, record)
    for operation in dict.fromkeys(each.operation for each in writes):
        calls = [each for each in writes if each.operation == operation]
        examples = listed(list(dict.fromkeys(map(_in_words, calls))), 20)
        yield f"Whatever no read shows of {counted(len(calls), 'call')} of {operation}: {examples}."


def _changes(known: Structure, history: History, record: RecordId) -> Iterator[str]:
    spelling, key = known.survey.spelling, record.entity.keys[0]
    name = f"{quoted(spelling(key, record.key))} in {key}"
    if record in history.gone:
        yield f"The record {name} is deleted."
    for place, now in history.last.get(record, {}).items():
        first = history.first[record][place]
        if now.value != first.value and place not in history.volatile_fields:
            old, new = (quoted(spelling(each.place, each.value)) for each in (first, now))
            yield f"{now.place} of the record {name} was {old}, and is now {new}."


def _in_words(write: Observation) -> str:
    """Its arguments, and what it answered beside a 0: that may be the key of a record that it made."""
    answer = [value for value in write.top.values.values() if value]
    text = f"({', '.join(map(quoted, write.given.values()))})"
    return f"{text} gave {', '.join(map(quoted, answer))}" if answer else text
