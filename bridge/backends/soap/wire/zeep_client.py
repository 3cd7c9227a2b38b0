"""The zeep client that makes every call.

zeep owns the SOAP version, SOAPAction, WS-Addressing, WS-Security and plugins. Field values are written by our own
plugin, because zeep drops facets and changes values silently. Requests leave through our own transport.
"""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import zeep
from lxml import etree
from zeep.plugins import apply_ingress
from zeep.proxy import AsyncServiceProxy
from zeep.wsdl.utils import get_or_create_header

from bridge.backends.interface import BadReply, CallError, LoginRefused, NotBuilt
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.prefixes import Prefixes
from bridge.backends.soap.reply import attachments
from bridge.backends.soap.request_writer import write_message
from bridge.backends.soap.service import Binding, Service
from bridge.backends.soap.wire.messages import Response, SoapCall
from bridge.backends.soap.wire.mime_package import MimePackage, Mtom
from bridge.backends.soap.wire.plugins import describe_error
from bridge.backends.soap.wsdl.documents import Element, parse_document, tag_of
from bridge.backends.soap.wsdl.sources import Unreadable
from bridge.settings import Settings


@dataclass(slots=True, repr=False)
class _Request:
    """The request of one call, as it comes together."""

    call: SoapCall
    package: MimePackage
    is_built: bool = False


_current: ContextVar[_Request] = ContextVar("current_request")
"""How the plugin and the transport learn of the call: zeep passes them nothing of ours."""


class ZeepClient:
    def __init__(
        self, service: Service, wsse: object = None, plugins: Sequence[object] = (), settings: Settings | None = None
    ) -> None:
        """`plugins` are ordinary zeep plugins. They run after the fields are written, and before `wsse` signs them."""
        self._service = service
        self._settings = settings or Settings()
        self._has_plugins = bool(plugins)
        self.client: Any = zeep.Client(  # type: ignore[no-untyped-call]
            "service.wsdl",
            transport=_Transport(service.zeep_wsdl),
            wsse=wsse,
            plugins=[_FieldWriter(service, self._settings), *plugins],
            settings=zeep.Settings(raw_response=True),
        )
        self._service_proxy = cache(self._new_service_proxy)

    async def send(self, call: SoapCall) -> Response:
        """Raises `CallError`. Writing and signing the request, and the plugins, hold up the event loop."""
        response = await self.call_through_zeep(call)
        if not self._has_plugins:
            return response
        binding = self._service.bindings[call.operation]
        return self._show_to_plugins(response, self.client.wsdl.bindings[binding.name].get(binding.operation))

    async def call_through_zeep(self, call: SoapCall) -> Response:
        """Like `send`, but the plugins do not see the reply."""
        binding = self._service.bindings[call.operation]
        request = _Request(call, MimePackage(self._settings.limits, self._mtom(binding)))
        token = _current.set(request)
        try:
            response: Response = await self._service_proxy(binding.name, call.address)[binding.operation]()
        except Exception as error:
            if isinstance(error, CallError) or request.is_built or not self._has_plugins:
                raise
            raise NotBuilt(f"Nothing was sent, because a plugin failed ({describe_error(error)}).") from None
        finally:
            _current.reset(token)
        return response

    def _new_service_proxy(self, binding: str, address: str) -> Any:
        return AsyncServiceProxy(self.client, self.client.wsdl.bindings[binding], address=address)  # type: ignore[no-untyped-call]

    def _mtom(self, binding: Binding) -> Mtom:
        chosen = self._settings.wire.mtom
        if not (binding.mtom if chosen is None else chosen):
            return "off"
        return "inline" if self._settings.auth.signing else "on"  # a signature covers only what is in the envelope

    def _show_to_plugins(self, response: Response, operation: object) -> Response:
        """Run the plugins' `ingress`, which zeep leaves out for a raw response. They see only well-formed XML."""
        root, attached = attachments.split(
            response.body, response.headers.get("content-type", ""), self._settings.limits
        )
        try:
            envelope = parse_document(root.data, root.content_type, huge=True)
        except Unreadable:
            return response
        received = etree.tostring(envelope)
        try:
            envelope, _ = apply_ingress(self.client, envelope, response.headers, operation)  # type: ignore[no-untyped-call]
            changed = etree.tostring(envelope)
        except Exception as error:
            raise BadReply(
                f"The backend answered, but a plugin failed on its reply ({describe_error(error)})."
            ) from None
        if changed == received:
            return response
        if attached:
            return replace(response, body=response.body.replace(root.data, changed, 1))
        return replace(response, body=changed, headers={**response.headers, "content-type": "text/xml"})


