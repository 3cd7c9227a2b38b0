"""The stages of exploring with writes. New records come first, so that existing ones change as little as can be."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.observed.observations import Observation
from bridge.workbench.explore.writes import variations
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe, Watch
from bridge.workbench.explore.writes.drafts import Drafts, made_by
from bridge.workbench.explore.writes.recipes import Found, RecipeSearch
from bridge.workbench.explore.writes.states import StateMap

_TRIALS_OF_A_CREATOR = 12


async def explore_writes(site: Site) -> None:
    site.learn()
    await _Stages(Bench(site)).run()


class _Stages:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._drafts: dict[Entity, Drafts] = {}
        self._updates: list[Recipe] = []
        """The writes that change a record which exists."""

    async def run(self) -> None:
        bench, caller = self._bench, self._bench.site.caller
        caller.stage = "arguments of writes"
        await self._find_recipes()
        maps = {drafts: StateMap(bench, drafts) for drafts in self._drafts.values()}
        caller.stage = "new records in each state"
        for drafts, states in maps.items():
            await drafts.find_label()
            await states.explore()
            await states.tidy()
        # An update may mend the very state that draws a fault, so the faults are looked for first.
        caller.stage = "causes of faults"
        for drafts, states in maps.items():
            await self._vary_drafts(drafts, states)
        caller.stage = "side effects"
        for recipe in self._updates:
            await self._vary_update(recipe)
        caller.stage = "wrong values"
        for drafts, states in maps.items():
            await self._send_wrong_values(drafts)
            await states.tidy()
        for recipe in self._updates:
            await self._update(recipe, variations.wrong_values(bench, recipe, bench.usual_choice()))
        caller.stage = "what is left"
        for record in bench.touched:
            if record.key in record.entity.values:
                await bench.records.exists(record)

    async def _find_recipes(self) -> None:
        """The creators first: they give a key, and take only records that others refer to. Then all the others."""
        bench, everything = self._bench, self._bench.records.entities
        searches = [RecipeSearch(bench, name, self._drafts) for name in bench.site.writes]
        referred_to = [each for each in everything if any(other.refers_to(each) for other in everything)]
        searches.sort(key=lambda each: len(each.inputs))
        for search in [each for each in searches if self._may_give_a_key(each.operation)]:
            found = await search.run(referred_to, _TRIALS_OF_A_CREATOR)
            if found and not found.write.failure:
                searches.remove(search)
                await self._classify(found)
        # A commit may be refused until it is known how to add a line, so what only seemed right is tried again.
        for is_last in (False, True):
            for search in searches[::-1]:
                found = await search.run(everything)
                if found and (is_last or not found.write.failure or len(search.inputs) == 1):
                    searches.remove(search)
                    await self._classify(found)

    def _may_give_a_key(self, operation: str) -> bool:
        survey = self._bench.known.survey
        about_the_call = Counter(place.operation for place in survey.statuses.about_the_call)
        return survey.names.reply_outline(operation)[0] > max(about_the_call.values(), default=0)

    async def _classify(self, found: Found) -> None:
        """A write that makes a record is its creator, unless that record is a line of another that was made."""
        recipe, write = found.recipe, found.write
        made = None if write.failure else await made_by(self._bench, write)
        owner = next((self._drafts[entity] for entity in recipe.keys.values() if entity in self._drafts), None)
        if made and made[0].entity not in self._drafts and not (owner and owner.creator.keys):
            entity, source = made[0].entity, made[1]
            drafts = self._drafts[entity] = Drafts(self._bench, recipe, entity, source)
            await drafts.adopt_first(write)
        elif owner:
            await owner.add_follower(recipe, write)
            if not owner.creator.keys and recipe.codes_and_dates:  # a customer's status, say: old ones may differ
                self._updates.append(recipe)
        else:
            self._updates.append(recipe)
            await self._restore(recipe, write)

    async def _vary_drafts(self, drafts: Drafts, states: StateMap) -> None:
        bench, way = self._bench, states.way_to_commit()
        recipes = [drafts.creator, *(drafts.followers[name] for name in way)]
        entities = [each for each in _entities(recipes) if each is not drafts.entity]
        numbers = [place for recipe in recipes for place in recipe.numbers]
        commits = 0
        for choice in chain(
            variations.unusual_records(bench, entities), variations.numbers_past_limits(bench, entities, numbers)
        ):
            draft = await drafts.open(choice)
            if draft and way and await drafts.apply_all(draft, way[:-1]):
                commits += await drafts.apply(draft, way[-1], Watch.BEFORE if commits else Watch.AROUND)
            await states.tidy()

    async def _send_wrong_values(self, drafts: Drafts) -> None:
        for choice in variations.wrong_values(self._bench, drafts.creator, self._bench.usual_choice()):
            await drafts.open(choice)
        draft = await drafts.untouched() if drafts.followers else None
        if draft:
            for name, recipe in drafts.followers.items():
                for choice in variations.wrong_values(self._bench, recipe, draft.choice):
                    await drafts.apply(draft, name, Watch.BEFORE, choice)

    async def _vary_update(self, recipe: Recipe) -> None:
        """At first it is given what the record already holds, so that any change is its own doing."""
        bench, entities = self._bench, _entities([recipe])
        await self._update(recipe, variations.unusual_records(bench, entities))
        await self._update(recipe, (variations.another_code(bench, recipe) for _ in range(2)))
        await self._update(recipe, variations.numbers_past_limits(bench, entities, recipe.numbers))

    async def _update(self, recipe: Recipe, choices: Iterable[Choice]) -> None:
        for choice in choices:
            if write := await self._bench.send(recipe, choice):
                await self._restore(recipe, write)

    async def _restore(self, recipe: Recipe, write: Observation) -> None:
        """Where a field took the value of an input, send its old value in that input."""
        bench, old_values = self._bench, {}
        settings = {value: place for place, value in write.given.items() if place not in recipe.keys}
        for record, before in bench.before.items() if not write.failure else ():
            for column, now in bench.records.fields.get(record, {}).items():
                if now is not None and now in settings and before.get(column, now) != now:
                    old = bench.site.spelt(column, before[column])
                    old_values[settings[now]] = "" if old is None else old
        if old_values:
            await bench.send(recipe, Choice(values=bench.site.arguments_of(write) | old_values))


def _entities(recipes: Iterable[Recipe]) -> list[Entity]:
    return list(dict.fromkeys(entity for recipe in recipes for entity in recipe.keys.values()))
