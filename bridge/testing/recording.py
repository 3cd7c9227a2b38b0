"""Answers calls from recorded exchanges.

A recording holds only for the state that the backend was in. So its writes must come in their order, and any other
call is answered only from between the same two writes. A write that got a fault has changed nothing.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from itertools import count
from typing import TypeAlias

from bridge.dictionary.entries import Dictionary, Exchange, Probe
from bridge.dictionary.markdown import probes
from bridge.errors import Json
from bridge.json_values import to_json_value
from bridge.testing.script import Call, SoapFault, describe

Recorded: TypeAlias = Sequence[Exchange] | Probe | Dictionary
Place: TypeAlias = tuple[str | int, ...]

_PLACEHOLDER = re.compile(r"<\w+>")
_WRITE_ID = re.compile(r"W[0-9A-Z]{19}")
_MORE_ROWS = "..."
_FIRST_MADE_UP = 900_001
_MAX_SHOWN = 5


@dataclass
class _Track:
    """One sequence of exchanges, and how far the calls so far have followed it."""

    exchanges: Sequence[Exchange]
    values: dict[str, Json]
    """What each placeholder, and each recorded reference, stands for."""
    references: set[str]
    """The texts that its writes were sent with. One of them stood where the bridge now puts a write's id."""
    start: int = 0
    """The position after the last write that was followed."""
    used: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class _Match:
    track: _Track
    position: int
    values: dict[str, Json]

    @property
    def exchange(self) -> Exchange:
        return self.track.exchanges[self.position]

    @property
    def detail(self) -> tuple[int, int]:
        """How much its answer says: the number of values, then the number that need not be made up."""
        if isinstance(self.exchange.answer, str):
            return -1, 0
        given = values_by_place(_spelt_out(self.exchange.answer)).values()
        return len(given), sum(not is_placeholder(each) or each in self.values for each in given)


class Recording:
    def __init__(self, recorded: Recorded, writes: Collection[str], placeholders: Mapping[str, Json]) -> None:
        """`writes` are the operations that change the backend. Each probe of a dictionary starts from the same data."""
        self._writes = writes
        self._made_up = count(_FIRST_MADE_UP).__next__
        values = {f"<{name.strip('<>')}>": to_json_value(value) for name, value in placeholders.items()}
        self._tracks = [_Track(each, dict(values), self._texts_written(each)) for each in _sequences(recorded)]
        self.operations = {exchange.operation for track in self._tracks for exchange in track.exchanges}

    def answer(self, call: Call, hidden: Collection[Place]) -> Json:
        """The recorded reply or `SoapFault`. The `hidden` places of the arguments are not compared."""
        matches = [match for track in self._tracks if (match := self._match_in(track, call, hidden))]
        if not matches:
            raise AssertionError(self._why_no_answer(call))
        best = max(matches, key=lambda match: match.detail)
        best.track.values = best.values
        best.track.used.add(best.position)
        if isinstance(best.exchange.answer, str):
            return SoapFault(best.exchange.answer, best.exchange.answer)
        reply = self._filled(_spelt_out(best.exchange.answer), best.values)
        if self._is_change(best.exchange):
            self._follow([match for match in matches if self._is_change(match.exchange)], reply)
        return reply

    def _texts_written(self, exchanges: Sequence[Exchange]) -> set[str]:
        sent = [values_by_place(each.arguments) for each in exchanges if each.operation in self._writes]
        return {value for arguments in sent for value in arguments.values() if isinstance(value, str)}

    def _is_change(self, exchange: Exchange) -> bool:
        return exchange.operation in self._writes and not isinstance(exchange.answer, str)

    def _on_offer(self, track: _Track) -> list[int]:
        """The positions that may answer now: those not yet used, up to the next write, and then the latest first."""
        unused: list[int] = []
        used: list[int] = []
        for position in range(track.start, len(track.exchanges)):
            (used if position in track.used else unused).append(position)
            if self._is_change(track.exchanges[position]):
                break
        return unused + used[::-1]

    def _match_in(self, track: _Track, call: Call, hidden: Collection[Place]) -> _Match | None:
        for position in self._on_offer(track):
            match = _Match(track, position, dict(track.values))
            if match.exchange.operation == call.operation and self._fits(match, call, hidden):
                return match
        return None

    def _fits(self, match: _Match, call: Call, hidden: Collection[Place]) -> bool:
        """Whether the call has the recorded arguments. Adds what their placeholders stand for to `match.values`."""
        recorded, sent = values_by_place(match.exchange.arguments), values_by_place(call.arguments)
        is_write = call.operation in self._writes
        for place in {**recorded, **sent}:
            theirs, ours = recorded.get(place), sent.get(place)
            if any(place[: len(each)] == each for each in hidden):
                continue
            if isinstance(ours, str) and _WRITE_ID.search(ours):
                if theirs is None and is_write:  # recorded from a client that gives no reference
                    continue
                if theirs in match.track.references and (is_write or theirs not in match.values):
                    match.values[theirs] = ours
            if not agrees(theirs, ours, match.values):
                return False
        return True

    def _follow(self, matches: Sequence[_Match], reply: Json) -> None:
        """Move past a write. Only the tracks that had it next, with a reply that agrees, still describe the backend."""
        given = values_by_place(reply)
        self._tracks = []
        for match in matches:
            expected = values_by_place(_spelt_out(match.exchange.answer))
            if all(agrees(expected[place], given[place], match.values) for place in expected.keys() & given.keys()):
                match.track.start, match.track.values = match.position + 1, match.values
                self._tracks.append(match.track)

    def _filled(self, recorded: Json, values: dict[str, Json]) -> Json:
        """A recorded reply with its placeholders replaced. One that has no value yet gets a number."""
        if isinstance(recorded, dict):
            return {key: self._filled(item, values) for key, item in recorded.items()}
        if isinstance(recorded, list):
            return [self._filled(item, values) for item in recorded]
        if is_placeholder(recorded) and recorded not in values:
            values[recorded] = self._made_up()
        return values.get(recorded, recorded)

    def _why_no_answer(self, call: Call) -> str:
        offered = [track.exchanges[position] for track in self._tracks for position in self._on_offer(track)]
        alike = [each for each in offered if each.operation == call.operation] or offered
        shown = list(dict.fromkeys(describe(each.operation, each.arguments) for each in alike))[:_MAX_SHOWN]
        return (
            f"The recording has no answer to {describe(call.operation, call.arguments)} after the writes so far. "
            f"There it has: {'; '.join(shown) or 'nothing more'}. Record that call too, or script the operation."
        )


