"""Find the recorded answer to a request."""

import json
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from bridge.backends.interface import Fault, Reply
from bridge.backends.soap.mock.envelopes import MockFault
from bridge.backends.soap.secrets.masking import MASK
from bridge.contract.model import Contract
from bridge.contract.values.canonical import canonical_arguments
from bridge.contract.values.lexical import to_text
from bridge.errors import Json
from bridge.testing.recording import Place, values_by_place
from bridge.workbench.recording.call import RecordedCall
from bridge.workbench.recording.masking import CallMasker, KnownSecrets

_Values: TypeAlias = dict[Place, str]
_Key: TypeAlias = tuple[str, frozenset[Place], frozenset[tuple[Place, str]]]
"""An operation, the places that were masked, and the values at the others."""


class Replay:
    """A request that was recorded several times gets its answers in their order, and then the last one again."""

    def __init__(self, calls: Iterable[RecordedCall], contract: Contract, known: KnownSecrets) -> None:
        self._contract = contract
        self._masker = CallMasker(known)
        self._answers: list[str] = []
        """As JSON, which takes a fraction of the memory."""
        self._positions: dict[_Key, list[int]] = {}
        self._masked: dict[str, set[frozenset[Place]]] = {}
        self._asked: Counter[tuple[_Key, ...]] = Counter()
        self._lock = threading.Lock()
        self.unknown: Counter[str] = Counter()
        """The recorded calls of operations that the contract lacks."""
        for call in calls:
            if call.operation in contract.operations:
                self._add(call)
            else:
                self.unknown[call.operation] += 1

    def __len__(self) -> int:
        return len(self._answers)

    def answer(self, operation: str, arguments: dict[str, Json]) -> Reply | Fault:
        """Raises `MockFault`, whose text quotes no value."""
        if operation not in self._masked:
            raise MockFault(f"The recording has no call of {operation}.")
        values = self._values(operation, arguments)
        candidates = (_key(operation, masked, values) for masked in self._masked[operation])
        keys = tuple(key for key in candidates if key in self._positions)
        if not keys:
            raise MockFault(f"The recording has no call of {operation} with these arguments.")
        positions = (
            self._positions[keys[0]] if len(keys) == 1 else sorted(chain(*map(self._positions.__getitem__, keys)))
        )
        with self._lock:
            position = positions[min(self._asked[keys], len(positions) - 1)]
            self._asked[keys] += 1
        call = RecordedCall.from_json(json.loads(self._answers[position]))
        if call.fault is None:
            return Reply(call.result, headers=call.headers)
        code, *subcodes = *call.fault.parents, call.fault.code
        return Fault(code, call.fault.text, blame="server", subcodes=tuple(subcodes), detail=call.fault.detail)

    def _add(self, call: RecordedCall) -> None:
        masked = frozenset(place for place, value in values_by_place(call.arguments).items() if value == MASK)
        self._masked.setdefault(call.operation, set()).add(masked)
        key = _key(call.operation, masked, self._values(call.operation, call.arguments))
        self._positions.setdefault(key, []).append(len(self._answers))
        self._answers.append(json.dumps(replace(call, arguments={}).to_json()))

    def _values(self, operation: str, arguments: dict[str, Json]) -> _Values:
        """What is compared: each value but for secrets and hidden fields, in the form that its spellings share."""
        arguments = self._masker.mask_fields(operation, arguments)
        with suppress(ValueError):  # a value that breaks its type
            arguments = canonical_arguments(self._contract, self._contract.operations[operation].input, arguments)
        return {place: to_text(value) for place, value in values_by_place(arguments).items() if value != MASK}


def _key(operation: str, masked: frozenset[Place], values: _Values) -> _Key:
    return operation, masked, frozenset(each for each in values.items() if each[0] not in masked)
