"""From a request to the operation that it calls, and to a made-up reply that the contract accepts."""

from collections.abc import Collection
from functools import lru_cache
from urllib.parse import unquote

from bridge.backends.interface import CallError
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.mock.envelopes import (
    MockResponse,
    Posted,
    ReceivedCall,
    Refusal,
    empty_reply,
    fault,
    read_call,
    sealed,
)
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.request_writer import write_message
from bridge.backends.soap.service import Service
from bridge.backends.soap.wire.transport import Response
from bridge.contract import keys
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.model import Message
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json
from bridge.settings.size_limits import SizeLimits

_SIZES = (4_000, 20_000, 200_000)
"""Characters of JSON. A reply gets the first of these in which it can hold any data."""


class Responder:
    def __init__(self, service: Service, versions: Collection[str], limits: SizeLimits) -> None:
        """`versions` are the envelope namespaces for which the WSDL has a binding."""
        self._contract = service.contract
        self._bindings = service.bindings
        self._versions = versions
        self._limits = limits
        self._shapes = TypeLookups(service.contract)
        self._checker = Checker(service.contract, limits.nesting)
        self._value = lru_cache(maxsize=None)(self._made_up)
        self._by_first: dict[str | None, list[str]] = {}
        for name in service.bindings:
            for first in self._openings(name):
                self._by_first.setdefault(first, []).append(name)

    def answer(self, posted: Posted) -> MockResponse:
        version = posted.version
        try:
            call = read_call(posted)
            if call.version not in self._versions:
                version = ns.ENVELOPE_11  # which either side can read
                raise Refusal("The WSDL has no binding for this version of SOAP.", "VersionMismatch")
            version = call.version
            return self._reply(self._called(call, posted), call)
        except Refusal as refusal:
            return fault(version, refusal)

    def _openings(self, name: str) -> list[str | None]:
        """What the Body of a request for this operation may start with."""
        if element := self._bindings[name].input.element:
            return [element.name]
        return [part.name for part in self._contract.record(self._contract.operations[name].input.type).fields] or [
            None
        ]

    def _called(self, call: ReceivedCall, posted: Posted) -> str:
        """Operations may share a request element. The action tells them apart or, failing that, the content."""
        if not (names := self._by_first.get(call.first)):
            held = f"the element {call.first}" if call.first else "an empty Body"
            raise Refusal(f"No operation of this service takes {held}.")
        by_action = [name for name in names if call.action in self._actions(name)]
        complaints = []
        for name in by_action or names:
            if not (problems := self._problems(name, posted)):
                return name
            complaints.append(f"The request does not fit {name}: {'; '.join(problems[:5])}")
        raise Refusal(complaints[0])

    def _actions(self, name: str) -> set[str]:
        binding = self._bindings[name]
        return {unquote(binding.action), unquote(binding.addressing_action or binding.action)}

    def _problems(self, name: str, posted: Posted) -> list[str]:
        """The decoder finds whether the request departs from the contract, and the checker says it better."""
        message, body = self._contract.operations[name].input, self._bindings[name].input
        as_response = Response(200, {"content-type": posted.content_type}, posted.body, "")
        try:
            read = read_reply(as_response, message, body, self._shapes, self._limits)
            if read.warnings and not self._bindings[name].input.boxed:
                self._checker.check(message, read.result)
        except CallError as error:
            return [str(error)]
        except InvalidArguments as error:
            return error.problems
        return read.warnings

    def _reply(self, name: str, call: ReceivedCall) -> MockResponse:
        message, body = self._contract.operations[name].output, self._bindings[name].output
        if message is None or body is None:
            return MockResponse(202, summary=name)
        try:
            value = self._value(message)
        except (Unsatisfiable, InvalidArguments) as error:
            raise Refusal(f"The mock cannot make up a reply to {name}: {error}.", "Server") from None
        envelope = empty_reply(call)
        write_message(self._contract, message, body, value, envelope)
        return sealed(envelope, name)

    def _made_up(self, message: Message) -> Json:
        for size in _SIZES:
            if _holds_data(value := example(self._contract, message, full=True, size=size)):
                break
        return self._checker.check(message, value)


def _holds_data(value: Json) -> bool:
    if isinstance(value, dict):
        return any(_holds_data(item) for key, item in value.items() if key not in (keys.TYPE, keys.HEADERS))
    return any(map(_holds_data, value)) if isinstance(value, list) else value not in (None, "")
