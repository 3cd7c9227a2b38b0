"""The stages of exploring with writes. New records come first, so that existing ones change as little as can be."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bridge.workbench.explore.analysis.links import Entity
from bridge.workbench.explore.analysis.observations import Observation, Value, comparable
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.history.records import RecordId
from bridge.workbench.explore.writes import variations
from bridge.workbench.explore.writes.bench import Bench, Choice, Recipe
from bridge.workbench.explore.writes.drafts import Drafts, made_by
from bridge.workbench.explore.writes.recipes import Found, RecipeSearch


async def explore_writes(site: Site) -> None:
    site.learn()
    await _Stages(Bench(site)).run()


class _Stages:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._caller = bench, bench.site.caller
        self._drafts: dict[Entity, Drafts] = {}
        self._own_keys: dict[Entity, Callable[[], Awaitable[Value | None]]] = {}
        self._updates: list[Recipe] = []

    async def run(self) -> None:
        await self._find_recipes()
        for drafts in self._drafts.values():
            self._caller.stage = "new records in each state"
            await drafts.try_reference()
            await drafts.walk()
            await drafts.tidy()
        # An update may mend the very state that draws a fault, so the faults are looked for first.
        for drafts in self._drafts.values():
            self._caller.stage = "causes of faults"
            await self._vary_drafts(drafts)
        for recipe in self._updates:
            self._caller.stage = "side effects"
            await self._vary_update(recipe)
        self._caller.stage = "wrong values"
        for drafts in self._drafts.values():
            await self._spoil_drafts(drafts)
        for recipe in self._updates:
            choice = self._bench.usual_choice()
            for values in variations.wrong_values(self._bench, recipe, choice):
                await self._update(recipe, replace(choice, values=values))
        self._caller.stage = "what is left"
        for record in self._bench.touched:
            if record.key in record.entity.values:
                await self._bench.exists(record)

    async def _find_recipes(self) -> None:
        """At first only with the records that others refer to, since a write that makes a record takes those."""
        bench = self._bench
        self._caller.stage = "arguments of writes"
        searches = sorted(
            (RecipeSearch(bench, name, self._own_keys) for name in bench.site.writes),
            key=lambda each: -len(each.inputs),
        )
        table_of = bench.known.survey.table_of
        keyed = {table_of[key]: entity for entity in bench.entities for key in entity.keys}
        referred_to = [
            e for e in bench.entities if any(keyed.get(table_of[p], e) is not e for p in e.places if p in table_of)
        ]
        passes = (
            (RecipeSearch.run, referred_to),
            (RecipeSearch.run, bench.entities),
            (RecipeSearch.run_without_assumptions, bench.entities),
        )
        for run, entities in passes:
            for search in list(searches):
                if found := await run(search, entities):
                    searches.remove(search)
                    await self._classify(found)

    async def _classify(self, found: Found) -> None:
        recipe, write = found.recipe, found.write
        made = None if write.failure else await made_by(self._bench, write)
        owners = [self._drafts[entity] for entity in recipe.records.values() if entity in self._drafts]
        if owners:
            owners[0].note(recipe, write)
        elif made and made[0] not in self._drafts:
            self._drafts[made[0]] = Drafts(self._bench, recipe, *made)
            self._own_keys[made[0]] = self._drafts[made[0]].untouched_key
            keys = {entity: write.given[place] for place, entity in recipe.records.items()}
            self._drafts[made[0]].adopt(write, replace(usual := self._bench.usual_choice(), keys=usual.keys | keys))
        else:
            self._updates.append(recipe)
            await self._restore(recipe, write)

    async def _vary_drafts(self, drafts: Drafts) -> None:
        bench, way = self._bench, drafts.way_to_commit()
        recipes = [drafts.creator, *(drafts.followers[name] for name in way)]
        for vary in (variations.with_unusual_records, variations.with_numbers_past_limits):
            for choice in vary(bench, recipes, drafts.entity):
                entities = [each for recipe in recipes for each in recipe.records.values() if each is not drafts.entity]
                await bench.look(
                    (RecordId(each, choice.keys[each]) for each in entities if each in choice.keys), rows=False
                )
                draft = await drafts.open(choice)
                for name in way if draft else ():
                    if draft and not await drafts.apply(draft, name, watched=False):
                        break
                await drafts.tidy([draft] if draft else [])

    async def _spoil_drafts(self, drafts: Drafts) -> None:
        bench = self._bench
        choice = bench.usual_choice()
        for values in variations.wrong_values(bench, drafts.creator, choice):
            await drafts.open(replace(choice, values=values))
        draft = await drafts.open(choice) if drafts.followers else None
        for name, recipe in drafts.followers.items() if draft else ():
            for values in variations.wrong_values(bench, recipe, draft.choice) if draft else ():
                if draft:
                    draft.choice.values = values
                    await drafts.apply(draft, name, watched=False)
                    draft.choice.values = {}
        await drafts.tidy()

    async def _vary_update(self, recipe: Recipe) -> None:
        """It is given what the record already holds wherever that is known, so that any change is its own doing."""
        bench = self._bench
        for choice in list(variations.with_unusual_records(bench, [recipe])):
            await self._update(recipe, choice)
        for _ in range(2):
            choice = bench.usual_choice()
            for values in list(variations.other_codes(bench, recipe, choice)) or [{}]:
                await self._update(recipe, replace(choice, values=values))
        for choice in list(variations.with_numbers_past_limits(bench, [recipe])):
            await self._update(recipe, choice)

    async def _update(self, recipe: Recipe, choice: Choice) -> None:
        write = await self._bench.send(recipe, choice)
        if write:
            await self._restore(recipe, write)

    async def _restore(self, recipe: Recipe, write: Observation) -> None:
        """Where a field took the value of an input, send its old value in that input."""
        bench = self._bench
        values = bench.site.arguments_of(write)
        old_values = {}
        for record in bench.named(recipe, values) if not write.failure else ():
            for field, now in bench.fields.get(record, {}).items():
                old = bench.before.get(record, {}).get(field, now)
                for place in (*recipe.like, *recipe.plain) if old != now else ():
                    if comparable(values.get(place, 0)) == now:
                        old_values[place] = bench.site.spelt(field, old) or ""
        if old_values:
            await bench.send(recipe, Choice(values=values | old_values))
