"""Resolve the `href` references of a SOAP-encoded reply, within a limit on what they may expand to."""

from collections.abc import Callable, Hashable
from functools import cached_property

from bridge.backend import ReplyTooLarge
from bridge.errors import Json
from bridge.soap import namespaces as ns
from bridge.soap.documents import Element

ID_12 = ns.qualified(ns.ENCODING_12, "id")
REF_12 = ns.qualified(ns.ENCODING_12, "ref")

_CHARACTERS_PER_VALUE = 100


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

    def target(self, reference: str) -> "Element | None":
        return self._targets.get(reference.removeprefix("#"))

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
        return {name: each for each in self._envelope.iter("*") if (name := each.get("id") or each.get(ID_12))}
