"""The circumstances of one call that could be why it failed."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import History, RecordId, WriteEvent

Cause: TypeAlias = Literal["not_found", "missing", "invalid", "state", "no_lines", "over_limit"]


class Circumstance(NamedTuple):
    cause: Cause
    places: tuple[Place, ...] = ()
    detail: Value | None = None
    """The code for `state`, and the words for `invalid`."""


class Circumstances:
    """Those of the calls of one operation."""

    def __init__(self, known: Structure, history: History, operation: str) -> None:
        self._known, self._history = known, history
        self._inputs = known.survey.inputs(operation)
        calls = known.survey.by_operation[operation]
        answered = [each for each in calls if each.has_data] if operation in known.survey.reads else None
        worked = answered or [each for each in calls if not each.failure]
        self._accepted = {place: {each.given.get(place) for each in worked} for place in self._inputs}
        self._paging = known.paging.get(operation)

    def of(self, call: Observation) -> dict[Circumstance, float]:
        """Each with its slack: how many times over a limit the call was, and otherwise 1."""
        event = self._history.events.get(call)
        found = dict.fromkeys(filter(None, (self._of_input(call, place, event) for place in self._inputs)), 1.0)
        if event:
            found |= dict.fromkeys(self._of_records(event), 1.0)
            found |= dict(self._over_limits(event))
        return found

    def _of_input(self, call: Observation, place: Place, event: WriteEvent | None) -> Circumstance | None:
        known, value, accepted = self._known, call.given.get(place), self._accepted[place]
        entity = known.links.entity_of.get(place)
        if event and entity and value and RecordId(entity, value) in event.missing:
            return Circumstance("not_found", (place,))
        if value in accepted or not accepted:
            return None
        if entity and value is not None and (isinstance(value, int) or not entity.numbers):
            is_missing = value not in entity.values and not self._history.is_new(place, value)
            return Circumstance("not_found", (place,)) if is_missing else None
        if value is None:
            return Circumstance("missing", (place,))
        if place in known.codes:
            return None if value in known.codes[place] else Circumstance("invalid", (place,), "is none of its codes")
        if self._paging and self._paging.style == "token" and place in self._paging.places:
            return Circumstance("invalid", (place,), "is no token that a reply gave")
        numbers = [each for each in accepted if isinstance(each, int)]
        if numbers and len(numbers) == len(accepted - {None}):
            if not isinstance(value, int):
                return Circumstance("invalid", (place,), "is not a number")
            if not min(numbers) <= value <= max(numbers):
                return Circumstance("invalid", (place,), "is too small" if value < min(numbers) else "is too large")
        elif len(str(value)) > max(len(str(each)) for each in accepted):
            return Circumstance("invalid", (place,), "is too long")
        return None

    def _of_records(self, event: WriteEvent) -> Iterator[Circumstance]:
        if event.is_bare_draft:
            yield Circumstance("no_lines", tuple(event.named)[:1])
        for readings in event.records.values():
            for place, reading in readings.items():
                if place in self._known.codes:
                    yield Circumstance("state", (place,), reading.value)

    def _over_limits(self, event: WriteEvent) -> Iterator[tuple[Circumstance, float]]:
        """A number against one of its kind, such as the stock, and a number times a price against an amount."""
        known = self._known
        money = known.amounts.places
        given = [
            (place, value) for place, value in event.arguments if isinstance(value, int) and known.is_measure(place)
        ]
        held = [
            (record, place, each.value)
            for record, readings in event.records.items()
            if not any(self._history.is_new(place, record.key) for place in event.named if event.named[place] == record)
            for place, each in readings.items()
            if isinstance(each.value, int) and each.value > 0 and known.is_measure(place)
        ]
        for (source, number), (record, place, limit) in product(given, held):
            group = set(known.groups.of(source))
            is_alike = len(group) == 1 or bool(group & money) == (place in money)
            if is_alike and number > limit and place not in known.amounts.prices:
                yield Circumstance("over_limit", (source, place)), number / limit
            for other, factor, price in held if place in money and not group & money else ():
                if other != record and factor in known.amounts.prices and number * price > limit:
                    yield Circumstance("over_limit", (source, factor, place)), number * price / limit
