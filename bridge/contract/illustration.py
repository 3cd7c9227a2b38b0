"""Choose the optional fields that make an example worth reading, where the required ones alone would leave it empty."""

import json
from contextlib import suppress
from dataclasses import replace

from bridge.contract.examples import MAX_DEPTH, ExampleBuilder, ExampleTooLarge, Unsatisfiable, example
from bridge.contract.field_paths import item_type
from bridge.contract.model import Contract, ContractField, Group, Message, RecordType, Scalar, Slot, slots
from bridge.contract.search import words
from bridge.contract.values import scalars
from bridge.errors import Json

_ILLUSTRATION_WIDTHS = ((8, 3, 2), (6, 3), (4, 2), (3,), ())
"""How many optional fields to show at each level, from the richest form to the leanest. Deeper levels show one."""
_ILLUSTRATION_CHARACTERS = 1000
_IDENTIFYING_WORDS = frozenset({"id", "ids", "key", "code", "number", "name"})


def illustration(contract: Contract, message: Message) -> Json:
    """A small example to show to a reader: the required fields, and a few optional ones of a record that requires none.

    It is not for sending, since a made-up optional value can change what a call does. Raises `Unsatisfiable`.
    """
    least = example(contract, message)
    for widths in _ILLUSTRATION_WIDTHS:
        with suppress(ExampleTooLarge, RecursionError):
            shown = _IllustrationBuilder(contract, widths).message(message)
            if len(json.dumps(shown)) <= len(json.dumps(least)) + _ILLUSTRATION_CHARACTERS:
                return shown
    return least


class _IllustrationBuilder(ExampleBuilder):
    """Treats the most telling fields as required in a record that would be empty, and in the records inside it."""

    def __init__(self, contract: Contract, widths: tuple[int, ...]) -> None:
        super().__init__(contract, 0, 5 * _ILLUSTRATION_CHARACTERS)
        self._widths = widths
        self._offered: list[int] = []
        """For each enclosing record that shows optional fields, how many it had to choose from."""

    def _members(self, record: RecordType) -> dict[str, Json]:
        if not self._offered:
            least = super()._members(record)
            if not _is_bare(record, least):
                return least
        level = sum(count > 1 for count in self._offered)
        width = self._widths[level] if level < len(self._widths) else 1
        room = width - sum(member.min > 0 and member.place != "attribute" for member in record.fields)
        candidates = self._telling_keys(record) if room > 0 and len(self._ancestors) <= MAX_DEPTH else []
        self._offered.append(len(candidates))
        try:
            for chosen in (candidates[:room], *([key] for key in candidates)):
                with suppress(Unsatisfiable):
                    return super()._members(_with_required(record, chosen))
            return super()._members(record)
        finally:
            self._offered.pop()

    def _telling_keys(self, record: RecordType) -> list[str]:
        """The optional fields that do not recur: identifiers first, then plain values, records and flags."""

        def rank(member: ContractField) -> int:
            type_ = self._contract.types[item_type(self._contract, member.type)]
            if isinstance(type_, Scalar) and type_.kind == "boolean":
                return 4
            if _IDENTIFYING_WORDS.issuperset(words(member.key)):
                return 0
            if not scalars.is_simple(type_):
                return 3
            return 1 if _IDENTIFYING_WORDS.intersection(words(member.key)[-1:]) else 2

        optional = [member for member in record.fields if not member.min and member.max != 0]
        fresh = [member for member in optional if item_type(self._contract, member.type) not in self._ancestors]
        if any(member.place != "attribute" for member in fresh):
            fresh = [member for member in fresh if member.place != "attribute" or rank(member) <= 1]
        return [member.key for member in sorted(fresh, key=rank)]


def _is_bare(record: RecordType, value: dict[str, Json]) -> bool:
    """Whether the value is empty, or has only the attributes of a record that could hold more."""
    attributes = [member for member in record.fields if member.place == "attribute"]
    has_only_attributes = len(value) == sum(member.min for member in attributes)
    return not value or (has_only_attributes and len(attributes) < len(record.fields))


def _with_required(record: RecordType, chosen: list[str]) -> RecordType:
    """A copy that requires these fields. Of those that exclude each other, it requires the first."""

    def holds(particle: Slot | Group, key: str) -> bool:
        return any(slot.key == key for slot in slots(particle))

    def required(particle: Slot | Group) -> Slot | Group:
        first = next((key for key in chosen if holds(particle, key)), None)
        if first is None:
            return particle
        if isinstance(particle, Slot):
            return replace(particle, min=max(particle.min, 1))
        items = particle.items
        if particle.kind == "choice":
            items = (next(branch for branch in items if holds(branch, first)),)
        return Group("sequence", tuple(map(required, items)), max(particle.min, 1), particle.max)

    fields = tuple(replace(member, min=1) if member.key in chosen else member for member in record.fields)
    content = Group("sequence", (required(record.content),)) if record.content else None
    return replace(record, fields=fields, content=content)
