"""Arguments for a read that refused made-up ones, with values taken from the replies of other reads."""

import re
from collections.abc import Iterator, Mapping

from bridge.contract.search import words
from bridge.errors import Json
from bridge.workbench.onboard.backend_kind import Results, Trial
from bridge.workbench.onboard.validation.replies import leaves

_OPAQUE = re.compile(r"(?:p|f|in|arg|param|parameter)_?\d+", re.IGNORECASE)


def borrowed(example: Mapping[str, Json], results: Results) -> Iterator[Trial]:
    """First by the names of the fields. Where those say nothing, like P1, with the first column of each list."""
    wanted = dict(leaves(example))
    for operation, result in results.items():
        offered = list(leaves(result))
        values = {path: found[0] for path in wanted if (found := _namesakes(path, offered))}
        if values:
            yield _trial(example, values, operation)
    first = next(iter(wanted), None)
    if first is not None and _OPAQUE.fullmatch(first.rpartition(".")[2]):
        for operation, result in results.items():
            key = next((value for path, value in leaves(result) if "[]" in path), None)
            if type(key) is type(wanted[first]):
                yield _trial(example, {first: key}, operation)


def _namesakes(path: str, offered: list[tuple[str, Json]]) -> list[Json]:
    """`customerId` goes with `CustomerID`, and with the `Id` of a `Customer`."""
    name = _spelling(path.rpartition(".")[2])
    return [value for place, value in offered if name in (_spelling(".".join(place.split(".")[-n:])) for n in (1, 2))]


def _spelling(text: str) -> list[str]:
    return [word.removesuffix("s") for word in words(text)]


def _trial(example: Mapping[str, Json], values: Mapping[str, Json], lender: str) -> Trial:
    return Trial(_filled(example, "", values), f"{', '.join(values)} from the reply of {lender}", private=True)


def _filled(value: Json, path: str, values: Mapping[str, Json]) -> Json:
    if isinstance(value, Mapping):
        return {key: _filled(item, f"{path}{'.' * bool(path)}{key}", values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, f"{path}[]", values) for item in value]
    if path not in values:
        return value
    return str(values[path]) if isinstance(value, str) else values[path]
