"""The two steps round the transport: from arguments to a request, and from a response to a reply."""

from collections.abc import Mapping
from functools import partial

from bridge.backends.interface import Reply
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.request_writer import write_message
from bridge.backends.soap.service import Binding
from bridge.backends.soap.wire.transport import Response
from bridge.backends.soap.wire.zeep_client import Framer, Request
from bridge.contract.model import Contract, Operation
from bridge.errors import Json
from bridge.settings.size_limits import SizeLimits


class Codec:
    def __init__(self, contract: Contract, limits: SizeLimits, wsse: object = None) -> None:
        self._contract = contract
        self._limits = limits
        self._shapes = TypeLookups(contract)
        self._framer = Framer(wsse)

    def request(self, operation: Operation, binding: Binding, address: str, arguments: Mapping[str, Json]) -> Request:
        fill = partial(write_message, self._contract, operation.input, binding.input, arguments)
        return self._framer.frame(binding, address, fill)

    def reply(self, operation: Operation, binding: Binding, response: Response) -> Reply:
        return read_reply(response, operation.output, binding.output, self._shapes, self._limits)
