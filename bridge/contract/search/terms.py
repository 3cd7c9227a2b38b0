"""Turn a question's words into the terms to look for, each with the other ways in which a contract may say it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bridge.contract.search.glossary import Glossary
from bridge.contract.search.intent import Intent, Verbs
from bridge.contract.search.text import Phrase, stems, words
from bridge.errors import close_matches

STOP_WORDS = frozenset(
    words("""
    a about after again ago already also am an and another any anything are as at be because been before being but by
    can could d did do does doing during each else etc even ever exist existing exists for from had has have having he
    her here him his how i if in inside into is it its just let ll m may me might more much must my need no not now of
    on once one only onto or other our out over own please re s shall she should so some somebody someone something
    still such t than that the their them then there these they this those to too under up us ve very via want was we
    were what when where whether which while who whom whose why will with within would yet you your
    """)
)
FILLERS = frozenset(words("all every new details information info data"))
"""Words that say little of the subject, in a question or in a name."""

# The confidence in a wording, by how the question's word was varied to get it.
_SAME_ACTION, _BROADER_VERB, _MISSPELT, _PARTIAL = 0.8, 0.3, 0.6, 0.45
_PART_OF_PHRASE = 0.85
# The importance of words that say little.
_GENERAL_WORD, _STOP_WORD = 0.35, 0.5
_MAX_WORDS = 40


@dataclass
class Term:
    """One word of a question."""

    importance: float = 1.0
    is_verb: bool = False
    wordings: dict[Phrase, float] = field(default_factory=dict)
    """The phrases that count as finding it, each with a confidence of up to 1."""

    def add(self, wordings: dict[Phrase, float], share: float = 1.0) -> None:
        for phrase, confidence in wordings.items():
            self.wordings[phrase] = max(self.wordings.get(phrase, 0), confidence * share)


class TermFinder:
    """Knows the glossary, and the words that one contract uses."""

    def __init__(self, glossary: Glossary, verbs: Verbs, vocabulary: set[str], names: Iterable[Sequence[str]]) -> None:
        self._glossary = glossary
        self._verbs = verbs
        self._vocabulary = vocabulary
        pairs = {first + second: (first, second) for name in names for first, second in pairwise(name)}
        self._known_stems = set(stems(vocabulary).values())
        self._pairs = {stem: pairs[joined] for joined, stem in sorted(stems(pairs).items())}
        """Two words of a name by the stem of both together, so that `barcodes` finds `BarCode`."""

    def terms(self, intent: Intent) -> list[Term]:
        said = intent.words[:_MAX_WORDS]
        stem_of = stems([*said, *map("".join, pairwise(said))])
        ignored = frozenset() if STOP_WORDS.issuperset(said) else STOP_WORDS
        terms = {word: Term(is_verb=word == intent.verb) for word in said}
        for phrase, wordings in self._phrases(said, stem_of):
            for word in [word for word in phrase if word not in ignored] or phrase[:1]:
                terms[word].add(wordings)
        for word, term in terms.items():
            is_in_phrase = bool(term.wordings)
            if word in ignored:  # it may still hint at something, as "when" does at a date
                term.add(self._glossary.alternatives((stem_of[word],)))
                term.importance = 1.0 if is_in_phrase else _STOP_WORD
                continue
            term.add(self._wordings(word, stem_of[word]), _PART_OF_PHRASE if is_in_phrase else 1.0)
            if word in FILLERS:
                term.importance = _GENERAL_WORD
            if term.is_verb and not is_in_phrase:
                is_general = self._verbs.is_general(word)
                term.add(_each(self._verbs.general_for(word), _SAME_ACTION if is_general else _BROADER_VERB))
                term.importance = _GENERAL_WORD if is_general else 1.0
            if term.is_verb and word == "list":
                term.add({("all",): 1.0})
        return list(terms.values())

    def _phrases(self, said: list[str], stem_of: dict[str, str]) -> Iterator[tuple[Phrase, dict[Phrase, float]]]:
        """Each run of words that the glossary knows or that the contract writes as one word, with its wordings."""
        for length in range(2, self._glossary.longest + 1):
            for start in range(len(said) - length + 1):
                phrase = tuple(said[start : start + length])
                wordings = self._synonyms(tuple(stem_of[word] for word in phrase))
                joined = "".join(phrase)
                if length == 2 and joined in self._vocabulary:
                    wordings |= self._glossary.alternatives((stem_of[joined],)) | {(joined,): 1.0}
                if wordings:
                    yield phrase, wordings | {phrase: 1.0}

    def _synonyms(self, stemmed: Phrase) -> dict[Phrase, float]:
        """What the glossary offers, and the longer words that hold one of those: `GETDEBTOR` for `customer`."""
        synonyms = self._glossary.alternatives(stemmed)
        found: dict[Phrase, float] = {}
        for phrase, confidence in sorted(synonyms.items(), key=lambda each: each[1]):
            word = "".join(phrase)
            if len(word) >= 5 or not word.isascii():
                found |= _each((each for each in self._vocabulary if word in each), confidence * _PARTIAL)
        return found | synonyms

    def _wordings(self, word: str, stem: str) -> dict[Phrase, float]:
        """The word, its synonyms and the words that overlap it, or else those that it may be a misspelling of."""
        found = _each((each for each in self._vocabulary if _overlaps(word, each)), _PARTIAL)
        found |= self._synonyms((stem,))
        if stem in self._pairs:
            found[self._pairs[stem]] = 1.0
        if not (found or stem in self._known_stems or self._verbs.action(word)) and len(word) > 3:
            found = _each(close_matches(word, self._vocabulary, limit=2, cutoff=0.8), _MISSPELT)
        return found | {(word,): 1.0}


def _each(single_words: Iterable[str], confidence: float) -> dict[Phrase, float]:
    return {(word,): confidence for word in single_words}


def _overlaps(word: str, indexed: str) -> bool:
    """Whether one is part of the other. Old systems run words together and abbreviate them: `getcustomer`, `CUST`."""
    if not word.isascii():
        return word in indexed
    is_abbreviation = len(indexed) >= 3 and word.startswith(indexed) and indexed not in STOP_WORDS
    return is_abbreviation or (len(word) >= 4 and word in indexed)
