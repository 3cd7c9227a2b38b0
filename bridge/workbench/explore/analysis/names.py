"""What the contract's own names and documentation suggest. They tip close calls, and are never evidence alone."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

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
_PLAIN_WORDS = {"id", "ids", "no", "nr", "num", "number", "code", "key", "fk", "ref", "get", "list", "of", "for", "by"}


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
        message = None if not operation else operation.input if side == "in" else operation.output
        return {path.replace("[]", ""): member for path, member in outline(self._contract, message)}


def are_alike(first: Place, second: Place) -> bool:
    """Whether two places are named for the same thing, as `customerId` and the `id` of `getCustomer` are."""
    (subject, role), (other_subject, other_role) = _subject(first), _subject(second)
    return bool(subject & other_subject) and (role == other_role or not role or not other_role)


@cache
def _subject(place: Place) -> tuple[frozenset[str], str]:
    """The words for what a field is about, and whether it is an `id`, a `ref` or the like."""

    def telling(text: str) -> set[str]:
        found = [word for word in words(transliterated(text)) if word.isalpha() and word not in _PLAIN_WORDS]
        singular = [re.sub("ies$", "y", word).removesuffix("s") for word in found]
        joined = [first + second for first, second in pairwise(singular)]
        return {word for word in singular + joined if len(word) > 3}

    name = "".join(place.path[-1:])
    role = next((word for word in words(name) if word in _PLAIN_WORDS), "")
    subject = telling(name)
    if role and not subject:
        subject = telling(" ".join(place.path[-2:-1])) or telling(place.operation)
    return frozenset(subject), "id" if role in ("fk", "ids") else role
