"""Failures that a backend reports inside a normal reply, turned into the faults that they are."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bridge.backends.interface import Backend, Deadline, Fault, Reply
from bridge.errors import Json
from bridge.settings import Settings


@dataclass(frozen=True, slots=True)
class FailureWhen:
    path: str
    """Keys of the result with dots between them. A list on the way stands for each of its items."""
    values: Sequence[str | int | bool]

    def fault(self, reply: Reply) -> Fault | None:
        failing = set(map(_spelling, self.values))
        found = [None if value is None else _spelling(value) for value in _values(reply.result, self.path)]
        if not (failed := [value for value in found if value in failing]):
            return None
        # Where only some items of a batch failed, the rest may have been applied: that is no clean refusal.
        partly = "" if len(failed) == len(found) else f" in {len(failed)} of {len(found)} places"
        text = f"{self.path} is {failed[0]}{partly}"
        return Fault(str(failed[0]), text, blame="server" if partly else "client", detail=reply.result)


def failure_rules(settings: Settings) -> dict[str, FailureWhen]:
    return {
        name: FailureWhen(rule.path, rule.values)
        for name, operation in settings.operations.items()
        if (rule := operation.failure_when)
    }


class DeclaredFailures:
    def __init__(self, backend: Backend, rules: Mapping[str, FailureWhen]) -> None:
        self._backend = backend
        self._rules = rules

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return self._backend.check(operation, arguments)

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        reply = await self._backend.call(operation, arguments, deadline)
        if (rule := self._rules.get(operation)) and (fault := rule.fault(reply)):
            raise fault
        return reply


def _spelling(value: Json) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def _values(value: Json, path: str) -> Iterator[Json]:
    """None for each place where the path leads nowhere."""
    if isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict) and (key := next((k for k in value if f"{path}.".startswith(f"{k}.")), None)):
        yield from _values(value[key], path[len(key) + 1 :])
    else:
        yield None
