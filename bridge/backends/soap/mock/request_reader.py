"""Find the operation that a request calls, and decode its arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import unquote

from bridge.backends.interface import CallError, Reply
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.mock.envelopes import MockFault, PostedRequest, ReceivedCall
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.service import Service
from bridge.backends.soap.wire.messages import Response
from bridge.contract import keys
from bridge.contract.model import Contract, Message
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json
from bridge.settings import LimitSettings


@dataclass(frozen=True, slots=True)
class DecodedRequest:
    operation: str
    arguments: dict[str, Json] | None
    """As a generated tool takes them, with whatever departs from the contract kept. None if it cannot be decoded."""
    problems: Sequence[str] = ()
    """How it departs from the contract. They quote its values."""


class RequestReader:
    def __init__(self, parts: Sequence[Service], limits: LimitSettings, *, any_namespace: bool = False) -> None:
        """With `any_namespace`, an element is also known by its local name alone, as many servers know it."""
        self._parts = {name: part for part in parts for name in part.bindings}
        self._limits = limits
        self._harmless = cache(self._harmless_warnings)
        self.lookups: dict[str, TypeLookups] = {}
        """Those of each operation's WSDL."""
        self._by_first_element: dict[str | None, list[str]] = {}
        self._by_local_name: dict[str, list[str]] = {}
        for part in parts:
            self.lookups |= dict.fromkeys(part.bindings, TypeLookups(part.contract))
            for name in part.bindings:
                for first_element in _first_elements(part, name):
                    self._by_first_element.setdefault(first_element, []).append(name)
                    if first_element and any_namespace:
                        self._by_local_name.setdefault(keys.local_name(first_element), []).append(name)

    def read(self, call: ReceivedCall, posted: PostedRequest, part: int = 0) -> DecodedRequest:
        """Raises `MockFault` if no operation takes the request's element.

        If several do, the action decides, then the content, and then which WSDL is number `part`.
        """
        first = call.first_element
        names = self._by_first_element.get(first) or self._by_local_name.get(keys.local_name(first or ""))
        if not names:
            content = f"the element {first}" if first else "an empty Body"
            raise MockFault(f"No operation of this service takes {content}.")
        if len(names) > 1:
            names = [name for name in names if call.action in self._actions(name)] or names
            names = sorted(names, key=lambda name: self._parts[name].bindings[name].part != part)
        mismatches = []
        for name in names:
            request = self._decode(name, posted)
            if not request.problems:
                return request
            mismatches.append(request)
        return mismatches[0]

    def _actions(self, name: str) -> set[str]:
        binding = self._parts[name].bindings[name]
        return {unquote(binding.action), unquote(binding.addressing_action or binding.action)}

    def _decode(self, name: str, posted: PostedRequest) -> DecodedRequest:
        """The decoder notices a departure from the contract; the checker gives clearer messages."""
        contract, body = self._parts[name].contract, self._parts[name].bindings[name].input
        message = contract.operations[name].input
        as_response = Response(200, {"content-type": posted.content_type}, posted.body, "")
        if body.boxed:  # its element is then a field of the arguments, like a part
            body = replace(body, element=None)
        try:
            read = read_reply(as_response, message, body, self.lookups[name], self._limits, self._harmless(name))
        except CallError as error:
            return DecodedRequest(name, None, [str(error)])
        arguments = _arguments(contract, message, read)
        try:
            if read.warnings:
                Checker(contract, self._limits.nesting).check(message, read.result)
        except InvalidArguments as error:
            return DecodedRequest(name, arguments, error.problems)
        return DecodedRequest(name, arguments, read.warnings)

    def _harmless_warnings(self, name: str) -> list[str]:
        """Those that a valid request can draw: the decoder is made for replies, which declare no MIME parts."""
        contract = self._parts[name].contract
        fields = contract.record(contract.operations[name].input.type).fields
        names = [keys.local_name(each.name) for each in fields if keys.namespace_of(each.name) == ns.WSDL_MIME]
        attached = ["unused_attachment", *(f"wrong_namespace:{name}" for name in names)] if names else []
        return ["element_order", *attached]


def _first_elements(service: Service, name: str) -> list[str | None]:
    """The names that the first element in this operation's request may have; None for an empty Body."""
    if element := service.bindings[name].input.element:
        return [element.name]
    parts = service.contract.record(service.contract.operations[name].input.type).fields
    return [part.name for part in parts] or [None]


def _arguments(contract: Contract, message: Message, read: Reply) -> dict[str, Json]:
    """The Body, and the headers that the contract declares. Those of WS-Security are the bridge's to write."""
    arguments: dict[str, Json] = read.result
    if not isinstance(read.result, dict):
        arguments = {keys.VALUE: read.result} if read.result else {}
    declared = contract.record(message.headers).fields if message.headers else ()
    headers = {
        each.key: read.headers[keys.local_name(each.name)]
        for each in declared
        if keys.local_name(each.name) in read.headers and keys.namespace_of(each.name) != ns.SECURITY
    }
    return {**arguments, keys.HEADERS: headers} if headers else arguments
