"""What the contract's own names and documentation suggest. They tip close calls, and are never evidence alone."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from bridge.contract.field_paths import outline
from bridge.contract.keys import transliterated
from bridge.contract.model import Contract, ContractField, Scalar
from bridge.contract.search import words
from bridge.workbench.explore.findings import Place

_SUGGESTIONS = {
    "money": r"price|amount|amt|cost|balance|fee|cents?|salary|debit|credit|betrag|preis|prix|montant",
    "quantity": r"qty|quantity|count|nb|stock|weight|grams?|kg|length|width|height|volume|percent|menge|zip|phone",
    "date": r"dates?|dt|day|time|timestamp|datum|created|modified|updated",
    "code": r"status|statut|state|sts|type|kind|category|flag|mode|class",
}
_ROLES = {"id", "ids", "no", "nr", "num", "number", "code", "key", "fk", "ref"}
_FILLERS = {"get", "list", "read", "find", "of", "for", "by", "or"}


class Names:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._fields = cache(self._fields_of)

    def suggests(self, meaning: str, places: Iterable[Place]) -> bool:
        for place in places:
            member = self._field(place)
            text = f"{''.join(place.path[-1:])} {member.documentation[:200] if member else ''}"
            if any(re.fullmatch(_SUGGESTIONS[meaning], word) for word in words(transliterated(text))):
                return True
        return False

    def scalar(self, place: Place) -> Scalar | None:
        """The type that the contract declares."""
        member = self._field(place)
        found = self._contract.types[member.type] if member else None
        return found if isinstance(found, Scalar) else None

    def reply_outline(self, operation: str) -> tuple[int, bool]:
        """How many values a reply may have outside its lists, and whether it may have a list."""
        found = self._contract.operations.get(operation)
        fields = list(outline(self._contract, found.output if found else None))
        values = sum(
            "[]" not in path and isinstance(self._contract.types[member.type], Scalar) for path, member in fields
        )
        return values, any("[]" in path for path, _ in fields)

    def _field(self, place: Place) -> ContractField | None:
        return self._fields(place.operation, place.side).get(".".join(place.path))

    def _fields_of(self, name: str, side: str) -> dict[str, ContractField]:
        operation = self._contract.operations.get(name)
        message = None
        if operation:
            message = operation.input if side == "in" else operation.output
        return {path.replace("[]", ""): member for path, member in outline(self._contract, message)}


def are_alike(first: Place, second: Place) -> bool:
    """Whether two places are named for the same thing, as `customerId` and the `id` of `getCustomer` are."""
    ours, theirs = _name_of(first), _name_of(second)
    if ours.role != theirs.role and ours.role and theirs.role:
        return False
    return ours.subject in theirs.mentions or theirs.subject in ours.mentions


class _Name(NamedTuple):
    subject: str
    """The words for what the field is about, joined."""
    mentions: set[str]
    """The subject and, if that was taken from the record or the operation, each part of it."""
    role: str
    """A word such as `id` or `ref`."""


@cache
def _name_of(place: Place) -> _Name:
    own = "".join(place.path[-1:])
    role = next((word for word in words(own) if word in _ROLES), "")
    subject, parts = _telling_words(own), []
    if role and not subject:
        subject = _telling_words("".join(place.path[-2:-1])) or _telling_words(place.operation)
        parts = [*subject, *map("".join, pairwise(subject))]
    mentions = {each for each in ("".join(subject), *parts) if len(each) > 3}
    return _Name("".join(subject), mentions, "id" if role in ("fk", "ids") else role)


def _telling_words(name: str) -> list[str]:
    found = [word for word in words(transliterated(name)) if word.isalpha() and word not in _ROLES | _FILLERS]
    return [re.sub("ies$", "y", word).removesuffix("s") for word in found]
