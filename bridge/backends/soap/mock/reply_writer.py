"""Write a reply or a fault as the service would have sent it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lxml import etree

from bridge.backends.interface import Fault, Reply
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.mock.envelopes import MockResponse, ReceivedCall, empty_reply, fault_envelope, to_response
from bridge.backends.soap.prefixes import Prefixes
from bridge.backends.soap.request_writer import MessageWriter, write_message
from bridge.backends.soap.service import Body
from bridge.backends.soap.wire.mime_package import MimePackage
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract import keys
from bridge.contract.model import (
    UNTYPED,
    Contract,
    ContractField,
    ListOf,
    MapOf,
    Message,
    OneOf,
    RecordType,
    Scalar,
    Wildcard,
    subtype_labels,
)
from bridge.contract.values.lexical import to_text
from bridge.errors import Json
from bridge.settings import LimitSettings


def write_reply(
    contract: Contract, message: Message, body: Body, value: Json, call: ReceivedCall, limits: LimitSettings, name: str
) -> MockResponse:
    """The reply to `call`, for a value that has passed `Checker`. `name` is the operation's."""
    envelope, package = empty_reply(call), MimePackage(limits)
    write_message(contract, message, body, value, envelope, package, Prefixes())
    return _packed(to_response(envelope, name), package)


def rewrite_reply(
    contract: Contract, message: Message, body: Body, reply: Reply, call: ReceivedCall, limits: LimitSettings, name: str
) -> MockResponse:
    """As `write_reply`, for one that was decoded and may break the contract."""
    envelope, package, prefixes, value = empty_reply(call), MimePackage(limits), Prefixes(), reply.result
    if isinstance(value, dict) and keys.ATTACHMENTS in value:
        for each in value[keys.ATTACHMENTS]:
            package.attach(each["data"], each["content_type"])
        value = {key: item for key, item in value.items() if key != keys.ATTACHMENTS}
    if not isinstance(value, dict) and (body.rpc or body.element is None):
        value = {keys.VALUE: value} if value else {}
    write_message(contract, message, body, value, envelope, package, prefixes, _LenientWriter)
    _LenientWriter(contract, False, "", package, prefixes).add_headers(envelope, message, reply.headers)
    return _packed(to_response(envelope, name), package)


def rewrite_fault(
    contract: Contract, fault: Fault, call: ReceivedCall, limits: LimitSettings, name: str
) -> MockResponse:
    envelope, status = fault_envelope(call.version, [fault.code, *fault.subcodes], fault.text)
    package, detail = MimePackage(limits), fault.detail
    writer, parent = _LenientWriter(contract, False, "", package, Prefixes()), envelope[0][0]
    if isinstance(detail, dict):
        detail = dict(detail)
        writer.add_headers(envelope, contract.operations[name].output, detail.pop(keys.HEADERS, {}))
        if "faultactor" in detail:
            writer.element(parent, "faultactor", UNTYPED, detail.pop("faultactor"))
    if detail:
        element = etree.SubElement(parent, "detail" if call.version == ns.ENVELOPE_11 else f"{{{call.version}}}Detail")
        if isinstance(detail, dict):
            writer.fill(element, RecordType(wildcard=Wildcard()), detail)
        else:
            element.text = to_text(detail)
    return _packed(to_response(envelope, name, status), package)


def _packed(plain: MockResponse, package: MimePackage) -> MockResponse:
    packed, headers = package.pack(plain.body, {"Content-Type": plain.content_type})
    return replace(plain, body=packed, content_type=headers["Content-Type"])


class _LenientWriter(MessageWriter):
    """Also writes what the decoder keeps with a warning: undeclared, repeated and missing fields, and wrong types."""

    def add_headers(self, envelope: Element, message: Message | None, headers: Mapping[str, Json]) -> None:
        if not headers:
            return
        if len(envelope) == 1:
            envelope.insert(0, etree.Element(ns.qualified(keys.namespace_of(str(envelope.tag)), "Header")))
        declared = self._contract.record(message.headers).fields if message and message.headers else ()
        by_name = tuple(replace(each, key=keys.local_name(each.name)) for each in declared)
        self.fill(envelope[0], RecordType(by_name, wildcard=Wildcard()), headers)

    def element(self, parent: Element, name: str, key: str, value: Json) -> None:
        if value is None or self._has_shape_of(key, value):
            super().element(parent, name, key, value)
        elif isinstance(value, list):
            for each in value:
                self.element(parent, name, key, each)
        elif isinstance(value, dict):
            type_ = self._types[key]
            record = type_ if isinstance(type_, RecordType) else RecordType()
            element = self.add_empty(parent, name, [f"{{{ns.XSI}}}type"] if keys.TYPE in value else [])
            if keys.TYPE in value:
                element.set(ns.qualified(ns.XSI, "type"), value[keys.TYPE])
            self.fill(element, record, value)
        else:
            self.add_empty(parent, name, ()).text = to_text(value)

    def _has_shape_of(self, key: str, value: Json) -> bool:
        label = value.get(keys.TYPE) if isinstance(value, dict) else None
        match self._types[key]:
            case RecordType() as record:
                return isinstance(value, dict) and (label is None or label in subtype_labels(record))
            case Scalar() | OneOf():
                return not isinstance(value, dict | list)
            case ListOf():
                return isinstance(value, list)
            case MapOf():
                return isinstance(value, dict)
        if key != UNTYPED:
            return False
        if isinstance(value, dict):
            return bool(label and self._contract.types_named(label))
        return self._encoded or not isinstance(value, str | list)  # otherwise the type has to be stated

    def _write_children(
        self, element: Element, record: RecordType, value: Mapping[str, Json], children: dict[str, list[Json]]
    ) -> None:
        """In the order in which they came, as far as the value tells it."""
        members = dict(self._members(element, record, value))
        items = {key: value[key] if member.repeats else [value[key]] for key, member in members.items()}
        order: list[str] = value.get(keys.ORDER, []) if keys.ORDER not in record.by_key else []
        if order:
            items |= {key: value[key] for key, count in Counter(order).items() if count > 1}
        queues = {key: iter(each) for key, each in items.items()}
        for key in order or [key for key, each in items.items() for _ in each]:
            if key in members:
                self.element(element, members[key].name, members[key].type, next(queues[key]))

    def _members(
        self, element: Element, record: RecordType, value: Mapping[str, Json]
    ) -> Iterator[tuple[str, ContractField]]:
        namespace = keys.namespace_of(record.fields[0].name if record.fields else "")
        for key in value:
            member = record.by_key.get(key)
            if member is None and key == keys.VALUE and isinstance(value[key], str) and len(value) == 1:
                element.text = value[key]
            elif member is None and key not in (keys.TYPE, keys.ORDER, keys.MARKUP):
                undeclared = ContractField(key, UNTYPED, ns.qualified(namespace, key))
                yield key, self._contract.extra_field(record.wildcard, key) if record.wildcard else undeclared
            elif member and member.place == "element":
                yield key, member
