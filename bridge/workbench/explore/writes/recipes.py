"""Find what each input of a write takes. A fault that reads gave for a missing record says which kind it wants."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, islice, product
from typing import TypeAlias

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.analysis.names import are_alike
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.writes.bench import SMALL_NUMBERS, Bench, Recipe, Source, Watch

Guess: TypeAlias = frozenset[tuple[Place, Source]]
"""What some inputs take: a record's key, or a value like those of a field. The others take a plain number."""
OwnKeys: TypeAlias = Mapping[Entity, Callable[[], Awaitable[Value | None]]]
"""For each entity that the explorer can make, what gives a new record of it."""

_NONSENSE: Guess = frozenset()
_TRIALS = 14
_GUESSES_WEIGHED = 2000
_GUESSES_COVERED = 200
_INPUTS_SEARCHED = 6
_MOST_SPECIAL_INPUTS = 4
_SMALL_KEYS = 5000


@dataclass(frozen=True)
class Found:
    recipe: Recipe
    write: Observation
    """It has failed if the inputs seem right, and the record's state does not."""


class RecipeSearch:
    def __init__(self, bench: Bench, operation: str, own: OwnKeys) -> None:
        self._bench, self._operation, self._own = bench, operation, own
        inputs = [each for each in bench.site.requests[operation].inputs if each.is_number or each.is_text]
        searched = [each for each in inputs if each.required] or inputs
        self.inputs = [each for each in searched if not each.scalar.choices][:_INPUTS_SEARCHED]
        self._failures: dict[Guess, str] = {}
        self._missing = {entity: _codes_for_missing(bench, entity) for entity in bench.records.entities}
        self._assumes_missing = True
        keys = {
            key for each in bench.records.entities for key in each.values if isinstance(key, int) and key < _SMALL_KEYS
        }
        self._no_key = SMALL_NUMBERS[0] if SMALL_NUMBERS[0] not in keys else max(keys) + 57

    async def run(self, entities: Collection[Entity]) -> Found | None:
        """Try the likeliest guesses that the faults so far allow, beginning with nonsense in every input."""
        guesses = list(islice(self._guesses(entities), _GUESSES_WEIGHED))
        for _ in range(_TRIALS):
            possible = [each for each in guesses if each not in self._failures and self._is_possible(each)]
            if not possible:
                break
            guess = self._best(possible)
            write = await self._try(guess, self._no_key)
            if write and (not write.failure or self._is_about_state(guess, write.failure)):
                return await self._simplified(guess, write)
            self._failures[guess] = (write and write.failure) or ""
        return None

    async def run_without_assumptions(self, entities: Collection[Entity]) -> Found | None:
        """The number that is no key may be too large for a quantity, and nonsense may have drawn some other fault."""
        hopeful = [guess for guess, code in self._failures.items() if guess and code and not self._wanted(code)]
        for guess in sorted(hopeful, key=len, reverse=True)[:2] if self._no_key != SMALL_NUMBERS[0] else ():
            write = await self._try(guess, SMALL_NUMBERS[0])
            if write and not write.failure:
                return Found(self._recipe(guess), write)
        self._assumes_missing = False
        return await self.run(entities)

    async def _try(self, guess: Guess, number: int) -> Observation | None:
        own = {each: await self._own[each]() for each in _entities(guess) if each in self._own}
        choice = replace(self._bench.usual_choice(), number=number).but({each: key for each, key in own.items() if key})
        return await self._bench.send(self._recipe(guess), choice, Watch.AROUND if guess else Watch.NEVER)

    async def _simplified(self, guess: Guess, write: Observation) -> Found:
        """An amount takes any number, and so a key too. Try a plain one wherever no trial has shown the need."""
        for part in sorted(guess, key=_spelling) if not write.failure and len(guess) > 1 else ():
            simpler = guess - {part}
            if simpler not in self._failures and self._is_possible(simpler):
                other = await self._try(simpler, self._no_key)
                if other and not other.failure:
                    guess, write = simpler, other
        return Found(self._recipe(guess), write)

    def _recipe(self, guess: Guess) -> Recipe:
        return Recipe(self._operation, {each.place: dict(guess).get(each.place) for each in self.inputs})

    def _guesses(self, entities: Collection[Entity]) -> Iterator[Guess]:
        """Those with keys alone come first, so that a limit on their number cuts off the others."""
        keys: dict[Place, list[Source]] = {
            each.place: [entity for entity in entities if self._fits(each, entity.keys[0])] for each in self.inputs
        }
        known = self._bench.known
        fields = [group[0] for group in known.groups if group[0] in {*known.codes, *known.dates}]
        likes = {each.place: [field for field in fields if self._fits(each, field)] for each in self.inputs}
        seen = set()
        everything: dict[Place, list[Source]] = {place: [*keys[place], *likes[place]] for place in keys}
        for options in (keys, everything):
            for size in range(_MOST_SPECIAL_INPUTS + 1):
                for places in combinations(options, size):
                    for chosen in product(*(options[place] for place in places)):
                        guess: Guess = frozenset(zip(places, chosen, strict=True))
                        if guess not in seen:
                            seen.add(guess)
                            yield guess

    def _fits(self, target: Input, field: Place) -> bool:
        return target.spelt(self._bench.site.example_of(field)) is not None

    def _wanted(self, code: str) -> list[Entity]:
        """The entities of which this fault may say that a record is missing.

        Where reads answer for a missing record without a fault, that is assumed to be what nonsense draws.
        """
        is_assumed = self._assumes_missing and code == self._failures.get(_NONSENSE)
        wanted = [entity for entity, codes in self._missing.items() if code in codes]
        return wanted or [entity for entity, codes in self._missing.items() if is_assumed and not codes]

    def _is_possible(self, guess: Guess) -> bool:
        """If a trial met a missing record, the guess needs such a record in an input where that trial had none."""
        trials = ((tried, self._wanted(code)) for tried, code in self._failures.items())
        return all(not wanted or any(each in wanted for _, each in guess - tried) for tried, wanted in trials)

    def _is_about_state(self, guess: Guess, code: str) -> bool:
        """Whether every input has a record, and the fault is neither for a missing one nor what nonsense drew."""
        has_only_records = len(_entities(guess)) == len(self.inputs) == 1
        return has_only_records and code != self._failures.get(_NONSENSE) and not self._wanted(code)

    def _best(self, possible: list[Guess]) -> Guess:
        """Where one fault stands for any missing record, the trial that tests most guesses at once."""
        if _NONSENSE in possible:
            return _NONSENSE
        simple = [guess for guess in possible if len(_entities(guess)) == len(guess)][:_GUESSES_COVERED]
        if simple and all(len(self._wanted(code)) > 1 for code in self._failures.values()):
            weights = {guess: self._likelihood(guess) for guess in simple}
            return max(simple, key=lambda trial: sum(weight for guess, weight in weights.items() if guess <= trial))
        helped = self._parts_that_helped()
        return min(
            possible, key=lambda guess: (-len(guess & helped), -self._likelihood(guess), *sorted(map(_spelling, guess)))
        )

    def _parts_that_helped(self) -> Guess:
        """Those with which the fault became another, unless it then said that this very record was missing."""
        helped = set()
        for tried, code in self._failures.items():
            for part in tried:
                before = self._failures.get(tried - {part}, self._failures[_NONSENSE] if len(tried) > 1 else code)
                is_known_wrong = self._wanted(code) == [part[1]]
                is_shown = tried - {part} in self._failures or not self._wanted(code)
                if code and code != before and is_shown and not is_known_wrong:
                    helped.add(part)
        return frozenset(helped)

    def _likelihood(self, guess: Guess) -> float:
        """Simple guesses are likelier, and so are those with a new record, a fitting name or the record's own code."""
        known, entities = self._bench.known, _entities(guess)
        tables = {known.survey.table_of[key] for entity in entities for key in entity.keys}
        weight = 0.2 ** (len(entities) - len(set(entities)))
        for place, each in guess:
            if isinstance(each, Entity):
                # A high key is refused for a smaller table, where a low one would pass for any.
                weight *= 0.9 if each in self._own else 0.3 - 0.1 / each.width
            else:
                weight *= 0.2 if any(known.survey.table_of.get(one) in tables for one in known.groups.of(each)) else 0.1
                weight *= 0.5 if each in known.dates else 1
            _, field = _spelling((place, each))
            if are_alike(place, field):
                weight *= 20
            if isinstance(self._bench.site.example_of(field), int) != any(
                one.place == place and one.is_number for one in self.inputs
            ):
                weight *= 0.1
        return weight


def _entities(guess: Guess) -> list[Entity]:
    return [each for _, each in sorted(guess, key=_spelling) if isinstance(each, Entity)]


def _spelling(part: tuple[Place, Source]) -> tuple[Place, Place]:
    """An order that is the same in every run."""
    place, each = part
    return place, each.keys[0] if isinstance(each, Entity) else each


def _codes_for_missing(bench: Bench, entity: Entity) -> set[str]:
    """The faults that reads gave for a key of this entity that does not exist.

    The last such call of each read is the one that was made to find that out, with its other arguments right.
    """
    codes = set()
    for place in entity.places:
        calls = bench.known.survey.by_operation[place.operation]
        absent = [each for each in calls if each.given.get(place) and each.given[place] not in entity.values]
        codes |= {each.failure for each in absent[-1:] if each.failure}
    return codes
