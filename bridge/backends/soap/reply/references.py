"""Resolve the references of SOAP encoding and of WCF, within a limit on what they may expand to."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.attributes import ONLY_XSI_TYPE, PROTOCOL_ATTRIBUTES, attributes_of
from bridge.backends.soap.wsdl.documents import Element
from bridge.errors import Json

IDS = ("id", ns.qualified(ns.ENCODING_12, "id"), ns.qualified(ns.SERIALIZATION, "Id"))
_ID_ATTRIBUTES = frozenset(IDS)
_REFS = (ns.qualified(ns.ENCODING_12, "ref"), ns.qualified(ns.SERIALIZATION, "Ref"))
REFERENCE_ATTRIBUTES = frozenset({"href", *_REFS})
_ANY_REFERENCE = re.compile(rb"""ef(?:(?<=href)\s*=\s*["']#|(?<=:[Rr]ef)\s*=)""")

_CHARACTERS_PER_VALUE = 100


def may_have_references(data: memoryview) -> bool:
    """A quick search of the raw reply. It can say yes wrongly, but never no."""
    return _ANY_REFERENCE.search(data) is not None


def id_of(element: Element) -> str | None:
    return next(filter(None, map(element.get, IDS)), None)


def reference_of(element: Element) -> str | None:
    """The id that an element refers to."""
    href = element.get("href", "")
    if href.startswith("#"):
        return href[1:]
    return next((name.removeprefix("#") for name in map(element.get, _REFS) if name), None)


def _count_values(target: Element) -> int:
    """What an element and its descendants add to a result. SOAP's own attributes add nothing."""
    values = 0
    for element in target.iter():
        values += 1 + (len(element.text or "") + len(element.tail or "")) // _CHARACTERS_PER_VALUE
        names = element.keys()
        if names and names != ONLY_XSI_TYPE:
            for name, text in attributes_of(element, names).items():
                if name not in IDS and not name.startswith(PROTOCOL_ATTRIBUTES):
                    values += 1 + len(text) // _CHARACTERS_PER_VALUE
    return values


class References:
    """The elements of one envelope that `href` and `ref` attributes point to, and their decoded values."""

    def __init__(self, envelope: Element, limit: int) -> None:
        self._envelope = envelope
        self._limit = limit
        self._decoded: dict[Hashable, tuple[Json, int, int]] = {}
        self._total_values = 0
        self._repeated_values = 0
        self.used: set[Element] = set()
        self.max_depth = 0
        """The greatest nesting depth reached so far, with references expanded."""

    def target(self, element: Element) -> "Element | None":
        name = reference_of(element)
        return self._targets.get(name) if name else None

    def is_target(self, element: Element) -> bool:
        name = id_of(element)
        return name is not None and name in self._referenced_ids

    def follow(self, target: Element, lookup: Hashable, depth: int, decode: Callable[[], Json]) -> Json:
        """The value of `target`. It is decoded once and shared, but each use counts against the expansion limit."""
        if known := self._decoded.get((target, lookup)):
            value, size, height = known
            self._total_values += size
            self._repeated_values += size
            self.max_depth = max(self.max_depth, depth + height)
            if self._repeated_values > self._limit:
                raise ReplyTooLarge(
                    f"The reply's references expand to more than {self._limit:,} values (limits.reference_expansion)."
                )
            return value
        values_before, outer_depth, self.max_depth = self._total_values, self.max_depth, depth
        self._total_values += _count_values(target)
        self.used.add(target)
        value = decode()
        self._decoded[target, lookup] = value, self._total_values - values_before, self.max_depth - depth
        self.max_depth = max(self.max_depth, outer_depth)
        return value

    def reserve(self, values: int) -> bool:
        """Count values that the result gains in another way against the same limit, unless they would pass it."""
        if self._repeated_values + values > self._limit:
            return False
        self._total_values += values
        self._repeated_values += values
        return True

    @cached_property
    def _targets(self) -> dict[str | None, Element]:
        return {id_of(each): each for each in self._elements_with(_ID_ATTRIBUTES)}

    @cached_property
    def _referenced_ids(self) -> set[str | None]:
        return {reference_of(each) for each in self._elements_with(REFERENCE_ATTRIBUTES)}

    def _elements_with(self, attributes: frozenset[str]) -> Iterator[Element]:
        return (each for each in self._envelope.iter("*") if not attributes.isdisjoint(each.keys()))
