"""Find what each input of a write takes: try the likeliest guess, and weigh all of them anew after each fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.observed.observations import Observation
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe, Watch
from bridge.workbench.explore.writes.drafts import Drafts
from bridge.workbench.explore.writes.guesses import UNEXPLAINED, Guess, Guesses

_TRIALS = 20
_INPUTS_SEARCHED = 6
_SMALL_KEYS, _FAR_AWAY = 5000, 99_999_987


@dataclass(frozen=True)
class Found:
    recipe: Recipe
    write: Observation
    """It has failed if the inputs seem right, and the record's state does not."""


class RecipeSearch:
    def __init__(self, bench: Bench, operation: str, drafts: Mapping[Entity, Drafts]) -> None:
        self._bench, self.operation, self._drafts = bench, operation, drafts
        inputs = [each for each in bench.site.requests[operation].inputs if each.is_number or each.is_text]
        searched = [each for each in inputs if each.required] or inputs
        self.inputs = [each for each in searched if not each.scalar.choices][:_INPUTS_SEARCHED]
        self._nonsense: Observation | None = None

    async def run(self, entities: Sequence[Entity], trials: int = _TRIALS) -> Found | None:
        """It begins with nonsense in every input, whose fault may say what kind of record is wanted."""
        plain = self._recipe((None,) * len(self.inputs))
        self._nonsense = self._nonsense or await self._bench.send(plain, self._no_keys(plain), Watch.NEVER)
        if self._nonsense and not self._nonsense.failure:
            return Found(plain, self._nonsense)
        own = {entity: drafts.keys for entity, drafts in self._drafts.items()}
        guesses = Guesses(self._bench, self.inputs, own)
        priors = guesses.at_first(entities)
        beliefs = {(guess, order): prior for guess, prior in priors.items() for order in (False, True)}
        tried: dict[Guess, Observation] = {}
        trial = self._nonsense
        for _ in range(trials):
            if trial:
                likelihoods = {(guess, order): guesses.likelihood(guess, trial, order) for guess, order in beliefs}
                if max(likelihoods.values(), default=1) <= UNEXPLAINED:  # it wants a record of another kind
                    return None
                beliefs = {each: belief * likelihoods[each] for each, belief in beliefs.items()}
            weights = {guess: beliefs[guess, False] + beliefs[guess, True] for guess in priors}
            best = max(weights, key=weights.__getitem__, default=None)
            if best in tried and weights[best] > 0.5 * sum(weights.values()):
                return Found(self._recipe(best), tried[best])
            guess = max((each for each in weights if each not in tried), key=weights.__getitem__, default=None)
            if guess is None:
                break
            trial = await self._try(guess)
            if not trial:
                del priors[guess]
            elif trial.failure:
                tried[guess] = trial
            elif keys := await self._numbers_that_were_keys(guess, trial):
                priors = {each: prior for each, prior in priors.items() if keys <= set(enumerate(each))}
                trial = None
            else:
                recipe = await self._with_changed_records(self._recipe(guess), trial)
                return Found(self._without_false_keys(recipe, trial), trial)
        return None

    def _recipe(self, guess: Guess) -> Recipe:
        return Recipe(self.operation, {each.place: source for each, source in zip(self.inputs, guess, strict=True)})

    async def _with_changed_records(self, recipe: Recipe, write: Observation) -> Recipe:
        """Where tables share keys, the write may have changed another table's record than the one that was meant."""
        bench, inputs = self._bench, dict(recipe.inputs)
        for place, meant in recipe.keys.items():
            key = write.given[place]
            if bench.records.fields.get(RecordId(meant, key)) != bench.before.get(RecordId(meant, key)):
                continue
            for rival in (RecordId(each, key) for each in bench.records.entities if each is not meant):
                if await self._has_changed(rival):
                    inputs[place] = rival.entity
        return replace(recipe, inputs=inputs)

    async def _numbers_that_were_keys(self, guess: Guess, write: Observation) -> set[tuple[int, Entity]]:
        """Where keys count from 1, a wrong guess may work, on the record that one of its small numbers names."""
        found = set()
        for position, (each, source) in enumerate(zip(self.inputs, guess, strict=True)):
            for entity in self._bench.records.entities if source is None and each.place in write.given else ():
                record = RecordId(entity, write.given[each.place])
                if record not in self._bench.before and await self._has_changed(record):
                    found.add((position, entity))
        return found

    async def _has_changed(self, record: RecordId) -> bool:
        """Read a record again that the write was not meant for. If it has changed, the bench notes how it was."""
        records = self._bench.records
        before = dict(records.fields.get(record, {}))
        if not before or not await records.exists(record) or before.items() <= records.fields[record].items():
            return False
        self._bench.before[record] = before
        return True

    def _without_false_keys(self, recipe: Recipe, write: Observation) -> Recipe:
        """An amount takes any number, and so a key too. Then a record holds that key as its amount."""
        bench = self._bench
        amounts = {
            value
            for record, before in bench.before.items()
            for place, value in (bench.records.measures(record) if record in bench.records.fields else {}).items()
            if before.get(place) != value
        }
        plain = {place: None for place in recipe.keys if write.given.get(place) in amounts}
        return replace(recipe, inputs={**recipe.inputs, **plain}) if len(plain) < len(recipe.keys) else recipe

    def _no_keys(self, recipe: Recipe) -> Choice:
        """Numbers that name no record, so that nonsense changes none."""
        small = [each for each in self._bench.records.entities if each.numbers and each.numbers[0] < _SMALL_KEYS]
        highest = max((each.numbers[-1] for each in small), default=0)
        are_all_known = all(each.is_complete or each.numbers[-1] + 1 in each.refused for each in small)
        first = highest + 57 if are_all_known and highest < _SMALL_KEYS else _FAR_AWAY
        return Choice(values={place: first + nth for nth, place in enumerate(recipe.inputs)})

    async def _try(self, guess: Guess) -> Observation | None:
        recipe, choice = self._recipe(guess), self._bench.usual_choice()
        for entity in (each for each in recipe.keys.values() if each in self._drafts):
            if draft := await self._drafts[entity].spare():
                choice = choice.but({entity: draft.record.key})
        return await self._bench.send(recipe, choice)
