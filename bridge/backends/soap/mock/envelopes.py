"""Read and write the mock's envelopes and faults. Nothing here depends on the contract."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from lxml import etree
from lxml.builder import E, ElementMaker

from bridge.backends.interface import CallError
from bridge.backends.soap import charsets
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import attachments
from bridge.backends.soap.wsdl.documents import Element, parse_document, tag_of
from bridge.backends.soap.wsdl.sources import Unreadable
from bridge.contract.keys import namespace_of

_MEDIA_TYPES = {ns.ENVELOPE_11: "text/xml; charset=utf-8", ns.ENVELOPE_12: "application/soap+xml; charset=utf-8"}
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
_STANDARD_CODES = {"Client": "Sender", "Server": "Receiver"} | {
    code: code for code in ("Sender", "Receiver", "VersionMismatch", "MustUnderstand", "DataEncodingUnknown")
}
"""The codes of both versions of SOAP, each with its name in 1.2."""


@dataclass(frozen=True, slots=True)
class PostedRequest:
    """The body of a POST, with its Content-Type and SOAPAction headers."""

    body: bytes
    content_type: str = ""
    soap_action: str = ""

    @property
    def version(self) -> str:
        """The SOAP version that its media type implies."""
        return ns.ENVELOPE_12 if "application/soap+xml" in self.content_type.lower() else ns.ENVELOPE_11


@dataclass(frozen=True, slots=True)
class MockResponse:
    status: int
    body: bytes = b""
    content_type: str = _MEDIA_TYPES[ns.ENVELOPE_11]
    summary: str = ""
    """The operation's name or the fault's text, for the log."""


class MockFault(Exception):
    """A request that is answered with a fault."""

    def __init__(self, reason: str, code: Literal["Client", "Server", "VersionMismatch"] = "Client") -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True, slots=True)
class ReceivedCall:
    """What the mock needs from an envelope in order to choose the operation and address the reply."""

    version: str
    first_element: str | None
    """The name of the first element in the Body."""
    action: str
    message_id: "Element | None"
    header: "Element | None" = None


def read_call(posted: PostedRequest) -> ReceivedCall:
    """Parse a request. Raises `MockFault` if it is not a SOAP envelope."""
    envelope = _parse(posted)
    version = namespace_of(str(envelope.tag))
    if tag_of(envelope) != "Envelope":
        raise MockFault(f"The request is a <{tag_of(envelope)}>, not a SOAP envelope.")
    if version not in ns.ENVELOPES:
        raise MockFault("The envelope is in the namespace of neither SOAP 1.1 nor SOAP 1.2.", "VersionMismatch")
    body = next(envelope.iterchildren(ns.qualified(version, "Body")), None)
    if body is None:
        raise MockFault("The envelope has no Body.")
    header = next(envelope.iterchildren(ns.qualified(version, "Header")), None)
    addressing = {
        tag_of(each): each
        for each in (() if header is None else header)
        if namespace_of(str(each.tag)) in (ns.ADDRESSING, ns.ADDRESSING_2004)
    }
    stated = (addressing["Action"].text or "").strip() if "Action" in addressing else ""
    in_media_type = re.search(r'\baction=\\?"?([^\\";]*)', posted.content_type)
    action = stated or posted.soap_action.strip('" ') or (in_media_type[1] if in_media_type else "")
    first_element = str(body[0].tag) if len(body) else None
    return ReceivedCall(version, first_element, unquote(action), addressing.get("MessageID"), header)


def empty_reply(call: ReceivedCall) -> Element:
    """An envelope with an empty Body, and WS-Addressing headers if the call had a MessageID."""
    soap = ElementMaker(namespace=call.version, nsmap={"soap": call.version})
    envelope = soap.Envelope(soap.Body())
    if call.message_id is not None:
        namespace = namespace_of(str(call.message_id.tag))
        header = etree.Element(ns.qualified(call.version, "Header"), nsmap={"wsa": namespace})
        action = f"{call.action.removesuffix('Request')}Response"
        etree.SubElement(header, ns.qualified(namespace, "Action")).text = _printable(action)
        etree.SubElement(header, ns.qualified(namespace, "RelatesTo")).text = call.message_id.text
        envelope.insert(0, header)
    return envelope


def to_response(envelope: Element, summary: str, status: int = 200) -> MockResponse:
    data = etree.tostring(envelope, xml_declaration=True, encoding="utf-8")
    return MockResponse(status, data, _MEDIA_TYPES[namespace_of(str(envelope.tag))], summary)


def fault(version: str, error: MockFault) -> MockResponse:
    reason = _printable(str(error))
    envelope, status = fault_envelope(version, [error.code], reason)
    return to_response(envelope, reason, status)


def fault_envelope(version: str, codes: Sequence[str], reason: str) -> tuple[Element, int]:
    """A fault and its HTTP status. `codes` are the code and its subcodes, from either version of SOAP."""
    soap = ElementMaker(namespace=version, nsmap={"soap": version})
    if version == ns.ENVELOPE_11:
        is_standard = codes[-1].partition(".")[0] in _STANDARD_CODES
        code = E.faultcode(f"soap:{codes[-1]}" if is_standard else codes[-1])
        return soap.Envelope(soap.Body(soap.Fault(code, E.faultstring(reason)))), 500
    first = _STANDARD_CODES.get(codes[0].partition(".")[0], "Receiver")
    code = inner = soap.Code(soap.Value(f"soap:{first}"))
    for subcode in codes[1:] if codes[0] in _STANDARD_CODES else codes:
        inner.append(soap.Subcode(soap.Value(subcode)))
        inner = inner[-1]
    text = soap.Text(reason, {ns.qualified(ns.XML, "lang"): "en"})
    return soap.Envelope(soap.Body(soap.Fault(code, soap.Reason(text)))), 400 if first == "Sender" else 500


def _parse(posted: PostedRequest) -> Element:
    try:
        root, _ = attachments.split(posted.body, posted.content_type)
        if charsets.is_labelled_utf8(root.data, root.content_type) and b"<!DOCTYPE" not in root.data:
            with suppress(etree.XMLSyntaxError):  # nearly every request, and several times quicker
                return etree.fromstring(root.data, _PARSER)
        return parse_document(root.data, root.content_type, huge=True)
    except CallError:
        raise MockFault("The request is not a whole MIME message.") from None
    except Unreadable as error:
        raise MockFault(f"The request is not well-formed SOAP: {error}.") from None


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:2000])
