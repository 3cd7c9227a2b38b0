"""Answer a request from a recording, and never with made-up data."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from bridge.backends.interface import CallError, Fault, Reply
from bridge.backends.soap.mock.envelopes import MockFault, MockResponse, PostedRequest, ReceivedCall, fault, read_call
from bridge.backends.soap.mock.reply_writer import rewrite_fault, rewrite_reply
from bridge.backends.soap.mock.request_reader import RequestReader
from bridge.backends.soap.service import Service
from bridge.errors import InvalidArguments, Json
from bridge.settings import LimitSettings

RecordedAnswers: TypeAlias = Callable[[str, dict[str, Json]], Reply | Fault]
"""Gives the next answer to an operation with these arguments, from any thread. Raises `MockFault` if it has none."""


class Replayer:
    def __init__(self, parts: Sequence[Service], limits: LimitSettings, recorded: RecordedAnswers) -> None:
        self._parts = {name: part for part in parts for name in part.bindings}
        self._limits = limits
        self._recorded = recorded
        self._reader = RequestReader(parts, limits, any_namespace=True)

    def answer(self, posted: PostedRequest, part: int) -> MockResponse:
        """A request that breaks the contract is answered too, if it was recorded."""
        version = posted.version
        try:
            call = read_call(posted)
            version, request = call.version, self._reader.read(call, posted, part)
            if request.arguments is None:
                raise MockFault(f"The request cannot be read as a call of {request.operation}.")
            return self._write(request.operation, self._recorded(request.operation, request.arguments), call)
        except MockFault as error:
            return fault(version, error)

    def _write(self, name: str, answer: Reply | Fault, call: ReceivedCall) -> MockResponse:
        contract, body = self._parts[name].contract, self._parts[name].bindings[name].output
        message = contract.operations[name].output
        try:
            if isinstance(answer, Fault):
                return rewrite_fault(contract, answer, call, self._limits, name)
            if message is None or body is None:
                return MockResponse(202, summary=name)
            return rewrite_reply(contract, message, body, answer, call, self._limits, name)
        except (ValueError, TypeError, LookupError, AttributeError, StopIteration, InvalidArguments, CallError):
            raise MockFault(f"The recorded answer to {name} cannot be written as XML.", "Server") from None
