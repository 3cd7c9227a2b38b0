"""Choose the type to decode an element by, when its `xsi:type` differs from the type in the contract."""

from typing import NamedTuple

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.encoded_arrays import ARRAY_ATTRIBUTES
from bridge.backends.soap.reply.type_lookup import TypeLookup
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.model import ListOf

_XSI_TYPES = frozenset(ns.qualified(space, "type") for space in ns.INSTANCES)
TYPE_ATTRIBUTES = _XSI_TYPES | ARRAY_ATTRIBUTES
"""An element that has none of these is decoded by its declared type."""
_ARRAY = ns.qualified(ns.ENCODING_11, "Array")
_GENERIC_TYPES = ("Struct", "SOAPStruct", "anyType", "ur-type")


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
    array = None if ARRAY_ATTRIBUTES.isdisjoint(attributes) else declared.lookups[_ARRAY]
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
    """Whether an `xsi:type` changes nothing, whatever its prefix stands for. Most in an encoded reply do not."""
    label, lookups = _label(stated), declared.lookups
    if declared.record:
        return label == declared.local_name and not declared.record.subtypes
    if not declared.read:
        return False
    return label == declared.local_name or all(lookups[key].read for key in lookups.contract.types_named(label))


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
