"""Inspect the replies of trial calls: their values, whether they hold data, and whether they report a failure."""

import re
from collections.abc import Iterator

from bridge.contract.model import Contract, Operation
from bridge.contract.outline import outline
from bridge.errors import Json

_MAX_ROWS = 50
_FAILURE = re.compile(r"error|fail(ed|ure)?|denied|unauthori[sz]ed", re.IGNORECASE)


def leaves(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each non-empty scalar with its path, such as `orders[].id`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value[:_MAX_ROWS]:
            yield from leaves(item, f"{path}[]")
    elif value is not None and value != "":
        yield path, value


def failure_sign(result: Json) -> str | None:
    """Words such as `status is error`, if a field near the top of a normal reply looks like a failure."""
    for path, value in leaves(result):
        is_failure_word = isinstance(value, str) and _FAILURE.fullmatch(value)
        is_false_success = value is False and "success" in path.lower()
        if (is_failure_word or is_false_success) and path.count(".") < 3:
            return f"{path} is {str(value).lower()}"
    return None


def has_data(contract: Contract, operation: Operation, result: Json) -> bool:
    """Whether a result holds data. An empty list does not, nor does the zero or "no more rows" flag beside it."""
    gives_list = any(member.repeats for _, member in outline(contract, operation.output))
    return any(not gives_list or "[]" in path or value not in (0, "0", "N") for path, value in leaves(result))
