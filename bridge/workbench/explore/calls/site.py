"""What each stage of exploring works with: the open operations, a way to call them, and what is known so far."""

from collections.abc import Mapping
from datetime import date
from itertools import islice

from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.workbench.explore.analysis.entities import Entity
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.calls.caller import Caller
from bridge.workbench.explore.calls.requests import Requests
from bridge.workbench.explore.calls.values import Pool, in_order
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.observations import Observation, Value, is_token


class Site:
    """`requests` has the operations that may be called."""

    def __init__(
        self,
        caller: Caller,
        corpus: Corpus,
        requests: Mapping[str, Requests],
        access: Mapping[str, Access],
        today: date,
    ) -> None:
        self.caller, self.requests = caller, requests
        self.reads = [name for name in requests if access[name] == "read"]
        self.writes = [name for name in requests if access[name] == "write"]
        self._corpus, self._access, self._today = corpus, access, today
        self._analysed = corpus.count
        self.known = Structure(corpus, access, today)

    def learn(self) -> None:
        """Bring `known` up to date."""
        if self._analysed != self._corpus.count:
            self._analysed = self._corpus.count
            self.known = Structure(self._corpus, self._access, self._today)

    async def read(self, operation: str, values: Mapping[Place, Json], *, again: bool = False) -> Observation | None:
        """None if the contract does not allow the values, or no answer came."""
        arguments = self.requests[operation].build(values)
        answer = None if arguments is None else await self.caller.read(operation, arguments, again=again)
        if answer:
            self.known.survey.statuses.judge(answer)
        return answer

    async def finds(self, operation: str, values: Mapping[Place, Json]) -> Observation | None:
        """The answer if it has data."""
        answer = await self.read(operation, values)
        return answer if answer and answer.has_data else None

    def spelt(self, place: Place, value: Value | None) -> Json:
        return self.known.survey.spelling(place, value)

    def spelt_key(self, entity: Entity, key: Value) -> Json:
        """A key that no read has shown is padded as the lowest known one is."""
        example = self.spelt(entity.keys[0], entity.numbers[0]) if entity.numbers else None
        if isinstance(example, str) and example.startswith("0"):
            return str(key).zfill(len(example))
        return self.spelt(entity.keys[0], key)

    def example_of(self, place: Place) -> Json:
        return self.spelt(place, self.pool(place).first[0])

    def arguments_of(self, observation: Observation) -> dict[Place, Json]:
        """What a call was given beside blanks, as far as it can be given again."""
        inputs = {each.place for each in self.requests[observation.operation].inputs}
        given = observation.filled_inputs.items()
        return {place: self.spelt(place, value) for place, value in given if place in inputs}

    def paging_inputs(self, operation: str) -> tuple[Place, ...]:
        return self.known.paging[operation].inputs if operation in self.known.paging else ()

    def pool(self, place: Place) -> Pool:
        """The values of a field, or the keys of an entity."""
        links, survey = self.known.links, self.known.survey
        values = links.entity_of[place].values if links.is_key(place) else survey.values([place])
        as_seen = survey.table_of[place].counts[place] if place in survey.table_of else links.entity_of[place].records
        values = values - {0} or values
        return Pool(place, in_order(values), list(islice(filter(values.__contains__, as_seen), 3)), links.is_key(place))

    def pools(self) -> list[Pool]:
        """The keys of records, then the other fields that could be identifiers, then the codes."""
        known = self.known
        pools = [self.pool(entity.keys[0]) for entity in known.links.entities]
        taken = {
            *known.links.entity_of,
            *known.dates,
            *known.amounts.places,
            *known.amounts.quantities,
            *known.about_paging,
        }
        for group in (group for group in known.groups if taken.isdisjoint(group)):
            others = map(self.pool, known.survey.fields_in(group)[:1])
            pools += [pool for pool in others if len(pool.values) > 1 and all(map(is_token, pool.values))]
        return sorted(pools, key=lambda pool: (not pool.is_key, pool.place in known.codes, not self._repeats(pool)))

    def _repeats(self, pool: Pool) -> bool:
        """Whether its values repeat, as those of a reference do and phone numbers do not."""
        table = self.known.survey.table_of.get(pool.place)
        return table is not None and len(pool.values) < 0.9 * table.counts[pool.place].total()
