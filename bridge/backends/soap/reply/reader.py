"""From an HTTP response to a result, a fault, or the reason why it is neither."""

from itertools import chain
from typing import Any

from lxml import etree

from bridge.backends.interface import BadReply, Reply, ReplyTooLarge
from bridge.backends.soap import charsets
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import attachments, repairs
from bridge.backends.soap.reply.decoder import Decoder
from bridge.backends.soap.reply.faults import find_fault, read_fault
from bridge.backends.soap.reply.references import id_of, may_have_references
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.reply.warning_log import excerpt
from bridge.backends.soap.service import Body
from bridge.backends.soap.wire.transport import Response
from bridge.backends.soap.wsdl.documents import Element, child, tag_of
from bridge.backends.soap.wsdl.sources import shown
from bridge.contract import keys
from bridge.contract.model import UNTYPED, Message
from bridge.errors import Json
from bridge.settings.size_limits import SizeLimits

_CHUNK = 64 * 1024
_PROTOCOL_HEADERS = (ns.ADDRESSING, ns.ADDRESSING_2004, ns.SECURITY)
_PARSING: dict[str, Any] = {
    "resolve_entities": False, "no_network": True, "huge_tree": True, "collect_ids": False,
    "remove_comments": True, "remove_pis": True,
}  # fmt: skip
_ONE_WAY = Message(UNTYPED), Body()


def read_reply(
    response: Response, message: Message | None, body: Body | None, shapes: TypeLookups, limits: SizeLimits
) -> Reply:
    """`message` and `body` are None for a one-way operation. Raises `CallError`."""
    status = response.status
    if 300 <= status < 400 and (target := shown(response.headers.get("location", "").partition("?")[0])):
        raise BadReply(
            f"The backend answered HTTP {status}, a redirect to {target[:200]}. A call never follows a redirect: "
            "set the endpoint to the final address.",
            status=status,
        )
    if not response.body or response.body.isspace():
        return _without_content(status, message, shapes)
    if message is None and 200 <= status < 300 and b"<" not in response.body:
        return Reply(
            {}, [f"The backend answered with text, not SOAP: {excerpt(response.body[:999].decode('latin-1'))}."]
        )
    root, parts = attachments.split(response.body, response.headers.get("content-type", ""))
    expected = (message, body) if message and body else _ONE_WAY
    reading = _ReplyReader(status, *expected, shapes, limits, parts)
    try:
        return reading.of(root)
    except RecursionError:
        raise ReplyTooLarge("The reply is nested too deeply to read (limits.nesting).") from None


def _without_content(status: int, message: Message | None, shapes: TypeLookups) -> Reply:
    if 200 <= status < 300:
        if message is None:
            return Reply({})
        if (record := shapes[message.type].record) and not record.fields and not record.wildcard:
            return Reply({}, [f"The backend answered HTTP {status} with no envelope."])
    raise BadReply(f"The backend answered HTTP {status} with an empty body.", status=status)


