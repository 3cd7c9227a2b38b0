"""Which type to read an element by, when the contract declares one and the element states another."""

from typing import NamedTuple

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import arrays
from bridge.backends.soap.reply.type_lookup import RecordLookup
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.model import UNTYPED, ListOf

_TYPES = frozenset(ns.qualified(space, "type") for space in ns.INSTANCES)
_ARRAY_MARKS = frozenset({arrays.ARRAY_TYPE, arrays.ITEM_TYPE, arrays.ARRAY_SIZE})
_ARRAY = ns.qualified(ns.ENCODING_11, "Array")
_VAGUE = ("Struct", "SOAPStruct", "anyType", "ur-type")


class Actual(NamedTuple):
    shape: RecordLookup
    label: str = ""
    """Its `_type`, if it needs one."""
    surprise: str = ""
    """What is wrong with the stated type."""


def actual_type(element: Element, declared: RecordLookup) -> Actual:
    attributes = element.attrib
    stated = next((text for name, text in attributes.items() if name in _TYPES), "")
    label = stated.rpartition(":")[2].strip()
    array = None if _ARRAY_MARKS.isdisjoint(attributes.keys()) else declared.shapes[_ARRAY]
    if isinstance(declared.type, ListOf) and label != "Map":
        return Actual(declared)
    # A subtype from another namespace may have the local name of its base.
    has_subtypes = declared.record is not None and declared.record.subtypes
    if not label or label in _VAGUE or (label == declared.local_name and not has_subtypes):
        return Actual(array if array and declared.is_open else declared)
    if shape := declared.shapes.stated(element, stated) or array:
        return _known(declared, shape, label if shape.record else "")
    if declared.is_open:
        return Actual(declared, label if len(element) else "")
    return Actual(declared) if declared.read else Actual(declared, label, "which the contract does not define")


def item_shape(element: Element, collection: RecordLookup) -> RecordLookup:
    shapes = collection.shapes
    if not isinstance(collection.type, ListOf):
        return shapes[UNTYPED]
    item = shapes[collection.type.item]
    for _ in range(collection.type.rank - 1):
        item = shapes[item.item or UNTYPED]
    return (item.is_open and shapes.stated(element, arrays.stated_item_type(element))) or item


def restates(attributes: list[tuple[str, str]], shape: RecordLookup) -> bool:
    """Whether they are only an `xsi:type` that says what the contract does, as on every value of an encoded reply."""
    name, stated = attributes[0]
    return len(attributes) == 1 and name in _TYPES and bool(shape.read) and stated.endswith(f":{shape.local_name}")


def _known(declared: RecordLookup, stated: RecordLookup, label: str) -> Actual:
    record = declared.record
    if declared.is_open or (declared.read and stated.text) or (record and stated.key in record.subtypes):
        return Actual(stated, label)
    wraps_a_list = record is not None and [each.repeats for each in record.fields] == [True]
    if stated is declared or stated.read or (stated.item and wraps_a_list):
        return Actual(declared)
    return Actual(stated, label, "which the contract does not allow here")
