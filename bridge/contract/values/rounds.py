"""Split the elements of a repeated group into its rounds, so that the lists of its members match by position."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from bridge.contract.model import Group, Slot, slots
from bridge.contract.values.content_model import may_be_empty, occurrences


@dataclass
class Rounds:
    """How a run of elements falls into the rounds of a group."""

    is_whole: bool = False
    """Whether every element found a place."""
    count: int = 0
    missing: list[Slot | Group] = field(default_factory=list)
    """The required parts that some round lacks."""
    presence: dict[str, list[bool]] = field(default_factory=dict)
    """For each member that comes at most once in a round, whether each round has it."""
    is_ambiguous: bool = False
    """Whether there are gaps, and other rounds would fit the same elements."""


def member_keys(particle: Slot | Group) -> list[str]:
    return list(dict.fromkeys(slot.key for slot in slots(particle)))


def repeated_groups(content: Group | None) -> list[Group]:
    """The outermost groups that repeat, or the whole content if one of them shares a member with the rest."""
    groups = list(_outermost(content)) if content else []
    if content and groups:
        uses = Counter(slot.key for slot in slots(content))
        for group in groups:
            if any(uses[key] != count for key, count in Counter(slot.key for slot in slots(group)).items()):
                return [content]
    return groups


def repeated_sequences(particle: Slot | Group, is_repeated_branch: bool = False) -> Iterator[Group]:
    """Each sequence that has rounds: one that repeats, or is a branch of a choice that does."""
    if isinstance(particle, Group):
        repeats = is_repeated_branch or particle.max != 1
        if repeats and particle.kind == "sequence":
            yield particle
        for item in particle.items:
            yield from repeated_sequences(item, repeats and particle.kind == "choice")


@lru_cache(maxsize=1000)
def keys_with_gaps(content: Group | None) -> frozenset[str]:
    """The members that a round of some repeated sequence may lack."""
    sequences = repeated_sequences(content) if content else ()
    rounds = [occurrences(one_round(each)) for each in sequences]
    return frozenset(key for bounds in rounds for key, (least, _) in bounds.items() if not least)


def one_round(group: Group) -> Group:
    return replace(group, min=1, max=1)


def split_rounds(group: Group, order: Sequence[str]) -> Rounds:
    """Find the rounds, given the key of each element. A round takes as many elements as it can."""
    splitter = _Splitter(group, order)
    splitter.rounds.count = splitter.take(group)
    splitter.rounds.is_whole = splitter.position == len(order)
    if splitter.rounds.is_whole:
        splitter.align(group, None)
    return splitter.rounds


class _Splitter:
    """Follows the elements through the content model. XML Schema requires that the next element alone decides."""

    def __init__(self, group: Group, order: Sequence[str]) -> None:
        self.rounds = Rounds()
        self.position = 0
        self._order = [*order, None]
        self._totals = Counter(order)
        # Particles are told apart by identity: equal ones may stand in several places, and hashing one is slow.
        self._first_keys: dict[int, set[str]] = {}
        self._required: set[int] = set()
        self._spans: dict[int, list[slice]] = {id(each): [] for each in repeated_sequences(group)}
        self._prepare(group)

    def take(self, particle: Slot | Group) -> int:
        """Move past the elements that belong to a particle, and return how often it occurred."""
        count, first_keys = 0, self._first_keys[id(particle)]
        while self._order[self.position] in first_keys and count != particle.max:
            count += 1
            if isinstance(particle, Slot):
                self.position += 1
            else:
                self._take_round(particle)
        if count < particle.min and id(particle) in self._required:
            self.rounds.missing.append(particle)
        return count

    def align(self, particle: Slot | Group, spans: list[slice] | None) -> None:
        """Fill in `presence`, by the rounds of the outermost sequence in which a member does not repeat."""
        if spans:
            presence = {key: [key in self._order[span] for span in spans] for key in self._given(particle)}
            if all(sum(column) == self._totals[key] for key, column in presence.items()):
                self.rounds.presence |= presence
                return
        if isinstance(particle, Slot):
            return
        own = self._spans.get(id(particle))
        for item in particle.items:
            self.align(item, own or (spans if particle.max == 1 else None))
        if own and all(map(may_be_empty, particle.items)) and any(span.stop - span.start > 1 for span in own):
            self.rounds.is_ambiguous |= any(False in self.rounds.presence.get(key, ()) for key in self._given(particle))

    def _given(self, particle: Slot | Group) -> list[str]:
        return [key for key in member_keys(particle) if key in self._totals]

    def _take_round(self, group: Group) -> None:
        start = self.position
        if group.kind == "choice":
            self.take(next(item for item in group.items if self._order[start] in self._first_keys[id(item)]))
            return
        for item in group.items:
            self.take(item)
        if id(group) in self._spans:
            self._spans[id(group)].append(slice(start, self.position))

    def _prepare(self, particle: Slot | Group) -> set[str]:
        """Note what each particle may start with, and whether it is required. Returns the former."""
        if not may_be_empty(particle):
            self._required.add(id(particle))
        first_keys = {particle.key} if isinstance(particle, Slot) else set()
        if isinstance(particle, Group):
            is_reachable = True
            for item in particle.items:
                inner = self._prepare(item)
                if is_reachable:
                    first_keys |= inner
                    is_reachable = particle.kind == "choice" or may_be_empty(item)
        self._first_keys[id(particle)] = first_keys if particle.max != 0 else set()
        return self._first_keys[id(particle)]


def _outermost(group: Group) -> Iterator[Group]:
    if group.max != 1:
        yield group
        return
    for item in group.items:
        if isinstance(item, Group):
            yield from _outermost(item)
