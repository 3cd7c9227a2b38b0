"""Inspect the replies of trial calls: their values, whether they hold data, and whether they report a failure."""

import re

from bridge.contract.model import Contract, Operation
from bridge.contract.outline import outline
from bridge.errors import Json
from bridge.json_values import leaves

_FAILURE = re.compile(r"error|fail(ed|ure)?|denied|unauthori[sz]ed", re.IGNORECASE)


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
