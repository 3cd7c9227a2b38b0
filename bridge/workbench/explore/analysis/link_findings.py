"""An entity that has its key in several places, as a finding."""

from collections.abc import Iterator, Mapping
from itertools import islice

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.analysis.filters import Filter
from bridge.workbench.explore.findings import LinkFinding, Place
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Observation
from bridge.workbench.explore.observed.survey import Survey

_LISTS_PROBED = 2


def link_finding(survey: Survey, filters: Mapping[Place, Filter], entity: Entity) -> LinkFinding:
    lookup = next((filters[place] for place in entity.lookups if place in filters), None)
    probe = tuple(islice(_follow_keys(survey, entity, lookup), 2 * _LISTS_PROBED)) if lookup else ()
    row = entity.tables[0].rows[0]
    return LinkFinding(
        places=tuple(entity.places),
        confidence=min(entity.places.values()),
        summary=f"One identifier: the key in {entity.keys[0]}, of which {len(entity.values)} were seen.",
        evidence=cited(filter(None, (_example(survey, entity, place) for place in entity.places))),
        probe=probe or (expecting(row.observation, row, entity.keys),),
        keys=tuple(entity.keys),
    )


def _example(survey: Survey, entity: Entity, place: Place) -> Observation | None:
    for call in survey.worked(place.operation):
        values = [call.given.get(place), *(row.values.get(place) for row in call.rows())]
        if not entity.values.isdisjoint(values):
            return call
    return None


def _follow_keys(survey: Survey, entity: Entity, lookup: Filter) -> Iterator[Exchange]:
    """Take whatever key the first row of a list has, and read that record with it."""
    read = lookup.evidence[0]
    found = next(row for row in read.rows() if lookup.field in row.values)
    in_lists = [place for place in survey.fields_in(entity.places) if survey.table_of[place].is_list]
    for number, place in enumerate(in_lists, 1):
        row, name = survey.table_of[place].rows[0], f"<key{number}>"
        if row.values.get(place) in entity.values:
            yield expecting(row.observation, row, [place], {place: name})
            yield expecting(read, found, [lookup.field], {lookup.input: name, lookup.field: name})
