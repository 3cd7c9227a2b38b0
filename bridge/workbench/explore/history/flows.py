"""Where the values of writes go: into the fields that reads show next, and into later writes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from bridge.workbench.explore.analysis.evidence import cited
from bridge.workbench.explore.analysis.observations import Observation, Row, Value
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import LinkFinding, Place

_ENOUGH_TO_LINK_BY_RANGE = 8


@dataclass
class Births:
    """The ids that one write gives out, and the writes that take them."""

    source: Place
    inputs: list[Place]
    lives: dict[Value, list[Observation]] = field(default_factory=dict)
    """For each id, the write that gave it and then each that took it."""


def link_writes(known: Structure) -> list[Births]:
    """Add the fields of writes to the groups and identifiers that reads have shown."""
    for place, stored_in in _stored(known).items():
        _join(known, place, stored_in)
    births = list(_births(known))
    links, survey = known.links, known.survey
    for each in births:
        places = [each.source, *each.inputs]
        if not any(place in links.entity_of for place in places):
            links.link_by_values((each.source,), set(each.lives), links.entities)
        entity = next((links.entity_of[place] for place in places if place in links.entity_of), None)
        if entity:
            for place in places:
                links.add(entity, [place], 0.9)
    for operation in survey.writes:
        for place in survey.inputs(operation):
            values = {each.given[place] for each in _applied(known, operation) if place in each.given}
            is_telling = len(values) >= _ENOUGH_TO_LINK_BY_RANGE or all(len(str(value)) >= 4 for value in values)
            if values and is_telling and len(known.groups.of(place)) == 1 and place not in links.entity_of:
                links.link_by_values((place,), values, links.entities)
    return births


def unread_identifiers(known: Structure, births: list[Births]) -> Iterator[LinkFinding]:
    """Ids that pass from write to write, and that no read was seen to show."""
    for each in births:
        if each.source not in known.links.entity_of:
            longest = max(each.lives.values(), key=len)
            yield LinkFinding(
                places=(each.source, *each.inputs),
                confidence=0.85,
                summary=f"One identifier: {each.source} gave {len(each.lives)} new values, which later writes took.",
                evidence=cited(longest),
                keys=(each.source,),
            )


def _applied(known: Structure, operation: str) -> list[Observation]:
    return [each for each in known.survey.by_operation[operation] if not each.failure]


def _join(known: Structure, place: Place, stored_in: Place) -> None:
    if entity := known.links.entity_of.get(stored_in):
        known.links.add(entity, [place], 0.9)
    known.groups.join(stored_in, place)
    if stored_in in known.codes:
        known.codes[place] = known.codes[stored_in]


def _stored(known: Structure) -> dict[Place, Place]:
    """For a field of a write, the field in which its value turns up in the next rows that are new."""
    hits = defaultdict[Place, defaultdict[Place, list[Value]]](lambda: defaultdict(list))
    chances = Counter[tuple[Place, Place]]()
    for write, rows in _new_rows_after_writes(known):
        shown = defaultdict[Place, set[Value]](set)
        for row in rows:
            for place, value in (row.observation.given | row.values).items():
                shown[place].add(value)
        for place, value in (write.given | write.top.values).items():
            for other, values in shown.items() if value and place not in known.survey.statuses.about_the_call else ():
                chances[place, other] += 1
                if value in values:
                    hits[place][other].append(value)
    stored = {}
    for place, found in hits.items():
        steady = {other: values for other, values in found.items() if len(values) >= 0.8 * chances[place, other]}
        telling = {other: set(values) for other, values in steady.items() if _is_telling(known, other, set(values))}
        best = [other for other in telling if len(telling[other]) == max(map(len, telling.values()))]
        if len({known.links.entity_of.get(other) or known.groups.of(other) for other in best}) == 1:
            stored[place] = min(best, key=lambda other: other.side == "in")
    return stored


def _is_telling(known: Structure, place: Place, values: set[Value]) -> bool:
    is_data = place in known.survey.table_of or place in known.links.entity_of
    return is_data and (len(values) >= 2 or all(len(str(value)) >= 4 for value in values))


def _new_rows_after_writes(known: Structure) -> Iterator[tuple[Observation, list[Row]]]:
    writes = set(known.survey.writes)
    for timeline in known.survey.corpus.timelines:
        if not any(each.operation in writes for each in timeline):
            continue
        seen: set[object] = set()
        last_write, rows = None, list[Row]()
        for observation in (each for each in timeline if not each.failure):
            if observation.operation in writes:
                if last_write and rows:
                    yield last_write, rows
                last_write, rows = observation, []
                continue
            named = {*last_write.given.values(), *last_write.top.values.values()} if last_write else set()
            is_about_it = not named.isdisjoint(observation.filled_inputs.values())
            for row in observation.rows() if observation.has_data else ():
                # The same line under another order is a new row, but the same record under another filter is not.
                has_key = any(
                    place in known.links.entity_of and place in known.links.entity_of[place].keys
                    for place in row.values
                )
                shown = {known.groups.of(place)[0]: value for place, value in row.values.items()}
                identity = frozenset((shown if has_key else shown | observation.given).items())
                if identity not in seen and is_about_it:
                    rows.append(row)
                seen.add(identity)
        if last_write and rows:
            yield last_write, rows


def _births(known: Structure) -> Iterator[Births]:
    survey = known.survey
    writes = [each for each in survey.corpus.observations if each.operation in survey.writes]
    for operation in survey.writes:
        applied = _applied(known, operation)
        for source in dict.fromkeys(place for each in applied for place in each.top.values):
            givers = {each.top.values.get(source): each for each in applied}
            echoes = sum(value in each.given.values() for value, each in givers.items())
            is_new_each_time = len(givers) >= 0.9 * len(applied) and echoes <= 0.2 * len(applied)
            if len(applied) >= 2 and is_new_each_time and (found := _lives(known, source, writes)):
                yield found


def _lives(known: Structure, source: Place, writes: list[Observation]) -> Births | None:
    born: dict[Value, Observation] = {}
    uses = defaultdict[Place, list[Observation]](list)
    accepted = Counter[Place]()
    for write in writes:
        for place, value in write.given.items():
            accepted[place] += not write.failure
            if value in born:
                uses[place].append(write)
        if not write.failure and write.top.values.get(source):
            born[write.top.values[source]] = write
    entity_of = known.links.entity_of

    def takes_them(place: Place) -> bool:
        if place in entity_of and source in entity_of:
            return entity_of[place] is entity_of[source]
        taken = {each.given[place] for each in uses[place] if not each.failure}
        is_telling = len(taken) >= 2 or any(len(str(value)) >= 3 for value in taken)
        is_most = sum(not each.failure for each in uses[place]) >= 0.5 * accepted[place]
        return is_telling and is_most and (place in entity_of or len(known.groups.of(place)) == 1)

    births = Births(source, [place for place in uses if place.operation != source.operation and takes_them(place)])
    births.lives = {value: [write] for value, write in born.items()}
    used = {write: place for place in births.inputs for write in uses[place]}
    for write in writes:
        if write in used:
            births.lives[write.given[used[write]]].append(write)
    return births if births.inputs else None
