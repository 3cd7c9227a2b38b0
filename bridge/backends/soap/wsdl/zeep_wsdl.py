"""The user's WSDL as zeep receives it: its services, ports, bindings and callable operations, without its types.

With no types, message parts or header declarations, zeep has no schema to fail on and no value to change. Imported
documents are merged into one, and references point where the bridge resolved them, since zeep forgives no mistake.
"""

from urllib.parse import quote

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.bindings import Definitions, SoapBinding
from bridge.backends.soap.wsdl.documents import Element, children, tag_of
from bridge.contract.keys import free_key

_SOAP_OVER_HTTP = "http://schemas.xmlsoap.org/soap/http"
_SAFE_IN_HEADER = " !#$%&'()*+,/:;<=>?@[]^`{|}~"


class ZeepWsdl:
    def __init__(self, entry: Element, definitions: Definitions) -> None:
        self._definitions = definitions
        self._namespace = entry.get("targetNamespace") or "urn:unnamed"
        self._root = etree.Element(_wsdl("definitions"), {"targetNamespace": self._namespace}, {"wsdl": ns.WSDL})
        self._copies: dict[Element, Element] = {}
        self._names: dict[object, set[str]] = {}

    def add_operation(
        self, binding: SoapBinding, abstract: Element, soap_action: str, addressing_action: str
    ) -> tuple[str, str]:
        """Copy one operation of a port type, and bind it. Returns zeep's names for the binding and the operation."""
        port_type = self._copy(self._definitions.find("portType", binding.node, "type"))
        name = self._unique(abstract.get("name", "").strip(), port_type)  # zeep cannot tell overloads apart
        declared = etree.SubElement(port_type, _wsdl("operation"), name=name)
        for direction in children(abstract, "input", "output"):
            message = self._copy(self._definitions.find("message", direction, "message"))
            etree.SubElement(declared, _wsdl(tag_of(direction)), message=message.attrib["name"])
        if addressing_action:
            declared[0].set(ns.qualified(ns.ADDRESSING_METADATA, "Action"), addressing_action)

        soap = ns.WSDL_SOAP_11 if binding.envelope == ns.ENVELOPE_11 else ns.WSDL_SOAP_12
        copy = self._copy(binding.node)
        if copy.get("type") is None:
            copy.set("type", port_type.attrib["name"])
            etree.SubElement(copy, ns.qualified(soap, "binding"), style=binding.style, transport=_SOAP_OVER_HTTP)
            for port, address in binding.ports.items():
                service = self._copy(binding.services[port])
                port_copy = etree.SubElement(service, _wsdl("port"), name=port, binding=copy.attrib["name"])
                etree.SubElement(port_copy, ns.qualified(soap, "address"), location=address)
        bound = etree.SubElement(copy, _wsdl("operation"), name=name)
        etree.SubElement(bound, ns.qualified(soap, "operation"), soapAction=quote(soap_action, _SAFE_IN_HEADER))
        for direction in declared:
            etree.SubElement(bound, direction.tag)
        return ns.qualified(self._namespace, copy.attrib["name"]), name

    def text(self) -> str:
        return etree.tostring(self._root, encoding="unicode")

    def _copy(self, original: Element) -> Element:
        """The copy of a message, port type, binding or service. It keeps its name unless that is taken or invalid."""
        if original not in self._copies:
            kind = tag_of(original)
            try:
                name = etree.QName(None, original.get("name", "").strip()).localname
            except ValueError:
                name = kind
            self._copies[original] = etree.SubElement(self._root, _wsdl(kind), name=self._unique(name, kind))
        return self._copies[original]

    def _unique(self, name: str, scope: object) -> str:
        taken = self._names.setdefault(scope, set())
        name = free_key(name, "_", taken)
        taken.add(name)
        return name


def _wsdl(name: str) -> str:
    return ns.qualified(ns.WSDL, name)
