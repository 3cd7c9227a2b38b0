"""Write JSON values as the XML of a request or a mock reply. The values must have passed `Checker` already."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any, TypeAlias

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.prefixes import Prefixes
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
    RecordType,
    Scalar,
    Type,
    subtype_labels,
)
from bridge.contract.values.content_check import columns_of, slot_keys
from bridge.contract.values.content_model import arrange
from bridge.contract.values.lexical import to_text
from bridge.contract.values.sending_order import sending_order
from bridge.contract.values.xml_fragments import parse_fragment, parse_markup
from bridge.errors import Json

_TYPE = ns.qualified(ns.XSI, "type")
_NIL = ns.qualified(ns.XSI, "nil")
_ANY_TYPE = ns.qualified(ns.XS, "anyType")

_Extra: TypeAlias = "tuple[ContractField, Json] | Element"


def write_message(
    contract: Contract,
    message: Message,
    body: Body,
    value: Json,
    envelope: Element,
    package: MimePackage,
    prefixes: Prefixes,
    writer_class: "type[MessageWriter] | None" = None,
) -> None:
    """Write `value` into an envelope whose Body is empty, and its `_headers` into the Header.

    Binary values that travel beside the envelope are added to `package`.
    """
    version = keys.namespace_of(str(envelope.tag))
    encoding = ns.ENCODING_11 if version == ns.ENVELOPE_11 else ns.ENCODING_12
    writer = (writer_class or MessageWriter)(contract, body.encoded, encoding, package, prefixes)
    soap_body = envelope[-1]
    if message.headers and isinstance(value, Mapping) and keys.HEADERS in value:
        if len(envelope) == 1:
            envelope.insert(0, etree.SubElement(envelope, ns.qualified(version, "Header")))
        header, headers = envelope[0], contract.record(message.headers)
        given = {headers.by_key[key].name for key in value[keys.HEADERS]}
        for added in [each for each in header if each.tag in given]:
            header.remove(added)  # the caller's own WS-Addressing header wins
        writer.fill(header, headers, value[keys.HEADERS])
        value = {key: item for key, item in value.items() if key != keys.HEADERS}
    if body.element is None or body.boxed:
        writer.fill(soap_body, contract.record(message.type), value)
    elif body.rpc:
        parts = contract.record(message.type)
        if body.encoded:
            parts, value = _with_nil_gaps(parts, value)
        writer.fill(writer.add_empty(soap_body, body.element.name, ()), parts, value)
    else:
        writer.element(soap_body, body.element.name, message.type, value)
    if body.encoded:
        for part in soap_body:
            part.set(ns.qualified(version, "encodingStyle"), writer.encoding)


def _with_nil_gaps(parts: RecordType, value: Mapping[str, Json]) -> tuple[RecordType, Mapping[str, Json]]:
    """A part that is left out before a given one becomes nil: NuSOAP and Axis assign the parts by position."""
    positional = [each.key for each in parts.fields if keys.namespace_of(each.name) != ns.WSDL_MIME]
    last = max((number for number, key in enumerate(positional) if key in value), default=0)
    gaps = dict.fromkeys(key for key in positional[:last] if key not in value and not parts.by_key[key].repeats)
    if not gaps:
        return parts, value
    fields = tuple(replace(each, nillable=True) if each.key in gaps else each for each in parts.fields)
    return replace(parts, fields=fields), {**value, **gaps}


class MessageWriter:
    """Creates each element under its parent. Moving one would make lxml drop prefixes that only `xsi:type` uses."""

    def __init__(
        self, contract: Contract, encoded: bool, encoding: str, package: MimePackage, prefixes: Prefixes
    ) -> None:
        self._package = package
        self._contract = contract
        self._types = contract.types
        self._encoded = encoded
        self.encoding = encoding
        self._prefixes = prefixes

    def add_empty(self, parent: Element, name: str, qnames: Iterable[str]) -> Element:
        """Add an empty element, declaring prefixes for its own name and for the qualified names in `qnames`."""
        also = [ns.XS, ns.XSI, self.encoding] if self._encoded else []
        return self._prefixes.add_element(parent, name, qnames, also)

    def element(self, parent: Element, name: str, key: str, value: Json) -> None:
        """Add an element that holds `value`, whose type has this key in the contract."""
        type_ = self._types[key]
        if value is None:
            self.add_empty(parent, name, [_NIL]).set(_NIL, "true")
        elif isinstance(type_, Scalar) and keys.namespace_of(name) == ns.WSDL_MIME:
            reference = self._package.attach(value, type_.media_type, keys.local_name(name))
            if self._encoded:  # Axis finds a part only by such a reference
                self.add_empty(parent, keys.local_name(name), ()).set("href", reference)
        elif key == UNTYPED:
            self._write_untyped(parent, name, value, with_xsi_type=True)
        elif isinstance(type_, RecordType) and keys.TYPE in value:
            subtype = self._types[subtype_labels(type_)[value[keys.TYPE]]]
            self._write_typed(parent, name, subtype, value, with_xsi_type=True)
        else:
            self._write_typed(parent, name, type_, value, self._encoded or isinstance(type_, MapOf))

    def _write_typed(self, parent: Element, name: str, type_: Type, value: Json, with_xsi_type: bool) -> None:
        """Add an element of a known type. With `with_xsi_type`, it gets an `xsi:type`."""
        if isinstance(type_, ListOf) and not type_.packed:
            self._write_array(parent, name, type_, value)
            return
        qnames = [_TYPE, type_.name] if with_xsi_type and type_.name else []
        nil = [_NIL] if isinstance(type_, RecordType) and value.get(type_.nil_key, "") is None else []
        element = self.add_empty(parent, name, [*qnames, *nil, *self._qnames_in(type_, value)])
        if qnames:
            element.set(_TYPE, self._prefixes.prefixed(type_.name))
        if isinstance(type_, RecordType):
            self.fill(element, type_, value)
        elif isinstance(type_, MapOf):
            self._write_map(element, type_, value)
        else:
            self._set_text(element, type_, value)

    def _write_untyped(self, parent: Element, name: str, value: Json, with_xsi_type: bool) -> None:
        """Add an element whose type the contract leaves open. Its type comes from `_type`, or from the JSON value."""
        if isinstance(value, list):
            self._write_array(parent, name, ListOf(UNTYPED), value)
        elif not isinstance(value, Mapping):
            type_ = self._types[ns.qualified(ns.XS, _built_in_for(value))]
            self._write_typed(parent, name, type_, value, with_xsi_type)
        elif keys.TYPE in value:
            type_ = self._types[self._contract.types_named(value[keys.TYPE])[0]]
            content = value if isinstance(type_, RecordType) else value[keys.VALUE]
            self._write_typed(parent, name, type_, content, with_xsi_type=True)
        else:
            element, namespace = self.add_empty(parent, name, ()), "" if self._encoded else keys.namespace_of(name)
            if keys.MARKUP in value:
                _write_markup(element, value[keys.MARKUP], self._prefixes)
                return
            tags = {key: key if key.startswith("{") else ns.qualified(namespace, key) for key in value}
            members = {key: ContractField(key, UNTYPED, tag) for key, tag in tags.items() if key != keys.ORDER}
            for extra in self._extras(members, value, value.get(keys.ORDER)):
                self._write_extra(element, extra)

    def fill(self, element: Element, record: RecordType, value: Mapping[str, Json]) -> None:
        """Write a record's attributes, text and children into `element`."""
        is_nil = value.get(record.nil_key, "") is None
        children: dict[str, list[Json]] = {}
        for member in record.fields:
            if member.key not in value:
                continue
            item = value[member.key]
            if member.place == "attribute":
                element.set(member.name, self._text(self._types[member.type], item))
            elif member.place == "element":
                items = item if member.repeats else [item]
                children[member.key] = [each for each in items if each is not None or member.nillable]
            elif not is_nil:
                self._set_text(element, self._types[member.type], item)
        if is_nil:
            element.set(_NIL, "true")
        elif record.takes_markup and keys.MARKUP in value:
            _write_markup(element, value[keys.MARKUP], self._prefixes)
        else:
            self._write_children(element, record, value, children)

    def _write_children(
        self, element: Element, record: RecordType, value: Mapping[str, Json], children: dict[str, list[Json]]
    ) -> None:
        given = value.get(keys.ORDER) if record.takes_order else None
        if record.wildcard:
            undeclared = [key for key in value if key not in (keys.TYPE, keys.ORDER) and key not in record.by_key]
            members = {key: self._contract.extra_field(record.wildcard, key) for key in undeclared}
            children[keys.ANY] = self._extras(members, value, given)
        order = [key for key, items in children.items() for _ in items]
        if record.content:
            columns = columns_of(record, value, len(children.get(keys.ANY, ())))
            exact = sending_order(record.content, columns, given and slot_keys(record, given))
            order = exact or arrange(record.content, Counter(order)).order  # a field added after the check may not fit
        queues = {key: iter(items) for key, items in children.items()}
        for key in order:
            if key == keys.ANY:
                self._write_extra(element, next(queues[key]))
            else:
                self.element(element, record.by_key[key].name, record.by_key[key].type, next(queues[key]))

    def _extras(
        self, members: Mapping[str, ContractField], value: Mapping[str, Json], order: list[str] | None
    ) -> list[_Extra]:
        """One entry for each element that the undeclared keys stand for, in the caller's `order` if there is one."""
        extras: dict[str, list[_Extra]] = {}
        for key, member in members.items():
            is_encoded_array = self._encoded and member.type == UNTYPED and not order
            if key == keys.ANY:
                extras[key] = list(parse_fragment(value[key]))
            elif is_encoded_array or isinstance(self._types[member.type], ListOf) or not isinstance(value[key], list):
                extras[key] = [(member, value[key])]
            else:
                extras[key] = [(member, each) for each in value[key]]
        if not order:
            return [extra for entries in extras.values() for extra in entries]
        queues = {key: iter(entries) for key, entries in extras.items()}
        return [next(queues[key]) for key in order if key in queues]

    def _write_extra(self, parent: Element, extra: _Extra) -> None:
        """Add an element that the record does not declare: a typed value, or the caller's own XML."""
        if not isinstance(extra, tuple):
            _copy(extra, parent, self._prefixes.no_default(parent))
        elif extra[0].type == UNTYPED and extra[1] is not None:
            self._write_untyped(parent, extra[0].name, extra[1], self._encoded)
        else:
            self.element(parent, extra[0].name, extra[0].type, extra[1])

    def _write_array(self, parent: Element, name: str, array: ListOf, items: list[Json]) -> None:
        """Add a SOAP-encoded array. One of several dimensions is written flat."""
        sizes, item = [len(items)], array.item
        for _ in range(array.rank - 1):
            sizes.append(len(items[0]) if items else 0)
            items, item = [each for row in items for each in row], getattr(self._types[item], "item", UNTYPED)
        inner, brackets = self._types[item], ""
        while isinstance(inner, ListOf) and not inner.name:
            inner, brackets = self._types[inner.item], brackets + "[]"
        array_type, item_type = array.name or ns.qualified(self.encoding, "Array"), inner.name or _ANY_TYPE
        element = self.add_empty(parent, name, [_TYPE, array_type, item_type] if self._encoded else [])
        if self._encoded:
            element.set(_TYPE, self._prefixes.prefixed(array_type))
            if self.encoding == ns.ENCODING_11:
                shape = f"{brackets}[{','.join(map(str, sizes))}]"
                element.set(ns.qualified(self.encoding, "arrayType"), self._prefixes.prefixed(item_type) + shape)
            else:
                element.set(ns.qualified(self.encoding, "itemType"), self._prefixes.prefixed(item_type))
                element.set(ns.qualified(self.encoding, "arraySize"), " ".join(map(str, sizes)))
        for each in items:
            self.element(element, array.item_name, item, each)

    def _write_map(self, element: Element, map_: MapOf, value: Mapping[str, Json]) -> None:
        for key, item in value.items():
            entry = self._prefixes.add_element(element, "item")
            self.element(entry, "key", UNTYPED, key)
            self.element(entry, "value", map_.item, item)

    def _qnames_in(self, type_: Type, value: Json) -> list[str]:
        """The QNames among an element's text and attributes, each of which needs a prefix."""
        if isinstance(type_, RecordType):
            simple_fields = [
                each for each in type_.fields if each.place != "element" and value.get(each.key) is not None
            ]
            return [name for each in simple_fields for name in self._qnames_in(self._types[each.type], value[each.key])]
        if isinstance(type_, ListOf):
            return [name for item in value for name in self._qnames_in(self._types[type_.item], item)]
        return [value] if isinstance(type_, Scalar) and type_.kind == "QName" else []

    def _set_text(self, element: Element, type_: Type, value: Json) -> None:
        is_binary = isinstance(type_, Scalar) and type_.kind == "base64Binary" and not type_.media_type
        if is_binary and value and self._package.moves_binary_values:
            self._package.include(value, element)
        else:
            element.text = self._text(type_, value)

    def _text(self, type_: Type, value: Json) -> str:
        if isinstance(type_, Scalar) and type_.media_type:
            return self._package.attach(value, type_.media_type)
        names = self._qnames_in(type_, value)
        return " ".join(map(self._prefixes.prefixed, names)) if names else to_text(value)


