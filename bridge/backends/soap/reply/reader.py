"""Turn an HTTP response into a result, a fault, or an error that says why it is neither."""

import gc
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from lxml import etree

from bridge.backends.interface import BadReply, Fault, Reply, ReplyTooLarge
from bridge.backends.soap import charsets
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import attachments, repairs
from bridge.backends.soap.reply.decoder import Decoder
from bridge.backends.soap.reply.faults import find_fault, read_fault
from bridge.backends.soap.reply.headers import fault_headers, reply_headers
from bridge.backends.soap.reply.references import id_of, may_have_references
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.reply.warning_log import WarningLog, excerpt
from bridge.backends.soap.service import Body
from bridge.backends.soap.wire.messages import Response
from bridge.backends.soap.wire.throttling import requested_pause
from bridge.backends.soap.wsdl.documents import Element, child, tag_of
from bridge.backends.soap.wsdl.sources import shown
from bridge.contract import keys
from bridge.contract.model import UNTYPED, Message
from bridge.errors import Json
from bridge.json_values import leaves
from bridge.settings import LimitSettings

_CHUNK = 64 * 1024
_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False, "no_network": True, "huge_tree": True, "collect_ids": False,
    "remove_comments": True, "remove_pis": True,
}  # fmt: skip
_DEFERRING = threading.Lock()
_ONE_WAY = Message(UNTYPED), Body()
_PLAIN_WRAPPERS = ("response", "result", "return")
_EXTRA_ELEMENTS = "The Body holds more elements than the contract says; they were kept."
_UNUSED_ATTACHMENTS = f"The envelope does not refer to some attachments; they are under {keys.ATTACHMENTS}."


def read_reply(
    response: Response,
    message: Message | None,
    body: Body | None,
    lookups: TypeLookups,
    limits: LimitSettings,
    silenced: Collection[str] = (),
) -> Reply:
    """Decode a response. Raises `CallError`.

    `message` and `body` are None for a one-way operation. Each entry of `silenced` is a `SilencedWarning`.
    """
    pause = requested_pause(response.status, response.headers)
    try:
        return _read_response(response, message, body, lookups, limits, silenced)
    except Fault as fault:
        fault.status, fault.retry_after = response.status, pause
        raise
    except BadReply as error:
        if pause is None:
            raise
        # A 429 turns a request away by convention. A 503 may come from a gateway that has passed the request on.
        reason = error.title or f"HTTP {response.status}, with a request to wait {pause:.0f} s"
        throttled = Fault(f"HTTP {response.status}", reason, blame="client" if response.status == 429 else "server")
        throttled.status, throttled.retry_after = response.status, pause
        raise throttled from None


def _read_response(
    response: Response,
    message: Message | None,
    body: Body | None,
    lookups: TypeLookups,
    limits: LimitSettings,
    silenced: Collection[str],
) -> Reply:
    status, log = response.status, WarningLog(silenced)
    target = shown(response.headers.get("location", "").partition("?")[0]) if 300 <= status < 400 else ""
    if target:
        raise BadReply(
            f"The backend answered HTTP {status}, a redirect to {target[:200]}. A call never follows a redirect: "
            "set the endpoint to the final address.",
            status=status,
        )
    if not response.body or response.body.isspace():
        return _empty_reply(status, message, lookups, log)
    if message is None and 200 <= status < 300 and b"<" not in response.body:
        text = excerpt(response.body[:999].decode("latin-1"))
        log.note("skipped_text", f"The backend answered with text, not SOAP: {text}.")
        return Reply({}, log.warnings(), is_empty=True)
    root, parts = attachments.split(response.body, response.headers.get("content-type", ""), limits)
    expected = (message, body) if message and body else _ONE_WAY
    try:
        return _ReplyReader(status, *expected, lookups, limits, parts, silenced).read(root)
    except RecursionError:
        raise ReplyTooLarge("The reply is nested too deeply to read (limits.nesting).") from None


def _empty_reply(status: int, message: Message | None, lookups: TypeLookups, log: WarningLog) -> Reply:
    """Accept an empty body only from an operation that returns nothing."""
    if 200 <= status < 300:
        if message is None:
            return Reply({}, is_empty=True)
        record = lookups[message.type].record
        if record and not record.fields and not record.wildcard:
            log.note("empty_reply", f"The backend answered HTTP {status} with no envelope.")
            return Reply({}, log.warnings(), is_empty=True)
    raise BadReply(f"The backend answered HTTP {status} with an empty body.", status=status)


