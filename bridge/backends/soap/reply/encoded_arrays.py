"""Put the items of SOAP-encoded arrays in their places, and turn Apache maps into JSON objects."""

import math
import re
from dataclasses import dataclass, field

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.attributes import ARRAY_SIZE, ARRAY_TYPE, ITEM_TYPE
from bridge.backends.soap.reply.references import References
from bridge.backends.soap.reply.type_lookup import TypeLookup
from bridge.backends.soap.reply.warning_log import WarningLog, excerpt
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.model import UNTYPED, ListOf
from bridge.contract.values.lexical import to_text
from bridge.errors import Json

POSITION = ns.qualified(ns.ENCODING_11, "position")
OFFSET = ns.qualified(ns.ENCODING_11, "offset")
_MAX_DIMENSIONS = 32


@dataclass
class Items:
    """The items of an array as they came."""

    values: list[Json] = field(default_factory=list)
    positions: dict[int, str] = field(default_factory=dict)
    """The `position` of each item that states one, by its index in `values`."""


def item_type(element: Element, collection: TypeLookup) -> TypeLookup:
    """The type of the items of a list or map. Where the contract leaves it open, the array may announce it."""
    lookups = collection.lookups
    if not isinstance(collection.type, ListOf):
        return lookups[UNTYPED]
    item = lookups[collection.type.item]
    for _ in range(collection.type.rank - 1):
        item = lookups[item.item or UNTYPED]
    stated = element.get(ARRAY_TYPE) or element.get(ITEM_TYPE) or ""
    if not item.is_open or stated.count("[") > 1:  # with more brackets, the items are arrays themselves
        return item
    return lookups.named_type(element, stated.partition("[")[0]) or item


def placed(
    array: Element, items: Items, lookup: TypeLookup, references: References, log: WarningLog
) -> tuple[list[Json], list[int]]:
    """The items at their positions, with null at any that was not sent, and the length of each dimension."""
    sizes = _numbers(array.get(ARRAY_SIZE) or array.get(ARRAY_TYPE, "").rpartition("[")[2])
    offset, values = array.get(OFFSET, "[0]"), items.values
    if not items.positions and offset == "[0]":
        stated = math.prod(sizes[:_MAX_DIMENSIONS])
        if sizes and stated != len(values):
            log.at(array, "array_size", lookup, lambda: f"announces {stated} items, but holds {len(values)}")
        return values, sizes
    places = _places(items, offset, sizes)
    if places is None:
        reason = "they contradict each other or the array's size"
    else:
        indexes, sizes = places
        total = math.prod(sizes)
        if references.reserve((total - len(values)) * len(sizes)):
            if total > len(values):
                log.at(
                    array, "sparse_array", lookup, lambda: f"has {len(values):,} of {total:,} items; the rest are null"
                )
            by_index = dict(zip(indexes, values, strict=True))
            return [by_index.get(index) for index in range(total)], sizes
        reason = "its nulls would pass limits.reference_expansion"
    stated_places = excerpt(" ".join(items.positions.values()) or f"from {offset}", 200)
    problem = f"is a sparse array whose positions were not kept, because {reason}; they are {stated_places}"
    log.at(array, "sparse_array", (lookup, reason), lambda: problem)
    return values, []


def _places(items: Items, offset: str, sizes: list[int]) -> tuple[list[int], list[int]] | None:
    """The index of each item in the flat array, and sizes that hold them all. None if the positions make no sense.

    An item without a position follows the one before it.
    """
    starts = {} if offset == "[0]" else {0: _numbers(offset)}
    starts |= {number: _numbers(position) for number, position in items.positions.items()}
    ranks = {len(start) for start in starts.values()} | ({len(sizes)} if sizes else set())
    if len(ranks) > 1 or not 0 < min(ranks) <= _MAX_DIMENSIONS:
        return None
    sizes = sizes or [max(column) + 1 for column in zip(*starts.values(), strict=True)]
    indexes, index = [], -1
    for number in range(len(items.values)):
        index += 1
        if number in starts:
            index, *inner = starts[number]
            for coordinate, size in zip(inner, sizes[1:], strict=True):
                if coordinate >= size:
                    return None
                index = index * size + coordinate
        indexes.append(index)
    row = math.prod(sizes[1:])
    if not row or len(set(indexes)) < len(indexes):
        return None
    return indexes, [max(sizes[0], max(indexes, default=-1) // row + 1), *sizes[1:]]


def _numbers(text: str) -> list[int]:
    """The numbers of a size or a position, such as `[2,3]`. Empty if any is missing."""
    numbers = re.split(r"[ ,]+", text.strip("[] \t\r\n"))
    return [int(each) for each in numbers] if all(each.isdecimal() and len(each) < 20 for each in numbers) else []


def nest_dimensions(items: list[Json], sizes: list[int]) -> list[Json]:
    """Nest the items of a multi-dimensional array, which is sent as one flat list."""
    if items and len(sizes) <= _MAX_DIMENSIONS and math.prod(sizes) == len(items):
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
