"""Rank a contract's operations for a few words, by their names, documentation and fields."""

import difflib
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from bridge.contract.keys import without_accents
from bridge.contract.model import Contract, Operation
from bridge.contract.outline import outline

_IN_NAME, _IN_DOCUMENTATION, _IN_INPUT, _IN_OUTPUT, _IN_FIELD_NOTES = 1.0, 0.4, 0.25, 0.2, 0.08
_SYNONYM, _PART, _MISSPELT = 0.7, 0.45, 0.5
_FIELDS_READ = 80
_FILLERS = frozenset({"a", "an", "and", "for", "how", "i", "in", "is", "it", "me", "my", "of", "on", "or", "the", "to"})
_SYNONYMS = (
    "get fetch read retrieve show load lookup find",
    "find search query lookup list",
    "list all",
    "create add new insert make",
    "update change edit modify set",
    "delete remove destroy erase",
)


class SearchIndex:
    def __init__(self, contract: Contract) -> None:
        self._names = {name: set(_terms(operation.alias or name)) for name, operation in contract.operations.items()}
        self._weights: dict[str, dict[str, float]] = {}
        for name, operation in contract.operations.items():
            for text, weight in _texts(contract, operation):
                for term in _terms(text):
                    found = self._weights.setdefault(term, {})
                    found[name] = max(found.get(name, 0), weight)

    def search(self, query: str) -> list[str]:
        """The names of the operations that match any word, best first. Without words, all of them."""
        return [name for name, _ in self.ranked(query)] if _terms(query) else list(self._names)

    def ranked(self, query: str) -> list[tuple[str, float]]:
        """The operations that match any word, best first, each with its score. An exact name scores infinity."""
        terms = list(dict.fromkeys(_terms(query)))
        scores: dict[str, float] = {}
        matched: set[str] = set()
        for term in ([term for term in terms if term not in _FILLERS] or terms)[:30]:
            forms = self._forms(term)
            matched.update(forms)
            for name, score in self._scores(forms).items():
                scores[name] = scores.get(name, 0) + score
        for name in scores:
            # Of two names that hold the words, the one that says less besides is the likelier.
            scores[name] *= 1 + len(self._names[name] & matched) / max(len(self._names[name]), 1) / 2
        scores |= {name: math.inf for name in self._names if name.lower() == query.strip().lower()}
        return sorted(scores.items(), key=lambda each: (-each[1], each[0]))

    def _forms(self, term: str) -> dict[str, float]:
        """The indexed terms that a word of the query may stand for, each with how surely."""
        forms = {each: _PART for each in self._weights if _overlaps(term, each)}
        forms |= {each: _SYNONYM for group in map(_terms, _SYNONYMS) if term in group for each in group}
        if not forms and term not in self._weights and len(term) > 3:
            forms = dict.fromkeys(difflib.get_close_matches(term, self._weights, 2, 0.8), _MISSPELT)
        return forms | {term: 1.0}

    def _scores(self, forms: dict[str, float]) -> dict[str, float]:
        best: dict[str, float] = {}
        for form, sureness in forms.items():
            for name, weight in self._weights.get(form, {}).items():
                best[name] = max(best.get(name, 0), weight * sureness)
        rarity = math.log(1 + len(self._names) / (1 + sum(best.values())))
        return {name: weight * rarity for name, weight in best.items()}


def words(text: str) -> list[str]:
    """`getXMLData_v2` is get, xml, data, v and 2."""
    found = re.findall(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+", without_accents(text))
    return [word.lower() for word in found]


def _texts(contract: Contract, operation: Operation) -> Iterator[tuple[str, float]]:
    yield operation.alias or operation.name, _IN_NAME
    yield operation.documentation, _IN_DOCUMENTATION
    yield operation.group, _IN_OUTPUT
    for message, weight in ((operation.input, _IN_INPUT), (operation.output, _IN_OUTPUT)):
        for _, member in islice(outline(contract, message), _FIELDS_READ):
            yield member.key, weight
            yield member.documentation[:200], _IN_FIELD_NOTES


def _overlaps(term: str, indexed: str) -> bool:
    """Old systems run words together and abbreviate them: `getcustomer`, `CUST`."""
    if not term.isascii():
        return term in indexed
    return (len(term) >= 4 and term in indexed) or (len(indexed) >= 3 and term.startswith(indexed))


@lru_cache(maxsize=4096)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, words(text)))


def _stem(word: str) -> str:
    word = re.sub(r"(?<=..)ies$", "y", word)
    return re.sub(r"(?<=...)(?:ing|ed|es|e|(?<![su])s)$", "", word)
