"""Raw SOAP, written from what the served WSDL says. It shares no code with the bridge."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any, Self
from urllib.parse import urlsplit

from lxml import etree

_ENVELOPE = "http://schemas.xmlsoap.org/soap/envelope/"
_PREFIXES = {"wsdl": "http://schemas.xmlsoap.org/wsdl/", "xs": "http://www.w3.org/2001/XMLSchema"}
_TIMEOUT_S = 30


class SoapFault(Exception):
    """Its text is the fault string."""


@dataclass(frozen=True)
class Wire:
    host: str
    namespace: str
    parameters: Mapping[str, tuple[str, ...]]
    """The names that each operation takes, in the schema's order."""

    @classmethod
    def read(cls, wsdl: str) -> Self:
        url = urlsplit(wsdl)
        root = _exchange(url.netloc, "GET", f"{url.path}?{url.query}")
        names = [operation.attrib["name"] for operation in root.iterfind("wsdl:portType/wsdl:operation", _PREFIXES)]
        shapes = {
            shape.get("name"): tuple(part.attrib["name"] for part in shape.iterfind(".//xs:element", _PREFIXES))
            for shape in root.iterfind(".//xs:complexType", _PREFIXES)
        }
        return cls(url.netloc, root.attrib["targetNamespace"], {name: shapes[name] for name in names})

    def call(self, operation: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """The reply's texts by element name. Elements with children come as a list of the same."""
        envelope = etree.Element(f"{{{_ENVELOPE}}}Envelope")
        body = etree.SubElement(envelope, f"{{{_ENVELOPE}}}Body")
        request = etree.SubElement(body, f"{{{self.namespace}}}{operation}")
        for name in sorted(arguments, key=self.parameters[operation].index):
            etree.SubElement(request, f"{{{self.namespace}}}{name}").text = str(arguments[name])
        (reply,) = _exchange(self.host, "POST", "/", etree.tostring(envelope)).iterfind(f"{{{_ENVELOPE}}}Body/*")
        if reply.tag == f"{{{_ENVELOPE}}}Fault":
            raise SoapFault(reply.findtext("faultstring"))
        return _texts(reply)


def _exchange(host: str, method: str, path: str, body: bytes | None = None) -> etree._Element:
    with closing(HTTPConnection(host, timeout=_TIMEOUT_S)) as connection:
        connection.request(method, path, body, {"Content-Type": "text/xml; charset=utf-8"})
        return etree.fromstring(connection.getresponse().read())


def _texts(element: etree._Element) -> dict[str, Any]:
    texts: dict[str, Any] = {}
    for child in element:
        name = etree.QName(child).localname
        if len(child):
            texts.setdefault(name, []).append(_texts(child))
        else:
            texts[name] = child.text or ""
    return texts
