"""Resolve the references of SOAP encoding and of WCF, within a limit on what they may expand to."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Element
from bridge.errors import Json

IDS = ("id", ns.qualified(ns.ENCODING_12, "id"), ns.qualified(ns.SERIALIZATION, "Id"))
_REFS = (ns.qualified(ns.ENCODING_12, "ref"), ns.qualified(ns.SERIALIZATION, "Ref"))
_ANY_REFERENCE = re.compile(rb"""ef(?:(?<=href)\s*=\s*["']#|(?<=:[Rr]ef)\s*=)""")

_CHARACTERS_PER_VALUE = 100


def may_have_references(data: bytes) -> bool:
    return _ANY_REFERENCE.search(data) is not None


def id_of(element: Element) -> str | None:
    return next(filter(None, map(element.get, IDS)), None)


def reference_of(element: Element) -> str | None:
    """The id that an element refers to."""
    if (href := element.get("href", "")).startswith("#"):
        return href[1:]
    return next((name.removeprefix("#") for name in map(element.get, _REFS) if name), None)


class References:
    def __init__(self, envelope: Element, limit: int) -> None:
        self._envelope = envelope
        self._limit = limit
        self._decoded: dict[Hashable, tuple[Json, int, int]] = {}
        self._values = 0
        self._added = 0
        self.open: set[Element] = set()
        """The targets that are being decoded: a reference to one of these is a cycle."""
        self.used: set[Element] = set()
        self.deepest = 0

    def target(self, element: Element) -> "Element | None":
        name = reference_of(element)
        return self._targets.get(name) if name else None

    def is_target(self, element: Element) -> bool:
        name = id_of(element)
        return name is not None and name in self._referred

    def follow(self, target: Element, shape: Hashable, depth: int, decode: Callable[[], Json]) -> Json:
        """Each target is decoded once and then shared, so a reply that would explode is refused at once."""
        if known := self._decoded.get((target, shape)):
            value, weight, height = known
            self._values += weight
            self._added += weight
            self.deepest = max(self.deepest, depth + height)
            if self._added > self._limit:
                raise ReplyTooLarge(
                    f"The reply's references expand to more than {self._limit:,} values (limits.reference_expansion)."
                )
            return value
        before, outer, self.deepest = self._values, self.deepest, depth
        self._values += sum(1 + len(each.text or "") // _CHARACTERS_PER_VALUE for each in target.iter())
        self.open.add(target)
        self.used.add(target)
        value = decode()
        self.open.remove(target)
        self._decoded[target, shape] = value, self._values - before, self.deepest - depth
        self.deepest = max(self.deepest, outer)
        return value

    @cached_property
    def _targets(self) -> dict[str, Element]:
        return {name: each for each in self._envelope.iter("*") if each.keys() and (name := id_of(each))}

    @cached_property
    def _referred(self) -> set[str | None]:
        return {reference_of(each) for each in self._envelope.iter("*") if each.keys()}