def values_by_place(value: Json) -> dict[Place, Json]:
    """Each single value at any depth, but for nulls."""

    def found(part: Json, place: Place) -> Iterator[tuple[Place, Json]]:
        if isinstance(part, dict | list):
            for step, item in part.items() if isinstance(part, dict) else enumerate(part):
                yield from found(item, (*place, step))
        elif part is not None:
            yield place, part

    return dict(found(to_json_value(value), ()))


def first_rows(rows: list[Json]) -> list[Json]:
    """The rows that an answer spells out. A last item of `"..."` stands for any number of others."""
    return rows[:-1] if rows[-1:] == [_MORE_ROWS] else rows


def _spelt_out(answer: Json) -> Json:
    """An answer as plain JSON, with only the first rows of each list."""

    def trimmed(part: Json) -> Json:
        if isinstance(part, dict):
            return {key: trimmed(item) for key, item in part.items()}
        return [trimmed(item) for item in first_rows(part)] if isinstance(part, list) else part

    return trimmed(to_json_value(answer))


def _sequences(recorded: Recorded) -> list[Sequence[Exchange]]:
    if isinstance(recorded, Dictionary):
        return [probe.exchanges for probe in probes(recorded)]
    exchanges = list(recorded.exchanges if isinstance(recorded, Probe) else recorded)
    if not all(isinstance(each, Exchange) for each in exchanges):
        raise TypeError("a recording is a list of Exchange, a Probe or a Dictionary")
    return [exchanges]


def is_placeholder(value: Json) -> bool:
    return isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value))


def agrees(recorded: Json, actual: Json, values: dict[str, Json]) -> bool:
    """Whether they are one value. A placeholder that has none yet takes this one."""
    if is_placeholder(recorded) and actual is not None:
        values.setdefault(recorded, actual)
    recorded = values.get(recorded, recorded)
    if isinstance(recorded, str) == isinstance(actual, str):
        return bool(recorded == actual)
    try:  # the contract may have turned a number into text, or back
        return Decimal(str(recorded)) == Decimal(str(actual))
    except InvalidOperation:
        return False
