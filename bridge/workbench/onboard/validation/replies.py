"""What the replies of a trial run hold."""

import re
from collections.abc import Iterator

from bridge.contract.model import Contract, Operation
from bridge.contract.outline import outline
from bridge.errors import Json

_ROWS_READ = 50
_FAILURE = re.compile(r"error|fail(ed|ure)?|denied|unauthori[sz]ed", re.IGNORECASE)


def leaves(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each single value with its path, spelt as `outline` spells it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}{'.' * bool(path)}{key}")
    elif isinstance(value, list):
        for item in value[:_ROWS_READ]:
            yield from leaves(item, f"{path}[]")
    elif value is not None and value != "":
        yield path, value


def failure_sign(result: Json) -> str | None:
    """A field near the top of a normal reply that reads like a failure, as a clause."""
    for path, value in leaves(result):
        said = _FAILURE.fullmatch(value) if isinstance(value, str) else value is False and "success" in path.lower()
        if said and path.count(".") < 3:
            return f"{path} is {str(value).lower()}"
    return None


def has_data(contract: Contract, operation: Operation, result: Json) -> bool:
    """An empty list is no data, and neither is the zero or the "no more rows" beside it."""
    gives_list = any(member.repeats for _, member in outline(contract, operation.output))
    return any(not gives_list or "[]" in path or value not in (0, "0", "N") for path, value in leaves(result))
