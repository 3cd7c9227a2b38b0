"""An element's attributes: read them, tell SOAP's own from data, follow `xsi:type`, and put them in its value."""

from typing import NamedTuple, cast

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.type_lookup import TypeLookup
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract import keys
from bridge.contract.model import ListOf
from bridge.errors import Json

PROTOCOL_ATTRIBUTES = (
    *(f"{{{space}}}" for space in (*ns.INSTANCES, *ns.ENVELOPES, *ns.ENCODINGS)),
    f"{{{ns.XML}}}space",
)
"""How the names of the attributes start that belong to SOAP or XML, and are no data."""
ONLY_XSI_TYPE = [ns.qualified(ns.XSI, "type")]
"""The `keys()` of nearly every element in an encoded reply."""

ARRAY_TYPE = ns.qualified(ns.ENCODING_11, "arrayType")
ITEM_TYPE = ns.qualified(ns.ENCODING_12, "itemType")
ARRAY_SIZE = ns.qualified(ns.ENCODING_12, "arraySize")
_ARRAY_ATTRIBUTES = frozenset({ARRAY_TYPE, ITEM_TYPE, ARRAY_SIZE})
_XSI_TYPES = frozenset(ns.qualified(space, "type") for space in ns.INSTANCES)
TYPE_ATTRIBUTES = _XSI_TYPES | _ARRAY_ATTRIBUTES
"""An element that has none of these is decoded by its declared type."""
_ARRAY = ns.qualified(ns.ENCODING_11, "Array")
_GENERIC_TYPES = ("Struct", "SOAPStruct", "anyType", "ur-type")
_MAX_SEARCHED = 50
_VALUES = etree.XPath("@*", smart_strings=False)


def attributes_of(element: Element, names: list[str]) -> dict[str, str]:
    """The attributes, given the element's `keys()`.

    lxml's `items` searches for each value by name: quickest for a few attributes, but quadratic for many.
    """
    if len(names) == 1:
        return {names[0]: element.values()[0]}
    if len(names) <= _MAX_SEARCHED:
        return dict(element.items())
    return dict(zip(names, cast(list[str], _VALUES(element)), strict=True))


class ActualType(NamedTuple):
    lookup: TypeLookup
    label: str = ""
    """The value for `_type` in the result, if one is needed."""
    problem: str = ""
    """The end of a warning, if the contract does not allow the stated type."""


def actual_type(element: Element, attributes: dict[str, str], declared: TypeLookup) -> ActualType:
    """The type to decode `element` by, given its attributes and the type that the contract declares."""
    stated = next((text for name, text in attributes.items() if name in _XSI_TYPES), "")
    label = _label(stated)
    array = None if _ARRAY_ATTRIBUTES.isdisjoint(attributes) else declared.lookups[_ARRAY]
    if isinstance(declared.type, ListOf) and label != "Map":
        return ActualType(declared)
    # A subtype from another namespace may have the local name of its base.
    has_subtypes = declared.record is not None and declared.record.subtypes
    if not label or label in _GENERIC_TYPES or (label == declared.local_name and not has_subtypes):
        return ActualType(array if array and declared.is_open else declared)
    lookup = declared.lookups.named_type(element, stated) or array
    if lookup:
        return _reconcile(declared, lookup, label if lookup.record else "")
    if declared.is_open:
        return ActualType(declared, label if len(element) else "")
    return ActualType(declared) if declared.read else ActualType(declared, label, "which the contract does not define")


def is_redundant_type(stated: str, declared: TypeLookup) -> bool:
    """Whether an `xsi:type` changes nothing, whatever its prefix stands for. That goes for most in an encoded reply."""
    label, lookups = _label(stated), declared.lookups
    if declared.record:
        return label == declared.local_name and not declared.record.subtypes
    if not declared.read:
        return False
    return label == declared.local_name or all(lookups[key].read for key in lookups.contract.types_named(label))


def joined(attributes: dict[str, Json], children: dict[str, Json]) -> dict[str, Json]:
    """An element's attributes and then its children. Where both have a key, the attribute's gets a suffix."""
    if not children.keys().isdisjoint(attributes):
        taken = children.keys() | attributes.keys()
        attributes = {
            keys.free_key(key, "_attr", taken) if key in children else key: value for key, value in attributes.items()
        }
    attributes.update(children)
    return attributes


def nil_value(lookup: TypeLookup, attributes: dict[str, Json]) -> Json:
    """A nil element: null, or its attributes beside a null. That null must not take the key of a field."""
    if not attributes or attributes.keys() == {keys.TYPE}:
        return None
    record = lookup.record
    key = record.nil_key if record and keys.VALUE in record.by_key else keys.VALUE
    return {**attributes, keys.free_key(key, "_nil", attributes): None}


def _label(stated: str) -> str:
    return stated.rpartition(":")[2].strip()


def _reconcile(declared: TypeLookup, stated: TypeLookup, label: str) -> ActualType:
    """Choose between the declared type and a stated type that the contract also defines."""
    record = declared.record
    if declared.is_open or (declared.read and stated.text) or (record and stated.key in record.subtypes):
        return ActualType(stated, label)
    wraps_a_list = record is not None and [each.repeats for each in record.fields] == [True]
    if stated is declared or stated.read or (stated.item and wraps_a_list):
        return ActualType(declared)
    return ActualType(stated, label, "which the contract does not allow here")
