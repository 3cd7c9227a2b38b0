"""Join the fields of writes to what reads show: a value that is written turns up in the rows that are read next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.new_ids import NewIds, find_new_ids
from bridge.workbench.explore.observed.observations import Observation, Row, Value

_CONFIDENCE = 0.9
_ENOUGH_SMALL_NUMBERS = 8
_TELLING_LENGTH = 4


def join_writes(known: Structure) -> list[NewIds]:
    """Add them to the groups, codes and entities of `known`."""
    links = known.links
    for place, stored_in in list(_stored(known)):
        if stored_in in links.entity_of:
            links.add(links.entity_of[stored_in], [place], _CONFIDENCE)
        if stored_in in known.codes:
            known.codes[place] = known.codes[stored_in]
        known.groups.join(stored_in, place)
    new_ids = list(find_new_ids(known))
    for each in new_ids:
        _link_births(known, each)
    for place in (place for operation in known.survey.writes for place in known.survey.inputs(operation)):
        values = {each.given[place] for each in known.survey.worked(place.operation) if place in each.given}
        is_unexplained = len(known.groups.of(place)) == 1 and place not in links.entity_of
        if is_unexplained and _are_telling(values, _ENOUGH_SMALL_NUMBERS):
            links.link_by_values((place,), values, links.entities)
    return new_ids


def _link_births(known: Structure, new_ids: NewIds) -> None:
    links, places = known.links, [new_ids.source, *new_ids.inputs]
    if not any(place in links.entity_of for place in places):
        links.link_by_values((new_ids.source,), set(new_ids.lives), links.entities)
    for entity in [links.entity_of[place] for place in places if place in links.entity_of][:1]:
        for place in places:
            links.add(entity, [place], _CONFIDENCE)


def _are_telling(values: set[Value], enough: int) -> bool:
    """Whether they are too many, or too long, to be met by chance."""
    return len(values) >= enough or (bool(values) and all(len(str(each)) >= _TELLING_LENGTH for each in values))


def _stored(known: Structure) -> Iterator[tuple[Place, Place]]:
    """Each field of a write with the one column, or entity, in which its values keep turning up."""
    hits = defaultdict[Place, defaultdict[Place, list[Value]]](lambda: defaultdict(list))
    chances = Counter[tuple[Place, Place]]()
    about_the_call, entity_of = known.survey.statuses.about_the_call, known.links.entity_of
    for write, rows in (each for timeline in known.survey.corpus.timelines for each in _new_rows(known, timeline)):
        shown = _values_by_place(known, rows)
        sent = [item for item in (write.given | write.top.values).items() if item[1] and item[0] not in about_the_call]
        for place, value in sent:
            chances.update((place, other) for other in shown)
            for other in (other for other in shown if value in shown[other]):
                hits[place][other].append(value)
    for place, found in hits.items():
        steady = {other: set(values) for other, values in found.items() if len(values) >= 0.8 * chances[place, other]}
        most = max(map(len, steady.values()), default=0)
        best = [other for other, values in steady.items() if len(values) == most and _are_telling(values, 2)]
        if len({entity_of.get(other) or known.groups.of(other) for other in best}) == 1:
            yield place, min(best, key=lambda other: other.side == "in")


def _values_by_place(known: Structure, rows: Sequence[Row]) -> dict[Place, set[Value]]:
    """The values of the rows, and the keys by which they were read."""
    shown = defaultdict[Place, set[Value]](set)
    for row in rows:
        for place, value in (row.observation.given | row.values).items():
            if place in known.survey.table_of or place in known.links.entity_of:
                shown[place].add(value)
    return shown


def _new_rows(known: Structure, timeline: Sequence[Observation]) -> Iterator[tuple[Observation, list[Row]]]:
    """Each write that took effect, with the rows first seen in reads of its values before the next one."""
    worked = [each for each in timeline if not each.failure]
    writes = [each for each in worked if each.operation in known.survey.writes]
    new_rows: dict[Observation, list[Row]] = {write: [] for write in writes}
    seen: set[frozenset[tuple[Place, Value]]] = set()
    write, named = None, set[Value]()
    for call in worked if writes else ():
        if call in new_rows:
            write, named = call, {*call.given.values(), *call.top.values.values()}
            continue
        for row in call.rows() if call.has_data else ():
            identity = _identity(known, row)
            if write and identity not in seen and not named.isdisjoint(call.filled_inputs.values()):
                new_rows[write].append(row)
            seen.add(identity)
    return ((write, rows) for write, rows in new_rows.items() if rows)


def _identity(known: Structure, row: Row) -> frozenset[tuple[Place, Value]]:
    """The same line under another order is another row, but the same record under another filter is not."""
    values = {known.column(place): value for place, value in row.values.items()}
    return frozenset((values if any(map(known.links.is_key, row.values)) else values | row.observation.given).items())