class _Transport(zeep.Transport):
    """Serves zeep the WSDL from memory, so that it fetches nothing, and sends its requests with `SoapCall.post`."""

    def __init__(self, wsdl: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._wsdl = wsdl

    def load(self, url: str) -> bytes:
        return self._wsdl.encode()

    async def post(self, address: str, message: bytes, headers: Mapping[str, str]) -> Response:
        request = _current.get()
        body, headers = request.package.pack(message, {name: str(value) for name, value in headers.items()})
        request.is_built = True
        return await request.call.post(body, headers)


class _FieldWriter(zeep.Plugin):
    """Writes the arguments into zeep's empty envelope.

    It runs after zeep's WS-Addressing, which would strip a prefix that only `xsi:type` uses.
    """

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service = service
        self._settings = settings

    def egress(
        self, envelope: Element, http_headers: dict[str, str], operation: Any, binding_options: Any
    ) -> tuple[Element, dict[str, str]]:
        request, contract = _current.get(), self._service.contract
        call, binding = request.call, self._service.bindings[request.call.operation]
        prefixes = Prefixes(self._settings.wire.prefixes)
        action = self._settings.for_operation(call.operation).soap_action
        if action and binding.addressing:  # servers refuse a request whose two actions differ
            _set_header(envelope, [ns.qualified(ns.ADDRESSING, "Action")], action, prefixes)
        _set_action(http_headers, binding, (operation.soapaction or "") if action is None else action)
        if binding.addressing == ns.ADDRESSING_2004:
            _to_addressing_2004(envelope[0])
        message = contract.operations[call.operation].input
        envelope = prefixes.restart(envelope)
        write_message(contract, message, binding.input, call.arguments, envelope, request.package, prefixes)
        for names, value in call.soap_headers.items():
            _set_header(envelope, names, value, prefixes)
        return envelope, http_headers


def _set_action(http_headers: dict[str, str], binding: Binding, action: str) -> None:
    if binding.envelope == ns.ENVELOPE_11:
        http_headers["SOAPAction"] = f'"{action}"'
        return
    del http_headers["SOAPAction"]  # in SOAP 1.2 it belongs in the content type, and only if there is one
    parameter = f'; action="{action}"' if action else ""
    http_headers["Content-Type"] = f"application/soap+xml; charset=utf-8{parameter}"


def _to_addressing_2004(header: Element) -> None:
    """zeep knows only the final standard; the draft has another namespace, and requires ReplyTo."""
    for element in header:
        element.tag = ns.qualified(ns.ADDRESSING_2004, tag_of(element))
    reply_to = etree.SubElement(header, ns.qualified(ns.ADDRESSING_2004, "ReplyTo"))
    address = etree.SubElement(reply_to, ns.qualified(ns.ADDRESSING_2004, "Address"))
    address.text = f"{ns.ADDRESSING_2004}/role/anonymous"


def _set_header(envelope: Element, names: Sequence[str], value: str, prefixes: Prefixes) -> None:
    """Set the text at this path of element names in the Header, creating what is missing. It may end in `@name`."""
    element: Element = get_or_create_header(envelope)  # type: ignore[no-untyped-call]
    try:
        for name in names:
            if name.startswith("@"):
                element.set(name[1:], value)
                return
            existing = next(element.iterchildren(name), None)
            element = prefixes.add_element(element, name) if existing is None else existing
        element.text = value
    except ValueError:
        raise LoginRefused("A credential holds a character that XML cannot carry. Check it under [auth].") from None
