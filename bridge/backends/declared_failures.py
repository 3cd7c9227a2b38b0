"""The `failure_when` setting: turns a failure that is reported inside a normal reply into a `Fault`."""

import json
from collections.abc import Iterator

from bridge.backends.interface import Fault, Reply
from bridge.errors import Json
from bridge.settings import FailureSettings


def declared_failure(rule: FailureSettings | None, reply: Reply) -> Fault | None:
    """The fault that the reply reports, if any. A list on the rule's path stands for each of its items."""
    if rule is None:
        return None
    failing = set(map(_as_text, rule.values))
    found = list(_values_at(reply.result, rule.path))
    failed = [_as_text(value) for value in found if value is not None and _as_text(value) in failing]
    if not failed:
        return None
    text = f"{rule.path} is {failed[0]}"
    if len(failed) == len(found):
        return Fault(failed[0], text, blame="client", detail=reply.result)
    # Only some items of a batch failed, so the rest may have been applied: this is not a clean refusal.
    return Fault(failed[0], f"{text} in {len(failed)} of {len(found)} places", blame="server", detail=reply.result)


def _as_text(value: Json) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def _values_at(value: Json, path: str) -> Iterator[Json]:
    """Every value that `path` leads to, and None for each branch in which it leads nowhere."""
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, path)
    elif not path:
        yield value
    else:
        keys = value if isinstance(value, dict) else ()
        key = next((key for key in keys if f"{path}.".startswith(f"{key}.")), None)  # a key may itself hold dots
        yield from _values_at(value[key], path[len(key) + 1 :]) if key else [None]
