"""Try each write that takes a new record in each state that such a record can reach."""

from typing import NamedTuple

from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Value
from bridge.workbench.explore.writes.bench import Bench, Watch
from bridge.workbench.explore.writes.drafts import Draft, Drafts

_MAX_STATES = 8
_ATTEMPTS = 2


class State(NamedTuple):
    codes: tuple[tuple[Place, Value | None], ...] | None
    """What the record's codes hold. None once it is gone."""
    was_added_to: bool = False


class StateMap:
    def __init__(self, bench: Bench, drafts: Drafts) -> None:
        self._bench, self._drafts = bench, drafts
        self._moves: dict[State, dict[str, State | None]] = {}
        """For each state, the first being a new record's: where each write leads, or None if it is refused."""
        self._paths: dict[State, list[str]] = {}

    async def explore(self) -> None:
        """A record goes on from wherever a write has taken it. Another is made only when nothing is left to try."""
        names = sorted(self._drafts.followers, key=lambda name: not self._adds(name))
        draft = await self._drafts.untouched()
        if not draft:
            return
        state = self._enter(await self._state_of(draft, was_added_to=False), [])
        while draft and len(self._moves) <= _MAX_STATES:
            name = next((each for each in names if each not in self._moves[state]), None)
            if name:
                state = await self._try(draft, state, name)
            elif unfinished := [each for each, moves in self._moves.items() if len(moves) < len(names)]:
                state, draft = unfinished[0], await self._draft_after(self._paths[unfinished[0]])
            else:
                return

    def way_to_commit(self) -> list[str]:
        """The writes up to the one that changes a code, best one that a draft without lines is refused."""
        start = next(iter(self._moves), None)
        if not start:
            return []
        ways = [
            [*self._paths[state], name]
            for state, moves in self._moves.items()
            for name, reached in moves.items()
            if state.codes == start.codes and reached and reached.codes not in (None, state.codes)
        ]
        return max(ways, key=lambda way: (not self._moves[start].get(way[-1]), len(way)), default=[])

    async def tidy(self) -> None:
        """Delete each record if a write can, and otherwise take it one step to a state from which none leads on."""
        commit = self.way_to_commit()[-1:]
        for draft in self._drafts.all:
            state = next(iter(self._moves), None)
            for name in draft.path:
                state = self._moves[state].get(name) if state else None
            moves = self._moves[state] if state and state.codes is not None else {}
            ends = {name: end for name, end in moves.items() if end and not any(self._moves[end].values())}
            last_steps = sorted(ends.keys() - commit, key=lambda name: (ends[name].codes is not None, name))
            await self._drafts.apply_all(draft, last_steps[:1])

    async def _try(self, draft: Draft, state: State, name: str) -> State:
        """The state that the record is then in."""
        if not await self._drafts.apply(draft, name, Watch.AROUND):
            self._moves[state][name] = None
            return state
        reached = await self._state_of(draft, was_added_to=state.was_added_to or self._adds(name))
        self._moves[state][name] = self._enter(reached, [*self._paths[state], name])
        return reached

    def _enter(self, state: State, path: list[str]) -> State:
        self._paths.setdefault(state, path)
        self._moves.setdefault(state, {})
        return state

    def _adds(self, name: str) -> bool:
        """Whether the write is given more than the record's key."""
        return len(self._drafts.followers[name].inputs) > 1

    async def _draft_after(self, path: list[str]) -> Draft | None:
        for _ in range(_ATTEMPTS):
            draft = await self._drafts.untouched()
            if draft and await self._drafts.apply_all(draft, path):
                return draft
        return None

    async def _state_of(self, draft: Draft, *, was_added_to: bool) -> State:
        """The codes that the creator is given differ from one record to the next, and are no part of it."""
        records = self._bench.records
        if not await records.exists(draft.record):
            return State(None)
        given = set(map(self._bench.known.column, self._drafts.creator.codes_and_dates.values()))
        return State(tuple(item for item in records.codes(draft.record).items() if item[0] not in given), was_added_to)
