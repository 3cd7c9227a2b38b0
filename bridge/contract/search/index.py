"""Rank a contract's operations for a question, by their names, documentation and fields, on SQLite FTS5."""

import math
import sqlite3
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice

from bridge.contract.field_paths import outline
from bridge.contract.keys import local_name, needs_transliteration, transliterated
from bridge.contract.model import Contract, ContractField, Operation, RecordType, Scalar
from bridge.contract.search.glossary import Glossary
from bridge.contract.search.intent import Verbs, fit
from bridge.contract.search.terms import FILLERS, STOP_WORDS, Term, TermFinder
from bridge.contract.search.text import Phrase, singular, stems, words

# How much a match counts, by where it is found.
_IN_NAME, _IN_DOCUMENTATION, _IN_INPUT, _IN_OUTPUT, _IN_CHOICES, _IN_FIELD_NOTES = 1.0, 0.4, 0.3, 0.25, 0.15, 0.1
# What is left of that for a name with another form of the word: `customers` or `custom` for `customer`.
_OTHER_NUMBER, _SAME_STEM = 0.93, 0.65
_NAME_IN_WORDS = 2.0
_MAX_FIELDS = 80
_MAX_CHOICES = 300


class SearchIndex:
    """An index in memory. Building it reads the whole contract, so wait for the first search. Thread-safe."""

    def __init__(self, contract: Contract, glossary: Mapping[str, Sequence[str]] | None = None) -> None:
        """`glossary` holds the user's own synonyms: each key means the same as its values."""
        split: Callable[[str], list[str]] = cache(words)
        rows = [
            (" ".join(chain.from_iterable(map(split, texts))), name, weight)
            for name, operation in contract.operations.items()
            for weight, texts in _weighted_texts(contract, operation).items()
        ]
        self._names = {name: split(transliterated(each.alias or name)) for name, each in contract.operations.items()}
        self._stems = stems(chain.from_iterable(self._names.values()))
        synonyms = Glossary(glossary or {})
        self._verbs = Verbs(synonyms.own_groups)
        self._verb_of = {name: self._verbs.in_name(its_words) for name, its_words in self._names.items()}
        vocabulary = {word for text, _, _ in rows for word in text.split()}
        self._finder = TermFinder(synonyms, self._verbs, vocabulary, self._names.values())
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(text, name UNINDEXED, weight UNINDEXED, tokenize=porter)"
        )
        self._db.executemany("INSERT INTO texts VALUES (?, ?, ?)", (row for row in rows if row[0]))

    def search(self, query: str) -> list[str]:
        """The names of the operations that match any word, best first. Without words, all of them."""
        return [name for name, _ in self.ranked(query)] if words(query) else list(self._names)

    def ranked(self, query: str) -> list[tuple[str, float]]:
        """The operations that match any word, best first, each with its score. An exact name scores infinity."""
        intent = self._verbs.intent(query)
        scores: dict[str, float] = defaultdict(float)
        matched_words: dict[str, dict[str, float]] = defaultdict(dict)
        for term in self._finder.terms(intent):
            best: dict[str, float] = {}
            for name, score, in_name in self._matches(term):
                best[name] = max(best.get(name, 0), score)
                for word in in_name:
                    matched_words[name][word] = max(matched_words[name].get(word, 0), score)
            # Not FTS5's bm25(), which weighs each wording alone, so that a rare synonym outranks the word asked for.
            rarity = math.log(1 + len(self._names) / (1 + sum(best.values())))
            for name, score in best.items():
                scores[name] += score * rarity * term.importance
        for name in scores:
            scores[name] *= 1 + self._share_matched(name, matched_words[name])
            scores[name] *= fit(intent.action, self._verbs.action(self._verb_of[name]))
            if self._names[name] == intent.words:
                scores[name] *= _NAME_IN_WORDS
        exact = query.strip()
        scores |= {name: math.inf for name in self._names if name.lower() == exact.lower()}
        return sorted(scores.items(), key=lambda each: (-each[1], each[0] != exact, len(each[0]), each[0]))

    def _matches(self, term: Term) -> Iterator[tuple[str, float, list[str]]]:
        """For each text that holds a wording: its operation, the score, and the words of the name that matched."""
        stem_of = stems(chain.from_iterable(term.wordings))
        for phrase, confidence in term.wordings.items():
            phrase_stems = {stem_of[word] for word in phrase}
            for name, weight in self._select(phrase):
                candidates = self._names[name] if weight == _IN_NAME else []
                in_name = [word for word in candidates if self._stems[word] in phrase_stems]
                if term.is_verb and in_name == ["list"] and self._verb_of[name] != "list":
                    continue  # a noun, as in `FindByIdList`
                yield name, weight * confidence * _likeness(phrase, in_name), in_name

    def _select(self, phrase: Phrase) -> list[tuple[str, float]]:
        quoted = f'"{" ".join(phrase)}"'  # so that FTS5 never reads it as query syntax; no word holds a quote
        with self._lock:
            return self._db.execute("SELECT name, weight FROM texts WHERE texts MATCH ?", (quoted,)).fetchall()

    def _share_matched(self, name: str, matched: Mapping[str, float]) -> float:
        """How much of a name the question accounts for. Of two names, that with fewer other words is the likelier."""
        telling = {word for word in self._names[name] if len(word) > 1} - STOP_WORDS - FILLERS
        if self._verbs.is_general(self._verb_of[name]):
            telling -= {self._verb_of[name]}
        return (0.5 + sum(score for word, score in matched.items() if word in telling)) / (0.5 + len(telling))


def _likeness(phrase: Phrase, in_name: Sequence[str]) -> float:
    if set(in_name).issubset(phrase):
        return 1.0
    return _OTHER_NUMBER if set(map(singular, in_name)).issubset(map(singular, phrase)) else _SAME_STEM


def _weighted_texts(contract: Contract, operation: Operation) -> dict[float, Iterable[str]]:
    inputs = [member for _, member in islice(outline(contract, operation.input), _MAX_FIELDS)]
    outputs = [member for _, member in islice(outline(contract, operation.output), _MAX_FIELDS)]
    return {
        _IN_NAME: _both_spellings([operation.alias or operation.name]),
        _IN_DOCUMENTATION: [operation.documentation],
        _IN_INPUT: _both_spellings(member.key for member in inputs),
        _IN_OUTPUT: _both_spellings([operation.group, *(member.key for member in outputs)]),
        _IN_CHOICES: islice(_choices(contract, inputs), _MAX_CHOICES),
        _IN_FIELD_NOTES: [member.documentation[:200] for member in inputs + outputs],
    }


def _choices(contract: Contract, members: Iterable[ContractField]) -> Iterator[str]:
    """The subtypes and listed values of the fields. They alone say what an operation such as `add(record)` is for."""
    for member in members:
        type_ = contract.types[member.type]
        if isinstance(type_, RecordType):
            yield from map(local_name, type_.subtypes)
        elif isinstance(type_, Scalar):
            yield from type_.choices


def _both_spellings(names: Iterable[str]) -> list[str]:
    return [f"{name} {transliterated(name)}" if needs_transliteration(name) else name for name in names]
