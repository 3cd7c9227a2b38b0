"""Make new records, and try each write that takes one in each state that they reach."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.workbench.explore.analysis.links import Entity
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe

_MAX_STATES = 8


class State(NamedTuple):
    codes: tuple[tuple[Place, Value | None], ...] | None
    """What the codes that writes change hold. None once the record is gone."""
    was_added_to: bool = False


@dataclass
class Draft:
    """A record that the explorer made."""

    choice: Choice
    path: list[str] = field(default_factory=list)
    """The writes that have taken effect on it."""


async def made_by(bench: Bench, write: Observation) -> tuple[Entity, Place] | None:
    """The entity of which a reply gives a new key, and where."""
    for place, value in write.top.values.items():
        for entity in bench.entities if value and value not in write.given.values() else ():
            is_new = (
                value > entity.numbers[-1] if entity.numbers and isinstance(value, int) else value not in entity.values
            )
            is_alike = isinstance(value, type(min(entity.values, key=str)))
            if is_new and is_alike and await bench.exists(RecordId(entity, value)):
                shown = bench.fields[RecordId(entity, value)].values()
                if not write.given or any(each in shown for each in write.given.values()):
                    return entity, place
    return None


class Drafts:
    """The records of one entity that one write makes."""

    def __init__(self, bench: Bench, creator: Recipe, entity: Entity, source: Place) -> None:
        self._bench, self.creator, self.entity, self._source = bench, creator, entity, source
        self.followers: dict[str, Recipe] = {}
        self._drafts: list[Draft] = []
        self._moves: dict[State, dict[str, State | None]] = {}
        """For each state, where each write leads. None if it is refused."""
        self._paths: dict[State, list[str]] = {}
        self._start: State | None = None

    def adopt(self, write: Observation, choice: Choice) -> Draft:
        choice = replace(choice, keys={**choice.keys, self.entity: write.top.values[self._source]})
        self._drafts.append(Draft(choice))
        return self._drafts[-1]

    async def open(self, choice: Choice) -> Draft | None:
        write = await self._bench.send(self.creator, choice, watched=False)
        return self.adopt(write, choice) if write and not write.failure and self._source in write.top.values else None

    async def untouched_key(self) -> Value | None:
        draft = next((each for each in self._drafts if not each.path), None) or await self.open(
            self._bench.usual_choice()
        )
        return draft.choice.keys[self.entity] if draft else None

    def note(self, recipe: Recipe, write: Observation) -> None:
        """Take a write that was found to work on one of these records as a follower."""
        self.followers[recipe.operation] = recipe
        for draft in self._drafts if not write.failure else ():
            if any(write.given.get(place) == draft.choice.keys[self.entity] for place in recipe.records):
                draft.path.append(recipe.operation)

    async def apply(self, draft: Draft, operation: str, *, watched: bool) -> bool:
        write = await self._bench.send(self.followers[operation], draft.choice, watched=watched)
        if write and not write.failure:
            draft.path.append(operation)
        return bool(write and not write.failure)

    async def try_reference(self) -> None:
        """Put a text in each free input of the creator, and look for the record by it."""
        bench, site = self._bench, self._bench.site
        taken = {*self.creator.records, *self.creator.like}
        for target in [
            each for each in site.requests[self.creator.operation].inputs if each.is_text and each.place not in taken
        ][:3]:
            before, plain = self.creator, tuple(place for place in self.creator.plain if place != target.place)
            self.creator = replace(before, plain=plain, texts=(target.place,))
            text = bench.values(self.creator, Choice())[target.place]
            draft = await self.open(bench.usual_choice())
            await bench.look([self._record(draft)] if draft else [])
            shown = (
                [place for place, value in bench.fields.get(self._record(draft), {}).items() if value == text]
                if draft
                else []
            )
            if not shown:
                self.creator = before
                continue
            for place in bench.known.groups.of(shown[0]):
                if place.side == "in" and place.operation in site.reads:
                    await site.read(place.operation, {place: text})
            return

    async def walk(self) -> None:
        """Try every follower in every state. A record goes on from wherever a write has taken it."""
        names = sorted(self.followers, key=lambda name: not self._adds(name))
        draft = await self._at([])
        if not draft:
            return
        self._start = state = await self._state(draft, State(None))
        self._paths[state], self._moves[state] = [], {}
        while True:
            if len(self._moves[state]) == len(names):
                waiting = [each for each, moves in self._moves.items() if len(moves) < len(names)]
                draft = await self._at(self._paths[waiting[0]]) if waiting else None
                if not draft:
                    return
                state = waiting[0]
            name = next(each for each in names if each not in self._moves[state])
            if not await self.apply(draft, name, watched=True):
                self._moves[state][name] = None
                continue
            reached = await self._state(draft, state._replace(was_added_to=state.was_added_to or self._adds(name)))
            if reached not in self._moves and len(self._moves) == _MAX_STATES:
                return
            self._moves[state][name] = reached
            self._paths.setdefault(reached, [*self._paths[state], name])
            self._moves.setdefault(reached, {})
            state = reached

    def way_to_commit(self) -> list[str]:
        """The writes up to the first that a bare draft is refused, or else up to the first that changes a code."""
        if not self._start:
            return []
        ways = [
            [*self._paths[state], name]
            for state, moves in self._moves.items()
            for name, reached in moves.items()
            if reached and reached.codes not in (None, state.codes) and state.codes == self._start.codes
        ]
        refused_when_bare = {name for name, reached in self._moves[self._start].items() if not reached}
        return max(ways, key=lambda way: (way[-1] in refused_when_bare, len(way)), default=[])

    async def tidy(self, drafts: Sequence[Draft] | None = None) -> None:
        """Delete each record if a write can, and otherwise take it one step to a state from which none leads on."""
        commit = self.way_to_commit()[-1:]
        for draft in self._drafts if drafts is None else drafts:
            state = self._start
            for name in draft.path:
                state = self._moves.get(state, {}).get(name) if state else None
            moves = self._moves.get(state, {}).items() if state and state.codes is not None else ()
            ends = {name: end for name, end in moves if end and not any(self._moves[end].values()) and [name] != commit}
            for name in sorted(ends, key=lambda name: ends[name].codes is not None)[:1]:
                await self.apply(draft, name, watched=False)

    def _adds(self, name: str) -> bool:
        """Whether the write is given more than the record's key."""
        recipe = self.followers[name]
        return len(recipe.records) + len(recipe.like) + len(recipe.plain) > 1

    def _record(self, draft: Draft) -> RecordId:
        return RecordId(self.entity, draft.choice.keys[self.entity])

    async def _at(self, path: list[str]) -> Draft | None:
        """A record on which just these writes have taken effect."""
        draft = None if path else next((each for each in self._drafts if not each.path), None)
        for _ in range(0 if draft else 2):
            draft = await self.open(self._bench.usual_choice())
            if draft and all([await self.apply(draft, name, watched=False) for name in path]):
                break
        return draft if draft and draft.path == path else None

    async def _state(self, draft: Draft, otherwise: State) -> State:
        """Codes that differ from one new record to the next, such as its customer's kind, are no part of it."""
        record = self._record(draft)
        if not await self._bench.exists(record):
            return State(None)
        codes = self._bench.codes_of(record)
        given = {self._bench.known.groups.of(source)[0] for source in self.creator.like.values()}
        return otherwise._replace(codes=tuple(item for item in codes.items() if item[0] not in given))
