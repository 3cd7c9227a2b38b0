"""The ids that writes give out, and the later writes that take them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import LinkFinding, Place
from bridge.workbench.explore.observed.evidence import cited
from bridge.workbench.explore.observed.observations import Observation, Value


@dataclass
class NewIds:
    """The ids that one write operation gives out in `source`, and the `inputs` of other writes that take them."""

    source: Place
    inputs: list[Place]
    lives: dict[Value, list[Observation]]
    """For each id, the write that gave it and then each that took it."""

    def as_link(self) -> LinkFinding:
        """For ids that pass from write to write, and that no read was seen to show."""
        longest = max(self.lives.values(), key=len)
        return LinkFinding(
            places=(self.source, *self.inputs),
            confidence=0.85,
            summary=f"One identifier: {self.source} gave {len(self.lives)} new values, which later writes took.",
            evidence=cited(longest),
            keys=(self.source,),
        )


def find_new_ids(known: Structure) -> Iterator[NewIds]:
    survey = known.survey
    writes = [each for each in survey.corpus.observations if each.operation in survey.writes]
    for applied in map(survey.worked, survey.writes):
        for source in dict.fromkeys(place for each in applied for place in each.top.values):
            givers = {each.top.values.get(source): each for each in applied}
            echoes = sum(value in each.given.values() for value, each in givers.items())
            is_new_each_time = len(givers) >= max(2, 0.9 * len(applied)) and echoes <= 0.2 * len(applied)
            new_ids = _follow(known, source, writes) if is_new_each_time else None
            if new_ids and new_ids.inputs:
                yield new_ids


def _follow(known: Structure, source: Place, writes: list[Observation]) -> NewIds:
    born: dict[Value, Observation] = {}
    uses = defaultdict[Place, list[Observation]](list)
    accepted = Counter[Place]()
    for write in writes:
        for place, value in write.given.items():
            accepted[place] += not write.failure
            if value in born and place.operation != source.operation:
                uses[place].append(write)
        if not write.failure and write.top.values.get(source):
            born[write.top.values[source]] = write

    inputs = [place for place in uses if _takes_ids(known, source, place, uses[place], accepted[place])]
    id_input = {write: place for place in inputs for write in uses[place]}
    lives = {value: [write] for value, write in born.items()}
    for write in (each for each in writes if each in id_input):
        lives[write.given[id_input[write]]].append(write)
    return NewIds(source, inputs, lives)


def _takes_ids(known: Structure, source: Place, place: Place, uses: list[Observation], accepted: int) -> bool:
    """`uses` are the calls with such an id in that input, and `accepted` counts all that worked."""
    entity_of = known.links.entity_of
    if place in entity_of and source in entity_of:
        return entity_of[place] is entity_of[source]
    taken = [each.given[place] for each in uses if not each.failure]
    is_no_coincidence = len(set(taken)) >= 2 or any(len(str(value)) >= 3 for value in taken)
    is_something_else = place not in entity_of and len(known.groups.of(place)) > 1
    return is_no_coincidence and len(taken) >= 0.5 * accepted and not is_something_else
