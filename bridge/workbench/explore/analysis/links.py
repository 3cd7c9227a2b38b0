"""Identifiers: the keys of records, and the other places whose values are those keys."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bridge.dictionary.entries import Exchange
from bridge.workbench.explore.analysis.columns import Group, Groups, Join
from bridge.workbench.explore.analysis.evidence import cited, expecting
from bridge.workbench.explore.analysis.filters import Filter
from bridge.workbench.explore.analysis.names import Names, are_alike
from bridge.workbench.explore.analysis.observations import Observation, Row, Value
from bridge.workbench.explore.analysis.survey import Survey, Table
from bridge.workbench.explore.findings import LinkFinding, Place, Question

_SURE, _LIKELY, _BY_RANGE, _PLAUSIBLE = 0.95, 0.85, 0.7, 0.4


@dataclass(eq=False)
class Entity:
    """One kind of record, such as a customer."""

    keys: list[Place]
    """The fields that are its key, one for each table that shows it."""
    values: set[Value]
    lookups: list[Place]
    """The inputs that read one such record."""
    places: dict[Place, float]
    """Every place that holds its key, with the confidence of that."""
    records: dict[Value, list[Row]] = field(default_factory=dict)

    @cached_property
    def numbers(self) -> list[int]:
        """Its keys in order, if they are numbers."""
        numbers = sorted(value for value in self.values if isinstance(value, int))
        return numbers if len(numbers) == len(self.values) else []

    @property
    def density(self) -> float:
        return len(self.numbers) / (self.numbers[-1] - self.numbers[0] + 1) if self.numbers else 0.0

    @property
    def starts_high(self) -> bool:
        """Whether its keys lie in a band far from 0, such as 1001 to 1048, where few other numbers fall."""
        return bool(self.numbers) and self.numbers[0] >= max(100, self.numbers[-1] - self.numbers[0])


def is_token(value: Value) -> bool:
    """Whether it could be an identifier or a code, unlike a sentence or a decimal."""
    return isinstance(value, int) or (len(value) <= 64 and not re.search(r"\s|^-?[0-9]*\.[0-9]+$", value))


class Links:
    """`excluded` are places that are known to be something else, such as dates."""

    def __init__(
        self,
        survey: Survey,
        groups: Groups,
        filters: Mapping[Place, Filter],
        joins: Sequence[Join],
        names: Names,
        excluded: Collection[Place],
    ) -> None:
        self._survey, self._groups, self._filters, self._names, self._excluded = (
            survey,
            groups,
            filters,
            names,
            excluded,
        )
        self.questions: list[Question] = []
        self.entities = self._find_entities()
        self.entity_of = {place: entity for entity in self.entities for place in entity.places}
        for entity in sorted(self.entities, key=lambda entity: len(entity.values)):
            self._merge_with_same_keys(entity)
        for join in joins:
            if join.key in self.entity_of and join.key in self.entity_of[join.key].keys:
                self.add(self.entity_of[join.key], groups.of(join.place), _SURE)
        for group in list(groups):
            self._link_field(group)
        for operation in survey.reads:
            for place in survey.inputs(operation):
                self._link_selector(place)
        self._doubt_twins()

    def add(self, entity: Entity, places: Collection[Place], confidence: float) -> None:
        if not any(place in self.entity_of or place in self._excluded for place in places):
            entity.places |= dict.fromkeys(places, confidence)
            self.entity_of |= dict.fromkeys(places, entity)

    def link_by_values(self, places: Group, values: set[Value], refused: Collection[Value] = ()) -> None:
        """Add the places to the entity whose keys these values are, if that is clear. `refused` were not found."""
        values = values - {0, -1}
        scores = {each: self._score(each, places, values) for each in self.entities if not each.values & set(refused)}
        scores = {entity: score for entity, score in scores.items() if score and not self._is_own_table(entity, places)}
        if not scores:
            return
        best, *others = sorted(scores, key=lambda entity: (-scores[entity], _width(entity)))
        is_close = others and scores[others[0]] == scores[best] and _width(others[0]) <= 1.02 * _width(best)
        if scores[best] > _PLAUSIBLE and not is_close:
            self.add(best, places, scores[best])
        else:
            keys = " or ".join(str(each.keys[0]) for each in ([best, others[0]] if is_close else [best]))
            self.questions.append(Question(places, f"Does this refer to {keys}? Its values fit, which may be chance."))

    def findings(self) -> Iterator[LinkFinding]:
        for entity in self.entities:
            if len(entity.places) > len(entity.keys):
                yield self._finding(entity)

    def _find_entities(self) -> list[Entity]:
        survey = self._survey
        lookups = defaultdict[Group, list[Place]](list)
        for each in self._filters.values():
            table = survey.table_of.get(each.field)
            if each.gives_one and table and each.input not in self._excluded and self._shows_records(table, each):
                lookups[self._groups.of(each.field)].append(each.input)
        for group in self._groups:  # an input that was joined to a list's key, and that its reply does not repeat
            lookups[group] += [place for place in group if place.side == "in" and place not in self._filters]
        keys = defaultdict[Group, list[Place]](list)
        for table in survey.tables.values():
            for place in self._keys_of(table, {group for group in lookups if lookups[group]}):
                keys[self._groups.of(place)].append(place)
        entities = []
        for group, places in keys.items():
            entity = Entity(places, survey.values(places), lookups[group], dict.fromkeys(group, _SURE))
            for place in places:
                for row in survey.table_of[place].rows:
                    if place in row.values:
                        entity.records.setdefault(row.values[place], []).append(row)
            entities.append(entity)
        return entities

    def _shows_records(self, table: Table, lookup: Filter) -> bool:
        """Whether a filter that gave one row each time names a record, rather than happened to match only one."""
        if table.is_list:
            return table.is_unique(lookup.field) and all(map(is_token, table.counts[lookup.field]))
        return sum(place in self._survey.table_of for place in table.counts) > 1

    def _keys_of(self, table: Table, looked_up: Collection[Group]) -> list[Place]:
        survey = self._survey
        fields = [place for place in table.counts if place in survey.table_of and place not in self._excluded]
        if not table.is_list:
            own = [each.field for each in self._filters.values() if each.gives_one and each.field in fields]
            has_list = len(survey.tables_of(table.place.operation)) > 1 and len(fields) <= 2
            return [] if has_list else [place for place in dict.fromkeys(own) if self._groups.of(place) in looked_up]
        unique = [place for place in fields if table.is_unique(place) and all(map(is_token, table.counts[place]))]
        if found := [place for place in unique if self._groups.of(place) in looked_up]:
            return found
        ranks = {place: _key_rank(table, place) for place in unique if len(table.rows) >= 3}
        return [place for place in sorted(ranks, key=ranks.__getitem__)[-1:] if any(ranks[place])]

    def _merge_with_same_keys(self, entity: Entity) -> None:
        """Two tables may hold different facts under one key, as a customer's address and its balance do."""
        is_listed = any(self._survey.table_of[key].is_list for key in entity.keys)
        for other in self.entities:
            if other is entity or self._is_own_table(other, entity.keys):
                continue
            score = self._score(other, tuple(entity.keys), entity.values)
            is_dense = entity.numbers and other.numbers and (other.density > 0.2 or not other.starts_high)
            if is_dense and not any(are_alike(ours, theirs) for ours in entity.keys for theirs in other.keys):
                same_ends = (entity.numbers[0], entity.numbers[-1]) == (other.numbers[0], other.numbers[-1])
                score = _BY_RANGE if same_ends and not is_listed and len(other.values) >= 8 else 0
            if score > _PLAUSIBLE:
                self.entities.remove(entity)
                other.keys += entity.keys
                other.lookups += entity.lookups
                other.places |= dict.fromkeys(entity.places, score)
                self.entity_of |= dict.fromkeys(entity.places, other)
                for key, rows in entity.records.items():
                    other.records.setdefault(key, []).extend(rows)
                return

    def _link_field(self, group: Group) -> None:
        survey = self._survey
        fields = [place for place in group if place in survey.table_of]
        is_taken = any(place in self.entity_of or place in self._excluded for place in group)
        if fields and not is_taken and not any(survey.table_of[place].is_counter(place) for place in fields):
            self.link_by_values(group, survey.values(fields))

    def _link_selector(self, place: Place) -> None:
        """An input that chooses rows which do not repeat it, such as the order whose lines are asked for."""
        if place in self.entity_of or place in self._excluded or place in self._filters:
            return
        calls = [each for each in self._survey.by_operation[place.operation] if each.given.get(place)]
        replies = {each.given[place]: each for each in reversed(calls) if each.has_data}
        rows = Counter(row.signature for each in replies.values() for row in _records_in(each))
        if len(replies) >= 2 and len(rows) >= 0.6 * rows.total():
            alone = [each for each in calls if sum(map(bool, each.given.values())) == 1]
            refused = {each.given[place] for each in alone if each.failure} - replies.keys()
            self.link_by_values((place,), set(replies), refused if len(refused) > len(replies) / 2 else ())

    def _is_own_table(self, entity: Entity, places: Collection[Place]) -> bool:
        """A record may refer to another of its kind, but small numbers in its own table are more often counts."""
        tables = {self._survey.table_of[key] for key in entity.keys}
        return (
            bool(entity.numbers)
            and not entity.starts_high
            and any(self._survey.table_of.get(p) in tables for p in places)
        )

    def _score(self, entity: Entity, places: Group, values: set[Value]) -> float:
        """How well these values pass for keys of the entity."""
        shared = len(values & entity.values)
        if not shared or shared < 0.5 * min(len(values), len(entity.values)) * min(1.0, 2 * entity.density or 1.0) / 2:
            return 0.0
        is_named = any(are_alike(place, key) for place in places for key in (*entity.keys, *entity.lookups))
        if not entity.numbers:
            is_long = all(len(str(value)) >= 3 for value in values & entity.values)
            is_whole = shared >= 0.9 * len(values)
            return (
                _SURE
                if shared >= 2 and (is_whole or (is_long and shared >= 3))
                else _LIKELY
                if is_long and is_whole
                else 0.0
            )
        return self._score_of_numbers(entity, places, values, shared, is_named)

    def _score_of_numbers(
        self, entity: Entity, places: Group, values: set[Value], shared: int, is_named: bool
    ) -> float:
        low, high = entity.numbers[0], entity.numbers[-1]
        margin = 0 if entity.density == 1 else round(2 / entity.density)
        inside = sorted(value for value in values if isinstance(value, int) and low - margin <= value <= high + margin)
        if len(inside) < 0.95 * len(values):
            return 0.0
        if is_named:
            return _SURE
        if self._names.suggests("quantity", places) or self._names.suggests("code", places):
            return 0.0
        tried = len(entity.values - values) < 3 and not any(self._survey.table_of[key].is_list for key in entity.keys)
        is_beyond_chance = shared >= 0.5 * len(values) and shared * math.log(entity.density) < math.log(1e-6)
        if is_beyond_chance and low >= 100 and not tried:
            return _SURE
        if entity.starts_high:
            return _LIKELY if shared >= 2 and shared >= 0.5 * min(len(values), len(entity.values)) else _PLAUSIBLE
        reach = (inside[-1] - low + 1) / (high - low + 1)
        draws = max([len(values), *(len(self._survey.table_of[p].rows) for p in places if p in self._survey.table_of)])
        if reach < 0.87 and reach**draws < 0.02:
            return 0.0
        is_input = all(place.side == "in" for place in places)
        return _BY_RANGE if high - low >= 7 and len(values) >= (3 if is_input else 5) else _PLAUSIBLE

    def _doubt_twins(self) -> None:
        """Of two fields of one table that fit the same keys by their range alone, one is probably a quantity."""
        for entity in self.entities:
            by_table = defaultdict[Table, list[Place]](list)
            for place in entity.places:
                if place in self._survey.table_of:
                    by_table[self._survey.table_of[place]].append(place)
            for places in by_table.values():
                for place in places if len(places) > 1 else ():
                    group = self._groups.of(place)
                    if entity.places.get(place) == _BY_RANGE and not any(each.side == "in" for each in group):
                        self.questions.append(
                            Question(group, f"Does this refer to {entity.keys[0]}? So may another field.")
                        )
                        for each in group:
                            del entity.places[each], self.entity_of[each]

    def _finding(self, entity: Entity) -> LinkFinding:
        survey = self._survey
        shown: list[Observation] = []
        for place in entity.places:
            calls = (each for each in survey.by_operation[place.operation] if not each.failure)
            shown += [each for each in calls if _holds(each, place, entity.values)][:1]
        return LinkFinding(
            places=tuple(entity.places),
            confidence=min(entity.places.values()),
            summary=f"One identifier: the key in {entity.keys[0]}, of which {len(entity.values)} were seen.",
            evidence=cited(shown),
            probe=self._probe(entity),
            keys=tuple(entity.keys),
        )

    def _probe(self, entity: Entity) -> tuple[Exchange, ...]:
        """Take a key from each list that shows one, and read that record with it."""
        lookup = next((self._filters[place] for place in entity.lookups if place in self._filters), None)
        exchanges: list[Exchange] = []
        for place in entity.places if lookup else ():
            table = self._survey.table_of.get(place)
            row = table.rows[0] if table and table.is_list else None
            if lookup and row and row.values.get(place) in entity.values and len(exchanges) < 4:
                read, name = lookup.evidence[0], f"<key{len(exchanges) // 2 + 1}>"
                found = next(each for each in read.rows() if lookup.field in each.values)
                exchanges.append(expecting(row.observation, row, [place], {place: name}))
                exchanges.append(expecting(read, found, [lookup.field], {lookup.input: name, lookup.field: name}))
        row = self._survey.table_of[entity.keys[0]].rows[0]
        return tuple(exchanges) or (expecting(row.observation, row, entity.keys),)


def _key_rank(table: Table, place: Place) -> tuple[bool, ...]:
    """The signs that a unique field is its table's key, the strongest first."""
    values = table.counts[place]
    numbers = [value for value in values if isinstance(value, int)]
    is_dense = len(numbers) == len(values) and max(numbers) - min(numbers) < 2 * len(numbers)
    is_coded = not numbers and all(re.search(r"[0-9]", str(value)) or str(value).isupper() for value in values)
    is_fixed_width = len(values) >= 8 and len({len(str(value)) for value in values}) == 1
    is_ordered = place in table.ordered_by and max(map(len, table.replies)) >= 4 and not table.is_counter(place)
    return is_ordered and (is_dense or is_coded or is_fixed_width), is_dense, is_coded, is_ordered, is_fixed_width


def _width(entity: Entity) -> int:
    return entity.numbers[-1] - entity.numbers[0] + 1 if entity.numbers else len(entity.values)


def _records_in(observation: Observation) -> list[Row]:
    return [row for row in observation.rows() if row.parent] or [observation.top]


def _holds(observation: Observation, place: Place, values: Collection[Value]) -> bool:
    if place.side == "in":
        return observation.given.get(place) in values and not observation.is_empty
    return any(row.values.get(place) in values for row in observation.rows())
