"""Which places hold the key of which entity."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product

from bridge.workbench.explore.analysis.columns import Group, Groups, Join
from bridge.workbench.explore.analysis.entities import SURE, Entity, entity_behind, find_entities
from bridge.workbench.explore.analysis.filters import Filter
from bridge.workbench.explore.analysis.key_match import BY_RANGE, PLAUSIBLE, confidence_of_match
from bridge.workbench.explore.findings import Place, Question
from bridge.workbench.explore.observed.names import are_alike
from bridge.workbench.explore.observed.observations import Observation, Row, Value, is_token
from bridge.workbench.explore.observed.survey import Survey, Table

_NO_RECORD = {0, -1}


class Links:
    """`excluded` are places that are known to be something else, such as dates."""

    def __init__(
        self,
        survey: Survey,
        groups: Groups,
        filters: Mapping[Place, Filter],
        joins: Sequence[Join],
        excluded: Collection[Place],
    ) -> None:
        self._survey, self._groups, self._excluded = survey, groups, excluded
        self.questions: list[Question] = []
        self.entities = find_entities(survey, groups, filters, excluded)
        self.entity_of = {place: entity for entity in self.entities for place in entity.places}
        for entity in sorted(self.entities, key=lambda entity: len(entity.values)):
            self._merge_with_same_keys(entity)
        for join in joins:
            if self.is_key(join.key):
                self.add(self.entity_of[join.key], groups.of(join.place), SURE)
        for table in survey.tables.values():
            self._link_to_parent(table)
        for group in list(groups):
            self._link_field(group, self.entities)
        inputs = [place for operation in survey.reads for place in survey.inputs(operation) if place not in filters]
        for place in filter(self._is_selector, inputs):
            self._link_selector(place)
        for entity in self.entities:
            self._doubt_twins(entity)

    def is_key(self, place: Place) -> bool:
        """Whether the field is its record's own key, and no reference to another."""
        return place in self.entity_of and place in self.entity_of[place].keys

    def add(self, entity: Entity, places: Collection[Place], confidence: float) -> None:
        if self._are_free(places):
            entity.places |= dict.fromkeys(places, confidence)
            self.entity_of |= dict.fromkeys(places, entity)

    def link_by_values(self, places: Group, values: set[Value], candidates: Sequence[Entity]) -> None:
        """Add the places to the candidate whose keys these values are, if that is clear."""
        values = values - _NO_RECORD - (self._survey.made if values - self._survey.made else set())
        scores = {each: score for each in candidates if (score := self._score(each, places, values))}
        ranked = sorted(scores, key=lambda entity: (-scores[entity], entity.width))  # the narrowest fits best
        tied = [each for each in ranked if scores[each] == scores[ranked[0]] and each.width <= 1.02 * ranked[0].width]
        if len(tied) == 1 and scores[tied[0]] > PLAUSIBLE:
            self.add(tied[0], places, scores[tied[0]])
        elif tied:
            keys = " or ".join(str(each.keys[0]) for each in tied)
            self.questions.append(Question(places, f"Does this refer to {keys}? Its values fit, which may be chance."))

    def _are_free(self, places: Collection[Place]) -> bool:
        return not any(place in self.entity_of or place in self._excluded for place in places)

    def _score(self, entity: Entity, places: Sequence[Place], values: set[Value]) -> float:
        survey = self._survey
        tables = [survey.table_of[place] for place in places if place in survey.table_of]
        is_named = any(are_alike(place, key) for place in places for key in (*entity.keys, *entity.lookups))
        if entity.numbers and not is_named:
            # A record may refer to another of its kind, but small numbers in its own table are more often counts.
            is_own_table = not entity.starts_high and any(table in entity.tables for table in tables)
            if is_own_table or survey.names.suggests("quantity", places) or survey.names.suggests("code", places):
                return 0.0
        rows = max((len(table.rows) for table in tables), default=len(values))
        return confidence_of_match(entity, values, rows, is_named=is_named)

    def _merge_with_same_keys(self, entity: Entity) -> None:
        """Two tables may hold different facts under one key, as a customer's address and its balance do."""
        for other in self.entities:
            is_apart = other is not entity and not set(other.tables) & set(entity.tables)
            score = self._score(other, entity.keys, entity.values) if is_apart else 0.0
            is_sparse = other.is_listed and other.width >= 5 * len(other.values)
            if score and other.numbers and not is_sparse:
                score = BY_RANGE if self._is_numbered_alike(entity, other) else 0.0
            if score > PLAUSIBLE:
                self._merge(entity, other, score)
                return

    def _is_numbered_alike(self, entity: Entity, other: Entity) -> bool:
        """Any two tables may count from 1. One that is only looked up must end alike, and lack none of the keys."""
        ends_alike = entity.numbers[:1] + entity.numbers[-1:] == other.numbers[:1] + other.numbers[-1:]
        return (
            ends_alike and not entity.is_listed and len(entity.values) >= 8 and entity.refused.isdisjoint(other.values)
        )

    def _merge(self, entity: Entity, into: Entity, confidence: float) -> None:
        self.entities.remove(entity)
        into.keys += entity.keys
        into.tables += entity.tables
        into.lookups += entity.lookups
        into.places |= dict.fromkeys(entity.places, confidence)
        self.entity_of |= dict.fromkeys(entity.places, into)
        for key, rows in entity.records.items():
            into.records.setdefault(key, []).extend(rows)

    def _link_to_parent(self, table: Table) -> None:
        """A line may repeat the key of the record that it stands in."""
        pairs = [(row.values, row.parent.values) for row in table.rows if row.parent]
        first_line, first_parent = pairs[0] if pairs else ({}, {})
        for place, key in product(first_line, filter(self.is_key, first_parent)):
            is_repeated = all(line.get(place) == parent.get(key) for line, parent in pairs)
            if is_repeated and len(table.counts.get(place, ())) >= 3:
                self.add(self.entity_of[key], self._groups.of(place), SURE)

    def _link_field(self, group: Group, candidates: Sequence[Entity]) -> None:
        fields = self._survey.fields_in(group)
        if fields and self._are_free(group) and not any(self._survey.table_of[p].is_counter(p) for p in fields):
            self.link_by_values(group, self._survey.values(fields), candidates)

    def _is_selector(self, place: Place) -> bool:
        """Whether an input chooses rows which do not repeat it, as the order does whose lines are asked for."""
        replies = {each.given[place]: each for each in self._survey.answered(place.operation) if each.given.get(place)}
        rows = Counter(row.signature for each in replies.values() for row in _records_in(each))
        is_optional = any(not each.given.get(place) for each in self._survey.answered(place.operation))
        return len(replies) >= (4 if is_optional else 2) and len(rows) >= 0.6 * rows.total() and self._are_free([place])

    def _link_selector(self, place: Place) -> None:
        """To the entity whose keys it takes. If there is none and it refuses other values, it has one of its own."""
        calls = self._survey.by_operation[place.operation]
        accepted = {each.given[place] for each in calls if each.has_data and each.given.get(place)}
        alone = [each for each in calls if each.filled_inputs.keys() == {place} and each.given[place] not in accepted]
        refused = {each.given[place] for each in alone if each.failure}
        doubts = len(self.questions)
        # A few keys may be refused for having no rows.
        candidates = [each for each in self.entities if len(refused & each.values) <= len(accepted) / 2]
        self.link_by_values((place,), accepted, candidates)
        is_needed = all(each.given.get(place) for each in calls if each.has_data)
        are_alike_in_kind = len(set(map(type, accepted))) == 1 and all(map(is_token, accepted))  # unlike search texts
        if alone and is_needed and are_alike_in_kind and self._are_free([place]) and len(self.questions) == doubts:
            self.entities.append(entity_behind(self._survey, place))
            self.entity_of[place] = self.entities[-1]
            self.add(self.entities[-1], [each for each in self._groups.of(place) if each != place], SURE)
            for group in list(self._groups):
                self._link_field(group, self.entities[-1:])

    def _doubt_twins(self, entity: Entity) -> None:
        """Of two fields of one table that fit the same keys by their range alone, one is probably a quantity."""
        by_table = defaultdict[Table, list[Place]](list)
        for place in self._survey.fields_in(entity.places):
            by_table[self._survey.table_of[place]].append(place)
        for place in (place for places in by_table.values() if len(places) > 1 for place in places):
            group = self._groups.of(place)
            if entity.places.get(place) == BY_RANGE and all(each.side == "out" for each in group):
                self.questions.append(Question(group, f"Does this refer to {entity.keys[0]}? So may another field."))
                for each in group:
                    del entity.places[each], self.entity_of[each]


def _records_in(observation: Observation) -> list[Row]:
    return [row for row in observation.rows() if row.parent] or [observation.top]
