"""Find arguments for which each read gives data: blanks, then values that other reads gave, then guesses."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice, permutations, zip_longest

from bridge.errors import Json
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.calls.values import Pool
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.names import are_alike

Attempt = dict[Place, Json]

_FILLINGS = 8
_ATTEMPTS_WITH_SEEN_VALUES = 50
_GUESSES = (1, "A", "*", "%", 2, 10, 100, 101, 1000, 1001, 10_000, 10_001, 100_001, "001", "0001", 99_999_999)
_A_PAGE = 10


async def with_blanks(site: Site) -> None:
    """Blanks and the requests that a person saved first. Then a 1 where one is required, as a page number wants."""
    site.caller.stage = "empty arguments"
    for operation in site.reads:
        await site.read(operation, {})
    for call in (each for each in site.known.survey.corpus.unanswered if each.operation in site.reads):
        arguments = site.requests[call.operation].checked(call.arguments)
        if arguments is not None:
            await site.caller.read(call.operation, arguments)
    site.learn()
    await _try_in_turn(site, {name: _fillings(_required(site, name)) for name in _closed(site)})


async def with_seen_values(site: Site) -> None:
    site.caller.stage = "values from other reads"
    pools = site.pools()
    attempts = {name: islice(_from_pools(site, name, pools), _ATTEMPTS_WITH_SEEN_VALUES) for name in _closed(site)}
    await _try_in_turn(site, attempts)


async def with_guesses(site: Site) -> None:
    """Guess at keys, for a table that nothing lists and nothing refers to."""
    site.caller.stage = "usual first keys"
    await _try_in_turn(site, {name: _guesses(site, name) for name in _closed(site)})


async def _try_in_turn(site: Site, attempts: Mapping[str, Iterable[Attempt]]) -> None:
    """Each operation's first attempt, then each one's second, so that a small budget is shared."""
    opened: set[str] = set()
    for turn in zip_longest(*attempts.values()):
        for operation, attempt in zip(attempts, turn, strict=True):
            answer = None if attempt is None or operation in opened else await site.finds(operation, attempt)
            if not answer or not attempt:
                continue
            opened.add(operation)
            if sum(row.parent is answer.top for row in answer.rows()) == 1:  # a 1 may have set the size of a page
                for place in (place for place, value in attempt.items() if value == 1):
                    await site.read(operation, {**attempt, place: _A_PAGE})
    site.learn()


def _closed(site: Site) -> list[str]:
    return [name for name in site.reads if not site.known.survey.answered(name)]


def _required(site: Site, operation: str) -> list[Input]:
    return [each for each in site.requests[operation].inputs if each.required and (each.is_number or each.is_text)]


def _fillings(inputs: list[Input]) -> Iterator[Attempt]:
    """A 1 in each choice of the inputs, the smaller choices and the numbers first, and at last in all numbers."""
    places = [each.place for each in sorted(inputs, key=lambda each: not each.is_number)]
    numbers = tuple(each.place for each in inputs if each.is_number)
    choices = (chosen for size in range(1, len(places) + 1) for chosen in combinations(places, size))
    for chosen in dict.fromkeys(filter(None, [*islice(choices, _FILLINGS - 1), numbers])):
        yield dict.fromkeys(chosen, 1)


def _from_pools(site: Site, operation: str, pools: list[Pool]) -> Iterator[Attempt]:
    """The values that each pool had first, so that a later round repeats no attempt with another value."""
    requests, required = site.requests[operation], _required(site, operation)

    def attempt(target: Input, pool: Pool, nth: int = 0) -> Attempt:
        return {target.place: site.spelt(pool.place, pool.first[nth % len(pool.first)])}

    def rank(target: Input, pool: Pool) -> tuple[bool, ...]:
        """A service may need an input that its contract calls optional."""
        is_same_type = isinstance(site.example_of(pool.place), int) == target.is_number
        return are_alike(target.place, pool.place), target.required or not required, pool.is_key, is_same_type

    pairs = [(each, pool) for pool in pools for each in requests.inputs if requests.build(attempt(each, pool))]
    pairs.sort(key=lambda pair: rank(*pair), reverse=True)
    likely = [(each, pool) for each, pool in pairs if pool.is_key or are_alike(each.place, pool.place)]
    yield from (attempt(*pair) for pair in likely[:12])
    yield from _from_one_row(site, required)
    for target, pool in likely[:6]:
        others = [each for each in required if each is not target]
        yield from (attempt(target, pool) | filling for filling in islice(_fillings(others), 3))
    yield from [attempt(*pair) for pair in pairs if pair not in likely][:15]
    for nth in (1, 2):  # the first record may have had no rows
        yield from (attempt(target, pool, nth) for target, pool in likely[:4])


def _from_one_row(site: Site, required: list[Input]) -> Iterator[Attempt]:
    """For a key of two parts: two values that came together, best a record's key and the number of one of its rows."""
    known = site.known
    lists = [table for table in known.survey.tables.values() if table.is_list and len(required) == 2]
    for table in sorted(lists, key=lambda table: not table.rows[0].observation.filled_inputs)[:3]:
        row = table.rows[0]
        values = row.observation.filled_inputs | row.values
        parts = [place for place in values if place in known.links.entity_of or place in table.ordered_by]
        parts.sort(key=lambda place: (place.side == "out", place in known.dates))
        for pair in permutations(parts[:3], 2):
            yield {each.place: site.spelt(place, values[place]) for each, place in zip(required, pair, strict=True)}


def _guesses(site: Site, operation: str) -> Iterator[Attempt]:
    """Guessed values for each input: alone, and with a 1 in the other numbers that are required."""
    targets = sorted(site.requests[operation].inputs, key=lambda each: not each.required)[:3]
    ones = {each.place: 1 for each in _required(site, operation) if each.is_number}
    attempts: list[Attempt] = [{each.place: choice} for each in targets for choice in each.scalar.choices[:5]]
    for attempt in attempts + [{each.place: guess} for guess in _GUESSES for each in targets]:
        yield attempt
        if ones.keys() - attempt.keys():
            yield ones | attempt