class _ReplyReader:
    def __init__(
        self,
        status: int,
        message: Message,
        body: Body,
        shapes: TypeLookups,
        limits: SizeLimits,
        parts: list[attachments.MimePart],
    ) -> None:
        self._status = status
        self._message = message
        self._body = body
        self._shapes = shapes
        self._shape = shapes[message.type]
        self._limits = limits
        self._parts = parts
        self._attachments = attachments.Attachments(parts, limits.reply_bytes)

    def of(self, root: attachments.MimePart) -> Reply:
        """Nearly every reply is sound UTF-8, and is parsed where it lies. Only the others are copied and mended."""
        data, warnings = root.data, list[str]()
        if not charsets.is_labelled_utf8(data, root.content_type):
            data = self._text(root, warnings).encode(errors="replace")
        try:
            return self._read(data, warnings)
        except etree.XMLSyntaxError:
            warnings = []
        data = repairs.mend(self._text(root, warnings), warnings).encode(errors="replace")
        try:
            return self._read(data, warnings)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error.msg):
                raise RecursionError from None
            raise BadReply(f"The reply is not well-formed XML: {str(error.msg)[:200]}.", status=self._status) from None

    def _text(self, root: attachments.MimePart, warnings: list[str]) -> str:
        text, warning = charsets.decode(root.data, root.content_type)
        warnings += [warning] if warning else []
        return text

    def _read(self, data: bytes, warnings: list[str]) -> Reply:
        self._attachments = attachments.Attachments(self._parts, self._limits.reply_bytes)
        envelope, decoder = self._parse(repairs.find_envelope(data, self._status, warnings))
        if (body := child(envelope, "Body")) is None:
            raise BadReply("The reply is an envelope without a Body.", status=self._status)
        if (fault := find_fault(body)) is not None:
            raise read_fault(fault, decoder, self._shapes)
        if not 200 <= self._status < 300:
            raise BadReply(
                f"The backend answered HTTP {self._status} with an envelope that holds no fault: "
                f"{excerpt(' '.join(map(str, body.itertext())), 200)}.",
                status=self._status,
            )
        result = self._with_attachments(self._result(body, decoder), decoder)
        headers = self._headers(child(envelope, "Header"), decoder)
        return Reply(result, warnings + decoder.findings.warnings(), headers)

    def _parse(self, span: repairs.EnvelopeSpan) -> tuple[Element, Decoder]:
        data, start, end = span.data, span.start, span.end
        # A reference may point anywhere, so a reply that has one is kept whole.
        if end - start <= _CHUNK or may_have_references(data):
            envelope = etree.fromstring(data[start:end], etree.XMLParser(**_PARSING))
            return envelope, self._decoder(envelope)
        parser = etree.XMLPullParser(["start"], tag="{*}Envelope", **_PARSING)
        decoder, due = None, start
        for at in range(start, end, _CHUNK):
            parser.feed(data[at : min(at + _CHUNK, end)])
            for _, element in parser.read_events():
                if decoder is None:
                    envelope, decoder = element, self._decoder(element)
            # Looking at a tree that only grows, once for each chunk, would take quadratic time.
            if decoder and at >= due:
                due = at + (0 if self._drain(envelope, decoder) else (at - start) // 16)
        envelope = parser.close()
        return envelope, decoder or self._decoder(envelope)

    def _drain(self, envelope: Element, decoder: Decoder) -> int:
        if (content := self._content(child(envelope, "Body"))) is None:
            return 0
        if not self._body.rpc and self._body.element and tag_of(content) != keys.local_name(self._body.element.name):
            return 0  # the element that the contract names may yet come
        self._name_return_value(content, decoder)
        return decoder.drain(content, self._shape, 1)

    def _decoder(self, envelope: Element) -> Decoder:
        return Decoder(envelope, self._shapes, self._attachments, self._limits, self._body.encoded)

    def _content(self, body: "Element | None") -> "Element | None":
        """The element whose content is the result."""
        if body is None or not len(body) or find_fault(body) is not None:
            return None
        if self._body.element is None:
            return body
        wanted = keys.local_name(self._body.element.name)
        named = () if self._body.rpc else (each for each in body if tag_of(each) == wanted)
        return next(chain(named, (each for each in body if not _is_independent(each))), body[0])

    def _result(self, body: Element, decoder: Decoder) -> Json:
        expected, content = self._body.element, self._content(body)
        if content is None:
            if self._shape.required or (expected and not self._body.rpc):
                decoder.findings.note("The Body of the reply is empty.")
            return {}
        if expected is None:
            return decoder.value(body, self._shape, 1)
        self._name_return_value(content, decoder)
        if not self._body.rpc and content.tag != expected.name:
            decoder.findings.note(f"The reply holds {content.tag!s}, where the contract says {expected.name}.")
        result = decoder.value(content, self._shape, 1)
        others = [each for each in body if each is not content and each not in decoder.references.used]
        if not others:
            return result
        decoder.findings.note("The Body holds more elements than the contract says; they were kept.")
        result = dict(result) if isinstance(result, dict) else {keys.VALUE: result}
        extras: dict[str, list[Json]] = {}
        for other in others:
            extras.setdefault(tag_of(other), []).append(decoder.value(other, self._shapes[UNTYPED], 1))
        for name, values in extras.items():
            result[keys.free_key(name, "_field", result)] = values[0] if len(values) == 1 else values
        return result

    def _name_return_value(self, wrapper: Element, decoder: Decoder) -> None:
        """In rpc, the name of the return value means nothing, and many servers use another than their WSDL."""
        if not self._body.rpc or len(self._shape.elements) != 1 or decoder.has_begun(wrapper):
            return
        (entry,) = self._shape.elements.values()
        values = [each for each in wrapper if not decoder.is_beside_the_point(each)]
        if len(values) == 1 and tag_of(values[0]) != entry.key:
            decoder.read_as(self._shape, values[0], entry)

    def _with_attachments(self, result: Json, decoder: Decoder) -> Json:
        if not (parts := self._attachments.untaken()):
            return result
        decoder.findings.note(f"The envelope does not refer to some attachments; they are under {keys.ATTACHMENTS}.")
        attachments = [
            {
                "content_id": part.content_id,
                "content_type": part.content_type,
                "data": part.base64,
            }
            for part in parts
        ]
        return (result if isinstance(result, dict) else {keys.VALUE: result}) | {keys.ATTACHMENTS: attachments}

    def _headers(self, header: "Element | None", decoder: Decoder) -> dict[str, Json]:
        declared = self._shapes[self._message.headers or UNTYPED].elements
        found: dict[str, Json] = {}
        for each in () if header is None else header:
            if entry := declared.get(each.tag):
                shape = entry.shape
            elif keys.namespace_of(str(each.tag)) in _PROTOCOL_HEADERS:
                continue
            else:
                shape = self._shapes[getattr(self._shapes.contract.elements.get(str(each.tag)), "type", UNTYPED)]
            found[keys.free_key(tag_of(each), "_field", found)] = decoder.value(each, shape, 1)
        return found


def _is_independent(element: Element) -> bool:
    """Whether a child of the Body is there only to be referred to."""
    root = element.get(ns.qualified(ns.ENCODING_11, "root"))
    return root == "0" or (root is None and id_of(element) is not None)
