"""A service on a loopback socket: the project's mock, with the service's functions in place of made-up replies."""

import threading
from pathlib import Path

from lxml.builder import E, ElementMaker

from bridge.backends.soap.mock.envelopes import MockResponse, PostedRequest, empty_reply, read_call, to_response
from bridge.backends.soap.mock.server import MockServer
from bridge.backends.soap.prefixes import Prefixes
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.request_writer import write_message
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wire.messages import Response
from bridge.backends.soap.wire.mime_package import MimePackage
from bridge.settings import Settings
from bridge.testing.script import SoapFault
from experiments.archaeology.frame.service import Service
from experiments.archaeology.frame.wsdl import write_wsdl


class Server(MockServer):
    """Serves for the length of a `with` block, at `wsdl`. The WSDL is also saved in `folder`."""

    def __init__(self, service: Service, folder: Path) -> None:
        wsdl = write_wsdl(service, folder)
        super().__init__(wsdl)
        reader = SoapBackend(wsdl, Settings())
        reader.close()
        self.calls: list[str] = []
        """The operation of each call so far."""
        self._service = service
        self._bindings = reader.service.bindings
        self._lookups = TypeLookups(self.contract)
        self._one_at_a_time = threading.Lock()

    def post(self, path: str, posted: PostedRequest) -> MockResponse:
        call = read_call(posted)
        operation, binding = self.contract.operations[call.action], self._bindings[call.action]
        request = Response(200, {"content-type": posted.content_type}, posted.body, "")
        with self._one_at_a_time:
            self.calls.append(call.action)
            arguments = read_reply(request, operation.input, binding.input, self._lookups, self.limits).result
            answer = self._service.answer(call.action, arguments)
        envelope = empty_reply(call)
        if isinstance(answer, SoapFault):
            soap = ElementMaker(namespace=call.version)
            envelope[0].append(soap.Fault(E.faultcode(f"soap:{answer.code}"), E.faultstring(answer.text)))
            return to_response(envelope, answer.text, 500)
        assert operation.output and binding.output
        package = MimePackage(self.limits)
        write_message(self.contract, operation.output, binding.output, answer, envelope, package, Prefixes())
        return to_response(envelope, call.action)
