"""Have zeep frame each request: envelope, action, WS-Addressing and WS-Security.

zeep is given a WSDL of our own with one operation and no schema. It then has nothing to fetch, nothing to fail on,
and no value to change; a plugin writes the fields into its envelope.
"""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import zeep
from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.service import Binding
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.keys import local_name

_SKELETON = """<definitions xmlns="{wsdl}" xmlns:soap="{soap}" xmlns:wsam="{wsam}"
 xmlns:t="urn:t" targetNamespace="urn:t">
<message name="m"/><portType name="p"><operation name="call"><input message="t:m" {addressing}/></operation></portType>
<binding name="b" type="t:p"><soap:binding transport="http://schemas.xmlsoap.org/soap/http"/>
<operation name="call"><soap:operation soapAction={action}/><input><soap:body use="literal"/></input></operation>
</binding></definitions>"""
_SAFE_IN_HEADER = " !#$%&'()*+,/:;<=>?@[]^`{|}~"


@dataclass(frozen=True, slots=True)
class Request:
    body: bytes
    headers: Mapping[str, str]


class Framer:
    def __init__(self, wsse: Any) -> None:
        """`wsse` is zeep's own, and sees each envelope with its fields in place."""
        self._wsse = wsse
        self._transport = _Unsent()  # type: ignore[no-untyped-call]
        self._client = lru_cache(maxsize=512)(self._new_client)

    def frame(self, binding: Binding, address: str, fill: Callable[[Element], None]) -> Request:
        client = self._client(binding.envelope, binding.action, binding.addressing_action)
        options = {"address": address, "binding": binding, "fill": fill}
        bound: Any = client.wsdl.bindings["{urn:t}b"]
        request: Request = bound.send(client, options, "call", (), {})
        return request

    def _new_client(self, envelope: str, action: str, addressing_action: str) -> zeep.Client:
        skeleton = _SKELETON.format(
            wsdl=ns.WSDL,
            soap=ns.WSDL_SOAP_11 if envelope == ns.ENVELOPE_11 else ns.WSDL_SOAP_12,
            wsam=ns.ADDRESSING_METADATA,
            addressing=f"wsam:Action={quoteattr(addressing_action)}" if addressing_action else "",
            action=quoteattr(quote(action, _SAFE_IN_HEADER)),
        )
        return zeep.Client(  # type: ignore[no-untyped-call]
            io.BytesIO(skeleton.encode()),
            wsse=self._wsse,
            transport=self._transport,
            plugins=[_Fields()],
            settings=zeep.Settings(raw_response=True),
        )


class _Unsent(zeep.Transport):
    """Hands the request back, so that building and sending stay separate steps."""

    def post_xml(self, address: str, envelope: Element, headers: Mapping[str, str]) -> Request:
        return Request(etree.tostring(envelope, xml_declaration=True, encoding="utf-8"), headers)


class _Fields(zeep.Plugin):
    """Runs after zeep's WS-Addressing, which would strip a prefix that only `xsi:type` uses."""

    def egress(self, envelope: Element, http_headers: dict[str, str], operation: Any, binding_options: Any) -> None:
        binding: Binding = binding_options["binding"]
        if binding.addressing == ns.ADDRESSING_2004:
            _to_addressing_2004(envelope[0])
        if binding.envelope == ns.ENVELOPE_12:
            del http_headers["SOAPAction"]
            if not binding.action:
                http_headers["Content-Type"] = "application/soap+xml; charset=utf-8"
        binding_options["fill"](envelope)


def _to_addressing_2004(header: Element) -> None:
    """zeep knows only the final standard; the draft has another namespace, and requires ReplyTo."""
    for each in header:
        each.tag = ns.qualified(ns.ADDRESSING_2004, local_name(str(each.tag)))
    reply_to = etree.SubElement(header, ns.qualified(ns.ADDRESSING_2004, "ReplyTo"))
    address = etree.SubElement(reply_to, ns.qualified(ns.ADDRESSING_2004, "Address"))
    address.text = f"{ns.ADDRESSING_2004}/role/anonymous"
