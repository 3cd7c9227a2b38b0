"""The contract's types as look-up tables for the decoder, each built once and on first use."""

from functools import cached_property
from typing import NamedTuple

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Documents, Element, XsdSchema, children
from bridge.contract import keys
from bridge.contract.model import UNTYPED, Contract, ContractField, Group, ListOf, MapOf, RecordType, Slot, slots
from bridge.contract.values import content_model, scalars

_SWA_REF = ns.qualified(ns.SWA_REF, "swaRef")
_BUILT_IN = (ns.XS, *ns.ENCODINGS)


class FieldLookup(NamedTuple):
    key: str
    repeats: bool
    read: scalars.Reader | None
    shape: "RecordLookup"


class RecordLookup:
    def __init__(self, shapes: "TypeLookups", key: str) -> None:
        self.shapes = shapes
        self.key = key
        self.type = type_ = shapes.contract.types[key]
        self.local_name = keys.local_name(type_.name)
        self.read = scalars.reader(type_, shapes.contract.types) if scalars.is_simple(type_) else None
        self.record = type_ if isinstance(type_, RecordType) else None
        self.item = type_.item if isinstance(type_, ListOf | MapOf) and not self.read else None
        self.is_open = not (self.read or self.record or self.item)
        """Whether the contract says nothing of its content."""
        self.is_object = bool(self.record and not (self.record.text and self.record.text.min))
        """Whether it is a record of elements, as opposed to a value with attributes."""
        self.names_attachment = key == _SWA_REF
        self._fields = self.record.fields if self.record else ()

    @cached_property
    def new_object(self) -> type:
        """The `__dict__`s of one class share their keys, which halves the memory that rows take."""
        return type("Row", (), {})

    @cached_property
    def elements(self) -> dict[object, FieldLookup]:
        return {each.name: self.shapes.entry(each) for each in self._fields if each.place == "element"}

    @cached_property
    def attributes(self) -> dict[str, FieldLookup]:
        """By full name and, for a backend that qualifies them wrongly, by local name."""
        named = {each.name: self.shapes.entry(each) for each in self._fields if each.place == "attribute"}
        return {keys.local_name(name): entry for name, entry in named.items()} | named

    @cached_property
    def text(self) -> "RecordLookup | None":
        """Of the value beside the attributes; None for mixed content too."""
        text = self.record and self.record.text
        return self.shapes[text.type] if text and text.min else None

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(each.key for each in self._fields if each.min)

    @cached_property
    def groups(self) -> list[tuple[Group, list[str]]]:
        """The required choices, and the repeated sequences whose lists are matched by position."""
        found = []
        for item in self.record.content.items if self.record and self.record.content else ():
            members = list(dict.fromkeys(slot.key for slot in slots(item)))
            if isinstance(item, Slot) or keys.ANY in members:
                continue
            if not content_model.may_be_empty(item) if item.kind == "choice" else item.max != 1:
                found.append((item, members))
        return found


class TypeLookups(dict[str, RecordLookup]):
    def __init__(self, contract: Contract) -> None:
        self.contract = contract

    def __missing__(self, key: str) -> RecordLookup:
        return self.setdefault(key, RecordLookup(self, key))

    def entry(self, member: ContractField) -> FieldLookup:
        shape = self[member.type]
        return FieldLookup(member.key, member.repeats, None if shape.names_attachment else shape.read, shape)

    def stated(self, element: Element, reference: str) -> RecordLookup | None:
        """The type that an `xsi:type` or `arrayType` names. Its prefix is looked up only if it must be."""
        prefix, _, name = reference.strip().rpartition(":")
        found = self.contract.types_named(name)
        if not found or name == UNTYPED:
            return None
        if len(found) > 1 and keys.namespace_of(found[0]) not in _BUILT_IN:
            namespace = element.nsmap.get(prefix or None)
            exact = ns.qualified(ns.XS if namespace in ns.SCHEMAS else namespace, name)
            return self[exact if exact in found else found[0]]
        return self[found[0]]


def dataset_shape(schema: Element) -> RecordLookup | None:
    """The tables of a .NET DataSet, from the schema that comes with them. None for any other schema."""
    from bridge.backends.soap.xsd.type_reader import TypeReader  # most services never need it after the first start

    for element in children(schema, "element"):
        if element.get(ns.qualified(ns.MSDATA, "IsDataSet")) == "true":
            namespace = schema.get("targetNamespace", "")
            types, elements = TypeReader(Documents(schemas=[XsdSchema(schema, namespace)])).finish()
            declared = elements.get(ns.qualified(namespace, element.get("name", "")))
            return TypeLookups(Contract({}, types))[declared.type if declared else UNTYPED]
    return None
