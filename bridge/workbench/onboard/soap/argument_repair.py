"""Find arguments for a read that refused generated ones, by taking values from the replies of other reads."""

import re
from collections.abc import Iterator, Mapping

from bridge.contract.search import words
from bridge.errors import Json
from bridge.json_values import leaves
from bridge.workbench.onboard.backend_kind import Results, Trial

_MEANINGLESS_NAME = re.compile(r"(?:p|f|in|arg|param|parameter)_?\d+", re.IGNORECASE)


def trials_from_replies(example: Mapping[str, Json], results: Results) -> Iterator[Trial]:
    """Trials that fill `example` with values from `results`, matched by field name.

    If the first field has a meaningless name such as P1, it is also tried with the first value of each reply's list.
    """
    wanted = dict(leaves(example))
    for operation, result in results.items():
        offered = list(leaves(result))
        matches = {path: _values_named_like(path, offered) for path in wanted}
        values = {path: found[0] for path, found in matches.items() if found}
        if values:
            yield _trial(example, values, operation)
    first = next(iter(wanted), None)
    if first is not None and _MEANINGLESS_NAME.fullmatch(first.rpartition(".")[2]):
        for operation, result in results.items():
            key = next((value for path, value in leaves(result) if "[]" in path), None)
            if type(key) is type(wanted[first]):
                yield _trial(example, {first: key}, operation)


def _values_named_like(path: str, offered: list[tuple[str, Json]]) -> list[Json]:
    """The offered values whose name fits: `customerId` fits `CustomerID`, and the `Id` of a `Customer`."""
    name = _singular_words(path.rpartition(".")[2])
    return [
        value for place, value in offered if name in (_singular_words(".".join(place.split(".")[-n:])) for n in (1, 2))
    ]


def _singular_words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in words(text)]


def _trial(example: Mapping[str, Json], values: Mapping[str, Json], source_operation: str) -> Trial:
    return Trial(
        _with_values(example, "", values), f"{', '.join(values)} from the reply of {source_operation}", private=True
    )


def _with_values(value: Json, path: str, values: Mapping[str, Json]) -> Json:
    if isinstance(value, Mapping):
        return {key: _with_values(item, f"{path}.{key}" if path else key, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_values(item, f"{path}[]", values) for item in value]
    if path not in values:
        return value
    return str(values[path]) if isinstance(value, str) else values[path]
