"""Find arguments for which each read gives data: blanks, then values that other reads gave, then guesses."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice, zip_longest

from bridge.errors import Json
from bridge.workbench.explore.analysis.names import are_alike
from bridge.workbench.explore.calls.requests import Input
from bridge.workbench.explore.calls.site import Site
from bridge.workbench.explore.calls.values import Pool, spread
from bridge.workbench.explore.findings import Place

Attempt = dict[Place, Json]

_FILLINGS = 8
_ATTEMPTS_WITH_SEEN_VALUES = 40
_GUESSES = (2, 10, 100, 101, 1000, 1001, 10_000, 10_001, 100_001, "*", "%", "A", "001", "0001", 99_999_999)
_A_PAGE = 10


async def with_blanks(site: Site) -> None:
    """Blanks first. Then a 1 where one is required, as a page number or a small key wants."""
    site.caller.stage = "empty arguments"
    for operation in site.reads:
        await site.read(operation, {})
    site.learn()
    await _try_in_turn(site, {name: _fillings(_required(site, name)) for name in _closed(site)})


async def with_seen_values(site: Site) -> None:
    site.caller.stage = "values from other reads"
    pools = site.pools()
    attempts = {name: islice(_from_pools(site, name, pools), _ATTEMPTS_WITH_SEEN_VALUES) for name in _closed(site)}
    await _try_in_turn(site, attempts)


async def with_guesses(site: Site) -> None:
    """For a table that nothing lists and nothing refers to."""
    site.caller.stage = "usual first keys"
    await _try_in_turn(site, {name: _guesses(_targets(site, name)[:2]) for name in _closed(site)})


async def _try_in_turn(site: Site, attempts: Mapping[str, Iterable[Attempt]]) -> None:
    """Each operation's first attempt, then each one's second, so that a small budget is shared."""
    opened: set[str] = set()
    for turn in zip_longest(*attempts.values()):
        for operation, attempt in zip(attempts, turn, strict=True):
            if attempt is not None and operation not in opened and (answer := await site.finds(operation, attempt)):
                opened.add(operation)
                if sum(1 for row in answer.rows() if row.parent is answer.top) == 1:  # a 1 may have set the size
                    for place in (place for place, value in attempt.items() if value == 1):
                        await site.read(operation, {**attempt, place: _A_PAGE})
    site.learn()


def _closed(site: Site) -> list[str]:
    return [name for name in site.reads if not site.known.survey.answered(name)]


def _required(site: Site, operation: str) -> list[Input]:
    return [each for each in site.requests[operation].inputs if each.required and (each.is_number or each.is_text)]


def _targets(site: Site, operation: str) -> list[Input]:
    """The required inputs first. A service may need one that its contract calls optional."""
    return sorted(site.requests[operation].inputs, key=lambda each: not each.required)


def _fillings(inputs: list[Input]) -> Iterator[Attempt]:
    """A 1 in each choice of the inputs, the smaller choices and the numbers first."""
    places = [each.place for each in sorted(inputs, key=lambda each: not each.is_number)]
    numbers = tuple(each.place for each in inputs if each.is_number)
    choices = (chosen for size in range(1, len(places) + 1) for chosen in combinations(places, size))
    for chosen in dict.fromkeys(filter(None, [*islice(choices, _FILLINGS - 1), numbers])):
        yield dict.fromkeys(chosen, 1)


def _from_pools(site: Site, operation: str, pools: list[Pool]) -> Iterator[Attempt]:
    required = _required(site, operation)
    pairs = [(each, pool) for pool in pools for each in _targets(site, operation) if _suits(site, each, pool)]
    pairs.sort(key=lambda pair: _rank(site, pair[0], pair[1], bool(required)))
    likely = [(each, pool) for each, pool in pairs if pool.is_key or are_alike(each.place, pool.place)]

    def attempts(chosen: list[tuple[Input, Pool]], position: int, fill: bool) -> Iterator[Attempt]:
        for each, pool in chosen:
            value = {
                each.place: site.spelt(pool.place, spread(pool.values, 4)[::-1][position % min(4, len(pool.values))])
            }
            others = [other for other in required if other is not each]
            yield from (value | filling for filling in (islice(_fillings(others), 3) if fill else [{}]))

    yield from attempts(likely[:12], 1, False)
    yield from attempts(likely[:6], 1, True)
    yield from attempts([pair for pair in pairs if pair not in likely][:10], 1, False)
    yield from _from_one_row(site, required)
    for position in (2, 0):  # the first record that was tried may have had no rows
        yield from attempts(likely[:6], position, False)


def _from_one_row(site: Site, required: list[Input]) -> Iterator[Attempt]:
    """For a key of two parts: two values that came together."""
    known = site.known
    for table in known.survey.tables.values() if len(required) == 2 else ():
        row = table.rows[0]
        values = row.observation.given | row.values
        parts = [place for place in values if place in known.links.entity_of or place in known.codes][:4]
        for first, second in (pair for each in combinations(parts, 2) for pair in (each, each[::-1])):
            yield {
                required[0].place: site.spelt(first, values[first]),
                required[1].place: site.spelt(second, values[second]),
            }


def _suits(site: Site, target: Input, pool: Pool) -> bool:
    return (
        site.requests[target.place.operation].build({target.place: site.spelt(pool.place, pool.values[0])}) is not None
    )


def _rank(site: Site, target: Input, pool: Pool, has_required: bool) -> tuple[bool, ...]:
    is_same_type = isinstance(site.spelt(pool.place, pool.values[0]), int) == target.is_number
    return (
        not are_alike(target.place, pool.place),
        has_required and not target.required,
        not pool.is_key,
        not is_same_type,
    )


def _guesses(targets: list[Input]) -> Iterator[Attempt]:
    for target in targets:
        yield from ({target.place: choice} for choice in target.scalar.choices[:5])
    for guess in (1, *_GUESSES):
        yield from ({target.place: guess} for target in targets)