@dataclass
class _ReplyReader:
    """Parses and decodes the envelope of one response."""

    status: int
    message: Message
    body: Body
    lookups: TypeLookups
    limits: LimitSettings
    parts: list[attachments.MimePart]
    silenced: Collection[str]

    def __post_init__(self) -> None:
        self._lookup = self.lookups[self.message.type]
        self._has_drained = False
        self._log = WarningLog(self.silenced)

    def read(self, root: attachments.RootPart) -> Reply:
        """Parse the reply without copying it if it is well-formed UTF-8, as most are. Otherwise, repair it first."""
        data = root.data
        if not charsets.is_labelled_utf8(data, root.content_type):
            data = self._text_of(root).encode(errors="replace")
        with suppress(etree.XMLSyntaxError):
            return self._read_envelope(data)
        self._log = WarningLog(self.silenced)
        data = repairs.repair_xml(self._text_of(root), self._log).encode(errors="replace")
        try:
            return self._read_envelope(data)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error.msg):
                raise RecursionError from None
            raise BadReply(f"The reply is not well-formed XML: {str(error.msg)[:200]}.", status=self.status) from None

    def _text_of(self, root: attachments.RootPart) -> str:
        return charsets.decode(root.data, root.content_type, partial(self._log.note, "wrong_encoding"))

    def _read_envelope(self, data: bytes) -> Reply:
        start, end = repairs.find_envelope(data, self.status, self._log)
        xml = memoryview(data)[start:end]
        if len(xml) <= _CHUNK:
            return self._read_whole(xml)
        with _full_collections_deferred():
            # A reference may point anywhere, so a reply that has one is kept whole.
            return self._read_whole(xml) if may_have_references(xml) else self._read_in_chunks(xml)

    def _read_whole(self, xml: memoryview) -> Reply:
        envelope = etree.fromstring(xml, etree.XMLParser(**_PARSER_OPTIONS))
        return self._decode(envelope, self._new_decoder(envelope))

    def _read_in_chunks(self, xml: memoryview) -> Reply:
        envelope, decoder = self._parse_in_chunks(xml)
        try:
            return self._decode(envelope, decoder)
        finally:
            envelope.clear()  # a pull parser is part of a cycle, and would keep the tree until the next collection

    def _decode(self, envelope: Element, decoder: Decoder) -> Reply:
        body = child(envelope, "Body")
        if body is None:
            raise BadReply("The reply is an envelope without a Body.", status=self.status)
        header, fault = child(envelope, "Header"), find_fault(body)
        if fault is not None:
            raise read_fault(fault, fault_headers(header, self.message, decoder), decoder)
        if not 200 <= self.status < 300:
            words = " ".join(map(str, body.itertext())).strip() or " ".join(
                f"{path}: {text}" for path, text in leaves(fault_headers(header, self.message, decoder))
            )
            raise BadReply(
                f"The backend answered HTTP {self.status} with an envelope that holds no fault: {excerpt(words, 200)}.",
                status=self.status,
            )
        result = self._add_unused_attachments(self._result(body, decoder), decoder)
        headers = reply_headers(header, self.message, decoder)
        is_empty = not len(body) and not self._has_drained
        return Reply(result, self._log.warnings(), headers, is_empty=is_empty)

    def _parse_in_chunks(self, xml: memoryview) -> tuple[Element, Decoder]:
        """Parse a large envelope, and decode it chunk by chunk on the way, to save memory."""
        parser = etree.XMLPullParser(["start"], tag="{*}Envelope", **_PARSER_OPTIONS)
        decoder, next_drain = None, 0
        for offset in range(0, len(xml), _CHUNK):
            parser.feed(bytes(xml[offset : offset + _CHUNK]))
            for _, element in parser.read_events():
                if decoder is None:
                    envelope, decoder = element, self._new_decoder(element)
            # While nothing can be freed, try less and less often: trying after every chunk takes quadratic time.
            if decoder and offset >= next_drain:
                next_drain = offset + (0 if self._drain(envelope, decoder) else offset // 16)
        envelope = parser.close()
        return envelope, decoder or self._new_decoder(envelope)

    def _drain(self, envelope: Element, decoder: Decoder) -> int:
        content = self._result_element(child(envelope, "Body"))
        if content is None:
            return 0
        if not self._is_the_operations(content):
            return 0  # what the contract names may yet come
        if self.body.rpc:
            decoder.match_return_value(content, self._lookup)
        elif self.body.element and tag_of(content) != keys.local_name(self.body.element.name):
            return 0
        self._has_drained = True
        return decoder.drain(content, self._lookup, 1)

    def _is_the_operations(self, content: Element) -> bool:
        """False for content that has neither the operation's name nor any declared field, such as a gateway's error."""
        expected, record = self.body.element, self._lookup.record
        if self._has_drained:
            return True
        if expected:
            operation = keys.local_name(expected.name).lower().removesuffix("response")
            name = tag_of(content).lower()
            if name.startswith(operation) or name in _PLAIN_WRAPPERS:
                return True
        elif not record or record.wildcard:  # the Body itself is the result, and may hold anything
            return True
        declared = {keys.local_name(each.name).lower() for each in record.fields} if record else set()
        found = chain(map(tag_of, content), map(keys.local_name, map(str, content.attrib)))
        return any(name.lower() in declared for name in found)

    def _new_decoder(self, envelope: Element) -> Decoder:
        return Decoder(envelope, self.lookups, self.parts, self.limits, self.body.encoded, self._log)

    def _result_element(self, body: "Element | None") -> "Element | None":
        """The element whose content is the result."""
        if body is None or not len(body) or find_fault(body) is not None:
            return None
        if self.body.element is None:
            return body
        wanted = keys.local_name(self.body.element.name)
        named = () if self.body.rpc else (each for each in body if tag_of(each) == wanted)
        return next(chain(named, (each for each in body if not _is_reference_target(each))), body[0])

    def _result(self, body: Element, decoder: Decoder) -> Json:
        expected, content = self.body.element, self._result_element(body)
        if content is None:
            if self._lookup.required or (expected and not self.body.rpc):
                self._log.note("empty_reply", "The Body of the reply is empty.")
            return {}
        if not self._is_the_operations(content):
            other = content if expected else content[0]
            words = " ".join(" ".join(map(str, other.itertext())).split())
            raise BadReply(
                f"The reply is not this operation's: it holds {excerpt(tag_of(other))} and nothing that the contract "
                f"declares. It says {excerpt(words, 200)}.",
                status=self.status,
            )
        if expected is None:
            return decoder.value(body, self._lookup, 1)
        if self.body.rpc:
            decoder.match_return_value(content, self._lookup)
        elif content.tag != expected.name:
            self._log.note("wrong_name", f"The reply holds {content.tag!s}, where the contract says {expected.name}.")
        result = decoder.value(content, self._lookup, 1)
        others = [each for each in body if each is not content and each not in decoder.references.used]
        if not others:
            return result
        result = dict(result) if isinstance(result, dict) else {keys.VALUE: result}
        extras: dict[str, list[Json]] = {}
        for other in others:
            extras.setdefault(tag_of(other), []).append(decoder.value(other, self.lookups[UNTYPED], 1))
        for name, values in extras.items():
            self._log.note("unknown_element", _EXTRA_ELEMENTS, name)
            result[keys.free_key(name, "_field", result)] = values[0] if len(values) == 1 else values
        return result

    def _add_unused_attachments(self, result: Json, decoder: Decoder) -> Json:
        parts = decoder.attachments.unused
        if not parts:
            return result
        self._log.note("unused_attachment", _UNUSED_ATTACHMENTS)
        unused = [
            {"content_id": each.content_id, "content_type": each.content_type, "data": each.base64} for each in parts
        ]
        return (result if isinstance(result, dict) else {keys.VALUE: result}) | {keys.ATTACHMENTS: unused}


@contextmanager
def _full_collections_deferred() -> Iterator[None]:
    """Keep the garbage collector from walking a growing result again and again, with every thread stopped.

    Young objects are still collected. Of overlapping blocks only the first counts, so they never put it off for good.
    """
    if not _DEFERRING.acquire(blocking=False):
        yield
        return
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 10**9)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
        _DEFERRING.release()


def _is_reference_target(element: Element) -> bool:
    """Whether a child of the Body is there only to be referred to."""
    root = element.get(ns.qualified(ns.ENCODING_11, "root"))
    return root == "0" or (root is None and id_of(element) is not None)
