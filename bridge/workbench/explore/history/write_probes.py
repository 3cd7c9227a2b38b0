"""The writes on a new record as a probe that can be run again, on a record of its own."""

from collections.abc import Iterable

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.new_ids import NewIds
from bridge.workbench.explore.observed.evidence import expecting
from bridge.workbench.explore.observed.observations import Observation


def as_probe(
    known: Structure, new_ids: NewIds, calls: Iterable[Observation], placeholder: str, shown: Iterable[Place] = ()
) -> list[Exchange]:
    """The id becomes the placeholder. Of the replies, only the `shown` fields and their statuses are expected."""
    entity = known.links.entity_of.get(new_ids.source)
    ids = [new_ids.source, *new_ids.inputs, *(entity.lookups if entity else ())]
    expected = [new_ids.source, *shown, *known.survey.statuses.places.values()]
    exchanges = []
    for call in calls:
        row = next((row for row in call.rows() if row.values.keys() & set(shown)), None)
        placeholders = {place: placeholder for place in ids if place in call.given or place == new_ids.source}
        exchanges.append(expecting(call, row, expected, placeholders))
    return exchanges
