"""Read the attributes of SOAP-encoded arrays, and turn Apache maps into JSON objects."""

import math
import re

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.type_lookup import TypeLookup
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.model import UNTYPED, ListOf
from bridge.contract.values.lexical import to_text
from bridge.errors import Json

_ARRAY_TYPE = ns.qualified(ns.ENCODING_11, "arrayType")
_ITEM_TYPE = ns.qualified(ns.ENCODING_12, "itemType")
_ARRAY_SIZE = ns.qualified(ns.ENCODING_12, "arraySize")
ARRAY_ATTRIBUTES = frozenset({_ARRAY_TYPE, _ITEM_TYPE, _ARRAY_SIZE})


def item_type(element: Element, collection: TypeLookup) -> TypeLookup:
    """The type of the items of a list or map. Where the contract leaves it open, the array may announce it."""
    lookups = collection.lookups
    if not isinstance(collection.type, ListOf):
        return lookups[UNTYPED]
    item = lookups[collection.type.item]
    for _ in range(collection.type.rank - 1):
        item = lookups[item.item or UNTYPED]
    stated = element.get(_ARRAY_TYPE) or element.get(_ITEM_TYPE) or ""
    if not item.is_open or stated.count("[") > 1:  # with more brackets, the items are arrays themselves
        return item
    return lookups.named_type(element, stated.partition("[")[0]) or item


def stated_sizes(array: Element) -> list[int]:
    """The length that the array announces for each dimension. Empty if any is missing."""
    stated = array.get(_ARRAY_SIZE) or array.get(_ARRAY_TYPE, "").rpartition("[")[2].rstrip("] ")
    sizes = re.split(r"[ ,]+", stated.strip())
    return [int(size) for size in sizes] if all(size.isdecimal() and len(size) < 10 for size in sizes) else []


def nest_dimensions(items: list[Json], sizes: list[int]) -> list[Json]:
    """Nest the items of a multi-dimensional array, which is sent as one flat list."""
    if items and len(sizes) <= 32 and math.prod(sizes) == len(items):
        for size in reversed(sizes[1:]):
            items = [items[start : start + size] for start in range(0, len(items), size)]
    return items


def as_map(entries: list[Json]) -> Json:
    """The key and value entries as an object, or unchanged if that would lose something, such as a repeated key."""
    pairs = all(isinstance(each, dict) and "key" in each and each.keys() <= {"key", "value"} for each in entries)
    if pairs and all(isinstance(each["key"], str | int | float) for each in entries):
        found = {to_text(each["key"]): each.get("value") for each in entries}
        if len(found) == len(entries):
            return found
    return entries
