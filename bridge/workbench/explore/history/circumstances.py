"""The circumstances of one call that could be why it failed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Cause, Place
from bridge.workbench.explore.history.records import History, RecordId, WriteEvent
from bridge.workbench.explore.observed.observations import Observation, Value


class Circumstance(NamedTuple):
    cause: Cause
    places: tuple[Place, ...] = ()
    detail: Value | None = None
    """For `state` the code, and for a mistake in an input the words that follow its name."""

    @property
    def subject(self) -> tuple[object, ...]:
        """What it is about. The values of one code share a subject, and together make one condition."""
        return self[:2] if self.cause == "state" else self


@dataclass
class _Accepted:
    """The values of one input in the calls that worked. None is a blank."""

    values: set[Value | None]

    @cached_property
    def filled(self) -> list[Value]:
        return [each for each in self.values if each is not None]

    @cached_property
    def bounds(self) -> tuple[int, int] | None:
        numbers = [each for each in self.filled if isinstance(each, int)]
        return (min(numbers), max(numbers)) if numbers and len(numbers) == len(self.filled) else None

    @cached_property
    def longest(self) -> int:
        return max(len(str(each)) for each in self.filled)

    def how_it_differs(self, value: Value) -> str | None:
        if self.bounds and not isinstance(value, int):
            return "is not a number"
        if self.bounds and isinstance(value, int):
            if value < self.bounds[0]:
                return "is too small"
            return "is too large" if value > self.bounds[1] else None
        return "is too long" if self.filled and len(str(value)) > self.longest else None


class Circumstances:
    """Lists the circumstances of each call of one operation."""

    def __init__(self, known: Structure, history: History, operation: str) -> None:
        self._known, self._history = known, history
        worked, inputs = known.survey.worked(operation), known.survey.inputs(operation)
        self._accepted = {place: _Accepted({each.given.get(place) for each in worked}) for place in inputs}
        self._alone = {place for each in worked if len(each.filled_inputs) == 1 for place in each.filled_inputs}
        paging = known.paging.get(operation)
        self._tokens = paging.places if paging and paging.style == "token" else ()

    def of(self, call: Observation) -> dict[Circumstance, float]:
        """The call's circumstances, each with how many times over a limit the call was, or 1 if it has no limit."""
        event = self._history.events.get(call)
        found = [self._of_input(place, call.given.get(place), event) for place in self._accepted]
        return dict.fromkeys([*filter(None, found), *self._rivals(call)], 1.0) | self._of_write(event)

    def _of_input(self, place: Place, value: Value | None, event: WriteEvent | None) -> Circumstance | None:
        known, accepted = self._known, self._accepted[place]
        entity, not_found = known.links.entity_of.get(place), Circumstance("not_found", (place,), "names no record")
        if event and entity and value and RecordId(entity, value) in event.missing:
            return not_found
        if value in accepted.values:
            return None
        if value is None:
            return Circumstance("missing", (place,), "is blank")
        if entity and (isinstance(value, int) or not entity.numbers):
            return None if value in entity.values or self._history.is_new(place, value) else not_found
        if place in known.codes:
            mistake = None if value in known.codes[place] else "is none of its codes"
        else:
            mistake = "is no token that a reply gave" if place in self._tokens else accepted.how_it_differs(value)
        return Circumstance("invalid", (place,), mistake) if mistake else None

    def _rivals(self, call: Observation) -> Iterator[Circumstance]:
        """Two inputs that each name the record by themselves may not be allowed together."""
        entity_of = self._known.links.entity_of
        keys = [
            each
            for each in call.filled_inputs
            if each in self._alone and each in entity_of and each in entity_of[each].lookups
        ]
        return (Circumstance("invalid", pair, "is given beside") for pair in combinations(keys, 2))

    def _of_write(self, event: WriteEvent | None) -> dict[Circumstance, float]:
        if not event:
            return {}
        readings = [item for record in event.records.values() for item in record.items()]
        found = [Circumstance("state", (place,), each.value) for place, each in readings if place in self._known.codes]
        if event.is_bare_draft:
            found.append(Circumstance("no_lines", tuple(event.named)[:1]))
        return dict.fromkeys(found, 1.0) | dict(self._over_limits(event))

    def _over_limits(self, event: WriteEvent) -> Iterator[tuple[Circumstance, float]]:
        """A number against one of its kind, such as the stock, and a number times a price against an amount."""
        known, money = self._known, self._known.amounts.places
        given = [(place, each) for place, each in event.arguments if isinstance(each, int) and known.is_measure(place)]
        held = [
            (record, place, each.value)
            for record, readings in event.records.items()
            for place, each in readings.items()
            if record not in event.new_records
            and isinstance(each.value, int)
            and each.value > 0
            and known.is_measure(place)
        ]
        prices = [each for each in held if each[1] in known.amounts.prices]
        limits = [each for each in held if each not in prices]
        for (source, number), (record, place, limit) in product(given, limits):
            group = known.groups.of(source)
            is_money = not money.isdisjoint(group)
            if number > limit and (len(group) == 1 or is_money == (place in money)):
                yield Circumstance("over_limit", (source, place)), number / limit
            for other, factor, price in prices if place in money and not is_money else ():
                if other != record and number * price > limit:
                    yield Circumstance("over_limit", (source, factor, place)), number * price / limit
