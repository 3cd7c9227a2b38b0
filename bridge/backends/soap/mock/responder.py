"""Answer a request with a generated reply that fits the contract."""

from collections.abc import Collection
from functools import cache

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.mock.envelopes import MockFault, MockResponse, PostedRequest, ReceivedCall, fault, read_call
from bridge.backends.soap.mock.reply_writer import write_reply
from bridge.backends.soap.mock.request_reader import RequestReader
from bridge.backends.soap.service import Service
from bridge.contract import keys
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.model import Message
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json
from bridge.settings import LimitSettings

_REPLY_SIZES = (4_000, 20_000, 200_000)
"""Size limits for a reply, in characters of JSON. The smallest that leaves room for any data is used."""


class Responder:
    def __init__(self, service: Service, versions: Collection[str], limits: LimitSettings) -> None:
        """`versions` are the envelope namespaces for which the WSDL has a binding."""
        self._contract = service.contract
        self._bindings = service.bindings
        self._versions = versions
        self._limits = limits
        self._reader = RequestReader([service], limits)
        self._checker = Checker(service.contract, limits.nesting)
        self._reply_value = cache(self._generate)

    def answer(self, posted: PostedRequest) -> MockResponse:
        version = posted.version
        try:
            call = read_call(posted)
            if call.version not in self._versions:
                version = ns.ENVELOPE_11  # which either side can read
                raise MockFault("The WSDL has no binding for this version of SOAP.", "VersionMismatch")
            version = call.version
            request = self._reader.read(call, posted)
            if request.problems:
                raise MockFault(f"The request does not fit {request.operation}: {'; '.join(request.problems[:5])}")
            return self._reply(request.operation, call)
        except MockFault as error:
            return fault(version, error)

    def _reply(self, name: str, call: ReceivedCall) -> MockResponse:
        message, body = self._contract.operations[name].output, self._bindings[name].output
        if message is None or body is None:
            return MockResponse(202, summary=name)
        try:
            value = self._reply_value(message)
        except (Unsatisfiable, InvalidArguments) as error:
            raise MockFault(f"The mock cannot make up a reply to {name}: {error}.", "Server") from None
        return write_reply(self._contract, message, body, value, call, self._limits, name)

    def _generate(self, message: Message) -> Json:
        for size in _REPLY_SIZES:
            value = example(self._contract, message, full=True, size=size)
            if _holds_data(value):
                break
        return self._checker.check(message, value)


def _holds_data(value: Json) -> bool:
    if isinstance(value, dict):
        return any(_holds_data(item) for key, item in value.items() if key not in (keys.TYPE, keys.HEADERS))
    return any(map(_holds_data, value)) if isinstance(value, list) else value not in (None, "")
