"""The kinds of record that a service has, each known by its key."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bridge.workbench.explore.analysis.columns import Group, Groups
from bridge.workbench.explore.analysis.filters import Filter
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Row, Value, is_token
from bridge.workbench.explore.observed.survey import Survey, Table

SURE = 0.95


@dataclass(eq=False)
class Entity:
    """One kind of record, such as a customer."""

    keys: list[Place]
    """The fields that are its key, one for each table that shows it. If none does, the input that takes it."""
    tables: list[Table]
    values: set[Value]
    lookups: list[Place]
    """The inputs that read one such record."""
    places: dict[Place, float]
    """Every place that holds its key, with the confidence of that."""
    records: dict[Value, list[Row]] = field(default_factory=dict)
    refused: set[Value] = field(default_factory=set)
    """The values for which a lookup found nothing."""

    @cached_property
    def numbers(self) -> list[int]:
        """Its keys in order if they are all numbers, and otherwise none."""
        numbers = sorted(value for value in self.values if isinstance(value, int))
        return numbers if len(numbers) == len(self.values) else []

    @property
    def width(self) -> int:
        return self.numbers[-1] - self.numbers[0] + 1 if self.numbers else len(self.values)

    @property
    def starts_high(self) -> bool:
        """Whether its keys lie in a band far from 0, such as 1001 to 1048, where few other numbers fall."""
        return bool(self.numbers) and self.numbers[0] >= max(100, self.width)

    @property
    def is_linked(self) -> bool:
        """Whether an input takes its key, or a field refers to it."""
        return len(self.places) > len(self.keys)

    @property
    def is_listed(self) -> bool:
        return any(table.is_list for table in self.tables)

    @property
    def is_complete(self) -> bool:
        """Whether all its keys were seen."""
        return any(table.is_complete for table in self.tables)

    def refers_to(self, other: "Entity") -> bool:
        return other is not self and any(place in table.counts for table in self.tables for place in other.places)


def find_entities(
    survey: Survey, groups: Groups, filters: Mapping[Place, Filter], excluded: Collection[Place]
) -> list[Entity]:
    lookups = _lookups(survey, groups, filters, excluded)
    looked_up = {place for group in lookups for place in group}
    asked_for = {each.field for each in filters.values() if each.gives_one}
    keys = defaultdict[Group, list[Place]](list)
    for table in survey.tables.values():
        fields = [place for place in survey.data_fields(table) if place not in excluded]
        found = _keys_of_list(table, fields, looked_up) if table.is_list else looked_up & asked_for & set(fields)
        for place in sorted(found):
            keys[groups.of(place)].append(place)
    entities = []
    for group, places in keys.items():
        tables = [survey.table_of[place] for place in places]
        entity = Entity(places, tables, survey.values(places), lookups.get(group, []), dict.fromkeys(group, SURE))
        for place, table in zip(places, tables, strict=True):
            for row in (row for row in table.rows if place in row.values):
                entity.records.setdefault(row.values[place], []).append(row)
        for place in (each for each in entity.lookups if each not in filters):
            _add_records_read_by(survey, entity, place)
        entity.refused = _refused(survey, entity)
        entities.append(entity)
    return entities


def entity_behind(survey: Survey, place: Place) -> Entity:
    """The records that one input reads, where no reply shows their key."""
    entity = Entity([place], survey.tables_of(place.operation)[:1], set(), [place], {place: SURE})
    _add_records_read_by(survey, entity, place)
    entity.values.update(entity.records)
    entity.refused = _refused(survey, entity)
    return entity


def _refused(survey: Survey, entity: Entity) -> set[Value]:
    calls = [(place, call) for place in entity.lookups for call in survey.by_operation[place.operation]]
    alone = [call.given[place] for place, call in calls if call.filled_inputs.keys() == {place} and not call.has_data]
    return set(alone) - entity.values


def _add_records_read_by(survey: Survey, entity: Entity, place: Place) -> None:
    for call in survey.answered(place.operation):
        if place in call.given:
            entity.records.setdefault(call.given[place], []).append(call.top)


def _lookups(
    survey: Survey, groups: Groups, filters: Mapping[Place, Filter], excluded: Collection[Place]
) -> dict[Group, list[Place]]:
    """The inputs that read one record, by the places of the key that they take."""
    lookups = defaultdict[Group, list[Place]](list)
    for each in filters.values():
        is_whole_key = each.gives_one and not _needs_another_input(each)
        if is_whole_key and each.input not in excluded and _names_a_record(survey, each.field):
            lookups[groups.of(each.field)].append(each.input)
    for group in groups:
        for place in group:
            if place.side == "in" and place not in filters:  # joined to a list's key, and not repeated in its reply
                lookups[group].append(place)
    return dict(lookups)


def _needs_another_input(lookup: Filter) -> bool:
    """Whether a value gives another record with each other argument, as a line number does with each order."""
    requests = {tuple(call.filled_inputs.items()) for call in lookup.evidence}
    records = {call.tables[lookup.table.place][0].signature for call in lookup.evidence}
    values = {call.given[lookup.input] for call in lookup.evidence}
    return min(len(requests), len(records)) > 2 * len(values)


def _names_a_record(survey: Survey, place: Place) -> bool:
    """A filter may give one row by chance, and the top of a list may just repeat the request."""
    table = survey.table_of.get(place)
    if table is None:
        return False
    if table.is_list:
        return table.is_unique(place) and all(map(is_token, table.counts[place]))
    return len(survey.data_fields(table)) > (2 if survey.main_list(place.operation) else 1)


def _keys_of_list(table: Table, fields: list[Place], looked_up: Collection[Place]) -> list[Place]:
    """The unique fields that a read takes. If there is none, the one that looks most like a key."""
    unique = [place for place in fields if table.is_unique(place) and all(map(is_token, table.counts[place]))]
    taken = [place for place in unique if place in looked_up]
    if taken or len(table.rows) < 3:
        return taken
    signs = {place: _signs_of_a_key(table, place) for place in unique}
    return sorted((place for place in signs if any(signs[place])), key=signs.__getitem__)[-1:]


def _signs_of_a_key(table: Table, place: Place) -> tuple[bool, ...]:
    """The signs that a field is a key, the strongest first."""
    values = table.counts[place]
    numbers = [value for value in values if isinstance(value, int)]
    is_dense = len(numbers) == len(values) and max(numbers) - min(numbers) < 2 * len(numbers)
    is_coded = not numbers and all(re.search(r"[0-9]", str(value)) or str(value).isupper() for value in values)
    is_fixed_width = len(values) >= 8 and len({len(str(value)) for value in values}) == 1
    is_ordered = place in table.ordered_by and max(map(len, table.replies)) >= 3 and not table.is_counter(place)
    return is_ordered and (is_dense or is_coded or is_fixed_width), is_dense, is_coded, is_ordered, is_fixed_width
