"""What else a word may be called: the built-in glossary, joined with the user's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bridge.contract.search.business_terms import RELATED, SYNONYMS
from bridge.contract.search.text import Phrase, stems, words

_OWN, _SYNONYM, _RELATED = 0.95, 0.85, 0.65


class Glossary:
    """Looks phrases up by their stems, so that `clients` finds what `client` does."""

    def __init__(self, own: Mapping[str, Sequence[str]]) -> None:
        """Each key of `own` means the same as its values."""
        groups = [[tuple(words(each)) for each in (key, *values)] for key, values in own.items()]
        self.own_groups = [list(filter(None, group)) for group in groups]
        own_words = [word for group in groups for phrase in group for word in phrase]
        self._stems = stems([*words(SYNONYMS), *words(RELATED), *own_words])
        self._built_in: dict[Phrase, dict[Phrase, float]] = defaultdict(dict)
        self._own: dict[Phrase, dict[Phrase, float]] = defaultdict(dict)
        for line in RELATED.strip().splitlines():
            sources, targets = map(_phrases, line.split(":"))
            self._link(self._built_in, sources, targets, _RELATED)
        for group in map(_phrases, SYNONYMS.splitlines()):
            self._link(self._built_in, group, group, _SYNONYM)
        for group in self.own_groups:
            self._link(self._own, group, group, _OWN)
        self.longest = max(map(len, [*self._built_in, *self._own]))

    def alternatives(self, stemmed: Phrase) -> dict[Phrase, float]:
        """The phrases that may stand for this one, each with a confidence of up to 1.

        The two glossaries are chained: if the user's says that a customer is a `Kunde`, then so is a client.
        """
        found: dict[Phrase, float] = {}
        for first, second in ((self._built_in, self._own), (self._own, self._built_in)):
            for phrase, confidence in first.get(stemmed, {}).items():
                found[phrase] = max(found.get(phrase, 0), confidence)
                for further, also in second.get(self._stemmed(phrase), {}).items():
                    found[further] = max(found.get(further, 0), confidence * also)
        return found

    def _link(
        self, table: dict[Phrase, dict[Phrase, float]], sources: list[Phrase], targets: list[Phrase], confidence: float
    ) -> None:
        for source in sources:
            table[self._stemmed(source)] |= dict.fromkeys(targets, confidence)

    def _stemmed(self, phrase: Phrase) -> Phrase:
        return tuple(self._stems[word] for word in phrase)


def _phrases(line: str) -> list[Phrase]:
    return [tuple(words(each)) for each in line.split(",") if each.strip()]
