"""What each stage of exploring works with: the open operations, a way to call them, and what is known so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.workbench.explore.analysis.corpus import Corpus
from bridge.workbench.explore.analysis.links import is_token
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.calls.caller import Caller
from bridge.workbench.explore.calls.requests import Requests
from bridge.workbench.explore.findings import Place


@dataclass(frozen=True)
class Pool:
    """The values that were seen in one field, to be tried as arguments."""

    place: Place
    values: list[Value]
    """In order."""
    is_key: bool


class Site:
    def __init__(
        self,
        caller: Caller,
        corpus: Corpus,
        requests: Mapping[str, Requests],
        access: Mapping[str, Access],
        today: date,
    ) -> None:
        self.caller, self.requests, self.today = caller, requests, today
        self.reads = [name for name in requests if access[name] == "read"]
        self.writes = [name for name in requests if access[name] == "write"]
        self._corpus, self._access = corpus, access
        self._analysed = corpus.count
        self.known = Structure(corpus, access, today)

    def learn(self) -> None:
        """Bring `known` up to date."""
        if self._analysed != self._corpus.count:
            self._analysed = self._corpus.count
            self.known = Structure(self._corpus, self._access, self.today)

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

    def arguments_of(self, observation: Observation) -> dict[Place, Json]:
        """What a call was given beside blanks, as far as it can be given again."""
        inputs = {each.place for each in self.requests[observation.operation].inputs}
        given = observation.given.items()
        return {place: self.spelt(place, value) for place, value in given if value and place in inputs}

    def pools(self) -> list[Pool]:
        """The keys of records, then the other fields that could be identifiers or codes."""
        known, survey = self.known, self.known.survey
        pools = [Pool(each.keys[0], in_order(each.values), True) for each in known.links.entities]
        taken = {*known.links.entity_of, *known.dates, *known.amounts.places, *known.amounts.quantities}
        for group in known.groups:
            fields = [place for place in group if place in survey.table_of]
            values = survey.values(fields) - {0}
            if len(values) > 1 and not taken & set(group) and all(map(is_token, values)):
                pools.append(Pool(fields[0], in_order(values), False))
        return sorted(pools, key=lambda pool: (not pool.is_key, pool.place in known.codes))


def in_order(values: set[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def spread(values: list[Value], count: int) -> list[Value]:
    """Up to `count` of them, evenly spaced, from the last to the first."""
    steps = max(count - 1, 1)
    return list(dict.fromkeys(values[(len(values) - 1) * (steps - step) // steps] for step in range(count) if values))


def absent_like(example: Json, values: set[Value]) -> Json:
    """A value with the shape of the example that is not among `values`."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) == len(values):
        highest = max(numbers, default=0)
        widest = 10 ** len(str(example)) - 3
        number = widest if widest > 1.5 * highest else 10 * highest + 9997
        return number if isinstance(example, int) else str(number)
    for letter in "ZQJ":
        text = "".join("9" if each.isdigit() else letter if each.isalpha() else each for each in str(example))
        if text not in values:
            return text
    return f"{example}9"
