"""Read the attributes of SOAP-encoded arrays, and turn Apache maps into JSON objects."""

import math
import re

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.values.lexical import to_text
from bridge.errors import Json

ARRAY_TYPE = ns.qualified(ns.ENCODING_11, "arrayType")
ITEM_TYPE = ns.qualified(ns.ENCODING_12, "itemType")
ARRAY_SIZE = ns.qualified(ns.ENCODING_12, "arraySize")


def stated_item_type(array: Element) -> str:
    """The item type that the array announces. Empty if it announces none, or if the items are arrays themselves."""
    stated = array.get(ARRAY_TYPE) or array.get(ITEM_TYPE) or ""
    return stated.partition("[")[0] if stated.count("[") <= 1 else ""


def stated_sizes(array: Element) -> list[int]:
    """The length that the array announces for each dimension. Empty if any is missing."""
    stated = array.get(ARRAY_SIZE) or array.get(ARRAY_TYPE, "").rpartition("[")[2].rstrip("] ")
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