def _built_in_for(value: Json) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        if abs(value) < 2**31:
            return "int"
        return "long" if abs(value) < 2**63 else "integer"
    return {bool: "boolean", float: "double"}.get(type(value), "string")


def _write_markup(element: Element, markup: str, prefixes: Prefixes) -> None:
    content = parse_markup(markup)
    element.text = content.text
    for each in content:
        _copy(each, element, prefixes.no_default(element))


def _copy(source: Element, parent: Element, declared: dict[str | None, str] | None = None) -> None:
    """Add the caller's own XML, with its own prefixes, and perhaps further declarations."""
    copy = etree.SubElement(parent, source.tag, dict(source.attrib), nsmap=(declared or {}) | _own_namespaces(source))
    copy.text, copy.tail = source.text, source.tail
    for each in source:
        _copy(each, copy)


def _own_namespaces(element: Element) -> dict[str | None, str]:
    """The element's own prefix and those that it declares. `nsmap` would repeat every ancestor's for each element."""
    namespace = keys.namespace_of(str(element.tag))
    found = {element.prefix: namespace} if namespace else {}
    events: Iterable[tuple[str, Any]] = etree.iterwalk(element, events=("start-ns", "start"))
    for _, (prefix, declared) in takewhile(lambda event: event[0] == "start-ns", events):
        found[prefix or None] = declared
    return found
