"""The two steps round the transport: from arguments to a request, and from a response to a reply."""

from collections.abc import Mapping
from functools import partial

from bridge.backend import Reply
from bridge.contract.model import Contract, Operation
from bridge.errors import Json
from bridge.limits import SizeLimits
from bridge.soap.framing import Framer, Request
from bridge.soap.http import Response
from bridge.soap.reply import read_reply
from bridge.soap.service import Binding
from bridge.soap.shapes import Shapes
from bridge.soap.writer import write_message


class Codec:
    def __init__(self, contract: Contract, limits: SizeLimits, wsse: object = None) -> None:
        self._contract = contract
        self._limits = limits
        self._shapes = Shapes(contract)
        self._framer = Framer(wsse)

    def request(self, operation: Operation, binding: Binding, address: str, arguments: Mapping[str, Json]) -> Request:
        fill = partial(write_message, self._contract, operation.input, binding.input, arguments)
        return self._framer.frame(binding, address, fill)

    def reply(self, operation: Operation, binding: Binding, response: Response) -> Reply:
        return read_reply(response, operation.output, binding.output, self._shapes, self._limits)
